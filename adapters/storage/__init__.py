"""The core's ports, on ArcadeDB, in memory and on SQLite."""
