"""Turning planned entries into the rows of a commit."""

from collections.abc import Collection, Sequence

from ...ontology.catalog import Catalog
from ..ledger.commits import Commit, Heading, commit_after, next_number
from ..ledger.entries import Entry, History, Link, Revision, content_hash
from ..ledger.erasures import without_text
from ..ledger.live import Edge, GraphChange, Vertex, edges_from, edges_of, mentions
from ..ledger.marks import Mark, erasures
from ..live_graph.catching_up import CatchUp, OnProgress
from ..live_graph.changes import GraphBuilder, VertexMove
from ..live_graph.pasts import Past
from ..ports.backend import CommitRows, LiveGraph
from ..read.ledger import Ledger


class Committer:
    def __init__(self, ledger: Ledger, graph: LiveGraph) -> None:
        self._ledger = ledger
        self._graph = graph

    def graph_after(
        self,
        head: Commit | None,
        now: int,
        in_flight: GraphChange | None = None,
        on_progress: OnProgress | None = None,
    ) -> GraphBuilder:
        """Catch the live graph up, and return a builder for the commit after `head`, planned `now`.

        `in_flight` is what `head` does to the graph, if that commit may still be on its way.
        """
        if in_flight:
            start, now = in_flight.end, in_flight.end.valid_at
        else:
            catch_up = CatchUp(self._ledger, self._graph, head, now, on_progress)
            start, now = catch_up.run(self._graph.position(), stores_time=False)
        return GraphBuilder(self._ledger, start, start.moved_to(next_number(head), now), in_flight)

    def rows_after(
        self,
        head: Commit | None,
        heading: Heading,
        catalog: Catalog,
        revisions: Sequence[Revision],
        graph: GraphBuilder | None = None,
    ) -> CommitRows:
        """Without a `graph`, the commit is deferred, and leaves the live graph as it is."""
        number = next_number(head)
        builder = RowBuilder(catalog, graph)
        for revision in revisions:
            entries = _entries(revision, number, heading.recorded_at) if revision.writes else []
            if erased := erasures(revision.marks):
                builder.add_erasing(revision.history, entries, erased)
            elif entries:
                links = [write.links for write in revision.writes]
                builder.add(Past(revision.history), entries, links)
        marks = [mark._replace(commit=number) for r in revisions for mark in r.marks]
        commit = commit_after(head, heading, catalog.schema_version, builder.entries, marks)
        return builder.rows(head, commit, marks)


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
            citations=write.citations,
        )
        for version, write in enumerate(revision.writes, first)
    ]


class RowBuilder:
    """Works out what a commit's entries bring with them: index keys, stamps and live vertices."""

    def __init__(self, catalog: Catalog, graph: GraphBuilder | None) -> None:
        self.entries: list[Entry] = []
        self._catalog = catalog
        self._mentions: list[list[str]] = []
        self._superseded: list[tuple[str, int]] = []
        self._graph = graph

    def rows(self, head: Commit | None, commit: Commit, marks: Sequence[Mark]) -> CommitRows:
        return CommitRows(
            commit=commit,
            catalog=self._catalog,
            is_new_catalog=head is None or head.schema_version != commit.schema_version,
            entries=self.entries,
            mentions=self._mentions,
            superseded=self._superseded,
            marks=marks,
            graph=self._graph and self._graph.change(),
        )

    def add(
        self, past: Past, added: Sequence[Entry], links: Sequence[Sequence[Link] | None]
    ) -> None:
        """`links` has the links of each added entry, or `None` if they have not been read yet. The
        entries are added to `past` too."""
        self._add(self._vertex(past), past, added, links)

    def add_erasing(
        self, history: History, added: Sequence[Entry], erased: Collection[int]
    ) -> None:
        """The `erased` versions, stored or added, lose their text in the live graph. The stored
        entries keep theirs until the run is published."""
        past, added = Past(_with_erasures(history, erased)), _with_erasures(added, erased)
        self._add(self._vertex(Past(history)), past, added, [None] * len(added))

    def _add(
        self,
        before: Vertex | None,
        past: Past,
        added: Sequence[Entry],
        links: Sequence[Sequence[Link] | None],
    ) -> None:
        superseded = past.add(added)
        edges: dict[int, list[Edge]] = {}
        for entry, known_links in zip(added, links, strict=True):
            iri, content = entry.element.ontology_iri, entry.content
            if known_links is None:
                edges[entry.version] = edges_of(iri, content, self._catalog)
            else:
                edges[entry.version] = edges_from(iri, content.roles, known_links)
            self._mentions.append(mentions(entry.element, edges[entry.version], entry.derived_from))
            is_covered = entry.version in superseded
            self.entries.append(
                entry._replace(superseded_at=entry.recorded_at) if is_covered else entry
            )
        for version in sorted(superseded):
            if version < added[0].version:
                self._superseded.append((added[0].identity_hash, version))
        if self._graph:
            self._graph.move(VertexMove(before, self._vertex(past)), edges)

    def _vertex(self, past: Past) -> Vertex | None:
        return self._graph and past.vertex(self._graph.end.valid_at)


def _with_erasures(entries: Sequence[Entry], erased: Collection[int]) -> list[Entry]:
    return [
        entry._replace(content=without_text(entry.content)) if entry.version in erased else entry
        for entry in entries
    ]
