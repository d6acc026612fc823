"""The port for the gate's scratch space: the revisions that are planned and not yet committed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

from ..ledger.entries import Revision


class Plans(Protocol):
    """A queue with one place for each element. Used by one thread, for one request."""

    def __len__(self) -> int: ...

    def put(self, revisions: Sequence[Revision]) -> None:
        """Each replaces its element's plan, unless that has been committed. An empty one leaves
        the element with none."""
        ...

    def get(self, identity_hashes: Collection[str]) -> dict[str, Revision]: ...

    def identities(self, mentioning: str | None = None) -> Iterable[str]:
        """Of every plan, or of those that bind or link to this identity hash."""
        ...

    def batches(
        self, most_elements: int | None, most_bytes: int, skip: int = 0
    ) -> Iterator[list[Revision]]:
        """From the front of the queue, past the first `skip`."""
        ...

    def pop(self, identity_hashes: Sequence[str]) -> None:
        """These have been committed: some from the front, in order, and then any others."""
        ...

    def clear(self) -> None: ...
