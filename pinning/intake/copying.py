"""A caller's record as it is now, safe from whatever the caller does to its objects next."""

from collections.abc import Mapping
from typing import Any, cast

from ..ledger.limits import MAX_NESTING

# Each level of nesting may be an object and a list. A record that goes deeper is refused.
_DEEPEST = 2 * MAX_NESTING + 8


def copy_of(record: object) -> object:
    """Any kind of mapping becomes a dict. What is not a container is shared, not copied."""
    copies: dict[int, tuple[object, object]] = {}

    def copied(value: Any, depth: int) -> object:
        if type(value) is str or depth > _DEEPEST:
            return value
        if known := copies.get(id(value)):
            return known[1]
        copy: object
        if isinstance(value, Mapping):
            items = cast("Mapping[object, object]", value).items()
            copy = {key: copied(item, depth + 1) for key, item in items}
        elif isinstance(value, list | tuple):
            members = [copied(item, depth + 1) for item in cast("list[object]", value)]
            copy = members if isinstance(value, list) else tuple(members)
        elif isinstance(value, set):
            copy = set(cast("set[object]", value))
        else:
            return value
        copies[id(cast(object, value))] = cast(object, value), copy
        return copy

    return copied(record, 0)
