"""Generates files from a Catalog, with Jinja templates."""
