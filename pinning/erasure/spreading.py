"""After a merge, one store's erasures must reach the ids that only the other store had given."""

from collections.abc import Iterable, Iterator

from ..gate.gate import Gate
from ..ledger.batching import batches
from ..ledger.commits import ProvenanceStamp
from ..ledger.entries import Entry
from ..ledger.erasures import erased_retraction
from ..ledger.identity import identity_hash
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import ERASED, ERASED_TEXT, SECRET, Mark, erasures
from ..ledger.secrets import secrets_in
from ..read.ledger import Ledger
from .identities import Identities, Thing
from .moves import Move, is_placeholder, sources_of
from .request import Erasure, Order, Scope

_ERASING = ERASED, ERASED_TEXT, SECRET


def spread_erasures(
    gate: Gate, theirs: Iterable[Entry | Mark], provenance: ProvenanceStamp
) -> None:
    """Call it in the merge's run, with the bundle's rows, so that nobody sees what it erases."""
    moves: list[Move] = []
    keys: set[str] = set()
    for row in theirs:
        if isinstance(row, Entry):
            moves += _moves(row)
        elif row.topic.startswith(_ERASING) or '"own":' in (row.value or ""):
            keys.add(row.identity_hash)
    keys.update(key for move in moves for key in (move.old, move.new))
    ledger = gate.ledger
    if erased := list(_with_erasures(keys, ledger)):
        identities = Identities(ledger, moves)
        gate.write(Erasure(ledger, lambda: _orders(erased, identities)), provenance)


def _moves(entry: Entry) -> Iterator[Move]:
    """The merge may have overruled them, so none is taken to stand."""
    if is_placeholder(entry):
        yield from (Move(old, entry.identity_hash, False) for old in sources_of(entry))
    elif entry.operation == "retract" and entry.derived_from:
        yield Move(entry.identity_hash, identity_hash(entry.derived_from[0]), False)


def _with_erasures(keys: Iterable[str], ledger: Ledger) -> Iterator[str]:
    for some in batches(sorted(keys), BATCH_ELEMENTS):
        for key, marks in ledger.marks_as_written(some).items():
            if any(mark.topic.startswith(_ERASING) for mark in marks):
                yield key


def _orders(keys: Iterable[str], identities: Identities) -> Iterator[Order]:
    seen: set[str] = set()
    for key in keys:
        if key not in seen:
            thing = identities.of(key)
            seen.update(identity.stored.key for identity in thing.identities)
            if len(thing.identities) > 1 or thing.copies:
                yield _order(thing)


def _order(thing: Thing) -> Order:
    """What has been erased under any of the thing's IRIs."""
    stored = [identity.stored for identity in thing.identities]
    for _, history, marks in stored:
        if retraction := erased_retraction(history):
            return Order(thing, None, erasures(marks)[retraction.version].value or "")
    payloads = (entry.content.payload for each in stored for entry in each.history)
    secret = secrets_in(mark for each in stored for mark in each.marks)
    reasons = (mark.value for each in stored for mark in erasures(each.marks).values())
    scope = Scope({payload.sha256 for payload in payloads if payload.is_erased}, secret)
    return Order(thing, scope, next(filter(None, reasons), "Erased in another store"))
