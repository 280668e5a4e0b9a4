"""Submissions: reading the files that people have, joining them to a split, and writing ours."""
