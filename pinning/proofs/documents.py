"""Checkpoints and proofs, as the JSON that is signed. docs/storage.md defines every field."""

from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import ConfigDict, Field

from ..ledger.canonical import MAX_SAFE_INTEGER, canonical_json
from ..ledger.commits import Frozen
from ..ledger.entries import Operation
from ..ports.signing import Signer, Verifier

_Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
_Count = Annotated[int, Field(ge=0, le=MAX_SAFE_INTEGER)]


class _Exact(Frozen):
    """No field has a default and no value is converted, so one text stands for one meaning."""

    model_config = ConfigDict(strict=True)

    def canonical(self) -> bytes:
        return canonical_json(self.model_dump(exclude={"signature"}))


class _Signed(_Exact):
    signature: Annotated[str, Field(pattern="^[0-9a-f]{128}$")]
    """Ed25519, over the canonical JSON of the other fields."""

    @classmethod
    def signed(cls, signer: Signer, **fields: object) -> Self:
        signature = signer.sign(canonical_json(fields)).hex()
        return cls.model_validate_json(canonical_json(fields | {"signature": signature}))

    def is_signed_for(self, verifier: Verifier) -> bool:
        return verifier.accepts(bytes.fromhex(self.signature), self.canonical())


class Checkpoint(_Signed):
    """Says that at `time`, the ledger ended with the commit `head`, and what its versions were."""

    format: Literal["ontopin-checkpoint-1"]
    namespace: str
    head: _Count
    head_hash: _Hash | None
    time: str
    tree_size: _Count
    """How many versions there were."""
    root_hash: _Hash


class ProvedRow(_Exact):
    """Who said some of a version's values, and in which row of input."""

    agent: str
    on_behalf_of: str | None
    activity: str
    recorded_at: str
    feed: str | None
    file: str | None
    file_sha256: _Hash | None
    line: _Count | None
    sources: tuple[str, ...]
    """The IRIs that the run gave as its grounds, besides files and elements."""
    properties: tuple[str, ...] | None
    """The IRIs of the properties that the row gave, unless it gave them all."""


class ProvedVersion(_Exact):
    """A leaf of the tree."""

    element: str
    id: str | None
    version: _Count
    operation: Operation
    types: tuple[str, ...]
    state: str | None
    roles: tuple[tuple[str, _Count, str], ...]
    valid_from: str | None
    valid_to: str | None
    commit: _Count
    recorded_at: str
    agent: str
    activity: str
    schema_version: _Hash
    rows: tuple[ProvedRow, ...]
    values_hash: _Hash
    salt: _Hash


class Proof(_Signed):
    """Shows that one version was recorded, to somebody who has only the public key."""

    format: Literal["ontopin-proof-1"]
    version: ProvedVersion
    payload: str | None
    """The version's values as JSON text, unless they have been erased."""
    values_salt: _Hash | None
    erased_at: str | None
    earlier_rows: tuple[ProvedRow, ...]
    """The rows of the values that the version only carried over, as a patch or a migration does."""
    index: _Count
    path: tuple[_Hash, ...]
    checkpoint: Checkpoint

    @property
    def properties(self) -> dict[str, Any]:
        """The values in `payload`."""
        return orjson.loads(self.payload or "{}")
