"""Writes an expression so that a limit of the engine cannot leave it unbound.

The engine fails alike on a type error and on a limit of its own. So where it has a limit, its own
attempt is followed by a fallback, which is a function of `fallbacks.py`: `?a * ?b` is written as
`COALESCE(?a * ?b, <fallback>(?a, ?b))`. Ordinary rows never leave the engine.
"""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeGuard

from ..literals import NUMBERS
from ..terms import Literal, Term, is_blank
from ..vocabulary import XSD
from .fallbacks import CASTS, FALLBACK, ROUNDINGS, TIMES, TOTAL_AGAIN
from .literals import EXACT_NUMBERS, computable
from .syntax import Call, Exists, Expression, Group, Variable

_ARITHMETIC = ("+", "-", "*", "/")
_ORDERS = ("<", "<=", ">", ">=")
_NUMERIC_FUNCTIONS = (*ROUNDINGS, *CASTS)
_MAY_GIVE_TIMES = ("+", "-", "ADJUST", "COALESCE", "IF", "MAX", "MIN", "NOW", "SAMPLE", "STRDT")
_MOST_REPEATED_CHARACTERS = 10_000

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
# What the engine would read otherwise than XPath does, and cannot be told in other words.
_MISREAD_PATTERN = re.compile(r"-\[|&&|~~|--|\\[pP]\{L[ul]\}")
_MISREAD_REPLACEMENT = re.compile(r"\\|\$(?![0-9](?![0-9A-Za-z_]))")
_XPATH_CLASSES = {
    r"\s": r"[ \t\n\r]",
    r"\S": r"[^ \t\n\r]",
    r"\w": r"[[^\p{P}\p{Z}\p{C}]_]",
    r"\W": r"[[\p{P}\p{Z}\p{C}]--_]",
}


def term_text(term: Term | Variable) -> str:
    """A number past the engine's limits is rounded as the stored ones are."""
    if isinstance(term, Variable):
        return f"?{term.name}"
    if isinstance(term, str):
        return term if is_blank(term) else f"<{term}>"
    lexical, datatype, language = computable(term)
    text = f'"{lexical.translate(_ESCAPES)}"'
    if language:
        return f"{text}@{language}"
    return text if datatype == XSD.string else f"{text}^^<{datatype}>"


class _Attempts(NamedTuple):
    """One calculation, written for the engine alone and for the fallbacks alone."""

    engine: str
    fallback: str

    @property
    def text(self) -> str:
        if self.engine == self.fallback:
            return self.engine
        if _may_be_repeated(self.engine):
            return f"COALESCE({self.engine}, {self.fallback})"
        return self.fallback


class ExpressionWriter:
    def __init__(self, group_text: Callable[[Group], str], *, is_asked_often: bool) -> None:
        self.fallbacks: list[tuple[str, str, bool]] = []
        """Those that the texts call, as `Mended` lists them."""
        self.is_careful = False
        """Whether SUM and AVG are left to their fallbacks, which are too slow to run always."""
        self._group_text = group_text
        self._is_asked_often = is_asked_often

    def text(self, expression: Expression) -> str:
        return self._attempts(expression).text

    def _attempts(self, expression: Expression) -> _Attempts:
        """Arithmetic is attempted as a whole, so that its text is doubled once and not per step."""
        if not isinstance(expression, Call):
            is_exists = isinstance(expression, Exists)
            text = (
                f"EXISTS {self._group_text(expression.group)}"
                if is_exists
                else term_text(expression)
            )
        elif expression.name in _ARITHMETIC or expression.name in _NUMERIC_FUNCTIONS:
            operands = [self._attempts(argument) for argument in expression.arguments]
            return _Attempts(
                _engine_arithmetic(expression, [operand.engine for operand in operands]),
                self._fallback(expression, *(operand.fallback for operand in operands)),
            )
        else:
            text = self._call(expression, [self.text(each) for each in expression.arguments])
        return _Attempts(text, text)

    def _call(self, call: Call, texts: list[str]) -> str:
        name, arguments = call.name, call.arguments
        if name in _ORDERS and all(_may_be(each, {*TIMES, XSD.boolean}) for each in arguments):
            return _Attempts(_plain(call, texts), self._fallback(call, *texts)).text
        if name in ("=", "!=") and all(_may_be(each, TIMES) for each in arguments):
            return self._equality(call, *texts)
        if name in ("IN", "NOT IN"):
            return self._membership(call, texts)
        if name in ("REGEX", "REPLACE"):
            return self._matching(call, texts)
        if name in ("SUM", "AVG"):
            if self.is_careful:
                return self._fallback(call, *texts)
            return _Attempts(_plain(call, texts), f"<{TOTAL_AGAIN}>()").text
        if name == "GROUP_CONCAT":
            # The engine joins only strings. CONCAT passes those on with their language tags.
            return _plain(call, [_Attempts(f"CONCAT({texts[0]})", f"STR({texts[0]})").text])
        if name == "STRDT" and (not isinstance(arguments[1], str) or arguments[1] in EXACT_NUMBERS):
            return self._fallback(call, *texts)
        return _plain(call, texts)

    def _equality(self, call: Call, left: str, right: str) -> str:
        """To the engine, a time with no zone is never equal to a time with one."""
        fallback = self._fallback(call, left, right)
        if not _may_be_repeated(left + right):
            return fallback
        zones_differ = f"COALESCE(TZ({left}) != TZ({right}), false)"
        return f"IF({zones_differ}, {fallback}, {_plain(call, [left, right])})"

    def _membership(self, call: Call, texts: list[str]) -> str:
        (value, *members), (value_text, *member_texts) = call.arguments, texts
        if not members:
            found = "false"
        elif _may_be(value, TIMES) and any(_may_be(member, TIMES) for member in members):
            equals = Call("=", (), call.source)
            found = _any_of([self._equality(equals, value_text, text) for text in member_texts])
        else:
            found = f"{value_text} IN ({', '.join(member_texts)})"
        return f"({found})" if call.name == "IN" else f"(!({found}))"

    def _matching(self, call: Call, texts: list[str]) -> str:
        """The engine has Rust's regular expressions, and gets those that it reads as XPath does."""
        fallback = self._fallback(call, *texts)
        settings = [each.lexical for each in call.arguments[1:] if _is_string(each)]
        # The engine would compile the pattern again each time that the query is asked.
        if self._is_asked_often or len(settings) < len(texts) - 1:
            return fallback
        pattern, *rest = settings
        replacement = rest.pop(0) if call.name == "REPLACE" else ""
        is_misread = _MISREAD_PATTERN.search(pattern) or _MISREAD_REPLACEMENT.search(replacement)
        if is_misread or set("".join(rest)) - set("is"):
            return fallback
        # In the mode R, a dot matches no carriage return.
        pattern = "(?R)" + re.sub(r"\\.", lambda m: _XPATH_CLASSES.get(m[0], m[0]), pattern)
        engine = _plain(call, [texts[0], term_text(Literal(pattern)), *texts[2:]])
        return _Attempts(engine, fallback).text

    def _fallback(self, call: Call, *texts: str) -> str:
        self.fallbacks.append((call.name, call.source, call.is_distinct))
        return f"<{FALLBACK}{len(self.fallbacks) - 1}>({', '.join(texts)})"


def _plain(call: Call, texts: list[str]) -> str:
    name = call.name
    if not name[0].isalpha():
        return f"({name}{texts[0]})" if len(texts) == 1 else f"({f' {name} '.join(texts)})"
    inside = ", ".join(texts) or ("*" if name == "COUNT" else "")
    if call.separator is not None:
        inside += f"; SEPARATOR={term_text(Literal(call.separator))}"
    function = f"<{name}>" if ":" in name else name
    return f"{function}({'DISTINCT ' if call.is_distinct else ''}{inside})"


def _any_of(tests: list[str]) -> str:
    """In halves, since the engine takes quadratic time to plan one long chain."""
    half = len(tests) // 2
    return f"({_any_of(tests[:half])} || {_any_of(tests[half:])})" if half else tests[0]


def _engine_arithmetic(call: Call, texts: list[str]) -> str:
    if call.name == "+" and len(texts) == 2:
        # The engine may swap the operands of a sum, and then cannot add a duration to a date.
        return f"({texts[0]} - (-{texts[1]}))"
    return _plain(call, texts)


def _may_be_repeated(text: str) -> bool:
    """A blank node's label may be used in one place only, and nested repeats must stay bounded."""
    return len(text) <= _MOST_REPEATED_CHARACTERS and " _:" not in text


def _may_be(expression: Expression, datatypes: frozenset[str] | set[str]) -> bool:
    """False if the expression is sure to give no value of these datatypes that needs a fallback."""
    if isinstance(expression, Literal):
        return expression.datatype in datatypes
    if not isinstance(expression, Call):
        return not isinstance(expression, str)
    name = expression.name
    is_named_by_iri = ":" in name and name not in NUMBERS
    return XSD.boolean in datatypes or name in _MAY_GIVE_TIMES or is_named_by_iri


def _is_string(expression: Expression) -> TypeGuard[Literal]:
    return isinstance(expression, Literal) and expression.datatype == XSD.string
