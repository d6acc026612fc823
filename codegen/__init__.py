"""The Catalog to files, by Jinja templates."""
