"""Copies the triples that a shape's query can match out of the graph, for the engine to read."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from typing import TypeAlias

import pyoxigraph as ox

from ..ontology.sparql.expressions import term_text
from ..ontology.sparql.literals import match_key
from ..ontology.sparql.mending import BINDINGS, binding_property
from ..ontology.sparql.syntax import Path, Query, Variable, may_be_empty
from ..ontology.terms import Literal, Term, Triple, is_blank
from .lookups import Computed, Given, Lookup, Matched, Source
from .view import LazyGraph

Terms: TypeAlias = Iterable[Term] | None
"""`None` stands for any term."""


class Excerpt:
    """`values_of` asks the engine for the one column of a query. An unbound value is `None`."""

    def __init__(
        self,
        graph: LazyGraph,
        bindings: Mapping[str, Term],
        values_of: Callable[[Query, ox.Store], list[Term | None]],
    ) -> None:
        self._graph = graph
        self._bindings = bindings
        self._values_of = values_of
        self._store = ox.Store()
        self._copied: set[Triple] = set()
        self._lines = [
            f"<{BINDINGS}> <{binding_property(name)}> {term_text(term)} <{BINDINGS}> .\n"
            for name, term in bindings.items()
        ]
        self._found: dict[Source, Terms] = {}

    @property
    def store(self) -> ox.Store:
        """All that has been looked up. It is parsed, since `NamedNode` refuses some stored IRIs."""
        self._store.extend(ox.parse("".join(self._lines), ox.RdfFormat.N_QUADS, lenient=True))
        self._lines.clear()
        return self._store

    def look_up(self, lookup: Lookup) -> None:
        triple, inverse = lookup.triple, lookup.inverse
        is_needed = lookup.after is None or self._found[Matched(lookup.after, False)] != []
        starts: Terms = self._terms(lookup.start) if is_needed else []
        if isinstance(triple.predicate, Path):
            ends = self._follow(triple.predicate, starts, inverse)
            if may_be_empty(triple.predicate):
                self._show_presence(starts)
            subjects, values = (ends, starts) if inverse else (starts, ends)
        else:
            predicate = triple.predicate
            predicates = (
                [predicate] if isinstance(predicate, str) else self._terms(lookup.predicates)
            )
            found = self._step(predicates, starts, inverse, _constant(triple.value))
            subjects, values = (
                [subject for subject, _, _ in found],
                [value for _, _, value in found],
            )
        for is_subject, terms in (True, subjects), (False, values):
            self._found[Matched(lookup, is_subject)] = terms and list(dict.fromkeys(terms))

    def _terms(self, source: Source | None) -> Terms:
        if isinstance(source, Given):
            node = source.node
            return [self._bindings[node.name] if isinstance(node, Variable) else node]
        if isinstance(source, Computed) and source not in self._found:
            values = self._values_of(source.query, self.store)
            bound = [value for value in values if value is not None]
            self._found[source] = bound if len(bound) == len(values) else None
        return source and self._found[source]

    def _step(
        self, predicates: Terms, starts: Terms, inverse: bool, wanted: Term | None = None
    ) -> list[Triple]:
        """Copies and returns the triples that lead from the starts, and have the wanted value."""
        found: list[Triple] = []
        for predicate, start in product(_each(predicates), _each(starts)):
            subject, value = (None, start) if inverse else (start, None)
            if not isinstance(predicate, Literal) and not isinstance(subject, Literal):
                found += self._graph.matches(subject, predicate, value)
        found = [triple for triple in found if wanted is None or _key(triple[2]) == _key(wanted)]
        self._copy(found)
        return found

    def _follow(self, path: str | Path, starts: Terms, inverse: bool) -> Terms:
        if isinstance(path, str):
            return _ends(self._step([path], starts, inverse), inverse)
        if starts is None and may_be_empty(path):
            self._step(None, None, False)  # It matches every node of the graph.
            return None
        match path.operator:
            case "^":
                return self._follow(path.steps[0], starts, not inverse)
            case "/":
                for step in reversed(path.steps) if inverse else path.steps:
                    starts = self._follow(step, starts, inverse)
                return starts
            case "|":
                return _joined(self._follow(step, starts, inverse) for step in path.steps)
            case "!":
                ways = {isinstance(step, Path) != inverse for step in path.steps} or {inverse}
                return _joined(_ends(self._step(None, starts, way), way) for way in sorted(ways))
            case _:
                return self._repeat(path, starts, inverse)

    def _repeat(self, path: Path, starts: Terms, inverse: bool) -> Terms:
        reached = dict.fromkeys(starts or ())
        while starts is None or starts:
            ends = self._follow(path.steps[0], starts, inverse) or ()
            starts = [end for end in ends if end not in reached]
            reached.update(dict.fromkeys(starts))
            if path.operator == "?":
                break
        return list(reached)

    def _show_presence(self, nodes: Terms) -> None:
        """A path of no steps matches only nodes of the graph, so each needs a triple."""
        for node in nodes or ():
            if isinstance(node, str):
                self._copy(self._graph.own_triples(node)[:1])

    def _copy(self, triples: Iterable[Triple]) -> None:
        for triple in triples:
            if triple not in self._copied:
                self._copied.add(triple)
                self._lines.append(f"{' '.join(map(term_text, triple))} .\n")


def _each(terms: Terms) -> Iterable[Term | None]:
    return [None] if terms is None else terms


def _ends(triples: list[Triple], inverse: bool) -> list[Term]:
    return list(dict.fromkeys(triple[0 if inverse else 2] for triple in triples))


def _joined(parts: Iterator[Terms]) -> Terms:
    found = list(parts)
    return None if None in found else list({term: None for terms in found for term in terms or ()})


def _constant(node: Term | Variable) -> Term | None:
    return None if isinstance(node, Variable) or is_blank(node) else node


def _key(term: Term) -> Term:
    return match_key(term) if isinstance(term, Literal) else term
