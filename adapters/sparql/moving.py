"""Moves an RDF store from one point in both times to another.

The elements that may differ are projected at both points, and the store is told the difference.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from ...ontology.instants import to_micros
from ...pinning.ledger.entries import FUTURE, PAST, History
from ...pinning.ledger.timeline import believed
from ...pinning.read.differences import in_batches
from ...pinning.read.entailment import Entailment
from ...pinning.read.ledger import Ledger, Point
from ..read_model.reading import Reading
from .process import Change
from .projection import CUT, Projected, Projection
from .scope import Scope
from .span import Span

# Moving one element takes about as long as loading this many into an empty store.
_LOADS_PER_MOVE = 12
_ALWAYS_WORTHWHILE = 32


class Position(NamedTuple):
    """Where a store is. It is right for every valid time from `start` up to `end`."""

    commit: int
    known: int
    valid: int
    start: int
    end: int

    @classmethod
    def of(cls, ledger: Ledger, point: Point) -> "Position":
        """Of a store that has yet to be made."""
        head = ledger.head_at(point.known)
        commit, known = (head.commit, to_micros(head.recorded_at)) if head else (0, PAST)
        return cls(commit, known, point.valid, PAST, FUTURE)

    def holds_at(self, valid: int) -> bool:
        return self.start <= valid < self.end

    def serves(self, wanted: "Position") -> bool:
        return self.commit == wanted.commit and self.holds_at(wanted.valid)

    def within(self, cuts: bytes | bytearray) -> "Position":
        """The same, up to the nearest cut on either side."""
        times = [time for time, _ in CUT.iter_unpack(cuts)]
        start = max((time for time in times if self.start < time <= self.valid), default=self.start)
        end = min((time for time in times if self.valid < time < self.end), default=self.end)
        return self._replace(start=start, end=end)

    def projection(self, ledger: Ledger, scope: Scope) -> Projection:
        return Projection(ledger, scope, Span(self.valid, self.valid + 1, None), self.known)


class Move:
    """`cuts` are those that the store's projections have noted so far."""

    def __init__(
        self, reading: Reading, scope: Scope, old: Position, cuts: bytes, new: Position
    ) -> None:
        self._reading = reading
        self._scope, self._cuts = scope, cuts
        self._old, self._new = old, new
        self._with_time: set[str] = set()
        if not old.holds_at(new.valid):
            earlier, later = sorted((old.valid, new.valid))
            self._with_time = {
                key.hex() for t, key in CUT.iter_unpack(cuts) if earlier < t <= later
            }
        self.cost = len(self._with_time) + reading.entries.count_between(old.commit, new.commit)
        """Roughly how many elements it projects twice."""
        most = max(_ALWAYS_WORTHWHILE, reading.entries.size() // _LOADS_PER_MOVE)
        self.is_worthwhile = 0 < old.commit <= reading.last_commit and self.cost <= most
        """False if starting from nothing is less work. Also false if another query has taken the
        store past this reading, which cannot see what it would have to take out."""

    def make(self, change: Callable[[Change], object]) -> tuple[Position, bytes]:
        """Tell the store of each change, and return its new position and cuts."""
        ledger, old, new = self._reading.ledger, self._old, self._new
        before, after = (each.projection(ledger, self._scope) for each in (old, new))
        nothing = Projected([], [])
        for gone in before.of_commits(range(new.commit + 1, old.commit + 1)):
            change(_difference(gone, nothing))
        for come in after.of_commits(range(old.commit + 1, new.commit + 1)):
            change(_difference(nothing, come))
        change(_difference(before.of_source_ids(new.commit), after.of_source_ids(old.commit)))
        for histories in self._affected():
            change(_difference(before.of_elements(histories), after.of_elements(histories)))
        self._reading.require_same_history()
        # The store has those from before already. Any that no longer apply do no harm.
        had = set(CUT.iter_unpack(before.cuts))
        fresh = b"".join(CUT.pack(*cut) for cut in CUT.iter_unpack(after.cuts) if cut not in had)
        if old.holds_at(new.valid):
            return new._replace(start=old.start, end=old.end).within(fresh), self._cuts + fresh
        return new.within(self._cuts + fresh), self._cuts + fresh

    def _affected(self) -> Iterator[list[History]]:
        """The elements that have changed, and then those whose consequences depend on them."""
        ledger, commits = self._reading.ledger, (self._old.commit, self._new.commit)
        changed = self._with_time | self._reading.entries.touched_between(*commits)
        dependent: set[str] = set()
        for histories in in_batches(ledger, changed):
            yield histories
            iris = map(ledger.catalog.renames.iris, self._with_dependents(histories))
            dependent |= ledger.identities_mentioning({*chain(*iris)}, None, max(commits))
        yield from in_batches(ledger, dependent - changed)

    def _with_dependents(self, histories: Iterable[History]) -> Iterator[str]:
        """A consequence reads only the classes of other elements, and all of a situation."""
        entailment = Entailment(self._reading.ledger, FUTURE)
        for history in histories:
            stretches = (believed(history, at.valid, at.known) for at in (self._old, self._new))
            old, new = (stretch and stretch.entry for stretch in stretches)
            if old is new:
                continue
            if (
                not (old and new)
                or old.content.types != new.content.types
                or any(entailment.statements(entry).is_situation for entry in (old, new))
            ):
                yield history[0].element.ontology_iri


def _difference(before: Projected, after: Projected) -> Change:
    own = set(before.steady), set(after.steady)
    shared = [Counter(block.lines for block in each.blocks) for each in (before, after)]
    return Change(
        "".join(sorted(own[0] - own[1])),
        "".join(sorted(own[1] - own[0])),
        "".join((shared[0] - shared[1]).elements()),
        "".join((shared[1] - shared[0]).elements()),
    )
