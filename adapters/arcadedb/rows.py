"""Entries, commits and live vertices to ArcadeDB's rows and back."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

import orjson

from ...codegen.schema import COMMIT_PROPERTIES, Column, VertexType
from ...ontology.errors import BackendError
from ...ontology.instants import from_micros, to_micros
from ...pinning.ledger.commits import Commit, Extract, ProvenanceStamp
from ...pinning.ledger.entries import (
    FUTURE,
    PAST,
    Content,
    Element,
    Entry,
    Fingerprint,
    Payload,
    bounded,
)
from ...pinning.ledger.identity import Binding
from ...pinning.ledger.live import Vertex, vertex_properties
from ...pinning.ledger.marks import Mark
from ...pinning.ledger.payload import each

ENTRY_COLUMNS = (
    "identity_hash",
    "version",
    "commit_number",
    "recorded_at",
    "content_hash",
    "operation",
    "valid_from",
    "valid_to",
    *Element._fields,
    "types",
    "state",
    "roles",
    "canonical_payload",
    "derived_from",
    "origin",
    "superseded_at",
    "rule_version",
    "erased_sha256",
    "citations",
)
FINGERPRINT_COLUMNS = (
    "identity_hash",
    "version",
    "commit_number",
    "valid_from",
    "valid_to",
    "content_hash",
    "erased_sha256",
)

_SINCE_FORMAT_2 = "run", "finishes_run", "reverts", "mark_count", "marks_hash"

# A payload pinned under an earlier catalog may hold anything, so a column checks the form.
_TEXT_FORMS = {
    "LONG": re.compile(r"-?[0-9]{1,19}\Z"),
    "DECIMAL": re.compile(r"-?[0-9]+(\.[0-9]+)?\Z"),
    "DOUBLE": re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?\Z"),
    "DATE": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}"),
    "DATETIME_MICROS": re.compile(
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}(\.[0-9]{1,6})?(?=[0-9]*Z\Z)"
    ),
}
_STORED_AS_IS = {"STRING": str, "BOOLEAN": bool, "LONG": int}


def entry_row(entry: Entry, mentions: Sequence[str]) -> list[object]:
    """In the order of `ENTRY_COLUMNS`, then the mentions. Lists travel lighter than maps."""
    content = entry.content
    roles = content.roles and [binding._asdict() for binding in content.roles]
    return [
        entry.identity_hash,
        entry.version,
        entry.commit,
        entry.recorded_at,
        entry.content_hash,
        entry.operation,
        bounded(entry.valid_from),
        bounded(entry.valid_to),
        *entry.element,
        content.types,
        content.state,
        # As text, because the server gives meanings of its own to the keys of a map.
        orjson.dumps(roles).decode() if roles else None,
        content.payload.text or None,
        entry.derived_from or None,
        entry.origin,
        entry.superseded_at,
        entry.rule_version,
        content.payload.sha256 if content.payload.is_erased else None,
        entry.citations,
        mentions or None,
    ]


def read_entry(cells: Sequence[Any]) -> Entry:
    (
        identity_hash,
        version,
        commit,
        recorded_at,
        content_hash,
        operation,
        valid_from,
        valid_to,
        *element_cells,
        types,
        state,
        roles,
        payload,
        derived_from,
        origin,
        superseded_at,
        rule_version,
        erased_sha256,
        citations,
    ) = cells
    element = Element._make(element_cells)
    try:
        bindings = tuple(Binding(**binding) for binding in orjson.loads(roles)) if roles else ()
    except (ValueError, TypeError) as error:
        problem = f"commit {commit}: the roles of {element.ontology_iri} are damaged."
        raise _damaged(problem) from error
    return Entry(
        identity_hash,
        version,
        commit,
        recorded_at,
        content_hash,
        operation,
        PAST if valid_from is None else valid_from,
        FUTURE if valid_to is None else valid_to,
        element,
        Content(tuple(types or ()), state, bindings, _payload(payload, erased_sha256)),
        tuple(derived_from or ()),
        origin,
        superseded_at,
        rule_version,
        citations,
    )


def read_fingerprint(cells: Sequence[Any]) -> tuple[str, Fingerprint]:
    """Returns the identity hash too."""
    identity_hash, version, commit, valid_from, valid_to, content_hash, erased_sha256 = cells
    start = PAST if valid_from is None else valid_from
    end = FUTURE if valid_to is None else valid_to
    is_erased = erased_sha256 is not None
    return identity_hash, Fingerprint(version, commit, start, end, content_hash, is_erased)


def _payload(text: Any, erased_sha256: Any) -> Payload:
    """A value that is not text is kept as it is, so that `verify` can report it."""
    if erased_sha256 is not None and not text:
        return Payload("", erased_sha256)
    return Payload.of(text) if type(text) is str else Payload(text, "")


def commit_row(commit: Commit) -> list[object]:
    """In the order of `COMMIT_PROPERTIES`."""
    provenance = commit.provenance.model_dump()
    row = {
        **commit.model_dump(exclude={"commit", "provenance", "extract"}),
        "feed": commit.extract and commit.extract.feed,
        "as_of": commit.extract and to_micros(commit.extract.as_of),
        **provenance,
        "on_behalf_of": commit.provenance.on_behalf_of,
        "commit_number": commit.commit,
        "recorded_at": to_micros(commit.recorded_at),
        "sources": orjson.dumps(provenance["sources"]).decode(),
    }
    return [row[name] for name in COMMIT_PROPERTIES]


def read_commit(cells: Sequence[Any]) -> Commit:
    row = dict(zip(COMMIT_PROPERTIES, cells, strict=True))
    try:
        return Commit(
            commit=row["commit_number"],
            recorded_at=from_micros(row["recorded_at"]),
            provenance=ProvenanceStamp(
                agent=row["agent"],
                activity=row["activity"],
                sources=orjson.loads(row["sources"]),
                on_behalf_of=row["on_behalf_of"],
            ),
            schema_version=row["schema_version"],
            entry_count=row["entry_count"],
            entries_hash=row["entries_hash"],
            previous_hash=row.get("previous_hash"),
            commit_hash=row["commit_hash"],
            extract=_extract(row),
            **{name: row[name] for name in _SINCE_FORMAT_2 if row.get(name) is not None},
        )
    except (KeyError, ValueError, TypeError, OverflowError) as error:
        raise _damaged(f"commit {row['commit_number']}: its record is damaged.") from error


def _damaged(problem: str) -> BackendError:
    return BackendError(problem, hint="Run `ontopin verify`.", code="damaged")


def _extract(row: Mapping[str, Any]) -> Extract | None:
    if row.get("feed") is None and row.get("as_of") is None:
        return None
    return Extract(feed=row["feed"], as_of=from_micros(row["as_of"]))


def mark_row(mark: Mark) -> list[object]:
    """In the order of `MARK_PROPERTIES`."""
    return [*mark._replace(at=bounded(mark.at))]


def read_mark(row: Sequence[Any]) -> Mark:
    identity, topic, at, value, commit, text = row
    return Mark(identity, topic, PAST if at is None else at, value, commit, text)


def vertex_row(vertex: Vertex, subtype: VertexType) -> list[object]:
    """In the order of `VERSION_PROPERTIES`, then the subtype's columns."""
    columns = column_values(subtype, vertex.entry.content.payload.text)
    return [*vertex_properties(vertex).values(), *columns]


def column_values(subtype: VertexType, payload: str) -> list[object]:
    """In the order of the columns. A value that its column cannot hold is left out."""
    values = orjson.loads(payload or "{}")
    return [
        value
        if type(value := values.get(key)) is _STORED_AS_IS.get(column.sql_type)
        else _cell(column, value)
        for key, column in subtype.columns.items()
    ]


def _cell(column: Column, encoded: object) -> object:
    if encoded is None or column.is_list:
        items = [_item(column.item_type, item) for item in each(encoded) if item is not None]
        return [item for item in items if item is not None] or None
    return _item(column.item_type, encoded)


def _item(item_type: str, encoded: object) -> object:
    if type(encoded) is dict:
        parts = cast(dict[str, object], encoded)
        encoded = parts.get("@value", parts.get("@id", parts))
    if item_type == "STRING":
        return encoded if type(encoded) is str else orjson.dumps(encoded).decode()
    if item_type == "BOOLEAN":
        return encoded if type(encoded) is bool else None
    if type(encoded) is int and item_type in ("LONG", "DECIMAL", "DOUBLE"):
        return encoded
    if type(encoded) is not str or not (match := _TEXT_FORMS[item_type].match(encoded)):
        return None
    if item_type == "LONG":
        return number if -(2**63) <= (number := int(encoded)) < 2**63 else None
    if item_type == "DOUBLE":
        return double if math.isfinite(double := float(encoded)) else None
    return match[0]
