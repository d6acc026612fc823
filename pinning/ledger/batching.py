"""Cutting a stream into lists that are bounded in length and in bytes."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def batches(
    items: Iterable[_Item],
    most_items: int | None,
    most_bytes: int = 0,
    size_of: Callable[[_Item], int] | None = None,
) -> Iterator[list[_Item]]:
    """With `size_of`, a batch stays within `most_bytes`, unless a single item is larger."""
    batch: list[_Item] = []
    batch_bytes = 0
    for item in items:
        size = size_of(item) if size_of else 0
        if batch and batch_bytes + size > most_bytes:
            yield batch
            batch, batch_bytes = [], 0
        batch.append(item)
        batch_bytes += size
        if len(batch) == most_items:
            yield batch
            batch, batch_bytes = [], 0
    if batch:
        yield batch
