"""`make validity`: the MuSE metrics on texts whose quality is known."""
