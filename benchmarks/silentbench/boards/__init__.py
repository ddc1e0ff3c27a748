"""Our leaderboard: results ranked on boards, with their tables and their site."""
