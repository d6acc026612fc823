"""The live graph: a vertex for each element's last stretch, and its edges. The ledger gives it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ...ontology.catalog import Catalog
from .entries import Content, Element, Entry, History, Link, bounded
from .identity import Binding, identity_hash, relator_alias, version_named
from .payload import links
from .timeline import Stretch, Timeline

Vertex: TypeAlias = Stretch[Entry]

_KEY_LENGTH = 16


class Edge(NamedTuple):
    """It is in the graph while both ends are. A role has an ordinal; a property has none."""

    source: str
    target: str
    name: str
    ordinal: int | None = None


class StoredVertex(NamedTuple):
    """A live vertex as a backend holds it, right or wrong."""

    ontology_iri: str
    properties: Mapping[str, Any]
    """By the names that `vertex_properties` gives."""
    generated_by: tuple[int, ...]
    """The commits that its WAS_GENERATED_BY edges lead to."""
    stray_columns: tuple[str, ...] = ()
    """Typed copies that disagree with the vertex's own payload."""


class GraphChange(NamedTuple):
    """Applied in this order. The `unlinked` vertices lose the roles and links that leave them."""

    removed: Sequence[str] = ()
    unlinked: Sequence[str] = ()
    created: Sequence[Vertex] = ()
    updated: Sequence[Vertex] = ()
    edges: Sequence[Edge] = ()


class Position(NamedTuple):
    """How far the live graph has come. It is in no hash and no bundle."""

    commit: int | None
    """The last one that it reflects; 0 before the first, and `None` while it is half rebuilt."""
    moves: int
    """How often the graph has been written, so that no position comes twice."""

    def has_reached(self, commit: int) -> bool:
        return self.commit is not None and self.commit >= commit

    def lag(self, last_commit: int) -> int:
        """In commits."""
        return max(last_commit - (self.commit or 0), 0)

    def moved_to(self, commit: int | None) -> "Position":
        return Position(commit, self.moves + 1)


def vertex_by(history: History, commit: int | None) -> Vertex | None:
    """The element's vertex in a graph that has reached this commit; with `None`, the last."""
    known = history if commit is None else (entry for entry in history if entry.commit <= commit)
    return Timeline(known).last_starting_before()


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
    """For an IRI, the start of its identity hash. A key may, rarely, stand for two names."""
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
    if element.kind == "relator" and element.object_id is not None:
        return relator_alias(element.object_type, element.object_id)
    return None
