"""The port for a run's scratch space, so that memory does not grow with the input."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Protocol

from ..model.entries import Element, History
from ..model.records import Candidate, Incoming, Rejection


class Sighting(NamedTuple):
    """An element that the run names, though its record is unfinished or was turned away."""

    identity_hash: str
    element: Element
    types: tuple[str, ...]


class Waiting(NamedTuple):
    """A record that cannot be read until these identity hashes and aliases are looked up."""

    position: int
    incoming: Incoming
    hashes: tuple[str, ...]
    aliases: tuple[str, ...]


class Stage(Protocol):
    """Used by one thread, for one run."""

    def add(self, candidates: Iterable[Candidate]) -> None: ...

    def candidates(self, identity_hashes: Collection[str]) -> dict[str, list[Candidate]]:
        """For those of the elements that have any, in the order of the input."""
        ...

    def identities(self, mentioning: str | None = None) -> Iterator[str]:
        """Of every candidate, or of those that bind or link to this identity hash."""
        ...

    def sight(self, sightings: list[Sighting]) -> None: ...

    def sightings(self, identity_hashes: Collection[str]) -> dict[str, Sighting]: ...

    def with_aliases(self, aliases: Collection[str]) -> set[str]:
        """The identity hashes of the relators that were added under these aliases."""
        ...

    def postpone(self, waiting: list[Waiting]) -> None: ...

    def take_postponed(self) -> Iterator[list[Waiting]]:
        """Hand over, a few at a time, all that has been postponed so far."""
        ...

    def reject(self, position: int, rejection: Rejection) -> None: ...

    def remove(self, candidate: Candidate) -> None:
        """Take a candidate out of the run. Its element, or else what refers to it, is suspect."""
        ...

    def take_suspects(self) -> list[str]:
        """The identity hashes of a few suspects, which then no longer are."""
        ...

    def take_rejections(self) -> Iterator[Rejection]:
        """Hand over those so far, in the order of the input."""
        ...

    def arrange(self, batch_size: int | None) -> int:
        """Cut the elements into batches, each after those that it binds or derives from."""
        ...

    def batch(self, number: int) -> dict[str, list[Candidate]]:
        """Numbered from 0."""
        ...

    def keep(self, number: int, histories: dict[str, History], unchanged: int) -> None:
        """Note what checking a batch found: the histories of the elements that will change."""
        ...

    def kept(self, number: int) -> tuple[dict[str, History], int]: ...
