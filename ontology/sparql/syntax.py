"""A SPARQL query as a tree. Names are expanded to IRIs, and triples are spelt out one by one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar, cast

from ..terms import Term

AGGREGATES = frozenset({"AVG", "COUNT", "GROUP_CONCAT", "MAX", "MIN", "SAMPLE", "SUM"})

_Kind = TypeVar("_Kind")


class _Syntax:
    """A part of a query that `parts_of` looks into."""


@dataclass(frozen=True)
class Variable(_Syntax):
    name: str


@dataclass(frozen=True)
class Call(_Syntax):
    """An operator, a built-in function or aggregate, or a function that is named by its IRI."""

    name: str
    """Such as "+", "NOT IN" or "REGEX". `COUNT(*)` is "COUNT" with no arguments."""
    arguments: "tuple[Expression, ...]"
    source: str = ""
    """The start of the text as the user wrote it, for messages."""
    is_distinct: bool = False
    separator: str | None = None


@dataclass(frozen=True)
class Exists(_Syntax):
    group: "Group"


@dataclass(frozen=True)
class Path(_Syntax):
    """A property path. Its operator is one of / | ^ * + ? and !."""

    operator: str
    steps: "tuple[str | Path, ...]"


@dataclass(frozen=True)
class TriplePattern(_Syntax):
    subject: "Node"
    predicate: str | Variable | Path
    value: "Node"


@dataclass(frozen=True)
class Union(_Syntax):
    """Groups joined by UNION, or one group that is nested in another."""

    groups: "tuple[Group, ...]"


@dataclass(frozen=True)
class Block(_Syntax):
    """A group after OPTIONAL, MINUS, LATERAL, GRAPH or SERVICE. The last two have a `name`."""

    keyword: str
    group: "Group"
    name: "Node | None" = None


@dataclass(frozen=True)
class Filter(_Syntax):
    expression: "Expression"


@dataclass(frozen=True)
class Assignment(_Syntax):
    expression: "Expression"
    variable: Variable


@dataclass(frozen=True)
class Values(_Syntax):
    variables: tuple[Variable, ...]
    rows: tuple[tuple[Term | None, ...], ...]


@dataclass(frozen=True)
class Group(_Syntax):
    patterns: "tuple[Pattern, ...]" = ()


@dataclass(frozen=True)
class Query(_Syntax):
    """A query or a subquery."""

    form: str
    """SELECT, ASK, CONSTRUCT or DESCRIBE."""
    where: Group = Group()
    duplicates: str = ""
    """DISTINCT or REDUCED, if the query says either."""
    projection: "tuple[Node | Assignment, ...]" = ()
    """What is selected or described. It is empty for `*`."""
    template: tuple[TriplePattern, ...] = ()
    sources: tuple[str, ...] = ()
    """The FROM clauses, as text."""
    grouping: "tuple[Expression | Assignment, ...]" = ()
    having: "tuple[Expression, ...]" = ()
    ordering: "tuple[Expression, ...]" = ()
    """A descending key is a call of DESC."""
    cuts: tuple[str, ...] = ()
    """The LIMIT and OFFSET clauses, as text."""
    values: Values | None = None
    base: str | None = None


Node: TypeAlias = Term | Variable
Expression: TypeAlias = Node | Call | Exists
Pattern: TypeAlias = TriplePattern | Union | Block | Filter | Assignment | Values | Query


def parts_of(tree: object, kind: type[_Kind], outside: type | tuple[()] = ()) -> Iterator[_Kind]:
    """Every part of that kind at any depth, except those within a part of the kind `outside`."""
    pending = [tree]
    while pending:
        part = pending.pop()
        if isinstance(part, kind):
            yield part
        if type(part) is tuple:
            pending += reversed(cast(tuple[object, ...], part))
        elif isinstance(part, _Syntax) and not isinstance(part, outside):
            pending += reversed(vars(part).values())


def properties_of(path: Path) -> list[str]:
    return [step for part in parts_of(path, Path) for step in part.steps if isinstance(step, str)]


def may_be_empty(path: str | Variable | Path) -> bool:
    """True if the path can be followed in no steps, so that it leads from a node to itself."""
    if not isinstance(path, Path) or path.operator == "!":
        return False
    if path.operator in "*?":
        return True
    return (any if path.operator == "|" else all)(map(may_be_empty, path.steps))


def in_scope(pattern: Group | Pattern) -> set[Variable]:
    """The variables that `SELECT *` gives for a pattern."""
    match pattern:
        case Group(patterns=parts) | Union(groups=parts):
            return {variable for part in parts for variable in in_scope(part)}
        case Filter() | Block(keyword="MINUS"):
            return set()
        case Block():
            return in_scope(pattern.group).union(parts_of(pattern.name, Variable))
        case Assignment():
            return {pattern.variable}
        case Query(projection=()):
            return in_scope(pattern.where).union(parts_of(pattern.values, Variable))
        case Query():
            selected = (p.variable if isinstance(p, Assignment) else p for p in pattern.projection)
            return {part for part in selected if isinstance(part, Variable)}
        case _:
            return set(parts_of(pattern, Variable))
