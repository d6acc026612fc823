"""`repair undo`: takes a repair back with new entries, and keeps what others have written since."""

from collections import Counter, deque
from collections.abc import Sequence
from functools import partial

from ...ontology.errors import NotFoundError
from ..ledger.batching import batches
from ..ledger.commits import ProvenanceStamp
from ..ledger.entries import PAST, Revision, Write
from ..ledger.identity import identity_hash
from ..ledger.limits import MAX_COMMIT_BYTES
from ..ledger.timeline import Timeline
from ..pinner import Pinner
from ..pins.withdrawals import retraction
from .legacy import (
    GROUPS_AT_ONCE,
    REPAIR_IRI,
    UNDO_IRI,
    StoredText,
    recovered_from,
    repair_of,
    stored_text,
    undone,
)
from .reports import Listing, UndoResult
from .withdrawals import are_equal, is_undoing, reaches, withdrawal_of, withdrawing


class Undoing:
    def __init__(self, pinner: Pinner, repair: str) -> None:
        self._pinner = pinner
        self._ledger = pinner.ledger
        self._repair = repair
        self._undo_iri = UNDO_IRI + repair.removeprefix(REPAIR_IRI)
        self._outcomes: list[tuple[str, str]] = []
        self._left: Sequence[str] = ()

    def run(self, provenance: ProvenanceStamp, limit: int) -> UndoResult:
        counts: Counter[str] = Counter()
        kept: list[str] = []
        due = deque[list[str]]()
        with self._pinner.one_run(provenance, lambda: bool(due or self._left)) as pinner:
            self._ledger = pinner.ledger
            due += batches(
                sorted(self._ledger.identities_mentioning([self._repair])), GROUPS_AT_ONCE
            )
            pinner.gate.commit(self._retraction, provenance)
            while due or self._left:
                keys = self._left or due.popleft()
                pinner.gate.commit(partial(self._next_commit, keys), provenance)
                counts.update(outcome for outcome, _ in self._outcomes)
                kept += [iri for outcome, iri in self._outcomes if outcome == "kept"]
                del kept[limit:]
        last = pinner.gate.open_run.last_commit
        return UndoResult(
            plan=self._repair,
            retracted=counts["retracted"],
            restored=counts["restored"],
            withdrawn=counts["withdrawn"],
            kept=Listing(count=counts["kept"], references=tuple(kept)),
            commit=last and last.commit,
        )

    def _retraction(self, _now: int) -> list[Revision]:
        found = self._ledger.histories([identity_hash(self._repair)])
        if not found:
            raise NotFoundError(f"{self._repair} has written nothing in this store to undo.")
        return [Revision(history, retraction(history)) for history in found.values()]

    def _next_commit(self, keys: Sequence[str], _now: int) -> list[Revision]:
        histories = self._ledger.histories(keys)
        undone_repairs = undone(self._ledger, histories.values())
        revisions: list[Revision] = []
        self._outcomes, self._left, size = [], (), 0
        for number, key in enumerate(keys):
            if size > MAX_COMMIT_BYTES // 2:
                self._left = keys[number:]
                break
            repairs = set(map(repair_of, histories[key]))
            text = stored_text(self._ledger, histories[key])
            if text and self._repair in repairs and self._undo_iri not in repairs:
                writes = self._compensation(text, undone_repairs)
                size += sum(write.content.payload.size for write in writes)
                if writes:
                    revisions.append(Revision(text.history, writes))
                else:
                    revisions += self._keep(text, undone_repairs)
        return revisions

    def _compensation(self, text: StoredText, undone_repairs: set[str]) -> list[Write]:
        """Restore a text. Only stretches that hold are rewritten, so nothing is revived."""
        history = text.history
        standing = [e for e in history if repair_of(e) not in undone_repairs and not is_undoing(e)]
        ours = max(entry.version for entry in history if repair_of(entry) == self._repair)
        if standing and standing[-1].version > ours:
            return []
        versions = {entry.version for entry in standing}
        stretches = [s for s in Timeline(history).stretches() if s.entry.version not in versions]
        asserts = [entry for entry in standing if entry.operation == "assert"]
        if not stretches:
            return []
        self._outcomes.append(("restored" if asserts else "retracted", text.iri))
        if not asserts:
            return withdrawing(history, PAST, [self._undo_iri])
        before = asserts[-1]
        iris = {*before.derived_from, self._undo_iri} - {repair_of(before) or ""}
        return [
            Write("assert", s.start, s.end, before.element, before.content, tuple(sorted(iris)))
            for s in stretches
        ]

    def _keep(self, text: StoredText, undone_repairs: set[str]) -> list[Revision]:
        """Leave a successor as it is. If it was withdrawn, withdraw its equal old record too."""
        self._outcomes.append(("kept", text.iri))
        withdrawal = withdrawal_of(text.history)
        if withdrawal is None:
            return []
        revisions: list[Revision] = []
        keys = recovered_from(text.history, undone_repairs - {self._repair})
        for history in self._ledger.histories(keys).values():
            record = stored_text(self._ledger, history)
            if record and are_equal(record, text) and reaches(withdrawal, history):
                derived_from = text.version_iri(self._ledger), self._undo_iri
                if writes := withdrawing(history, withdrawal.since, derived_from):
                    self._outcomes.append(("withdrawn", record.iri))
                    revisions.append(Revision(history, writes))
        return revisions
