"""Reporting each `pin` and `sync` to an OpenLineage collector. Start at `reporting.py`."""
