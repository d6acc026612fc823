"""Queries that are answered over a span of valid time, not at one point."""
