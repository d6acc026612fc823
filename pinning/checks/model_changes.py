"""What changed between two catalogs, class by class, and whether identities survive it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

from ...ontology.catalog import Catalog
from ...ontology.editions import in_edition_of, in_names_of
from ...ontology.fields import Field
from ...ontology.graph import Graph
from ...ontology.layout import Layout
from ...ontology.magnitudes import magnitude
from ...ontology.names import local_name, namespace_of
from ...ontology.taxonomy import reachable
from ...ontology.terms import Term, is_blank
from ...ontology.vocabulary import GUFO, RDF

Impact: TypeAlias = Literal["additive", "tightening", "migration", "identity-breaking"]


class ModelChange(NamedTuple):
    """For example, "tightening" for Person, because the required property "ssn" is new."""

    impact: Impact
    subject: str
    """The IRI of a class, a property or a prefix; or the namespace, for what touches all."""
    message: str
    field: str | None = None
    term: str | None = None
    """The IRI of the member that it is about, or of the class that came or went."""
    suggestion: str | None = None
    converts_values: bool = False
    """True of a new datatype. Unlike a rename, it cannot take effect before `migrate`."""


def differences(stored: Catalog, new: Catalog) -> Iterator[ModelChange]:
    """A change to what a class inherits is given for that class too."""
    old, current = in_names_of(new, stored), new.renames.current
    renamed = (iri for iri in (*stored.concepts, *stored.properties) if current(iri) != iri)
    yield from dict.fromkeys(change_of_name(iri, current(iri)) for iri in renamed)
    new = in_edition_of(old, new)
    if old.namespace != new.namespace:
        yield ModelChange(
            "identity-breaking", old.namespace, f"the namespace is now {new.namespace}"
        )
    for concept in new.domain_concepts:
        if concept.iri not in old.concepts:
            yield ModelChange("additive", concept.iri, "the class is new", term=concept.iri)
    for stored_iri in (concept.iri for concept in stored.domain_concepts):
        iri = current(stored_iri)
        if iri not in new.concepts:
            yield ModelChange("identity-breaking", iri, "the class is gone", term=iri)
            continue
        for message, term in identity_changes(stored, new, (stored_iri,)):
            yield ModelChange("identity-breaking", iri, message, term=term)
        for impact, message in _rules(old, new, iri):
            yield ModelChange(impact, iri, message)
        for impact, axiom in _axioms(old.concepts[iri], new.concepts[iri], _OF_CLASSES):
            yield ModelChange(impact, iri, f"it has changed in {axiom}")
        yield from _members(iri, old.layout(iri), new.layout(iri))
    for iri in sorted(old.properties.keys() & new.properties.keys()):
        for impact, axiom in _axioms(old.properties[iri], new.properties[iri], _OF_PROPERTIES):
            message = f"the property {local_name(iri)} has changed in {axiom}"
            yield ModelChange(impact, new.namespace, message, term=iri)
    if _delegated(old) != _delegated(new):
        impact = "tightening" if new.delegated_shapes else "additive"
        yield ModelChange(impact, new.namespace, "the shapes that pySHACL checks have changed")


def change_of_name(former: str, iri: str) -> ModelChange:
    if local_name(former) != local_name(iri):
        return ModelChange("migration", iri, f"it was named {local_name(former)}")
    return ModelChange("migration", namespace_of(iri), f"the prefix was <{namespace_of(former)}>")


def change_of_datatype(field: Field) -> ModelChange:
    wanted = local_name(field.datatype) if field.datatype else "links"
    return ModelChange(
        "migration", field.property.iri, f"it now takes {wanted}", converts_values=True
    )


@lru_cache(maxsize=4096)
def identity_changes(
    old: Catalog, new: Catalog, types: tuple[str, ...]
) -> list[tuple[str, str | None]]:
    """Each way in which an element of these stored types would get another IRI, with the IRI of
    the role that it is about. Identities are made from first names, so those are compared."""
    before, after = _identity(old, old.layout(*types)), _identity(new, new.layout(*types))
    found: list[tuple[str, str | None]] = [
        (f"its {what} was {before[what] or 'none'} and is now {after[what] or 'none'}", None)
        for what in before
        if before[what] != after[what]
    ]
    roles = {new.renames.names(role)[0]: role for role in new.layout(*types).roles.values()}
    for name, role in old.layout(*types).roles.items():
        heir = roles.get(old.renames.names(role)[0])
        if heir is None:
            found.append((f'its role "{name}" is gone or renamed', role.property.iri))
        elif role.property.ordered != heir.property.ordered:
            found.append((f'its role "{name}" has changed its pin:ordered', None))
    return found


def _identity(catalog: Catalog, layout: Layout) -> dict[str, str]:
    def part_of_key(field: Field) -> str:
        name = catalog.renames.names(field)[0]
        return f"{name} ({local_name(field.datatype)})" if field.datatype else name

    space = catalog.renames.first_space(layout.home)
    return {
        "kind": layout.kind,
        "object type": space.object_type,
        "Kind": local_name(space.concept),
        "key": ", ".join(sorted(part_of_key(layout.by_iri[iri]) for iri in layout.key)),
    }


_Stated: TypeAlias = Mapping[str, Callable[[Any], Iterable[object]]]
"""For each kind of axiom, what a class or a property states of it."""

# The axioms that no layout shows. Adding any of them can put stored elements at fault.
_OF_CLASSES: _Stated = {
    "owl:equivalentClass": lambda concept: concept.equivalents,
    "its stereotype": lambda concept: [concept.stereotype],
    "its complete sets of subclasses": lambda concept: concept.coverings,
    "owl:oneOf": lambda concept: [concept.one_of],
    "its further keys": lambda concept: [key for key in concept.keys if key != concept.key],
    "its restrictions on values and inverses": lambda concept: [
        bound for bound in concept.restrictions if bound.inverse or bound.only or bound.value_sets
    ],
}
_OF_PROPERTIES: _Stated = {
    "rdfs:subPropertyOf": lambda prop: prop.ancestors,
    "owl:equivalentProperty": lambda prop: prop.equivalents,
    "owl:inverseOf": lambda prop: prop.inverses,
    "its derivation": lambda prop: [(*prop.derived_from, *prop.from_roles, *prop.to_roles)],
    "pin:closed": lambda prop: [prop.closed],
    "its listed values or facets": lambda prop: [prop.value_sets],
    "owl:InverseFunctionalProperty": lambda prop: [prop.inverse_functional],
    "owl:IrreflexiveProperty": lambda prop: [prop.irreflexive],
    "owl:AsymmetricProperty": lambda prop: [prop.asymmetric],
    "owl:SymmetricProperty": lambda prop: [prop.symmetric],
    "owl:TransitiveProperty": lambda prop: [prop.transitive],
}


def _axioms(before: object, after: object, kinds: _Stated) -> Iterator[tuple[Impact, str]]:
    for axiom, stated in kinds.items():
        was, now = set(filter(None, stated(before))), set(filter(None, stated(after)))
        if was != now:
            yield "additive" if now < was else "tightening", axiom


def _members(iri: str, before: Layout, after: Layout) -> Iterator[ModelChange]:
    def change(impact: Impact, message: str, field: Field) -> ModelChange:
        return ModelChange(impact, iri, message, field.name, field.property.iri)

    for name in sorted(before.fields.keys() - after.fields.keys()):
        yield change("tightening", f'its property "{name}" is gone or renamed', before.fields[name])
    earlier = _fields(before)
    for name, field in _fields(after).items():
        member = f'{"property" if name in after.fields else "role"} "{name}"'
        if name not in earlier:
            if field.min_count or any(shape.has_values for shape in field.shapes):
                yield change("tightening", f"the required {member} is new", field)
            else:
                yield change("additive", f"the optional {member} is new", field)
            continue
        was, now = _constraints(earlier[name]), _constraints(field)
        if not field.advisory_datatype and field.datatype != earlier[name].datatype:
            yield change_of_datatype(field)
            was, now = ({c for c in found if c[0] != "datatype"} for found in (was, now))
        if was != now:
            changed = ", ".join(sorted({constraint for constraint, _ in was ^ now}))
            is_looser = all(_is_implied(constraint, was) for constraint in now - was)
            impact = "additive" if is_looser else "tightening"
            yield change(impact, f"its {member} has changed in {changed}", earlier[name])


def _fields(layout: Layout) -> dict[str, Field]:
    together = {layout.name_of(GUFO.mediates): layout.participants} if layout.participants else {}
    return {**layout.fields, **layout.roles, **together}


def _constraints(field: Field) -> set[tuple[str, object]]:
    found: dict[str, object] = {
        "min_count": field.min_count or None,
        "max_count": field.max_count,
        "datatype": None if field.advisory_datatype else field.datatype,
        "range": frozenset(field.ranges) or None,
        "restrictions": field.qualified or None,
        "IRI": field.property.iri,
    }
    stated = {(name, value) for name, value in found.items() if value is not None}
    for shape in field.shapes:
        for name in _SHAPE_CONSTRAINTS if shape.severity == "violation" else ():
            if (value := getattr(shape, name)) is not None and (value != () or name == "one_of"):
                stated.add((name, (value, shape.flags) if name == "pattern" else value))
    return stated


_SHAPE_CONSTRAINTS = [
    "datatype",
    "classes",
    "node_kind",
    "one_of",
    "has_values",
    "pattern",
    "min_length",
    "max_length",
    "min_inclusive",
    "min_exclusive",
    "max_inclusive",
    "max_exclusive",
]


def _is_implied(constraint: tuple[str, Any], earlier: set[tuple[str, Any]]) -> bool:
    """Whether an earlier constraint of the same name was at least as strict."""
    name, value = constraint
    for old in (old for old_name, old in earlier if old_name == name):
        if name in ("one_of", "range") and set(old) <= set(value):
            return True
        if name.startswith(("min_", "max_")):
            (old_scale, was), (scale, now) = _size(old), _size(value)
            if old_scale == scale and (now <= was if name.startswith("min_") else now >= was):
                return True
    return False


def _size(bound: Any) -> tuple[str, Any]:
    return ("count", bound) if isinstance(bound, int) else magnitude(bound) or ("none", 0)


def _rules(old: Catalog, new: Catalog, iri: str) -> Iterator[tuple[Impact, str]]:
    def lifecycle(catalog: Catalog) -> set[object]:
        found = catalog.layout(iri).lifecycle
        return {*found.states, *found.transitions} if found else set()

    def closures(catalog: Catalog) -> set[frozenset[str]]:
        shapes = catalog.layout(iri).shapes
        return {frozenset(shape.closed_to) for shape in shapes if shape.closed_to is not None}

    def disjoint(catalog: Catalog) -> set[str]:
        return catalog.taxonomy.disjoint_with(iri) & old.concepts.keys() & new.concepts.keys()

    if (was := lifecycle(old)) != (now := lifecycle(new)):
        yield "additive" if was < now else "tightening", "its lifecycle has changed"
    if (before := old.layout(iri).ancestry) != (after := new.layout(iri).ancestry):
        yield "additive" if before < after else "tightening", "its ancestors have changed"
    if (was_closed := closures(old)) != (closed := closures(new)):
        is_looser = all(any(earlier <= allowed for earlier in was_closed) for allowed in closed)
        yield "additive" if is_looser else "tightening", "what its closed shapes allow has changed"
    if added := disjoint(new) - disjoint(old):
        yield "tightening", f"it is now disjoint with {', '.join(sorted(map(local_name, added)))}"


def _delegated(catalog: Catalog) -> object:
    """The shapes that pySHACL runs and all that they reach, whatever the blank nodes are called."""
    graph = Graph(catalog.shape_triples)

    def mentioned(node: str) -> Iterator[str]:
        return (v for values in graph.about(node).values() for v in values if isinstance(v, str))

    def written(term: Term) -> str:
        return repr(term) if isinstance(term, tuple) or not is_blank(term) else opened(term)

    def opened(node: str) -> str:
        if RDF.first in graph.about(node):
            return f"({' '.join(map(written, graph.members(node)))})"
        said = (p + written(value) for p, values in graph.about(node).items() for value in values)
        return f"[{' '.join(sorted(said))}]"

    shapes = catalog.delegated_shapes
    named = {n for shape in shapes for n in reachable(shape.node, mentioned) if not is_blank(n)}
    targeted = {(opened(s.node), s.classes, s.nodes, s.subjects_of, s.objects_of) for s in shapes}
    return targeted, {node: opened(node) for node in named}
