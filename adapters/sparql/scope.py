"""Which part of the graph an RDF store holds. It may answer only queries that see no more."""

from collections.abc import Iterable
from typing import NamedTuple

from ...ontology.terms import Triple
from ...ontology.vocabulary import GUFO, PROV, RDF
from .sight import Parts, Pattern, Sight

# `projection.Move` asks the store itself about these.
_ALWAYS_HELD = frozenset(
    {GUFO.mediates, GUFO.standsIn}
    | {PROV.Agent, PROV.wasAssociatedWith, PROV.qualifiedDelegation, PROV.agent}
)


class Scope(NamedTuple):
    parts: Parts
    terms: frozenset[str] | None = None
    """A narrow scope's only properties and classes. The model's graph is whole even then."""

    @classmethod
    def needed_by(cls, sight: Sight) -> "Scope":
        terms = [_term_of(pattern) for pattern in sight.patterns]
        if sight.sees_named_graphs or None in terms:
            return cls(sight.parts)
        return cls(sight.parts, _ALWAYS_HELD.union(filter(None, terms)))

    def covers(self, other: "Scope") -> bool:
        if other.parts not in self.parts:
            return False
        return self.terms is None or (other.terms is not None and other.terms <= self.terms)

    def held(self, triples: Iterable[Triple]) -> Iterable[Triple]:
        if (terms := self.terms) is None:
            return triples
        return [(s, p, o) for s, p, o in triples if p in terms or (p == RDF.type and o in terms)]


def _term_of(pattern: Pattern) -> str | None:
    return pattern.value if pattern.predicate == RDF.type and pattern.value else pattern.predicate
