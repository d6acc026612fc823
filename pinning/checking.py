"""Staged records against what is around them: their histories, targets and neighbours."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..ontology.errors import Fault, place
from ..ontology.fields import Field
from ..ontology.layout import Layout
from ..ontology.names import local_name
from ..ontology.vocabulary import GUFO
from .binding import fits
from .directory import Directory, Known
from .drafting import Drafter
from .entries import Entry, History, Write
from .identity import identity_hash, short_reference, version_named
from .ledger import Ledger
from .limits import MAX_COMMIT_BYTES
from .neighbours import Neighbours
from .payload import Link, describe
from .planning import PlanError, Step, check_lifecycle, plan
from .records import Candidate
from .resolver import not_pinned
from .stage import Stage
from .timeline import Timeline

if TYPE_CHECKING:
    from ..shapes.delegated import DelegatedValidator
    from ..shapes.view import LazyGraph

_VIEWED_ELEMENTS = 5_000
_VIEWS = 8


class Verdict(NamedTuple):
    changing: dict[str, History]
    """The stored history of each element that is sound and will change."""
    unchanged: int
    faulty: list[tuple[Candidate, list[Fault]]]


class _Problem(NamedTuple):
    message: str
    field: str | None = None
    blocks: bool = True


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
        self._directory = Directory(ledger, stage)
        self._sound_links: set[Link] = set()
        self._views: dict[int, tuple[Neighbours, LazyGraph | None]] = {}

    def forget(self) -> None:
        """After candidates have been taken out of the run."""
        self._directory.forget()
        self._sound_links.clear()
        self._views.clear()

    def check(self, batch: Mapping[str, Sequence[Candidate]], as_if_new: bool = False) -> Verdict:
        """A record that changes nothing is already stored, so its links are not checked."""
        histories = {} if as_if_new else self._ledger.backend.histories(batch)
        faults: dict[int, list[Fault]] = {}
        planned: dict[str, list[Step]] = {}
        fresh: list[Candidate] = []
        for key, group in batch.items():
            try:
                steps = planned[key] = self._plan(histories.get(key, []), group)
                fresh += (group[step.claim] for step in steps if step.write.operation == "assert")
            except PlanError as error:
                fresh += group
                faults.update(self._plan_faults(error, group))

        if len(self._sound_links) > 100_000:
            self._sound_links.clear()
        self._directory.load(map(identity_hash, {iri for c in fresh for iri in self._targets(c)}))
        for candidate in fresh:
            if problems := self._link_problems(candidate):
                self._note(candidate, problems, faults)
        if self._catalog.delegated_shapes:
            for key, steps in planned.items():
                for claim, problems in self._delegated(histories.get(key, []), steps):
                    self._note(batch[key][claim], problems, faults)

        faulty = [
            (candidate, [*candidate.faults, *faults.get(candidate.position, ())])
            for group in batch.values()
            for candidate in group
            if candidate.faults or candidate.position in faults
        ]
        changing = {key: histories.get(key, []) for key, steps in planned.items() if steps}
        return Verdict(changing, len(planned) - len(changing), faulty)

    def _note(
        self, candidate: Candidate, problems: list[_Problem], faults: dict[int, list[Fault]]
    ) -> None:
        for problem in problems:
            fault = candidate.incoming.fault(problem.message, problem.field)
            if problem.blocks:
                faults.setdefault(candidate.position, []).append(fault)
            else:
                self._warn(fault)

    def _plan(self, history: History, group: Sequence[Candidate]) -> list[Step]:
        layout = self._catalog.layout(*group[0].claim.content.types)
        if history or len(group) > 1:
            self._keep_kind(history, group)
        steps = plan(history, [candidate.claim for candidate in group], self._now, self._revive)
        if len(steps) > 1 and sum(group[step.claim].size for step in steps) > MAX_COMMIT_BYTES:
            limit = MAX_COMMIT_BYTES // 2**20
            problem = f"its new versions are past the {limit} MiB of a commit. Pin fewer at once."
            raise PlanError(problem, *range(len(group)))
        if layout.lifecycle and steps:
            check_lifecycle(history, steps, layout.lifecycle)
        return steps

    def _keep_kind(self, history: History, group: Sequence[Candidate]) -> None:
        """An element that had no Kind may gain one."""
        held = self._catalog.layout(*(history[-1] if history else group[0].claim).content.types)
        for index, candidate in enumerate(group):
            layout = self._catalog.layout(*candidate.claim.content.types)
            if (
                layout is not held
                and held.id_spaces
                and set(held.id_spaces).isdisjoint(layout.id_spaces)
            ):
                raise PlanError(
                    f"it is a {local_name(held.home.owner)}, and cannot become a {layout.name}: "
                    "an element never changes its Kind. Give the new one an IRI of its own.",
                    index,
                )

    def _plan_faults(
        self, error: PlanError, group: Sequence[Candidate]
    ) -> Iterator[tuple[int, list[Fault]]]:
        blamed = [group[index] for index in error.claims]
        places = [place(c.incoming.file, c.incoming.line) for c in blamed[:5]]
        also = f" See {', '.join(places)}{', ...' * (len(blamed) > 5)}." * (len(blamed) > 1)
        message = f"{self._short(group[0].claim.element.ontology_iri)}: {error}{also}"
        return ((candidate.position, [candidate.incoming.fault(message)]) for candidate in blamed)

    def _targets(self, candidate: Candidate) -> Iterator[str]:
        yield from (link.target for link in candidate.links if link not in self._sound_links)
        yield from (binding.participant for binding in candidate.claim.content.roles)
        yield from candidate.claim.derived_from

    def _link_problems(self, candidate: Candidate) -> list[_Problem]:
        claim = candidate.claim
        found: list[_Problem] = []
        for link in candidate.links:
            if link not in self._sound_links:
                layout = self._catalog.layout(*link.types)
                problems = list(self._target_problems(layout, layout.field(link.key), link.target))
                found += problems
                if not problems:
                    self._sound_links.add(link)
        for role_name, _, participant in claim.content.roles:
            layout = self._catalog.layout(*claim.content.types)
            found += self._target_problems(layout, layout.roles[role_name], participant)
        for iri in claim.derived_from:
            if problem := self._underivable(iri):
                found.append(_Problem(f"derived_from: {problem}", "derived_from"))
        return found

    def _target_problems(self, layout: Layout, field: Field, target: str) -> Iterator[_Problem]:
        taxonomy = self._catalog.taxonomy
        known = self._directory.get(target)
        is_role = layout.is_role(field)
        start = f'{layout.name} "{field.name}": '
        absence = self._absence(target, known)
        if absence and (is_role or (known and known.status == "sighted")):
            yield _Problem(start + absence, field.name)
            return
        ancestry = known.ancestry if known and not absence else self._declared_classes(target)

        def is_in(iri: str) -> bool:
            if iri in ancestry or not (ancestry and taxonomy.can_play(ancestry, iri)):
                return iri in ancestry
            return is_role or iri in taxonomy.ancestry_of_all(
                self._view(self._now)[0].roles_of(target, ancestry)
            )

        validator = self._drafter.validator(layout)
        paths = {field.property.iri, *[GUFO.mediates] * is_role}
        name = self._short(target)
        violations = [v for path in sorted(paths) for v in validator.check_link(path, name, is_in)]
        for violation in violations:
            message = f"{violation.message} It {_standing(known)}."
            yield _Problem(message, field.name, violation.severity == "violation")
        if any(violation.severity == "violation" for violation in violations):
            return
        could_fit = not field.ranges or any(taxonomy.could_be(ancestry, r) for r in field.ranges)
        if not (fits(field, ancestry, taxonomy) if is_role else could_fit):
            wanted = " or ".join(map(local_name, field.ranges))
            yield _Problem(
                f"{start}{name} {_standing(known)}, and cannot be a {wanted}.", field.name
            )
        elif absence and not violations and target.startswith(f"{self._catalog.namespace}:"):
            yield _Problem(
                f"{start}{name} {_standing(known)}, so it gets no edge yet.", field.name, False
            )

    def _declared_classes(self, iri: str) -> frozenset[str]:
        """For a target that is not pinned, but that the ontology names."""
        concept = self._catalog.concepts.get(iri)
        types = concept.metatypes if concept else self._catalog.individuals.get(iri, ())
        return self._catalog.taxonomy.ancestry_of_all(types)

    def _absence(self, iri: str, known: Known | None) -> str | None:
        if known is None:
            return not_pinned(self._short(iri))
        if known.status == "retracted":
            return f"{self._short(iri)} was retracted. Pin it again with --revive first."
        if known.status == "sighted" and self._pins_the_rest:
            return f"it depends on {self._short(iri)}, which was rejected. Mend that record."
        return None

    def _underivable(self, iri: str) -> str | None:
        is_ours = iri.startswith(f"{self._catalog.namespace}:")
        if is_ours and (name := version_named(iri)):
            history = self._ledger.backend.histories([name.identity_hash]).get(
                name.identity_hash, []
            )
            return None if name.version <= len(history) else f"there is no version {iri}."
        known = self._directory.get(iri)
        if known and known.status == "retracted":
            return None
        return self._absence(iri, known) if is_ours or known else None

    def _delegated(
        self, history: History, steps: list[Step]
    ) -> Iterator[tuple[int, list[_Problem]]]:
        """Each new version among the elements of its own time, or of now if it holds now."""
        validator = self._drafter.delegated
        timeline = Timeline[Entry | Write]([*history, *(step.write for step in steps)])
        for write, claim in steps:
            node = describe(write.content, self._catalog)
            stretch = timeline.at(write.valid_from)
            if stretch and validator.may_apply(write.element.ontology_iri, node):
                view = self._graph(validator, max(stretch.start, min(self._now, stretch.end - 1)))
                layout = self._catalog.layout(*node.types)
                yield (
                    claim,
                    [
                        _Problem(
                            v.message, v.path and layout.name_of(v.path), v.severity == "violation"
                        )
                        for v in validator.check(write.element.ontology_iri, node, view)
                    ],
                )

    def _view(self, valid_at: int) -> "tuple[Neighbours, LazyGraph | None]":
        if valid_at not in self._views:
            if len(self._views) >= _VIEWS:
                del self._views[next(time for time in self._views if time != self._now)]
            self._views[valid_at] = Neighbours(self._ledger, self._stage, self._now, valid_at), None
        return self._views[valid_at]

    def _graph(self, validator: "DelegatedValidator", valid_at: int) -> "LazyGraph":
        neighbours, graph = self._view(valid_at)
        if graph is not None and not graph.is_whole and len(graph.described) > _VIEWED_ELEMENTS:
            del self._views[valid_at]
            neighbours, graph = self._view(valid_at)
        if graph is None:
            graph = validator.view(neighbours)
            self._views[valid_at] = neighbours, graph
        return graph

    def _short(self, iri: str) -> str:
        return short_reference(iri, self._catalog.namespace)


def _standing(known: Known | None) -> str:
    if known is None or known.status == "retracted":
        return "was retracted" if known else "is not pinned"
    return f"is a {' and '.join(map(local_name, known.types))}"
