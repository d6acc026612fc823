"""SPARQL as both queries and shapes run it: parsed, mended around the engine's limits, and run."""
