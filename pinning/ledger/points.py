"""gUFO's begin and end points, as elements state them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, tzinfo
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.instants import read_instant, to_micros
from ...ontology.terms import Literal, Node, Value
from ...ontology.vocabulary import GUFO, TIME_POSITIONS, XSD
from .entries import FUTURE, PAST
from .spans import ALWAYS, Interval

# The most exact first.
BEGIN_POINTS = GUFO.hasBeginPointInXSDDateTimeStamp, GUFO.hasBeginPointInXSDDate, GUFO.hasBeginPoint
END_POINTS = GUFO.hasEndPointInXSDDateTimeStamp, GUFO.hasEndPointInXSDDate, GUFO.hasEndPoint

DAY_MICROS = 86_400 * 10**6
_EAST_OF_UTC, _WEST_OF_UTC = 14 * 3_600 * 10**6, 12 * 3_600 * 10**6


def positions(point: Value) -> Iterator[Literal]:
    """The point itself, or the dates and times of a time:Instant."""
    if isinstance(point, Literal):
        yield point
    elif isinstance(point, Node):
        given = (each for iri in TIME_POSITIONS for each in point.values.get(iri, ()))
        yield from (each for each in given if isinstance(each, Literal))


def stated_points(
    catalog: Catalog, node: Node, kinds: Sequence[str], zone: tzinfo = UTC
) -> Iterator[Interval]:
    """The first and last moment that each of a node's begin points, or end points, may mean."""
    declared = catalog.properties
    stated = sorted(node.values.keys() & declared.keys())
    iris = (iri for kind in kinds for iri in stated if declared[iri].is_under(kind))
    for position in (p for iri in iris for value in node.values[iri] for p in positions(value)):
        with suppress(ValueError):
            first = to_micros(read_instant(position.lexical, zone))
            yield first, first + DAY_MICROS - 1 if position.datatype == XSD.date else first


class Occurrence(NamedTuple):
    """When an event took place: the first and last moment that its begin, and its end, may mean.

    An event with no begin point began at its `valid_from`. One with no end took place at its begin.
    """

    begin: Interval
    end: Interval
    states_begin: bool
    states_end: bool

    @classmethod
    def of(
        cls, catalog: Catalog, event: Node, valid: Interval = ALWAYS, zone: tzinfo = UTC
    ) -> "Occurrence":
        since, until = valid
        begin = next(stated_points(catalog, event, BEGIN_POINTS, zone), None)
        end = next(stated_points(catalog, event, END_POINTS, zone), None)
        began = begin or (since, since)
        is_open = began[0] > PAST and until == FUTURE
        ended = end or (began if is_open else (until, until))
        return cls(began, ended, begin is not None, end is not None or until < FUTURE)

    @property
    def first(self) -> int:
        return self.begin[0]

    @property
    def last(self) -> int:
        return max(self.begin[1], self.end[1])

    @property
    def earliest(self) -> int:
        """`first`, in the most eastern time zone if it is a date."""
        return self.first - _EAST_OF_UTC if self.begin[0] < self.begin[1] else self.first

    @property
    def latest(self) -> int:
        """`last`, in the most western time zone if it is a date."""
        return self.last + _WEST_OF_UTC if self.end[0] < self.end[1] else self.last
