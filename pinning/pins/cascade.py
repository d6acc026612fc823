"""What cannot exist without an element goes with it: its relators, its aspects, and theirs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from ...ontology.entailment import Direction
from ...ontology.vocabulary import GUFO
from ..checks.lives import State
from ..checks.rules.links import DEPENDENCE
from ..checks.world import stated_as
from ..gate.results import Dependent
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, PAST, Entry, History
from ..ledger.identity import identity_hash
from ..ledger.records import Claim
from ..ledger.spans import Spans, outside, union, within
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger
from .element import ElementPlan
from .withdrawals import retraction


class Dependence:
    """Which elements depend on which, by the ties that either of the two states."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        stated = [stated_as(ledger.catalog, Direction(iri)) for iri in DEPENDENCE]
        self._depends_on = {iri for own, _ in stated for iri in own}
        self._bears = stated_as(ledger.catalog, Direction(GUFO.inheresIn))[1]

    def causes(self, entry: Entry) -> set[str]:
        """The IRIs of the elements that this version says it depends on."""
        return self._targets(entry, self._depends_on)

    def borne(self, entry: Entry) -> set[str]:
        """The IRIs of the aspects that this version says it bears."""
        return self._targets(entry, self._bears)

    def dependents(self, histories: Collection[History]) -> dict[str, set[str]]:
        """The identity hashes of what depended on these elements when it was last present, each
        with the IRIs of all that it depended on."""
        iris = {history[0].element.ontology_iri for history in histories}
        found: defaultdict[str, set[str]] = defaultdict(set)
        for key, history in self._ledger.mentioning(iris).items():
            if (last := _last_assertion(history)) and iris & (causes := self.causes(last)):
                found[key] |= causes
        for last in filter(None, map(_last_assertion, histories)):
            for iri in self.borne(last):
                found[identity_hash(iri)].add(last.element.ontology_iri)
        return found

    def _targets(self, entry: Entry, properties: Collection[str]) -> set[str]:
        if not properties:
            return set()
        state = State(PAST, FUTURE, entry, self._ledger.catalog_of(entry), self._ledger.catalog)
        return {t.target for t in state.ties if t.property in properties and not t.is_nested}


def _last_assertion(history: History) -> Entry | None:
    return next((entry for entry in reversed(history) if entry.operation == "assert"), None)


class Cascade:
    """A run tells it of each plan, and then plans again the dependents that it finds."""

    def __init__(self, ledger: Ledger) -> None:
        self.gone: dict[str, Spans] = {}
        """When each dependent must be absent, by identity hash."""
        self.dependents: dict[str, Dependent] = {}
        self._ledger = ledger
        self._dependence = Dependence(ledger)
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
        """End a dependent where it must be absent. One left with no time was never true."""
        count = len(plan.writes)
        for interval in self.gone.get(plan.identity_hash, ()):
            plan.clear(*interval)
        if len(plan.writes) == count:
            return
        if plan.timeline.last_starting_before() is None:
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
            for start, end, entry in Timeline(history).stretches():
                for cause in self._dependence.causes(entry):
                    yield history, within(gone.get(cause, []), start, end)
        borne = {
            (identity_hash(aspect), bearer)
            for bearer in gone
            for stretch in Timeline(self._histories[bearer]).stretches()
            for aspect in self._dependence.borne(stretch.entry)
        }
        histories = self._ledger.histories({key for key, _ in borne})
        for key, bearer in sorted(borne):
            for start, end, _ in Timeline(histories.get(key, [])).stretches():
                yield histories[key], within(gone[bearer], start, end)
