"""What the dates of an event imply for its parts, and for what it creates and terminates."""

from collections.abc import Iterator
from typing import NamedTuple

from ....ontology.entailment import Direction
from ....ontology.terms import Node
from ....ontology.vocabulary import GUFO
from ...ledger.entries import FUTURE, PAST
from ...ledger.points import Occurrence
from ...ledger.spans import Interval, within
from ..findings import Finding, day_or_time
from ..lives import Life, StateForm
from ..world import World, stated_as
from .rule import GraphRule, Reads


class _LinkedEvent(NamedTuple):
    occurrence: Occurrence
    name: str
    iris: tuple[str, ...]
    """Its IRI, unless it is a nested value."""


class _EventRule(GraphRule):
    """A rule on the events that an element has for some properties, whichever end states that."""

    properties: tuple[str, ...]

    def reads(self) -> Reads:
        theirs = {p for iri in self.properties for p in stated_as(self.catalog, Direction(iri))[1]}
        return Reads(targets=True, referrers=theirs, referrer_lives=theirs)

    def may_have_events(self, form: StateForm) -> bool:
        spellings = (stated_as(self.catalog, Direction(iri)) for iri in self.properties)
        return any(theirs or not own.isdisjoint(form.properties) for own, theirs in spellings)

    def events(self, life: Life, world: World, iri: str) -> list[_LinkedEvent]:
        found: dict[_LinkedEvent, None] = {}
        for _, _, value in world.related(life, Direction(iri)):
            if isinstance(value, Node):
                found[_LinkedEvent(Occurrence.of(self.catalog, value), "the event", ())] = None
            elif isinstance(value, str) and (event := world.life(value)).stays_true:
                found[_LinkedEvent(event.occurrence, world.name(value), (value,))] = None
        return list(found)


class Lifespans(_EventRule):
    """Nothing exists before the event that created it, or after the one that terminated it.

    `Links` reports an element that did not exist at all when its event took place.
    """

    properties = GUFO.wasCreatedIn, GUFO.wasTerminatedIn

    def applies_to(self, form: StateForm) -> bool:
        return not form.stays_true and self.may_have_events(form)

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        if creations := self.events(life, world, GUFO.wasCreatedIn):
            occurrence, name, others = min(creations)
            began = day_or_time(occurrence.first)
            problem = f"it exists before {name}, in which it was created, began at {began}."
            hint = "Mend the event's date, or retract the element and pin it again with --revive."
            for start, end in within(life.presence, PAST, occurrence.first):
                if start < occurrence.earliest:
                    told = problem, GUFO.wasCreatedIn, others, hint
                    finding = Finding("lifespan", life.iri, start, end, *told, about=others or name)
                    # An unbounded start only says that the start is unknown.
                    yield finding._replace(is_incomplete=start == PAST)
        if terminations := self.events(life, world, GUFO.wasTerminatedIn):
            occurrence, name, others = max(terminations, key=lambda event: event.occurrence.last)
            ended = day_or_time(occurrence.end[0])
            problem = f"it exists after {name}, in which it was terminated, ended at {ended}."
            hint = f"End it at {ended}, or mend the event's date."
            for start, end in within(life.presence, occurrence.end[0], FUTURE):
                if end > occurrence.latest + 1:
                    told = problem, GUFO.wasTerminatedIn, others, hint
                    yield Finding("lifespan", life.iri, start, end, *told, about=others or name)


class EventParts(_EventRule):
    """A part of an event takes place within it."""

    properties = (GUFO.isProperPartOf,)

    def applies_to(self, form: StateForm) -> bool:
        return form.layout.kind == "perdurant" and self.may_have_events(form)

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        part = life.occurrence
        # These are the bounds that are known. A part with only an end began no later than that.
        known = [point for point in (part.begin, part.end) if PAST < point[0] < FUTURE]
        for whole, name, others in self.events(life, world, GUFO.isProperPartOf):
            # A whole that has a begin point and no end may still be going on.
            is_open = whole.states_begin and not whole.states_end
            if any(last < whole.first for _, last in known):
                problem, is_incomplete = f"began at {day_or_time(whole.first)}", False
            elif not is_open and any(whole.last < first for first, _ in known):
                verb = "ended" if whole.states_end else "has no end point, and took place"
                problem = f"{verb} at {day_or_time(whole.end[0])}"
                is_incomplete = not whole.states_end
            else:
                continue
            problem = f"it does not take place within its whole {name}, which {problem}."
            told = problem, GUFO.isProperPartOf, others, "Mend the begin and end points."
            for span in life.presence:
                finding = Finding("event-part", life.iri, *span, *told, about=others or name)
                yield finding._replace(is_incomplete=is_incomplete)
