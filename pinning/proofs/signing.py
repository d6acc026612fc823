"""`checkpoint` and `prove`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from ...ontology.errors import NotFoundError
from ...ontology.instants import instant_text, to_micros
from ..gate.open_run import OpenRun
from ..ledger.canonical import canonical_json
from ..ledger.citations import Citation, citations_of
from ..ledger.commits import Commit
from ..ledger.entries import Entry, History, time_text
from ..ledger.identity import version_named
from ..ports.index import DamagedCacheError, TreeCache
from ..ports.inspection import Inspector
from ..ports.signing import Signer
from ..read.blame import first_sayers
from ..read.finding import find
from ..read.ledger import KnownAt, Ledger, Time
from ..read.migrations import history_before_migration
from ..read.states import believed_at
from .documents import Checkpoint, Proof
from .leaves import Leaves, Saying
from .merkle import leaf_hash, root_by_path
from .tree import Tree, reached_by, tree_at

_Result = TypeVar("_Result")


class Notary:
    def __init__(
        self, ledger: Ledger, inspector: Inspector, cache: TreeCache, signer: Signer
    ) -> None:
        self._ledger = ledger
        self._inspector = inspector
        self._cache = cache
        self._signer = signer

    def checkpoint(self, turn: AbstractContextManager[OpenRun]) -> Checkpoint:
        # A run that is being written has dated its commits already, and they would seem backdated.
        with turn as run:
            head, now = run.head, self._ledger.clock_time()
        time = max(now, to_micros(head.recorded_at)) if head else now
        return self._with_tree(head, lambda tree: self._checkpoint(head, tree, time))

    def prove(self, reference: str, valid_at: Time | None, known_at: KnownAt | None) -> Proof:
        """Its checkpoint has the time of the last commit, and so needs no writer's turn."""
        history, entry, time = _version(self._ledger, reference, valid_at, known_at)
        head = self._ledger.head()
        assert head
        return self._with_tree(head, lambda tree: self._proof(head, tree, history, entry, time))

    def _with_tree(self, head: Commit | None, use: Callable[[Tree], _Result]) -> _Result:
        with suppress(DamagedCacheError):  # It has been discarded, and is made again.
            return use(tree_at(head, self._ledger, self._inspector, self._cache))
        return use(tree_at(head, self._ledger, self._inspector, self._cache))

    def _checkpoint(self, head: Commit | None, tree: Tree, time: int) -> Checkpoint:
        return Checkpoint.signed(
            self._signer,
            format="ontopin-checkpoint-1",
            namespace=self._ledger.catalog.namespace,
            head=head.commit if head else 0,
            head_hash=head and head.commit_hash,
            time=time_text(time),
            tree_size=tree.size,
            root_hash=tree.root.hex(),
        )

    def _proof(self, head: Commit, tree: Tree, history: History, entry: Entry, time: int) -> Proof:
        ledger, payload = self._ledger, entry.content.payload
        commit, reached = ledger.commit(entry.commit), reached_by(self._cache, entry.commit)
        leaves = Leaves(commit, reached.seed or "", ledger.catalog.namespace, ledger.commit)
        hashed = leaf_hash(canonical_json(leaf := leaves.leaf(entry)))
        index = tree.index_of(hashed, reached.size - commit.entry_count, reached.size)
        path = [] if index is None else tree.path(index)
        # If it is the ledger that was edited, reading it all again will say so.
        if index is None or root_by_path(hashed, index, tree.size, path) != tree.root:
            raise self._cache.discard("its tree lacks this version")
        erasure = ledger.erasure_of(entry)
        return Proof.signed(
            self._signer,
            format="ontopin-proof-1",
            version=leaf,
            payload=None if erasure else payload.text,
            values_salt=None if erasure else leaves.values_salt(entry),
            erased_at=erasure and instant_text(erasure.erased_at),
            earlier_rows=[] if erasure else _earlier_rows(ledger, history, entry, time),
            index=index,
            path=[sibling.hex() for sibling in path],
            checkpoint=self._checkpoint(head, tree, to_micros(head.recorded_at)).model_dump(),
        )


def _version(
    ledger: Ledger, reference: str, valid_at: Time | None, known_at: KnownAt | None
) -> tuple[History, Entry, int]:
    """By its own IRI, an `end` or a `retract` can be proved too."""
    if (name := version_named(reference)) and valid_at is None and known_at is None:
        ledger.head()
        history = find(ledger, reference)
        if name.version > len(history):
            raise NotFoundError(f"there is no version {reference}. The last is {len(history)}.")
        return history, history[name.version - 1], history[name.version - 1].valid_from
    history, point, stretch = believed_at(ledger, reference, valid_at, known_at)
    return history, stretch.entry, point.valid


def _earlier_rows(
    ledger: Ledger, history: History, entry: Entry, time: int
) -> list[dict[str, Any]]:
    """Finding them takes the values, which can be erased. So they are signed, but in no leaf."""
    cited = [citation.names for citation in citations_of(entry)]
    if None in cited:
        return []
    covered = {ledger.catalog.renames.current(iri) for names in cited for iri in names or ()}
    origins = {(e.commit, e.version): e.origin for e in _with_predecessors(ledger, history)}
    facts: defaultdict[tuple[Saying, Citation], set[str]] = defaultdict(set)
    for fact, said in first_sayers(ledger, history, entry, time):
        if said.commit != entry.commit and fact not in covered:
            saying = Saying.of(ledger.commit(said.commit), origins.get((said.commit, said.version)))
            files = [source.iri for source in saying.provenance.sources]
            source = files.index(said.file) if said.file in files else None
            facts[saying, Citation(source, said.line)].add(fact)
    return [
        saying.row(citation._replace(names=tuple(sorted(names))), ledger.catalog.namespace)
        for (saying, citation), names in facts.items()
    ]


def _with_predecessors(ledger: Ledger, history: History) -> Iterator[Entry]:
    while history:
        yield from history
        history = history_before_migration(ledger, history[0], history)
