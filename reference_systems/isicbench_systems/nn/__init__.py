"""Layers, image encoders and beam search, which several systems share."""
