"""Which part of the graph an RDF store holds. It may answer only queries that see no more."""

from collections.abc import Iterable
from typing import NamedTuple

from ...ontology.terms import Triple
from ...ontology.vocabulary import RDF
from .sight import Parts, Pattern, Sight


class Scope(NamedTuple):
    parts: Parts
    terms: frozenset[str] | None = None
    """A narrow scope's only properties and classes. Named graphs are whole even then."""

    @classmethod
    def needed_by(cls, sight: Sight) -> "Scope":
        terms = [_term_of(pattern) for pattern in sight.patterns]
        parts = sight.parts | Parts.MODEL if sight.sees_model else sight.parts
        return cls(parts, None if None in terms else frozenset(filter(None, terms)))

    def covers(self, other: "Scope") -> bool:
        if other.parts not in self.parts:
            return False
        return self.terms is None or (other.terms is not None and other.terms <= self.terms)

    def widened(self, other: "Scope") -> "Scope":
        """With what the other scope holds too, unless that is so much that loading would drag."""
        if self.terms is None or other.terms is None or other.has_graphs:
            return self
        return Scope(self.parts | other.parts, self.terms | other.terms)

    @property
    def has_model(self) -> bool:
        return Parts.MODEL in self.parts

    @property
    def has_provenance(self) -> bool:
        return Parts.PROVENANCE in self.parts

    @property
    def has_graphs(self) -> bool:
        return Parts.VERSION_GRAPHS in self.parts

    def has(self, *terms: str) -> bool:
        """Whether it holds any of these properties or classes."""
        return self.terms is None or not self.terms.isdisjoint(terms)

    def held(self, triples: Iterable[Triple]) -> Iterable[Triple]:
        if (terms := self.terms) is None:
            return triples
        return [(s, p, o) for s, p, o in triples if p in terms or (p == RDF.type and o in terms)]


def _term_of(pattern: Pattern) -> str | None:
    return pattern.value if pattern.predicate == RDF.type and pattern.value else pattern.predicate
