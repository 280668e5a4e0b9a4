"""What every part needs, and that knows nothing of tasks or scores."""
