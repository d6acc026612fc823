"""Commands that read elements: `get`, `history`, `timeline`, `blame`, `snapshot` and `log`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Annotated, Literal, Unpack, cast

import typer

from ...ontology.errors import place
from ...ontology.names import cut, local_name
from ...pinning.ledger.commits import ProvenanceStamp, Source
from ...pinning.ledger.display import role_labels
from ...pinning.ledger.elements import BelievedElement, PinnedElement
from ...pinning.ledger.identity import own_id
from ...pinning.ledger.payload import each
from ...pinning.read.blame import Blame
from ...pinning.read.differences import ValueChange, changes_by_version
from ...pinning.read.display_names import DisplayNames
from ...pinning.read.ledger import Ledger
from ...pinning.read.models import LoggedCommit
from ..api import ledger_of
from ..options.reads import (
    BlameOptions,
    KnownOptions,
    PointOptions,
    SnapshotOptions,
    WriteSnapshotOptions,
)
from .changes import change_text, iris_in, iris_in_changes, print_changes, value_text
from .options import (
    JsonOption,
    ProjectOption,
    ReferenceArgument,
    display_names,
    open_store,
    with_options,
)
from .output import print_json, print_json_lines, print_table, when

app = typer.Typer()

_LONGEST_VALUES = 100


@app.command(epilog="Example: ontopin get Person/dana --valid-at 2024-01-31 --known-at 2024-03-15")
@with_options
def get(
    reference: ReferenceArgument,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[PointOptions],
) -> None:
    """Show an element at a time, as it was known at a time."""
    with open_store(project) as store:
        element = store.get(reference, **options)
        if as_json:
            return print_json(element)
        names = display_names(store)
        names.load(targets_of(element))
        named_members = list(members(element, names))
    agent = _agent_of(element.provenance)
    recorded = f"{when(element.recorded_at)} by {agent}, in commit {element.commit}"
    rows = [
        ("element", element.ontology_iri),
        ("types", ", ".join(map(local_name, element.types))),
        *named_members,
        ("believed", f"{when(element.believed_from)} to {when(element.believed_to)}"),
        ("version", element.version),
        ("recorded", recorded),
        *(("source", source.iri) for source in element.provenance.sources),
        *(("derived from", iri) for iri in element.derived_from),
        ("identity hash", element.identity_hash),
    ]
    return print_table((), rows)


@app.command(epilog="Example: ontopin history Person/dana")
@with_options
def history(
    reference: ReferenceArgument,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[KnownOptions],
) -> None:
    """List every version of an element as it was recorded, and what each one changed."""
    with open_store(project) as store:
        versions = store.history(reference, **options)
        if as_json:
            return print_json_lines(versions)
        names = display_names(store)
        changes = changes_by_version(versions)
        names.load(iris_in_changes(chain.from_iterable(changes)))
        header = "version", "commit", "recorded", "agent", "operation", "valid from", "valid to"
        groups = (_history_group(*pair, names) for pair in zip(versions, changes, strict=True))
        return print_changes(header, groups)


def _history_group(
    version: PinnedElement, changes: Sequence[ValueChange], names: DisplayNames
) -> tuple[Sequence[object], Sequence[str]]:
    cells = (
        version.version,
        version.commit,
        version.recorded_at,
        _agent_of(version.provenance),
        version.operation,
        when(version.valid_from),
        when(version.valid_to),
    )
    if version.operation != "assert":
        return cells, []  # An end or a retraction takes every value away, which needs no list.
    return cells, [change_text(change, names) for change in changes]


@app.command(epilog="Example: ontopin timeline Person/dana --known-at 3")
@with_options
def timeline(
    reference: ReferenceArgument,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[KnownOptions],
) -> None:
    """List what is believed about an element across valid time."""
    with open_store(project) as store:
        stretches = store.timeline(reference, **options)
        if as_json:
            return print_json_lines(stretches)
        names = display_names(store)
        rows = (
            (when(s.believed_from), when(s.believed_to), s.version, values(s, names))
            for s in names.loading(stretches, targets_of)
        )
        return print_table(("from", "to", "version", "values"), rows)


@app.command(epilog="Example: ontopin snapshot --type Person --valid-at 2024-01-31")
@with_options
def snapshot(
    type_name: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="Only this type and its subtypes.")
    ] = None,
    form: Annotated[
        Literal["table", "jsonl", "csv", "parquet", "turtle", "ntriples"] | None,
        typer.Option("--format", help="By default, a table. RDF can be pinned again."),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[WriteSnapshotOptions],
) -> None:
    """List every element at a time, as it was known at a time."""
    if as_json and form not in (None, "jsonl"):
        raise typer.BadParameter("--json means --format jsonl. Give only one of them.")
    form = form or ("jsonl" if as_json else "table")
    if form == "parquet" and sys.stdout.isatty():
        raise typer.BadParameter("Parquet is not text. Send it to a file, with > FILE.")
    if form != "parquet" and "as_text" in options:
        raise typer.BadParameter("--as-text is for --format parquet.")
    all_time = options.get("all_time")
    with open_store(project) as store:
        if form != "table":
            output = sys.stdout.buffer
            store.write_snapshot(output, form, type_name, **options)
            return output.flush()
        elements = store.snapshot(type_name, **cast(SnapshotOptions, options))
        names = display_names(store)
        named = names.loading(elements, lambda e: [e.ontology_iri, *targets_of(e)])

        def row(e: BelievedElement) -> tuple[object, ...]:
            stretch = (when(e.believed_from), when(e.believed_to)) if all_time else ()
            return names(e.ontology_iri), *stretch, e.version, values(e, names)

        times = ("from", "to") if all_time else ()
        return print_table(("element", *times, "version", "values"), map(row, named))


@app.command(epilog="Example: ontopin blame Person/dana")
@with_options
def blame(
    reference: ReferenceArgument,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[BlameOptions],
) -> None:
    """Show, for each of an element's values, who first said it, in which file and line."""
    with open_store(project) as store:
        lines = store.blame(reference, **options)
        if as_json:
            return print_json_lines(lines)
        names = display_names(store)
        header = "name", "value", "version", "commit", "agent", "feed", "sources", "outcome"
        width = len(header) if options.get("all") else -1

        def row(line: Blame) -> tuple[object, ...]:
            said = line.name, value_text(line.value, names), line.version, line.commit
            return *said, _agent_of(line), _feed_and_id(line), _places(line), line.outcome

        rows = map(row, names.loading(lines, lambda line: iris_in([line.value])))
        return print_table(header[:width], (cells[:width] for cells in rows))


def _agent_of(said: ProvenanceStamp | Blame) -> str:
    return f"{said.agent} for {said.on_behalf_of}" if said.on_behalf_of else said.agent


def _feed_and_id(line: Blame) -> str | None:
    return own_id(line.feed, line.source_id) if line.feed and line.source_id else line.feed


def _places(line: Blame) -> str:
    """The file has the row's number after it, as in an error."""
    iris = (place(s.iri, line.line if s.iri == line.file else None) for s in line.sources)
    return " ".join(iris)


@app.command(epilog="Example: ontopin log --after 41 --json")
def log(
    after: Annotated[
        int, typer.Option(ge=0, metavar="COMMIT", help="The last commit that you have handled.")
    ] = 0,
    limit: Annotated[
        int | None, typer.Option(ge=0, metavar="N", help="At most this many commits.")
    ] = None,
    changes: Annotated[
        bool, typer.Option("--changes", help="List the commits' versions instead.")
    ] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """List the commits after a cursor, oldest first."""
    with open_store(project) as store:
        commits = store.log(after, limit=limit)
        versions = (version for commit in commits for version in store.changes(commit.commit))
        if as_json:
            return print_json_lines(versions if changes else commits)
        if changes:
            names = display_names(store)
            return print_table(
                ("commit", "element", "version", "operation"),
                (
                    (v.commit, names(v.ontology_iri), v.version, v.operation)
                    for v in names.loading(versions, lambda version: [version.ontology_iri])
                ),
            )
        header = "commit", "recorded", "agent", "activity", "entries", "run", "sources"
        return print_table(header, _commit_rows(ledger_of(store), commits))


def _commit_rows(ledger: Ledger, commits: Iterable[LoggedCommit]) -> Iterator[tuple[object, ...]]:
    is_finished: dict[int, bool] = {}
    for commit in commits:
        provenance = commit.provenance
        about: list[str] = []
        if commit.run != commit.commit or not commit.finishes_run:
            if commit.run not in is_finished:
                is_finished[commit.run] = ledger.run_of(commit)[-1].finishes_run
            about.append(f"run {commit.run}{'' if is_finished[commit.run] else ' (unfinished)'}")
        if commit.extract:
            about.append(f"feed {commit.extract.feed} as of {when(commit.extract.as_of)}")
        if commit.reverts:
            about.append(f"reverts {commit.reverts}")
        versions = " and ".join(map(str, commit.ontology_versions))
        if commit.changes_model or (versions and commit.commit == 1):
            about.append(f"new model {versions or commit.schema_version[:12]}")
        yield (
            *(commit.commit, commit.recorded_at, _agent_of(provenance), provenance.activity),
            *(commit.entry_count, ", ".join(about), _iris(provenance.sources)),
        )


def _iris(sources: Iterable[Source]) -> str:
    return " ".join(source.iri for source in sources)


def members(element: PinnedElement, names: DisplayNames) -> Iterator[tuple[str, str]]:
    """The state, each value and each participant, by name."""
    if element.state:
        yield "state", element.state
    if element.erasure:
        yield "values", str(element.erasure)
    for name, encoded in element.properties.items():
        for value in each(encoded):
            yield name, value_text(value, names)
    labels = role_labels(role.role_name for role in element.roles)
    for role in element.roles:
        yield labels[role.role_name], names(role.participant)


def values(element: PinnedElement, names: DisplayNames) -> str:
    text = "; ".join(f"{local_name(name)}: {value}" for name, value in members(element, names))
    return text if element.erasure else cut(text, _LONGEST_VALUES)


def targets_of(element: PinnedElement) -> Iterator[str]:
    """The IRIs whose display names `members` will need."""
    yield from (role.participant for role in element.roles)
    yield from iris_in(value for encoded in element.properties.values() for value in each(encoded))
