"""SPARQL over a disposable RDF projection of the ledger."""
