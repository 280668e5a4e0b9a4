"""Metrics of word overlap, for any task."""
