"""How every command ends: its error's message, its exit status, and the object of `--json`."""

import json
import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import NamedTuple

import typer

from ...ontology.errors import BackendError, Fault, OntopinError, RefusedError
from ...ontology.names import counted
from .output import Report, collecting, say, write_lines

REFUSED = 1
BACKEND_UNAVAILABLE = 3
INTERRUPTED = 130


class FailedError(OntopinError):
    """The command has a result, and has failed all the same, as when a load rejects records."""

    def __init__(
        self, problem: str, *, hint: str | None, code: str, faults: Sequence[Fault] = ()
    ) -> None:
        super().__init__(problem, hint=hint, code=code)
        self.faults = faults


class _Failure(NamedTuple):
    """The fields have the names that HTTP gives them."""

    code: str
    detail: str
    hint: str | None = None
    faults: Sequence[Fault] = ()


_FINDINGS = _Failure("findings", "the check did not pass.", "Standard output has what it found.")
"""How `check`, `test`, `validate` and `schema diff` fail."""


@contextmanager
def reporting(wants_json: bool) -> Generator[None]:
    """Run a command. The notes of an exception, from `add_note`, are said after its message."""
    failure = None
    with collecting() as report:
        try:
            yield
        except BrokenPipeError:
            raise  # The program that reads our output has stopped. Typer then exits quietly.
        except typer.Exit as end:
            if end.exit_code:
                failure = _FINDINGS
            raise
        except typer.TyperException as error:
            context = getattr(error, "ctx", None)
            hint = f"See `{context.command_path if context else 'ontopin'} --help`."
            failure = _Failure("usage", error.format_message(), hint)
            raise
        except (OntopinError, OSError, KeyboardInterrupt) as error:
            failure = _failure_of(error)
            said = str(error) if isinstance(error, RefusedError) else failure.detail
            separator = " " if isinstance(error, KeyboardInterrupt) else "\n"
            notes: list[str] = getattr(error, "__notes__", [])
            say(separator.join([said, *notes]))
            failure = failure._replace(detail=" ".join([failure.detail, *notes]))
            raise typer.Exit(_status_of(error)) from error
        except Exception as error:
            detail = f"ontopin itself failed, with a {type(error).__name__}."
            failure = _Failure("internal", detail, "Standard error has the traceback.")
            raise
        finally:
            if wants_json or report.result:
                _print_object(report, failure)


def _failure_of(error: BaseException) -> _Failure:
    match error:
        case RefusedError():
            detail = f"refused, because of {counted(error.count, 'fault')}."
            detail += "".join(f" {first}" for first in error.faults[:1])
            return _Failure(error.code, detail, error.hint, error.faults)
        case FailedError():
            return _Failure(error.code, str(error), error.hint, error.faults)
        case OntopinError():
            return _Failure(error.code, str(error), error.hint)
        case OSError():
            detail = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            return _Failure("system-error", detail)
        case _:
            return _Failure("interrupted", "Interrupted.", "It is safe to run it again.")


def _status_of(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    return BACKEND_UNAVAILABLE if isinstance(error, BackendError) else REFUSED


def _print_object(report: Report, failure: _Failure | None) -> None:
    if not (failure or report.warnings):
        if report.result:
            write_lines([report.result])
        return
    fields: dict[str, object] = json.loads(report.result or b"{}")
    if failure:
        fields |= {"ok": False, **failure._asdict(), "faults": [*map(asdict, failure.faults)]}
    if report.warnings:
        fields["warnings"] = [*map(asdict, report.warnings.values())]
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    # A message may quote half of a surrogate pair, which then becomes its JSON escape.
    line = text.encode(errors="backslashreplace")
    # A list that is whole has standard output to itself, so that its reader meets only items.
    is_beside_list = not report.result and failure in (None, _FINDINGS)
    write_lines([line], sys.stderr if is_beside_list else sys.stdout)
