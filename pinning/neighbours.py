"""The graph as it will be once a run is committed, for constraints that reach past one record."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain

from ..ontology.catalog import Catalog
from ..ontology.terms import Node
from ..ontology.vocabulary import ROLES
from .entries import Content, Entry, History, Write
from .identity import identity_hash
from .ledger import Ledger
from .payload import describe
from .planning import PlanError, plan
from .stage import Stage
from .timeline import Timeline


def roles_played(
    content: Content, participant: str, ancestry: frozenset[str], catalog: Catalog
) -> set[str]:
    """The Roles that a relator's bindings give to one participant, whose classes are `ancestry`."""
    layout, taxonomy = catalog.layout(*content.types), catalog.taxonomy
    roles = (layout.roles.get(b.role_name) for b in content.roles if b.participant == participant)
    return {
        iri
        for role in filter(None, roles)
        for iri in role.ranges
        if taxonomy.stereotype(iri) in ROLES and taxonomy.can_play(ancestry, iri)
    }


class Neighbours:
    """The store with the run laid over it, at one valid time: a `Neighbourhood` for pySHACL."""

    def __init__(self, ledger: Ledger, stage: Stage, now: int, valid_at: int) -> None:
        self._ledger = ledger
        self._stage = stage
        self._now = now
        self._valid_at = valid_at
        self._timelines: dict[str, Timeline[Entry | Write]] = {}

    def describe(self, iri: str) -> Node | None:
        """An element that is linked to but absent at this time is seen in its last state."""
        key = identity_hash(iri)
        self.load([key])
        timeline = self._timelines[key]
        stretch = timeline.at(self._valid_at) or timeline.last_starting_before()
        if stretch is None:
            return None
        node = describe(stretch.entry.content, self._catalog_of(stretch.entry))
        played = self.roles_of(iri, self._ledger.catalog.taxonomy.ancestry_of_all(node.types))
        return Node((*node.types, *sorted(played)), node.values)

    def referrers(self, iri: str) -> Iterator[str]:
        return (state.element.ontology_iri for state in self._states_mentioning(iri))

    def everything(self) -> Iterator[str]:
        for history in self._ledger.backend.scan():
            self._lay_over({history[0].identity_hash: history})
        self.load(list(self._stage.identities()))
        return (state.element.ontology_iri for state in self._states(list(self._timelines)))

    def roles_of(self, iri: str, ancestry: frozenset[str]) -> set[str]:
        """The Roles that an element is in only by being bound."""
        can_play = self._ledger.catalog.taxonomy.can_play
        if not any(can_play(ancestry, role) for role in self._roles - ancestry):
            return set()
        played = (
            roles_played(state.content, iri, ancestry, self._catalog_of(state))
            for state in self._states_mentioning(iri)
        )
        return set(chain.from_iterable(played)) - ancestry

    def load(self, identity_hashes: list[str]) -> None:
        if missing := [key for key in identity_hashes if key not in self._timelines]:
            histories = self._ledger.backend.histories(missing)
            self._lay_over({key: histories.get(key, []) for key in missing})

    @cached_property
    def _roles(self) -> set[str]:
        return {c.iri for c in self._ledger.catalog.domain_concepts if c.stereotype in ROLES}

    def _lay_over(self, histories: dict[str, History]) -> None:
        staged = self._stage.candidates(histories)
        for key, history in histories.items():
            writes: list[Write] = []
            if claims := [candidate.claim for candidate in staged.get(key, ())]:
                # Records that cannot be planned are reported where they are checked themselves.
                with suppress(PlanError):
                    writes = [step.write for step in plan(history, claims, self._now, revive=True)]
            self._timelines[key] = Timeline([*history, *writes])

    def _states_mentioning(self, iri: str) -> list[Entry | Write]:
        stored = self._ledger.mentioning([iri])
        self._lay_over({key: stored[key] for key in stored.keys() - self._timelines.keys()})
        staged = list(self._stage.identities(identity_hash(iri)))
        self.load(staged)
        return self._states(list({*stored, *staged}))

    def _states(self, identity_hashes: list[str]) -> list[Entry | Write]:
        stretches = (self._timelines[key].at(self._valid_at) for key in identity_hashes)
        return [stretch.entry for stretch in stretches if stretch]

    def _catalog_of(self, state: Entry | Write) -> Catalog:
        return self._ledger.catalog_of(state) if isinstance(state, Entry) else self._ledger.catalog
