"""`verify --proof`, which needs no store, and what `verify --checkpoint` adds to `verify`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from pydantic import ValidationError, computed_field

from ...ontology.instants import instant_text, read_instant
from ..integrity.chain import UNREADABLE, StoredCommit
from ..ledger.canonical import sha256
from ..ledger.commits import Commit, Frozen
from ..ports.inspection import Damage
from ..ports.signing import Verifier
from .documents import Checkpoint, Proof
from .leaves import Leaves, seed_after, values_hash
from .merkle import Frontier, leaf_hash, root_by_path

_Document = TypeVar("_Document", Checkpoint, Proof)


class ProofVerification(Frozen):
    problem: str | None
    """Why the proof is refused."""
    proof: Proof | None
    """What has been proved. It is `None` if the proof is refused."""

    @computed_field
    @property
    def ok(self) -> bool:
        return self.problem is None


class _RefusalError(Exception):
    """Its text says why."""


def verify_proof(text: bytes, verifier: Verifier) -> ProofVerification:
    try:
        proof = _read(Proof, text, verifier)
        _check(proof, verifier)
    except _RefusalError as refusal:
        return ProofVerification(problem=str(refusal), proof=None)
    return ProofVerification(problem=None, proof=proof)


def _read(kind: type[_Document], text: bytes, verifier: Verifier) -> _Document:
    try:
        document = kind.model_validate_json(text)
    except ValidationError as error:
        first = min(error.errors(), key=lambda each: each["loc"] != ("format",))
        field = ".".join(map(str, first["loc"]))
        problem = f"it is not a {kind.__name__.lower()} ({field or 'text'}: {first['msg']})"
        raise _RefusalError(problem) from None
    if not document.is_signed_for(verifier):
        raise _RefusalError("it was changed after it was signed, or was signed with another key")
    return document


def _check(proof: Proof, verifier: Verifier) -> None:
    """The key's owner must not be able to prove what its own checkpoints do not hold."""
    checkpoint, version = proof.checkpoint, proof.version
    if not checkpoint.is_signed_for(verifier):
        raise _RefusalError("its checkpoint was changed, or was signed with another key")
    leaf, path = leaf_hash(version.canonical()), [*map(bytes.fromhex, proof.path)]
    root = root_by_path(leaf, proof.index, checkpoint.tree_size, path)
    if root != bytes.fromhex(checkpoint.root_hash):
        raise _RefusalError("its version is not in the tree that its checkpoint signs")
    if proof.erased_at is not None:
        if (proof.payload, proof.values_salt) != (None, None):
            raise _RefusalError("it has values, though it says that they were erased")
    elif values_hash(proof.values_salt or "", sha256(proof.payload or "")) != version.values_hash:
        raise _RefusalError("its values are not those that were recorded")


class CheckpointCheck:
    """Follows `verify` along the chain, and makes the tree again without any cache."""

    def __init__(self, text: bytes, verifier: Verifier, namespace: str) -> None:
        self._namespace = namespace
        self._checkpoint: Checkpoint | None = None
        self._refusal = ""
        try:
            self._checkpoint = _read(Checkpoint, text, verifier)
        except _RefusalError as refusal:
            self._refusal = f"the checkpoint is refused, because {refusal}"
        self._commits: dict[int, Commit] = {}
        self._seed: str | None = None
        self._tree = Frontier()
        self._last = 0

    def see(self, stored: StoredCommit) -> Iterator[Damage]:
        checkpoint, commit, self._last = self._checkpoint, stored.commit, stored.number
        if checkpoint is None or commit is None:
            return
        if stored.number <= checkpoint.head:
            self._commits[stored.number] = commit
            self._seed = seed_after(self._seed, commit)
            leaves = Leaves(commit, self._seed, self._namespace, self._commits.__getitem__)
            with suppress(*UNREADABLE):  # The root will then differ.
                self._tree.extend(leaves.hashes(stored.entries))
        elif commit.recorded_at < read_instant(checkpoint.time):
            fault = (
                f"it claims to have been recorded at {instant_text(commit.recorded_at)}, but the "
                f"checkpoint of {checkpoint.time} does not have it"
            )
            yield Damage("checkpoint", fault, stored.number)

    def conclude(self) -> Iterator[Damage]:
        if fault := self._fault():
            yield Damage("checkpoint", fault)

    def _fault(self) -> str | None:
        if (checkpoint := self._checkpoint) is None:
            return self._refusal
        head, tree = self._commits.get(checkpoint.head), self._tree
        if checkpoint.namespace != self._namespace:
            return f"the checkpoint is of a store with the namespace {checkpoint.namespace}"
        if self._last < checkpoint.head:
            return f"the checkpoint has {checkpoint.head} commits, so history was cut short"
        if (head and head.commit_hash) != checkpoint.head_hash:
            return f"commit {checkpoint.head} is not the checkpoint's, so history was rewritten"
        if (tree.size, tree.root().hex()) != (checkpoint.tree_size, checkpoint.root_hash):
            return f"the versions up to commit {checkpoint.head} are not those that were signed"
        return None
