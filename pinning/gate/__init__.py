"""The gate, which checks and commits every write. It is the only way into the ledger."""
