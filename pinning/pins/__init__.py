"""`pin`, `end` and `retract`: a run of records, and the entries that each element needs."""
