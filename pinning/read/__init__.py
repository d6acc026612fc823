"""Reading the ledger: references, points in both times, differences and lineage."""
