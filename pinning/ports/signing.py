"""The ports for the two halves of a key pair."""

from typing import Protocol


class Signer(Protocol):
    def sign(self, data: bytes, /) -> bytes: ...


class Verifier(Protocol):
    def accepts(self, signature: bytes, data: bytes, /) -> bool: ...
