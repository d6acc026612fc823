"""The `validate` command."""

import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .options import JsonOption, KnownAtOption, ProjectOption, open_store
from .output import print_json_lines, print_table, say, when

if TYPE_CHECKING:
    from ...pinning.checks.validating import Violation

app = typer.Typer()


@app.command(epilog="Example: ontopin validate --format turtle > report.ttl")
def validate(
    valid_at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Only what is broken then. By default, at any time."),
    ] = None,
    known_at: KnownAtOption = None,
    form: Annotated[
        Literal["table", "turtle"],
        typer.Option("--format", help="With turtle, a SHACL validation report."),
    ] = "table",
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Find where and when the graph breaks its ontology or shapes. Exits with 1 on an error."""
    if as_json and form != "table":
        raise typer.BadParameter("give either --json or --format.")
    tally = _Tally()
    with open_store(project) as store, _progress(tally) as on_progress:
        found = store.validate(valid_at=valid_at, known_at=known_at, on_progress=on_progress)
        violations = tally.counting(found)
        if as_json:
            print_json_lines(violations)
        elif form == "turtle":
            from ..files.validation_report import write_report

            write_report(violations, sys.stdout.buffer)
        else:
            _print_table(violations)
    if as_json or form == "turtle":
        say(str(tally))
    else:
        print(tally)
    if tally.severities["error"]:
        raise typer.Exit(1)


class _Tally:
    def __init__(self) -> None:
        self.elements = 0
        self.severities: Counter[str] = Counter()

    def counting(self, violations: "Iterable[Violation]") -> "Iterator[Violation]":
        for violation in violations:
            self.severities[violation.severity] += 1
            yield violation

    def __str__(self) -> str:
        errors = self.severities["error"]
        verdict = _counted(errors, "error") if errors else "no errors"
        if warnings := self.severities.total() - errors:
            verdict += f" and {_counted(warnings, 'warning')}"
        return f"Checked {_counted(self.elements, 'element')}: {verdict}."


def _print_table(violations: "Iterator[Violation]") -> None:
    if first := next(violations, None):
        rows = (
            (
                v.severity,
                v.rule,
                v.name,
                when(v.valid_from),
                when(v.valid_to),
                v.message,
            )
            for v in chain([first], violations)
        )
        print_table(("severity", "rule", "element", "from", "to", "message"), rows)


@contextmanager
def _progress(tally: _Tally) -> Generator[Callable[[int], None]]:
    """A count on a terminal, and nothing in a log."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "checked {task.completed:,.0f} elements", TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task("", total=None)

        def report(done: int) -> None:
            tally.elements = done
            # Once results are on their way to the same terminal, they show the progress.
            if tally.severities and sys.stdout.isatty():
                bar.stop()
            bar.update(task, completed=done)

        yield report


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
