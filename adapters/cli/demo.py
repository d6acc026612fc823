"""The `demo` command: the whole idea on one screen."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from ...ontology.errors import ModelError
from ...ontology.names import printable
from ...pinning.model.identity import short_reference
from ..project import CONFIG_NAME, Project
from ..store import PinStore
from .output import print_table, summary, when

app = typer.Typer()

_DECISION = "DecisionRecord/keep-drafts"
_ASKED_ABOUT = "2024-03-15"


@app.command(epilog="Example: ontopin demo")
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where its project goes.")] = Path(
        "ontopin-demo"
    ),
) -> None:
    """Make a project, pin a document into ArcadeDB, correct a fact, and read it both ways."""
    from ...shapes.loading import BUNDLED_NAMESPACE
    from ..scaffold import create_project, drifted, write_generated

    project = Project.find(folder) if (folder / CONFIG_NAME).exists() else create_project(folder)
    if project.config.namespace != BUNDLED_NAMESPACE:
        raise ModelError(
            f"{folder} is a project of your own.",
            hint="Give the demo a new folder.",
            code="project-exists",
        )
    catalog = project.model.catalog
    write_generated(drifted(project, catalog))
    name = printable(str(folder))
    print(
        f"1. {len(catalog.domain_concepts)} gUFO classes in {name}/ontology "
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
    print(f"\nNow try: ontopin history {_DECISION} --project {name}")
    print(f"         ontopin serve --project {name}")


def _tell_the_story(store: PinStore) -> None:
    from ..demo.knowledge_drop import knowledge_drop

    drop = knowledge_drop(store, at=datetime(2024, 3, 1, 9, tzinfo=UTC), agent="ingest-job")
    states = " > ".join(str(version.state) for version in store.timeline(drop.source))
    print(f"2. A text file was pinned: {summary(drop.result)}.")
    print(f"   {short_reference(drop.source, store.catalog.namespace)} went {states}.")
    print("   One relator binds it to its chunks, the exercise that made them, and the evidence.")

    if not store.get_history(_DECISION):
        for agent, days in ("minutes-bot", 30), ("auditor", 90):
            record = {
                "type": "DecisionRecord",
                "id": "keep-drafts",
                "valid_from": "2024-03-04",
                "properties": {
                    "decision": f"Keep drafts for {days} days",
                    "rests_on": drop.evidence,
                },
                "derived_from": drop.source,
            }
            store.pin_object(record, agent=agent)
    first, correction = store.history(_DECISION)[:2]
    print("\n3. A decision was recorded wrongly, then corrected. Nothing is overwritten:\n")
    print_table(
        ("   version", "commit", "said by", "true from", "decision"),
        (
            (
                f"   {v.version}",
                v.commit,
                v.provenance.agent,
                when(v.valid_from),
                v.properties["decision"],
            )
            for v in (first, correction)
        ),
    )
    print(f"\n4. So there are two times to ask about. What was the rule on {_ASKED_ABOUT}...\n")
    answers: list[tuple[str, str, str]] = []
    for commit in first.commit, correction.commit:
        answer = store.get(_DECISION, valid_at=_ASKED_ABOUT, known_at=commit)
        question = f"   as we knew it at commit {commit}?"
        answers.append((question, answer.properties["decision"], f"({answer.provenance.agent})"))
    print_table((), answers)
