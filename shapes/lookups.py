"""The triples that a shape's query can match, as lookups that lead outwards from its focus node.

For `?other :ssn ?n . $this :ssn ?n`, the first lookup follows :ssn from $this, and the second
follows it backwards from the values that the first found. `excerpts.py` carries the lookups out,
and `reach.py` turns them round to find the focus nodes that a change can affect.

Lookups may find too much, but never too little.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, TypeAlias, cast

from ..ontology.sparql.syntax import (
    Assignment,
    Block,
    Exists,
    Filter,
    Group,
    Node,
    Path,
    Pattern,
    Query,
    TriplePattern,
    Union,
    Variable,
    in_scope,
    parts_of,
    properties_of,
)
from ..ontology.terms import Term, is_blank
from ..ontology.vocabulary import RDF


class Given(NamedTuple):
    """A constant, or the value of a pre-bound variable."""

    node: Term | Variable


class Matched(NamedTuple):
    """The subjects or the values that an earlier lookup found."""

    lookup: "Lookup"
    is_subject: bool


@dataclass(frozen=True, eq=False)
class Computed:
    """What BIND, OPTIONAL, UNION or a subquery gives a variable, as the engine works it out."""

    query: Query


Source: TypeAlias = Given | Matched | Computed
"""Where the values that a variable can have come from."""


@dataclass(frozen=True, eq=False)
class Lookup:
    triple: TriplePattern
    start: Source | None
    """With none, the whole graph is searched."""
    inverse: bool
    """Whether `start` gives the triple's value, and not its subject."""
    predicates: Source | None
    """Set if the triple's predicate is a variable whose values are known."""
    after: "Lookup | None"
    """If that lookup finds nothing, no solution needs this one."""


class _Scope(NamedTuple):
    fixed: Mapping[Node, Source]
    """The variables that have their values at any depth: pre-bound ones, and those of an EXISTS."""
    joined: Mapping[Node, Source]
    """The variables with which this group's solutions must agree, though it cannot see them."""
    after: Lookup | None = None
    is_in_exists: bool = False


def lookups_of(query: Query, prebound: Iterable[str]) -> list[Lookup]:
    given: dict[Node, Source] = {Variable(name): Given(Variable(name)) for name in prebound}
    planner = _Planner(given)
    planner.query(query, _Scope(given, {}))
    return planner.lookups


class _Planner:
    def __init__(self, given: Mapping[Node, Source]) -> None:
        self.lookups: list[Lookup] = []
        self._given = given

    def query(self, query: Query, outer: _Scope) -> None:
        # LIMIT and OFFSET depend on all solutions, also those that nothing outside will join.
        shared = () if query.cuts else query.projection or outer.joined
        joined = {node: source for node, source in outer.joined.items() if node in shared}
        scope = self._group(query.where, outer._replace(fixed=self._given, joined=joined))
        self._exists_in(replace(query, where=Group()), scope)

    def _group(self, group: Group, outer: _Scope, *, is_optional: bool = False) -> _Scope:
        """Returns the scope of the group's filters, whose `joined` is what the group binds."""
        bound: dict[Node, Source] = {}
        after = outer.after
        pending: list[TriplePattern] = []
        patterns = [pattern for pattern in group.patterns if not isinstance(pattern, Filter)]
        for position, pattern in enumerate(patterns):
            if isinstance(pattern, TriplePattern):
                pending.append(pattern)
                continue
            after = self._triples(pending, bound, outer._replace(after=after))
            self._pattern(pattern, outer._replace(joined=dict(bound), after=after), outer)
            if not outer.is_in_exists:
                so_far = Group(tuple(patterns[: position + 1]))
                for variable in in_scope(pattern):
                    values = Query("SELECT", so_far, "DISTINCT", (variable,))
                    if not isinstance(bound.get(variable), Matched):
                        bound[variable] = Computed(values)
        after = self._triples(pending, bound, outer._replace(after=after))
        if is_optional:
            bound = {**outer.joined, **bound}
        scope = outer._replace(joined=bound, after=after)
        self._exists_in(tuple(p for p in group.patterns if isinstance(p, Filter)), scope)
        return scope

    def _pattern(self, pattern: Pattern, scope: _Scope, outer: _Scope) -> None:
        joining = scope._replace(joined={**outer.joined, **scope.joined})
        match pattern:
            case Union():
                for group in pattern.groups:
                    self._group(group, joining)
            case Query():
                self.query(pattern, joining)
            case Block():
                self._group(pattern.group, scope, is_optional=pattern.keyword == "OPTIONAL")
            case Assignment():
                self._exists_in(pattern, scope)
            case _:
                pass

    def _exists_in(self, expressions: object, scope: _Scope) -> None:
        inner = _Scope({**scope.joined, **scope.fixed}, {}, scope.after, is_in_exists=True)
        for exists in parts_of(expressions, Exists, outside=Exists):
            self._group(exists.group, inner)

    def _triples(
        self, pending: list[TriplePattern], bound: dict[Node, Source], scope: _Scope
    ) -> Lookup | None:
        """Looks up all the pending triples, each time the one with the best start."""

        def source(node: object) -> Source | None:
            if isinstance(node, Variable) or (isinstance(node, str) and is_blank(node)):
                return scope.fixed.get(node) or bound.get(node) or scope.joined.get(node)
            return None if isinstance(node, Path) else Given(cast(Term, node))

        def cost(start: tuple[TriplePattern, bool]) -> tuple[int, bool]:
            triple, inverse = start
            found = source(triple.value if inverse else triple.subject)
            if found is None:
                return 5, inverse
            if inverse and _follows_type(triple.predicate):
                return 4, inverse
            if isinstance(found, Given) and not isinstance(found.node, Variable):
                return 3, inverse
            return (2 if isinstance(found, Computed) else 1), inverse

        after = scope.after
        while pending:
            triple, inverse = min(product(pending, (False, True)), key=cost)
            pending.remove(triple)
            predicates = (
                source(triple.predicate) if isinstance(triple.predicate, Variable) else None
            )
            start = source(triple.value if inverse else triple.subject)
            after = Lookup(triple, start, inverse, predicates, after)
            self.lookups.append(after)
            for node, is_subject in (triple.subject, True), (triple.value, False):
                is_start = is_subject != inverse
                if is_start or not isinstance(bound.get(node), Matched):
                    bound[node] = Matched(after, is_subject)
        return after


def _follows_type(predicate: str | Variable | Path) -> bool:
    """Following such a path backwards finds every member of a class."""
    return RDF.type in (properties_of(predicate) if isinstance(predicate, Path) else [predicate])
