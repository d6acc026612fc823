"""The request that erases. It only writes marks, and the gate removes the text once they stand."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from ..checks.objections import Objection
from ..gate.request import Request
from ..ledger.entries import Entry, History, Revision
from ..ledger.erasures import erasure_mark
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.secrets import secret_marks, secrets_in
from ..read.ledger import Ledger
from .identities import Identity, Thing
from .planning import final_retraction, with_text
from .secret import values_of_version
from .statements import with_statements_erased
from .stored import Stored


class Scope(NamedTuple):
    """What goes when less than a whole element is erased."""

    payloads: Set[str] = frozenset()
    """The hashes of the payloads that go whole."""
    secret: Set[str] = frozenset()
    """The digests of the values that go from every version and row, and are then kept out."""
    copied: Set[str] = frozenset()
    """Those of values that go in the same way, but which the element may have again."""

    def joined(self, other: "Scope") -> "Scope":
        return Scope(*(ours | theirs for ours, theirs in zip(self, other, strict=True)))


class Order(NamedTuple):
    """With no scope, the whole thing is to be erased."""

    thing: Thing
    scope: Scope | None
    reason: str


class Erasure(Request):
    strict = False
    batch_size = BATCH_ELEMENTS

    def __init__(self, ledger: Ledger, orders: Callable[[], Iterable[Order]]) -> None:
        """`orders` is called in the writer's turn, so that no other write can make it outdated."""
        super().__init__(ledger.catalog)
        self._ledger = ledger
        self._orders = orders

    def plan(self, now: int) -> Iterator[list[Revision]]:
        whole: dict[str, Revision] = {}
        parts: dict[str, tuple[Stored, Scope, str]] = {}

        def add(stored: Stored, scope: Scope, reason: str) -> None:
            earlier = parts[stored.key][1] if stored.key in parts else Scope()
            parts[stored.key] = stored, scope.joined(earlier), reason

        for thing, scope, reason in self._orders():
            for identity in thing.identities:
                if scope is None:
                    whole[identity.stored.key] = _whole(identity, reason)
                else:
                    add(identity.stored, scope, reason)
            for _, host, digests in thing.copies:
                add(host, Scope(copied=digests & scope.secret if scope else digests), reason)
        yield [*whole.values(), *(self._part(*p) for key, p in parts.items() if key not in whole)]

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        """Nothing in the model stands in the way of an erasure."""
        for objection in objections:
            self.warn(self.fault_of(objection))

    def _part(self, stored: Stored, scope: Scope, reason: str) -> Revision:
        key, history, marks = stored
        due = (erasure_mark(key, e.version, reason) for e in to_erase(history, scope, self._ledger))
        kept_out = secret_marks(key, scope.secret - secrets_in(marks))
        revision = Revision(history, [], key, [*due, *kept_out])
        return with_statements_erased(revision, marks, {*scope.secret, *scope.copied}, reason)


def to_erase(history: History, scope: Scope | None, ledger: Ledger) -> list[Entry]:
    """The versions that have text which is to go."""
    values = scope.secret | scope.copied if scope else set[str]()
    return [
        entry
        for entry in with_text(history)
        if scope is None
        or entry.content.payload.sha256 in scope.payloads
        or not values.isdisjoint(values_of_version(entry, ledger))
    ]


def _whole(identity: Identity, reason: str) -> Revision:
    key, history, marks = identity.stored
    if first := identity.first_retraction:
        revision = Revision([], [first], key, [erasure_mark(key, 1, reason)])
    else:
        revision = final_retraction(history, reason)
    due = (erasure_mark(key, entry.version, reason) for entry in with_text(history))
    revision = revision._replace(marks=[*due, *revision.marks])
    return with_statements_erased(revision, marks, None, reason)
