"""The port for a run's scratch space, so that memory does not grow with the input."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from ...ontology.errors import Fault
from ..ledger.identity import Name
from ..ledger.records import Claim, Incoming, Rejection, Sighting


class Waiting(NamedTuple):
    """A record that cannot be read until these identity hashes and aliases are looked up."""

    position: int
    incoming: Incoming
    hashes: tuple[str, ...]
    aliases: tuple[str, ...]


class Renaming(NamedTuple):
    """The claims that were read as about the element with this `key` are about `element`."""

    key: str
    element: Name
    was: Name | None = None
    """The element that has the earlier statements of these rows."""
    via: tuple[str, ...] = ()
    """What a claim that refers to them must have in its own `via`."""
    is_judged: bool = False
    is_rejected: bool = False


class Stage(Protocol):
    """One thread uses it, for one run. A record is named by its position in the input."""

    def add(self, claims: Iterable[Claim]) -> None:
        """All claims are added before any is put in order or removed."""
        ...

    def claims(self, identity_hashes: Collection[str]) -> dict[str, list[Claim]]:
        """Each element's claims, in the order of the input. One that has none is left out."""
        ...

    def claims_at(self, positions: Collection[int]) -> dict[int, Claim]: ...

    def element_count(self) -> int: ...

    def in_order(self) -> Iterator[dict[str, list[Claim]]]:
        """The elements a batch at a time, each after those that it binds or derives from."""
        ...

    def sight(self, sightings: Sequence[Sighting]) -> None: ...

    def sightings(self, identity_hashes: Collection[str]) -> dict[str, Sighting]: ...

    def with_aliases(self, aliases: Collection[str]) -> set[str]:
        """The identity hashes of the relators that were added under these aliases."""
        ...

    def postpone(self, waiting: Sequence[Waiting]) -> None: ...

    def take_postponed(self) -> Iterator[list[Waiting]]:
        """Hand over, a few at a time, all that has been postponed so far."""
        ...

    def reject(self, position: int, record: object, faults: Sequence[Fault]) -> None:
        """Note faults of a record, beside any that it has. Its claim stays until it is removed."""
        ...

    def remove_rejected(self) -> list[Claim]:
        """Take a few of the rejected records' claims out of the run, and return them."""
        ...

    def dependents(self, identity_hashes: Collection[str]) -> set[str]:
        """The elements whose claims bind, link to or derive from any of these."""
        ...

    def shared_aliases(self, aliases: Collection[str]) -> set[str]:
        """Those of the aliases that several of the run's relators have."""
        ...

    def aliases_left_out(self, aliases: Collection[str]) -> set[str]:
        """Those of the aliases that belong to records which the run has left out."""
        ...

    def rename(self, renamings: Sequence[Renaming]) -> None:
        """Note them, in place of any with the same keys. The claims stay as they are."""
        ...

    def renamings(self, keys: Collection[str]) -> dict[str, Renaming]: ...

    def renamed_alike(self) -> list[list[str]]:
        """The keys of each group of renamings that give the same element."""
        ...

    def rewrite(self, rewritten: Callable[[Sequence[Claim]], Iterable[Claim]]) -> None:
        """Replace all the claims, a batch at a time. Their positions must stay."""
        ...

    def left_out(self) -> Iterator[Sighting]:
        """Those so far of the records that the run goes on without."""
        ...

    def without_claims(self, identity_hashes: Collection[str]) -> list[str]:
        """Those of the elements that have none."""
        ...

    def remark(self, remarks: Sequence[tuple[str, Fault]]) -> None:
        """Note a warning on each of these elements. Each keeps only its first of a code."""
        ...

    def forget_remarks(self, identity_hashes: Collection[str]) -> None: ...

    def remark_count(self, code: str) -> int: ...

    def remarks(self, most_examples: int) -> Iterator[tuple[int, list[Fault]]]:
        """For each code, how many elements have a remark, and the first remarks."""
        ...

    def take_rejections(self) -> Iterator[Rejection]:
        """Hand over the rejections so far, in the order of the input."""
        ...
