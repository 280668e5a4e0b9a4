"""Metrics: a row of numbers for each unit, and a reducer over summed rows."""
