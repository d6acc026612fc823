"""The findings that a write introduces, in any element, and the planned entries to blame."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..ledger.batching import batches
from ..ledger.entries import Revision, Write
from ..ledger.identity import identity_hash, version_named
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.spans import ALWAYS, Interval
from .affected import Recheck
from .findings import MOST_OTHERS, Finding, introduced
from .lives import Life, StateChange, changes_between
from .rulebook import Rulebook
from .world import Overlay, World

_REMEMBERED_CHARGES = 1_000_000


class Charge(NamedTuple):
    """A new finding, such as Ann's bigamy, and a write that causes it: her second marriage."""

    finding: Finding
    write: Write


class WorldComparison:
    """The world with the plans, against the world without them."""

    def __init__(
        self, rules: Rulebook, plans: Overlay, after: World, before: World, follows_moves: bool
    ) -> None:
        self._rules = rules
        self._plans = plans
        self._after = after
        self._before = before
        self._follows_moves = follows_moves
        self._has_judged_everything = False
        self._told: set[int] = set()

    def charges(self, revisions: Sequence[Revision]) -> Iterator[Charge]:
        """Check all that these revisions can affect. The write to blame may be in another batch."""
        written = self._after.adopt((revision.history, revision.writes) for revision in revisions)
        made = [c for pair in zip(revisions, written, strict=True) for c in self._changes(*pair)]
        self._after.expect(written, written)
        rechecks: defaultdict[str | None, list[Recheck]] = defaultdict(list)
        for recheck in self._rules.affected.by(made, self._after, self._before):
            rechecks[recheck.iri].append(recheck)
        on_everything = rechecks.pop(None, [])
        for iris in batches(filter(None, rechecks), BATCH_ELEMENTS):
            self._after.load(iris)
            lives = [self._after.life(iri) for iri in iris]
            yield from self._judged(
                [(life, _hull(rechecks[life.iri])) for life in lives], written, rechecks
            )
        if on_everything and not self._has_judged_everything:
            self._has_judged_everything = True
            for lives in batches(self._after.everything(), BATCH_ELEMENTS):
                causes: dict[str | None, list[Recheck]] = {
                    life.iri: on_everything for life in lives
                }
                yield from self._judged([(life, ALWAYS) for life in lives], written, causes)

    def _judged(
        self,
        subjects: list[tuple[Life, Interval]],
        witnesses: Sequence[Life],
        rechecks: Mapping[str | None, list[Recheck]],
    ) -> Iterator[Charge]:
        """The world before is read only for the elements that are at fault after."""
        rules, before = self._rules, self._before
        self._after.expect([life for life, _ in subjects], witnesses)
        faulty = [
            (life.iri, window, found)
            for life, window in subjects
            if (found := rules.findings(life, self._after, window, "write"))
        ]
        before.load(iri for iri, _, _ in faulty)
        before.expect([before.life(iri) for iri, _, _ in faulty])
        for iri, window, found in faulty:
            new = introduced(found, rules.findings(before.life(iri), before, window))
            if self._follows_moves:
                new = [rest for finding in new for rest in self._not_inherited(finding)]
            for finding in _without_class_of_absent(new):
                for write in self._culprits(finding, rechecks[iri]):
                    yield from self._once(Charge(finding, write))

    def _not_inherited(self, finding: Finding) -> list[Finding]:
        """A violation that was stored is not new just because its elements get other IRIs."""
        involved = {finding.element, *finding.others}
        formerly = {self._predecessor(iri) for iri in involved}
        if formerly == involved:
            return [finding]
        life = self._before.life(self._predecessor(finding.element))
        inherited = [
            old._replace(element=finding.element, about=finding.about, problem=finding.problem)
            for old in self._rules.findings(life, self._before)
            if {old.element, *old.others} == formerly or len(old.others) == MOST_OTHERS
        ]
        return introduced([finding], inherited)

    def _predecessor(self, iri: str) -> str:
        """A successor's versions derive from those that they replace."""
        writes = (state.planned for state in self._after.life(iri).states if state.planned)
        versions = (version_named(source) for write in writes for source in write.derived_from)
        plans = self._plans.get({version.identity_hash for version in versions if version})
        return next((r.history[0].element.ontology_iri for r in plans.values() if r.history), iri)

    def _culprits(self, finding: Finding, rechecks: list[Recheck]) -> Iterable[Write]:
        """The writes to blame, from the first group of suspects that has any. One relator too many
        is blamed on the relator, and a link to nothing on the element that links."""
        if finding.objection:
            return [finding.objection.write]

        def at_that_time(found: Iterable[StateChange]) -> list[StateChange]:
            return [c for c in found if c.start < finding.end and finding.start < c.end]

        own = at_that_time(self._planned_changes([finding.element]))
        others = at_that_time(self._planned_changes(finding.others))
        added_referrers = [c for c in others if any(t.target == finding.element for t in c.ties())]
        causes = [recheck.cause for recheck in rechecks]
        suspects = (
            added_referrers if finding.excess else [],
            [change for change in own if _touches(change, finding)],
            [change for change in at_that_time(causes) if change.iri in finding.others],
            [change for change in others if change.alters_outline],
            at_that_time(causes),
            causes,
        )
        return {id(change.write): change.write for change in next(filter(None, suspects))}.values()

    def _planned_changes(self, iris: Sequence[str]) -> Iterator[StateChange]:
        for iri in iris:
            yield from self._after.remembered(("changes", iri), partial(self._changes_to, iri))

    def _changes_to(self, iri: str) -> list[StateChange]:
        planned = (r for r in self._plans.get([identity_hash(iri)]).values() if r.writes)
        return [change for r in planned for change in self._changes(r, self._after.life(iri))]

    def _changes(self, revision: Revision, after: Life) -> Iterator[StateChange]:
        before = self._before.life_of(revision.history) if revision.history else None
        return changes_between(before, after, revision.writes)

    def _once(self, charge: Charge) -> Iterator[Charge]:
        """Several batches may affect one element, and each would report the same finding."""
        finding, write = charge
        told = hash((finding.identity, finding.start, write.element, write.valid_from))
        if len(self._told) > _REMEMBERED_CHARGES:
            self._told.clear()
        if told not in self._told:
            self._told.add(told)
            yield charge


def _without_class_of_absent(findings: list[Finding]) -> list[Finding]:
    """An absent participant also fails its `sh:class`. Reporting its absence is enough."""
    absences = {(f.path, f.others, f.start, f.end) for f in findings if f.rule == "dependence"}
    return [
        f
        for f in findings
        if f.component != "Class" or (f.path, f.others, f.start, f.end) not in absences
    ]


def _touches(change: StateChange, finding: Finding) -> bool:
    if change.alters_outline or finding.path is None:
        return True
    return any(predicate == finding.path for _, predicate, _ in change.triples())


def _hull(rechecks: list[Recheck]) -> Interval:
    if len(rechecks) == 1:
        return rechecks[0].window
    return min(e.window[0] for e in rechecks), max(e.window[1] for e in rechecks)
