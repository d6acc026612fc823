"""Marks: what the ledger notes about an element or a feed that is not a version of it.

A mark's key is an identity hash, a topic and a time. The last commit to set a key gives its value,
and `None` withdraws it. The constants below are the topics. An extract's mark is of the IRI
`{namespace}:feed:{name}`, and its value is when it was read. A feed's mark of an element is
"dropped", or the JSON of a `Holding`.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

CONFIRMED = "confirmed"
"""A record said again what was believed, from `at`. For a patch, `:` and a property follow."""
EXTRACT = "extract"
"""The feed has an extract as of `at`."""
FEED = "feed:"
"""How the feed of this name holds the element, from its extract as of `at`."""
ERASED = "erased:"
"""The payload text of the version with this number was removed. The value is the reason."""


class Mark(NamedTuple):
    identity_hash: str
    topic: str
    at: int
    value: str | None
    """`None` withdraws the mark."""
    commit: int = 0
    """0 while it is only planned."""

    @property
    def key(self) -> tuple[str, str, int]:
        """Orders the marks of a commit."""
        return self.identity_hash, self.topic, self.at


Marks: TypeAlias = list[Mark]
"""All that was ever marked of one element or feed, by commit."""


def standing(marks: Iterable[Mark]) -> Marks:
    """The last mark of each key, unless it was withdrawn, in order of the keys."""
    last = {mark.key: mark for mark in marks}
    return [mark for _, mark in sorted(last.items()) if mark.value is not None]


def erasures(marks: Iterable[Mark]) -> dict[int, Mark]:
    """By version. An erasure cannot be withdrawn."""
    erased = (mark for mark in marks if mark.topic.startswith(ERASED))
    return {int(mark.topic.removeprefix(ERASED)): mark for mark in reversed(list(erased))}
