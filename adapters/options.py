"""The keywords that the store's writing methods share, and the core's values that they become."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, tzinfo
from typing import Any, Protocol, TypedDict, runtime_checkable
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import ValidationError

from ..ontology.errors import InputError
from ..ontology.names import is_iri, quoted
from ..pinning.model.commits import ProvenanceStamp, Source
from ..pinning.model.limits import BATCH_ELEMENTS
from ..pinning.model.records import Rejection
from ..pinning.write.results import Progress
from ..pinning.write.settings import RunSettings


@runtime_checkable
class DataFrame(Protocol):
    """A table with Arrow's stream interface, as those of pandas, polars, DuckDB and pyarrow are."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class Attribution(TypedDict, total=False):
    """What goes into a commit's `ProvenanceStamp`."""

    agent: str | None
    activity: str | None
    sources: Iterable[Source | str]


class WriteOptions(Attribution, total=False):
    strict: bool | None
    """Refuse a write that makes the graph break its model. By default, as the store is."""


class AmendOptions(WriteOptions, total=False):
    dry_run: bool


class WithdrawOptions(AmendOptions, total=False):
    cascade: bool
    """Take along the relators and aspects that depend on the element."""


class PinOptions(WriteOptions, total=False):
    revive: bool
    defer_graph: bool
    """Return once the ledger is durable, leaving the live graph to `catch_up` or a later write."""
    patch: bool | None
    """Set only the properties that a record names."""
    timezone: tzinfo | str | None
    """For times of day that have no offset."""


class RunOptions(PinOptions, total=False):
    dry_run: bool
    batch_size: int | None
    """Elements in each commit; `None` for one atomic commit."""
    on_reject: Callable[[Rejection], object] | None
    """With this, the sound records are pinned and each of the others is handed to it."""
    on_progress: Callable[[Progress], object] | None


class FileOptions(RunOptions, total=False):
    type: str | None
    """Of a table's rows, and of JSON records that name none."""
    format: str | None
    """By default, as each file's name ends."""
    map: Mapping[str, str | Sequence[str] | None] | None
    """A table's columns to the name, or names, that each stands for; `None` drops one."""
    columns: str | Sequence[str] | None
    """The names for a table that has no header: a list, or one text with commas."""
    sheet: str | None
    """Of a workbook that has several."""
    null: str | Sequence[str] | None
    """The texts that stand for no value in a table."""
    backslash_escapes: bool | None
    """Whether CSV is written as by psql's COPY or MySQL, with a backslash before a tab."""
    inclusive_end: bool | None
    """Whether `valid_to` is the last day or moment on which a record holds."""
    century_from: int | None
    """The earliest year that two digits stand for. By default, 1969."""
    epoch: str | None
    """The unit of a table's times that are numbers since 1970: `s`, `ms`, `us` or `ns`."""
    date_format: str | None
    """How a table writes dates: `DD/MM/YYYY`, or a pattern for `strptime`."""
    decimal: str | None
    """A table's decimal mark: `.` or `,`."""
    encoding: str | None
    rejects: str | os.PathLike[str] | None
    """With this, the sound records are pinned and the others are written there."""


class SyncOptions(FileOptions, total=False):
    as_of: datetime | date | str | None
    """When the extract was taken. By default, now."""
    max_ended: int | None
    """The most elements that the extract may end. By default, half of those that the feed holds."""


def run_settings(options: RunOptions) -> RunSettings:
    return RunSettings(
        revive=bool(options.get("revive")),
        patch=bool(options.get("patch")),
        dry_run=bool(options.get("dry_run")),
        defer_graph=bool(options.get("defer_graph")),
        strict=options.get("strict"),
        cascade=bool(options.get("cascade")),
        batch_size=options.get("batch_size", BATCH_ELEMENTS),
        zone=time_zone(options.get("timezone")),
        on_reject=options.get("on_reject"),
        on_progress=options.get("on_progress"),
    )


def stamp_of(
    attribution: Attribution, default_agent: str, default_activity: str
) -> ProvenanceStamp:
    sources = attribution.get("sources") or ()
    listed = [sources] if isinstance(sources, str | Source) else sources
    try:
        return ProvenanceStamp(
            agent=attribution.get("agent") or default_agent,
            activity=attribution.get("activity") or default_activity,
            sources=tuple(dict.fromkeys(map(source_of, listed))),
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg']}.") from error


def time_zone(zone: tzinfo | str | None) -> tzinfo | None:
    if not isinstance(zone, str):
        return zone
    try:
        if zone.startswith(("+", "-")):
            return datetime.fromisoformat(f"2000-01-01T00:00{zone}").tzinfo
        return ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InputError(
            f"{quoted(zone)} is not a time zone.", hint="Name one like Europe/Paris, UTC or +02:00."
        ) from error


def source_of(given: object) -> Source:
    if isinstance(given, Source):
        return given
    if isinstance(given, str) and is_iri(given):
        return Source(iri=given)
    raise InputError(
        f"source: {quoted(given)} is not an IRI.",
        hint="Write one like https://example.org/hr or urn:hr.",
    )
