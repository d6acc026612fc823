"""Plain values and their hashes: entries, commits, elements, payloads and timelines."""
