"""Feeds: what each source said about an element, and the fold that makes one timeline of it.

`sources.py` reads all that was said from an element's marks, `fold.py` works out the timeline,
and `refolding.py` writes the difference as ordinary versions. Every verb here takes that path.
"""
