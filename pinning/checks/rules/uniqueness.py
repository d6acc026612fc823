"""Keys and inverse-functional properties: no two elements hold the same values at one time."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice, product
from typing import NamedTuple

from ....ontology.entailment import Direction
from ....ontology.terms import Literal, Term
from ....shapes.value_tests import shown
from ...ledger.limits import MAX_VALUES
from ...ledger.spans import Interval, Spans, sweep, union, within
from ...read.instances import object_types_of
from ..content import Validators
from ..findings import MOST_OTHERS, Finding, latest_arrivals
from ..lives import Life, State, StateForm
from ..value_index import Marking
from ..world import World, stated_as
from .rule import GraphRule, Reads, name_in


class _Key(NamedTuple):
    properties: tuple[str, ...]
    classes: tuple[str, ...]
    """The key is unique among the instances of these; with none, among all elements."""


class _Clashes:
    """When one key value has several holders. A value such as "n/a" may have thousands."""

    def __init__(self, holdings: Iterable[tuple[int, int, str]]) -> None:
        pieces = [(s, e, latest_arrivals(held)) for s, e, held in sweep(holdings) if len(held) > 1]
        self.spans = union((start, end) for start, end, _ in pieces)
        self._pieces = pieces

    def others(self, iri: str, start: int, end: int) -> tuple[str, ...]:
        """A few of the elements that share the value with this one."""
        first = bisect_right(self._pieces, start, key=lambda piece: piece[1])
        pieces = self._pieces[first : first + MOST_OTHERS]
        holders = {holder for since, _, held in pieces if since < end for holder in held}
        return tuple(sorted(holders - {iri}))[:MOST_OTHERS]


_NO_CLASHES = _Clashes(())


class Uniqueness(GraphRule):
    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        catalog = self.catalog
        keys = [_Key(key, (c.iri,)) for c in catalog.domain_concepts for key in c.keys]
        keys += (
            _Key((prop.iri,), prop.domains)
            for prop in catalog.properties.values()
            if prop.inverse_functional and not stated_as(catalog, Direction(prop.iri))[1]
        )
        self._keys = list(dict.fromkeys(keys))
        self._keys_of = cache(self._find_keys)
        self._marking = cache(self._make_marking)

    def reads(self) -> Reads:
        """An element that comes to share a key is at fault itself, so no others are declared."""
        return Reads(own_classes={iri for key in self._keys for iri in key.classes})

    def applies_to(self, form: StateForm) -> bool:
        return bool(self._keys_of(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            for key in self._keys_of(state.form):
                for values in self._values(key, state):
                    find = partial(self._clashes, key, values, life.iri, world)
                    clashes = world.remembered((key, values), find)
                    held = self._while_keyed(key, life, state, world) if clashes.spans else ()
                    for span in (span for when in held for span in within(clashes.spans, *when)):
                        others = clashes.others(life.iri, *span)
                        yield Finding(
                            "uniqueness",
                            life.iri,
                            *span,
                            _problem(state, key, values, others, world),
                            key.properties[0],
                            others,
                            about=(key, values),
                        )

    def _clashes(self, key: _Key, values: tuple[Term, ...], asker: str, world: World) -> _Clashes:
        if len(values) == 1 and isinstance(values[0], str):
            candidates = {referral.source for referral in world.referrals(values[0])}
        else:
            candidates = world.values.of(self._marking(key), [repr(values)]) | {asker}
        if len(candidates) < 2:
            return _NO_CLASHES
        world.load(candidates)
        return _Clashes(
            (start, end, iri)
            for iri in sorted(candidates)
            for state in world.life(iri).states
            if values in self._values(key, state)
            for start, end in self._while_keyed(key, world.life(iri), state, world)
        )

    def _while_keyed(self, key: _Key, life: Life, state: State, world: World) -> Spans:
        """A Role's key binds an element only while it plays the Role."""
        if not key.classes:
            return [(state.start, state.end)]
        spans = (world.in_class(life, iri, state.start, state.end) for iri in key.classes)
        return union(chain.from_iterable(spans))

    def _values(self, key: _Key, state: State) -> Iterator[tuple[Term, ...]]:
        """Each way to take one value of each of the key's properties."""
        if key not in self._keys_of(state.form):
            return iter(())
        held = state.node.values
        choices = [
            [
                v
                for iri in self._stated_as(p)
                for v in held.get(iri, ())
                if isinstance(v, str | Literal)
            ]
            for p in key.properties
        ]
        return islice(product(*choices), MAX_VALUES)

    def _stated_as(self, iri: str) -> frozenset[str]:
        return stated_as(self.catalog, Direction(iri))[0]

    def _find_keys(self, form: StateForm) -> list[_Key]:
        classes = form.possible_classes(self.catalog)
        return [
            key
            for key in self._keys
            if (not key.classes or not classes.isdisjoint(key.classes))
            and not any(self._stated_as(iri).isdisjoint(form.properties) for iri in key.properties)
        ]

    def _make_marking(self, key: _Key) -> Marking:
        def marks(state: State) -> Iterator[str]:
            return map(repr, self._values(key, state))

        classes = {c for iri in key.classes for c in self.taxonomy.entailing(iri)}
        found = [object_types_of(self.taxonomy, c) for c in classes & self.catalog.concepts.keys()]
        is_known = bool(found) and all(found)
        return Marking(
            f"key {self._keys.index(key)}",
            marks,
            frozenset(name for names in found for name in names or ()) if is_known else None,
        )


def _problem(
    state: State, key: _Key, values: tuple[Term, ...], others: tuple[str, ...], world: World
) -> str:
    held = " and ".join(
        f'"{name_in(state.layout, iri)}" {shown(world.name(v) if isinstance(v, str) else v)}'
        for iri, v in zip(key.properties, values, strict=True)
    )
    return f"{held} must be unique, and is also held by {', '.join(map(world.name, others))}."
