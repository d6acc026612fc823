"""Turtle to one immutable Catalog, the UFO rules, and the bundled ontologies."""
