"""Matching: joining the rows of a source that has its own ids to other sources' elements.

Such a feed's id `c17` is read as `crm:c17`, which names the row's own element. `matcher.py` decides
which element the row is really about, and `moves.py` moves its statements when that changes.
"""
