"""The answers to one query at successive valid times, as rows with their times."""

from collections import Counter
from dataclasses import dataclass

import orjson

from ....ontology.vocabulary import XSD
from ....pinning.ledger.entries import FUTURE, time_text
from ..refusals import refusal
from ..span import Span


@dataclass(slots=True)
class _TimedRow:
    row: bytes
    """A binding in SPARQL's JSON."""
    start: int
    end: int = FUTURE


class Periods:
    """Joins successive answers into rows with intervals.

    A row that is in the answers of March and April but not May holds from March to May. A row that
    the query gives twice is two rows, and an ASK that is true gives one empty row.
    """

    def __init__(self, span: Span, variables: list[str], most_bytes: int) -> None:
        self._span = span
        self._variables = variables
        self._most_bytes = self._bytes_left = most_bytes
        self._last_answer = b""
        self._answers: list[tuple[int, list[bytes]]] = []
        self._held: list[_TimedRow] = []
        self._open: dict[bytes, list[_TimedRow]] = {}

    def add(self, time: int, answer: bytes) -> None:
        """The query's answer in SPARQL's JSON, from this time until the next that is added."""
        if answer == self._last_answer:
            return
        self._last_answer = answer
        document = orjson.loads(answer)
        if "boolean" in document:
            rows = [b"{}"] if document["boolean"] else []
        else:
            rows = list(map(orjson.dumps, document["results"]["bindings"]))
        if self._span.every:
            self._spend(sum(map(len, rows)))
            self._answers.append((time, rows))
        else:
            self._update_open_rows(time, rows)

    def document(self) -> bytes:
        """The result in SPARQL's JSON, ordered by time and then in the query's own order."""
        self._bytes_left = self._most_bytes
        rows: list[bytes] = []
        for held in self._held:
            end = min(held.end, self._span.end)
            rows.append(self._with(held.row, valid_from=held.start, valid_to=end))
        ends = [*(time for time, _ in self._answers[1:]), self._span.end]
        for (start, answer), end in zip(self._answers, ends, strict=False):
            for time in self._span.asked_between(start, end) if answer else ():
                rows += (self._with(row, valid_at=time) for row in answer)
        head = orjson.dumps({"vars": [*self._variables, *self._span.columns]})
        return b'{"head":%b,"results":{"bindings":[%b]}}' % (head, b",".join(rows))

    def _update_open_rows(self, time: int, rows: list[bytes]) -> None:
        counts = Counter(rows)
        for row, copies in list(self._open.items()):
            # The latest copy goes first, so that each interval is as long as it can be.
            while len(copies) > counts.get(row, 0):
                copies.pop().end = time
            if not copies:
                del self._open[row]
        for row in rows:
            copies = self._open.setdefault(row, [])
            if len(copies) < counts[row]:
                self._spend(len(row))
                copies.append(_TimedRow(row, time))
                self._held.append(copies[-1])

    def _with(self, row: bytes, **times: int) -> bytes:
        binding = orjson.loads(row)
        for name, time in times.items():
            if text := time_text(time):
                binding[name] = {"type": "literal", "value": text, "datatype": XSD.dateTime}
        written = orjson.dumps(binding)
        self._spend(len(written))
        return written

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise refusal("large")
