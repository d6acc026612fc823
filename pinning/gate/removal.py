"""The only two things that ever leave the ledger: an unpublished run, and erased text.

Each transaction leaves a state from which the next writer can go on, so any may be the last.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from ...ontology.errors import ConflictError
from ..ledger.batching import batches
from ..ledger.commits import Commit
from ..ledger.entries import Entry
from ..ledger.erased_text import ErasedText
from ..ledger.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ..ledger.live import edges_from, mentions
from ..ledger.marks import Mark
from ..live_graph.rewinding import give_up, rewind
from ..ports.backend import Backend, Horizon, LiveGraph, ReplyLostError, TooLargeError
from ..ports.retrying import retried
from ..read.ledger import Ledger
from ..read.visible import InsideRun

_Item = TypeVar("_Item")
_Row = TypeVar("_Row", Entry, Mark)

_RESENDS = 4


class Removal:
    def __init__(
        self,
        ledger: Ledger,
        backend: Backend,
        graph: LiveGraph,
        token: str,
        retried_in_turn: Callable[[Callable[[], None]], None],
    ) -> None:
        self._ledger = ledger
        self._backend = backend
        self._stored = backend.ledger
        self._graph = graph
        self._token = token
        self._retried_in_turn = retried_in_turn

    def remove_commits(self, numbers: range) -> None:
        """Remove those of these unpublished commits that are stored, from the last to the first."""
        erasures: list[Mark] | None = None
        for number in reversed(numbers):
            if commit := self._stored_commit(number):
                if erasures is None:
                    erasures = self._stored.erasures(numbers.start - 1)
                self._remove(commit, erasures)

    def remove_erased_text(self, after: int) -> None:
        """Remove the text that the commits after this one have erased."""
        erased = ErasedText(self._stored.erasures(after))
        for keys in batches(sorted(erased.identity_hashes), BATCH_ELEMENTS):
            entries = (e for history in self._stored.histories(keys).values() for e in history)
            for load in _in_loads(filter(erased.is_still_in, entries)):
                filed = list(map(_filed, erased.entries(load)))
                self._send_in_parts(self._backend.replace_entries, filed)
            for load in _in_loads(filter(erased.is_still_in, self._stored.marks_of(keys))):
                self._send_in_parts(self._backend.replace_marks, erased.marks(load))

    def _remove(self, commit: Commit, erasures: Sequence[Mark]) -> None:
        rows = *self._stored.entries(commit), *self._stored.marks_in([commit])
        keys = sorted({row.identity_hash for row in rows})
        with_commit = self._ledger_at(commit, erasures)
        without_commit = self._ledger_at(self._stored_commit(commit.commit - 1), erasures)
        try:
            self._send(partial(rewind, self._graph, with_commit, without_commit, keys))
        except (TooLargeError, ConflictError):
            self._send(partial(give_up, self._graph, self._ledger.catalog))
        for some in batches(keys, BATCH_ELEMENTS):
            self._send_in_parts(partial(self._backend.remove_elements, commit), some)
        self._send(partial(self._backend.remove_commit, commit, self._token))

    def _stored_commit(self, number: int) -> Commit | None:
        found = self._stored.commits(number - 1, 1)
        return next((commit for commit in found if commit.commit == number), None)

    def _ledger_at(self, head: Commit | None, erasures: Sequence[Mark]) -> Ledger:
        """The ledger as the run's writer saw it, without the text that the run had erased."""
        horizon = Horizon(head)
        erased = ErasedText(mark for mark in erasures if mark.commit <= horizon.last_commit)
        return self._ledger.seen_from(InsideRun(self._ledger.viewpoint, horizon, erased))

    def _send_in_parts(
        self, remove: Callable[[Sequence[_Item], str], None], items: Sequence[_Item]
    ) -> None:
        try:
            self._send(partial(remove, items, self._token))
        except TooLargeError:
            if len(items) < 2:
                raise
            self._send_in_parts(remove, items[: len(items) // 2])
            self._send_in_parts(remove, items[len(items) // 2 :])

    def _send(self, transaction: Callable[[], None]) -> None:
        """It must do no harm when it runs twice."""
        self._retried_in_turn(partial(retried, transaction, _RESENDS, ReplyLostError))


def _in_loads(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    """The database holds in memory all that a transaction removes."""
    return batches(rows, BATCH_ELEMENTS, MAX_COMMIT_BYTES, _text_size)


def _text_size(row: Entry | Mark) -> int:
    return len(row.text or "") if isinstance(row, Mark) else row.content.payload.size


def _filed(erased: Entry) -> tuple[Entry, list[str]]:
    """An entry's links go with its text, so it is filed under fewer keys."""
    edges = edges_from(erased.element.ontology_iri, erased.content.roles, ())
    return erased, mentions(erased.element, edges, erased.derived_from)
