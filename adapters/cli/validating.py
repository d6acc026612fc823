"""The `validate` command."""

import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

import typer

from ...ontology.names import counted
from ..options.reads import ValidateOptions
from .options import JsonOption, ProjectOption, open_store, with_options
from .output import print_json_lines, print_table, say, when

if TYPE_CHECKING:
    from ...pinning.checks.validating import Violation

app = typer.Typer()


@app.command(epilog="Example: ontopin validate --format turtle > report.ttl")
@with_options
def validate(
    form: Annotated[
        Literal["table", "turtle"],
        typer.Option("--format", help="With turtle, a SHACL validation report."),
    ] = "table",
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[ValidateOptions],
) -> None:
    """Find where and when the graph breaks its ontology or shapes. Exits with 1 on an error."""
    if as_json and form != "table":
        raise typer.BadParameter("give either --json or --format.")
    counts = _ViolationCounts()
    with open_store(project) as store, _progress(counts) as on_progress:
        options["on_progress"] = on_progress
        violations = counts.counting(store.validate(**options))
        if as_json:
            print_json_lines(violations)
        elif form == "turtle":
            from ..files.validation_report import write_report

            write_report(violations, sys.stdout.buffer)
        else:
            _print_table(violations)
    if as_json or form == "turtle":
        say(str(counts))
    else:
        print(counts)
    if counts.severities["error"]:
        raise typer.Exit(1)


class _ViolationCounts:
    def __init__(self) -> None:
        self.elements = 0
        self.severities: Counter[str] = Counter()

    def counting(self, violations: "Iterable[Violation]") -> "Iterator[Violation]":
        for violation in violations:
            self.severities[violation.severity] += 1
            yield violation

    def __str__(self) -> str:
        errors = self.severities["error"]
        verdict = counted(errors, "error") if errors else "no errors"
        if warnings := self.severities.total() - errors:
            verdict += f" and {counted(warnings, 'warning')}"
        return f"Checked {counted(self.elements, 'element')}: {verdict}."


def _print_table(violations: "Iterator[Violation]") -> None:
    if first := next(violations, None):
        rows = (
            (v.severity, v.rule, v.name, when(v.valid_from), when(v.valid_to), v.message)
            for v in chain([first], violations)
        )
        print_table(("severity", "rule", "element", "from", "to", "message"), rows)


@contextmanager
def _progress(counts: _ViolationCounts) -> Generator[Callable[[int], None]]:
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
            counts.elements = done
            # Once results are on their way to the same terminal, they show the progress.
            if counts.severities and sys.stdout.isatty():
                bar.stop()
            bar.update(task, completed=done)

        yield report
