"""The types of value that several verbs take."""

import os
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from io import TextIOBase
from typing import IO, Annotated, Any, Literal, Protocol, runtime_checkable
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from annotated_types import Ge, Gt
from pydantic import BeforeValidator

from ...ontology.errors import InputError
from ...ontology.names import is_iri, quoted
from ...pinning.ledger.commits import Source
from ...pinning.ledger.records import Record
from ...pinning.read import ledger
from .declaring import Expected, Transfer


@runtime_checkable
class DataFrame(Protocol):
    """A table with Arrow's stream interface, as those of pandas, polars, DuckDB and pyarrow are."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def _is_path_or_none(value: object) -> bool:
    return isinstance(value, str | os.PathLike | None)


def _is_file_or_frame(value: object) -> bool:
    return isinstance(value, str | os.PathLike | DataFrame)


def _is_extract(value: object) -> bool:
    return _is_file_or_frame(value) or (
        isinstance(value, Iterable) and not isinstance(value, Mapping | bytes)
    )


def _is_records(value: object) -> bool:
    return isinstance(value, Iterable | os.PathLike) and not isinstance(value, DataFrame)


def _takes_bytes(value: object) -> bool:
    return hasattr(value, "write") and not isinstance(value, TextIOBase)


def _as_flag(value: object) -> object:
    """Let 0, 1 and numpy's booleans stand for False and True."""
    return bool(value) if value in (False, True) else value


UNCHECKED = Expected(test=lambda _: True)
TIME = Expected("a date, an aware datetime, or their text")
COMMIT_OR_TIME = Expected("a commit's number or a time")
NAME = Expected(test=lambda value: isinstance(value, str))
"""For one of a few names, where the verb itself explains a wrong one."""
RECORDS = Expected(
    "a list or other iterable of records; `pin` takes a data frame", test=_is_records
)

Flag = Annotated[bool | None, BeforeValidator(_as_flag)]
Count = Annotated[int, Ge(0)]
Limit = Annotated[int | None, Ge(0)]
"""A count, or `None` for no limit."""
Timeout = Annotated[float, Gt(0), Expected("seconds, above 0")]
SecondsToWait = Annotated[float, Ge(0), Expected("seconds, 0 or more")]
Reference = Annotated[str, Expected("one reference, as text like Person/dana")]
Time = Annotated[ledger.Time, TIME]
CommitOrTime = Annotated[ledger.KnownAt, COMMIT_OR_TIME]
SnapshotFormat = Literal["jsonl", "csv", "parquet", "turtle", "ntriples"]
FilePath = str | os.PathLike[str]
_PATH = Expected("text, or a path", test=_is_path_or_none)
FileToRead = Annotated[FilePath | None, _PATH, Transfer.UPLOAD]
FileToWrite = Annotated[FilePath | None, _PATH, Transfer.DOWNLOAD]
BinaryOutput = Annotated[
    IO[bytes], Expected("a file opened for bytes", test=_takes_bytes), Transfer.DOWNLOAD
]
Records = Annotated[Iterable[Record], RECORDS, Transfer.UPLOAD]
OneRecord = Annotated[Record, UNCHECKED]
"""A value that is no record is refused with its faults, like any other bad record."""
FileOrFrame = Annotated[
    FilePath | DataFrame,
    Expected("a path or a data frame", test=_is_file_or_frame),
    Transfer.UPLOAD,
]
ExtractPart = Annotated[
    FilePath | DataFrame | Iterable[Record],
    Expected("a path, a data frame, or a list or other iterable of records", test=_is_extract),
    Transfer.UPLOAD,
]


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


def sources_in(given: Any) -> tuple[Source, ...]:
    """Read the option `sources`, which may be one, several or none."""
    listed: Iterable[object] = [given] if given and isinstance(given, str | Source) else given or ()
    return tuple(dict.fromkeys(map(source_of, listed)))


_WITH_PASSWORD = re.compile(r"[^/?#]*//[^/?#:@]*:[^/?#]+@|.*[?;&]\w*(?i:password|pwd)=")


def source_of(given: object) -> Source:
    if isinstance(given, Source) or (isinstance(given, str) and is_iri(given)):
        source = given if isinstance(given, Source) else Source(iri=given)
        if _WITH_PASSWORD.match(source.iri):
            raise InputError(
                "source: its address holds a password, which the ledger would keep for ever.",
                hint="Leave the password out, as in postgres://user@host/hr.",
                code="bad-argument",
            )
        return source
    raise InputError(
        f"source: {quoted(given)} is not an IRI.",
        hint="Write one like https://example.org/hr or urn:hr.",
    )
