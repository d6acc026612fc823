"""The rules of `ontopin check` for an ontology. shapes/check/ adds its own, and runs them all."""
