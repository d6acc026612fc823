"""What the graph must satisfy at every valid time. `validate` and the write gate share these."""
