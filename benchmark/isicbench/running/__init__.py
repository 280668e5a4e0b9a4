"""Running a system on a split: loading it, training it, and predicting so that a kill loses little."""
