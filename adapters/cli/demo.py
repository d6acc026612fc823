"""The `demo` command: the whole idea on one screen."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import fill, indent
from typing import Annotated

import typer

from ...ontology.errors import Fault, ModelError, RefusedError, place
from ...ontology.names import printable
from ..api import PinStore
from ..project.project import CONFIG_NAME, Project
from .output import print_table, summary, when

app = typer.Typer()

_ASKED_ABOUT = "2024-03-15"
_INDENT = "   "
_WIDTH = 90


@app.command(epilog="Example: ontopin demo")
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where its project goes.")] = Path(
        "ontopin-demo"
    ),
) -> None:
    """Make a project, load two sources that disagree, and trace each value to its row."""
    from ...shapes.loading import BUNDLED_NAMESPACE
    from ..demo.audits import DISPUTED, SOURCES
    from ..project.scaffold import create_project, drifted, write_files

    project = Project.find(folder) if (folder / CONFIG_NAME).exists() else create_project(folder)
    if project.config.namespace != BUNDLED_NAMESPACE:
        raise ModelError(
            f"{folder} is a project of your own.",
            hint="Give the demo a new folder.",
            code="project-exists",
        )
    catalog, graph = project.read_model()
    write_files(drifted(project, catalog, graph))
    sources = project.root / SOURCES.name
    missing = (file for file in SOURCES.iterdir() if not (sources / file.name).exists())
    write_files({sources / file.name: file.read_text(encoding="utf-8") for file in missing})
    name = printable(str(folder))
    print(
        f"The model, of {len(catalog.domain_concepts)} gUFO classes, is in {name}/ontology. "
        f"The files are in {name}/{sources.name}."
    )

    # Leave the server as it was found.
    server = project.local_server()
    was_running = server.process() is not None
    try:
        with project.open() as store:
            _tell_the_story(store, sources)
    finally:
        if not was_running:
            server.stop()
    print(f"\nNow try: ontopin blame {DISPUTED} --all --project {name}")
    print(f"         ontopin serve --project {name}")


def _tell_the_story(store: PinStore, sources: Path) -> None:
    from ..demo import audits

    drop = audits.pin_document(store)
    mistake, correction = audits.record_and_correct_decision(store, drop)
    for name in audits.EXTRACTS:
        print(f"{name}: {summary(audits.load_extract(store, sources / name))}")

    print("\n1. Two sources disagree, and the model allows an audit only one result.")
    try:
        audits.load_inspection(store, sources / audits.INSPECTION)
        print(f"{_INDENT}An earlier run of the demo has said which to trust.")
    except RefusedError as refusal:
        print(f"{_INDENT}So {audits.INSPECTION} is refused, until you say which to trust:")
        _print_faults(refusal.faults[:1])
        audits.prefer_the_inspector(store)
        audits.load_inspection(store, sources / audits.INSPECTION)

    print("\n2. `ontopin prefer inspector audits` gives one answer, and each value keeps its row:")
    said = (
        (line.value, line.outcome, line.feed, place(Path(line.file or "").name, line.line))
        for line in audits.disputed_results(store)
    )
    _print_indented([("result", "outcome", "feed", "row"), *said])

    print("\n3. The model holds at every time. June's list lacks the pen test, so that has ended,")
    print(f"{_INDENT}and a decision for May to August that rests on it is refused:")
    _print_faults(audits.try_unfounded_decision(store))

    audits.correct_by_hand(store)
    print("\n4. A query over time, after someone has corrected the backup drill by hand:")
    print(_INDENT + audits.QUERY)
    periods = (
        (held.audit, held.result, when(held.valid_from), when(held.valid_to))
        for held in audits.results_over_time(store)
    )
    _print_indented([audits.AuditResult._fields, *periods])

    print(f"\n5. A correction overwrites nothing. What was the rule on {_ASKED_ABOUT}...")
    answers: list[tuple[str, ...]] = []
    for commit in mistake.commit, correction.commit:
        answer = store.get(audits.DECISION, valid_at=_ASKED_ABOUT, known_at=commit)
        question = f"as we knew it at commit {commit}?"
        answers.append((question, answer.properties["decision"], f"({answer.provenance.agent})"))
    _print_indented(answers)


def _print_faults(faults: Iterable[Fault]) -> None:
    for fault in faults:
        problem = fault.message.removesuffix(f" {fault.hint}")
        print(indent(fill(printable(problem), _WIDTH), _INDENT))


def _print_indented(rows: Iterable[Sequence[object]]) -> None:
    print_table((), ((f"{_INDENT}{first}", *rest) for first, *rest in rows))
