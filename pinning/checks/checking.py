"""Staged records against what is around them: their histories, targets and neighbours."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...ontology.errors import Fault, place
from ...ontology.names import local_name
from ..intake.drafting import Drafter
from ..model.entries import FUTURE, Entry, History, Write
from ..model.identity import short_reference
from ..model.limits import MAX_COMMIT_BYTES
from ..model.payload import describe
from ..model.records import Candidate
from ..model.timeline import Timeline
from ..ports.stage import Stage
from ..read.ledger import Ledger
from ..write.planning import PlanError, Step, plan, undeclared_transitions
from .neighbours import Neighbours, World
from .targets import Problem, Targets

if TYPE_CHECKING:
    from ...shapes.view import LazyGraph

_REMEMBERED_ELEMENTS = 50_000


class Verdict(NamedTuple):
    changing: dict[str, History]
    """The stored history of each element that will change."""
    unchanged: int
    faulty: list[tuple[Candidate, list[Fault]]]


class Checker:
    """Checks against the store as it is now, so one serves only until another writer commits."""

    def __init__(
        self,
        ledger: Ledger,
        stage: Stage,
        drafter: Drafter,
        now: int,
        warn: Callable[[Fault], None],
        *,
        revive: bool,
        pins_the_rest: bool,
    ) -> None:
        self._ledger = ledger
        self._catalog = ledger.catalog
        self._stage = stage
        self._drafter = drafter
        self._now = now
        self._warn = warn
        self._revive = revive
        self._pins_the_rest = pins_the_rest
        self.forget()

    def forget(self) -> None:
        """After candidates have been taken out of the run."""
        self._targets = Targets(
            self._ledger,
            self._stage,
            self._drafter,
            lambda iri, ancestry: self._world.roles_of(iri, ancestry),
            self._pins_the_rest,
        )
        self._forget_neighbours()

    def check(
        self,
        batch: Mapping[str, Sequence[Candidate]],
        histories: Mapping[str, History] | None = None,
    ) -> Verdict:
        """A record that changes nothing is already stored, so its links are not checked."""
        histories = self._ledger.backend.histories(batch) if histories is None else histories
        problems: list[tuple[Candidate, Problem]] = []
        planned: dict[str, list[Step]] = {}
        fresh: list[Candidate] = []
        for key, group in batch.items():
            try:
                steps = planned[key] = self._plan(histories.get(key, []), group)
            except PlanError as error:
                fresh += group
                problems += self._blame(error, group)
                continue
            fresh += [group[step.claim] for step in steps if step.write.operation == "assert"]
            if steps and (
                lifecycle := self._catalog.layout(*steps[0].write.content.types).lifecycle
            ):
                for error in undeclared_transitions(histories.get(key, []), steps, lifecycle):
                    problems += self._blame(error, group)

        self._targets.load(fresh)
        problems += [(c, problem) for c in fresh for problem in self._targets.problems(c)]
        for key, steps in planned.items() if self._catalog.delegated_shapes else ():
            found = self._delegated(histories.get(key, []), steps)
            problems += ((batch[key][claim], problem) for claim, problem in found)
        if not any(graph.is_whole for graph in self._graphs.values()):
            self._forget_neighbours(past=_REMEMBERED_ELEMENTS)

        changing = {key: histories.get(key, []) for key, steps in planned.items() if steps}
        return Verdict(changing, len(planned) - len(changing), self._faulty(batch, problems))

    def _faulty(
        self, batch: Mapping[str, Sequence[Candidate]], problems: list[tuple[Candidate, Problem]]
    ) -> list[tuple[Candidate, list[Fault]]]:
        faulty = {
            c.position: (c, [*c.faults]) for group in batch.values() for c in group if c.faults
        }
        for candidate, problem in problems:
            fault = candidate.incoming.fault(problem.message, problem.field)
            if problem.blocks:
                faulty.setdefault(candidate.position, (candidate, []))[1].append(fault)
            else:
                self._warn(fault)
        return list(faulty.values())

    def _plan(self, history: History, group: Sequence[Candidate]) -> list[Step]:
        steps = plan(history, [candidate.claim for candidate in group], self._now, self._revive)
        if len(steps) > 1 and sum(group[step.claim].size for step in steps) > MAX_COMMIT_BYTES:
            limit = MAX_COMMIT_BYTES // 2**20
            problem = f"its new versions are past the {limit} MiB of a commit. Pin fewer at once."
            raise PlanError(problem, *range(len(group)))
        if steps and len(history) + len(steps) > 1:
            self._keep_kind(history, steps)
        return steps

    def _keep_kind(self, history: History, steps: Sequence[Step]) -> None:
        """An element that had no Kind may gain one, and from then on it has that one."""
        held, since = None, FUTURE
        for span, claim in *((entry, None) for entry in history), *steps:
            if span.operation != "assert":
                continue
            layout = self._catalog.layout(*span.content.types)
            is_of_another = held and set(held.id_spaces).isdisjoint(layout.id_spaces)
            if (
                held
                and is_of_another
                and claim is not None
                and (layout.id_spaces or span.valid_to > since)
            ):
                raise PlanError(
                    f"it is a {local_name(held.home.owner)}, and cannot become a {layout.name}: "
                    "an element never changes its Kind. Mend its type, or give it its own IRI.",
                    claim,
                )
            if layout.id_spaces:
                held, since = held or layout, min(since, span.valid_from)

    def _blame(
        self, error: PlanError, group: Sequence[Candidate]
    ) -> list[tuple[Candidate, Problem]]:
        blamed = [group[index] for index in error.claims]
        places = [place(c.incoming.file, c.incoming.line) for c in blamed[:5]]
        also = f" See {', '.join(places)}{', ...' * (len(blamed) > 5)}." * (len(blamed) > 1)
        name = short_reference(group[0].claim.element.ontology_iri, self._catalog.namespace)
        return [(candidate, Problem(f"{name}: {error}{also}")) for candidate in blamed]

    def _delegated(self, history: History, steps: list[Step]) -> Iterator[tuple[int, Problem]]:
        """Each new version among the elements of its own time, or of now if it holds now."""
        validator = self._drafter.delegated
        timeline = Timeline[Entry | Write]([*history, *(step.write for step in steps)])
        for write, claim in steps:
            iri, node = write.element.ontology_iri, describe(write.content, self._catalog)
            stretch = timeline.at(write.valid_from)
            if stretch and validator.may_apply(iri, node):
                graph = self._graph(max(stretch.start, min(self._now, stretch.end - 1)))
                for severity, _, path, message, _ in validator.check(iri, node, graph):
                    field = path and self._catalog.layout(*node.types).name_of(path)
                    yield claim, Problem(message, field, severity == "violation")

    def _graph(self, valid_at: int) -> "LazyGraph":
        """The graph of now is kept, and that of one other time."""
        if valid_at not in self._graphs:
            self._graphs = {
                time: g for time, g in self._graphs.items() if self._now in (time, valid_at)
            }
            self._graphs[valid_at] = self._drafter.delegated.view(Neighbours(self._world, valid_at))
        return self._graphs[valid_at]

    def _forget_neighbours(self, past: int | None = None) -> None:
        if past is None or len(self._world.timelines) > past:
            self._world = World(self._ledger, self._stage, self._now)
            self._graphs: dict[int, LazyGraph] = {}
