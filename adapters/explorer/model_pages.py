"""The explorer's pages for the model and for each of its concepts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ...ontology.catalog import Catalog
from ...ontology.errors import NotFoundError
from ...ontology.fields import Field
from ...ontology.names import local_name, quoted
from ...ontology.vocabulary import GUFO
from ...shapes.inverse_counts import split_inverse_counts
from ..http.model import ConceptDescription, Member, model_of
from ..sparql.preparing import prefixes_of
from .caches.words import plain
from .pages import At
from .visit import ROOT

router = APIRouter()

_MOST_CARDS = 24


class _IncomingLimit(NamedTuple):
    """How many elements may point at each instance of some classes, by one property."""

    on: tuple[str, ...]
    sources: tuple[str, ...]
    """Only elements of these classes are counted. If it is empty, all are."""
    least: int
    most: int | None


class _Cardinality(NamedTuple):
    least: int
    most: int | None


class _Incoming(NamedTuple):
    """A role or link of another concept that can point at this concept."""

    source: str
    member: Member
    is_role: bool
    counts: _Cardinality


@router.get(f"{ROOT}/model")
def model(at: At, q: str = "") -> HTMLResponse:
    catalog = at.catalog
    described, words = model_of(catalog), plain(q).split()
    concepts = [c for c in described.concepts if all(w in _text_of(catalog, c) for w in words)]
    return at.page(
        "model.html",
        model=described,
        concepts=concepts,
        text=q,
        is_compact=len(concepts) > _MOST_CARDS,
        own_properties=partial(_own_properties, catalog),
        census=at.census(),
    )


@router.get(f"{ROOT}/concept")
def concept(at: At, iri: str) -> HTMLResponse:
    catalog = at.catalog
    found = next((concept for concept in model_of(catalog).concepts if concept.iri == iri), None)
    if found is None:
        raise NotFoundError(f"the model has no class {quoted(iri, 200)}.")
    own = _own_properties(catalog, found)
    return at.page(
        "concept.html",
        concept=found,
        children=catalog.taxonomy.children(iri),
        own=own,
        shared=[member for member in found.properties if member not in own],
        opposite={
            m.name: _opposite(catalog, iri, m, m.ranges) for m in (*found.roles, *found.properties)
        },
        incoming=list(_incoming(catalog, iri)),
        prefixes=prefixes_of(catalog),
        census=at.census(),
    )


def _text_of(catalog: Catalog, concept: ConceptDescription) -> str:
    """Every word that the page can show about the concept, and its label and nature."""
    members = (member.name for member in (*concept.roles, *_own_properties(catalog, concept)))
    what_it_is = concept.stereotype, concept.nature, f"{concept.kind}s"
    parents = map(local_name, concept.parents)
    parts = concept.name, concept.label, concept.comment, *what_it_is, *parents, *members
    return plain("\n".join(filter(None, parts)))


def _own_properties(catalog: Catalog, concept: ConceptDescription) -> list[Member]:
    """The concept's properties, except those that every class has because they have no domain."""
    layout = catalog.layout(concept.iri)
    lineage = (catalog.concepts[iri] for iri in layout.ancestry if iri in catalog.concepts)
    restricted = {r.property for each in lineage for r in each.restrictions if not r.inverse}

    def is_own(field: Field) -> bool:
        return bool(field.property.domains or field.shapes) or field.property.iri in restricted

    return [member for member in concept.properties if is_own(layout.fields[member.name])]


def _incoming(catalog: Catalog, iri: str) -> Iterator[_Incoming]:
    """The roles and links whose range is this class, an ancestor or a descendant.

    gUFO's classes do not count, or a link to any gufo:Endurant would be on every page.
    """
    taxonomy = catalog.taxonomy
    related = {c for c in taxonomy.entailed([iri]) | taxonomy.descent(iri) if c not in GUFO}
    for source in model_of(catalog).concepts:
        for member in *source.roles, *_own_properties(catalog, source):
            if not related.isdisjoint(member.ranges) and not _inherits(catalog, source, member):
                is_below = taxonomy.entailed([iri]).isdisjoint(member.ranges)
                counts = _opposite(
                    catalog, source.iri, member, member.ranges if is_below else (iri,)
                )
                yield _Incoming(source.iri, member, member in source.roles, counts)


def _inherits(catalog: Catalog, concept: ConceptDescription, member: Member) -> bool:
    layouts = (catalog.layout(parent) for parent in concept.parents if parent not in GUFO)
    fields = (each.roles.get(member.name) or each.fields.get(member.name) for each in layouts)
    return any(field and field.ranges == member.ranges for field in fields)


def _opposite(
    catalog: Catalog, source: str, member: Member, targets: tuple[str, ...]
) -> _Cardinality:
    """How many elements of the source class each target has, by this role or link."""
    taxonomy = catalog.taxonomy
    source_classes = taxonomy.entailed([source])
    bounds = [
        bound
        for bound in _incoming_limits(catalog).get(member.iri, ())
        if targets and all(not taxonomy.entailed([t]).isdisjoint(bound.on) for t in targets)
        if not bound.sources or not source_classes.isdisjoint(bound.sources)
    ]
    # A minimum on a wider class can be met by elements that are not of the source class.
    prop = catalog.properties.get(member.iri)
    domains = prop.domains if prop else ()
    minimums = [bound.least for bound in bounds if (bound.sources or domains) == (source,)]
    maximums = [bound.most for bound in bounds if bound.most is not None]
    inverses = [catalog.properties.get(iri) for iri in prop.inverses] if prop else []
    if (prop and prop.inverse_functional) or any(each and each.functional for each in inverses):
        maximums.append(1)
    return _Cardinality(max(minimums, default=0), min(maximums, default=None))


@lru_cache(maxsize=4)
def _incoming_limits(catalog: Catalog) -> dict[str, list[_IncomingLimit]]:
    """The limits on each property, from shapes and from restrictions on its inverse."""
    by_property: defaultdict[str, list[_IncomingLimit]] = defaultdict(list)
    for concept in catalog.domain_concepts:
        for r in concept.restrictions:
            prop = catalog.properties.get(r.property)
            inverses = prop.inverses if prop else ()
            limit = _IncomingLimit((concept.iri,), r.classes, r.min_count, r.max_count)
            for iri in (r.property,) if r.inverse else inverses:
                by_property[iri].append(limit)
    for count in split_inverse_counts(catalog)[0]:
        if count.severity == "violation":
            limit = _IncomingLimit(count.classes, (), count.min_count, count.max_count)
            by_property[count.property].append(limit)
    return by_property
