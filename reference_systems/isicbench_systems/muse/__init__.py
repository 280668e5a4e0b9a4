"""ExMore and the MuSE paper's baselines."""
