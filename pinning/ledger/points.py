"""gUFO's begin and end points, as elements state them."""

from collections.abc import Iterator

from ...ontology.terms import Literal, Node, Value
from ...ontology.vocabulary import GUFO, TIME_POSITIONS

# The most exact first.
BEGIN_POINTS = GUFO.hasBeginPointInXSDDateTimeStamp, GUFO.hasBeginPointInXSDDate, GUFO.hasBeginPoint
END_POINTS = GUFO.hasEndPointInXSDDateTimeStamp, GUFO.hasEndPointInXSDDate, GUFO.hasEndPoint

DAY_MICROS = 86_400 * 10**6


def positions(point: Value) -> Iterator[Literal]:
    """The point itself, or the dates and times of a time:Instant."""
    if isinstance(point, Literal):
        yield point
    elif isinstance(point, Node):
        given = (each for iri in TIME_POSITIONS for each in point.values.get(iri, ()))
        yield from (each for each in given if isinstance(each, Literal))
