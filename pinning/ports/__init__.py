"""What the core asks of a database and of a run's scratch space. Adapters implement these."""
