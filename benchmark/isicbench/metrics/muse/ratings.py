"""The MuSE paper's four ratings of an explanation, as `meaning` and `judge` count them."""

# Not related, somewhat related, weakly justifies, justifies. A wrong text earns no more than a blank.
CREDIT = (0.0, 0.0, 0.5, 1.0)
