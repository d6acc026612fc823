"""The port for the gate's scratch space: the revisions that are planned and not yet committed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

from ..ledger.entries import Revision


class Plans(Protocol):
    """A queue with one place for each element. One thread uses it, for one request."""

    def __len__(self) -> int: ...

    def put(self, revisions: Sequence[Revision]) -> None:
        """Each replaces its element's plan. An empty one leaves the element with none."""
        ...

    def get(self, identity_hashes: Collection[str]) -> dict[str, Revision]: ...

    def identities(self, mentioning: str | None = None) -> Iterable[str]:
        """The identity hashes of all plans, or of those that bind or link to this one."""
        ...

    def batches(
        self, most_elements: int | None, most_bytes: int, skip: int = 0
    ) -> Iterator[list[Revision]]:
        """The plans from the front of the queue, without the first `skip`."""
        ...

    def pop(self, count: int) -> None:
        """Take `count` plans from the front, because they have been committed. From then on,
        the queue is only counted and read in batches."""
        ...

    def clear(self) -> None: ...
