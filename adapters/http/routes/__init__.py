"""The JSON API and the SPARQL endpoint."""
