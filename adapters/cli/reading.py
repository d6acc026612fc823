"""Commands that read elements: `get`, `history`, `timeline`, `snapshot` and `log`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from ...ontology.names import cut, local_name
from ...pinning.model.elements import PinnedElement
from ...pinning.model.identity import short_reference
from ...pinning.model.payload import each
from ...pinning.read.differences import changes_by_version
from .changes import print_changes, value_text
from .options import (
    JsonOption,
    KnownAtOption,
    ProjectOption,
    ReferenceArgument,
    ValidAtOption,
    open_store,
)
from .output import print_json, print_json_lines, print_table, when

app = typer.Typer()


@app.command(epilog="Example: ontopin get Person/dana --valid-at 2024-01-31 --known-at 2024-03-15")
def get(
    reference: ReferenceArgument,
    valid_at: ValidAtOption = None,
    known_at: KnownAtOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Show an element at a time, as it was known at a time."""
    with open_store(project) as store:
        element = store.get(reference, valid_at=valid_at, known_at=known_at)
    if as_json:
        return print_json(element)
    recorded = (
        f"{when(element.recorded_at)} by {element.provenance.agent}, in commit {element.commit}"
    )
    rows = [
        ("element", element.ontology_iri),
        ("types", ", ".join(map(local_name, element.types))),
        *members(element),
        ("believed", f"{when(element.believed_from)} to {when(element.believed_to)}"),
        ("version", element.version),
        ("recorded", recorded),
        *(("source", source.iri) for source in element.provenance.sources),
        *(("derived from", iri) for iri in element.derived_from),
        ("identity hash", element.identity_hash),
    ]
    return print_table((), rows)


@app.command(epilog="Example: ontopin history Person/dana")
def history(
    reference: ReferenceArgument,
    known_at: KnownAtOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """List every version of an element as it was recorded, and what each one changed."""
    with open_store(project) as store:
        versions = store.history(reference, known_at=known_at)
    if as_json:
        return print_json_lines(versions)
    header = "version", "commit", "recorded", "agent", "operation", "valid from", "valid to"
    groups = (
        (
            (
                *(v.version, v.commit, v.recorded_at, v.provenance.agent, v.operation),
                *(when(v.valid_from), when(v.valid_to)),
            ),
            changes if v.operation == "assert" else (),
        )
        for v, changes in zip(versions, changes_by_version(versions), strict=True)
    )
    return print_changes(header, groups, store.catalog.namespace)


@app.command(epilog="Example: ontopin timeline Person/dana --known-at 3")
def timeline(
    reference: ReferenceArgument,
    known_at: KnownAtOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """List what is believed about an element across valid time."""
    with open_store(project) as store:
        stretches = store.timeline(reference, known_at=known_at)
    if as_json:
        return print_json_lines(stretches)
    rows = ((when(s.believed_from), when(s.believed_to), s.version, values(s)) for s in stretches)
    return print_table(("from", "to", "version", "values"), rows)


@app.command(epilog="Example: ontopin snapshot --type Person --valid-at 2024-01-31")
def snapshot(
    type_name: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="Only this type and its subtypes.")
    ] = None,
    valid_at: ValidAtOption = None,
    known_at: KnownAtOption = None,
    form: Annotated[
        Literal["table", "jsonl", "csv", "turtle", "ntriples"] | None,
        typer.Option("--format", help="By default, a table. RDF can be pinned again."),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """List every element at a time, as it was known at a time."""
    if as_json and form not in (None, "jsonl"):
        raise typer.BadParameter("--json means --format jsonl. Give only one of them.")
    form = form or ("jsonl" if as_json else "table")
    with open_store(project) as store:
        if form != "table":
            output = sys.stdout.buffer
            store.write_snapshot(output, form, type_name, valid_at=valid_at, known_at=known_at)
            return output.flush()
        elements = store.snapshot(type_name, valid_at=valid_at, known_at=known_at)
        rows = (
            (short_reference(e.ontology_iri, e.namespace), e.version, values(e)) for e in elements
        )
        return print_table(("element", "version", "values"), rows)


@app.command(epilog="Example: ontopin log --after 41 --json")
def log(
    after: Annotated[
        int, typer.Option(min=0, metavar="COMMIT", help="The last commit that you have handled.")
    ] = 0,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="At most this many commits.")
    ] = None,
    changes: Annotated[
        bool, typer.Option("--changes", help="List the commits' versions instead.")
    ] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """List the commits after a cursor, oldest first: the change feed."""
    with open_store(project) as store:
        commits = store.log(after, limit=limit)
        versions = (version for commit in commits for version in store.changes(commit.commit))
        if as_json:
            return print_json_lines(versions if changes else commits)
        if changes:
            return print_table(
                ("commit", "element", "version", "operation"),
                (
                    (v.commit, short_reference(v.ontology_iri, v.namespace), v.version, v.operation)
                    for v in versions
                ),
            )
        return print_table(
            ("commit", "recorded", "agent", "activity", "entries", "sources"),
            (
                (
                    c.commit,
                    c.recorded_at,
                    c.provenance.agent,
                    c.provenance.activity,
                    c.entry_count,
                    " ".join(s.iri for s in c.provenance.sources),
                )
                for c in commits
            ),
        )


def members(element: PinnedElement) -> Iterator[tuple[str, str]]:
    """The state, each value and each participant, by name."""
    if element.state:
        yield "state", element.state
    for name, encoded in element.properties.items():
        for value in each(encoded):
            yield name, value_text(value, element.namespace)
    for role in element.roles:
        yield role.role_name, short_reference(role.participant, element.namespace)


def values(element: PinnedElement, width: int = 100) -> str:
    text = "; ".join(f"{local_name(name)}: {value}" for name, value in members(element))
    return cut(text, width)
