"""The `demo` command: the whole idea on one screen."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import fill, indent
from typing import Annotated

import typer

from ...ontology.errors import ModelError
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
    """Make a project, reload a source, catch a violation, and ask questions across time."""
    from ...shapes.loading import BUNDLED_NAMESPACE
    from ..demo.audits import DECISION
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
    name = printable(str(folder))
    print(
        f"{len(catalog.domain_concepts)} gUFO classes in {name}/ontology "
        f"became DDL and models in {name}/generated."
    )

    # Leave the server as it was found.
    server = project.local_server()
    was_running = server.process() is not None
    try:
        with project.open() as store:
            _tell_the_story(store)
    finally:
        if not was_running:
            server.stop()
    print(f"\nNow try: ontopin history {DECISION} --project {name}")
    print(f"         ontopin serve --project {name}")


def _tell_the_story(store: PinStore) -> None:
    from ..demo import audits

    drop = audits.pin_document(store)
    print(f"A document was pinned with its chunks and evidence: {summary(drop.result)}.")
    mistake, correction = audits.record_and_correct_decision(store, drop)

    print("\n1. A reload. June's list of audits lacks the pen test, so that has ended.")
    for as_of in audits.EXTRACTS:
        print(f"   as of {as_of}: {summary(audits.load_extract(store, as_of))}")

    print("\n2. A violation. A decision for May to August rests on the pen test, and is refused:")
    for fault in audits.try_unfounded_decision(store):
        problem = fault.message.removesuffix(f" {fault.hint}")
        print(indent(fill(printable(problem), _WIDTH), _INDENT))

    print(f"\n3. A query over time: {audits.QUERY}")
    periods = (
        (held.audit, held.result, when(held.valid_from), when(held.valid_to))
        for held in audits.results_over_time(store)
    )
    _print_indented([audits.AuditResult._fields, *periods])

    print(f"\n4. A correction overwrites nothing. What was the rule on {_ASKED_ABOUT}...")
    answers: list[tuple[str, ...]] = []
    for commit in mistake.commit, correction.commit:
        answer = store.get(audits.DECISION, valid_at=_ASKED_ABOUT, known_at=commit)
        question = f"as we knew it at commit {commit}?"
        answers.append((question, answer.properties["decision"], f"({answer.provenance.agent})"))
    _print_indented(answers)


def _print_indented(rows: Iterable[Sequence[str]]) -> None:
    print_table((), ((_INDENT + first, *rest) for first, *rest in rows))
