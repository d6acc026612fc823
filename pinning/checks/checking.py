"""Planned entries against the model, their own histories, their targets and their neighbours."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache

from ...ontology.catalog import Catalog
from ..ledger.display import display_name
from ..ledger.entries import Revision, Write
from ..ledger.identity import identity_hash
from ..ledger.limits import MAX_COMMIT_BYTES
from ..ledger.payload import describe
from ..ledger.records import Sighting
from ..ledger.timeline import timeline_after
from ..read.ledger import Ledger
from .affected import Affected
from .content import participants_of
from .directory import Directory
from .erased import returning_values
from .findings import period
from .holders import Holders
from .introducing import Blame, Comparison
from .judging import Rules
from .objections import Objection
from .succession import change_of_kind, replaced_events, undeclared_transitions
from .targets import Targets
from .world import Overlay, World


class Checker:
    """It remembers what it reads, so one serves only until the store or the plans change."""

    def __init__(
        self,
        ledger: Ledger,
        rules: Rules,
        plans: Overlay,
        holders: Holders,
        now: int,
        *,
        written_under: Catalog,
        sightings: Callable[[Collection[str]], Mapping[str, Sighting]],
        is_strict: bool = False,
    ) -> None:
        """`written_under` is the catalog that the planned payloads must be read with."""
        self._ledger = ledger
        self._catalog = ledger.catalog
        self._written_under = written_under
        self._rules = rules
        self._validators = rules.validators
        self._plans = plans
        self._holders = holders
        self._sightings = sightings
        self._now = now
        self._is_strict = is_strict
        self._world = World(ledger, holders, plans, written_under=written_under)
        self._comparison = Comparison(
            rules, _affected(rules), plans, self._world, World(ledger, holders)
        )
        self._targets = Targets(
            Directory(ledger, self._planned_writes, sightings), self._validators, self._world
        )

    def check(self, revisions: Sequence[Revision]) -> list[Objection]:
        """The refusals, and each way in which the graph would newly break its model.

        Those block only a strict write. One that a refusal tells of already is left out.
        """
        revisions = [revision for revision in revisions if revision.writes]
        blames = self.blames(revisions)
        refusals = self.refusals(revisions)
        found = [*refusals, *self._untold(blames, refusals)]
        for revision in revisions:
            if revision.history:
                replaced = replaced_events(revision, self._catalog)
                found += (objection._replace(blocks=self._is_strict) for objection in replaced)
        return found

    def blames(self, revisions: Sequence[Revision]) -> list[Blame]:
        self._holders.catch_up(revisions)
        return list(self._comparison.blames(revisions))

    def refusals(self, revisions: Sequence[Revision]) -> list[Objection]:
        """What blocks any write, with the warnings that are found on the way."""
        revisions = [revision for revision in revisions if revision.writes]
        assertions = [w for r in revisions for w in r.writes if w.operation == "assert"]
        found = [o for revision in revisions for o in self._within_its_history(revision)]
        unchecked = (w for w in assertions if not (w.is_validated or w.content.payload.is_erased))
        found += (o for write in unchecked for o in self._own(write))
        self._targets.load(assertions)
        found += (o for write in assertions for o in self._targets.objections(write))
        if self._catalog.delegated_shapes:
            found += (o for revision in revisions for o in self._delegated(revision))
        return found

    def _untold(self, blames: list[Blame], told: list[Objection]) -> Iterator[Objection]:
        refused = {o.write.element.ontology_iri for o in told if o.blocks}
        warnings = {(o.write.element.ontology_iri, o.field, o.code) for o in told}
        # A faulty record stops the whole run, and what refers to it is not at fault for that.
        others = {identity_hash(iri) for finding, _ in blames for iri in finding.others}
        faulty = {key for key, seen in self._sightings(others).items() if not seen.is_left_out}
        for blame in blames:
            objection = self._objection(blame)
            finding, culprit = blame.finding, blame.write.element.ontology_iri
            code = "dangling-link" if finding.rule == "range" else finding.rule
            is_repeat = finding.element == culprit and (culprit, objection.field, code) in warnings
            is_excused = culprit in refused or not faulty.isdisjoint(
                map(identity_hash, finding.others)
            )
            if not is_excused and (objection.blocks or not is_repeat):
                yield objection

    def _objection(self, blame: Blame) -> Objection:
        finding, write = blame
        is_own = finding.element == write.element.ontology_iri
        layout = self._catalog.layout(*write.content.types)
        name, when = self._world.name(finding.element), period(finding.start, finding.end)
        return Objection(
            write,
            finding.rule,
            f"{name}: {when}, {finding.problem}"
            if is_own
            else f"it puts {name} at fault {when}: {finding.problem}",
            finding.hint,
            layout.name_of(finding.path) if is_own and finding.path else None,
            blocks=self._is_strict and finding.severity == "violation",
        )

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
        yield from returning_values(revision, self._ledger)
        yield from change_of_kind(revision, self._catalog)
        yield from undeclared_transitions(revision, self._catalog)

    def _own(self, write: Write) -> Iterator[Objection]:
        node = describe(write.content, self._written_under)
        for flaw in self._validators.flaws(node, participants_of(write.content)):
            yield Objection(write, flaw.code, flaw.message, None, flaw.field, flaw.blocks)

    def _delegated(self, revision: Revision) -> Iterator[Objection]:
        """Each new version among the elements of its own time, or of now if it holds now."""
        validator, whole = self._validators.delegated, self._rules.all_delegated
        timeline = timeline_after(revision)
        for write in revision.writes:
            iri, node = write.element.ontology_iri, describe(write.content, self._written_under)
            stretch = timeline.at(write.valid_from)
            if not (stretch and validator.may_apply(iri, node)):
                continue
            time = max(stretch.start, min(self._now, stretch.end - 1))
            sound = self._world.life(iri).known_sound if whole is self._rules.delegated else ()
            if not any(start <= time < end for start, end in sound):
                view = whole.view(self._world, time, absent="nearest")
                violations = validator.check(iri, node, view.graph)
                plain = self._validators.without_equivalence.delegated if violations else validator
                if plain is not validator:
                    faults = plain.check(iri, node, plain.view(view.neighbours))
                    sources = {(v.source, v.component, v.path) for v in faults}
                    violations = [
                        v for v in violations if (v.source, v.component, v.path) in sources
                    ]
                for violation in violations:
                    layout = self._catalog.layout(*node.types)
                    field = violation.path and layout.name_of(violation.path)
                    blocks = violation.severity == "violation"
                    yield Objection(write, "shape", violation.message, None, field, blocks)


_affected = lru_cache(maxsize=8)(Affected)
