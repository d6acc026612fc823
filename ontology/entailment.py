"""What follows from one statement, by sub-, equivalent, inverse and symmetric properties."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from .concepts import Property
from .taxonomy import reachable


class Direction(NamedTuple):
    """A property, read from subject to value or, if `inverse`, from value to subject."""

    property: str
    inverse: bool = False

    def turned(self) -> "Direction":
        return Direction(self.property, not self.inverse)


class PropertyEntailment:
    """Both `consequences` and `grounds` include the property itself, and ignore transitivity."""

    def __init__(self, properties: Mapping[str, Property]) -> None:
        self._above: defaultdict[Direction, set[Direction]] = defaultdict(set)
        self._below: defaultdict[Direction, set[Direction]] = defaultdict(set)
        for prop in properties.values():
            own = Direction(prop.iri)
            for ancestor in prop.ancestors:
                self._add(own, Direction(ancestor))
            same = [*map(Direction, prop.equivalents), *(Direction(p, True) for p in prop.inverses)]
            if prop.symmetric:
                same.append(own.turned())
            for other in same:
                self._add(own, other)
                self._add(other, own)
        self.consequences = cache(self._consequences)
        self.grounds = cache(self._grounds)

    def _consequences(self, iri: str) -> tuple[Direction, ...]:
        """Given `a iri b`: each `a property b` that holds, or `b property a` if inverse."""
        return tuple(sorted(reachable(Direction(iri), lambda d: self._above.get(d, ()))))

    def _grounds(self, iri: str) -> tuple[Direction, ...]:
        """Each `a property b`, or `b property a` if inverse, from which `a iri b` follows."""
        return tuple(sorted(reachable(Direction(iri), lambda d: self._below.get(d, ()))))

    def _add(self, lower: Direction, upper: Direction) -> None:
        for below, above in (lower, upper), (lower.turned(), upper.turned()):
            self._above[below].add(above)
            self._below[above].add(below)
