"""Turning planned entries into the rows of a commit, and landing each commit exactly once."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import groupby
from operator import attrgetter

from ...ontology.catalog import Catalog
from ...ontology.errors import ConflictError
from ..model.commits import Commit, Heading, commit_after, next_number
from ..model.entries import Entry, History, Link, Revision, content_hash
from ..model.erasures import without_text
from ..model.live import Edge, GraphChange, Vertex, edges_from, edges_of, mentions
from ..model.marks import Mark, erasures
from ..model.timeline import Timeline
from ..ports.backend import Backend, Change, ReplyLostError
from ..ports.retrying import attempts
from ..read.ledger import Ledger

_ATTEMPTS_PER_LOST_REPLY = 3


class Committer:
    def __init__(self, ledger: Ledger, backend: Backend) -> None:
        self._ledger = ledger
        self._backend = backend

    def turn(self) -> AbstractContextManager[object]:
        return self._backend.turn()

    def change_after(
        self, head: Commit | None, heading: Heading, catalog: Catalog, revisions: Sequence[Revision]
    ) -> Change:
        number = next_number(head)
        builder = _ChangeBuilder(self._ledger, catalog)
        for revision in revisions:
            erased = erasures(revision.marks)
            if revision.writes or erased:
                entries = _entries(revision, number, heading.recorded_at)
                links = [write.links for write in revision.writes]
                builder.add(revision.history, entries, links, erased)
        marks = [mark._replace(commit=number) for r in revisions for mark in r.marks]
        commit = commit_after(head, heading, catalog.schema_version, builder.entries, marks)
        return builder.change(head, commit, marks)

    def restore(
        self, commit: Commit, entries: Sequence[Entry], marks: Sequence[Mark], catalog: Catalog
    ) -> bool:
        """Store another ledger's very commit, if it follows our head. It keeps its hashes, so it
        is the one write that passes no check. Returns whether the store now has it."""
        with self.turn():
            head = self._ledger.head()
            if commit.previous_hash != (head and head.commit_hash):
                return self._ledger.has(commit.commit, commit.commit_hash)
            by_element = attrgetter("identity_hash")
            added = {key: list(group) for key, group in groupby(entries, by_element)}
            erased = {key: erasures(group) for key, group in groupby(marks, by_element)}
            keys = sorted({*added, *(key for key in erased if erased[key])})
            histories = self._ledger.histories(keys)
            builder = _ChangeBuilder(self._ledger, catalog)
            for key in keys:
                new = added.get(key, [])
                builder.add(histories.get(key, []), new, [None] * len(new), erased.get(key, {}))
            return self.lander(builder.change(head, commit, marks))()

    def lander(self, change: Change, before: Change | None = None) -> Callable[[], bool]:
        """Do all but the writing now, while `before` may still be on its way. The function that
        is returned stores the change, and says no if another writer has taken its number."""
        graph = change.graph
        edges = [*graph.edges, *dict.fromkeys(self._waiting_edges(graph, before))]
        append = self._backend.appender(change._replace(graph=graph._replace(edges=edges)))
        return partial(self._land, change.commit, append)

    def _land(self, commit: Commit, append: Callable[[], None]) -> bool:
        for attempt in attempts(_ATTEMPTS_PER_LOST_REPLY, ReplyLostError):
            with attempt:
                try:
                    append()
                except (ConflictError, ReplyLostError) as error:
                    # Even a conflict may be with our own first attempt, whose reply was lost.
                    stored = self._backend.ledger.commits(commit.commit - 1, 1)
                    if stored or isinstance(error, ConflictError):
                        return stored == [commit]
                    raise
        return True

    def _waiting_edges(self, graph: GraphChange, before: Change | None) -> Iterator[Edge]:
        """The edges that stored elements have been missing until these vertices were created."""
        created = {vertex.entry.element.ontology_iri for vertex in graph.created}
        rewritten = {*created, *graph.removed, *graph.unlinked}
        if before:
            # The store may or may not show that commit yet, so its edges are taken from it.
            earlier = before.graph
            rewritten.update(earlier.removed, earlier.unlinked)
            rewritten.update(vertex.entry.element.ontology_iri for vertex in earlier.created)
            yield from (edge for edge in earlier.edges if edge.target in created)
        for history in self._ledger.mentioning(created).values():
            source = history[-1].element.ontology_iri
            if source not in rewritten and (vertex := Timeline(history).last_starting_before()):
                catalog = self._ledger.catalog_of(vertex.entry)
                edges = edges_of(source, vertex.entry.content, catalog)
                yield from (edge for edge in edges if edge.target in created)


def _entries(revision: Revision, commit: int, recorded_at: int) -> list[Entry]:
    identity = revision.identity_hash
    first = revision.history[-1].version + 1 if revision.history else 1
    return [
        Entry(
            identity_hash=identity,
            version=version,
            commit=commit,
            recorded_at=recorded_at,
            content_hash=content_hash(
                identity, write.operation, write.valid_from, write.valid_to, write.content
            ),
            operation=write.operation,
            valid_from=write.valid_from,
            valid_to=write.valid_to,
            element=write.element,
            content=write.content,
            derived_from=write.derived_from,
            origin=write.origin,
        )
        for version, write in enumerate(revision.writes, first)
    ]


class _ChangeBuilder:
    """All that follows from adding entries to histories: index keys, stamps and the live graph."""

    def __init__(self, ledger: Ledger, catalog: Catalog) -> None:
        self.entries: list[Entry] = []
        self._ledger = ledger
        self._catalog = catalog
        self._mentions: list[list[str]] = []
        self._superseded: list[tuple[str, int]] = []
        self._erased: list[tuple[Entry, list[str]]] = []
        self._removed: list[str] = []
        self._unlinked: list[str] = []
        self._created: list[Vertex] = []
        self._updated: list[Vertex] = []
        self._edges: list[Edge] = []

    def change(self, head: Commit | None, commit: Commit, marks: Sequence[Mark]) -> Change:
        return Change(
            commit=commit,
            catalog=self._catalog,
            is_new_catalog=head is None or head.schema_version != commit.schema_version,
            entries=self.entries,
            mentions=self._mentions,
            superseded=self._superseded,
            marks=marks,
            erased=self._erased,
            graph=GraphChange(
                self._removed, self._unlinked, self._created, self._updated, self._edges
            ),
        )

    def add(
        self,
        history: History,
        added: Sequence[Entry],
        links: Sequence[Sequence[Link] | None],
        erased: Collection[int],
    ) -> None:
        """`links` gives those of each added entry, where they have been read already. The
        `erased` versions, stored or added, lose their text."""
        timeline = Timeline(history)
        before = timeline.last_starting_before() if history else None
        if erased:
            self._replace([entry for entry in history if entry.version in erased])
            timeline = Timeline(_with_erasures(history, erased))
            added, links = _with_erasures(added, erased), [None] * len(added)
        covered = {old.version for entry in added for old in timeline.lay(entry)}
        self._superseded += (
            entry.key
            for entry in history
            if entry.version in covered and entry.superseded_at is None
        )
        edges: dict[int, list[Edge]] = {}
        for entry, known_links in zip(added, links, strict=True):
            iri, content = entry.element.ontology_iri, entry.content
            if known_links is None:
                edges[entry.version] = edges_of(iri, content, self._catalog)
            else:
                edges[entry.version] = edges_from(iri, content.roles, known_links)
            self._mentions.append(mentions(entry.element, edges[entry.version], entry.derived_from))
            is_covered = entry.version in covered
            self.entries.append(
                entry._replace(superseded_at=entry.recorded_at) if is_covered else entry
            )
        self._move_vertex(before, timeline.last_starting_before(), edges)

    def _replace(self, stored: Sequence[Entry]) -> None:
        """Their links go with their text, so they are filed under fewer keys."""
        for entry in stored:
            if not entry.content.payload.is_erased:
                edges = edges_from(entry.element.ontology_iri, entry.content.roles, ())
                keys = mentions(entry.element, edges, entry.derived_from)
                self._erased.append((entry._replace(content=without_text(entry.content)), keys))

    def _move_vertex(
        self, before: Vertex | None, after: Vertex | None, new_edges: dict[int, list[Edge]]
    ) -> None:
        def leaving(vertex: Vertex) -> list[Edge]:
            entry = vertex.entry
            if entry.version in new_edges:
                return new_edges[entry.version]
            catalog = self._ledger.catalog_of(entry)
            return edges_of(entry.element.ontology_iri, entry.content, catalog)

        if before == after:
            return
        # A vertex cannot change its type, so an element that gains a Kind gets a new one.
        if before and after and _vertex_type(before) == _vertex_type(after):
            self._updated.append(after)
            # Deleting an edge searches its target's list of edges, so those that stay are left.
            if leaving(before) != leaving(after):
                self._unlinked.append(after.entry.element.ontology_iri)
                self._edges += leaving(after)
            return
        if before:
            self._removed.append(before.entry.element.ontology_iri)
        if after:
            self._created.append(after)
            self._edges += leaving(after)


def _with_erasures(entries: Sequence[Entry], erased: Collection[int]) -> list[Entry]:
    return [
        entry._replace(content=without_text(entry.content)) if entry.version in erased else entry
        for entry in entries
    ]


def _vertex_type(vertex: Vertex) -> tuple[str, str]:
    return vertex.entry.element.kind, vertex.entry.element.object_type
