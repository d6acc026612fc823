"""What an erasure reads of each element that it reaches."""

from typing import NamedTuple

from ..ledger.entries import History
from ..ledger.marks import Marks


class Stored(NamedTuple):
    """All that the ledger has under one IRI."""

    key: str
    history: History
    marks: Marks
