"""Every error that ontopin raises on purpose."""

from collections.abc import Sequence
from dataclasses import dataclass


class OntopinError(Exception):
    """The base of the tree. The message says where, what, and how to mend it."""


class ModelError(OntopinError):
    """The project, its ontology or its shapes cannot be used as they are."""


class InputError(OntopinError):
    """A file, query or argument cannot be read."""


class NotFoundError(OntopinError):
    """No such element or commit, or none at the time that was asked for."""


class ConflictError(OntopinError):
    """The store has changed since the plan for this write was made."""


class BackendError(OntopinError):
    """The database or another service is unreachable, or turned the request down."""


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing wrong with one record. Without a `file`, `line` counts records from 1."""

    message: str
    file: str | None = None
    line: int | None = None
    field: str | None = None

    def __str__(self) -> str:
        where = place(self.file, self.line)
        return f"{where}: {self.message}" if where else self.message


class RefusedError(OntopinError):
    """Records were refused. `faults` may hold only the first of `count` faults."""

    def __init__(self, faults: Sequence[Fault], count: int | None = None) -> None:
        super().__init__(faults, count)
        self.faults = tuple(faults)
        self.count = len(faults) if count is None else count

    def __str__(self) -> str:
        unlisted = self.count - len(self.faults)
        return "\n".join([*map(str, self.faults), *[f"and {unlisted:,} more"] * bool(unlisted)])


def place(file: str | None, line: int | None) -> str:
    """`staff.csv:14`, or as much of that as is known."""
    if file is None:
        return "" if line is None else f"record {line}"
    return file if line is None else f"{file}:{line}"
