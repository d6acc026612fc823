"""The first pass of a migration, which works out what each believed stretch becomes.

A *draft* is a revision of one stored element. It ends each stretch that must change, and asserts
the replacement. The replacement may belong to another element, as when a script changes an id.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, cast

from ...ontology.errors import BadValueError, Fault, fault_of
from ..checks.model_changes import ModelChange
from ..intake.staging import Stager
from ..ledger.batching import batches
from ..ledger.display import display_name
from ..ledger.entries import Content, Element, Entry, History, Revision, Write
from ..ledger.identity import VersionName, version_named
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.records import Incoming
from ..ledger.timeline import Stretch
from ..pinner import Pinner
from ..pins.element import ElementPlan, ending
from ..pins.whole_records import first_write
from ..ports.plans import Plans
from ..read.ledger import Ledger
from .scripts import Script
from .tally import ChangeTally
from .upgrading import Upgrade, may_differ


class Drafting:
    def __init__(
        self,
        pinner: Pinner,
        script: Script | None,
        own_commits: Container[int],
        drafts: Plans,
        tally: ChangeTally,
    ) -> None:
        """`own_commits` are those of a run of the script that format 2 cut short."""
        self.element_count = 0
        self._pinner = pinner
        self._ledger = pinner.ledger
        self._script = script
        self._drafts = drafts
        self._tally = tally
        self._faults: list[Fault] = []
        self._own_commits = own_commits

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
            written_under = self._ledger.catalog_of(entry)
            is_scripted = self._script is not None and entry.commit not in self._own_commits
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

    def _scripted(
        self, upgrade: Upgrade, stretch: Stretch[Entry], name: str
    ) -> list[dict[str, Any]] | None:
        try:
            return self._script and self._script.records(upgrade, stretch, name)
        except BadValueError as error:
            self._faults.append(fault_of(error.problem, error.hint, error.code, name))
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
