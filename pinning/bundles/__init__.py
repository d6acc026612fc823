"""Bundles: export, restore and merge."""
