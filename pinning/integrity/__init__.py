"""Checking the chain of commits, and making the live graph again."""
