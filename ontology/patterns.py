"""XPath's regular expressions, which SHACL and XSD use, rewritten for other engines.

Syntax that only Python has, such as look-ahead, passes through and keeps its meaning.

A pattern that sets a mode inside itself, such as `(?s)`, is read wholly as Python's.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import TypeAlias

from .errors import BadValueError
from .names import quoted

_Ranges: TypeAlias = list[tuple[int, int]]
"""Ranges of code points, each including its start and excluding its stop."""

_FLAGS = "imsxq"
_SURROGATES = (0xD800, 0xE000)
_SET_ESCAPE = re.compile(r"\\[pP]\{[\w-]*\}|\\[sSwWiIcC]")
_TOKEN = re.compile(rf"{_SET_ESCAPE.pattern}|\\.|.", re.DOTALL)
_PYTHON_MODE = re.compile(r"(?<!\\)\(\?[a-z-]*[amsx][a-z-]*[:)]")

# XML 1.0's NameStartChar, and what NameChar adds to it.
_NAME_START = [
    (0x3A, 0x3B), (0x41, 0x5B), (0x5F, 0x60), (0x61, 0x7B), (0xC0, 0xD7), (0xD8, 0xF7),
    (0xF8, 0x300), (0x370, 0x37E), (0x37F, 0x2000), (0x200C, 0x200E), (0x2070, 0x2190),
    (0x2C00, 0x2FF0), (0x3001, 0xD800), (0xF900, 0xFDD0), (0xFDF0, 0xFFFE), (0x10000, 0xF0000),
]  # fmt: skip
_NAME_REST = [(0x2D, 0x2F), (0x30, 0x3A), (0xB7, 0xB8), (0x300, 0x370), (0x203F, 0x2041)]
_LISTED_SETS = {
    "s": [(0x09, 0x0B), (0x0D, 0x0E), (0x20, 0x21)],
    "i": _NAME_START,
    "c": _NAME_START + _NAME_REST,
}


@lru_cache(maxsize=1024)
def regex(pattern: str, flags: str = "") -> re.Pattern[str]:
    """An XPath pattern compiled for Python. The flags are written into the result's `.pattern`."""
    if unknown := set(flags).difference(_FLAGS):
        raise BadValueError(
            f"{quoted(min(unknown))} is not a flag.",
            hint=f"Choose from {', '.join(_FLAGS)}.",
            code="bad-pattern",
        )
    if "q" in flags:
        return re.compile(_inline(flags, "i") + re.escape(pattern))
    try:
        if _PYTHON_MODE.search(pattern):
            return re.compile(_inline(flags, "imsx") + pattern)
        end = "$" if "m" in flags else r"\Z"
        return re.compile(_inline(flags, "ims") + "".join(_rewritten(pattern, flags, end)))
    except (re.error, OverflowError, RecursionError) as error:
        reason = error.msg if isinstance(error, re.error) else "it is too large"
        raise BadValueError(
            f"{quoted(pattern)} is not a regular expression: {reason}.", code="bad-pattern"
        ) from error


def ecmascript(pattern: str) -> str:
    """A pattern without flags, rewritten for ECMAScript, with XPath's own classes spelt out."""
    return "".join(_rewritten(pattern, "s", "$"))


def _inline(flags: str, wanted: str) -> str:
    letters = "".join(flag for flag in wanted if flag in flags)
    return f"(?{letters})" if letters else ""


def _rewritten(pattern: str, flags: str, end: str) -> Iterator[str]:
    # Reversed, so that the next token is the last.
    tokens: list[str] = _TOKEN.findall(pattern)[::-1]
    while tokens:
        token = tokens.pop()
        if token == "[":
            yield _character_class(tokens)
        elif _SET_ESCAPE.fullmatch(token):
            members = f"[{_members(token)}]"
            yield f"(?-i:{members})" if "i" in flags else members
        elif token == "$":
            yield end
        elif token == "." and "s" not in flags:
            yield r"[^\n\r]"
        elif not ("x" in flags and token in " \t\n\r"):
            yield token


def _character_class(tokens: list[str]) -> str:
    """Consume the tokens up to the closing bracket. `[a-z-[aeiou]]` is a subtraction."""
    opening = "[" + tokens.pop() if tokens[-1:] == ["^"] else "["
    members: list[str] = []
    follows_a_set = False
    while tokens:
        token = tokens.pop()
        if token == "]" and members:
            return f"{opening}{''.join(members)}]"
        if token == "-" and members and tokens[-1:] == ["["] and tokens.count("]") > 1:
            tokens.pop()
            excluded = _character_class(tokens)
            if tokens[-1:] != ["]"]:
                raise re.error("a subtraction must end its class")
            tokens.pop()
            return f"(?:(?!{excluded}){opening}{''.join(members)}])"
        if _SET_ESCAPE.fullmatch(token):
            members.append(_members(token))
        elif token in "[]" or (token == "-" and follows_a_set):
            members.append("\\" + token)
        else:
            members.append(token)
        follows_a_set = bool(_SET_ESCAPE.fullmatch(token))
    raise re.error("unterminated character set")


@cache
def _members(escape: str) -> str:
    r"""What goes between brackets for `\w`, `\P{Lu}` and their like."""
    letter = escape[1].lower()
    if letter in _LISTED_SETS:
        ranges = _LISTED_SETS[letter]
    elif letter == "w":
        # XPath's \w lacks the underscore, which everyone who writes \w expects of it.
        others = [span for category in "PZC" for span in _unicode_ranges(category)]
        ranges = [*_complement(others), (ord("_"), ord("_") + 1)]
    else:
        ranges = _unicode_ranges(escape.partition("{")[2].removesuffix("}"))
    left_out = ranges if escape[1].isupper() else _complement(ranges)
    # No stored text holds a surrogate, and not every engine can name one.
    spans = _complement([*left_out, _SURROGATES])
    return "".join(_span(start, stop - 1) for start, stop in spans) or r"\ud800"


def _unicode_ranges(name: str) -> _Ranges:
    from elementpath.regex import RegexError, unicode_subset

    try:
        points = unicode_subset(name).codepoints
    except RegexError as error:
        raise re.error(f"Unicode has no category or block {quoted(name)}") from error
    return [(point, point + 1) if isinstance(point, int) else point for point in points]


def _complement(ranges: Iterable[tuple[int, int]]) -> _Ranges:
    gaps: _Ranges = []
    reached = 0
    for start, stop in [*sorted(ranges), (sys.maxunicode + 1, sys.maxunicode + 1)]:
        if start > reached:
            gaps.append((reached, start))
        reached = max(reached, stop)
    return gaps


def _span(first: int, last: int) -> str:
    return _character(first) if first == last else f"{_character(first)}-{_character(last)}"


def _character(point: int) -> str:
    """Engines share no escape for code points past U+FFFF, so those are written unescaped."""
    is_plain = point > 0xFFFF or (point < 0x80 and chr(point).isalnum())
    return chr(point) if is_plain else f"\\u{point:04x}"
