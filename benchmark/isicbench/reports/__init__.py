"""Results as tables, for a terminal or a paper."""
