"""The rules of `ontopin check` for shapes, and the list of all its rules."""
