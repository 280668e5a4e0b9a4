"""Issue-sensitive image captioning (Nie, Cohn-Gordon and Potts, 2020)."""
