"""Which elements a write must check again, worked out from what the rules say that they read."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.vocabulary import ROLES, SORTALS
from ..ledger.entries import FUTURE, PAST
from ..ledger.spans import ALWAYS, Interval
from .lives import State, StateChange, StateForm, Tie
from .rules.rule import Reads
from .situated import names_a_class, spellings
from .world import World, roles_offered_by


class Recheck(NamedTuple):
    """An element to check again over some interval, and the change that calls for that."""

    iri: str | None
    """`None` stands for every element."""
    window: Interval
    cause: StateChange


class Affected:
    """Follows each kind of read backwards, from a change to the elements that read it."""

    def __init__(self, catalog: Catalog, reads: Sequence[Reads]) -> None:
        self._catalog = catalog
        self._reads_targets = any(each.targets for each in reads)
        self._referrers = {iri for each in reads for iri in each.referrers}
        self._referrer_lives = {iri for each in reads for iri in each.referrer_lives}
        self._own_classes = {iri for each in reads for iri in each.own_classes}
        self._target_classes = {iri for each in reads for iri in each.target_classes}
        self._neighbour_classes = {iri for each in reads for iri in each.neighbour_classes}
        self._relators = {iri for each in reads for iri in each.relators}
        self._shape_paths = [each.shape_paths for each in reads if each.shape_paths]
        self._involves_situation = cache(self._is_or_stands_in_situation)
        self._classes_gained_in = cache(self._find_classes_gained_in)

    def by(self, changes: Sequence[StateChange], after: World, before: World) -> Iterator[Recheck]:
        """The changed elements themselves come first."""
        yield from (Recheck(change.iri, _own_window(change), change) for change in changes)
        changed_targets: dict[str, StateChange] = {}
        for change in changes:
            if change.alters_outline:
                changed_targets.setdefault(change.iri, change)
                if self._referrer_lives:
                    yield from self._readers_of_life(change, after)
            for iri in self._reclassified_by_situation(change, after):
                yield Recheck(iri, ALWAYS, change)
                changed_targets.setdefault(iri, change)
                if self._neighbour_classes:
                    yield from _neighbours(iri, change._replace(start=PAST, end=FUTURE), after)
            if self._relators and change.ties():
                yield from self._participants([s for s in change.states if s], change)
            for tie in change.ties():
                gained = self._classes_gained_by(tie)
                if not gained.isdisjoint(self._neighbour_classes):
                    yield from _neighbours(tie.target, change, after)
                if self._referrers and any(map(tie.is_stated_as, self._referrers)):
                    yield Recheck(tie.target, _window_at_target(tie, change, after), change)
                elif not gained.isdisjoint(self._own_classes):
                    yield Recheck(tie.target, (change.start, change.end), change)
                is_lost = change.before is not None and tie.role and tie in change.before.tie_set
                if is_lost and not gained.isdisjoint(self._target_classes):
                    changed_targets.setdefault(tie.target, change)
        # Only stored referrers are looked for. A tie that a plan makes is checked with that plan.
        if self._reads_targets and not before.is_store_empty:
            yield from self._referrers_of(changed_targets, before)
        for reach in self._shape_paths:
            from .shape_readers import ShapeReaders  # It loads rdflib, which is slow.

            readers = ShapeReaders(reach, after)
            for change in changes:
                yield from (Recheck(iri, window, change) for iri, window in readers.of(change))

    def _reclassified_by_situation(self, change: StateChange, world: World) -> list[str]:
        """The elements that the change may put in a class by a situation, or take out of one."""
        found: list[str] = []
        for state in change.states:
            if state is None or not self._involves_situation(state.form):
                continue
            of_endurant, of_situation = spellings(self._catalog)
            if not of_endurant.isdisjoint(state.form.properties):
                found.append(change.iri)
            if names_a_class(self._catalog, state.form.properties):
                found += (tie.target for tie in state.ties if tie.property in of_situation)
                referrals = world.referrals(change.iri)
                found += (r.source for r in referrals if r.tie.property in of_endurant)
        return found

    def _is_or_stands_in_situation(self, form: StateForm) -> bool:
        stands_in_one = not spellings(self._catalog).of_endurant.isdisjoint(form.properties)
        return stands_in_one or names_a_class(self._catalog, form.properties)

    def _readers_of_life(self, change: StateChange, world: World) -> Iterator[Recheck]:
        ties = (tie for state in world.life(change.iri).states for tie in state.ties)
        return (
            Recheck(t.target, ALWAYS, change) for t in ties if t.property in self._referrer_lives
        )

    def _referrers_of(self, causes: dict[str, StateChange], world: World) -> Iterator[Recheck]:
        """They are checked for all time, since an unbounded start depends on when targets began."""
        pending = list(causes)
        for index, iri in enumerate(pending):
            if not world.has_loaded_referrals(iri):
                world.load_referrals(pending[index:])
            for source in dict.fromkeys(referral.source for referral in world.referrals(iri)):
                yield Recheck(source, ALWAYS, causes[iri])
                if self._relators:
                    yield from self._participants(world.life(source).states, causes[iri])

    def _participants(self, states: Sequence[State], change: StateChange) -> Iterator[Recheck]:
        for state in states:
            if not self._relators.isdisjoint(state.layout.classes):
                window = change.start, change.end
                yield from (Recheck(tie.target, window, change) for tie in state.ties if tie.role)

    def _classes_gained_by(self, tie: Tie) -> frozenset[str]:
        """The classes that the target may be in only because this tie binds it."""
        return self._classes_gained_in(roles_offered_by(self._catalog, tie))

    def _find_classes_gained_in(self, roles: frozenset[str]) -> frozenset[str]:
        taxonomy = self._catalog.taxonomy
        gained: set[str] = set()
        for role in roles:
            held = [c for c in taxonomy.ancestry(role) if taxonomy.stereotype(c) in SORTALS - ROLES]
            gained |= taxonomy.entailed([role]) - taxonomy.entailed(held)
        return frozenset(gained)


def _neighbours(iri: str, change: StateChange, world: World) -> Iterator[Recheck]:
    linked = (tie.target for state in world.life(iri).states for tie in state.ties)
    linking = (r.source for r in world.referrals(iri) if not r.tie.role)
    for neighbour in dict.fromkeys([*linked, *linking]):
        yield Recheck(neighbour, (change.start, change.end), change)


def _window_at_target(tie: Tie, change: StateChange, world: World) -> Interval:
    """A link to or from an event or a situation counts at all times if it holds at any."""
    is_timeless = change.stays_true or world.life(tie.target).stays_true
    return ALWAYS if is_timeless else (change.start, change.end)


def _own_window(change: StateChange) -> Interval:
    """A change to a state with no start can move the time from which all of that state counts."""
    if change.is_whole_life or change.stays_true:
        return ALWAYS
    ends = [state.end for state in change.states if state and state.start == PAST]
    return (PAST, max(change.end, *ends)) if ends else (change.start, change.end)
