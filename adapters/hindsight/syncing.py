"""Bringing a bank level with the ledger.

The change feed only queues elements. What to send is decided later, from the version that is live
by then. An operation is written down before it is sent, and is seen to its end before anything
else is: a queued retain would otherwise undo a later delete.
"""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple
from uuid import uuid4

import orjson

from ...ontology.errors import ConflictError
from ...pinning.ledger.batching import batches
from ...pinning.ledger.canonical import json_hash
from ...pinning.ledger.commits import Frozen
from ...pinning.ledger.entries import PAST, Entry
from ...pinning.ledger.timeline import Timeline, known_by
from ...pinning.read.ledger import Ledger, Point
from ..erasure.journals import FORGOTTEN
from .client import Client
from .documents import Documents
from .errors import RejectedError
from .journal import Cursor, Journal, JournalRow, outline_of
from .wire import Operation, RetainItem

_BATCH_DOCUMENTS = 50
_BATCH_CHARACTERS = 200_000


class Refusal(Frozen):
    """An element whose text Hindsight did not take. Every sync tries it again."""

    ontology_iri: str
    reason: str
    code: str = RejectedError.code
    hint: str | None = None


class SyncResult(Frozen):
    """Counts of documents, and the last commit that was read."""

    sent: int
    deleted: int
    refused: tuple[Refusal, ...]
    commit: int


class _Parcel(NamedTuple):
    ontology_iri: str
    item: RetainItem
    row: JournalRow


class Sync:
    """One run."""

    def __init__(
        self, ledger: Ledger, documents: Documents, client: Client, journal: Journal, timeout: float
    ) -> None:
        self._ledger = ledger
        self._documents = documents
        self._client = client
        self._journal = journal
        self._timeout = timeout
        self._sent = self._deleted = 0
        self._refused: list[Refusal] = []

    def run(self, full: bool, on_progress: Callable[[int], object] | None) -> SyncResult:
        self._client.check()
        self._finish_interrupted()
        self._choose_start(full)
        self._follow_feed()
        self._journal.queue_unfinished()
        now = self._ledger.point()
        while rows := self._journal.due(now.valid, _BATCH_DOCUMENTS):
            parcels = self._prepare(rows, now)
            for batch in batches(parcels, _BATCH_DOCUMENTS, _BATCH_CHARACTERS, _text_length):
                self._deliver(batch)
            if on_progress:
                on_progress(self._sent)
        self._refuse_other_history()
        return SyncResult(
            sent=self._sent,
            deleted=self._deleted,
            refused=tuple(self._refused),
            commit=self._journal.cursor().commit,
        )

    def _refuse_other_history(self) -> None:
        """Asked after each read, since a backup may be restored while a long sync runs."""
        cursor = self._journal.cursor()
        if not cursor.is_in(self._ledger):
            raise _other_history(cursor)

    def _finish_interrupted(self) -> None:
        if rows := self._journal.in_flight():
            operation = self._client.wait(rows[0].operation_id or "", self._timeout)
            if operation.status == "completed":
                self._confirm(rows)
            else:
                self._set_back(rows, operation)

    def _choose_start(self, full: bool) -> None:
        if not full:
            self._refuse_other_history()
        expected, held = self._journal.count_sent(), self._client.count_documents()
        resend = full or (expected > 0 and held == 0)
        if held < expected and not resend:
            self._client.on_warning(
                f"the bank holds {held:,} of the {expected:,} documents that were sent. "
                "`ontopin hindsight sync --full` puts them back."
            )
        book = self._documents.book
        config_hash = json_hash(
            [book.prefix, list(map(list, book.recipes)), self._ledger.catalog.schema_version]
        )
        if resend or config_hash != self._journal.cursor().config_hash:
            self._journal.rewind(config_hash, resend=resend)

    def _follow_feed(self) -> None:
        cursor = self._journal.cursor()
        head = self._ledger.head()
        if erased := self._ledger.erasures(cursor.commit):
            self._journal.forget_erased(erased)
        # Up to the present head only, or a busy writer could keep this going for ever.
        unread = max((head.commit if head else 0) - cursor.commit, 0)
        for commit in islice(self._ledger.commits(cursor.commit), unread):
            if cursor.commit and commit.previous_hash != cursor.commit_hash:
                raise _other_history(cursor)
            entries = self._ledger.entries(commit)
            ours = {entry.identity_hash for entry in entries if self._documents.recipe_for(entry)}
            others = {entry.identity_hash for entry in entries} - ours
            cursor = Cursor(commit.commit, commit.commit_hash, cursor.config_hash)
            self._journal.advance(cursor, ours, others)

    def _prepare(self, rows: list[JournalRow], now: Point) -> list[_Parcel]:
        """Delete what has to go, put aside what is right already, and return what is to be sent."""
        histories = self._ledger.histories([row.identity_hash for row in rows])
        timelines: dict[str, Timeline[Entry]] = {
            row.identity_hash: Timeline(known_by(histories.get(row.identity_hash, []), now.known))
            for row in rows
        }
        stretches = (timeline.at(now.valid) for timeline in timelines.values())
        outgoing = self._documents.outgoing(stretch.entry for stretch in stretches if stretch)
        self._refuse_other_history()
        parcels: list[_Parcel] = []
        settled: list[JournalRow] = []
        for row in rows:
            key, last = row.identity_hash, row.last_sent
            due = timelines[key].next_change(now.valid)
            if key not in outgoing:
                # Even with no record of it: another journal may have sent it.
                if row.status != "absent":
                    document = last.document_id if last else self._documents.id_of(key)
                    self._deleted += self._client.delete(document)
                settled.append(JournalRow(key, "absent", due))
                continue
            item, awaits_item = outgoing[key]
            outline = outline_of(item)
            if row.status == "sent" and outline == last:
                settled.append(row._replace(due=due, awaits_item=awaits_item))
                continue
            if last and _replacing_falls_short(last, outline):
                self._journal.save([row._replace(status="unknown")])
                self._client.delete(last.document_id)
            sending = JournalRow(key, "sending", due, outline.model_dump_json(), awaits_item)
            parcels.append(_Parcel(histories[key][-1].element.ontology_iri, item, sending))
        self._journal.save(settled)
        return parcels

    def _deliver(self, parcels: list[_Parcel]) -> None:
        # A new id each time, since Hindsight ignores one that it has seen, whatever comes with it.
        operation_id = uuid4()
        rows = [parcel.row._replace(operation_id=str(operation_id)) for parcel in parcels]
        self._journal.save(rows)
        rejection = None
        try:
            self._client.retain_async((parcel.item for parcel in parcels), operation_id)
        except RejectedError as error:
            rejection = error
        # Asked even after a rejection: a server that is failing as a whole then stops the run.
        operation = self._client.wait(str(operation_id), self._timeout)
        if operation.status == "completed":
            self._confirm(rows)
            return
        self._set_back(rows, operation)
        if len(parcels) > 1:
            half = len(parcels) // 2
            self._deliver(parcels[:half])
            self._deliver(parcels[half:])
        else:
            self._journal.save([rows[0]._replace(status="refused")])
            self._refused.append(_refusal(parcels[0].ontology_iri, operation, rejection))

    def _set_back(self, rows: list[JournalRow], failed: Operation) -> None:
        """Make the documents of a failed operation ready to be sent again."""
        if failed.extraction_errors_count:
            # Hindsight skips text that it holds already, so a resend would only seem to work.
            for row in rows:
                if row.last_sent:
                    self._client.delete(row.last_sent.document_id)
        self._journal.save(row._replace(status="unknown", due=PAST) for row in rows)

    def _confirm(self, rows: list[JournalRow]) -> None:
        confirmed = [
            row._replace(
                status="sent",
                memory_ids=orjson.dumps(self._client.memory_ids(last.document_id)).decode(),
            )
            for row in rows
            if (last := row.last_sent)
        ]
        self._journal.save(confirmed)
        self._sent += len(confirmed)


def _refusal(ontology_iri: str, failed: Operation, rejection: RejectedError | None) -> Refusal:
    if rejection:
        return Refusal(ontology_iri=ontology_iri, reason=str(rejection), hint=rejection.hint)
    return Refusal(
        ontology_iri=ontology_iri,
        reason=f"operation {failed.operation_id}: {failed.error_message or failed.status}.",
        code="extraction-errors" if failed.extraction_errors_count else "operation-failed",
        hint="Hindsight's log says more. The next sync tries it again.",
    )


def _replacing_falls_short(old: RetainItem, new: RetainItem) -> bool:
    """Where the text is unchanged, Hindsight's replace keeps the old context and timestamp."""
    if old.content == FORGOTTEN:
        return True
    if old.document_id != new.document_id or old.context != new.context:
        return True
    return old.content == new.content and old.timestamp != new.timestamp


def _text_length(parcel: _Parcel) -> int:
    return len(parcel.item.content)


def _other_history(cursor: Cursor) -> ConflictError:
    # Going on by itself would empty the bank whenever the wrong database was named.
    return ConflictError(
        f"this is not the ledger that was synced up to commit {cursor.commit}.",
        hint="If it was restored or replaced on purpose, run `ontopin hindsight sync --full`.",
        code="other-history",
    )
