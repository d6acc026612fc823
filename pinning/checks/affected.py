"""The elements whose findings a change can alter. A write judges these, and no others."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ...ontology.entailment import Direction
from ...ontology.vocabulary import GUFO, ROLES, SORTALS
from ..ledger.entries import FUTURE, PAST
from ..ledger.spans import ALWAYS, Interval
from .changes import Change
from .judging import Rules
from .lives import Form, State, Tie
from .situated import names_a_class, spellings
from .world import World, roles_offered_by, stated_as


class Effect(NamedTuple):
    iri: str | None
    """`None` stands for every element."""
    window: Interval
    cause: Change


class Affected:
    """One is made for each catalog."""

    def __init__(self, rules: Rules) -> None:
        self._catalog = catalog = rules.catalog
        self._validators = rules.delegated.validators
        followed = [GUFO.inheresIn, GUFO.mediates]
        followed += (p.iri for p in catalog.properties.values() if p.irreflexive or p.acyclic)
        self._read_at_target = rules.counted_at_target.union(
            *(stated_as(catalog, Direction(iri))[1] for iri in followed)
        )
        self._has_inverse_bearers = bool(stated_as(catalog, Direction(GUFO.inheresIn))[1])
        self._counted_relators = rules.counts.watched_relators()
        self._counted_classes = rules.counts.watched_classes()
        self._tells_of_situation = cache(self._has_situation)
        self._is_counted = cache(self._is_counted_by_neighbours)
        self._burdens_its_player = cache(self._is_burden)
        self._is_wanted_by_links = cache(self._is_wanted)

    def by(self, changes: Sequence[Change], after: World, before: World) -> Iterator[Effect]:
        """The changed elements themselves come first."""
        yield from (Effect(change.iri, _own_window(change), change) for change in changes)
        seen_by_referrers: dict[str, Change] = {}
        for change in changes:
            if change.alters_outline:
                seen_by_referrers.setdefault(change.iri, change)
            for iri in self._situated(change, after):
                yield Effect(iri, ALWAYS, change)
                seen_by_referrers.setdefault(iri, change)
                if self._counted_classes:
                    yield from self._counting(iri, change._replace(start=PAST, end=FUTURE), after)
            if self._has_inverse_bearers:
                yield from self._borne(change, after)
            if self._counted_relators and change.ties():
                for state in filter(None, (change.before, change.after)):
                    yield from self._partners([state], change)
            for tie in change.ties():
                if self._counted_classes and any(map(self._is_counted, self._roles_in(tie))):
                    yield from self._counting(tie.target, change, after)
                if window := self._window_at_target(tie, change, after):
                    yield Effect(tie.target, window, change)
                is_lost = change.before is not None and tie.role and tie in change.before.tie_set
                if is_lost and any(map(self._is_wanted_by_links, self._roles_in(tie))):
                    seen_by_referrers.setdefault(tie.target, change)
        # A tie that only a plan makes is judged with that plan.
        if not before.is_store_empty:
            yield from self._referrers(seen_by_referrers, before)
        if self._validators.catalog.delegated_shapes:
            from .readers import Readers

            readers = Readers(self._validators.reach, after)
            for change in changes:
                yield from (Effect(iri, window, change) for iri, window in readers.of(change))

    def _situated(self, change: Change, world: World) -> list[str]:
        """The elements that the change may put in a class by a situation, or take out of one."""
        found: list[str] = []
        for state in change.before, change.after:
            if state is None or not self._tells_of_situation(state.form):
                continue
            of_endurant, of_situation = spellings(self._catalog)
            if not of_endurant.isdisjoint(state.form.properties):
                found.append(change.iri)
            if names_a_class(self._catalog, state.form.properties):
                found += (tie.target for tie in state.ties if tie.property in of_situation)
                referrals = world.referrals(change.iri)
                found += (r.source for r in referrals if r.tie.property in of_endurant)
        return found

    def _has_situation(self, form: Form) -> bool:
        """Whether it is a situation of temporary instantiation, or says that it stands in one."""
        stands_in_one = not spellings(self._catalog).of_endurant.isdisjoint(form.properties)
        return stands_in_one or names_a_class(self._catalog, form.properties)

    def _window_at_target(self, tie: Tie, change: Change, world: World) -> Interval | None:
        """When the target of a tie that comes or goes must be judged again, if at all."""
        if self._read_at_target and any(map(tie.is_stated_as, self._read_at_target)):
            # To or from what stays true, a link counts at all times if it holds at any.
            is_timeless = any(s and s.form.stays_true for s in (change.before, change.after))
            if is_timeless or world.life(tie.target).stays_true:
                return ALWAYS
        elif not any(map(self._burdens_its_player, self._roles_in(tie))):
            return None
        return change.start, change.end

    def _borne(self, change: Change, world: World) -> Iterator[Effect]:
        """A bearer that lists its aspects at any time must be there for all their lives."""
        _, listing = stated_as(self._catalog, Direction(GUFO.inheresIn))
        for state in world.life(change.iri).states if change.alters_outline else ():
            yield from (
                Effect(t.target, ALWAYS, change) for t in state.ties if t.property in listing
            )

    def _referrers(self, causes: dict[str, Change], world: World) -> Iterator[Effect]:
        """An unbounded start hangs on when others began, so they are judged for all time."""
        pending = list(causes)
        for index, iri in enumerate(pending):
            if not world.has_referrals(iri):
                world.load_referrals(pending[index:])
            for source in dict.fromkeys(referral.source for referral in world.referrals(iri)):
                yield Effect(source, ALWAYS, causes[iri])
                if self._counted_relators:
                    yield from self._partners(world.life(source).states, causes[iri])

    def _partners(self, states: Sequence[State], change: Change) -> Iterator[Effect]:
        """The participants of a relator, if a relation that is derived from it is counted."""
        for state in states:
            if not self._counted_relators.isdisjoint(state.layout.classes):
                window = change.start, change.end
                yield from (Effect(tie.target, window, change) for tie in state.ties if tie.role)

    def _counting(self, player: str, change: Change, world: World) -> Iterator[Effect]:
        """All that may count this element among the players of a Role."""
        linked = (tie.target for state in world.life(player).states for tie in state.ties)
        linking = (r.source for r in world.referrals(player) if not r.tie.role)
        for iri in dict.fromkeys([*linked, *linking]):
            yield Effect(iri, (change.start, change.end), change)

    def _is_counted_by_neighbours(self, role: str) -> bool:
        return not self._counted_classes.isdisjoint(self._classes_of(role))

    def _roles_in(self, tie: Tie) -> frozenset[str]:
        return roles_offered_by(self._catalog, tie)

    def _is_burden(self, role: str) -> bool:
        """Whether to take up or lay down the Role can put its player at fault."""
        catalog, classes = self._catalog, self._classes_of(role)
        concepts = filter(None, map(catalog.concepts.get, classes))
        shapes = (*catalog.shapes, *catalog.delegated_shapes)
        return (
            any(c.restrictions or c.disjoint_sets or c.keys for c in concepts)
            or any(not classes.isdisjoint(shape.classes) for shape in shapes)
            or any(
                not classes.isdisjoint(
                    [*prop.domains, *(prop.ranges if prop.inverses or prop.symmetric else ())]
                )
                for prop in catalog.properties.values()
            )
        )

    def _is_wanted(self, role: str) -> bool:
        """Whether a plain link can ask for its target to play the Role."""
        properties = self._catalog.properties
        return any(
            not self._classes_of(role).isdisjoint(constraint.classes)
            for shape in self._catalog.shapes
            for constraint in shape.properties
            if not (
                constraint.path in properties
                and properties[constraint.path].is_under(GUFO.mediates)
            )
        )

    def _classes_of(self, role: str) -> frozenset[str]:
        """Those that an element can gain by being bound in the Role."""
        taxonomy = self._catalog.taxonomy
        kinds = [
            iri for iri in taxonomy.ancestry(role) if taxonomy.stereotype(iri) in SORTALS - ROLES
        ]
        return taxonomy.entailed([role]) - taxonomy.entailed(kinds)


def _own_window(change: Change) -> Interval:
    """A change to a first state can move the time from which the rest of it counts."""
    if change.is_whole_life:
        return ALWAYS
    states = filter(None, (change.before, change.after))
    ends = [state.end for state in states if state.start == PAST]
    if any(state and state.form.stays_true for state in (change.before, change.after)):
        return ALWAYS
    return (PAST, max(change.end, *ends)) if ends else (change.start, change.end)
