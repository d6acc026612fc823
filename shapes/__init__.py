"""SHACL into the Catalog's constraints, and the validators that hold records to them."""
