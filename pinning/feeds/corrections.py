"""Corrections: what was said by hand about an element while a feed held it."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from ..ledger.entries import FUTURE, Payload, time_text
from .rows import Json, Row, read_row, read_time

Lasting: TypeAlias = Literal["until-news", "throughout", "wherever-unchanged", "suspended"]
"""How long a correction holds within its interval.

- "until-news": until the feeds first say something other than what it corrected.
- "throughout": whatever they say. This is for a pin with a `valid_to`.
- "wherever-unchanged": at each time at which they say what it corrected. This is for a migration.
- "suspended": throughout, until what the element depends on is back. This is for `sync --cascade`.
"""


class Correction(NamedTuple):
    """The feed says that Dana's name is Oak, and somebody pins Elm from March. The correction
    starts in March, `said` is the pinned record, `changed` is the name, and `corrected` has Oak."""

    start: int
    end: int
    said: Row
    changed: tuple[str, ...]
    """The names of the facts that it sets, or clears if `said` lacks them."""
    lasting: Lasting
    is_end: bool = False
    corrected: Row | None = None
    """What lay under it when it was made. Its `named` lists the values that had been erased."""
    was_present: bool = False
    """Whether the element existed by what lay under it."""
    known: tuple[Row, ...] = ()
    """The feeds' rows that lay under it, if there were several. None of them can be news."""
    is_whole: bool = False
    """True if it was pinned as a whole record, which needs no feed to make the element exist."""
    came_with: str | None = None
    """The feed whose rows brought it from another element. It leaves when they do."""
    made_at: int | None = None
    """If a merge brought it, when it was made."""

    @property
    def is_suspension(self) -> bool:
        return self.lasting == "suspended"

    def as_json(self) -> Json:
        fields = self._asdict()
        del fields["start"]
        if self.made_at is None:
            del fields["made_at"]
        return fields | {
            "end": time_text(self.end),
            "said": self.said.as_json(),
            "corrected": self.corrected and self.corrected.as_json(),
            "known": [row.as_json() for row in self.known],
        }


def read_correction(
    start: int, fields: Json, stored_in: int, payload_of: Callable[[str], Payload]
) -> Correction:
    return Correction(
        start,
        read_time(fields["end"], FUTURE),
        read_row(fields["said"], stored_in, payload_of),
        tuple(fields["changed"]),
        fields["lasting"],
        fields["is_end"],
        fields["corrected"] and read_row(fields["corrected"], stored_in, payload_of),
        fields["was_present"],
        tuple(read_row(row, stored_in, payload_of) for row in fields["known"]),
        fields["is_whole"],
        fields["came_with"],
        fields.get("made_at"),
    )
