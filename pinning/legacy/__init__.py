"""`repair`: records that an old store merged by a lossy hash. No other core folder imports this."""
