"""What a prompted model is sent, whether it is behind an endpoint or loaded here."""
