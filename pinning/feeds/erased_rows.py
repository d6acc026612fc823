"""The rows of an extract that the gate refuses because of an erasure. `sync` leaves them out."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from ..checks.objections import ERASED_TARGET, ERASED_VALUES, Objection
from ..ledger.identity import identity_hash
from ..ledger.records import Claim

_HINT = "It is left out. Remove it at the source too."


class ErasedRows:
    def __init__(self) -> None:
        self._positions: defaultdict[str, set[int | None]] = defaultdict(set)
        """By element. `None` is for a change that no row of its own called for."""
        self._unplanned: set[str] = set()
        self._wholly_left_out: set[str] = set()

    @property
    def element_count(self) -> int:
        """Of the elements that have rows, all of which are left out."""
        return len(self._wholly_left_out)

    def note(
        self, objections: Sequence[Objection], warn: Callable[[Objection], object]
    ) -> list[Objection]:
        """Returns the objections to other elements. These are checked again without the rows."""
        for objection in objections:
            if objection.code in (ERASED_VALUES, ERASED_TARGET):
                self._positions[_key(objection)].add(objection.write.position)
                self._unplanned.add(_key(objection))
                warn(objection._replace(hint=_HINT))
        return [objection for objection in objections if _key(objection) not in self._unplanned]

    def has(self, key: str) -> bool:
        return key in self._positions

    def leave_out(self, row: Claim) -> bool:
        """Returns whether it had not been left out already."""
        positions = self._positions[row.identity_hash]
        is_new = row.position not in positions
        positions.add(row.position)
        return is_new

    def newly_left_out(self) -> set[str]:
        """The elements that have to be planned again."""
        keys, self._unplanned = self._unplanned, set()
        return keys

    def kept(self, key: str, rows: list[Claim]) -> list[Claim] | None:
        """`None` if the element is to be left just as it is."""
        if key not in self._positions:
            return rows
        positions = self._positions[key]
        if None not in positions and (kept := [r for r in rows if r.position not in positions]):
            return kept
        if rows:
            self._wholly_left_out.add(key)
        return None


def _key(objection: Objection) -> str:
    return identity_hash(objection.write.element.ontology_iri)
