"""The graph across valid time: the store as it was known, or with plans laid over it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, TypeVar

from ...ontology.catalog import Catalog
from ...ontology.entailment import Direction
from ...ontology.layout import Layout
from ...ontology.playing import playable_roles, roles_offered, roles_played
from ...ontology.terms import Node, Term, Value
from ..ledger.batching import batches
from ..ledger.display import display_name, is_named_by_digest
from ..ledger.entries import FUTURE, PAST, Entry, History, Revision, Write
from ..ledger.erasures import erased_retraction
from ..ledger.identity import identity_hash, short_reference
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.spans import Interval, Spans, outside, union, within
from ..ledger.timeline import Timeline, known_by
from ..read.ledger import Ledger
from .directory import Sightings
from .lives import Life, State, Tie
from .situated import OF_CLASSES, OF_VALUES, meaning_of_node
from .value_index import ValueIndex

_REMEMBERED_LIVES = 30_000
_REMEMBERED_REFERRALS = 300_000
_REFERRERS_AT_ONCE = 20_000

_Answer = TypeVar("_Answer")


class Overlay(Protocol):
    """The part of `Plans` that a world reads."""

    def get(self, identity_hashes: Collection[str]) -> dict[str, Revision]: ...

    def identities(self, mentioning: str | None = None) -> Iterable[str]: ...


class Referral(NamedTuple):
    """One element's tie to another, over one of its states."""

    start: int
    end: int
    source: str
    tie: Tie


class Fact(NamedTuple):
    """What a situation says of the element that stands in it, such as that it is a Student."""

    start: int
    end: int
    property: str
    value: Term
    situation: str | None
    """`None` for one that is a nested value."""


class World:
    """The graph as the rules read it: `life(ann)` gives Ann's states, and `referrals(ann)` the
    marriages that bind her. It caches, so make another when the store or the plans change."""

    def __init__(
        self,
        ledger: Ledger,
        values: ValueIndex,
        plans: Overlay | None = None,
        *,
        written_under: Catalog | None = None,
        known_at: int = FUTURE,
        sightings: Sightings = lambda _: {},
    ) -> None:
        """`written_under` is the catalog that the planned payloads must be read with."""
        self.catalog = ledger.catalog
        self.values = values
        self._ledger = ledger
        self._plans = plans
        self.written_under = written_under or ledger.catalog
        self._known_at = known_at
        self._sightings = sightings
        self.is_store_empty = ledger.head_of_any_namespace() is None
        self._lives: dict[str, Life] = {}
        self._adopted: list[Life] = []
        self._referrals: dict[str, list[Referral]] = {}
        self._referral_count = 0
        self._answers: dict[Hashable, Any] = {}
        self._expected: Sequence[Life] = ()
        self._witnesses: Sequence[Life] = ()
        self._witnessed: dict[str, list[Referral]] | None = None

    def name(self, iri: str) -> str:
        namespace = self.catalog.namespace
        if is_named_by_digest(iri, namespace):
            life = self.life(iri)
            if entry := life.states[-1].entry if life.states else life.first_entry:
                return display_name(entry, namespace)
        return short_reference(iri, namespace)

    def life(self, iri: str) -> Life:
        if iri not in self._lives:
            self.load([iri])
        return self._lives[iri]

    def load(self, iris: Iterable[str]) -> None:
        """Read these lives in one lookup, so that `life` finds them cached."""
        if missing := {identity_hash(iri): iri for iri in iris if iri not in self._lives}:
            self._make_room()
            found = self._read(missing)
            self._lives |= {iri: Life(iri, []) for iri in missing.values()}
            self._lives |= {life.iri: life for life in found}
            absent = [key for key, iri in missing.items() if not self._lives[iri].states]
            for key, sighting in self._sightings(absent).items() if absent else ():
                if sighting.is_left_out:
                    self._lives[missing[key]].absence = "rejected"

    def adopt(self, elements: Iterable[tuple[History, Sequence[Write]]]) -> list[Life]:
        """Cache the lives of elements that the caller has read already. The batch adopted before
        is dropped, since few of its elements are asked for again."""
        for life in self._adopted:
            self._lives.pop(life.iri, None)
        self._make_room()
        self._adopted = [self.life_of(history, writes) for history, writes in elements]
        self._lives |= {life.iri: life for life in self._adopted}
        return self._adopted

    def life_of(self, history: History, writes: Sequence[Write] = ()) -> Life:
        iri = (writes or history)[0].element.ontology_iri
        entries: Sequence[Entry | Write]
        entries = [*known_by(history, self._known_at), *writes] if history else writes
        if len(entries) == 1 and (only := entries[0]).operation == "assert":
            return Life(iri, [self._state(only.valid_from, only.valid_to, only)])
        life = Life(iri, [self._state(*stretch) for stretch in Timeline(entries).stretches()])
        life.first_entry = next(iter(entries), None)
        if entries and entries[-1].operation == "retract":
            life.absence = "erased" if erased_retraction(history) else "retracted"
        elif entries:
            life.absence = "undone"
        return life

    def everything(self) -> Iterator[Life]:
        unseen = set(self._plans.identities()) if self._plans else set[str]()
        for histories in batches(self._ledger.scan(), BATCH_ELEMENTS):
            stored = {history[0].identity_hash: history for history in histories}
            unseen -= stored.keys()
            yield from self._laid_over(stored, stored)
        for keys in batches(sorted(unseen), BATCH_ELEMENTS):
            yield from self._laid_over(keys, {})

    def expect(self, lives: Sequence[Life], witnesses: Sequence[Life] = ()) -> None:
        """Prepare to check these, so that the referrers of those with one layout are read together.

        `witnesses` are lives in memory. Their ties may show that a minimum is met, with no lookup.
        """
        self._expected = lives
        if witnesses is not self._witnesses:
            self._witnesses, self._witnessed = witnesses, None
        self.load([tie.target for life in lives for state in life.states for tie in state.ties])

    def remembered(self, question: Hashable, answer: Callable[[], _Answer]) -> _Answer:
        if question not in self._answers:
            found = answer()
            self._answers[question] = found
            return found
        return self._answers[question]

    def referrals(self, iri: str) -> list[Referral]:
        """Every tie to this IRI, at any time."""
        if iri not in self._referrals:
            self.load_referrals([iri, *self._expected_like(iri)])
        return self._referrals[iri]

    def has_loaded_referrals(self, iri: str) -> bool:
        return iri in self._referrals

    def witnessed_referrals(self, iri: str) -> list[Referral]:
        """The ties to this IRI from the witnesses alone, which need no lookup."""
        if self._witnessed is None:
            self._witnessed = _referrals_by_target(self._witnesses)
        return self._witnessed.get(iri, [])

    def load_referrals(self, iris: Sequence[str]) -> None:
        """Read the referrals of the first IRI, and of as many of the others as memory allows."""
        if self._referral_count > _REMEMBERED_REFERRALS:
            self._referrals, self._referral_count = {}, 0
        wanted = [iri for iri in dict.fromkeys(iris) if iri not in self._referrals]
        while len(keys := self._referrers(wanted)) > _REFERRERS_AT_ONCE and len(wanted) > 1:
            wanted = wanted[: max(1, len(wanted) * _REFERRERS_AT_ONCE // len(keys) // 2)]
        found: dict[str, list[Referral]] = {iri: [] for iri in wanted}
        for some in batches(sorted(keys), BATCH_ELEMENTS):
            for target, referrals in _referrals_by_target(self._read(some)).items():
                if target in found:
                    found[target] += referrals
        self._referrals |= found
        self._referral_count += len(found) + sum(map(len, found.values()))

    def related(
        self, life: Life, direction: Direction, *, only_witnessed: bool = False
    ) -> list[tuple[int, int, Value]]:
        """The values of a property, or of its inverse, and when. What is entailed counts too."""
        own, theirs = stated_as(self.catalog, direction)
        found: list[tuple[int, int, Value]] = [
            (state.start, state.end, value)
            for state in life.states
            for iri in sorted(own & state.form.properties)
            for value in state.node.values[iri]
        ]
        if theirs:
            read = self.witnessed_referrals if only_witnessed else self.referrals
            found += (
                (start, end, source)
                for start, end, source, tie in read(life.iri)
                if tie.property in theirs and not tie.is_nested
            )
        return found

    def in_class(self, life: Life, iri: str, start: int, end: int) -> Spans:
        """When, in the interval, it is in the class: by its types, a Role or a situation."""
        found: Spans = []
        for state in life.during(start, end):
            first, last = max(start, state.start), min(end, state.end)
            if iri in state.layout.classes:
                found.append((first, last))
            elif roles := roles_under(self.catalog, state.layout, iri):
                played = self._playing(self.witnessed_referrals(life.iri), state.layout, roles)
                if outside(played, first, last):
                    played = self._played(life.iri, state.layout, roles)
                found += within(played, first, last)
            if iri in state.form.situational:
                found += within(self.situated(life, iri), first, last)
        return union(found)

    def situated(self, life: Life, iri: str) -> Spans:
        """When a situation puts it in the class."""
        if not any(iri in state.form.situational for state in life.states):
            return []
        classes = self.catalog.taxonomy.entailing(iri)
        return union((f.start, f.end) for f in self.standings(life) if f.value in classes)

    def standings(self, life: Life) -> list[Fact]:
        """The classes that situations put it in."""
        return self.remembered(("standings", life), lambda: list(self._facts(life, OF_CLASSES)))

    def facts(self, life: Life) -> list[Fact]:
        """The values that situations give it."""
        if not any(state.form.may_stand_for_values for state in life.states):
            return []
        return self.remembered(("facts", life), lambda: list(self._facts(life, OF_VALUES)))

    def _facts(self, life: Life, ways: frozenset[str]) -> Iterator[Fact]:
        """A situation counts while both are present, from its begin point up to its end point."""
        renames = self.catalog.renames
        for way in sorted(ways):
            for first, last, node, name in self._situations(life, way):
                triples, begin, end = meaning_of_node(self.catalog, life.iri, way, node)
                for span in within(life.presence, max(first, begin), min(last, end)):
                    for _, iri, value in triples:
                        value = renames.current(value) if isinstance(value, str) else value
                        yield Fact(*span, renames.current(iri), value, name)

    def _situations(self, life: Life, way: str) -> Iterator[tuple[int, int, Node, str | None]]:
        for start, end, value in self.related(life, Direction(way)):
            if isinstance(value, Node):
                yield start, end, value, None
            elif isinstance(value, str):
                for state in self.life(value).during(start, end):
                    yield max(start, state.start), min(end, state.end), state.node, value

    def may_ever_play(self, iri: str, role: str) -> bool:
        """Whether it is ever bound where this Role, perhaps among others, is called for."""
        roles = self.catalog.taxonomy.entailing(role)

        def is_offered() -> bool:
            offers = (roles_offered_by(self.catalog, r.tie) for r in self.referrals(iri))
            return not all(map(roles.isdisjoint, offers))

        return self.remembered(("may play", iri, role), is_offered)

    def bindings(
        self, referrals: Iterable[Referral], layout: Layout, roles: frozenset[str]
    ) -> Iterator[Referral]:
        """The referrals that put an element with this layout in one of these Roles."""
        for referral in referrals:
            if name := referral.tie.role:
                played = roles_played(self.catalog, referral.tie.layout, name, layout.ancestry)
                if not roles.isdisjoint(played):
                    yield referral

    def plays_at(self, life: Life, state: State, role: str, time: int) -> tuple[bool, Interval]:
        """Whether being bound or a situation puts it in the class, and for how long that holds."""
        roles = frozenset([role])
        for start, end in self._playing(self.witnessed_referrals(life.iri), state.layout, roles):
            if start <= time < end:
                return True, (start, end)
        played = self._played(life.iri, state.layout, roles)
        if role in state.form.situational:
            played = union([*played, *self.situated(life, role)])
        index = bisect_right(played, (time, FUTURE))
        if index and time < played[index - 1][1]:
            return True, played[index - 1]
        since = played[index - 1][1] if index else PAST
        return False, (since, played[index][0] if index < len(played) else FUTURE)

    def known_from(self, state: State) -> int:
        """An unbounded start means unknown, so it is taken to be when the last target began."""
        if state.start != PAST:
            return state.start
        lives = [self.life(tie.target) for tie in state.ties]
        return max((life.states[0].start for life in lives if life.states), default=PAST)

    def _played(self, iri: str, layout: Layout, roles: frozenset[str]) -> Spans:
        return self.remembered(
            ("plays", iri, layout, roles), lambda: self._playing(self.referrals(iri), layout, roles)
        )

    def _playing(self, referrals: list[Referral], layout: Layout, roles: frozenset[str]) -> Spans:
        return union((r.start, r.end) for r in self.bindings(referrals, layout, roles))

    def _expected_like(self, iri: str) -> list[str]:
        def layout(life: Life | None) -> Layout | None:
            return life.states[-1].layout if life and life.states else None

        wanted = layout(self._lives.get(iri))
        return [life.iri for life in self._expected if layout(life) is wanted]

    def _referrers(self, iris: Collection[str]) -> set[str]:
        keys = set[str]() if self.is_store_empty else self._ledger.identities_mentioning(iris)
        if plans := self._plans:
            keys.update(key for iri in iris for key in plans.identities(identity_hash(iri)))
        return keys

    def _read(self, keys: Collection[str]) -> list[Life]:
        return self._laid_over(keys, {} if self.is_store_empty else self._ledger.histories(keys))

    def _laid_over(self, keys: Collection[str], stored: Mapping[str, History]) -> list[Life]:
        planned = self._plans.get(keys) if self._plans else {}
        return [
            self.life_of(stored.get(key, []), planned[key].writes if key in planned else ())
            for key in keys
            if key in stored or (key in planned and planned[key].writes)
        ]

    def _state(self, start: int, end: int, entry: Entry | Write) -> State:
        is_stored = isinstance(entry, Entry)
        written_under = self._ledger.catalog_of(entry) if is_stored else self.written_under
        return State(start, end, entry, written_under, self.catalog)

    def _make_room(self) -> None:
        if len(self._lives) > _REMEMBERED_LIVES:
            self._lives = {}
        if len(self._answers) > _REMEMBERED_LIVES:
            self._answers = {}


@lru_cache(maxsize=4096)
def stated_as(catalog: Catalog, direction: Direction) -> tuple[frozenset[str], frozenset[str]]:
    """The properties that give an element such a value: its own, and those of its referrers."""
    grounds = catalog.entailment.grounds(direction.property)
    return (
        frozenset(ground.property for ground in grounds if ground.inverse == direction.inverse),
        frozenset(ground.property for ground in grounds if ground.inverse != direction.inverse),
    )


@lru_cache(maxsize=4096)
def roles_under(catalog: Catalog, layout: Layout, iri: str) -> frozenset[str]:
    return catalog.taxonomy.entailing(iri).intersection(playable_roles(catalog, layout))


def roles_offered_by(catalog: Catalog, tie: Tie) -> frozenset[str]:
    """The Roles that a binding may put its target in. A plain link has none."""
    return roles_offered(catalog, tie.layout, tie.role) if tie.role else frozenset()


def _referrals_by_target(lives: Iterable[Life]) -> dict[str, list[Referral]]:
    found: defaultdict[str, list[Referral]] = defaultdict(list)
    for life in lives:
        for state in life.states:
            for tie in state.ties:
                found[tie.target].append(Referral(state.start, state.end, life.iri, tie))
    return found
