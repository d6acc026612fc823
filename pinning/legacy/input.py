"""One line of the file that `repair adopt` reads. A `ValueError` says what is wrong with it."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple, cast

from ...ontology.errors import BadValueError, explained
from ...ontology.instants import instant_text, read_instant, to_micros
from ...ontology.names import quoted, suggestion
from ..ledger.entries import FUTURE, PAST
from .legacy import Wording, bare_hash, nameless_record_iri, record_iri
from .rule import legacy_hash

MAX_ID_LENGTH = 300
"""Percent-encoded, any such id fits in an IRI."""

_ORIGINAL_KEYS = ("text", "producer", "source", "time")
_RECORD_KEYS = ("id", "hash", "fields", *_ORIGINAL_KEYS, "originals", "withdrawn")


class Adoptee(NamedTuple):
    iri: str
    wording: Wording
    withdrawn_since: int


def read_adoptee(raw: object, zone: tzinfo | None) -> Adoptee:
    line = _object(
        raw, _RECORD_KEYS, 'a legacy record is an object, like {"id": "m1", "text": "ls"}.'
    )
    wording = read_wording(line, zone)
    if wording.text is None:
        raise BadValueError('this record has no "text".', hint="Give the text that survived.")
    old_id = _label(line.get("id"), "id")
    if old_id and len(old_id) > MAX_ID_LENGTH:
        raise ValueError(f'an "id" has at most {MAX_ID_LENGTH} characters.')
    digest = _hash(line.get("hash"))
    if not (old_id or digest):
        raise BadValueError(
            'this record has no "id" and no "hash".', hint="Give what it was referred to by."
        )
    digest = digest or legacy_hash(wording.fields, wording.text)
    originals = _list(line.get("originals"), '"originals" is a list, like [{"text": "ls"}].')
    return Adoptee(
        record_iri(old_id) if old_id else nameless_record_iri(digest, wording.text),
        wording._replace(
            hash=digest,
            originals=tuple(_original(item, n, zone) for n, item in enumerate(originals, 1)),
        ),
        _withdrawn_since(line.get("withdrawn"), zone),
    )


def read_wording(values: Mapping[str, Any], zone: tzinfo | None) -> Wording:
    producer, source = (_label(values.get(key), key) for key in ("producer", "source"))
    text, time = values.get("text"), values.get("time")
    fields = _list(
        values.get("fields"), '"fields" is a list, in the order that they were hashed in.'
    )
    try:
        times = () if time in (None, "") else (instant_text(time, zone),)
    except ValueError as error:
        raise explained(error, "time") from error
    return Wording(
        None if text is None else _text(text, "text"),
        (producer,) if producer else (),
        (source,) if source else (),
        times,
        tuple(_text(str(field) if type(field) is int else field, "fields") for field in fields),
    )


def _original(raw: object, number: int, zone: tzinfo | None) -> Wording:
    problem = 'an original is an object, like {"text": "ls", "producer": "ann"}.'
    try:
        return read_wording(_object(raw, _ORIGINAL_KEYS, problem), zone)
    except ValueError as error:
        raise explained(error, f"original {number}") from error


def _withdrawn_since(raw: object, zone: tzinfo | None) -> int:
    if raw is None or raw == "" or isinstance(raw, bool):
        return PAST if raw else FUTURE
    try:
        return to_micros(read_instant(raw, zone))
    except ValueError as error:
        raise ValueError(f'"withdrawn" is true, false or a time: {error}') from error


def _hash(raw: object) -> str | None:
    written = _label(raw, "hash")
    if written and not bare_hash(written):
        raise BadValueError(
            f"hash: {quoted(written)} is not the 64 hexadecimal digits of a SHA-256.",
            hint='Give any other reference as "id".',
        )
    return written and bare_hash(written)


def _object(raw: object, keys: Sequence[str], problem: str) -> Mapping[str, Any]:
    if not isinstance(raw, Mapping):
        raise ValueError(problem)
    values = cast(Mapping[str, Any], raw)
    for key in values:
        if key not in keys:
            raise BadValueError(f"there is no key {quoted(key)}.", hint=suggestion(str(key), keys))
    return values


def _list(raw: object, problem: str) -> Sequence[object]:
    if raw is not None and not isinstance(raw, list | tuple):
        raise ValueError(problem)
    return cast(Sequence[object], raw or ())


def _label(raw: object, key: str) -> str | None:
    return None if raw in (None, "") else _text(str(raw) if type(raw) is int else raw, key)


def _text(raw: object, key: str) -> str:
    if not isinstance(raw, str):
        raise BadValueError(f"{key}: {quoted(raw)} is not text.", hint="Put it in quotes.")
    try:
        raw.encode()
    except UnicodeEncodeError as error:
        raise BadValueError(
            f"{key}: it holds half of a surrogate pair.", hint="Mend its encoding."
        ) from error
    return raw
