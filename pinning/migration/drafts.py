"""The first pass of a migration, which works out what each believed stretch becomes.

A *draft* is a revision of one stored element. It ends each stretch that must change, and asserts
the replacement. The replacement may belong to another element, as when a script changes an id.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, cast

from ...ontology.errors import Fault, fault_of
from ..checks.model_changes import ModelChange
from ..intake.operations import is_operation
from ..intake.staging import Stager
from ..ledger.batching import batches
from ..ledger.commits import MIGRATE, Source
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, Content, Element, Entry, History, Revision, Write
from ..ledger.identity import VersionName, version_named
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.records import Incoming
from ..ledger.timeline import Stretch
from ..pinner import Pinner
from ..pins.element import ElementPlan, ending
from ..pins.whole_records import first_write
from ..ports.plans import Plans
from ..read.ledger import Ledger
from .tally import ChangeTally
from .upgrading import Upgrade, may_differ


class Script(NamedTuple):
    """The user's function from `migrate --with`, and the file that defines it."""

    source: Source
    call: Callable[[dict[str, Any], str], object]
    """Takes a record, and the element's name to show in an error."""


class Drafting:
    def __init__(
        self, pinner: Pinner, script: Script | None, drafts: Plans, tally: ChangeTally
    ) -> None:
        self.element_count = 0
        self._pinner = pinner
        self._ledger = ledger = pinner.ledger
        self._script = script
        self._drafts = drafts
        self._tally = tally
        self._faults: list[Fault] = []
        self._own_commits, self._finished_at = _earlier_runs(ledger, script)

    def run(self, histories: Iterator[History], refuse: Callable[[Sequence[Fault]], None]) -> None:
        def records() -> Iterator[Incoming]:
            for batch in batches(histories, BATCH_ELEMENTS):
                outputs: list[Incoming] = []
                self._drafts.put([self._draft(history, outputs) for history in batch])
                refuse(self._faults)
                self._faults = []
                yield from outputs

        with self._pinner.new_stage() as stage:
            drafter = self._pinner.drafter
            # A migration keeps each version's valid time.
            stager = Stager(
                self._ledger,
                stage,
                drafter,
                None,
                lambda _: None,
                keep_records=False,
                takes_dates_from_events=False,
            )
            deque(stager.stage(records()), maxlen=0)
            for rejection in stage.take_rejections():
                refuse(rejection.faults)
            for batch in stage.in_order():
                self._add_to_drafts(
                    [first_write(claim) for claims in batch.values() for claim in claims]
                )

    def _add_to_drafts(self, writes: Sequence[Write]) -> None:
        by_source: defaultdict[str, list[Write]] = defaultdict(list)
        for write in writes:
            source = cast(VersionName, version_named(write.derived_from[0]))
            by_source[source.identity_hash].append(write)
        drafts = self._drafts.get(by_source).items()
        self._drafts.put([d._replace(writes=[*d.writes, *by_source[key]]) for key, d in drafts])

    def _draft(self, history: History, outputs: list[Incoming]) -> Revision:
        """Draft one element. The script's records go to `outputs`, to be read like any input."""
        catalog, stretches = self._ledger.catalog, believed_stretches(history)
        self.element_count += bool(stretches)
        name = display_name(history[0], catalog.namespace)
        writes: list[Write] = []
        reasons: set[ModelChange] = set()
        problems: dict[Fault, None] = {}
        for stretch in stretches:
            entry = stretch.entry
            written_under, is_scripted = self._ledger.catalog_of(entry), self._is_scripted(entry)
            if not (is_scripted or may_differ(entry, written_under, catalog)):
                continue
            upgrade = Upgrade(entry, written_under, catalog)
            own_reasons = upgrade.reasons()
            records = self._scripted(upgrade, stretch, name) if is_scripted else None
            if records is not None:
                source = {"derived_from": [version_iri(self._ledger, entry)]}
                outputs += (Incoming(record | source, name) for record in records)
                writes.append(ending(entry, stretch.start, stretch.end))
                subject = catalog.layout(*entry.content.types).home.owner
                own_reasons.add(ModelChange("migration", subject, "the script changes it"))
            elif upgrade.problems:
                for error in upgrade.problems:
                    problems[fault_of(error.problem, error.hint, error.code, name)] = None
            elif own_reasons:
                writes += replacing(self._ledger, stretch, upgrade.element, upgrade.content)
            reasons |= own_reasons
        self._faults += problems
        self._tally.add(reasons, name)
        return Revision(history, writes, history[0].identity_hash)

    def _is_scripted(self, entry: Entry) -> bool:
        is_unseen = entry.commit < self._finished_at and entry.commit not in self._own_commits
        return self._script is not None and is_unseen

    def _scripted(
        self, upgrade: Upgrade, stretch: Stretch[Entry], name: str
    ) -> list[dict[str, Any]] | None:
        """Run the script on a stretch. Returns `None` if no new version is needed."""
        record = upgrade.record(stretch)
        argument = deepcopy(record)
        returned = cast(Script, self._script).call(argument, name)
        found = [argument if returned is None else returned]
        if isinstance(returned, list | tuple):
            found = list(cast("Sequence[object]", returned))
        if found == [record] and not any(e.code == "gone" for e in upgrade.problems):
            # Read the record again: a text that must now be a link may name an element.
            return [record] if upgrade.problems else None
        if found == [record]:
            return None
        if all(isinstance(each, Mapping) and not is_operation(cast(Any, each)) for each in found):
            return [deepcopy(dict(cast("Mapping[str, Any]", each))) for each in found]
        problem = "the script returned something other than records."
        hint = "Return a record, a list of records, or nothing to keep the one that was given."
        self._faults.append(fault_of(problem, hint, "bad-script", name))
        return []


def believed_stretches(history: History) -> list[Stretch[Entry]]:
    """The element's stretches, except erased ones, which have no values to migrate."""
    stretches = ElementPlan(history[0].identity_hash, history, []).stored.stretches()
    return [cast("Stretch[Entry]", s) for s in stretches if not s.entry.content.payload.is_erased]


def replacing(
    ledger: Ledger, stretch: Stretch[Entry], element: Element, content: Content
) -> list[Write]:
    start, end, entry = stretch
    derived_from = (version_iri(ledger, entry),)
    return [ending(entry, start, end), Write("assert", start, end, element, content, derived_from)]


def version_iri(ledger: Ledger, entry: Entry) -> str:
    return VersionName(ledger.catalog.namespace, *entry.key).iri


def _earlier_runs(ledger: Ledger, script: Script | None) -> tuple[set[int], int]:
    """Return the commits that this script has made, and the commit at which it first finished.

    A script need not be idempotent, so it must see neither its own output nor any later version.
    """
    commits: dict[int, tuple[int, bool]] = {}
    for commit in ledger.commits() if script else ():
        provenance = commit.provenance
        hashes = (source.sha256 for source in provenance.sources)
        if commit.reverts:
            commits = {n: made for n, made in commits.items() if made[0] != commit.reverts}
        elif script and provenance.activity == MIGRATE and script.source.sha256 in hashes:
            commits[commit.commit] = commit.run, commit.finishes_run
    finishing = (number for number, (_, finishes_run) in commits.items() if finishes_run)
    return set(commits), min(finishing, default=FUTURE)
