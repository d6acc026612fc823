"""Writes a query's tree as the text that the engine is given, mended where the engine would err.

All of that text is made here from the tree, and none is passed on as it was typed. So the engine
cannot be made to read a SERVICE, by which it would reach the network.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from ..errors import InputError
from ..names import local_name
from ..terms import Term, is_blank
from .expressions import ExpressionWriter, term_text
from .fallbacks import TOTAL_AGAIN
from .literals import READ_AS
from .parsing import too_deep
from .running import Mended
from .syntax import (
    Assignment,
    Block,
    Call,
    Expression,
    Filter,
    Group,
    Node,
    Path,
    Pattern,
    Query,
    TriplePattern,
    Union,
    Values,
    Variable,
    in_scope,
    may_be_empty,
    parts_of,
)

BINDINGS = "urn:ontopin:bindings"
"""The graph, and the subject in it, that give each pre-bound variable its value."""


def mended(query: Query, prebound: Iterable[str] = ()) -> Mended:
    """The store must give each `prebound` variable its value, under `binding_property`.

    The engine's own substitution of variables is not used, since BIND and BOUND do not see it.
    """
    refuse_lost_datatypes(query, {})
    try:
        writer = _QueryWriter(query, prebound)
        text = writer.query(query)
        proviso = _all_in_graph(writer.path_ends) if writer.path_ends else None
        writer.expressions.is_careful = True
        careful_text = writer.query(query) if proviso or TOTAL_AGAIN in text else None
    except RecursionError:
        raise too_deep() from None
    return Mended(text, careful_text, proviso, writer.expressions.fallbacks)


def binding_property(name: str) -> str:
    return f"{BINDINGS}:{name.encode().hex()}"


def _all_in_graph(nodes: Iterable[Node]) -> str:
    texts = sorted(map(term_text, nodes))
    tests = (f"FILTER(EXISTS {{ {node} ?p ?o }} || EXISTS {{ ?s ?p {node} }})" for node in texts)
    return f"ASK {{ {' '.join(tests)} }}"


def refuse_lost_datatypes(query: Query, bindings: Mapping[str, Term]) -> None:
    """The engine keeps an xsd:int as an xsd:integer, so a test for the former would never hold."""

    def iris_in(call: Call) -> list[str]:
        terms = (bindings.get(a.name) if isinstance(a, Variable) else a for a in call.arguments)
        return [term for term in terms if isinstance(term, str)]

    calls = list(parts_of(query, Call))
    named = {iri for call in calls for iri in iris_in(call)}
    for call in calls:
        if any(isinstance(each, Call) and each.name == "DATATYPE" for each in call.arguments):
            for lost in (iri for iri in iris_in(call) if READ_AS.get(iri, iri) not in named):
                name, kept = local_name(lost), local_name(READ_AS[lost])
                raise InputError(
                    f"{call.source} cannot be computed: SPARQL here reads every xsd:{name} as an "
                    f"xsd:{kept}.",
                    hint=f"Test for xsd:{kept}. In a shape, use sh:datatype.",
                    code="query-limit",
                )


class _QueryWriter:
    def __init__(self, query: Query, prebound: Iterable[str]) -> None:
        self.path_ends: set[Node] = set()
        """The nodes that the text takes to be in the graph, unless it is written with care."""
        self._has_sources = bool(query.sources)
        self._open_graph = ""
        self._prebound = set(map(Variable, prebound))
        self.expressions = ExpressionWriter(self._group, is_asked_often=bool(self._prebound))
        taken = set(parts_of(query, Variable))
        self._unused = (v for n in count() if (v := Variable(f"_{n}")) not in taken)
        triples = [triple for triple in parts_of(query, TriplePattern) if self._is_split(triple)]
        # A blank node cannot be shared by several groups, so a variable takes its place.
        self._stand_ins: dict[Node, Variable] = {
            end: next(self._unused)
            for triple in triples
            for end in (triple.subject, triple.value)
            if isinstance(end, str) and is_blank(end)
        }
        has_sequence = any(path.operator == "/" for path in parts_of(tuple(triples), Path))
        self._adds_variables = has_sequence or bool(self._stand_ins)

    def query(self, query: Query) -> str:
        clauses = [f"BASE <{query.base}>" if query.base else "", query.form, query.duplicates]
        if query.form == "CONSTRUCT":
            triples = (_triple(t.subject, t.predicate, t.value) for t in query.template)
            clauses += "{", *triples, "}"
        elif query.form != "ASK":
            clauses += map(self._key, query.projection or self._everything(query))
            clauses += [] if query.projection or self._adds_variables else ["*"]
        clauses += *query.sources, "WHERE", self._group(query.where, query)
        for keyword, keys in (
            ("GROUP BY", query.grouping),
            ("HAVING", query.having),
            ("ORDER BY", query.ordering),
        ):
            clauses += [keyword, *(self._key(key, keyword) for key in keys)] if keys else []
        clauses += *query.cuts, _values(query.values) if query.values else ""
        return " ".join(filter(None, clauses))

    def _everything(self, query: Query) -> list[Variable]:
        """What `*` stands for, if it must be spelt out to hide the added variables."""
        if not self._adds_variables:
            return []
        return sorted(in_scope(query), key=lambda variable: variable.name) or [next(self._unused)]

    def _key(self, key: Expression | Assignment, clause: str = "") -> str:
        """One item of a SELECT, DESCRIBE, GROUP BY, HAVING or ORDER BY."""
        if isinstance(key, Assignment):
            return f"({self.expressions.text(key.expression)} AS {term_text(key.variable)})"
        text = self.expressions.text(key)
        is_descending = isinstance(key, Call) and key.name == "DESC"
        is_bare = not clause or is_descending or (isinstance(key, Variable) and clause != "HAVING")
        return text if is_bare else f"({text})"

    def _group(self, group: Group, whole: Query | None = None) -> str:
        """`whole` is the query of which this group is the WHERE clause."""
        bindings = self._bindings(whole or group)
        first = next((p for p in group.patterns if not isinstance(p, Filter)), None)
        if not isinstance(first, TriplePattern | Union):
            bindings += self._graph_itself()
        return f"{{ {bindings}{' '.join(map(self._pattern, group.patterns))} }}"

    def _graph_itself(self) -> str:
        """The engine finds the graph of a GRAPH only through triples. Other patterns need this."""
        return self._open_graph and f"{self._open_graph} {{ }} "

    def _bindings(self, user: object) -> str:
        """A pattern that binds the pre-bound variables that this part of the query uses."""
        used = self._prebound and self._prebound.intersection(parts_of(user, Variable))
        return "".join(sorted(_binding(variable, variable) for variable in used))

    def _pattern(self, pattern: Pattern) -> str:
        match pattern:
            case TriplePattern(subject, predicate, value):
                start, end = (self._stand_ins.get(node, node) for node in (subject, value))
                return self._path_pattern(start, predicate, end)
            case Union():
                return " UNION ".join(map(self._group, pattern.groups))
            case Block(keyword="SERVICE"):
                raise InputError(
                    "SERVICE is refused: a query may read only this store.",
                    hint="Pin the other data, or give it as VALUES.",
                    code="service-refused",
                )
            case Block(name=None):
                return f"{pattern.keyword} {self._group(pattern.group)}"
            case Block():
                return self._graph(pattern)
            case Filter():
                return f"FILTER({self.expressions.text(pattern.expression)})"
            case Assignment():
                return f"BIND{self._key(pattern)}"
            case Values():
                return _values(pattern)
            case Query() if self._open_graph.startswith("GRAPH ?"):
                raise InputError(
                    f"a subquery within {self._open_graph} cannot be computed: the engine would "
                    "ask it of all graphs at once.",
                    hint="Put the GRAPH inside the subquery, and select its variable.",
                    code="query-limit",
                )
            case Query():
                return f"{{ {self.query(pattern)} }}"

    def _graph(self, block: Block) -> str:
        outer, self._open_graph = self._open_graph, f"GRAPH {term_text(block.name or '')}"
        text = f"{self._open_graph} {self._group(block.group)}"
        self._open_graph = outer
        return text

    def _is_split(self, triple: TriplePattern) -> bool:
        """True if the engine would miss a match of this path.

        It gives one row where two alternatives lead to the same node. And it finds no path of no
        steps from a given node to itself, unless that node is in some triple.
        """
        path = triple.predicate
        has_given_end = self._is_given(triple.subject) or self._is_given(triple.value)
        return _has_alternatives(path) or (has_given_end and may_be_empty(path))

    def _is_given(self, node: Node) -> bool:
        return node in self._prebound if isinstance(node, Variable) else not is_blank(node)

    def _path_pattern(self, start: Node, path: str | Variable | Path, end: Node) -> str:
        if not isinstance(path, Path) or not self._is_split(TriplePattern(start, path, end)):
            return _triple(start, path, end)
        if path.operator == "^":
            return self._path_pattern(end, path.steps[0], start)
        if path.operator == "/":
            nodes = [start, *(next(self._unused) for _ in path.steps[1:]), end]
            return " ".join(map(self._path_pattern, nodes, path.steps, nodes[1:]))
        if path.operator == "|":
            options = (self._path_pattern(start, step, end) for step in path.steps)
        elif self.expressions.is_careful or self._prebound or self._open_graph or self._has_sources:
            options = self._with_no_steps(start, path, end)
        else:
            # A union would slow the engine's joins, and is seldom needed.
            self.path_ends.add(start if self._is_given(start) else end)
            return _triple(start, path, end)
        bindings = self._bindings((start, end))
        return " UNION ".join(f"{{ {bindings}{option} }}" for option in options)

    def _with_no_steps(self, start: Node, path: Path, end: Node) -> Iterator[str]:
        given, other = (start, end) if self._is_given(start) else (end, start)
        is_same = f"SAMETERM({term_text(given)}, {term_text(other)})"
        if self._is_given(other):
            yield f"{self._graph_itself()}FILTER({is_same})"
        elif isinstance(given, Variable):
            yield _binding(given, other)
        else:
            yield f"{self._graph_itself()}VALUES {term_text(other)} {{ {term_text(given)} }}"
        yield f"{_triple(start, path, end)} FILTER(!{is_same})"


def _binding(prebound: Variable, node: Node) -> str:
    return f"GRAPH <{BINDINGS}> {{ {_triple(BINDINGS, binding_property(prebound.name), node)} }} "


def _has_alternatives(path: str | Variable | Path) -> bool:
    """Those within a repeat do not count, since a repeat gives each node once."""
    if not isinstance(path, Path):
        return False
    is_plain_step = path.operator in "/^"
    return path.operator == "|" or (is_plain_step and any(map(_has_alternatives, path.steps)))


def _triple(subject: Node, predicate: str | Variable | Path, value: Node) -> str:
    return f"{term_text(subject)} {_path(predicate)} {term_text(value)} ."


def _path(path: str | Variable | Path) -> str:
    if not isinstance(path, Path):
        return term_text(path)
    steps = [_path(step) for step in path.steps]
    if path.operator == "!":
        # The engine takes no brackets within the set, and no empty set.
        excluded = (step.removeprefix("(").removesuffix(")") for step in steps)
        return f"!({'|'.join(excluded) or term_text(BINDINGS)})"
    if path.operator in "/|":
        return f"({path.operator.join(steps)})"
    return f"(^{steps[0]})" if path.operator == "^" else f"({steps[0]}{path.operator})"


def _values(values: Values) -> str:
    rows = (" ".join("UNDEF" if t is None else term_text(t) for t in row) for row in values.rows)
    variables = " ".join(map(term_text, values.variables))
    return f"VALUES ({variables}) {{ {' '.join(f'({row})' for row in rows)} }}"
