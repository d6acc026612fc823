"""gUFO's situations of temporary instantiation, parthood, constitution, relationship and value."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC
from typing import NamedTuple

from ...ontology.instants import read_instant, to_micros
from ...ontology.terms import Literal, Term, Triple
from ...ontology.vocabulary import GUFO, RDF, TIME_POSITIONS, XSD
from ..ledger.entries import FUTURE, PAST
from ..ledger.points import BEGIN_POINTS, DAY_MICROS, END_POINTS

# For each way to stand in a situation: each property that it implies, and the one with its value.
MEANINGS: dict[str, dict[str | None, str]] = {
    GUFO.standsInQualifiedInstantiation: {RDF.type: GUFO.concernsNonRigidType},
    GUFO.standsInQualifiedParthood: {GUFO.isProperPartOf: GUFO.concernsTemporaryWhole},
    GUFO.standsInQualifiedConstitution: {GUFO.constitutes: GUFO.concernsConstitutedEndurant},
    GUFO.standsInQualifiedRelationship: {None: GUFO.concernsRelatedEndurant},
    GUFO.standsInQualifiedAttribution: {
        GUFO.hasQualityValue: GUFO.concernsQualityValue,
        GUFO.hasReifiedQualityValue: GUFO.concernsReifiedQualityValue,
    },
}
STANDS_IN = frozenset(MEANINGS)
CONCERNS = frozenset(concern for meaning in MEANINGS.values() for concern in meaning.values())


class Meaning(NamedTuple):
    """What a situation stands for, from its begin point up to its end point."""

    triples: list[Triple]
    begin: int
    end: int


def meaning_of(endurant: str, stands_in: str, situation: str, known: Iterable[Triple]) -> Meaning:
    """`known` holds the situation's own triples, with all that they entail."""
    values: defaultdict[tuple[str, str], list[Term]] = defaultdict(list)
    for subject, predicate, value in known:
        values[subject, predicate].append(value)

    def iris(predicate: str) -> list[str]:
        return [value for value in values[situation, predicate] if isinstance(value, str)]

    def points(kinds: tuple[str, str, str]) -> list[_Point]:
        """The situation's points of the most exact kind that it has."""
        stamp, day, instant = kinds
        places = [(situation, stamp), (situation, day)]
        places += ((node, position) for position in TIME_POSITIONS for node in iris(instant))
        return next(filter(None, (_points(values[place]) for place in places)), list[_Point]())

    triples: list[Triple] = [
        (endurant, relation, value)
        for fixed, concern in MEANINGS[stands_in].items()
        for relation in ([fixed] if fixed else iris(GUFO.concernsRelationshipType))
        for value in values[situation, concern]
    ]
    begin = min(points(BEGIN_POINTS), default=_Point(PAST)).time
    end, is_date = max(points(END_POINTS), default=_Point(FUTURE))
    if is_date and end <= begin < end + DAY_MICROS:
        end += DAY_MICROS  # A situation that began and ended on one date held on that day.
    return Meaning(triples, begin, end)


class _Point(NamedTuple):
    time: int
    is_date: bool = False


def _points(values: Iterable[Term]) -> list[_Point]:
    found: list[_Point] = []
    for value in values:
        if isinstance(value, Literal):
            with suppress(ValueError):  # A sub-property may have a range that is no time.
                time = to_micros(read_instant(value.lexical, UTC))
                found.append(_Point(time, value.datatype == XSD.date))
    return found
