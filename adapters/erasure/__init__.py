"""The copies of erased text that lie outside the ledger and the live graph."""
