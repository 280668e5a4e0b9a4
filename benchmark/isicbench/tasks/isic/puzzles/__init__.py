"""ISIC puzzles: small partitions that exactly one property explains."""
