"""`AgentMemory`: the verbs that users call on a store and its Hindsight bank."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import orjson
from filelock import FileLock, Timeout

from ...ontology.errors import ConflictError, NotFoundError
from ...pinning.ledger.timeline import believed
from ...pinning.read.finding import find
from ..api import PinStore, ledger_of
from ..options.calls import ArgumentError, checked, texts_in
from ..options.declaring import Expected
from ..options.toml import read_table
from ..options.values import SecondsToWait
from ..project.config import HindsightTable
from ..project.project import Project
from .client import Client
from .documents import Documents
from .journal import open_journal
from .recalling import RecallResult, recollections
from .recipes import read_recipes
from .syncing import BankSync, SyncResult

MAX_MEMORIES = 100


class Receipt(NamedTuple):
    """The version that was last sent, and the ids that Hindsight gave for it."""

    version_iri: str
    document_id: str
    operation_id: str
    memory_ids: tuple[str, ...]


class AgentMemory:
    """Keeps a Hindsight bank level with a store, and recalls from it.

    `hindsight.open` makes one for a project. Its methods may raise the errors of `Client`.

    Args:
        store: The store whose text is sent.
        client: The connection to the bank.
        state_folder: Where it notes what has been sent. If that is lost, all is sent again.
        config: The `[hindsight]` table of ontopin.toml, as a dict.

    Raises:
        ModelError: `config` does not fit the store's model.
    """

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
        timeout: SecondsToWait = 600,
        on_progress: Callable[[int], object] | None = None,
    ) -> SyncResult:
        """Make the bank hold one document for each element that has text now, and no other.

        It also applies changes dated in the future once they come due, follows changes of the
        settings or the model, and fills a bank that was emptied. A text that Hindsight refuses, or
        fails to process, is listed in the result's `refused`, and the next sync tries it again.

        Args:
            full: Send everything again, and delete the documents of elements that the ledger lacks.
            timeout: The seconds to wait for each batch.
            on_progress: Is called after each batch with the number of documents sent.

        Raises:
            ConflictError: Another sync is running, or the ledger was replaced and needs `full`.
            UnavailableError: Hindsight is down, or a batch took too long. The next sync carries on.
        """
        try:
            with (
                FileLock(self._folder / "hindsight.lock", timeout=0),
                open_journal(self._folder, self.client) as journal,
            ):
                sync = BankSync(
                    ledger_of(self.store), self._documents, self.client, journal, timeout
                )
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
        where: Annotated[Mapping[str, str] | None, Expected("a dict of texts")] = None,
        limit: int = 10,
        max_tokens: int = 4096,
        stale: bool = False,
    ) -> RecallResult:
        """Find memories by meaning, and check each against the ledger.

        With neither `about` nor `tags`, it searches all that this project has synced.

        Args:
            query: A question or some words, of up to 2,000 characters.
            about: References to the elements that the memories are about.
            tags: Tags of the memories, such as `context_tag()`. With `about`, up to 5,000.
            where: Metadata that a memory must have. It is checked on what Hindsight returns.
            limit: The most memories to return, up to 100.
            max_tokens: How much text to ask for, up to 32,768. Raise it if `where` leaves too few.
            stale: Also return the memories that the ledger has overtaken.

        Raises:
            NotFoundError: An element or the bank does not exist, or nothing has been synced.
        """
        if not 0 < limit <= MAX_MEMORIES:
            raise ArgumentError(
                f"limit cannot be {limit}.", hint=f"Give a number from 1 to {MAX_MEMORIES}."
            )
        ledger = ledger_of(self.store)
        ledger.head()
        subjects = [find(ledger, reference) for reference in texts_in(about, "about")]
        elements = {history[-1].element for history in subjects}
        scope = {
            *texts_in(tags, "tags"),
            *(self._documents.tag_of(self._documents.item_of(e)) for e in elements),
        }
        # An element's document may be tagged with another item. That tag is searched too, but only
        # the element's own memories are kept from it.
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
        """Return the version that was last sent and Hindsight's ids for it, or else `None`.

        Args:
            reference: The element.

        Raises:
            NotFoundError: It was never pinned.
        """
        ledger = ledger_of(self.store)
        ledger.head()
        identity = find(ledger, reference)[0].identity_hash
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
    """Open a project's memory, in the bank that the environment names. Use it with `with`.

    Args:
        project_dir: The project's folder. By default, the working folder or one above it.
        on_warning: Is called with the text of each warning.

    Raises:
        ModelError: There is no project, or its settings cannot be used.
    """
    project = Project.find(project_dir)
    with Client.from_environment(on_warning=on_warning) as client, project.open() as store:
        table = project.config.hindsight or HindsightTable()
        yield AgentMemory(store, client, project.state_folder, table.model_dump(exclude_unset=True))
