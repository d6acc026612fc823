"""The ledger and the live graph in ArcadeDB."""
