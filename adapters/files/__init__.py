"""Reads records from files, and writes snapshots, bundles and reports to files."""
