"""The MuSE metrics. Their unit is a post."""
