"""The bundle file: a ledger as JSON Lines."""
