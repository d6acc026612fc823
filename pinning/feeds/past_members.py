"""A feed's members as they were known at a commit. The index of members knows only the present."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import orjson

from ..ledger.batching import batches
from ..ledger.entries import FUTURE, PAST
from ..ledger.identity import Name
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import FEED, MATCH, standing
from ..ports.members import UNKNOWN, Members, Said
from ..read.ledger import Ledger
from .extracts import Extracts
from .members import said_in

Change: TypeAlias = Literal["new", "changed", "gone"]


class PastMember(NamedTuple):
    key: str
    statements: Sequence[Said]
    """By their times. Each stands for the feed's extracts until the next."""
    is_judged: bool

    @property
    def own_element(self) -> Name | None:
        """Set if its rows have an id of their own, and are no other source's element."""
        return next((said.element for said in self.statements if said.own == self.key), None)

    def listed(self) -> Iterator[tuple[int, int]]:
        """The intervals of valid time in which the feed's latest extract has the element."""
        for said, following in pairwise([*self.statements, Said(FUTURE)]):
            if said.digest is not None:
                yield said.as_of, following.as_of

    def changes(self) -> Iterator[tuple[int, Change]]:
        """Each extract, by its time, that differs about the element from the extract before."""
        for before, said in pairwise([Said(PAST), *self.statements]):
            if (before.digest is None) != (said.digest is None):
                yield said.as_of, "new" if before.digest is None else "gone"
            elif before.digest != said.digest or said.digest == UNKNOWN:
                yield said.as_of, "changed"


class ExtractCounts(NamedTuple):
    """How many elements an extract has, and how those differ from the extract before it."""

    elements: int
    new: int
    changed: int | None
    """`None` for an extract of format 2, which did not store its rows."""
    gone: int


def past_members(ledger: Ledger, members: Members, feed: str, commit: int) -> Iterator[PastMember]:
    """`members` must have caught up with the commit."""
    # An open cursor on the index would keep writers from adding to it while the marks are read.
    ever = [key for key, _ in members.all_of(feed, FUTURE)]
    for keys in batches(ever, BATCH_ELEMENTS):
        for key, marks in ledger.marks_as_written(keys).items():
            known = standing(mark for mark in marks if mark.commit <= commit)
            statements = [said_in(mark) for mark in known if mark.topic == FEED + feed]
            matches = (orjson.loads(mark.value or "") for mark in known if mark.topic == MATCH)
            yield PastMember(key, statements, any(match["is_judged"] for match in matches))


def extract_counts(
    extracts: Extracts, changes: Counter[tuple[int, Change]]
) -> dict[int, ExtractCounts]:
    """By each extract's time. `changes` counts those of all the feed's members."""
    counts: dict[int, ExtractCounts] = {}
    elements = 0
    for time in extracts.times:
        new, gone = changes[time, "new"], changes[time, "gone"]
        changed = None if time in extracts.of_format_2 else changes[time, "changed"]
        elements += new - gone
        counts[time] = ExtractCounts(elements, new, changed, gone)
    return counts
