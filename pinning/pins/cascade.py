"""What cannot exist without an element goes with it: its relators, its aspects, and theirs."""

from collections.abc import Iterator
from dataclasses import replace

from ...ontology.entailment import Direction
from ...ontology.vocabulary import GUFO
from ..checks.lives import State
from ..checks.rules.links import DEPENDENCE
from ..checks.world import stated_as
from ..gate.results import Dependent, PinResult
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, PAST, Content, Entry, History, Operation, Revision, Write
from ..ledger.identity import identity_hash
from ..ledger.spans import Interval, Spans, union, within
from ..ledger.timeline import Timeline, timeline_after
from ..ports.stage import Stage
from ..read.ledger import Ledger
from .run import Batch, Consequences, Run, Stored
from .settings import RunSettings


class CascadingRun(Run):
    """The end or retraction of one element, in one run with those of its dependents.

    It finds them even if the element had gone already, so it also mends an earlier withdrawal.
    """

    def __init__(
        self, ledger: Ledger, stage: Stage, settings: RunSettings, consequences: Consequences
    ) -> None:
        super().__init__(ledger, stage, replace(settings, batch_size=None), consequences)
        self._dependents: list[Revision] = []

    def finish(self) -> PinResult:
        dependents = tuple(map(self._listed, self._dependents))
        return super().finish().model_copy(update={"dependents": dependents})

    def _revisions(self, batch: Batch, stored: Stored, now: int) -> list[Revision]:
        revisions = super()._revisions(batch, stored, now)
        ((claim,),), withdrawn = batch.values(), revisions[0]
        at = claim.valid_from if claim.operation == "end" else None
        self._dependents = _Cascade(self._ledger, withdrawn).dependents(at)
        return [*revisions, *self._dependents]

    def _listed(self, revision: Revision) -> Dependent:
        first = revision.history[0]
        return Dependent(
            ontology_iri=first.element.ontology_iri,
            name=display_name(first, self.catalog.namespace),
            operation=revision.writes[0].operation,
        )


class _Cascade:
    def __init__(self, ledger: Ledger, withdrawn: Revision) -> None:
        self._ledger = ledger
        self._withdrawn = withdrawn
        self._root = withdrawn.history[0].element.ontology_iri
        stated = [stated_as(ledger.catalog, Direction(iri)) for iri in DEPENDENCE]
        self._depends_on = {iri for own, _ in stated for iri in own}
        self._bears = stated_as(ledger.catalog, Direction(GUFO.inheresIn))[1]
        self._histories: dict[str, History] = {self._root: withdrawn.history}
        self._gone: dict[str, Spans] = {}

    def dependents(self, at: int | None) -> list[Revision]:
        """A level at a time, so that a level costs one lookup."""
        level = {self._root: [_absence(timeline_after(self._withdrawn), at)]}
        while level:
            losses: dict[str, Spans] = {}
            for history, spans in self._losses(level):
                iri = history[0].element.ontology_iri
                gone = union([*self._gone.get(iri, []), *spans])
                if iri != self._root and gone != self._gone.get(iri, []):
                    self._histories[iri] = history
                    self._gone[iri] = losses[iri] = gone
            level = losses
        return [_withdrawal(self._histories[iri], gone) for iri, gone in sorted(self._gone.items())]

    def _losses(self, gone: dict[str, Spans]) -> Iterator[tuple[History, Spans]]:
        """Each dependent of these, and when it goes with them."""
        for history in self._ledger.mentioning(gone).values():
            for state in self._states(history):
                for tie in state.ties:
                    if tie.property in self._depends_on and not tie.is_nested:
                        yield history, within(gone.get(tie.target, []), state.start, state.end)
        borne = {
            (identity_hash(tie.target), bearer)
            for bearer in (gone if self._bears else ())
            for state in self._states(self._histories[bearer])
            for tie in state.ties
            if tie.property in self._bears and not tie.is_nested
        }
        histories = self._ledger.histories({key for key, _ in borne})
        for key, bearer in sorted(borne):
            for start, end, _ in Timeline(histories.get(key, [])).stretches():
                yield histories[key], within(gone[bearer], start, end)

    def _states(self, history: History) -> Iterator[State]:
        ledger = self._ledger
        for start, end, entry in Timeline(history).stretches():
            yield State(start, end, entry, ledger.catalog_of(entry), ledger.catalog)


def _absence(timeline: Timeline[Entry | Write], at: int | None) -> Interval:
    """All of the absence that the time lies in."""
    if at is None:
        return PAST, FUTURE
    if timeline.at(at):
        return at, at
    before = timeline.last_starting_before(at)
    return before.end if before else PAST, timeline.next_change(at)


def _withdrawal(history: History, gone: Spans) -> Revision:
    """One that would be left with no time at all was never true."""
    last = history[-1]

    def revision(operation: Operation, spans: Spans) -> Revision:
        content = Content(last.content.types)
        writes = [Write(operation, start, end, last.element, content) for start, end in spans]
        return Revision(history, writes, last.identity_hash)

    ended = revision("end", gone)
    is_left = timeline_after(ended).last_starting_before() is not None
    return ended if is_left else revision("retract", [(PAST, FUTURE)])
