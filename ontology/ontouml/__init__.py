"""OntoUML JSON, as Visual Paradigm's plugin exports it, converted to gUFO triples."""
