"""What changed between two versions, two commits or two times, down to the property and role."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

from pydantic import AwareDatetime, JsonValue

from ...ontology.errors import InputError
from ..model.batching import batches
from ..model.canonical import canonical_json
from ..model.commits import Frozen
from ..model.elements import PinnedElement, as_write
from ..model.entries import FUTURE, PAST, Entry, History, Write, moment
from ..model.payload import each
from ..model.timeline import Stretch, Timeline, believed, known_by
from .ledger import KnownAt, Ledger, Point, Time, micros

Axis: TypeAlias = Literal["known", "valid"]
Part: TypeAlias = Literal["type", "state", "property", "role"]


class ValueChange(Frozen):
    """All the values of one property or role, or the types or the state, before and after."""

    part: Part
    name: str
    before: tuple[JsonValue, ...]
    after: tuple[JsonValue, ...]


class Difference(Frozen):
    """How one element differs. `before` and `after` are the IRIs of the versions compared."""

    ontology_iri: str
    change: Literal["added", "removed", "changed"]
    valid_from: AwareDatetime | None
    valid_to: AwareDatetime | None
    before: str | None
    after: str | None
    changes: tuple[ValueChange, ...]


def changes_between(
    before: PinnedElement | None, after: PinnedElement | None
) -> tuple[ValueChange, ...]:
    """`None`, an `end` and a `retract` each stand for an element that is absent."""
    old, new = _parts(before), _parts(after)
    return tuple(
        ValueChange(part=key[0], name=key[1], before=old.get(key, ()), after=new.get(key, ()))
        for key in old | new
        # As JSON, since Python takes 1 for True.
        if canonical_json(old.get(key)) != canonical_json(new.get(key))
    )


def changes_by_version(history: Sequence[PinnedElement]) -> list[tuple[ValueChange, ...]]:
    """What each version changed of what had been believed at its start, or else of the last one."""
    timeline = Timeline[Write]()
    versions: dict[int, PinnedElement] = {}
    last_assertion: PinnedElement | None = None
    changes: list[tuple[ValueChange, ...]] = []
    for version in history:
        write = as_write(version)
        held = None if write.operation == "retract" else timeline.at(write.valid_from)
        replaced = versions[id(held.entry)] if held else last_assertion
        changes.append(changes_between(replaced, version))
        timeline.lay(write)
        versions[id(write)] = version
        if write.operation != "end":
            last_assertion = version if write.operation == "assert" else None
    return changes


def diff(
    ledger: Ledger,
    start: KnownAt,
    end: KnownAt,
    *,
    axis: Axis = "known",
    valid_at: Time | None = None,
    known_at: KnownAt | None = None,
) -> Iterator[Difference]:
    """Stream the differences, by identity hash and then by valid time."""
    if axis not in ("known", "valid"):
        raise InputError("axis is known or valid.")
    if axis == "valid":
        if valid_at is not None:
            raise InputError("FROM and TO are the valid times here.", hint="Leave out --valid-at.")
        known = ledger.point(None, known_at).known
        points = Point(micros(str(start), "from"), known), Point(micros(str(end), "to"), known)
        return (found for h in ledger.scan() for found in _at_points(ledger, h, *points))
    if known_at is not None:
        raise InputError(
            "FROM and TO are the known times here.",
            hint="Leave out --known-at, or add --axis valid.",
        )
    old, new = ledger.point(valid_at, start, "from"), ledger.point(valid_at, end, "to")
    compare = _across_time if valid_at is None else _at_points
    histories = in_batches(ledger, touched_between(ledger, old.known, new.known))
    return (found for batch in histories for h in batch for found in compare(ledger, h, old, new))


def touched_between(ledger: Ledger, one: int, other: int) -> set[str]:
    """The identity hashes of the elements with an entry known at only one of two times."""
    heads = (ledger.head_at(time) for time in (one, other))
    first, last = sorted(head.commit if head else 0 for head in heads)
    commits = map(ledger.commit, range(first + 1, last + 1))
    return {entry.identity_hash for commit in commits for entry in ledger.entries(commit)}


def in_batches(ledger: Ledger, identity_hashes: set[str]) -> Iterator[list[History]]:
    """The histories in identity hash order, a thousand at a time."""
    for keys in batches(sorted(identity_hashes), 1_000):
        found = ledger.histories(keys)
        yield [found[key] for key in sorted(found)]


def _at_points(ledger: Ledger, history: History, old: Point, new: Point) -> Iterator[Difference]:
    before, after = believed(history, *old), believed(history, *new)
    held = after or before
    if held and before and old.valid == new.valid:
        held = Stretch(max(held.start, before.start), min(held.end, before.end), held.entry)
    if held:
        yield from _difference(ledger, before, after, held.start, held.end)


def _across_time(ledger: Ledger, history: History, old: Point, new: Point) -> Iterator[Difference]:
    before, after = (Timeline(known_by(history, point.known)) for point in (old, new))
    stretches = (*before.stretches(), *after.stretches())
    cuts = sorted(
        {PAST, FUTURE, *(cut for stretch in stretches for cut in (stretch.start, stretch.end))}
    )
    for start, end in pairwise(cuts):
        yield from _difference(ledger, before.at(start), after.at(start), start, end)


def _difference(
    ledger: Ledger,
    before: Stretch[Entry] | None,
    after: Stretch[Entry] | None,
    start: int,
    end: int,
) -> Iterator[Difference]:
    if (before and before.entry.content) == (after and after.entry.content):
        return
    old, new = (ledger.element(held.entry) if held else None for held in (before, after))
    if either := new or old:
        yield Difference(
            ontology_iri=either.ontology_iri,
            change="changed" if old and new else "added" if new else "removed",
            valid_from=moment(start),
            valid_to=moment(end),
            before=old.iri if old else None,
            after=new.iri if new else None,
            changes=changes_between(old, new),
        )


def _parts(element: PinnedElement | None) -> dict[tuple[Part, str], tuple[JsonValue, ...]]:
    if element is None or element.operation != "assert":
        return {}
    parts: dict[tuple[Part, str], list[JsonValue]] = {("type", "types"): [*element.types]}
    if element.state:
        parts["state", "state"] = [element.state]
    for name, encoded in element.properties.items():
        parts["property", name] = each(encoded)
    for role in element.roles:
        parts.setdefault(("role", role.role_name), []).append(role.participant)
    return {key: tuple(values) for key, values in parts.items()}
