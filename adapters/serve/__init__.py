"""`serve`: the HTTP API and the explorer as one guarded service."""
