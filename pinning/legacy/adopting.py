"""`repair adopt`: pins legacy records. It never revives a record or undoes a correction."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from typing import Any, NamedTuple, cast

from ...ontology.errors import BadValueError, explained
from ...ontology.instants import instant_text, read_instant, to_micros
from ...ontology.names import quoted, suggestion
from ...ontology.vocabulary import PIN
from ..gate.results import PinResult
from ..ledger.batching import batches
from ..ledger.commits import ProvenanceStamp
from ..ledger.entries import FUTURE, PAST, History, Revision
from ..ledger.identity import identity_hash, require_whole_characters
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.records import Incoming
from ..pinner import Pinner
from ..pins.settings import RunSettings
from ..pins.whole_records import CLASH
from .legacy import (
    GROUPS_AT_ONCE,
    TextValues,
    bare_hash,
    nameless_record_iri,
    record_iri,
    values_in,
)
from .rule import legacy_hash
from .withdrawals import withdrawal_of, withdrawing

_SETTINGS = RunSettings(
    hints={CLASH: 'Keep one, and put the others\' texts under its "originals".'}
)
MAX_ID_LENGTH = 300
"""An id of this length fits in an IRI even when it is percent-encoded."""

_ORIGINAL_KEYS = ("text", "producer", "source", "time")
_RECORD_KEYS = ("id", "hash", "fields", *_ORIGINAL_KEYS, "originals", "withdrawn")


class _Adoptee(NamedTuple):
    iri: str
    values: TextValues
    withdrawn_since: int


def _read_adoptee(raw: object, zone: tzinfo | None) -> _Adoptee:
    """Read one line of the file. A `ValueError` says what is wrong with it."""
    line = _object(
        raw, _RECORD_KEYS, 'a legacy record is an object, like {"id": "m1", "text": "ls"}.'
    )
    values = read_text_values(line, zone)
    if values.text is None:
        raise BadValueError('this record has no "text".', hint="Give the text that survived.")
    old_id = _label(line.get("id"), "id")
    if old_id and len(old_id) > MAX_ID_LENGTH:
        raise ValueError(f'an "id" has at most {MAX_ID_LENGTH} characters.')
    digest = _hash(line.get("hash"))
    if not (old_id or digest):
        raise BadValueError(
            'this record has no "id" and no "hash".', hint="Give what it was referred to by."
        )
    digest = digest or legacy_hash(values.fields, values.text)
    originals = _list(line.get("originals"), '"originals" is a list, like [{"text": "ls"}].')
    return _Adoptee(
        record_iri(old_id) if old_id else nameless_record_iri(digest, values.text),
        values._replace(
            hash=digest,
            originals=tuple(_original(item, n, zone) for n, item in enumerate(originals, 1)),
        ),
        _withdrawn_since(line.get("withdrawn"), zone),
    )


def read_text_values(line: Mapping[str, Any], zone: tzinfo | None) -> TextValues:
    producer, source = (_label(line.get(key), key) for key in ("producer", "source"))
    text, time = line.get("text"), line.get("time")
    fields = _list(line.get("fields"), '"fields" is a list, in the order that they were hashed in.')
    try:
        times = () if time in (None, "") else (instant_text(time, zone),)
    except ValueError as error:
        raise explained(error, "time") from error
    return TextValues(
        None if text is None else _text(text, "text"),
        (producer,) if producer else (),
        (source,) if source else (),
        times,
        tuple(_text(str(field) if type(field) is int else field, "fields") for field in fields),
    )


def _original(raw: object, number: int, zone: tzinfo | None) -> TextValues:
    problem = 'an original is an object, like {"text": "ls", "producer": "ann"}.'
    try:
        return read_text_values(_object(raw, _ORIGINAL_KEYS, problem), zone)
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
    require_whole_characters(raw, f"{key}: it")
    return raw


class LegacyAdoption:
    def __init__(self, pinner: Pinner, zone: tzinfo | None) -> None:
        self._pinner = pinner
        self._zone = zone
        self._withdrawals: dict[str, int] = {}
        self._passed_over = 0
        self._newly_withdrawn = 0

    def run(self, records: Iterable[object], stamp: Callable[[], ProvenanceStamp]) -> PinResult:
        """`stamp` is called once the records are read, when a stream's hash is known."""
        self._pinner.gate.ensure_store()
        # What is news depends on the store, so even the reading is done in the writer's turn.
        with self._pinner.one_run(stamp(), lambda: bool(self._withdrawals)) as self._pinner:
            result = self._pinner.pin(self._to_pin(records), _SETTINGS, stamp)
            for batch in batches(list(self._withdrawals), BATCH_ELEMENTS):
                self._pinner.gate.commit(partial(self._withdraw, batch), stamp())
        last = self._pinner.gate.open_run.last_commit
        return PinResult(
            created=result.created,
            updated=result.updated + self._newly_withdrawn,
            unchanged=result.unchanged + self._passed_over,
            commit=last and last.commit,
            warnings=result.warnings,
        )

    def _to_pin(self, records: Iterable[object]) -> Iterator[Incoming]:
        for batch in batches(enumerate(records, 1), GROUPS_AT_ONCE):
            read: list[tuple[Incoming, _Adoptee]] = []
            for number, raw in batch:
                line = raw if isinstance(raw, Incoming) else Incoming(raw, None, number)
                if line.problems:
                    yield line._replace(record=None)
                    continue
                try:
                    read.append((line, _read_adoptee(line.record, self._zone)))
                except ValueError as error:
                    yield line._replace(record=None, problems=((None, str(error)),))
            stored = self._pinner.ledger.histories([identity_hash(a.iri) for _, a in read])
            for line, adoptee in read:
                try:
                    if self._should_pin(adoptee, stored.get(identity_hash(adoptee.iri), [])):
                        record = adoptee.values.to_record(adoptee.iri, PIN.LegacyRecord)
                        yield line._replace(record=record)
                except BadValueError as error:
                    yield line._replace(record=None, problems=((None, error),))

    def _should_pin(self, adoptee: _Adoptee, history: History) -> bool:
        """True if the line has new values to pin. Any withdrawal is noted, to be written later."""
        since = adoptee.withdrawn_since
        # Do not repeat a withdrawal that is in the history, since the record may have been revived.
        is_withdrawing = since < FUTURE and not any(
            entry.operation != "assert" and entry.valid_from <= since for entry in history
        )
        if is_withdrawing:
            key = identity_hash(adoptee.iri)
            self._withdrawals[key] = min(since, self._withdrawals.get(key, since))
        if not any(values_in(self._pinner.ledger, entry) == adoptee.values for entry in history):
            if withdrawal_of(history) is None:
                return True
            raise BadValueError(
                f"{adoptee.iri} is withdrawn, so it cannot take this line's new values.",
                hint="Remove the line. If an end or retract withdrew it by mistake, undo that with "
                "`ontopin revert`.",
                code="withdrawn",
            )
        self._newly_withdrawn += is_withdrawing
        self._passed_over += not is_withdrawing
        return False

    def _withdraw(self, keys: list[str], _now: int) -> list[Revision]:
        since = {key: self._withdrawals.pop(key) for key in keys}
        histories = self._pinner.ledger.histories(keys)
        return [Revision(h, withdrawing(h, since[key])) for key, h in histories.items()]
