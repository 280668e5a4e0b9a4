"""Trains the judge of `meaning`. README.md says how the ratings were made."""
