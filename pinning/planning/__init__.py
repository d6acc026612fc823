"""From claims to entries, one element at a time. These are pure functions of plain values."""
