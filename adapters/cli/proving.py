"""The commands that sign, `checkpoint` and `prove`, and what `verify --proof` prints."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import orjson
import typer
from pydantic import BaseModel

from ...ontology.names import counted, local_name, printable
from ..api.proving import verify_proof
from ..options.proofs import ProveOptions, SigningOptions
from ..options.values import FilePath
from .options import JsonOption, ProjectOption, ReferenceArgument, open_store, with_options
from .outcome import FailedError
from .output import print_json, say, write_lines

if TYPE_CHECKING:
    from ...pinning.proofs.documents import Proof, ProvedRow

app = typer.Typer()


@app.command(epilog="Example: ontopin checkpoint --key audit.key --output checkpoint.json")
@with_options
def checkpoint(
    as_json: JsonOption = False, project: ProjectOption = None, **options: Unpack[SigningOptions]
) -> None:
    """Sign the ledger as it is now. If there is no key, make it and FILE.pub."""
    key = options.get("key")
    is_new = key and not Path(key).exists()
    with open_store(project) as store:
        signed = store.checkpoint(**options)
    if is_new:
        say(f"Made the private key {key}. Keep it safe, and hand out {key}.pub.")
    _print_document(signed, as_json, options)
    say(f"Signed {counted(signed.tree_size, 'version')}, up to commit {signed.head}.")


@app.command(epilog="Example: ontopin prove Person/dana --key audit.key --output proof.json")
@with_options
def prove(
    reference: ReferenceArgument,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[ProveOptions],
) -> None:
    """Prove one version to somebody who has only the public key."""
    with open_store(project) as store:
        proof = store.prove(reference, **options)
    _print_document(proof, as_json, options)
    lack = ", without its erased values" if proof.erased_at else ""
    say(f"Proved version {proof.version.version} of {proof.version.element}{lack}.")


def check_proof(file: Path, public_key: FilePath | None, as_json: bool) -> None:
    result = verify_proof(file, public_key=public_key)
    if as_json:
        print_json(result)
    elif result.proof:
        print("\n".join(map(printable, _described(result.proof))))
    if not result.ok:
        problem = f"{file}: the proof is refused, because {result.problem}."
        hint = "Check that the public key is the signer's, and ask for the proof again."
        raise FailedError(problem, hint=hint, code="bad-proof")


def _print_document(document: BaseModel, as_json: bool, options: SigningOptions) -> None:
    """Not with `print_json`, which would add the command's warnings to what is signed."""
    if as_json or not options.get("output"):
        write_lines([document.model_dump_json(indent=None if as_json else 2).encode()])


def _described(proof: "Proof") -> Iterator[str]:
    version, signed = proof.version, proof.checkpoint
    yield f"Verified version {version.version} of {version.element}."
    yield f"Recorded at {version.recorded_at} by {version.agent}, in commit {version.commit}."
    interval = f"from {version.valid_from or '...'} to {version.valid_to or '...'}"
    yield f"  {version.operation}: {', '.join(map(local_name, version.types))}, {interval}"
    if version.state:
        yield f"  state: {version.state}"
    yield from (f"  {role}: {participant}" for role, _, participant in version.roles)
    yield from (f"  {name}: {orjson.dumps(v).decode()}" for name, v in proof.properties.items())
    if proof.erased_at:
        yield f"Its values were erased at {proof.erased_at}."
    yield from map(_said, (*version.rows, *proof.earlier_rows))
    yield f"The checkpoint of {signed.time} has it, with the root {signed.root_hash}."


def _said(row: "ProvedRow") -> str:
    parts = [
        f"Said by {row.agent}",
        row.on_behalf_of and f"for {row.on_behalf_of}",
        row.feed and f"in the feed {row.feed}",
        row.file and f"in {row.file}{f':{row.line}' if row.line else ''}",
        row.file_sha256 and f"(SHA-256 {row.file_sha256})",
    ]
    names = "" if row.properties is None else f": {', '.join(map(local_name, row.properties))}"
    return f"{' '.join(filter(None, parts))}{names}."
