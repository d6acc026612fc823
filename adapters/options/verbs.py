"""The keywords that the store's writing methods share, and the core's values that they become.

The docstrings of those methods say what each keyword means.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, tzinfo
from typing import Any, Protocol, TypedDict, runtime_checkable
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import ValidationError

from ...ontology.errors import InputError
from ...ontology.names import is_iri, quoted
from ...pinning.gate.results import Progress
from ...pinning.ledger.commits import ProvenanceStamp, Source
from ...pinning.ledger.limits import BATCH_ELEMENTS
from ...pinning.ledger.records import Rejection
from ...pinning.pins.settings import RunSettings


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


class AmendOptions(WriteOptions, total=False):
    dry_run: bool


class WithdrawOptions(AmendOptions, total=False):
    cascade: bool


class PinOptions(WriteOptions, total=False):
    revive: bool
    defer_graph: bool
    patch: bool | None
    timezone: tzinfo | str | None


class RunOptions(PinOptions, total=False):
    dry_run: bool
    batch_size: int | None
    on_reject: Callable[[Rejection], object] | None
    on_progress: Callable[[Progress], object] | None


class FileOptions(RunOptions, total=False):
    type: str | None
    format: str | None
    map: Mapping[str, str | Sequence[str] | None] | None
    columns: str | Sequence[str] | None
    sheet: str | None
    null: str | Sequence[str] | None
    backslash_escapes: bool | None
    inclusive_end: bool | None
    century_from: int | None
    epoch: str | None
    date_format: str | None
    decimal: str | None
    encoding: str | None
    rejects: str | os.PathLike[str] | None


class SyncOptions(FileOptions, total=False):
    as_of: datetime | date | str | None
    max_ended: int | None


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
