"""Which elements a write must check again, worked out from what the rules say that they read."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.derivations import derivations
from ...ontology.vocabulary import ROLES, SORTALS
from ..ledger.entries import FUTURE, PAST
from ..ledger.spans import ALWAYS, Interval
from .lives import State, StateChange, StateForm, Tie
from .rules.rule import Reads
from .situated import OF_CLASSES, OF_VALUES, spellings
from .world import Referral, World, roles_offered_by, stated_as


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
        directions = {direction for each in reads for direction in each.values}
        self._referrers = {iri for each in reads for iri in each.referrers}
        self._referrers.update(iri for d in directions for iri in stated_as(catalog, d)[1])
        self._referrer_lives = {iri for each in reads for iri in each.referrer_lives}
        self._own_classes = {iri for each in reads for iri in each.own_classes}
        self._target_classes = {iri for each in reads for iri in each.target_classes}
        self._neighbour_classes = {iri for each in reads for iri in each.neighbour_classes}
        derived = (each.relation for d in directions for each in derivations(catalog, d))
        self._relators = {iri for relation in derived for iri in relation.derived_from}
        self._shape_paths = [each.shape_paths for each in reads if each.shape_paths]
        self._involves_situation = cache(self._is_or_stands_in_situation)
        self._classes_gained_in = cache(self._find_classes_gained_in)

    def by(self, changes: Sequence[StateChange], after: World, before: World) -> Iterator[Recheck]:
        """The changed elements themselves come first."""
        yield from (Recheck(change.iri, _own_window(change), change) for change in changes)
        changed_targets: dict[str, StateChange] = {}
        situated: list[Recheck] = []
        related: list[Recheck] = []
        for change in changes:
            if change.alters_outline:
                changed_targets.setdefault(change.iri, change)
                if self._referrer_lives:
                    yield from self._readers_of_life(change, after)
            states = [state for state in change.states if state]
            for iri in self._standing_in(OF_CLASSES, change.iri, states, after):
                yield Recheck(iri, ALWAYS, change)
                changed_targets.setdefault(iri, change)
                if self._neighbour_classes:
                    yield from _neighbours(iri, change._replace(start=PAST, end=FUTURE), after)
            situated += self._ends_of_facts(change.iri, states, change, (after, before))
            if self._relators and change.ties():
                related += self._participants(states, change)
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
            concerns = spellings(self._catalog, OF_VALUES).concerns
            for (_, _, source, tie), cause in self._referrals_to(changed_targets, before):
                yield Recheck(source, ALWAYS, cause)
                if tie.role and not self._relators.isdisjoint(tie.layout.classes):
                    related += self._participants(before.life(source).states, cause)
                elif tie.property in concerns:
                    states = before.life(source).states
                    situated += self._ends_of_facts(source, states, cause, [before])
        yield from (*situated, *related)
        for reach in self._shape_paths:
            from .shape_readers import ShapeReaders  # It loads rdflib, which is slow.

            readers = ShapeReaders(reach, after)
            for change in changes:
                yield from (Recheck(iri, window, change) for iri, window in readers.of(change))
            for given, is_derived in (situated, False), (related, True):
                for each in given:
                    found = readers.of_values(str(each.iri), is_derived=is_derived)
                    yield from (each._replace(iri=iri) for iri in found)

    def _standing_in(
        self, ways: frozenset[str], iri: str, states: Sequence[State], world: World
    ) -> list[str]:
        """The elements of which these states of `iri` may make a situation say something."""
        found: list[str] = []
        for state in states:
            if not self._involves_situation(ways, state.form):
                continue
            of_endurant, of_situation, concerns = spellings(self._catalog, ways)
            if concerns.isdisjoint(state.form.properties):
                found.append(iri)
            else:
                found += (tie.target for tie in state.ties if tie.property in of_situation)
                found += (r.source for r in world.referrals(iri) if r.tie.property in of_endurant)
        return list(dict.fromkeys(found))

    def _is_or_stands_in_situation(self, ways: frozenset[str], form: StateForm) -> bool:
        own, _, concerns = spellings(self._catalog, ways)
        # A value that a situation gives ends with its endurant, whichever of them names the other.
        may_stand = ways == OF_VALUES and form.may_stand_for_values
        return may_stand or not (own | concerns).isdisjoint(form.properties)

    def _ends_of_facts(
        self, iri: str, states: Sequence[State], change: StateChange, worlds: Sequence[World]
    ) -> Iterator[Recheck]:
        """Both ends of each fact that these states of `iri` may have a situation stand for."""
        for endurant in self._standing_in(OF_VALUES, iri, states, worlds[0]):
            is_new = endurant == change.iri and change.is_whole_life
            facts = [
                f for w in (worlds[:1] if is_new else worlds) for f in w.facts(w.life(endurant))
            ]
            ends = (end for fact in facts for end in (endurant, fact.value) if isinstance(end, str))
            yield from (Recheck(end, ALWAYS, change) for end in dict.fromkeys(ends))

    def _readers_of_life(self, change: StateChange, world: World) -> Iterator[Recheck]:
        ties = (tie for state in world.life(change.iri).states for tie in state.ties)
        return (
            Recheck(t.target, ALWAYS, change) for t in ties if t.property in self._referrer_lives
        )

    def _referrals_to(
        self, causes: dict[str, StateChange], world: World
    ) -> Iterator[tuple[Referral, StateChange]]:
        """A referrer is checked for all time, since an unbounded start depends on its targets'."""
        pending = list(causes)
        for index, iri in enumerate(pending):
            if not world.has_loaded_referrals(iri):
                world.load_referrals(pending[index:])
            distinct = {(r.source, r.tie): r for r in world.referrals(iri)}
            yield from ((referral, causes[iri]) for referral in distinct.values())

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
