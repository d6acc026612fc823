"""The valid time that a record takes from the events that created and terminated its element."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, tzinfo
from typing import TypeAlias

from ...ontology.catalog import Catalog
from ...ontology.terms import Node, Value
from ...ontology.vocabulary import GUFO
from ..ledger.entries import FUTURE, PAST
from ..ledger.identity import identity_hash
from ..ledger.payload import describe
from ..ledger.points import Occurrence
from ..ledger.timeline import Timeline
from ..ports.stage import Stage
from ..read.ledger import Ledger

FindOccurrence: TypeAlias = Callable[[str | Node], Occurrence | None]


class EventDates:
    """A marriage that `wasCreatedIn` a wedding starts when that begins. If it `wasTerminatedIn` a
    divorce, it ends when that ends."""

    def __init__(self, catalog: Catalog) -> None:
        self._creations, self._terminations = (
            [ground.property for ground in catalog.entailment.grounds(iri) if not ground.inverse]
            for iri in (GUFO.wasCreatedIn, GUFO.wasTerminatedIn)
        )
        self.properties = frozenset([*self._creations, *self._terminations])

    def filled(
        self,
        start: int | None,
        end: int | None,
        values: Mapping[str, Sequence[Value]],
        find: FindOccurrence,
    ) -> tuple[int | None, int | None]:
        """The bounds, with a missing one taken from an event. One that would leave no time to the
        record stays missing, and the checks then say which dates disagree."""

        def occurrences(properties: list[str]) -> list[Occurrence]:
            events = (event for iri in properties for event in values.get(iri, ()))
            return list(filter(None, (find(e) for e in events if isinstance(e, str | Node))))

        if start is None:
            first = min((event.first for event in occurrences(self._creations)), default=PAST)
            start = first if PAST < first < (FUTURE if end is None else end) else None
        if end is None:
            ends = (event.end for event in occurrences(self._terminations))
            first, last = max(ends, default=(FUTURE, FUTURE))
            if first < FUTURE and (start is None or start < first):
                end = first
            elif first < FUTURE and start is not None and start <= last:
                end = last + 1  # What began and ended on one day existed on that day.
        return start, end


class Events:
    """When some events took place. What the run says of one replaces what is stored."""

    def __init__(
        self, ledger: Ledger, stage: Stage, identity_hashes: Collection[str], zone: tzinfo | None
    ) -> None:
        self._ledger = ledger
        self._zone = zone or UTC
        self._claims = stage.claims(identity_hashes)
        self._histories = ledger.histories(identity_hashes)

    def occurrence(self, event: str | Node) -> Occurrence | None:
        """`None` for an event that is neither pinned nor in the run."""
        if isinstance(event, Node):
            return Occurrence.of(self._ledger.catalog, event, zone=self._zone)
        key = identity_hash(event)
        return self._as_claimed(key) or self._as_stored(key)

    def _as_claimed(self, key: str) -> Occurrence | None:
        catalog = self._ledger.catalog
        claims = {
            PAST if claim.valid_from is None else claim.valid_from: claim
            for claim in self._claims.get(key, ())
            if claim.operation == "assert"
        }
        if not claims:
            return None
        last = claims[max(claims)]
        valid = min(claims), FUTURE if last.valid_to is None else last.valid_to
        found = Occurrence.of(catalog, describe(last.content, catalog), valid, self._zone)
        return found if last.patched is None or found.states_begin or found.states_end else None

    def _as_stored(self, key: str) -> Occurrence | None:
        catalog = self._ledger.catalog
        stretches = list(Timeline(self._histories.get(key, ())).stretches())
        if not stretches:
            return None
        _, end, entry = stretches[-1]
        node = catalog.renames.node(describe(entry.content, self._ledger.catalog_of(entry)))
        return Occurrence.of(catalog, node, (stretches[0].start, end), self._zone)
