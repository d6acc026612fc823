"""Files of records, read for `pin`: tables, JSON and RDF."""
