"""The local copy of the ledger, and the home of every cache that is made from the ledger."""
