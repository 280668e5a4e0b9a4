"""The training loop, and the weights that it stores."""
