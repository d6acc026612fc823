"""What a query can see, read from its text, since pyoxigraph does not show its algebra.

The answer may take in too much, but never too little. A query whose syntax is not followed here,
such as RDF 1.2's, is taken to see everything.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntFlag
from typing import NamedTuple

from ...ontology.terms import Literal, Triple
from ...ontology.vocabulary import PIN, PROV, RDF, RDFS, XSD
from .numbers import EXACT_NUMBERS, computable

_LETTER = r"A-Za-z0-9_\x80-\U0010ffff"
_LOCAL = rf"(?:[{_LETTER}:%-]|\\.)"
_SPACE = re.compile(r"(?:[ \t\r\n]|#[^\r\n]*+)*+")
_TOKEN = re.compile(
    rf"""(?P<iri><(?:[^<>"{{}}|^`\\\x00-\x20]|\\[uU])*+>)
    |(?P<string>(?:\"\"\"(?:"{{0,2}}(?:[^"\\]|\\.))*+\"\"\"|'''(?:'{{0,2}}(?:[^'\\]|\\.))*+'''
        |"(?:[^"\\\r\n]|\\.)*+"|'(?:[^'\\\r\n]|\\.)*+')(?:\s*+@[A-Za-z0-9-]++)?)
    |(?P<variable>[?$][{_LETTER}]++)
    |(?P<blank>_:[{_LETTER}](?:\.*+[{_LETTER}-])*+)
    |(?P<number>(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)[eE][+-]?[0-9]++|[0-9]*+\.[0-9]++|[0-9]++)
    |(?P<name>(?:[{_LETTER}][{_LETTER}.-]{{0,200}}+)?:(?:(?!-){_LOCAL}(?:\.*+{_LOCAL})*+)?)
    |(?P<word>[A-Za-z][A-Za-z0-9_]*+)
    |(?P<mark>\^\^|(?!<<)[][{{}}().,;*+?!^|/=<>&-])
    |(?P<end>\Z)""",
    re.VERBOSE | re.DOTALL,
)
_VOLATILE = re.compile(r"(NOW|RAND|STRUUID|UUID|BNODE)(?:\s|#[^\r\n]*+)*+\(", re.IGNORECASE)
_NEWER_MARK = re.compile(r"<<|~")
_BARE_DOT = re.compile(r"(?<!\\)\.")
_OPERANDS = ("iri", "string", "variable", "number", "name")
_TERMS_OF_THE_STATE = (PIN.believedVersion, PIN.state, PIN.omits)


class Parts(IntFlag):
    """What an RDF store holds besides the state and the model."""

    NONE = 0
    PROVENANCE = 1
    VERSION_GRAPHS = 2


class Pattern(NamedTuple):
    """`None` matches anything."""

    subject: str | None = None
    predicate: str | None = None
    value: str | None = None


@dataclass
class Sight:
    text: str
    """The query, with its numbers rounded as the stored ones are, and its names safe to parse."""
    patterns: set[Pattern] = field(default_factory=set[Pattern])
    """Those of the default graph."""
    sees_named_graphs: bool = False
    """Other than the model."""
    volatile: str | None = None
    """A function that it calls, whose value is another each time."""

    @property
    def parts(self) -> Parts:
        provenance = Parts.PROVENANCE if any(map(_may_be_provenance, self.patterns)) else Parts.NONE
        return provenance | Parts.VERSION_GRAPHS if self.sees_named_graphs else provenance

    def sees(self, triple: Triple) -> bool:
        """Whether it can match this triple of the default graph."""
        subject, predicate, value = triple
        patterns = self.patterns
        for wanted in predicate, None:
            if (
                (None, wanted, None) in patterns
                or (subject, wanted, None) in patterns
                or (None, wanted, value) in patterns
                or (subject, wanted, value) in patterns
            ):
                return True
        return False


def sight_of(query: str, prefixes: Mapping[str, str]) -> Sight:
    try:
        return _Reader(query, prefixes).query()
    except (_NotFollowedError, RecursionError):
        call = _VOLATILE.search(query)
        text = _Reader(query, prefixes).text_alone()
        return Sight(text, {Pattern()}, True, call[1].upper() if call else None)


def _may_be_provenance(pattern: Pattern) -> bool:
    term = pattern.value if pattern.predicate == RDF.type else pattern.predicate
    if term is None or term == RDFS.label or term in PROV:
        return True
    return term in PIN and term not in _TERMS_OF_THE_STATE


class _NotFollowedError(Exception):
    pass


class _Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> str:
        """A keyword in capitals, or a mark. For any other token, nothing."""
        return self.text.upper() if self.kind in ("word", "mark") else ""


class _Reader:
    """Follows the grammar of triple patterns, and passes over all else but its brackets."""

    def __init__(self, query: str, prefixes: Mapping[str, str]) -> None:
        self._query = query
        self._prefixes = dict(prefixes)
        self._sight = Sight(query)
        self._position = 0
        self._is_in_named_graph = False
        self._rewritten: list[str] = []
        self._rewritten_to = 0

    def query(self) -> Sight:
        self._prologue()
        if self._peek().key not in ("SELECT", "ASK", "CONSTRUCT", "DESCRIBE"):
            raise _NotFollowedError
        if self._peek().key == "DESCRIBE":
            self._see(Pattern())
        self._clauses()
        if self._peek().kind != "end":
            raise _NotFollowedError
        self._sight.text = self._text()
        return self._sight

    def text_alone(self) -> str:
        """Numbers and names are rewritten a token at a time, which needs no grammar."""
        with suppress(_NotFollowedError):
            self._prologue()
            while True:
                self._skip_space()
                if mark := _NEWER_MARK.match(self._query, self._position):
                    self._position = mark.end()
                else:
                    self._take()
        return self._text()

    def _text(self) -> str:
        return "".join(self._rewritten) + self._query[self._rewritten_to :]

    def _prologue(self) -> None:
        while keyword := self._accept("PREFIX", "BASE"):
            if keyword == "BASE":
                # Relative IRIs are not resolved here, so any pattern may match anything.
                self._take()
                self._see_everything()
                continue
            name, iri = self._take(), self._take()
            if (name.kind, iri.kind) != ("name", "iri"):
                raise _NotFollowedError
            self._prefixes[name.text.partition(":")[0]] = self._iri(iri)

    def _clauses(self) -> None:
        """A query or subquery, up to its end."""
        while self._peek().kind != "end" and self._peek().key != "}":
            token = self._take()
            if token.key == "{":
                self._group()
            elif token.key == "(":
                self._expression()
            elif token.key == "VALUES":
                self._values()
            elif token.text.upper().startswith("FROM"):  # No space need follow it.
                self._sight.sees_named_graphs = True

    def _group(self) -> None:
        """After its opening brace."""
        if self._peek().key == "SELECT":
            self._clauses()
        while not self._accept("}"):
            if self._accept("{"):
                self._group()
            elif self._accept("FILTER", "BIND"):
                self._constraint()
            elif self._accept("VALUES"):
                self._values()
            elif self._accept("GRAPH"):
                self._graph()
            elif not self._accept(".", "OPTIONAL", "MINUS", "UNION", "LATERAL"):
                self._triples()

    def _triples(self) -> None:
        is_name = self._peek().kind == "name"
        subject = self._node()
        if is_name and not self._starts_verb():
            # It is no subject: the engine reads graph:g as GRAPH :g.
            self._see_everything()
        self._properties(subject)

    def _constraint(self) -> None:
        """A function's name, or NOT EXISTS, may come before its bracket or brace."""
        while (opening := self._take().key) not in ("(", "{"):
            pass
        if opening == "(":
            self._expression()
        else:
            self._group()

    def _graph(self) -> None:
        if self._node() != PIN.model:
            self._sight.sees_named_graphs = True
        self._expect("{")
        outer, self._is_in_named_graph = self._is_in_named_graph, True
        self._group()
        self._is_in_named_graph = outer

    def _values(self) -> None:
        while self._take().key != "}":
            pass

    def _expression(self) -> None:
        """After its opening bracket."""
        follows_operand = False
        while True:
            if follows_operand and self._peek().text.startswith("<"):
                # Less than: in ?a<3&&?b>2 there is no IRI.
                self._position = self._peek().start + 1
                follows_operand = False
            token = self._take()
            if token.key == ")":
                return
            if token.key == "(":
                self._expression()
            elif token.key == "{":
                self._group()
            follows_operand = token.kind in _OPERANDS or token.key in ("(", "{", "TRUE", "FALSE")

    def _properties(self, subject: str | None) -> None:
        while self._starts_verb():
            predicates, is_path = self._verb()
            while True:
                value = self._node()
                for predicate in predicates:
                    # The steps of a path pass through nodes other than its two ends.
                    step = Pattern(predicate=predicate)
                    self._see(step if is_path else Pattern(subject, predicate, value))
                if not self._accept(","):
                    break
            if not self._accept(";"):
                return
            while self._accept(";"):
                pass

    def _starts_verb(self) -> bool:
        token = self._peek()
        return token.kind in ("variable", "iri", "name") or token.key in ("A", "^", "!", "(")

    def _verb(self) -> tuple[list[str | None], bool]:
        """The predicates that it follows, and whether it is more than a single one."""
        if self._peek().kind == "variable":
            self._take()
            return [None], False
        predicates: list[str | None] = []
        is_path = self._path(predicates)
        return predicates, is_path

    def _path(self, predicates: list[str | None]) -> bool:
        is_path = False
        while True:
            while mark := self._accept("^", "!"):
                is_path = True
                if mark == "!":
                    predicates.append(None)
            if self._accept("("):
                is_path = self._path(predicates) or is_path
                self._expect(")")
            else:
                token = self._take()
                predicates.append(RDF.type if token.text == "a" else self._iri(token))
            if mark := self._accept("*", "?", "+"):
                is_path = True
                if mark != "+":
                    predicates.append(None)  # A path of no steps matches every node of the graph.
            if not self._accept("/", "|"):
                return is_path
            is_path = True

    def _node(self) -> str | None:
        """Its IRI, if it is one."""
        self._accept("+", "-")
        token = self._take()
        if token.key == "[":
            self._properties(None)
            self._expect("]")
        elif token.key == "(":
            self._see(Pattern(predicate=RDF.first))
            self._see(Pattern(predicate=RDF.rest))
            while not self._accept(")"):
                self._node()
        elif token.kind in ("iri", "name"):
            return self._iri(token)
        elif token.key not in ("", "TRUE", "FALSE"):
            raise _NotFollowedError
        return None

    def _see(self, pattern: Pattern) -> None:
        if not self._is_in_named_graph:
            self._sight.patterns.add(pattern)

    def _see_everything(self) -> None:
        self._sight.patterns.add(Pattern())
        self._sight.sees_named_graphs = True

    def _iri(self, token: _Token) -> str:
        if token.kind == "iri":
            if "\\" in token.text:  # Escapes are not decoded here, so it may be any IRI.
                self._see_everything()
            return token.text[1:-1]
        prefix, _, local = token.text.partition(":")
        if token.kind != "name" or prefix not in self._prefixes:
            raise _NotFollowedError
        return self._prefixes[prefix] + local.replace("\\", "")

    def _skip_space(self) -> None:
        if space := _SPACE.match(self._query, self._position):
            self._position = space.end()

    def _peek(self) -> _Token:
        self._skip_space()
        match = _TOKEN.match(self._query, self._position)
        if match is None:
            raise _NotFollowedError
        return _Token(str(match.lastgroup), match[0], match.start())

    def _take(self) -> _Token:
        """The next token. A string's datatype is taken with it."""
        token = self._peek()
        if token.kind == "end":
            raise _NotFollowedError
        self._position = token.end
        if token.kind == "number":
            self._round(token, token.text, XSD.decimal if "." in token.text else XSD.integer)
        elif token.kind == "string" and self._accept("^^"):
            self._round(token, token.text.strip("\"'"), self._iri(self._take()))
        elif token.kind == "word" and (call := _VOLATILE.match(self._query, token.start)):
            self._sight.volatile = call[1].upper()
        elif token.kind == "name":
            self._escape_dots(token)
        return token

    def _accept(self, *keys: str) -> str | None:
        return self._take().key if self._peek().key in keys else None

    def _expect(self, key: str) -> None:
        if not self._accept(key):
            raise _NotFollowedError

    def _round(self, token: _Token, lexical: str, datatype: str) -> None:
        """Rewrite the literal that was just taken, if it is a number past the engine's limits."""
        if datatype not in EXACT_NUMBERS:
            return
        number = computable(Literal(lexical, datatype))
        if (number.lexical, number.datatype) != (lexical, datatype):
            # Written bare, so that a sign before it still belongs to it.
            text = number.lexical.replace("INF", "1e999")
            if number.datatype == XSD.double and "e" not in text:
                text += "e0"
            self._rewrite(token, text)

    def _escape_dots(self, name: _Token) -> None:
        """The engine ends a name at its second dot: it would read :v1.2.3 as :v1.2 and then .3."""
        prefix, _, local = name.text.partition(":")
        escaped, dot_count = _BARE_DOT.subn(r"\\.", local)
        if dot_count > 1:
            self._rewrite(name, f"{prefix}:{escaped}")

    def _rewrite(self, first: _Token, text: str) -> None:
        """Put the text in place of all that was taken from this token on."""
        self._rewritten += self._query[self._rewritten_to : first.start], text
        self._rewritten_to = self._position
