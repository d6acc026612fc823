"""Shapes that ask for what the ontology, or another shape, rules out."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...ontology.catalog import Catalog
from ...ontology.check.rule import Problems, listed
from ...ontology.constraints import PropertyShape
from ...ontology.expressions import facets
from ...ontology.fields import Field
from ...ontology.graph import Graph
from ...ontology.layout import Layout
from ...ontology.literals import DATATYPES, family
from ...ontology.magnitudes import magnitude
from ...ontology.names import local_name, quoted
from ...ontology.terms import Literal, Term
from ...ontology.vocabulary import OWL, SH
from ..parameters import BOUNDS, COUNTS, parameters

_LIMITS = (*COUNTS, *BOUNDS, SH.pattern)


def contradictions(catalog: Catalog, _: Graph) -> Problems:
    """Each contradiction is reported once, for the highest class that it affects."""
    reported: set[tuple[str, str, str]] = set()
    for concept in catalog.parents_first():
        layout = catalog.layout(concept.iri)
        for shape in layout.shapes:
            for member in shape.properties:
                field = layout.by_iri.get(member.path)
                if field is None or member.severity != "violation":
                    continue
                for complaint in _complaints(catalog, layout, field, member):
                    if (shape.name, member.path, complaint) not in reported:
                        reported.add((shape.name, member.path, complaint))
                        yield (
                            shape.name,
                            f"The shape for {local_name(member.path)} of {concept.name} "
                            f"{complaint}. Change one of the two.",
                        )


def impossible_constraints(_: Catalog, model: Graph) -> Problems:
    """The facets and shapes, at any depth, that are malformed or that no value can satisfy."""
    for subject in model.subjects(OWL.withRestrictions):
        stated = [(SH[facet.name], facet.value) for facet in facets(model, subject)]
        yield from _impossible(model, subject, stated, "xsd")
    for shape in sorted(set[str]().union(*map(model.subjects, _LIMITS))):
        stated = [(p, value) for p in _LIMITS for value in model.about(shape).get(p, ())]
        yield from _impossible(model, shape, stated, "sh")


def _impossible(
    model: Graph, subject: str, stated: Iterable[tuple[str, Term]], prefix: str
) -> Problems:
    arguments: dict[str, Any] = {}
    for predicate, value in stated:
        try:
            arguments |= parameters(model, subject, predicate, value)
        except ValueError as error:
            yield subject, f"{prefix}:{local_name(predicate)}: {error}"
    limits = PropertyShape(path="", **arguments)
    complaints = list(_on_bounds(limits, limits))
    if limits.max_count is not None and (limits.min_count or 0) > limits.max_count:
        complaints.append(f"has sh:minCount {limits.min_count}, but sh:maxCount {limits.max_count}")
    noun = "shape" if prefix == "sh" else "datatype"
    yield from ((subject, f"This {noun} {text}. Change one of the two.") for text in complaints)


def _complaints(
    catalog: Catalog, layout: Layout, field: Field, shape: PropertyShape
) -> Iterator[str]:
    yield from _on_counts(catalog, layout, field, shape)
    if shape.datatype or shape.node_kind == SH.Literal:
        yield from _on_data(field, shape)
    if shape.classes or shape.node_kind in (SH.IRI, SH.BlankNode, SH.BlankNodeOrIRI):
        yield from _on_links(catalog, field, shape)
    for other in field.shapes:
        if other.severity == "violation" and other is not shape:
            yield from _on_bounds(shape, other)


def _on_counts(
    catalog: Catalog, layout: Layout, field: Field, shape: PropertyShape
) -> Iterator[str]:
    least, most = shape.min_count or 0, shape.max_count
    # A shape that contradicts itself is for `impossible_constraints`.
    if field.max_count not in (None, most) and least > (field.max_count or 0):
        yield f"has sh:minCount {least}, but at most {field.max_count} is allowed"
    domains = field.property.domains
    fits = (catalog.taxonomy.could_be(layout.ancestry, domain) for domain in domains)
    if least and domains and layout.ancestry.isdisjoint(domains) and not any(fits):
        yield f"requires it, but its domain is {listed(domains, 'or')}"
    if most is not None:
        for iri in catalog.concepts.keys() & layout.ancestry:
            for bound in catalog.concepts[iri].restrictions:
                if bound.property == shape.path and not bound.inverse and bound.min_count > most:
                    yield f"has sh:maxCount {most}, but the ontology asks for {bound.min_count}"


def _on_data(field: Field, shape: PropertyShape) -> Iterator[str]:
    if field.property.takes == "links":
        yield "asks for a literal, but it is an object property"
    if not (datatype := shape.datatype):
        return
    wanted = f"has sh:datatype {local_name(datatype)}"
    ranges = field.property.ranges
    known = datatype in DATATYPES and ranges and DATATYPES.issuperset(ranges)
    if known and family(datatype).isdisjoint(ranges):
        yield f"{wanted}, but its range is {listed(ranges, 'or')}"
    if field.datatype not in (None, datatype):
        yield f"{wanted}, but another shape has {local_name(field.datatype or '')}"
    for term in (*(shape.one_of or ()), *shape.has_values):
        if not isinstance(term, Literal) or term.datatype != datatype:
            shown = quoted(term.lexical if isinstance(term, Literal) else term)
            yield f"{wanted}, but lists {shown}, which is not of that datatype"
            break


def _on_links(catalog: Catalog, field: Field, shape: PropertyShape) -> Iterator[str]:
    if field.property.takes == "data":
        yield "asks for a link, but it is a datatype property"
        return
    taxonomy, ranges = catalog.taxonomy, field.property.ranges
    for iri in shape.classes:
        if ranges and not any(taxonomy.could_be(taxonomy.ancestry(iri), r) for r in ranges):
            yield (
                f"has sh:class {local_name(iri)}, "
                f"which cannot be in its range, {listed(ranges, 'or')}"
            )


def _on_bounds(lower: PropertyShape, upper: PropertyShape) -> Iterator[str]:
    if upper.max_length is not None and (lower.min_length or 0) > upper.max_length:
        yield f"has minLength {lower.min_length}, but maxLength is {upper.max_length}"
    for low, low_is_open in (lower.min_inclusive, False), (lower.min_exclusive, True):
        for high, high_is_open in (upper.max_inclusive, False), (upper.max_exclusive, True):
            if low and high and _leaves_nothing(low, high, low_is_open or high_is_open):
                yield f"has bounds, {low.lexical} and {high.lexical}, with no value between them"


def _leaves_nothing(low: Literal, high: Literal, is_open: bool) -> bool:
    start, end = magnitude(low), magnitude(high)
    if start is None or end is None or start.scale != end.scale:
        return False
    return start > end or (is_open and start == end)
