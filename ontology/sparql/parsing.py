"""Reads SPARQL into a tree. The engine is never given a query that could not be read here."""

# Lark's trees are only partly typed.
# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false

import pathlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.util import cache_from_source
from itertools import count
from typing import Any, NamedTuple, cast

import pyoxigraph as ox
from lark import Lark, Token, Transformer_NonRecursive, Tree, UnexpectedInput

from ..errors import InputError
from ..names import quoted
from ..terms import Literal, Term
from ..vocabulary import RDF, XSD
from .syntax import (
    AGGREGATES,
    Assignment,
    Block,
    Call,
    Exists,
    Expression,
    Filter,
    Group,
    Node,
    Path,
    Query,
    TriplePattern,
    Union,
    Values,
    Variable,
)

_FUNCTIONS_BY_ARGUMENTS = {
    range(1): "NOW RAND STRUUID UUID",
    range(2): "BNODE COUNT",
    range(1, 2): """ABS AVG BOUND CEIL DATATYPE DAY ENCODE_FOR_URI FLOOR GROUP_CONCAT HASLANG
        HASLANGDIR HOURS IRI ISBLANK ISIRI ISLITERAL ISNUMERIC ISTRIPLE ISURI LANG LANGDIR LCASE MAX
        MD5 MIN MINUTES MONTH OBJECT PREDICATE ROUND SAMPLE SECONDS SHA1 SHA256 SHA384 SHA512 STR
        STRLEN SUBJECT SUM TIMEZONE TZ UCASE URI YEAR""",
    range(2, 3): """ADJUST CONTAINS LANGMATCHES SAMETERM STRAFTER STRBEFORE STRDT STRENDS STRLANG
        STRSTARTS""",
    range(2, 4): "REGEX SUBSTR",
    range(3, 4): "IF STRLANGDIR TRIPLE",
    range(3, 5): "REPLACE",
    range(2**31): "COALESCE CONCAT",
}
_ARGUMENTS = {
    name: sizes for sizes, names in _FUNCTIONS_BY_ARGUMENTS.items() for name in names.split()
}
_ESCAPE = re.compile(r"\\(u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|.)")
_ESCAPED = dict(zip("tbnrf\"'\\", "\t\b\n\r\f\"'\\", strict=True))
_NOT_IN_IRI = re.compile(r'[<>"{}|^`\\\x00-\x20]')
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_RDF_12 = re.compile(r"<<|~|\{\||\||--(ltr|rtl)")
_MOST_OPEN_RULES = 2_000
_MOST_SOURCE_CHARACTERS = 200


def parse(
    text: str, prefixes: Mapping[str, str], paths: Mapping[str, str | Path] | None = None
) -> Query:
    """Raises `InputError`, with the line and column, for a query that cannot be read.

    `paths` take the place of the variables that they name, where those are predicates.
    """
    reading = _parser().parse_interactive(text)
    try:
        last = None
        for last in reading.iter_parse():  # noqa: B007
            if len(reading.parser_state.state_stack) > _MOST_OPEN_RULES:
                raise too_deep()
        tree = cast(Tree[Token], reading.feed_eof(last))
    except UnexpectedInput as error:
        if _RDF_12.match(text, error.pos_in_stream or 0):
            problem = "the store holds RDF 1.1, so the syntax that SPARQL 1.2 adds is not read."
        else:
            problem = (
                "it cannot be read from here on. Look just before for a missing dot, bracket or "
                "quote."
            )
        raise _syntax_error(error, problem) from None
    return _Builder(text, prefixes, paths or {}).transform(tree)


def too_deep() -> InputError:
    return InputError(
        "the query nests too deeply.", hint="Split it with BIND.", code="query-memory"
    )


@cache
def _parser() -> Lark:
    grammar = pathlib.Path(__file__).with_name("grammar.lark")
    text = grammar.read_text(encoding="utf-8") + rf"FUNCTION: /(?:{'|'.join(_ARGUMENTS)})\b/i"
    # Working out the tables takes longer than most commands, so they are kept beside the bytecode.
    # Lark's own place for them is the shared temporary folder, where others could replace them.
    tables = pathlib.Path(cache_from_source(grammar)).with_suffix(".tables")
    with suppress(OSError):
        tables.parent.mkdir(exist_ok=True)
    return Lark(text, parser="lalr", propagate_positions=True, cache=str(tables))


def _syntax_error(where: Any, problem: str, hint: str | None = None) -> InputError:
    place = f"line {max(where.line or 1, 1)}, column {max(where.column or 1, 1)}"
    return InputError(
        f"syntax error near {place} of the query: {problem}", hint=hint, code="query-syntax"
    )


class _Described(NamedTuple):
    """A node, and the triples that were written inside its brackets."""

    node: Node
    triples: tuple[TriplePattern, ...] = ()


class _Clause(NamedTuple):
    """The value of one field of a `Query`."""

    field: str
    value: Any


class _Builder(Transformer_NonRecursive[Token, Query]):
    """Each method is given the parts of one rule of the grammar, from the leaves upwards."""

    def __init__(
        self, text: str, prefixes: Mapping[str, str], paths: Mapping[str, str | Path]
    ) -> None:
        super().__init__(visit_tokens=False)
        self._text = text
        self._prefixes = dict(prefixes)
        self._paths = paths
        self._base: str | None = None
        self._blank_numbers = count()
        self._place: Any = None

    def _call_userfunc(self, tree: Tree[Token], new_children: Any = None) -> Any:
        # Lark's own would wrap an error in another, and would not say where the rule was read.
        self._place = tree.meta
        return getattr(self, tree.data)(*(part for part in new_children if part is not None))

    def start(self, *parts: Any) -> Query:
        return replace(parts[-1], base=self._base)

    def base(self, iri: Token) -> None:
        self._base = self._iri(iri)

    def prefix(self, name: Token, iri: Token) -> None:
        if name.index(":") != len(name) - 1:
            raise _syntax_error(name, "a prefix ends at its colon.")
        self._prefixes[name[:-1]] = self._iri(iri)

    def version(self, _: Token) -> None:
        pass

    def query(self, form: Token, *parts: Any) -> Query:
        query = Query(form.type)
        for part in parts:
            match part:
                case Token():
                    query = replace(query, duplicates=part.type)
                case Group():
                    query = replace(query, where=part)
                case Values():
                    query = replace(query, values=part)
                case _:
                    query = replace(query, **{part.field: getattr(query, part.field) + part.value})
        has_template = any(isinstance(p, _Clause) and p.field == "template" for p in parts)
        if query.form == "CONSTRUCT" and not has_template:
            template = query.where.patterns
            if not all(
                isinstance(p, TriplePattern) and not isinstance(p.predicate, Path) for p in template
            ):
                raise _syntax_error(form, "CONSTRUCT WHERE takes only plain triples.")
            query = replace(query, template=template)
        return query

    def projection(self, *parts: Any) -> _Clause:
        return _Clause("projection", self._nodes(parts))

    described = projection

    def template(self, *parts: tuple[TriplePattern, ...]) -> _Clause:
        return _Clause("template", tuple(triple for part in parts for triple in part))

    def source(self, first: Token, second: Token | None = None) -> _Clause:
        keyword = "FROM NAMED" if second else "FROM"
        return _Clause("sources", (f"{keyword} <{self._iri(second or first)}>",))

    def grouping(self, *parts: Any) -> _Clause:
        return _Clause("grouping", self._nodes(parts))

    def having(self, *parts: Expression) -> _Clause:
        return _Clause("having", parts)

    def ordering(self, *parts: Any) -> _Clause:
        return _Clause("ordering", self._nodes(parts))

    def descending(self, key: Expression) -> Call:
        return Call("DESC", (key,))

    def cut(self, keyword: Token, number: Token) -> _Clause:
        if not number.isdecimal():
            raise _syntax_error(number, f"{keyword.type} takes a whole number.")
        return _Clause("cuts", (f"{keyword.type} {number}",))

    def group(self, *parts: Any) -> Group:
        patterns: list[Any] = []
        for part in parts:
            patterns += cast(tuple[Any, ...], part) if type(part) is tuple else [part]
        return Group(tuple(patterns))

    def union(self, *groups: Group) -> Union:
        return Union(groups)

    def block(self, keyword: Token, *parts: Any) -> Block:
        return Block(keyword.type, parts[-1], *self._nodes(parts[:-1]))

    def filter(self, expression: Expression) -> Filter:
        return Filter(expression)

    def assignment(self, expression: Expression, variable: Token) -> Assignment:
        return Assignment(expression, Variable(variable[1:]))

    def column(self, variable: Token, *cells: tuple[Term | None]) -> Values:
        return Values((Variable(variable[1:]),), cells)

    def values(self, *parts: Any) -> Values:
        variables = self._nodes(part for part in parts if isinstance(part, Token))
        rows = parts[len(variables) :]
        if any(len(row) != len(variables) for row in rows):
            raise _syntax_error(
                self._place, "each row of VALUES needs one value for each variable."
            )
        return Values(variables, rows)

    def row(self, *cells: tuple[Term | None]) -> tuple[Term | None, ...]:
        return tuple(term for (term,) in cells)

    def cell(self, part: Token | Literal) -> tuple[Term | None]:
        if isinstance(part, Literal):
            return (part,)
        return (None if part.type == "UNDEF" else self._iri(part),)

    def triples(self, subject: Any, properties: Any = ()) -> tuple[TriplePattern, ...]:
        node, triples = _described(subject)
        found = list(triples)
        for predicate, value in properties:
            found += TriplePattern(node, predicate, value.node), *value.triples
        return tuple(found)

    def properties(self, *parts: Any) -> list[Any]:
        return [pair for part in parts for pair in part]

    def property(self, verb: Any, *values: Any) -> list[Any]:
        predicate = self._paths.get(verb[1:], self.term(verb)) if isinstance(verb, Token) else verb
        return [(predicate, _described(value)) for value in values]

    def described_blank(self, properties: Any) -> _Described:
        node = self.term()
        return _Described(node, self.triples(node, properties))

    def collection(self, *items: Any) -> _Described:
        cells = [self.term() for _ in items]
        triples: list[TriplePattern] = []
        for cell, item, rest in zip(cells, items, [*cells[1:], RDF.nil], strict=True):
            about = [(RDF.first, _described(item)), (RDF.rest, _Described(rest))]
            triples += self.triples(cell, about)
        return _Described(cells[0], tuple(triples))

    def term(self, part: Token | Literal | None = None) -> Node:
        """Labels that the user wrote and labels that are made here start with different letters."""
        if part is None:
            return f"_:m{next(self._blank_numbers)}"
        if isinstance(part, Literal):
            return part
        match part.type:
            case "VARIABLE":
                return Variable(part[1:])
            case "BLANK":
                return f"_:w{part[2:].encode().hex()}"
            case "NIL":
                return RDF.nil
            case _:
                return self._iri(part)

    def literal(self, token: Token, tag: Token | None = None) -> Literal:
        if token.type == "BOOLEAN":
            return Literal(token.lower(), XSD.boolean)
        if token.type != "STRING":
            kind = "double" if "e" in token.lower() else "decimal" if "." in token else "integer"
            return Literal(str(token), XSD[kind])
        quotes = 3 if token[:3] in ('"""', "'''") else 1
        text = _unescaped(token[quotes:-quotes], token)
        if tag is not None and tag.type == "LANGUAGE":
            return Literal(text, RDF.langString, tag[1:].lower())
        return Literal(text, XSD.string if tag is None else self._iri(tag))

    def path(self, *steps: str | Path) -> Path:
        return Path("|", steps)

    def sequence(self, *steps: str | Path) -> Path:
        return Path("/", steps)

    def inverse(self, step: str | Path) -> Path:
        return Path("^", (step,))

    def repeat(self, step: str | Path, mark: Token) -> Path:
        return Path(str(mark), (step,))

    def negated(self, *steps: str | Path) -> Path:
        return Path("!", steps)

    def predicate(self, token: Token) -> str:
        return RDF.type if token.type == "A" else self._iri(token)

    def bracketed(self, expression: Expression) -> Expression:
        return expression

    def logical(self, *parts: Any) -> Expression:
        return parts[0] if len(parts) == 1 else Call(str(parts[1]), parts[::2])

    def operation(self, left: Expression, operator: Token, right: Expression) -> Call:
        return Call(str(operator), (left, right), self._source())

    def signed(self, operator: Token, operand: Expression) -> Call:
        return Call(str(operator), (operand,), self._source())

    def membership(self, *parts: Any) -> Call:
        operands = tuple(part for part in parts if not isinstance(part, Token))
        return Call("IN" if len(operands) == len(parts) else "NOT IN", operands, self._source())

    def exists(self, *parts: Any) -> Expression:
        return Exists(parts[0]) if len(parts) == 1 else Call("!", (Exists(parts[1]),))

    def call(self, function: Token, *parts: Any) -> Call:
        marks = {part.type: part for part in parts if isinstance(part, Token)}
        arguments = tuple(part for part in parts if not isinstance(part, Token))
        name = function.upper() if function.type == "FUNCTION" else self._iri(function)
        if (
            len(arguments) not in _ARGUMENTS.get(name, [len(arguments)])
            or ("ALL" in marks) != (name == "COUNT" and not arguments)
            or ("DISTINCT" in marks and name not in AGGREGATES)
            or ("STRING" in marks and name != "GROUP_CONCAT")
        ):
            raise _syntax_error(function, f"{function} does not take these arguments.")
        separator = self.literal(marks["STRING"]).lexical if "STRING" in marks else None
        return Call(name, arguments, self._source(), "DISTINCT" in marks, separator)

    def _source(self) -> str:
        start, end = self._place.start_pos, self._place.end_pos
        return " ".join(self._text[start : min(end, start + _MOST_SOURCE_CHARACTERS)].split())

    def _nodes(self, parts: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(self.term(part) if isinstance(part, Token) else part for part in parts)

    def _iri(self, token: Token) -> str:
        if token.type == "PREFIXED_NAME":
            prefix, _, local = token.partition(":")
            if prefix not in self._prefixes:
                raise _syntax_error(token, "a prefix is not declared.", "Add a PREFIX line for it.")
            iri = self._prefixes[prefix] + local.replace("\\", "")
        else:
            iri = _unescaped(token[1:-1], token)
        try:
            if _NOT_IN_IRI.search(iri):
                raise ValueError("it holds a character that no IRI may")
            if _SCHEME.match(iri):
                return ox.NamedNode(iri).value
            (quad,) = ox.parse(f"[] <{iri}> [] .", ox.RdfFormat.TURTLE, base_iri=self._base)
        except (ValueError, SyntaxError) as error:
            raise _syntax_error(token, f"{quoted(iri, 200)} is not an absolute IRI.") from error
        return quad.predicate.value


def _described(part: Node | _Described) -> _Described:
    return part if isinstance(part, _Described) else _Described(part)


def _unescaped(text: str, token: Token) -> str:
    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPED[escape[1]]

    try:
        # The round trip joins a pair of surrogates, and refuses a lone one.
        return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except (KeyError, ValueError, OverflowError) as error:
        problem = "a backslash starts no escape that SPARQL has."
        raise _syntax_error(token, problem, r"For a backslash itself, write \\.") from error
