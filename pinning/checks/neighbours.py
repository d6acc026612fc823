"""The graph once the plans are committed, for constraints that reach past one element."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...ontology.catalog import Catalog
from ...ontology.terms import Node
from ...ontology.vocabulary import ROLES
from ..model.entries import Content, Entry, History, Write
from ..model.identity import identity_hash
from ..model.payload import describe
from ..model.timeline import Cover, Timeline
from ..ports.plans import Plans
from ..read.ledger import Ledger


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


class World:
    """The store with the plans laid over it. It reads each element once, when it is asked about."""

    def __init__(self, ledger: Ledger, plans: Plans, written_under: Catalog) -> None:
        self.catalog = ledger.catalog
        self.timelines: dict[str, Timeline[Entry | Write]] = {}
        self._ledger = ledger
        self._plans = plans
        self._written_under = written_under
        self._is_whole = False
        self._roles = {c.iri for c in self.catalog.domain_concepts if c.stereotype in ROLES}
        self._mentioning: dict[str, list[str]] = {}
        self._played: dict[tuple[str, frozenset[str]], dict[str, Cover]] = {}

    def timeline(self, iri: str) -> Timeline[Entry | Write]:
        self._load([key := identity_hash(iri)])
        return self.timelines[key]

    def mentioning(self, iri: str) -> list[Timeline[Entry | Write]]:
        if iri not in self._mentioning:
            stored = self._ledger.mentioning([iri])
            self._lay_over({key: stored[key] for key in stored.keys() - self.timelines.keys()})
            self._load(planned := list(self._plans.identities(identity_hash(iri))))
            self._mentioning[iri] = list({*stored, *planned})
        return [self.timelines[key] for key in self._mentioning[iri]]

    def everything(self) -> list[Timeline[Entry | Write]]:
        if not self._is_whole:
            for history in self._ledger.scan():
                self._lay_over({history[0].identity_hash: history})
            self._load(list(self._plans.identities()))
            self._is_whole = True
        return list(self.timelines.values())

    def roles_of(self, iri: str, ancestry: frozenset[str]) -> dict[str, Cover]:
        """The Roles that an element is in only by being bound, and when."""
        can_play = self.catalog.taxonomy.can_play
        if not any(can_play(ancestry, role) for role in self._roles - ancestry):
            return {}
        if (iri, ancestry) not in self._played:
            intervals: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
            for start, end, state in (s for t in self.mentioning(iri) for s in t.stretches()):
                for role in roles_played(state.content, iri, ancestry, self.catalog_of(state)):
                    intervals[role].append((start, end))
            self._played[iri, ancestry] = {role: Cover(found) for role, found in intervals.items()}
        return self._played[iri, ancestry]

    def catalog_of(self, state: Entry | Write) -> Catalog:
        return self._ledger.catalog_of(state) if isinstance(state, Entry) else self._written_under

    def _load(self, identity_hashes: list[str]) -> None:
        if missing := [key for key in identity_hashes if key not in self.timelines]:
            histories = self._ledger.histories(missing)
            self._lay_over({key: histories.get(key, []) for key in missing})

    def _lay_over(self, histories: dict[str, History]) -> None:
        planned = self._plans.get(histories)
        for key, history in histories.items():
            writes = planned[key].writes if key in planned else ()
            self.timelines[key] = Timeline([*history, *writes])


class Neighbours:
    """The world at one valid time: a `Neighbourhood` for pySHACL."""

    def __init__(self, world: World, valid_at: int) -> None:
        self._world = world
        self._valid_at = valid_at

    def describe(self, iri: str) -> Node | None:
        """An element that is linked to but absent at this time is seen in its last state."""
        world, time = self._world, self._valid_at
        timeline = world.timeline(iri)
        stretch = timeline.at(time) or timeline.last_starting_before()
        if stretch is None:
            return None
        node = describe(stretch.entry.content, world.catalog_of(stretch.entry))
        roles = world.roles_of(iri, world.catalog.taxonomy.ancestry_of_all(node.types))
        played = sorted(role for role, when in roles.items() if when.covers(time, time + 1))
        return Node(tuple(dict.fromkeys([*node.types, *played])), node.values)

    def referrers(self, iri: str) -> Iterator[str]:
        return self._present(self._world.mentioning(iri))

    def everything(self) -> Iterator[str]:
        return self._present(self._world.everything())

    def _present(self, timelines: Iterable[Timeline[Entry | Write]]) -> Iterator[str]:
        stretches = (timeline.at(self._valid_at) for timeline in timelines)
        return (stretch.entry.element.ontology_iri for stretch in stretches if stretch)
