"""Metrics that run a model, for any task."""
