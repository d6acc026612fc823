"""The live graph: a copy of each element's present state, as a vertex with its edges."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from ...ontology.catalog import Catalog
from .entries import FUTURE, Content, Element, Entry, History, Link, bounded, moment
from .identity import Binding, identity_hash, relator_alias, version_named
from .payload import links
from .timeline import Stretch, Timeline

Vertex: TypeAlias = Stretch[Entry]

_KEY_LENGTH = 16


class Edge(NamedTuple):
    """A role, which has an ordinal, or a link. The graph has it while both ends have a vertex."""

    source: str
    target: str
    name: str
    ordinal: int | None = None


class StoredVertex(NamedTuple):
    """A live vertex as it was read from a backend, which may be damaged."""

    ontology_iri: str
    properties: Mapping[str, Any]
    """By the names that `vertex_properties` gives."""
    generated_by: tuple[int, ...]
    """The commits that its WAS_GENERATED_BY edges lead to."""
    stray_columns: tuple[str, ...] = ()
    """Typed copies that disagree with the vertex's own payload."""


class Position(NamedTuple):
    """How far the live graph has come, in commits and in valid time. It is in no hash or bundle.

    For example, a graph at commit 7 and at noon today holds what commit 7 says of noon today.
    """

    commit: int | None
    """The last commit that it reflects: 0 before the first, and `None` while it is half rebuilt."""
    moves: int
    """How often the graph has been written, so that no position comes twice."""
    valid_at: int = FUTURE
    """The valid time that the vertices hold. Formats 1 and 2 stored none, and kept each element's
    last stretch, which is what a graph holds at the end of time."""
    moving_to: int | None = None
    """The valid time that the graph is on its way to, if that takes several transactions."""
    moved_through: str = ""
    """The elements with identity hashes up to this one are at `moving_to` already."""

    def has_reached(self, commit: int) -> bool:
        return self.commit is not None and self.commit >= commit

    def lag(self, last_commit: int) -> int:
        """The number of commits that the graph lacks."""
        return max(last_commit - (self.commit or 0), 0)

    def moment(self) -> datetime | None:
        """`valid_at` for users: `None` if none is stored, or if damage put it off the calendar."""
        with suppress(OverflowError):
            return moment(self.valid_at)
        return None

    def moved_to(self, commit: int | None, valid_at: int = FUTURE) -> "Position":
        """The position after one more transaction."""
        return Position(commit, self.moves + 1, valid_at)

    def vertex(self, history: History) -> Vertex | None:
        """The element's vertex in a graph at this position, which must not be half rebuilt."""
        valid_at = self.valid_at
        if self.moving_to is not None and history[0].identity_hash <= self.moved_through:
            valid_at = self.moving_to
        return vertex_at(Timeline(e for e in history if self.has_reached(e.commit)), valid_at)


class GraphChange(NamedTuple):
    """One transaction, which is refused unless the graph is at `start`, and leaves it at `end`.

    The other fields are applied in order. The `unlinked` vertices lose the edges that leave them.
    """

    start: Position
    end: Position
    removed: Sequence[str] = ()
    unlinked: Sequence[str] = ()
    created: Sequence[Vertex] = ()
    updated: Sequence[Vertex] = ()
    edges: Sequence[Edge] = ()


def vertex_at(timeline: Timeline[Entry], valid_at: int) -> Vertex | None:
    """The stretch that holds at this time, or else the next one to begin, or else the last one.

    So time alone changes a vertex only when the vertex's own `valid_to` passes.
    """
    return next(timeline.stretches(valid_at), None) or timeline.last_starting_before()


def vertex_properties(vertex: Vertex) -> dict[str, Any]:
    start, end, entry = vertex
    element, content = entry.element, entry.content
    return {
        "ontology_iri": element.ontology_iri,
        "identity_hash": entry.identity_hash,
        "content_hash": entry.content_hash,
        "version": entry.version,
        "commit_number": entry.commit,
        "recorded_at": entry.recorded_at,
        "valid_from": bounded(start),
        "valid_to": bounded(end),
        "kind": element.kind,
        "object_type": element.object_type,
        "object_id": element.object_id,
        "ontology_concept": element.ontology_concept,
        "ufo_stereotype": element.ufo_stereotype,
        "types": list(content.types),
        "state": content.state,
        "canonical_payload": content.payload.text,
    }


def edges_of(source: str, content: Content, catalog: Catalog) -> list[Edge]:
    """`catalog` is the one that the content was pinned with."""
    return edges_from(
        source, content.roles, links(content.payload.values(), content.types, catalog)
    )


def edges_from(source: str, roles: Iterable[Binding], links: Iterable[Link]) -> list[Edge]:
    edges = [Edge(source, iri, role, ordinal) for role, ordinal, iri in roles]
    edges += dict.fromkeys([Edge(source, link.target, link.key) for link in links])
    return edges


def mention_key(name: str) -> str:
    """The key under which the ledger indexes the entries that mention an IRI or a relator's id.

    It is the start of a hash, so two names may, rarely, share a key.
    """
    return identity_hash(name)[:_KEY_LENGTH]


def mentions(element: Element, edges: Iterable[Edge], derived_from: Iterable[str]) -> list[str]:
    """The keys of all that an entry binds, links to or derives from, and of a relator's id."""
    keys = {mention_key(edge.target) for edge in edges}
    for iri in derived_from:
        version = version_named(iri)
        keys.add(version.identity_hash[:_KEY_LENGTH] if version else mention_key(iri))
    if alias := alias_of(element):
        keys.add(mention_key(alias))
    return sorted(keys)


def alias_of(element: Element) -> str | None:
    """The name by which a relator is found from its id alone, without its participants."""
    if element.kind == "relator" and element.object_id is not None:
        return relator_alias(element.object_type, element.object_id)
    return None
