"""Which elements have a value. The ledger has no such index, so one is kept beside it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import NamedTuple, Self, TypeAlias

from ..ledger.commits import Commit
from ..ledger.entries import FUTURE, PAST, Entry, History, Revision, Write
from ..ledger.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ..ports.index import Filed, Filing, Index
from ..ports.plans import Plans
from ..read.ledger import Ledger
from .lives import State

OpenIndex: TypeAlias = Callable[[Ledger, Filing], AbstractContextManager[Index]]


class Marking(NamedTuple):
    """One way to index elements, such as by their key. `marks` gives a state's index terms."""

    name: str
    marks: Callable[[State], Iterable[str]]
    object_types: frozenset[str] | None = None
    """If given, only elements of these object types need to be indexed."""


class ValueIndex:
    """Answers questions such as "who has ever had the ssn 123?" with candidates to check.

    It indexes every version and plan and removes none, so it stays valid when plans change. The
    store is read whole the first time that a rule asks. After that, only new commits are read.
    """

    def __init__(self, ledger: Ledger, new_index: OpenIndex, plans: Plans | None = None) -> None:
        self._ledger = ledger
        self._new_index = new_index
        self._plans = plans
        self._indexes: dict[str, tuple[Marking, Index]] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def of(self, marking: Marking, marks: Collection[str]) -> set[str]:
        if marking.name not in self._indexes:
            self._begin(marking)
        return self._indexes[marking.name][1].get(marks)

    def catch_up(self, revisions: Sequence[Revision]) -> None:
        """File these plans, and what has been committed since the store was read."""
        for marking, index in self._indexes.values():
            self._file(revisions, marking, index)
            index.catch_up()

    def committed(self, commit: Commit) -> None:
        """The plans in our own commit are indexed already, unless they were of another model."""
        if commit.schema_version == self._ledger.catalog.schema_version:
            for _, index in self._indexes.values():
                index.committed(commit)

    def _begin(self, marking: Marking) -> None:
        filing = Filing(marking.name, partial(self._filed, marking), marking.object_types)
        index = self._cleanup.enter_context(self._new_index(self._ledger, filing))
        for revisions in (
            self._plans.batches(BATCH_ELEMENTS, MAX_COMMIT_BYTES) if self._plans else ()
        ):
            self._file(revisions, marking, index)
        self._indexes[marking.name] = marking, index

    def _file(self, revisions: Sequence[Revision], marking: Marking, index: Index) -> None:
        writes = (write for revision in revisions for write in revision.writes)
        index.add(filed for write in writes for filed in self._filed(marking, write))

    def _filed(self, marking: Marking, entry: Entry | Write) -> list[Filed]:
        if entry.operation != "assert":
            return []
        ledger = self._ledger
        catalog = ledger.catalog_of(entry) if isinstance(entry, Entry) else ledger.catalog
        state = State(PAST, FUTURE, entry, catalog, ledger.catalog)
        return [(mark, entry.element.ontology_iri) for mark in marking.marks(state)]


def history_size(history: History) -> int:
    return sum(entry.content.payload.size for entry in history)
