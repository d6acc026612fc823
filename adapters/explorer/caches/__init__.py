"""What the explorer computes about a whole store in the background, and caches."""
