"""gUFO's situations of temporary instantiation, parthood, constitution and relationship."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ...ontology.instants import read_instant, to_micros
from ...ontology.terms import Literal, Term, Triple
from ...ontology.vocabulary import GUFO, RDF
from ..model.entries import FUTURE, PAST

# How an endurant stands in a situation, to what it then has and the property that names the value.
_MEANINGS = {
    GUFO.standsInQualifiedInstantiation: (RDF.type, GUFO.concernsNonRigidType),
    GUFO.standsInQualifiedParthood: (GUFO.isProperPartOf, GUFO.concernsTemporaryWhole),
    GUFO.standsInQualifiedConstitution: (GUFO.constitutes, GUFO.concernsConstitutedEndurant),
    GUFO.standsInQualifiedRelationship: (None, GUFO.concernsRelatedEndurant),
}
STANDS_IN = frozenset(_MEANINGS)
CONCERNS = frozenset(concern for _, concern in _MEANINGS.values())

_BEGIN_POINTS = (GUFO.hasBeginPointInXSDDateTimeStamp, GUFO.hasBeginPointInXSDDate)
_END_POINTS = (GUFO.hasEndPointInXSDDateTimeStamp, GUFO.hasEndPointInXSDDate)


class Meaning(NamedTuple):
    """What a situation stands for, from its begin point up to its end point."""

    triples: list[Triple]
    begin: int
    end: int


def meaning_of(endurant: str, stands_in: str, situation: str, known: Iterable[Triple]) -> Meaning:
    """`known` holds the situation's own triples, with all that they entail."""
    values: dict[str, list[Term]] = {}
    for subject, predicate, value in known:
        if subject == situation:
            values.setdefault(predicate, []).append(value)

    def iris(predicate: str) -> list[str]:
        return [value for value in values.get(predicate, ()) if isinstance(value, str)]

    def times(points: tuple[str, str]) -> list[int]:
        stamp, day = points
        return _times(values.get(stamp, ())) or _times(values.get(day, ()))

    fixed, concern = _MEANINGS[stands_in]
    relations = [fixed] if fixed else iris(GUFO.concernsRelationshipType)
    return Meaning(
        [(endurant, relation, other) for relation in relations for other in iris(concern)],
        min(times(_BEGIN_POINTS), default=PAST),
        max(times(_END_POINTS), default=FUTURE),
    )


def _times(values: Iterable[Term]) -> list[int]:
    found: list[int] = []
    for value in values:
        if isinstance(value, Literal):
            with suppress(ValueError):  # A sub-property may have a range that is no time.
                found.append(to_micros(read_instant(value.lexical)))
    return found
