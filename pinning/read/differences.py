"""What changed between two versions, two commits or two times, down to the property and role."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, pairwise
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

from pydantic import AwareDatetime, JsonValue

from ...ontology.errors import InputError
from ...ontology.names import quoted
from ..ledger.batching import batches
from ..ledger.canonical import canonical_json
from ..ledger.commits import Frozen
from ..ledger.elements import PinnedElement, as_write
from ..ledger.entries import FUTURE, PAST, Entry, History, Write, moment
from ..ledger.payload import each
from ..ledger.timeline import Stretch, Timeline, known_by
from .instances import Instances, object_types_of
from .ledger import KnownAt, Ledger, Time, micros
from .states import class_named

Axis: TypeAlias = Literal["known", "valid"]
Part: TypeAlias = Literal["type", "state", "property", "role", "erasure"]
ElementChange: TypeAlias = Literal["added", "removed", "changed"]
IntervalChange: TypeAlias = Literal["shortened", "extended"]

_Presence: TypeAlias = Literal["before", "after", "both", "neither"]
_CHANGES: dict[_Presence, ElementChange] = {
    "before": "removed",
    "after": "added",
    "both": "changed",
}
_ERASURE: tuple[Part, str] = "erasure", "values"
_INTERVAL_CHANGES: dict[_Presence, IntervalChange] = {"before": "shortened", "after": "extended"}


class ValueChange(Frozen):
    """All the values of one property or role, or the types or the state, before and after."""

    part: Part
    name: str
    before: tuple[JsonValue, ...]
    after: tuple[JsonValue, ...]


class Difference(Frozen):
    """How one element differs. `before` and `after` are the IRIs of the versions compared."""

    ontology_iri: str
    change: ElementChange
    interval: IntervalChange | None = None
    """Set if the time that is removed or added is next to time over which the element stays."""
    valid_from: AwareDatetime | None
    valid_to: AwareDatetime | None
    before: str | None
    after: str | None
    changes: tuple[ValueChange, ...]


def changes_between(
    before: PinnedElement | None, after: PinnedElement | None
) -> tuple[ValueChange, ...]:
    """Compare two versions. `None`, an `end` and a `retract` each stand for an absent element.

    Erased values cannot be compared, so they give one change whose part is "erasure".
    """
    old, new = _parts(before), _parts(after)
    if _ERASURE in new:
        old = {key: values for key, values in old.items() if key[0] != "property"}
    values = ((*key, old.get(key, ()), new.get(key, ())) for key in old | new)
    return tuple(
        ValueChange(part=part, name=name, before=was, after=now)
        for part, name, was, now in values
        # Compare as JSON, since 1 == True in Python.
        if canonical_json(was) != canonical_json(now) or part == "erasure"
    )


def changes_by_version(history: Sequence[PinnedElement]) -> list[tuple[ValueChange, ...]]:
    """Compare each version with what held at its start, or else with the previous assertion."""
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
    under_model_at: Callable[[int], Ledger],
    type_name: str | None = None,
    axis: Axis = "known",
    valid_at: Time | None = None,
    known_at: KnownAt | None = None,
) -> Iterator[Difference]:
    """Stream the differences, by identity hash and then by valid time.

    `under_model_at` gives the ledger whose model says what `type_name` is at a known time.
    """
    if axis not in ("known", "valid"):
        raise _bad_option(f"axis cannot be {quoted(axis)}.", "Give known or valid.")
    if axis == "valid":
        if valid_at is not None:
            raise _bad_option("FROM and TO are the valid times here.", "Leave out --valid-at.")
        known = ledger.point(None, known_at).known
        times = micros(str(start), "from"), micros(str(end), "to")
        sides = _Side(known, times[0]), _Side(known, times[1])
        catalog = (ledger := under_model_at(known)).catalog
        class_iri = class_named(catalog, type_name) if type_name else None
        histories = ledger.scan(
            "", object_types_of(catalog.taxonomy, class_iri) if class_iri else None
        )
        pairs = (c for history in histories for c in _across_valid_times(history, known, *times))
    else:
        if known_at is not None:
            hint = "Leave out --known-at, or add --axis valid."
            raise _bad_option("FROM and TO are the known times here.", hint)
        old, new = ledger.point(valid_at, start, "from"), ledger.point(valid_at, end, "to")
        valid = None if valid_at is None else old.valid
        sides = _Side(old.known, valid), _Side(new.known, valid)
        touched = touched_between(ledger, old.known, new.known)
        histories = chain.from_iterable(in_batches(ledger, touched))
        pairs = (
            c for history in histories for c in _across_known_times(history, old.known, new.known)
        )
        if valid_at is not None:
            pairs = (c for c in pairs if c.start <= old.valid < c.end)
    differing = (pair for pair in pairs if pair.differs)
    if type_name:
        differing = _of_instances(_instances(type_name, sides, under_model_at), differing, *sides)
    return (_difference(ledger, pair) for pair in differing)


def differences_of(
    ledger: Ledger, history: History, old_known: int, new_known: int
) -> Iterator[Difference]:
    """How the belief about one element differs between two known times, by valid time."""
    pairs = _across_known_times(history, old_known, new_known)
    return (_difference(ledger, pair) for pair in pairs if pair.differs)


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


class _VersionPair(NamedTuple):
    """The two versions to compare over an interval. A side is `None` if the element is absent."""

    start: int
    end: int
    before: Entry | None
    after: Entry | None
    interval: IntervalChange | None = None

    @property
    def presence(self) -> _Presence:
        if self.before and self.after:
            return "both"
        if self.before:
            return "before"
        return "after" if self.after else "neither"

    @property
    def differs(self) -> bool:
        return (self.before and self.before.content) != (self.after and self.after.content)


class _Side(NamedTuple):
    """The times at which one side of a diff is read. A `valid` of `None` means all valid time."""

    known: int
    valid: int | None


def _instances(
    type_name: str, sides: Sequence[_Side], under_model_at: Callable[[int], Ledger]
) -> dict[_Side, Instances]:
    """The instances on each side whose model has the class. At least one must have it."""
    ledgers = {side: under_model_at(side.known) for side in sides}
    having = {side: at for side, at in ledgers.items() if at.catalog.classes_named(type_name)}
    return {
        side: Instances(ledger, class_named(ledger.catalog, type_name), side.known)
        for side, ledger in (having or ledgers).items()
    }


def _of_instances(
    instances: Mapping[_Side, Instances], pairs: Iterable[_VersionPair], before: _Side, after: _Side
) -> Iterator[_VersionPair]:
    """Keep the pairs whose element is in the class on either side, as a snapshot would find it."""
    for batch in batches(pairs, 500):
        chosen: set[int] = set()
        for side, entries in (before, [c.before for c in batch]), (after, [c.after for c in batch]):
            if side not in instances:
                continue
            when = (PAST, FUTURE) if side.valid is None else (side.valid, side.valid + 1)
            stretches = {
                n: Stretch(*((c.start, c.end) if side.valid is None else when), entry)
                for n, (c, entry) in enumerate(zip(batch, entries, strict=True))
                if entry and n not in chosen
            }
            parts = instances[side].parts_in_class([*stretches.values()], *when)
            chosen.update(n for n, found in zip(stretches, parts, strict=True) if found)
        yield from (batch[n] for n in sorted(chosen))


def _across_valid_times(
    history: History, known: int, start: int, end: int
) -> Iterator[_VersionPair]:
    """Compare two valid times. The interval is that of the state at `end`, or else at `start`."""
    timeline = Timeline(known_by(history, known))
    before, after = timeline.at(start), timeline.at(end)
    if held := after or before:
        yield _VersionPair(held.start, held.end, _entry_of(before), _entry_of(after))


def _across_known_times(history: History, old_known: int, new_known: int) -> Iterator[_VersionPair]:
    """Compare two known times over all valid time, cut wherever either timeline changes."""
    before, after = (Timeline(known_by(history, known)) for known in (old_known, new_known))
    stretches = (*before.stretches(), *after.stretches())
    cuts = sorted({cut for stretch in stretches for cut in (stretch.start, stretch.end)})
    pairs = (
        _VersionPair(start, end, _entry_of(before.at(start)), _entry_of(after.at(start)))
        for start, end in pairwise(cuts)
    )
    runs = [list(run) for _, run in groupby(pairs, attrgetter("presence"))]
    for index, run in enumerate(runs):
        # If time is lost or gained next to time that is kept, a bound has moved.
        nearby = runs[max(index - 1, 0) : index + 2]
        adjoins_kept_time = any(other[0].presence == "both" for other in nearby)
        interval = _INTERVAL_CHANGES.get(run[0].presence) if adjoins_kept_time else None
        yield from (pair._replace(interval=interval) for pair in run)


def _entry_of(stretch: Stretch[Entry] | None) -> Entry | None:
    return stretch.entry if stretch else None


def _difference(ledger: Ledger, pair: _VersionPair) -> Difference:
    old, new = (entry and ledger.element(entry) for entry in (pair.before, pair.after))
    either = new or old
    assert either, "an element that is absent on both sides does not differ"
    return Difference(
        ontology_iri=either.ontology_iri,
        change=_CHANGES[pair.presence],
        interval=pair.interval,
        valid_from=moment(pair.start),
        valid_to=moment(pair.end),
        before=old.iri if old else None,
        after=new.iri if new else None,
        changes=changes_between(old, new),
    )


def _bad_option(problem: str, hint: str) -> InputError:
    return InputError(problem, hint=hint, code="bad-argument")


def _parts(element: PinnedElement | None) -> dict[tuple[Part, str], tuple[JsonValue, ...]]:
    if element is None or element.operation != "assert":
        return {}
    parts: dict[tuple[Part, str], list[JsonValue]] = {("type", "types"): [*element.types]}
    if element.state:
        parts["state", "state"] = [element.state]
    for name, encoded in element.properties.items():
        parts["property", name] = each(encoded)
    if element.erasure:
        parts[_ERASURE] = [str(element.erasure)]
    for role in element.roles:
        parts.setdefault(("role", role.role_name), []).append(role.participant)
    return {key: tuple(values) for key, values in parts.items()}
