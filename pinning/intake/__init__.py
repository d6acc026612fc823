"""Turns a record, as someone wrote it, into a claim with canonical names, values and identity."""
