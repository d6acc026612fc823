"""Tells damage from what only looks like it while others write.

A commit that lands or is removed between two reads looks like damage. A run that is tried again
gives its commits the same numbers, so the same false damage can be seen many times in a row.
"""

from collections.abc import Callable, Collection, Iterable
from typing import TypeAlias

from ..ports.inspection import Damage, Inspector

Look: TypeAlias = Callable[[Collection[str]], Iterable[tuple[str, Damage]]]
"""Checks what has these keys, and gives each problem with its key."""

_STILL_LOOKS = 2
_MOST_LOOKS = 30  # Real damage must be reported even if the writers never rest.


def confirmed(inspector: Inspector, look: Look, keys: Collection[str]) -> list[Damage]:
    """The problems that every look finds, until enough were made while no writer moved."""
    if not (suspected := list(look(keys))):
        return []
    moves, still_looks = inspector.moves(), 0
    for _ in range(_MOST_LOOKS):
        inspector.pause()
        again = set(look({key for key, _ in suspected}))
        suspected = [found for found in suspected if found in again]
        earlier_moves, moves = moves, inspector.moves()
        still_looks = still_looks + 1 if moves == earlier_moves else 0
        if not suspected or still_looks == _STILL_LOOKS:
            break
    return [problem for _, problem in suspected]
