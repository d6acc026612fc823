"""What each source said about an element, from `blame` and `conflicts`, arranged for a page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.names import is_iri, local_name
from ...pinning.feeds.reports import Conflict, OtherValue
from ...pinning.feeds.wording import EXISTS_LABEL, label_of
from ...pinning.ledger.display import role_labels
from ...pinning.ledger.entries import Entry
from ...pinning.ledger.payload import each, stored_field
from ...pinning.read.blame import Blame
from ...pinning.read.ledger import Ledger
from .cards import VALUES_SHOWN, Value, members_of, value_of

MOST_VALUES = 50


class Saying(NamedTuple):
    """The values that one row, or one pin, gave to one property or role."""

    values: list[Value]
    """Empty if they have been erased."""
    blame: Blame | None


class ShownMember(NamedTuple):
    """A property, a role or the state, with what each source said of it."""

    name: str
    held: list[Saying]
    """Empty if a correction has taken the value away, or it has been erased."""
    left_out: int
    others: list[Saying]
    is_corrected: bool

    def links(self) -> Iterator[str]:
        yield from _links(saying.values for saying in self.held)
        yield from _links(saying.values[:VALUES_SHOWN] for saying in self.others)


class ShownConflict(NamedTuple):
    name: str
    values: list[Value]
    feed: str | None
    others: list[tuple[OtherValue, list[Value]]]

    def links(self) -> Iterator[str]:
        every = self.values, *(values for _, values in self.others)
        return _links(values[:VALUES_SHOWN] for values in every)


def members_with_sources(
    entry: Entry, blames: Sequence[Blame], conflicts: Iterable[Conflict], ledger: Ledger
) -> list[ShownMember]:
    """`blames` are the lines of `blame --all` at a time when the entry holds."""
    labels = role_labels(binding.role_name for binding in entry.content.roles)
    credits = {
        (labels.get(line.name, line.name), *value_of(line.value)[:2]): line
        for line in blames
        if line.outcome == "holds"
    }
    others: defaultdict[str, list[Blame]] = defaultdict(list)
    for line in blames:
        if line.outcome != "holds":
            others[labels.get(line.name, line.name)].append(line)
    corrected = {labels.get(c.name, c.name) for c in conflicts if c.feed is None}

    def member(name: str, name_today: str, values: list[Value]) -> ShownMember:
        held = [(credits.get((name, *value[:2])), [value]) for value in values[:MOST_VALUES]]
        lines = sorted(others.pop(name_today, ()), key=lambda line: line.outcome != "lost")
        return ShownMember(
            name,
            _sayings(held),
            len(values[MOST_VALUES:]),
            _sayings((line, _values_in(line.value)) for line in lines),
            name_today in corrected,
        )

    stored = members_of(entry, ledger)
    members = [member(name, _name_today(name, entry, ledger), values) for name, values in stored]
    return members + [member(name, name, []) for name in [*others]]


def shown_conflict(conflict: Conflict) -> ShownConflict:
    name, values = conflict.name, _values_in
    if name == EXISTS_LABEL:
        name, values = "existence", _presence
    others = [(other, values(other.value)) for other in conflict.others]
    return ShownConflict(name, values(conflict.value), conflict.feed, others)


def conflict_about(
    fact: str, conflicts: Iterable[Conflict], catalog: Catalog
) -> ShownConflict | None:
    """For the types and for existence, which `blame` leaves out."""
    label = label_of(fact, {}, catalog)
    return next((shown_conflict(each) for each in conflicts if each.name == label), None)


def fact_label(name: str, catalog: Catalog) -> str:
    """The name of a property, a role, the types or the state, apart from any element."""
    return local_name(label_of(name, {}, catalog) if name.startswith("@") else name)


def _name_today(name: str, entry: Entry, ledger: Ledger) -> str:
    """A version keeps the names that it was stored with, and rows are read under today's."""
    catalog, types = ledger.catalog, entry.content.types
    if not catalog.renames or name not in entry.content.payload.values():
        return name
    iri = ledger.catalog_of(entry).layout(*types).field(name).property.iri
    return stored_field(catalog.layout(*types), catalog.renames.current(iri)).name


def _sayings(said: Iterable[tuple[Blame | None, list[Value]]]) -> list[Saying]:
    """Neighbouring values from the same row are told together."""

    def row(line: Blame | None) -> tuple[object, ...] | None:
        return line and (line.commit, line.feed, line.file, line.line, line.outcome)

    groups = (list(group) for _, group in groupby(said, lambda pair: row(pair[0])))
    return [Saying([v for _, values in group for v in values], group[0][0]) for group in groups]


def _values_in(encoded: Any) -> list[Value]:
    """An erased value is `None`. Text that is an IRI becomes a link only if that is pinned."""
    items = (item for item in each(encoded) if item is not None)
    return [value_of(item, isinstance(item, str) and is_iri(item)) for item in items]


def _presence(is_present: Any) -> list[Value]:
    return [Value("present" if is_present else "ended")]


def _links(lists: Iterable[Sequence[Value]]) -> Iterator[str]:
    return (value.iri for values in lists for value in values if value.iri)
