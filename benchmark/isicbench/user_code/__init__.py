"""Importing a user's task, metric or system, and signing its code."""
