"""The findings that a write introduces, in any element, and the planned entries to blame."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..ledger.batching import batches
from ..ledger.entries import Revision, Write
from ..ledger.identity import identity_hash
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.spans import ALWAYS, Interval
from .affected import Affected, Effect
from .changes import Change, changes
from .findings import Finding, introduced
from .judging import Rules
from .lives import Life
from .world import Overlay, World

_REMEMBERED_BLAMES = 1_000_000


class Blame(NamedTuple):
    finding: Finding
    write: Write


class Comparison:
    """The world with the plans, against the world without them."""

    def __init__(
        self, rules: Rules, affected: Affected, plans: Overlay, after: World, before: World
    ) -> None:
        self._rules = rules
        self._affected = affected
        self._plans = plans
        self._after = after
        self._before = before
        self._has_judged_everything = False
        self._told: set[int] = set()

    def blames(self, revisions: Sequence[Revision]) -> Iterator[Blame]:
        """For what these revisions can affect. The entry to blame may be in another plan."""
        written = self._after.adopt((revision.history, revision.writes) for revision in revisions)
        made = [c for pair in zip(revisions, written, strict=True) for c in self._changes(*pair)]
        self._after.expect(written, written)
        effects: defaultdict[str | None, list[Effect]] = defaultdict(list)
        for effect in self._affected.by(made, self._after, self._before):
            effects[effect.iri].append(effect)
        on_everything = effects.pop(None, [])
        for iris in batches(filter(None, effects), BATCH_ELEMENTS):
            self._after.load(iris)
            lives = [self._after.life(iri) for iri in iris]
            yield from self._judged(
                [(life, _hull(effects[life.iri])) for life in lives], written, effects
            )
        if on_everything and not self._has_judged_everything:
            self._has_judged_everything = True
            for lives in batches(self._after.everything(), BATCH_ELEMENTS):
                causes: dict[str | None, list[Effect]] = {life.iri: on_everything for life in lives}
                yield from self._judged([(life, ALWAYS) for life in lives], written, causes)

    def _judged(
        self,
        subjects: list[tuple[Life, Interval]],
        witnesses: Sequence[Life],
        effects: Mapping[str | None, list[Effect]],
    ) -> Iterator[Blame]:
        """The world before is read only for the elements that are at fault after."""
        rules, before = self._rules, self._before
        self._after.expect([life for life, _ in subjects], witnesses)
        faulty = [
            (life.iri, window, found)
            for life, window in subjects
            if (found := rules.findings_after_write(life, self._after, window))
        ]
        before.load(iri for iri, _, _ in faulty)
        before.expect([before.life(iri) for iri, _, _ in faulty])
        for iri, window, found in faulty:
            new = introduced(found, rules.findings(before.life(iri), before, window))
            for finding in _without_echoes(new):
                for write in self._culprits(finding, effects[iri]):
                    yield from self._once(Blame(finding, write))

    def _culprits(self, finding: Finding, effects: list[Effect]) -> Iterable[Write]:
        """One relator too many is the relator's fault. A link to nothing is its holder's."""

        def then(found: Iterable[Change]) -> list[Change]:
            return [c for c in found if c.start < finding.end and finding.start < c.end]

        own = then(self._planned_changes([finding.element]))
        others = then(self._planned_changes(finding.others))
        crowding = [c for c in others if any(t.target == finding.element for t in c.ties())]
        causes = [effect.cause for effect in effects]
        suspects = (
            crowding if finding.excess else [],
            [change for change in own if _touches(change, finding)],
            [change for change in then(causes) if change.iri in finding.others],
            [change for change in others if change.alters_outline],
            then(causes),
            causes,
        )
        return {id(change.write): change.write for change in next(filter(None, suspects))}.values()

    def _planned_changes(self, iris: Sequence[str]) -> Iterator[Change]:
        for iri in iris:
            yield from self._after.remembered(("changes", iri), partial(self._changes_to, iri))

    def _changes_to(self, iri: str) -> list[Change]:
        planned = (r for r in self._plans.get([identity_hash(iri)]).values() if r.writes)
        return [change for r in planned for change in self._changes(r, self._after.life(iri))]

    def _changes(self, revision: Revision, after: Life) -> Iterator[Change]:
        before = self._before.life_of(revision.history) if revision.history else None
        return changes(before, after, revision.writes)

    def _once(self, blame: Blame) -> Iterator[Blame]:
        """An element may be affected by several batches."""
        finding, write = blame
        told = hash((finding.identity, finding.start, write.element, write.valid_from))
        if len(self._told) > _REMEMBERED_BLAMES:
            self._told.clear()
        if told not in self._told:
            self._told.add(told)
            yield blame


def _without_echoes(findings: list[Finding]) -> list[Finding]:
    """A participant that is not there is in no class either, which need not be said."""
    absences = {(f.path, f.others, f.start, f.end) for f in findings if f.rule == "dependence"}
    return [
        f
        for f in findings
        if f.component != "Class" or (f.path, f.others, f.start, f.end) not in absences
    ]


def _touches(change: Change, finding: Finding) -> bool:
    if change.alters_outline or finding.path is None:
        return True
    return any(predicate == finding.path for _, predicate, _ in change.triples())


def _hull(effects: list[Effect]) -> Interval:
    if len(effects) == 1:
        return effects[0].window
    return min(e.window[0] for e in effects), max(e.window[1] for e in effects)
