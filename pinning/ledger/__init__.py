"""What the ledger holds, as plain values with their hashes: entries, commits, marks, timelines."""
