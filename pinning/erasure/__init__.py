"""`erase`: removing values from the ledger for good."""
