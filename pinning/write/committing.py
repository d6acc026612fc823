"""Turning planned entries into commits, and landing each exactly once."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.errors import ConflictError
from ..checks.model_changes import refuse_broken_identity
from ..model.commits import Commit, ProvenanceStamp, commit_after, next_number, next_time
from ..model.entries import Entry, History, Write, content_hash
from ..model.identity import identity_hash
from ..model.live import Edge, GraphChange, Vertex, edges_of, mentions
from ..model.timeline import Timeline
from ..ports.backend import Change, ReplyLostError
from ..read.ledger import Ledger

_ATTEMPTS_PER_CONFLICT = 100
_ATTEMPTS_PER_LOST_REPLY = 3


class Revision(NamedTuple):
    """What is to be added to one element's history."""

    history: History
    writes: Sequence[Write]


class Writer:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._backend = ledger.backend
        self._compatible = {ledger.catalog.schema_version}

    def head(self) -> Commit | None:
        """The commit to build on, once this catalog is known to keep the stored identities."""
        head = self._backend.head()
        if head and head.schema_version not in self._compatible:
            refuse_broken_identity(self._ledger, self._ledger.catalog_version(head.schema_version))
            self._compatible.add(head.schema_version)
        return head

    def time_after(self, head: Commit | None) -> int:
        return next_time(head, self._ledger.clock_time())

    def write(
        self,
        plan: Callable[[int], Sequence[Revision]],
        provenance: ProvenanceStamp,
        catalog: Catalog | None = None,
    ) -> Commit | None:
        """Commit what `plan` gives for the commit's time, planning again if another writer wins."""
        with self._backend.turn():
            for attempt in range(_ATTEMPTS_PER_CONFLICT):
                head = self.head()
                now = self.time_after(head)
                change = self.prepare(head, now, provenance, plan(now), catalog)
                if change is None or self.land(change):
                    return change and change.commit
                # Writers on other machines share no lock, so chance has to take turns for them.
                time.sleep(random.uniform(0, 0.02 * min(attempt, 10)))
        raise ConflictError("other writers kept getting in first.", hint="Run this again.")

    def prepare(
        self,
        head: Commit | None,
        now: int,
        provenance: ProvenanceStamp,
        revisions: Iterable[Revision],
        catalog: Catalog | None = None,
    ) -> Change | None:
        catalog = catalog or self._ledger.catalog
        number = next_number(head)
        additions = [(h, _entries(h, writes, number, now)) for h, writes in revisions if writes]
        if not additions:
            return None
        entries = [entry for _, added in additions for entry in added]
        commit = commit_after(head, now, provenance, catalog.schema_version, entries)
        return self.change(head, commit, catalog, additions)

    def change(
        self,
        head: Commit | None,
        commit: Commit,
        catalog: Catalog,
        additions: Iterable[tuple[History, Sequence[Entry]]],
    ) -> Change:
        """All that follows from adding a commit's entries to these histories."""
        change = _ChangeBuilder(self._ledger, catalog)
        for history, added in additions:
            change.add(history, added)
        return Change(
            commit,
            catalog,
            head is None or head.schema_version != commit.schema_version,
            change.entries,
            change.mentions,
            change.superseded,
            GraphChange(
                change.removed, change.unlinked, change.created, change.updated, change.edges
            ),
        )

    def land(self, change: Change) -> bool:
        """Store the change, unless another writer has taken its number."""
        return self.lander(change)()

    def lander(self, change: Change, before: Change | None = None) -> Callable[[], bool]:
        """`land`, with all but the writing done ahead, while `before` may still be on its way."""
        graph = change.graph
        edges = [*graph.edges, *dict.fromkeys(self._waiting(graph, before))]
        append = self._backend.appender(change._replace(graph=graph._replace(edges=edges)))
        return partial(self._land, change.commit, append)

    def _land(self, commit: Commit, append: Callable[[], None]) -> bool:
        attempts_left = _ATTEMPTS_PER_LOST_REPLY
        while True:
            try:
                append()
                return True
            except (ConflictError, ReplyLostError) as error:
                # Even a conflict may be with our own first attempt, whose reply was lost.
                stored = self._backend.commits(commit.commit - 1, 1)
                if stored or isinstance(error, ConflictError):
                    return stored == [commit]
                if not (attempts_left := attempts_left - 1):
                    raise

    def _waiting(self, graph: GraphChange, before: Change | None) -> Iterator[Edge]:
        """The edges that stored elements have been missing until these vertices were created."""
        created = {vertex.entry.element.ontology_iri for vertex in graph.created}
        rewritten = {*created, *graph.removed, *graph.unlinked}
        if before:
            # The store may or may not show it yet, so it speaks for its own elements.
            earlier = before.graph
            rewritten.update(earlier.removed, earlier.unlinked)
            rewritten.update(vertex.entry.element.ontology_iri for vertex in earlier.created)
            yield from (edge for edge in earlier.edges if edge.target in created)
        for history in self._ledger.mentioning(created).values():
            source = history[-1].element.ontology_iri
            if source not in rewritten and (vertex := Timeline(history).last_starting_before()):
                edges = edges_of(
                    source, vertex.entry.content, self._ledger.catalog_of(vertex.entry)
                )
                yield from (edge for edge in edges if edge.target in created)


def _entries(history: History, writes: Sequence[Write], commit: int, now: int) -> list[Entry]:
    identity = identity_hash(writes[0].element.ontology_iri)
    first = history[-1].version + 1 if history else 1
    return [
        Entry(
            identity,
            version,
            commit,
            now,
            content_hash(
                identity, write.operation, write.valid_from, write.valid_to, write.content
            ),
            *write,
        )
        for version, write in enumerate(writes, first)
    ]


class _ChangeBuilder:
    def __init__(self, ledger: Ledger, catalog: Catalog) -> None:
        self._ledger = ledger
        self._catalog = catalog
        self.entries: list[Entry] = []
        self.mentions: list[list[str]] = []
        self.superseded: list[tuple[str, int]] = []
        self.removed: list[str] = []
        self.unlinked: list[str] = []
        self.created: list[Vertex] = []
        self.updated: list[Vertex] = []
        self.edges: list[Edge] = []

    def add(self, history: History, added: Sequence[Entry]) -> None:
        timeline = Timeline(history)
        before = timeline.last_starting_before() if history else None
        covered = {old.version for entry in added for old in timeline.lay(entry)}
        after = timeline.last_starting_before()
        iri = added[0].element.ontology_iri

        self.superseded += (
            (entry.identity_hash, entry.version)
            for entry in history
            if entry.version in covered and entry.superseded_at is None
        )
        edges: dict[int, list[Edge]] = {}
        for entry in added:
            edges[entry.version] = edges_of(iri, entry.content, self._catalog)
            self.mentions.append(mentions(entry.element, edges[entry.version], entry.derived_from))
            is_covered = entry.version in covered
            self.entries.append(
                entry._replace(superseded_at=entry.recorded_at) if is_covered else entry
            )

        def leaving(vertex: Vertex) -> list[Edge]:
            entry = vertex.entry
            if entry.version in edges:
                return edges[entry.version]
            return edges_of(iri, entry.content, self._ledger.catalog_of(entry))

        if before == after:
            return
        # A vertex cannot change its type, so an element that gains a Kind gets a new one.
        if before and after and before.entry.element[:3] == after.entry.element[:3]:
            self.updated.append(after)
            # Deleting an edge searches its target's list of edges, so those that stay are left.
            if leaving(before) != leaving(after):
                self.unlinked.append(iri)
                self.edges += leaving(after)
            return
        if before:
            self.removed.append(iri)
        if after:
            self.created.append(after)
            self.edges += leaving(after)
