"""From a record as someone wrote it to a claim: its names, values and identity."""
