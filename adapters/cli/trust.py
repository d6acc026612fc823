"""Commands for trust in the ledger: `verify`, `export` and `import`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Unpack

import typer

from ...ontology.errors import Fault, InputError
from ...ontology.names import counted, printable
from ..options.proofs import VerifyOptions
from ..options.writes import Attribution
from .database import describe_lag
from .options import JsonOption, ProjectOption, local_project, open_store, with_options
from .outcome import FailedError
from .output import print_json, warn, with_remainder
from .proving import check_proof

app = typer.Typer()

BundleArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="The bundle. A name that ends in .gz means gzip.")
]


@app.command(
    epilog="Example: ontopin verify --checkpoint checkpoint.json --public-key audit.key.pub"
)
@with_options
def verify(
    head: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="A head hash noted earlier, which the chain must hold."),
    ] = None,
    proof: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Check only this proof, which needs no project."),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[VerifyOptions],
) -> None:
    """Recompute every hash, and compare the live graph with the ledger."""
    if proof and (head or "checkpoint" in options):
        problem = "a proof is checked by itself, and not against a store."
        raise InputError(problem, hint="Leave out --head and --checkpoint.", code="bad-argument")
    if proof:
        return check_proof(proof, options.get("public_key"), as_json)
    with open_store(project) as store:
        result = store.verify(head, **options)
    if as_json:
        print_json(result)
    else:
        for line in _listed(result.problems, result.problem_count):
            print(line)
        checked = counted(result.head, "commit"), _entries(result.entries)
        verdict = "Verified" if result.ok else f"{counted(result.problem_count, 'problem')} in"
        print(f"{verdict} {' and '.join(checked)}.")
        _print_head(result.head_hash)
        if result.ok and "checkpoint" in options:
            print("History is as the checkpoint signed it, and no later commit is dated before it.")
        if lag := describe_lag(result.graph_commit, result.graph_lag):
            print(f"The live graph {lag}. `ontopin db catch-up` brings it level.")
    if not result.ok:
        is_all_listed = len(result.problems) == result.problem_count
        hint = None
        if is_all_listed and all(p.check in ("vertex", "edge") for p in result.problems):
            hint = "The ledger's hashes hold. `ontopin db rebuild` makes the live graph match it."
        faults = [Fault(str(problem), code=problem.check) for problem in result.problems]
        raise FailedError("the store does not verify.", hint=hint, code="damaged", faults=faults)
    return None


@app.command(epilog="Example: ontopin export backup.jsonl.gz")
def export(
    file: BundleArgument,
    since: Annotated[
        int, typer.Option(metavar="COMMIT", ge=0, help="Only the commits after this one.")
    ] = 0,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Write the ledger, with its commits and catalogs, to one file. This is the backup."""
    with local_project(project, "export").open() as store:
        result = store.export_bundle(file, since)
    if as_json:
        print_json(result)
    else:
        commits = counted(result.commits, "commit")
        print(f"Exported {commits} and {_entries(result.entries)}, up to commit {result.head}.")
        _print_head(result.head_hash)


@app.command("import", epilog="Example: ontopin import backup.jsonl.gz")
@with_options
def import_(
    file: BundleArgument,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[Attribution],
) -> None:
    """Check a bundle, then restore it exactly or, into a store with other history, merge it."""
    with local_project(project, "import").open() as store:
        result = store.import_bundle(file, **options)
    for warning in result.warnings:
        warn(warning)
    if as_json:
        print_json(result)
        return
    for line in _listed(result.conflicts, result.conflict_count):
        print(f"conflict: {line}")
    verb = "Restored" if result.mode == "restore" else "Merged"
    conflicts = counted(result.conflict_count, "conflict")
    print(f"{verb} {_entries(result.added)}; {result.skipped:,} skipped, {conflicts}.")
    if result.erased:
        print(f"Erased {counted(result.erased, 'version')}, as the bundle's store had.")
    _print_head(result.head_hash)


def _listed(items: Sequence[object], count: int) -> list[str]:
    return with_remainder([printable(str(item)) for item in items], count)


def _print_head(head_hash: str | None) -> None:
    if head_hash:
        print(f"Head hash: {printable(head_hash)}")


def _entries(count: int) -> str:
    return counted(count, "entry", "entries")
