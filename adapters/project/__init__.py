"""A user's project: its folder, its settings and the store that they describe."""
