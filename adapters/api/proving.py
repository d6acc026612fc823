"""The methods that sign checkpoints and proofs, and the check of a proof, which needs no store."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, Unpack

from pydantic import BaseModel

from ...pinning.read.ledger import Ledger
from ..options.calls import checked
from ..options.proofs import Document, ProveOptions, PublicKeyOptions, SigningOptions, file_in
from ..options.values import Reference
from .base import StoreBase

if TYPE_CHECKING:
    from ...pinning.ports.signing import Signer
    from ...pinning.proofs.checking import ProofVerification
    from ...pinning.proofs.documents import Checkpoint, Proof
    from ...pinning.proofs.signing import Notary

_Signed = TypeVar("_Signed", bound=BaseModel)


class Proving(StoreBase):
    @checked
    def checkpoint(self, **options: Unpack[SigningOptions]) -> "Checkpoint":
        """Sign the last commit's hash, the time, and the root of a Merkle tree over all versions.

        If there is no file `key`, it makes one that only you can read, and the public key beside
        it, with .pub added. It waits for a run that is being written.

        Raises:
            InputError: The key cannot be used, or the ledger is damaged.
        """
        from ..proofs.keys import private_key_made_if_missing

        key = private_key_made_if_missing(file_in(options, "key"))
        turn = self._pinner.gate.turn(self._stamp("checkpoint", {}))
        return self._signed(self._ledger, key, options, lambda notary: notary.checkpoint(turn))

    @checked
    def prove(self, reference: Reference, **options: Unpack[ProveOptions]) -> "Proof":
        """Make a proof that a version was recorded, which shows nothing else of the store.

        The version is the one that `get` gives. If it was erased, the proof lacks its values.

        Args:
            reference: The element, or the IRI of any of its versions.

        Raises:
            NotFoundError: The element was never pinned, or is absent then.
            InputError: The key cannot be used, or the ledger is damaged.
        """
        from ..proofs.keys import private_key

        key = private_key(file_in(options, "key"))
        times = options.get("valid_at"), options.get("known_at")

        def proof(ledger: Ledger) -> "Proof":
            return self._signed(ledger, key, options, lambda n: n.prove(reference, *times))

        return self._read(options, proof)

    def _signed(
        self,
        ledger: Ledger,
        key: "Signer",
        options: SigningOptions,
        sign: "Callable[[Notary], _Signed]",
    ) -> _Signed:
        from ...pinning.proofs.signing import Notary
        from ..proofs.documents import write_document

        ledger.head()
        with self._read_model.open_tree() as cache:
            document = sign(Notary(ledger, self._backend.inspector(), cache, key))
        if output := options.get("output"):
            write_document(document, Path(output))
        return document


@checked
def verify_proof(proof: Document, **options: Unpack[PublicKeyOptions]) -> "ProofVerification":
    """Check a proof with nothing but the public key. The result says whether it is `ok`.

    Args:
        proof: The file, or what `prove` returned.

    Raises:
        InputError: The proof is not JSON, or the key cannot be used.
    """
    from ...pinning.proofs.checking import verify_proof
    from ..proofs.documents import json_of
    from ..proofs.keys import PublicKey

    return verify_proof(json_of(proof), PublicKey(file_in(options, "public_key")))
