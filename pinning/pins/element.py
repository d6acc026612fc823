"""One element while it is being planned: its timeline, and what has been added so far."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple, TypeAlias, TypeVar

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError
from ...ontology.terms import Value
from ..ledger.contents import is_read_otherwise, values_now
from ..ledger.entries import (
    FIRST_DAY_ENDS,
    FUTURE,
    LAST_DAY_BEGINS,
    PAST,
    Content,
    Entry,
    History,
    Revision,
    Write,
)
from ..ledger.erasures import erased_retraction
from ..ledger.identity import identity_hash, version_named
from ..ledger.marks import CONFIRMED, Mark, Marks, standing
from ..ledger.records import Claim
from ..ledger.timeline import Stretch, Timeline, is_retracted, moved_to

Span: TypeAlias = Entry | Write
_Laid = TypeVar("_Laid", bound=Span)


class PlanError(BadValueError):
    """These claims cannot be applied."""

    def __init__(
        self, code: str, problem: str, hint: str | None, *claims: Claim, field: str | None = None
    ) -> None:
        super().__init__(problem, hint=hint, code=code)
        self.claims = claims
        self.field = field


class Remark(NamedTuple):
    """A way in which the store will differ from what a record's author may expect."""

    code: str
    problem: str
    claim: Claim
    hint: str | None = None


class Catalogs(NamedTuple):
    current: Catalog
    of_entry: Callable[[Entry], Catalog]

    def values(self, span: Span) -> Mapping[str, list[Value]]:
        """Its properties by today's IRIs, read under the catalog that it was written with."""
        catalog = self.of_entry(span) if isinstance(span, Entry) else self.current
        return values_now(span.content, catalog, self.current)

    def outdated(self, history: History) -> frozenset[int]:
        """The versions that a record with the same payload would not repeat, as when the text
        "1980" has since become a year."""
        return frozenset(
            entry.version
            for entry in history
            if is_read_otherwise(entry.content, self.of_entry(entry), self.current)
        )


class ElementPlan:
    """The entries and marks that a run will add to one element.

    For example, Dana is stored with tea from 2020, and a record gives juice from 2023. `stored` has
    the one stretch of tea. After `add`, `writes` has the juice, and `timeline` has both.
    """

    def __init__(
        self,
        identity_hash: str,
        history: History,
        marks: Marks,
        outdated: Container[int] = (),
        derivation_of: Callable[[Entry], tuple[str, ...]] = attrgetter("derived_from"),
    ) -> None:
        """`derivation_of` gives what an entry's record named, where a migration has copied it."""
        self._outdated = outdated
        self._derivation_of = derivation_of
        self.identity_hash = identity_hash
        self.history = history
        self.marks = marks
        self.writes: list[Write] = []
        self.remarks: list[Remark] = []
        self.stored: Timeline[Span] = Timeline(_without_stand_in_bounds(history))
        """What is believed before this plan."""
        self.timeline = self.stored.copy()
        self._new_marks: dict[tuple[str, str, int], Mark] = {}
        self.confirmations = confirmations(self.stored, marks) if marks else []
        """Those that stand before this plan, by topic and time."""

    def revision(self) -> Revision:
        return Revision(self.history, self.writes, self.identity_hash, [*self._new_marks.values()])

    def refuse_if_retracted(self, claims: list[Claim]) -> None:
        """One that was erased is left to the gate, which --revive does not get past."""
        if successor := moved_to(self.history):
            hint = "Give the record that type and id."
            raise PlanError("moved", f"it was moved to {successor}.", hint, *claims)
        if is_retracted(self.history) and not erased_retraction(self.history):
            hint = "Pin it with --revive to bring it back."
            raise PlanError("retracted", "it was retracted.", hint, *claims)

    def changes(self, write: Write) -> bool:
        touched = self.timeline.stretches(write.valid_from, write.valid_to)
        if write.operation != "assert":
            return any(touched)
        reached = write.valid_from
        for stretch in touched:
            if stretch.start > reached or stretch.entry.content != write.content:
                return True
            if isinstance(stretch.entry, Entry) and stretch.entry.version in self._outdated:
                return True
            if write.derived_from and not derives_alike(
                write.derived_from, self.used(stretch.entry)
            ):
                return True
            reached = stretch.end
        return reached < write.valid_to

    def used(self, span: Span) -> tuple[str, ...]:
        """What the record of an entry, stored or planned, said that it derives from."""
        return self._derivation_of(span) if isinstance(span, Entry) else span.derived_from

    def drop_writes(self) -> None:
        self.writes, self.timeline = [], self.stored.copy()

    def add(self, write: Write) -> None:
        """Add a write, unless it would change nothing."""
        if self.changes(write):
            self.force(write)

    def force(self, write: Write) -> None:
        self.timeline.lay(write)
        self.writes.append(write)

    def joined(self, write: Write) -> Write:
        """A backfill that runs into the same values takes them in, so that the timeline has the
        one stretch that it would have had if the two had come in order."""
        following = self.timeline.at(write.valid_to) if write.valid_to < FUTURE else None
        if following is None or not self.changes(write):
            return write
        entry = following.entry
        if entry.content != write.content or entry.derived_from or write.derived_from:
            return write
        return write._replace(valid_to=following.end)

    def adopt(self, sketch: Timeline[Span]) -> None:
        """Add the least that makes the timeline this one, which is a copy with writes laid on."""
        planned = {id(write) for write in self.writes}
        for start, end, holder in sketch.pieces():
            if isinstance(holder, Write) and id(holder) not in planned:
                if holder.operation == "assert":
                    self.add(holder._replace(valid_from=start, valid_to=end))
                else:
                    self.clear(start, end, holder.position)

    def clear(self, start: int, end: int, position: int | None = None) -> None:
        """End whatever is believed in this interval."""
        if held := list(self.timeline.stretches(start, end)):
            bounds = max(start, held[0].start), min(end, held[-1].end)
            self.force(ending(held[-1].entry, *bounds, position))

    def confirm(self, topic: str, at: int, value: str) -> None:
        """Unless a confirmation there still stands."""
        held = self.timeline.at(at)
        is_rewritten = held is not None and isinstance(held.entry, Write)
        if is_rewritten or self.confirmation(topic, at) is None:
            self.mark(Mark(self.identity_hash, topic, at, value))

    def confirmation(self, topic: str, at: int) -> Mark | None:
        found = self._first_confirmation(topic, at)
        return found if found and found.at == at else None

    def next_confirmation(self, topic: str, after: int) -> int:
        found = self._first_confirmation(topic, after + 1)
        return found.at if found else FUTURE

    def mark(self, mark: Mark) -> None:
        self._new_marks[mark.key] = mark

    def _first_confirmation(self, topic: str, since: int) -> Mark | None:
        marks = self.confirmations
        index = bisect_left(marks, (topic, since), key=lambda mark: (mark.topic, mark.at))
        return marks[index] if index < len(marks) and marks[index].topic == topic else None


def confirmations(timeline: Timeline[Span], marks: Marks) -> Marks:
    """Those that stand, by topic and time. One falls when a later entry is laid over its time."""

    def stands(mark: Mark) -> bool:
        held = timeline.at(mark.at)
        return (
            held is not None and isinstance(held.entry, Entry) and held.entry.commit <= mark.commit
        )

    return [mark for mark in standing(marks) if mark.topic.startswith(CONFIRMED) and stands(mark)]


def believed_timeline(history: History) -> Timeline[Entry]:
    return Timeline(_without_stand_in_bounds(history))


def derives_alike(given: Collection[str], stored: Collection[str]) -> bool:
    """True if they name the same sources. A source that is given as an element is stored as one
    of its versions, and any version of it will do."""
    keys = {identity_hash(iri): iri for iri in given}

    def as_given(iri: str) -> str:
        version = None if iri in given else version_named(iri)
        return keys.get(version.identity_hash, iri) if version else iri

    return set(map(as_given, stored)) == set(given)


def ending(span: Span | Claim, start: int, end: int, position: int | None = None) -> Write:
    return Write("end", start, end, span.element, Content(span.content.types), position=position)


def asserting(claim: Claim, start: int, end: int) -> Write:
    return Write(
        "assert",
        start,
        end,
        claim.element,
        claim.content,
        claim.derived_from,
        links=claim.links,
        is_validated=claim.patched is None,
        position=claim.position,
    )


def within(timeline: Timeline[_Laid], start: int, end: int) -> list[Stretch[_Laid]]:
    """The stretches in an interval, cut to fit it."""
    found = timeline.stretches(start, end) if start < end else ()
    return [Stretch(max(start, held.start), min(end, held.end), held.entry) for held in found]


def _without_stand_in_bounds(history: History) -> Iterator[Entry]:
    """Format 1 stored 0001-01-01 and 9999-12-31 as they were given. They stand for no bound."""
    for entry in history:
        start, end = entry.valid_from, entry.valid_to
        if entry.operation == "end" and start >= LAST_DAY_BEGINS:
            continue
        if PAST < start < FIRST_DAY_ENDS <= end:
            entry = entry._replace(valid_from=PAST)
        if start < LAST_DAY_BEGINS <= end < FUTURE:
            entry = entry._replace(valid_to=FUTURE)
        yield entry
