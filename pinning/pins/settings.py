"""The settings of a run of records, and of the feed that it syncs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import TypeAlias

from ..gate.results import Progress
from ..ledger.commits import Source
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.records import Rejection

LacksColumn: TypeAlias = Callable[[str | None, str], bool]
"""Given an input's name and a property's IRI, true if that is a table with no such column."""


@dataclass(frozen=True, kw_only=True)
class FeedSettings:
    name: str
    as_of: int | None = None
    """When the extract was taken. By default, now."""
    day_ends: int | None = None
    """If `as_of` was given as a date, the end of that day."""
    since: int | None = None
    """The extract speaks only of the valid time from then."""
    match: tuple[tuple[str | None, tuple[str, ...]], ...] = ()
    """Each is a type, or `None` for any, and the properties by which its rows are matched."""
    max_ended: int | None = None
    """The most elements that the extract may end. By default, half of the feed's."""


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    revive: bool = False
    patch: bool = False
    inclusive_end: bool | None = None
    feed: FeedSettings | None = None
    """Set if the records are an extract of a feed."""
    dry_run: bool = False
    defer_graph: bool = False
    strict: bool | None = None
    cascade: bool = False
    offers_cascade: bool = False
    """Set by `end` and `retract`, so that a refusal may advise that option. `sync` has it too."""
    batch_size: int | None = BATCH_ELEMENTS
    zone: tzinfo | None = None
    on_reject: Callable[[Rejection], object] | None = None
    on_progress: Callable[[Progress], object] | None = None
    source_of: Callable[[str], Source | None] = lambda _: None
    """From the name of a file that has been read to its place in the provenance."""
    lacks_column: LacksColumn | None = None
    """If it is set, a row may not remove a value for which its table has no column."""
    hints: Mapping[str, str] = field(default_factory=dict[str, str])
    """For a fault's code, a hint that replaces the usual one in this run."""
