"""The calls of remote stores, as the service runs them. `adapters/remote/` is the other end."""
