"""The HTTP API, and what the explorer shares with it."""
