"""Temporary SQLite databases that hold a run's work, so that memory stays flat."""
