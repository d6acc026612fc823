"""Changed values, as `history` and `diff` show them to people."""

from collections.abc import Iterable, Iterator, Sequence

import orjson

from ...ontology.names import cut, local_name
from ...pinning.model.identity import short_reference
from ...pinning.read.differences import ValueChange
from .output import print_table

_LONGEST_VALUE = 200


def print_changes(
    header: Sequence[str],
    groups: Iterable[tuple[Sequence[object], Sequence[ValueChange]]],
    namespace: str,
) -> None:
    """A row for each group's first change, with its other changes beneath."""

    def rows() -> Iterator[Sequence[object]]:
        for cells, changes in groups:
            first, *others = [_change_text(change, namespace) for change in changes] or [""]
            yield *cells, first
            blanks = [""] * len(cells)
            yield from ((*blanks, text) for text in others)

    print_table((*header, "changes"), rows())


def value_text(value: object, namespace: str) -> str:
    match value:
        case str(text) | {"@id": str(text)}:
            return short_reference(text, namespace)
        case {"@value": str(text), "@language": str(language)}:
            return f"{text} @{language}"
        case {"@value": str(text), "@type": str(datatype)}:
            return f"{text} ({local_name(datatype)})"
        case _:
            return orjson.dumps(value).decode()


def _change_text(change: ValueChange, namespace: str) -> str:
    before, after = (
        [local_name(str(v)) if change.part == "type" else value_text(v, namespace) for v in values]
        for values in (change.before, change.after)
    )
    name = local_name(change.name)
    if not before:
        return f"{name}: {_joined(after)}"
    old, new = set(before), set(after)
    if len(before) > 1 and after and old != new:
        removed = [f"-{value}" for value in before if value not in new]
        added = [f"+{value}" for value in after if value not in old]
        return f"{name}: {_joined(removed + added)}"
    return f"{name}: {_joined(before)} -> {_joined(after) if after else '(none)'}"


def _joined(values: Iterable[str]) -> str:
    return cut(", ".join(values), _LONGEST_VALUE)
