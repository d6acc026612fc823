"""Planned entries against the model, their own histories, their targets and their neighbours."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ...ontology.catalog import Catalog
from ..model.display import display_name
from ..model.entries import Revision, Write
from ..model.limits import MAX_COMMIT_BYTES
from ..model.payload import describe
from ..model.records import Sighting
from ..model.timeline import timeline_after
from ..ports.plans import Plans
from ..read.ledger import Ledger
from .content import Validators
from .directory import Directory
from .neighbours import Neighbours, World
from .objections import Objection
from .succession import change_of_kind, undeclared_transitions
from .targets import Targets

if TYPE_CHECKING:
    from ...shapes.view import LazyGraph

_REMEMBERED_ELEMENTS = 50_000


class Checker:
    """It remembers what it reads, so one serves only until the store or the plans change."""

    def __init__(
        self,
        ledger: Ledger,
        validators: Validators,
        plans: Plans,
        now: int,
        *,
        written_under: Catalog,
        sightings: Callable[[Collection[str]], Mapping[str, Sighting]],
    ) -> None:
        """`written_under` is the catalog that the planned payloads must be read with."""
        self._ledger = ledger
        self._catalog = ledger.catalog
        self._written_under = written_under
        self._validators = validators
        self._plans = plans
        self._now = now
        self._forget_neighbours()
        self._targets = Targets(
            Directory(ledger, self._planned_writes, sightings),
            validators,
            lambda iri, ancestry: self._world.roles_of(iri, ancestry),
        )

    def check(self, revisions: Sequence[Revision]) -> list[Objection]:
        revisions = [revision for revision in revisions if revision.writes]
        assertions = [w for r in revisions for w in r.writes if w.operation == "assert"]
        found = [o for revision in revisions for o in self._within_its_history(revision)]
        found += (o for write in assertions if not write.is_validated for o in self._own(write))
        self._targets.load(assertions)
        found += (o for write in assertions for o in self._targets.objections(write))
        if self._catalog.delegated_shapes:
            found += (o for revision in revisions for o in self._delegated(revision))
        holds_the_whole_store = any(graph.is_whole for graph in self._graphs.values())
        if len(self._world.timelines) > _REMEMBERED_ELEMENTS and not holds_the_whole_store:
            self._forget_neighbours()
        return found

    def _planned_writes(self, identity_hashes: Collection[str]) -> dict[str, Sequence[Write]]:
        return {key: revision.writes for key, revision in self._plans.get(identity_hashes).items()}

    def _within_its_history(self, revision: Revision) -> Iterator[Objection]:
        if len(revision.history) + len(revision.writes) == 1:
            return
        if len(revision.writes) > 1 and revision.size > MAX_COMMIT_BYTES:
            name = display_name(revision.writes[0], self._catalog.namespace)
            limit = MAX_COMMIT_BYTES // 2**20
            problem = f"{name}: its new versions are past the {limit} MiB of a commit."
            for write in revision.writes:
                yield Objection(write, "too-large", problem, "Pin fewer at once.")
        yield from change_of_kind(revision, self._catalog)
        yield from undeclared_transitions(revision, self._catalog)

    def _own(self, write: Write) -> Iterator[Objection]:
        participants: dict[str, list[str]] = {}
        for binding in write.content.roles:
            participants.setdefault(binding.role_name, []).append(binding.participant)
        node = describe(write.content, self._written_under)
        for flaw in self._validators.flaws(node, participants):
            yield Objection(write, flaw.code, flaw.message, None, flaw.field, flaw.blocks)

    def _delegated(self, revision: Revision) -> Iterator[Objection]:
        """Each new version among the elements of its own time, or of now if it holds now."""
        validator = self._validators.delegated
        timeline = timeline_after(revision)
        for write in revision.writes:
            iri, node = write.element.ontology_iri, describe(write.content, self._written_under)
            stretch = timeline.at(write.valid_from)
            if stretch and validator.may_apply(iri, node):
                graph = self._graph(max(stretch.start, min(self._now, stretch.end - 1)))
                for violation in validator.check(iri, node, graph):
                    layout = self._catalog.layout(*node.types)
                    field = violation.path and layout.name_of(violation.path)
                    blocks = violation.severity == "violation"
                    yield Objection(write, "shape", violation.message, None, field, blocks)

    def _graph(self, valid_at: int) -> "LazyGraph":
        """The graph of now is kept, and that of one other time."""
        if valid_at not in self._graphs:
            self._graphs = {time: g for time, g in self._graphs.items() if time == self._now}
            neighbours = Neighbours(self._world, valid_at)
            self._graphs[valid_at] = self._validators.delegated.view(neighbours)
        return self._graphs[valid_at]

    def _forget_neighbours(self) -> None:
        self._world = World(self._ledger, self._plans, self._written_under)
        self._graphs: dict[int, LazyGraph] = {}
