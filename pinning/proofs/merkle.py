"""The Merkle tree of RFC 9162, section 2.1, with SHA-256."""

from collections.abc import Iterable, Sequence
from hashlib import sha256


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\x00" + leaf).digest()


def _parent(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Frontier:
    """A tree that grows, and keeps only the roots of its complete subtrees.

    With 11 leaves, it keeps the roots over 8, 2 and 1 of them.
    """

    def __init__(self, hashes: Iterable[bytes] = ()) -> None:
        self.size = 0
        self._roots: list[bytes] = []
        self.extend(hashes)

    def extend(self, hashes: Iterable[bytes]) -> None:
        for node in hashes:
            self.size += 1
            carries = self.size
            while carries % 2 == 0:
                node, carries = _parent(self._roots.pop(), node), carries // 2
            self._roots.append(node)

    def root(self) -> bytes:
        *others, root = self._roots or [sha256().digest()]
        for left in reversed(others):
            root = _parent(left, root)
        return root


def inclusion_path(hashes: Sequence[bytes], index: int) -> list[bytes]:
    """The siblings of one of the hashes and of its ancestors, from the bottom up."""
    if len(hashes) == 1:
        return []
    cut = _largest_power_of_two_below(len(hashes))
    left, right = hashes[:cut], hashes[cut:]
    if index < cut:
        return [*inclusion_path(left, index), Frontier(right).root()]
    return [*inclusion_path(right, index - cut), Frontier(left).root()]


def root_by_path(leaf: bytes, index: int, size: int, path: Sequence[bytes]) -> bytes | None:
    """`None` if the path is not of the length that this place in a tree of this size calls for."""
    if not 0 <= index < size or (size == 1) == bool(path):
        return None
    if size == 1:
        return leaf
    cut, (*rest, sibling) = _largest_power_of_two_below(size), path
    if index < cut:
        left = root_by_path(leaf, index, cut, rest)
        return left and _parent(left, sibling)
    right = root_by_path(leaf, index - cut, size - cut, rest)
    return right and _parent(sibling, right)


def _largest_power_of_two_below(count: int) -> int:
    return 1 << (count - 1).bit_length() - 1
