"""Every error that ontopin raises on purpose.

Each has a `code` for programs to tell it by, and a `hint` that says how to mend it.
"""

from collections.abc import Sequence
from dataclasses import dataclass


class _ExplainedError(Exception):
    code = "error"

    def __init__(self, problem: str = "", *, hint: str | None = None, code: str | None = None):
        super().__init__(problem)
        self.problem = problem
        self.hint = (hint or "").strip() or None
        self.code = code or self.code

    def __str__(self) -> str:
        return f"{self.problem} {self.hint}" if self.hint else self.problem


class OntopinError(_ExplainedError):
    """The base of the tree. Its text is the `problem`, which says where and what, then the hint."""


class ModelError(OntopinError):
    """The project, its ontology or its shapes cannot be used as they are."""

    code = "bad-model"


class InputError(OntopinError):
    """A file, query or argument cannot be read."""

    code = "bad-input"


class NotFoundError(OntopinError):
    """No such element or commit, or none at the time that was asked for."""

    code = "not-found"


class ConflictError(OntopinError):
    """The store has changed since the plan for this write was made."""

    code = "conflict"


class BackendError(OntopinError):
    """The database or another service is unreachable, or turned the request down."""

    code = "backend"


class BadValueError(_ExplainedError, ValueError):
    """A bad value whose file and line are unknown here. The caller adds them and reports it."""

    code = "bad-value"


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing wrong with one record. Without a `file`, `line` counts records from 1."""

    message: str
    """What is wrong, followed by the hint."""
    file: str | None = None
    line: int | None = None
    field: str | None = None
    code: str = BadValueError.code
    hint: str | None = None

    def __str__(self) -> str:
        where = place(self.file, self.line)
        return f"{where}: {self.message}" if where else self.message


class RefusedError(OntopinError):
    """Records were refused. `faults` may hold only the first of `count` faults."""

    code = "refused"

    def __init__(self, faults: Sequence[Fault], count: int | None = None) -> None:
        self.faults = tuple(faults)
        self.count = len(faults) if count is None else count
        super().__init__(hint=next((fault.hint for fault in faults if fault.hint), None))
        self.args = (faults, count)

    def __str__(self) -> str:
        lines = [str(fault) for fault in self.faults]
        if unlisted := self.count - len(self.faults):
            lines.append(f"and {unlisted:,} more")
        return "\n".join(lines)


def fault_of(
    problem: str,
    hint: str | None,
    code: str,
    file: str | None = None,
    line: int | None = None,
    field: str | None = None,
) -> Fault:
    return Fault(f"{problem} {hint}" if hint else problem, file, line, field, code, hint)


def explained(error: Exception, subject: str = "") -> BadValueError:
    """Any error about a value, as a `BadValueError` whose message starts with `subject`."""
    start = f"{subject}: " if subject else ""
    if isinstance(error, _ExplainedError):
        return BadValueError(start + error.problem, hint=error.hint, code=error.code)
    return BadValueError(f"{start}{error}")


def place(file: str | None, line: int | None) -> str:
    """`staff.csv:14`, or as much of that as is known."""
    if file is None:
        return "" if line is None else f"record {line}"
    return file if line is None else f"{file}:{line}"
