"""Changed values, as `history` and `diff` show them to people."""

from collections.abc import Iterable, Iterator, Sequence

import orjson

from ...ontology.names import cut, local_name
from ...pinning.read.differences import Difference, ValueChange
from ...pinning.read.display_names import DisplayNames
from .output import print_table, when

_LONGEST_VALUE = 200


def print_changes(
    header: Sequence[str], groups: Iterable[tuple[Sequence[object], Sequence[str]]]
) -> None:
    """A row for each group's first change, with its other changes beneath."""

    def rows() -> Iterator[Sequence[object]]:
        for cells, changes in groups:
            first, *others = changes or [""]
            yield *cells, first
            blanks = [""] * len(cells)
            yield from ((*blanks, text) for text in others)

    print_table((*header, "changes"), rows())


def print_differences(differences: Iterable[Difference], names: DisplayNames) -> None:
    def iris_of(difference: Difference) -> list[str]:
        return [difference.ontology_iri, *iris_in_changes(difference.changes)]

    def group(difference: Difference) -> tuple[Sequence[object], Sequence[str]]:
        cells = (
            names(difference.ontology_iri),
            difference.interval or difference.change,
            when(difference.valid_from),
            when(difference.valid_to),
        )
        if difference.interval == "shortened":
            return cells, [f"does not hold {_period(difference)}"]
        return cells, [change_text(change, names) for change in difference.changes]

    header = "element", "change", "valid from", "valid to"
    print_changes(header, map(group, names.loading(differences, iris_of)))


def iris_in_changes(changes: Iterable[ValueChange]) -> Iterator[str]:
    return iris_in(value for change in changes for value in (*change.before, *change.after))


def iris_in(values: Iterable[object]) -> Iterator[str]:
    """The values that `value_text` would look for a name for."""
    for value in values:
        match value:
            case str(text) | {"@id": str(text)}:
                yield text
            case _:
                pass


def value_text(value: object, names: DisplayNames) -> str:
    match value:
        case str(text) | {"@id": str(text)}:
            return names(text)
        case {"@value": str(text), "@language": str(language)}:
            return f"{text} @{language}"
        case {"@value": str(text), "@type": str(datatype)}:
            return f"{text} ({local_name(datatype)})"
        case _:
            return orjson.dumps(value).decode()


def change_text(change: ValueChange, names: DisplayNames) -> str:
    if change.part == "erasure":
        return f"values {change.after[0]}" if change.after else f"earlier values {change.before[0]}"
    before, after = (
        [local_name(str(v)) if change.part == "type" else value_text(v, names) for v in values]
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


def _period(difference: Difference) -> str:
    start, end = difference.valid_from, difference.valid_to
    if start and end:
        return f"from {when(start)} to {when(end)}"
    return f"from {when(start)} on" if start else f"until {when(end)}"


def _joined(values: Iterable[str]) -> str:
    return cut(", ".join(values), _LONGEST_VALUE)
