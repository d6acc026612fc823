"""What cannot exist without an element goes with it: its relators, its aspects, and theirs."""

from collections.abc import Iterator, Sequence

from ...ontology.entailment import Direction
from ...ontology.vocabulary import GUFO
from ..checks.lives import State
from ..checks.rules.links import DEPENDENCE
from ..checks.world import stated_as
from ..gate.results import Dependent
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, PAST, History
from ..ledger.identity import identity_hash
from ..ledger.records import Claim
from ..ledger.spans import Spans, outside, union, within
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger
from .element import ElementPlan
from .withdrawals import retraction


class Cascade:
    """A run tells it of each plan, and then plans again the dependents that it finds."""

    def __init__(self, ledger: Ledger, may_retract: bool) -> None:
        """With `may_retract`, a dependent that is left with no time at all was never true."""
        self.gone: dict[str, Spans] = {}
        """When each dependent must be absent, by identity hash."""
        self.dependents: dict[str, Dependent] = {}
        self._ledger = ledger
        self._may_retract = may_retract
        stated = [stated_as(ledger.catalog, Direction(iri)) for iri in DEPENDENCE]
        self._depends_on = {iri for own, _ in stated for iri in own}
        self._bears = stated_as(ledger.catalog, Direction(GUFO.inheresIn))[1]
        self._absences: dict[str, Spans] = {}
        self._histories: dict[str, History] = {}

    def note(self, plan: ElementPlan, claims: Sequence[Claim]) -> None:
        """An end counts even if the element had gone already, so it mends an earlier end too."""
        operations = (claim for claim in claims if claim.operation != "assert")
        ended = [
            (PAST, FUTURE) if c.valid_from is None else (c.valid_from, c.valid_from + 1)
            for c in operations
        ]
        ended = union(
            [*ended, *((w.valid_from, w.valid_to) for w in plan.writes if w.operation != "assert")]
        )
        gaps = outside(union(held[:2] for held in plan.timeline.stretches()), PAST, FUTURE)
        if plan.history and (absences := [gap for gap in gaps if within(ended, *gap)]):
            iri = plan.history[0].element.ontology_iri
            self._absences[iri], self._histories[iri] = absences, plan.history

    def follow(self) -> list[str]:
        """Find the dependents, a level at a time, and return their identity hashes."""
        level = self._absences
        while level:
            losses: dict[str, Spans] = {}
            for history, spans in self._losses(level):
                iri, key = history[0].element.ontology_iri, history[0].identity_hash
                gone = union([*self.gone.get(key, []), *spans])
                if gone != self.gone.get(key, []):
                    self._histories[iri] = history
                    self.gone[key] = losses[iri] = gone
            level = losses
        return sorted(self.gone)

    def end_dependent(self, plan: ElementPlan) -> None:
        """Add to the plan of a dependent what the cascade calls for."""
        count = len(plan.writes)
        for interval in self.gone.get(plan.identity_hash, ()):
            plan.clear(*interval)
        if len(plan.writes) == count:
            return
        if self._may_retract and plan.timeline.last_starting_before() is None:
            plan.drop_writes()
            plan.force(*retraction(plan.history))
        self.list_dependent(plan)

    def list_dependent(self, plan: ElementPlan) -> None:
        first = plan.history[0]
        self.dependents[first.element.ontology_iri] = Dependent(
            ontology_iri=first.element.ontology_iri,
            name=display_name(first, self._ledger.catalog.namespace),
            operation="retract" if plan.writes[-1].operation == "retract" else "end",
        )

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
