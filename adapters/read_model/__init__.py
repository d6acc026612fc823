"""The local copy of the ledger's entries, and the home of every cache that is made from it."""
