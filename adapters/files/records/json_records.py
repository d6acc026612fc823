"""Records from JSON Lines and JSON. Numbers keep their digits."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple, cast

from ....ontology.errors import BadValueError, InputError, place
from ....ontology.literals import MAX_DIGITS
from ....ontology.names import quoted
from ....pinning.ledger.limits import MAX_JSON_DEPTH, MAX_NESTING
from ....pinning.ledger.records import REASONS_KEY, Incoming
from .inputs import MAX_RECORD_TEXT, TOO_LONG, Text, stopped_at

_TOO_DEEP = f"values may nest at most {MAX_NESTING} deep."
_TOO_LONG = BadValueError(TOO_LONG, hint="Split it.", code="too-long")
_SPACE = re.compile(r"[ \t\r\n]*")


class BrokenJson(NamedTuple):
    """JSON that cannot become a record. A rejection hands it back as it was written."""

    text: str


class Decoder:
    """Lists faults such as a repeated key in `problems`. Unreadable JSON raises a `ValueError`."""

    def __init__(self) -> None:
        self.problems: list[tuple[str | None, BadValueError]] = []
        self._decoder = json.JSONDecoder(
            parse_float=Decimal, parse_constant=self._constant, object_pairs_hook=self._object
        )

    def value_at(self, text: str, start: int) -> tuple[Any, int]:
        """The value, and where it ends."""
        self.problems = []
        try:
            value, end = self._decoder.raw_decode(text, start)
        except RecursionError:
            raise ValueError(_TOO_DEEP) from None
        except json.JSONDecodeError:
            raise
        except (ValueError, ArithmeticError) as error:
            raise ValueError(f"a number is past the limit of {MAX_DIGITS:,} digits.") from error
        brackets = text.count("{", start, end) + text.count("[", start, end)
        if brackets > MAX_JSON_DEPTH and _is_too_deep([value]):
            raise ValueError(_TOO_DEEP)
        return value, end

    def value(self, text: str) -> Any:
        value, end = self.value_at(text, len(text) - len(text.lstrip()))
        if text[end:].strip():
            raise json.JSONDecodeError("More follows the record", text, end)
        return value

    def _constant(self, name: str) -> None:
        hint = 'Write null, or for a double "NaN", "INF" or "-INF".'
        self.problems.append((None, _bad_json(f"{name} is not JSON.", hint)))

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            self.problems += (
                (key, _bad_json(f"the key {quoted(key)} is given twice.", "Keep one, or a list."))
                for key, count in Counter(key for key, _ in pairs).items()
                if count > 1 and key != REASONS_KEY
            )
        return members


def json_lines(text: Text) -> Iterator[Incoming]:
    decoder = Decoder()
    lines = iter(text)
    for number, line in enumerate(lines, 1):
        if len(line) >= MAX_RECORD_TEXT:
            while not line.endswith("\n"):
                line = next(lines, "\n")
            yield _unreadable("", text.name, number, _TOO_LONG)
        elif number == 1 and line.strip() in ("[", "{"):
            raise InputError(
                f"{text.name}:1: this JSON is spread over lines.",
                hint="Add --format json.",
                code="wrong-format",
            )
        elif not line.isspace():
            try:
                record = decoder.value(line)
                if isinstance(record, list):
                    raise _bad_json("a line holds one record.", "For an array, add --format json.")
            except ValueError as error:
                yield _unreadable(line, text.name, number, _explained(error))
            else:
                yield _incoming(record, decoder, line, text.name, number)


class JsonDocument:
    """An array of records, or records one after another. Only one is held at a time."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._decoder = Decoder()
        self._buffer = ""
        self._at = 0
        self._line = 1

    def __iter__(self) -> Iterator[Incoming]:
        while self._peek():
            if self._take("["):
                yield from self._items()
            else:
                yield self._record()

    def _items(self) -> Iterator[Incoming]:
        while not self._take("]"):
            if not self._peek():
                raise self._error(
                    _bad_json("the file ends before its array does.", "Is it cut short?")
                )
            yield self._record()
            if not self._take(",") and self._peek() not in ("]", ""):
                raise self._error(
                    _bad_json('this is not JSON: a comma or "]" should follow each record.')
                )

    def _record(self) -> Incoming:
        while True:
            try:
                record, end = self._decoder.value_at(self._buffer, self._at)
                break
            except json.JSONDecodeError as error:
                # The record may only be cut short by the end of the buffer.
                is_cut = error.msg.startswith("Unterminated") or error.pos > len(error.doc) - 16
                if is_cut and len(self._buffer) - self._at > MAX_RECORD_TEXT:
                    raise self._error(_TOO_LONG) from error
                if not (is_cut and self._read_more()):
                    self._advance(error.pos)
                    raise self._error(_explained(error)) from error
            except ValueError as error:
                raise self._error(_explained(error)) from error
        written, line = self._buffer[self._at : end], self._line
        self._advance(end)
        return _incoming(record, self._decoder, written, self._text.name, line)

    def _peek(self) -> str:
        """The next character that is not space; none at the end."""
        while True:
            self._advance(cast(re.Match[str], _SPACE.match(self._buffer, self._at)).end())
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _take(self, character: str) -> bool:
        is_next = self._peek() == character
        if is_next:
            self._at += 1
        return is_next

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Double the buffer, so that a long record is not parsed many times over."""
        pieces = [self._buffer[self._at :]]
        wanted = max(len(pieces[0]), 2**16)
        while wanted > 0 and (piece := self._text.line(wanted)):
            pieces.append(piece)
            wanted -= len(piece)
        if len(pieces) > 1:
            self._buffer, self._at = "".join(pieces), 0
        return len(pieces) > 1

    def _error(self, error: BadValueError) -> InputError:
        return stopped_at(place(self._text.name, self._line), error)


def _incoming(record: Any, decoder: Decoder, written: str, file: str, line: int) -> Incoming:
    if not isinstance(record, dict):
        return Incoming(record, file, line, original=BrokenJson(written))
    if "@context" in record or "@graph" in record:
        return _unreadable(
            written, file, line, _bad_json("this is JSON-LD.", "Add --format jsonld.")
        )
    members = cast("dict[str, Any]", record)
    if decoder.problems:
        return Incoming(members, file, line, tuple(decoder.problems), BrokenJson(written))
    return Incoming(members, file, line)


def _unreadable(written: str, file: str, line: int, problem: BadValueError) -> Incoming:
    return Incoming(None, file, line, ((None, problem),), BrokenJson(written))


def _bad_json(problem: str, hint: str | None = None) -> BadValueError:
    return BadValueError(problem, hint=hint, code="bad-json")


def _explained(error: ValueError) -> BadValueError:
    if not isinstance(error, json.JSONDecodeError):
        return error if isinstance(error, BadValueError) else _bad_json(str(error))
    problem = error.msg.removesuffix(" at").removesuffix(" starting")
    rest = error.doc[error.pos : error.pos + 31].partition("\n")[0]
    where = f"at {quoted(rest, 30)}" if rest.strip() else "at the end of the line"
    return _bad_json(f"this is not JSON: {problem[0].lower()}{problem[1:]} {where}.")


def _is_too_deep(values: list[Any]) -> bool:
    level: list[Any] = [values]
    for _ in range(MAX_JSON_DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if hasattr(outer, "values") else outer)
            if isinstance(inner, dict | list)
        ]
    return bool(level)
