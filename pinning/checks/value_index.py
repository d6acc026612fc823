"""Which elements have a value. The ledger has no such index, so one is kept beside it."""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from typing import NamedTuple, Self

from ..ledger.batching import batches
from ..ledger.commits import Commit, next_number
from ..ledger.entries import FUTURE, PAST, Entry, History, Revision, Write
from ..ledger.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ..ports.index import Index
from ..ports.plans import Plans
from ..read.ledger import Ledger
from .lives import State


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

    def __init__(
        self,
        ledger: Ledger,
        new_index: Callable[[], AbstractContextManager[Index]],
        plans: Plans | None = None,
    ) -> None:
        self._ledger = ledger
        self._new_index = new_index
        self._plans = plans
        self._markings: dict[str, Marking] = {}
        self._last_filed = 0
        """The commit up to which every marking in use has been filed."""
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def of(self, marking: Marking, marks: Collection[str]) -> set[str]:
        if marking.name not in self._markings:
            self._begin(marking)
        return self._index.get([f"{marking.name} {mark}" for mark in marks])

    def catch_up(self, revisions: Iterable[Revision]) -> None:
        """File these plans, and what others have committed since the store was read."""
        if markings := self._markings.values():
            self._file((write for revision in revisions for write in revision.writes), markings)
            self._file_commits_after(self._last_filed, markings)

    def committed(self, commit: Commit) -> None:
        """The plans in our own commit are indexed already, unless they were of another model."""
        is_of_our_model = commit.schema_version == self._ledger.catalog.schema_version
        if is_of_our_model and commit.commit == self._last_filed + 1:
            self._advance(commit, self._markings.values())

    @cached_property
    def _index(self) -> Index:
        return self._cleanup.enter_context(self._new_index())

    def _begin(self, marking: Marking) -> None:
        ledger = self._ledger
        head = ledger.head_of_any_namespace()
        reached = self._index.reached(marking.name)
        if reached and ledger.has(*reached):
            number, _ = reached
        else:
            for histories in batches(
                ledger.scan("", marking.object_types),
                BATCH_ELEMENTS,
                MAX_COMMIT_BYTES,
                history_size,
            ):
                self._file((entry for history in histories for entry in history), [marking])
            number = next_number(head) - 1
            if head:
                self._index.advance(marking.name, head.commit, head.commit_hash)
        self._last_filed = min(number, self._last_filed) if self._markings else number
        self._markings[marking.name] = marking
        self.catch_up([])
        for revisions in (
            self._plans.batches(BATCH_ELEMENTS, MAX_COMMIT_BYTES) if self._plans else ()
        ):
            self._file((write for revision in revisions for write in revision.writes), [marking])

    def _file_commits_after(self, number: int, markings: Collection[Marking]) -> None:
        for commit in self._ledger.commits(number):
            self._file(self._ledger.entries(commit), markings)
            self._advance(commit, markings)

    def _advance(self, commit: Commit, markings: Collection[Marking]) -> None:
        self._last_filed = commit.commit
        for marking in markings:
            self._index.advance(marking.name, commit.commit, commit.commit_hash)

    def _file(self, entries: Iterable[Entry | Write], markings: Collection[Marking]) -> None:
        ledger = self._ledger
        filings: list[tuple[str, str]] = []
        for entry in entries:
            if entry.operation == "assert":
                catalog = ledger.catalog_of(entry) if isinstance(entry, Entry) else ledger.catalog
                state = State(PAST, FUTURE, entry, catalog, ledger.catalog)
                iri = entry.element.ontology_iri
                filings += ((f"{m.name} {mark}", iri) for m in markings for mark in m.marks(state))
        self._index.add(filings)


def history_size(history: History) -> int:
    return sum(entry.content.payload.size for entry in history)
