"""A *doubt* is a warning that a cell or row was read, but may not mean what it was read as."""

from collections import Counter
from dataclasses import replace

from ....ontology.errors import BadValueError, Fault, fault_of

_MAX_KINDS = 200


class Doubts:
    """Reports each kind of doubt once for each column, with its first place and its count."""

    def __init__(self) -> None:
        self.place: tuple[str | None, int | None] = None, None
        """The file and line of the row that is being read."""
        self._first: dict[object, Fault] = {}
        self._counts = Counter[object]()

    def of_cell(self, column: str, doubt: BadValueError) -> None:
        self._note(doubt, self.place, column)

    def of_row(self, file: str, line: int, doubt: BadValueError) -> None:
        self._note(doubt, (file, line), None)

    def warnings(self) -> list[Fault]:
        return [
            replace(fault, message=f"{fault.message} ({more:,} more like it.)")
            if (more := self._counts[kind] - 1)
            else fault
            for kind, fault in self._first.items()
        ]

    def _note(
        self, doubt: BadValueError, place: tuple[str | None, int | None], column: str | None
    ) -> None:
        kind = column, doubt.code, doubt.hint
        if kind not in self._first and len(self._first) < _MAX_KINDS:
            problem = doubt.problem if column is None else f"{column}: {doubt.problem}"
            self._first[kind] = fault_of(problem, doubt.hint, doubt.code, *place, column)
        self._counts[kind] += 1
