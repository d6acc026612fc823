"""Reads SHACL into the Catalog's constraints, and validates records against them."""
