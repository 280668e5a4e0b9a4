"""The leaderboard as static pages, which make no outside request and work from any folder."""
