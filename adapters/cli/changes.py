"""Changed values, as `history` and `diff` show them to people."""

from collections.abc import Iterable, Iterator, Sequence

import orjson

from ...ontology.names import local_name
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
            yield from ((*[""] * len(cells), text) for text in others)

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
        return f"{name}: {_cut(', '.join(after))}"
    if len(before) > 1 and after and (old := set(before)) != (new := set(after)):
        marked = [f"-{v}" for v in before if v not in new] + [
            f"+{v}" for v in after if v not in old
        ]
        return f"{name}: {_cut(', '.join(marked))}"
    return f"{name}: {_cut(', '.join(before))} -> {_cut(', '.join(after)) if after else '(none)'}"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."
