"""ontopin."""
