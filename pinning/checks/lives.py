"""An element across valid time, in the model's own terms. This is what the rules read."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple, cast

from ...ontology.catalog import Catalog
from ...ontology.layout import Layout
from ...ontology.playing import possible_classes
from ...ontology.terms import Node, OrderedList, Triple, Value, triples_of
from ...ontology.vocabulary import GUFO
from ..ledger.contents import in_names_of
from ..ledger.entries import FUTURE, PAST, Entry, Write
from ..ledger.payload import describe, links
from ..ledger.points import Occurrence
from ..ledger.spans import Interval, Spans, union
from .directory import Absence
from .situated import OF_VALUES, classes_open_to, may_stand_in


@dataclass(frozen=True, slots=True, eq=False)
class StateForm:
    """What many states share, such as being a Person with a name. Rules are chosen by this."""

    layout: Layout
    """Under the current model."""
    properties: frozenset[str]
    """The properties that have a value."""
    is_flat: bool
    """Whether the payload holds only bare values, written under the current model."""
    may_link: bool
    stays_true: bool
    """Whether it is an event or a situation, which is present for ever once it has happened."""
    situational: frozenset[str]
    """The further classes that a situation could put it in."""
    may_stand_for_values: bool
    """Whether a situation could give it a whole, a related element or a quality's value."""

    def possible_classes(self, catalog: Catalog) -> frozenset[str]:
        """Its classes, and those that being bound or a situation could put it in."""
        return possible_classes(catalog, self.layout) | self.situational


class Tie(NamedTuple):
    """A link or a binding. `layout` is that of the element, or of the nested value that has it."""

    property: str
    target: str
    layout: Layout
    role: str | None = None
    is_nested: bool = False

    def is_stated_as(self, iri: str) -> bool:
        """A participant is listed under gufo:mediates too."""
        return iri == self.property or (self.role is not None and iri == GUFO.mediates)


class State:
    """One stretch of a life, such as Kim as a Child. Its payload is decoded only on demand."""

    def __init__(
        self, start: int, end: int, entry: Entry | Write, written_under: Catalog, catalog: Catalog
    ) -> None:
        if catalog.renames and written_under is not catalog:
            entry = entry._replace(content=in_names_of(catalog, entry.content, written_under))
            entry = entry._replace(links=None) if isinstance(entry, Write) else entry
            written_under = catalog
        self.start = start
        self.end = end
        self.entry = entry
        self.planned = entry if isinstance(entry, Write) else None
        """The entry, if it is not stored yet."""
        self._written_under = written_under
        self.catalog = catalog
        content = entry.content
        self.form = _form(
            catalog,
            written_under,
            content.types,
            tuple(content.payload.values()),
            frozenset([binding.role_name for binding in content.roles]) if content.roles else (),
            content.payload.text.count("{") <= 1,
        )
        self.layout = self.form.layout
        self.ties = self._ties() if self.form.may_link else []

    @cached_property
    def node(self) -> Node:
        return describe(self.entry.content, self._written_under)

    @cached_property
    def tie_set(self) -> frozenset[Tie]:
        return frozenset(self.ties)

    def _ties(self) -> list[Tie]:
        content, layout = self.entry.content, self.layout
        written = self._written_under.layout(*content.types)
        if not self.form.is_flat:
            own = {
                p: v
                for p, v in self.node.values.items()
                if p not in _participant_properties(written)
            }
            found = list(self._ties_in(own, layout, is_nested=False))
        else:
            known = self.planned.links if self.planned else None
            if known is None:
                known = links(content.payload.values(), content.types, self._written_under)
            found = [Tie(written.field(k).property.iri, target, layout) for _, k, target in known]
        for name, _, participant in content.roles:
            role = written.roles.get(name)
            found.append(
                Tie(role.property.iri if role else GUFO.mediates, participant, layout, name)
            )
        return found

    def _ties_in(
        self, values: dict[str, list[Value]], layout: Layout, is_nested: bool
    ) -> Iterator[Tie]:
        for iri, found in values.items():
            for value in found:
                if isinstance(value, str):
                    yield Tie(iri, value, layout, None, is_nested)
                elif isinstance(value, Node):
                    yield from self._ties_in(value.values, self.catalog.layout(*value.types), True)
                elif isinstance(value, OrderedList):
                    yield from self._ties_in({iri: [*value.items]}, self.catalog.layout(), True)


class Life:
    """One element's states in order, such as Kim as a Child until 2008, and then as an Adult."""

    def __init__(self, iri: str, states: list[State], absence: Absence = "unpinned") -> None:
        self.iri = iri
        self.states = states
        self.absence: Absence = absence
        """Why it has no states, if it has none."""
        self.first_entry: Entry | Write | None = None
        """What it is named by, if it has no states."""
        self.passed_by_pyshacl: list[Interval] = []
        """The intervals over which it is known to meet its shapes, so they are not run twice."""

    @cached_property
    def presence(self) -> Spans:
        return union((state.start, state.end) for state in self.states)

    @cached_property
    def ancestry(self) -> frozenset[str]:
        """Every class that it is pinned in at any time."""
        return frozenset[str]().union(*(state.layout.ancestry for state in self.states))

    @cached_property
    def stays_true(self) -> bool:
        return any(state.form.stays_true for state in self.states)

    @cached_property
    def occurrence(self) -> Occurrence:
        """When an event or a situation took place."""
        last = self.states[-1]
        return Occurrence.of(last.catalog, last.node, (self.states[0].start, last.end))

    def at(self, time: int) -> tuple[State | None, Interval]:
        """Its state, if it is present, and the interval over which that answer holds."""
        states = self.states
        index = bisect_right(states, time, key=lambda state: state.start)
        if index and time < (state := states[index - 1]).end:
            return state, (state.start, state.end)
        since = states[index - 1].end if index else PAST
        return None, (since, states[index].start if index < len(states) else FUTURE)

    def during(self, start: int, end: int) -> list[State]:
        states = self.states
        first = bisect_right(states, start, key=lambda state: state.end)
        return states[first : bisect_right(states, end - 1, key=lambda state: state.start)]


class StateChange(NamedTuple):
    """What a write changes over one interval. Ending Kim in 2020 has no `after` from then on."""

    iri: str
    start: int
    end: int
    before: State | None
    after: State | None
    write: Write
    is_whole_life: bool = False
    """Whether the element is new, and has no other state."""

    @property
    def states(self) -> tuple[State | None, State | None]:
        return self.before, self.after

    @property
    def stays_true(self) -> bool:
        return any(state and state.form.stays_true for state in self.states)

    @property
    def alters_outline(self) -> bool:
        """True if referrers can tell: the element's presence or types change, or an event does."""
        before, after = self.before, self.after
        return not (before and after and before.layout is after.layout) or after.form.stays_true

    def ties(self) -> Collection[Tie]:
        """The ties that come or go. A tie names its layout, so they all do if that changes."""
        if self.before and self.after:
            return self.before.tie_set ^ self.after.tie_set
        state = self.before or self.after
        return state.ties if state else ()

    def triples(self) -> set[Triple]:
        """The triples that come or go."""
        before, after = (
            {*triples_of(self.iri, state.node)} if state else set[Triple]() for state in self.states
        )
        return before ^ after


def changes_between(
    before: Life | None, after: Life, writes: Sequence[Write]
) -> Iterator[StateChange]:
    """`before` is `None` for an element that is new."""
    if before is None:
        for state in after.states:
            write, is_whole_life = cast(Write, state.entry), len(after.states) == 1
            yield StateChange(after.iri, state.start, state.end, None, state, write, is_whole_life)
        return
    cuts = sorted({time for s in (*before.states, *after.states) for time in (s.start, s.end)})
    for start, end in pairwise(cuts):
        old, new = before.at(start)[0], after.at(start)[0]
        if (old and old.entry.content) != (new and new.entry.content):
            if new and isinstance(new.entry, Write):
                write = new.entry
            else:
                write = next(w for w in reversed(writes) if w.valid_from <= start < w.valid_to)
            yield StateChange(after.iri, start, end, old, new, write)


def _participant_properties(layout: Layout) -> set[str]:
    iris = {role.property.iri for role in layout.roles.values()}
    return iris | {GUFO.mediates} if iris else iris


@lru_cache(maxsize=4096)
def _form(
    catalog: Catalog,
    written_under: Catalog,
    types: tuple[str, ...],
    keys: tuple[str, ...],
    role_names: Collection[str],
    is_flat: bool,
) -> StateForm:
    layout, written = catalog.layout(*types), written_under.layout(*types)
    fields = [*map(written.field, keys), *filter(None, map(written.roles.get, role_names))]
    properties = {field.property.iri for field in fields}
    if role_names:
        properties.add(GUFO.mediates)
    is_flat = is_flat and written_under is catalog
    return StateForm(
        layout,
        frozenset(properties),
        is_flat,
        not is_flat or bool(role_names) or any(field.is_link for field in fields),
        layout.kind == "perdurant" or GUFO.Situation in layout.classes,
        classes_open_to(catalog, layout, frozenset(properties)),
        may_stand_in(catalog, OF_VALUES, layout, properties),
    )
