"""Keeping the live graph level with the ledger and with the clock."""
