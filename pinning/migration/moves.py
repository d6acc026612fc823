"""Finds the elements that a migration gives another IRI, and re-points what refers to them."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from ...ontology.errors import BadValueError, RefusedError, explained, fault_of
from ...ontology.vocabulary import PIN
from ..intake.naming import identified, name_transition
from ..ledger.batching import batches
from ..ledger.contents import repointed, values_of
from ..ledger.display import display_name
from ..ledger.entries import Content, Element, History, Revision, Write
from ..ledger.identity import identity_hash, short_reference
from ..ledger.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ..ledger.live import edges_of
from ..ledger.timeline import Cover
from ..pins.element import Span
from ..ports.plans import Plans
from ..ports.successors import Successors
from ..read.ledger import Ledger
from .drafts import believed_stretches, replacing

_MAX_ROUNDS = 20


def in_batches(plans: Plans) -> Iterator[list[Revision]]:
    return plans.batches(BATCH_ELEMENTS, MAX_COMMIT_BYTES)


def successor_of(draft: Revision) -> str | None:
    """The IRI of the element that replaces the stored one, or `None` if the element keeps its IRI.

    If a script returns several records for one version, the first is the successor.
    """
    own = draft.history[0].element.ontology_iri
    by_version: dict[tuple[str, ...], list[str]] = {}
    for write in sorted(draft.writes, key=lambda write: write.position or 0):
        if write.operation == "assert":
            by_version.setdefault(write.derived_from, []).append(write.element.ontology_iri)
    successors = {own if own in iris else iris[0] for iris in by_version.values()}
    if successors <= {own}:
        return None
    replaced = _replaced(draft.writes)
    stretches = believed_stretches(draft.history)
    if len(successors) > 1 or not all(replaced.covers(s.start, s.end) for s in stretches):
        raise BadValueError(
            "it would become different elements at different times.",
            hint="Give all its records the same type and id.",
            code="several-successors",
        )
    return successors.pop()


class MovedElements:
    """Follows moves in rounds: re-pointing a relator changes its IRI, which is another move."""

    def __init__(self, ledger: Ledger, drafts: Plans, successors: Successors) -> None:
        self.has_any = False
        self._ledger = ledger
        self._catalog = ledger.catalog
        self._drafts = drafts
        self._successors = successors

    def add(self, moves: Collection[tuple[str, str]]) -> None:
        self.has_any = self.has_any or bool(moves)
        self._successors.add(moves)

    def follow(self) -> None:
        """Record the drafts' moves, and redraft whatever binds or links to a moved element."""
        for drafts in in_batches(self._drafts):
            successors = ((d.history[0].element.ontology_iri, self._successor(d)) for d in drafts)
            self.add([(old, new) for old, new in successors if new])
        if not self.has_any:
            return
        self._refuse_taking_over()
        for _ in range(_MAX_ROUNDS):
            rewritten = map(self._repoint, batches(self._ledger.scan(), BATCH_ELEMENTS))
            if not sum(rewritten):
                return
        problem = f"relators are re-pointed more than {_MAX_ROUNDS} deep."
        hint = "Check that no successor binds the element that it replaces."
        raise RefusedError([fault_of(problem, hint, "endless-move")])

    def _successor(self, draft: Revision) -> str | None:
        try:
            return successor_of(draft)
        except ValueError as error:
            raise self._refusal(draft.history, error) from error

    def _refuse_taking_over(self) -> None:
        for drafts in in_batches(self._drafts):
            made = {
                write.element.ontology_iri: draft.history
                for draft in drafts
                for write in draft.writes
                if write.operation == "assert"
            }
            for iri in sorted(self._successors.of(made)):
                name = short_reference(iri, self._catalog.namespace)
                problem = f"it would take the id of {name}, which is itself moved."
                error = BadValueError(problem, hint="Do it in two migrations.", code="id-taken")
                raise self._refusal(made[iri], error)

    def _repoint(self, histories: Sequence[History]) -> int:
        """Redraft the elements that refer to a moved element, and return how many there are."""
        drafts = self._drafts.get([history[0].identity_hash for history in histories])
        referrers: list[tuple[History, Sequence[Write], list[tuple[list[Write], set[str]]]]] = []
        for history in histories:
            draft = drafts.get(history[0].identity_hash)
            drafted = draft.writes if draft else ()
            replaced = _replaced(drafted)
            # A stretch with no draft yet is replaced only if it refers to a moved element.
            undrafted = [
                replacing(self._ledger, s, s.entry.element, s.entry.content)
                for s in believed_stretches(history)
                if not replaced.covers(s.start, s.end)
            ]
            referrers.append((history, drafted, [(ws, self._targets(ws)) for ws in undrafted]))
        targets = {iri for _, drafted, _ in referrers for iri in self._targets(drafted)}
        targets.update(
            iri for _, _, undrafted in referrers for _, iris in undrafted for iri in iris
        )
        moves = self._successors.of(targets)
        revisions: list[Revision] = []
        for history, drafted, undrafted in referrers if moves else ():
            needed = [w for writes, iris in undrafted if not iris.isdisjoint(moves) for w in writes]
            if needed or not self._targets(drafted).isdisjoint(moves):
                try:
                    writes = [self._repointed(write, moves) for write in (*drafted, *needed)]
                except ValueError as error:
                    raise self._refusal(history, error) from error
                revisions.append(Revision(history, writes, history[0].identity_hash))
        self._drafts.put(revisions)
        return len(revisions)

    def _targets(self, writes: Iterable[Write]) -> set[str]:
        return {edge.target for w in writes for edge in edges_of("", w.content, self._catalog)}

    def following(self, write: Write) -> Write:
        """The write, with successors in place of the moved elements that it refers to."""
        moves = self._successors.of(self._targets([write])) if self.has_any else {}
        return self._pointed(write, moves) if moves else write

    def _repointed(self, write: Write, all_moves: dict[str, str]) -> Write:
        pointed = self._pointed(write, all_moves)
        if pointed.element.ontology_iri != write.element.ontology_iri:
            self.add([(write.element.ontology_iri, pointed.element.ontology_iri)])
        return pointed

    def _pointed(self, write: Write, all_moves: dict[str, str]) -> Write:
        moves = {iri: all_moves[iri] for iri in self._targets([write]) if iri in all_moves}
        if not moves:
            return write
        content = repointed(write.content, moves, self._catalog)
        return write._replace(element=self._element(write.element, content, moves), content=content)

    def _element(self, former: Element, content: Content, moves: dict[str, str]) -> Element:
        """Name a re-pointed element. A transition's IRI is made from its subject's type and id."""
        catalog = self._catalog
        layout, values = catalog.layout(*content.types), values_of(content, catalog)
        is_ours = former.ontology_iri.startswith(f"{catalog.namespace}:")
        for old, new in moves.items() if is_ours and PIN.Transition in layout.ancestry else ():
            if values.get(PIN.subject) == [new] and (subject := self._version_of(old, new)):
                owner = subject.element, subject.content.types
                return name_transition(catalog, layout, None, former.object_id, values, *owner)
        return identified(catalog, former, content)

    def _version_of(self, old: str, new: str) -> Span | None:
        """Any version of the successor: a drafted one, or one that a killed run has stored."""
        drafts = self._drafts.get([identity_hash(old)]).values()
        drafted = (write for draft in drafts for write in draft.writes)
        for span in *drafted, *self._ledger.history(identity_hash(new)):
            if span.element.ontology_iri == new:
                return span
        return None

    def _refusal(self, history: History, error: ValueError) -> RefusedError:
        name, told = display_name(history[0], self._catalog.namespace), explained(error)
        return RefusedError([fault_of(told.problem, told.hint, told.code, name)])


def _replaced(writes: Iterable[Write]) -> Cover:
    return Cover((w.valid_from, w.valid_to) for w in writes if w.operation == "end")
