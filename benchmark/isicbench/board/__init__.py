"""The leaderboard's data: submissions, their stored results, ranks, and the check that none has moved."""
