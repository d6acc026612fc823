"""Warnings about the parts of a table that are no data, such as its title, rulers and totals."""

from collections import Counter
from dataclasses import replace

from ....ontology.errors import BadValueError, Fault, fault_of


class Skipped:
    """Reports each kind of part once, with its first place and its count."""

    def __init__(self) -> None:
        self._first: dict[str, Fault] = {}
        self._counts = Counter[str]()

    def note(self, file: str, line: int | None, part: BadValueError) -> None:
        if part.code not in self._first:
            self._first[part.code] = fault_of(part.problem, part.hint, part.code, file, line)
        self._counts[part.code] += 1

    def warnings(self) -> list[Fault]:
        return [
            replace(fault, message=f"{fault.message} ({more:,} more like it.)")
            if (more := self._counts[code] - 1)
            else fault
            for code, fault in self._first.items()
        ]
