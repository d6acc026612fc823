"""A store and a bank, side by side: the verbs that users call."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from filelock import FileLock, Timeout

from ...ontology.errors import ConflictError, NotFoundError
from ...pinning.model.timeline import believed
from ..arguments import ArgumentError, checked, texts_in
from ..config import HindsightTable, read_table
from ..project import Project
from ..store import PinStore, ledger_of
from .client import Client
from .documents import Documents
from .journal import open_journal
from .recalling import RecallResult, recollections
from .recipes import read_recipes
from .syncing import Sync, SyncResult

MAX_MEMORIES = 100


class Receipt(NamedTuple):
    """The version that was last sent, and the ids that Hindsight gave for it."""

    version_iri: str
    document_id: str
    operation_id: str
    memory_ids: tuple[str, ...]


class AgentMemory:
    """`config` is the `[hindsight]` table. The cursor is kept in `state_folder`."""

    @checked
    def __init__(
        self,
        store: PinStore,
        client: Client,
        state_folder: str | os.PathLike[str],
        config: Mapping[str, Any] | None = None,
    ) -> None:
        self.store = store
        self.client = client
        table = read_table(HindsightTable, dict(config or {}), "hindsight")
        self._documents = Documents(ledger_of(store), read_recipes(table, store.catalog))
        self._folder = Path(state_folder)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @checked
    def sync(
        self,
        *,
        full: bool = False,
        timeout: float = 600,
        on_progress: Callable[[int], object] | None = None,
    ) -> SyncResult:
        """Make the bank hold the live version of each element, and no other.

        `full` sends everything again. `timeout` is the seconds to wait for each batch, after which
        `on_progress` is told how many documents have been sent.
        """
        try:
            with (
                FileLock(self._folder / "hindsight.lock", timeout=0),
                open_journal(self._folder, self.client) as journal,
            ):
                sync = Sync(ledger_of(self.store), self._documents, self.client, journal, timeout)
                return sync.run(full, on_progress)
        except Timeout:
            raise ConflictError(
                "this project is being synced already.", hint="Let that finish."
            ) from None

    @checked
    def recall(
        self,
        query: str,
        *,
        about: Iterable[str] = (),
        tags: Iterable[str] = (),
        where: Mapping[str, str] | None = None,
        limit: int = 10,
        max_tokens: int = 4096,
        stale: bool = False,
    ) -> RecallResult:
        """Memories about these elements or with these tags; by default, about all that was synced.

        `where` is metadata that a memory must have. `stale` keeps the outdated ones, marked.
        """
        if not 0 < limit <= MAX_MEMORIES:
            raise ArgumentError(
                f"limit cannot be {limit}.", hint=f"Give a number from 1 to {MAX_MEMORIES}."
            )
        ledger = ledger_of(self.store)
        subjects = [ledger.find(reference) for reference in texts_in(about, "about")]
        elements = {history[-1].element for history in subjects}
        scope = {
            *texts_in(tags, "tags"),
            *(self._documents.tag_of(self._documents.item_of(e)) for e in elements),
        }
        # A subject's own document may be filed under another item, whose other memories stay out.
        now = ledger.point()
        live = (stretch.entry for h in subjects if (stretch := believed(h, *now)))
        filed_under = {t for d in self._documents.outgoing(live).values() for t in d.item.tags}
        own_iris = {element.ontology_iri for element in elements}

        scope = scope or self._synced_tags()
        try:
            reply = self.client.recall(query, scope | filed_under, max_tokens=max_tokens)
        except NotFoundError as error:
            raise NotFoundError(
                error.problem, hint="Check HINDSIGHT_BANK, or sync first."
            ) from error
        found = [
            memory
            for memory in recollections(reply, ledger, self._documents.book.prefix)
            if scope.intersection(memory.tags) or own_iris.intersection(memory.elements)
            if memory.metadata.items() >= (where or {}).items()
        ]
        kept = [memory for memory in found if stale or not memory.is_stale]
        return RecallResult(memories=tuple(kept[:limit]), dropped=len(found) - len(kept))

    @checked
    def receipt(self, reference: str) -> Receipt | None:
        """`None` if the bank is not known to hold the element, as this ledger has it."""
        ledger = ledger_of(self.store)
        identity = ledger.find(reference)[0].identity_hash
        with open_journal(self._folder, self.client) as journal:
            row = journal.row(identity) if journal.cursor().is_in(ledger) else None
        if row and row.status == "sent" and row.operation_id and (item := row.last_sent):
            memory_ids = tuple(orjson.loads(row.memory_ids or "[]"))
            return Receipt(
                item.metadata["version_iri"], item.document_id, row.operation_id, memory_ids
            )
        return None

    def _synced_tags(self) -> set[str]:
        with open_journal(self._folder, self.client) as journal:
            tags = journal.tags()
        if not tags:
            raise NotFoundError(
                "this project has sent nothing to that bank.",
                hint="Run `ontopin hindsight sync`, or name the items that the recall is about.",
            )
        return tags


@checked
@contextmanager
def open(
    project_dir: str | os.PathLike[str] | None = None,
    *,
    on_warning: Callable[[str], object] = warnings.warn,
) -> Generator[AgentMemory]:
    """The memory of a project, in the bank that the environment names. Use it with `with`."""
    project = Project.find(project_dir)
    with Client.from_environment(on_warning=on_warning) as client, project.open() as store:
        table = project.config.hindsight or HindsightTable()
        yield AgentMemory(store, client, project.state_folder, table.model_dump(exclude_unset=True))
