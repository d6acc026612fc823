"""`sync`: feeds, their extracts, and what they say about each element."""
