"""The files of checkpoints and proofs: the keys that sign them, and their JSON."""
