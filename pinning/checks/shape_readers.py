"""The focus nodes at which a shape that pySHACL checks reads something that has changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...ontology.derivations import derivations
from ...ontology.entailment import Direction
from ...ontology.terms import Literal, Term, is_blank, triples_of
from ...ontology.vocabulary import RDF
from ...shapes.reach import ANY_PROPERTY, ANYWHERE, FOCUS, Reach, Step
from ..ledger.entries import FUTURE
from ..ledger.spans import Interval
from .implied import values_of
from .lives import StateChange, Tie
from .shape_view import holders_of, is_asked_about
from .world import World, roles_offered_by


class ShapeReaders:
    """From the triples that change, back along what the shapes read, to their focus nodes."""

    def __init__(self, reach: Reach, world: World) -> None:
        self._reach = reach
        self._world = world
        self._steps_to: defaultdict[int, list[Step]] = defaultdict(list)
        for step in reach.steps:
            self._steps_to[step.target].append(step)

    def of(self, change: StateChange) -> Iterator[tuple[str | None, Interval]]:
        """Each focus node that reads the change, and when. `None` stands for every element."""
        # An event sees what has ended in its last state, so a change lasts through an absence.
        state, (_, until) = self._world.life(change.iri).at(min(change.end, FUTURE - 1))
        window = change.start, change.end if state else until
        return ((iri, window) for iri in self._focus_nodes(set(self._readers(change))))

    def of_values(self, iri: str, *, is_derived: bool) -> Iterator[str | None]:
        """Each focus node that may read what relators, or else situations, give this element."""
        steps = (
            step
            for step in self._reach.steps
            if step.property and step.property != RDF.type
            if not is_derived or derivations(self._world.catalog, Direction(step.property))
        )
        return self._focus_nodes({(iri, step.source) for step in steps})

    def _focus_nodes(self, seen: set[tuple[Term, int]]) -> Iterator[str | None]:
        pending = list(seen)
        while pending:
            node, place = pending.pop()
            if place == ANYWHERE:
                yield None
                continue
            if place == FOCUS and isinstance(node, str):
                yield node
            for step in self._steps_to[place]:
                fresh = {(earlier, step.source) for earlier in self._back(node, step)} - seen
                seen |= fresh
                pending += fresh

    def _readers(self, change: StateChange) -> Iterator[tuple[Term, int]]:
        """Each node, and place, at which a step reads something that changed."""
        triples = {
            (str(value), entailed, subject) if is_inverse else (subject, entailed, value)
            for subject, predicate, value in change.triples()
            for entailed, is_inverse in self._world.catalog.entailment.consequences(predicate)
        }
        is_coming_or_going = not (change.before and change.after)
        for tie in change.ties():
            classes = self._reach.classes
            for role in roles_offered_by(self._world.catalog, tie):
                if any(
                    is_asked_about(self._world.catalog, role, state, classes)
                    for state in self._world.life(tie.target).states
                ):
                    triples.add((tie.target, RDF.type, role))
        for step in self._reach.steps:
            if (
                step.property
                and not step.inverse
                and is_coming_or_going
                and self._was_pinned(change)
            ):
                yield change.iri, step.source
            for subject, predicate, value in triples:
                if _matches(step, predicate):
                    node = value if step.inverse else subject
                    yield change.iri if is_blank(node) else node, step.source

    def _was_pinned(self, change: StateChange) -> bool:
        """If the element has other states, an event may now see a different one."""
        return change.before is not None or len(self._world.life(change.iri).states) > 1

    def _back(self, node: Term, step: Step) -> Iterator[Term]:
        """The nodes from which the step leads to this one. Elements stand for their values."""
        world = self._world
        if step.property is None or step.source == ANYWHERE:
            yield node
        elif isinstance(node, Literal):
            if not step.inverse:
                yield from self._holders(step, node)
        else:
            life = world.life(node)
            if not all(state.form.is_flat for state in life.states):
                yield node
            if step.property not in (ANY_PROPERTY, RDF.type):
                values = values_of(world, life, Direction(step.property, not step.inverse))
                yield from (value for _, _, value in values if isinstance(value, str))
            if step.inverse:
                triples = (t for state in life.states for t in triples_of(node, state.node))
                yield from (v for _, p, v in triples if _matches(step, p) and not is_blank(v))
            else:
                yield from (r.source for r in world.referrals(node) if _follows(step, r.tie))

    def _holders(self, step: Step, value: Literal) -> Iterable[str]:
        if step.property == ANY_PROPERTY:
            return (life.iri for life in self._world.everything())
        return holders_of(self._world, str(step.property), value)


def _matches(step: Step, predicate: str) -> bool:
    return step.property in (predicate, ANY_PROPERTY)


def _follows(step: Step, tie: Tie) -> bool:
    return tie.is_nested or step.property == ANY_PROPERTY or tie.is_stated_as(str(step.property))
