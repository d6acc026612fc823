"""Brings a bank up to date with the ledger.

The change feed only queues elements. What to send is decided later, from the version that is live
by then. Each operation is journalled before it is sent, and must finish before the next is sent.
Otherwise a queued retain could undo a later delete.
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


class _PendingDocument(NamedTuple):
    ontology_iri: str
    item: RetainItem
    row: JournalRow


class BankSync:
    """One run of `AgentMemory.sync`."""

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
            pending = self._prepare(rows, now)
            for batch in batches(pending, _BATCH_DOCUMENTS, _BATCH_CHARACTERS, _text_length):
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
        """Called after each read, since a backup may be restored while a long sync runs."""
        cursor = self._journal.cursor()
        if not cursor.is_in(self._ledger):
            raise _other_history(cursor)

    def _finish_interrupted(self) -> None:
        if rows := self._journal.in_flight():
            operation = self._client.wait(rows[0].operation_id or "", self._timeout)
            if operation.status == "completed":
                self._confirm(rows)
            else:
                self._requeue(rows, operation)

    def _choose_start(self, full: bool) -> None:
        if not full:
            self._refuse_other_history()
        # If documents are missing, all go again. Hindsight skips the texts that it holds already.
        resend = self._client.count_documents() < self._journal.count_sent() or full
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
        # Read only up to the present head, or a busy writer could keep this going for ever.
        unread = max((head.commit if head else 0) - cursor.commit, 0)
        for commit in islice(self._ledger.commits(cursor.commit), unread):
            if cursor.commit and commit.previous_hash != cursor.commit_hash:
                raise _other_history(cursor)
            entries = self._ledger.entries(commit)
            configured = {e.identity_hash for e in entries if self._documents.recipe_for(e)}
            others = {entry.identity_hash for entry in entries} - configured
            cursor = Cursor(commit.commit, commit.commit_hash, cursor.config_hash)
            self._journal.advance(cursor, configured, others)

    def _prepare(self, rows: list[JournalRow], now: Point) -> list[_PendingDocument]:
        """Delete the documents that must go, skip the unchanged ones, and return those to send."""
        histories = self._ledger.histories([row.identity_hash for row in rows])
        timelines: dict[str, Timeline[Entry]] = {
            row.identity_hash: Timeline(known_by(histories.get(row.identity_hash, []), now.known))
            for row in rows
        }
        stretches = (timeline.at(now.valid) for timeline in timelines.values())
        outgoing = self._documents.outgoing(stretch.entry for stretch in stretches if stretch)
        self._refuse_other_history()
        pending: list[_PendingDocument] = []
        settled: list[JournalRow] = []
        for row in rows:
            key, last = row.identity_hash, row.last_sent
            due = timelines[key].next_change(now.valid)
            if key not in outgoing:
                # Delete even a document that this journal never sent, since another may have.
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
            if last and _must_delete_first(last, outline):
                self._journal.save([row._replace(status="unknown")])
                self._client.delete(last.document_id)
            sending = JournalRow(key, "sending", due, outline.model_dump_json(), awaits_item)
            pending.append(_PendingDocument(histories[key][-1].element.ontology_iri, item, sending))
        self._journal.save(settled)
        return pending

    def _deliver(self, pending: list[_PendingDocument]) -> None:
        # Use a new id each time, since Hindsight ignores a request whose id it has seen.
        operation_id = uuid4()
        rows = [document.row._replace(operation_id=str(operation_id)) for document in pending]
        self._journal.save(rows)
        rejection = None
        try:
            self._client.retain_async((document.item for document in pending), operation_id)
        except RejectedError as error:
            rejection = error
        # Poll even after a rejection, so that a server that is failing as a whole stops the run.
        operation = self._client.wait(str(operation_id), self._timeout)
        if operation.status == "completed":
            self._confirm(rows)
            return
        self._requeue(rows, operation)
        if len(pending) > 1:
            half = len(pending) // 2
            self._deliver(pending[:half])
            self._deliver(pending[half:])
        else:
            self._journal.save([rows[0]._replace(status="refused")])
            self._refused.append(_refusal(pending[0].ontology_iri, operation, rejection))

    def _requeue(self, rows: list[JournalRow], failed: Operation) -> None:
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


def _must_delete_first(old: RetainItem, new: RetainItem) -> bool:
    """True if the old document must be deleted first.

    Where the text is unchanged, Hindsight's replace keeps the old context and timestamp.
    """
    if old.content == FORGOTTEN:
        return True
    if old.document_id != new.document_id or old.context != new.context:
        return True
    return old.content == new.content and old.timestamp != new.timestamp


def _text_length(pending: _PendingDocument) -> int:
    return len(pending.item.content)


def _other_history(cursor: Cursor) -> ConflictError:
    # Carrying on automatically would empty the bank whenever the wrong database was named.
    return ConflictError(
        f"this is not the ledger that was synced up to commit {cursor.commit}.",
        hint="If it was restored or replaced on purpose, run `ontopin hindsight sync --full`.",
        code="other-history",
    )
