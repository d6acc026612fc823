"""Builds a layout from the classes, properties and shapes that apply to it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from .concepts import Concept, Property, Restriction
from .constraints import CompiledShape, PropertyShape
from .fields import Field, merged_field
from .layout import ElementKind, Layout
from .names import local_name, snake_case
from .renames import unnamed_role
from .taxonomy import Taxonomy
from .vocabulary import GUFO, RDF, is_built_in


class Layouts:
    """Builds and caches a catalog's layouts, from indexes of what each class declares."""

    def __init__(
        self,
        concepts: Mapping[str, Concept],
        properties: Mapping[str, Property],
        shapes: Iterable[CompiledShape],
        taxonomy: Taxonomy,
    ) -> None:
        self._concepts = concepts
        self._properties = properties
        self._taxonomy = taxonomy
        self._declared: defaultdict[str | None, list[str]] = defaultdict(list)
        self._shapes: defaultdict[str, list[CompiledShape]] = defaultdict(list)
        restricted = {r.property for c in concepts.values() for r in c.restrictions}
        for prop in properties.values():
            # A role with no domain belongs to the relators that restrict it, if any do.
            belongs_to_some = prop.is_under(GUFO.mediates) and prop.iri in restricted
            if prop.iri not in GUFO and (prop.domains or not belongs_to_some):
                for domain in prop.domains or [None]:
                    self._declared[domain].append(prop.iri)
        for shape in shapes:
            for iri in shape.classes:
                self._shapes[iri].append(shape)
        self._gufo_fields = {
            prop.name: merged_field(prop.name, prop)
            for prop in properties.values()
            if prop.iri in GUFO
        }
        self._field = cache(self._merged)
        self.of = cache(self._build)

    def _build(self, given: tuple[str, ...]) -> Layout:
        taxonomy = self._taxonomy
        specific = taxonomy.most_specific(given)
        spaces = {space for iri in specific for space in taxonomy.id_spaces(iri)}
        spaces = {s for s in spaces if taxonomy.stereotype(s.concept) == "Kind"} or spaces
        owners = taxonomy.most_specific(space.owner for space in spaces)
        id_spaces = tuple(sorted(space for space in spaces if space.owner in owners))
        types = tuple(sorted({*specific, *owners}))
        if types != given:
            return self.of(types)

        ancestry = taxonomy.ancestry_of_all(types)
        classes = taxonomy.entailed(types)
        lineage = self._lineage(ancestry)
        kind = _kind(ancestry, lineage)
        shapes = {s.name: s for iri in sorted(ancestry) for s in self._shapes.get(iri, ())}
        fields, roles = self._members(lineage, ancestry, shapes.values(), kind == "relator")
        keyed = self._nearest(concept for concept in lineage if concept.key)
        staged = self._nearest(concept for concept in lineage if concept.lifecycle)
        return Layout(
            types=types,
            name=" and ".join(map(local_name, specific)) or "A value with no @type",
            ancestry=ancestry,
            classes=classes,
            kind=kind,
            id_spaces=id_spaces,
            fields=fields,
            roles=roles,
            participants=self._participants(lineage, shapes.values()) if roles else None,
            gufo_fields=self._gufo_fields_beside(fields.keys() | roles.keys()),
            borrowed=self._borrowed(classes, fields | roles) if classes != ancestry else {},
            shapes=tuple(shapes.values()),
            key=keyed.key if keyed else (),
            lifecycle=staged.lifecycle if staged else None,
        )

    def _lineage(self, classes: frozenset[str]) -> list[Concept]:
        return [self._concepts[iri] for iri in sorted(self._concepts.keys() & classes)]

    def _borrowed(self, classes: frozenset[str], own: Mapping[str, Field]) -> dict[str, Field]:
        """The fields of equivalent classes, without constraints, which those classes check."""
        shapes = [shape for iri in sorted(classes) for shape in self._shapes.get(iri, ())]
        fields, _ = self._members(self._lineage(classes), classes, shapes, is_relator=False)
        taken = {field.property.iri for field in own.values()}
        return {
            name: replace(field, min_count=0, max_count=None, shapes=())
            for name, field in fields.items()
            if (iri := field.property.iri) not in taken
            and name not in (iri, *self._gufo_fields)
            and name not in own
            and not field.property.is_under(GUFO.mediates)
        }

    def _participants(self, lineage: list[Concept], shapes: Iterable[CompiledShape]) -> Field:
        stated = (r for concept in lineage for r in concept.restrictions)
        return self._field(
            GUFO.mediates,
            tuple(p for shape in shapes for p in shape.properties if p.path == GUFO.mediates),
            tuple(
                r for r in stated if r.property == GUFO.mediates and not (r.inverse or r.classes)
            ),
            True,
        )

    def _nearest(self, concepts: Iterable[Concept]) -> Concept | None:
        found = self._taxonomy.most_specific(concept.iri for concept in concepts)
        return self._concepts[found[0]] if found else None

    def _members(
        self,
        lineage: list[Concept],
        ancestry: frozenset[str],
        shapes: Iterable[CompiledShape],
        is_relator: bool,
    ) -> tuple[dict[str, Field], dict[str, Field]]:
        shapes_on: defaultdict[str, list[PropertyShape]] = defaultdict(list)
        restrictions_on: defaultdict[str, list[Restriction]] = defaultdict(list)
        for shape in shapes:
            for property_shape in shape.properties:
                shapes_on[property_shape.path].append(property_shape)
        for concept in lineage:
            for restriction in concept.restrictions:
                if not restriction.inverse:
                    restrictions_on[restriction.property].append(restriction)
        iris = {iri for domain in (None, *ancestry) for iri in self._declared.get(domain, ())}
        iris.update(shapes_on, restrictions_on, (iri for c in lineage for iri in c.key))
        iris.discard(RDF.type)
        if is_relator:
            iris.discard(GUFO.mediates)

        members = [
            self._field(iri, tuple(shapes_on[iri]), tuple(restrictions_on[iri]), is_relator)
            for iri in sorted(iris)
        ]
        own_names = Counter(f.name for f in members if not is_built_in(f.property.iri))
        fields: dict[str, Field] = {}
        roles: dict[str, Field] = {}
        for field in members:
            prop = field.property
            namesakes = own_names[field.name] - (0 if is_built_in(prop.iri) else 1)
            if namesakes:
                field = replace(field, name=prop.iri)
            (roles if is_relator and prop.is_under(GUFO.mediates) else fields)[field.name] = field
        if is_relator:
            self._add_unnamed_roles(roles, restrictions_on[GUFO.mediates], taken=fields)
        return dict(sorted(fields.items())), dict(sorted(roles.items()))

    def _merged(
        self,
        iri: str,
        shapes: tuple[PropertyShape, ...],
        restrictions: tuple[Restriction, ...],
        in_relator: bool,
    ) -> Field:
        prop = self._properties.get(iri) or Property(iri=iri, name=snake_case(local_name(iri)))
        is_role = in_relator and prop.is_under(GUFO.mediates)
        return merged_field(prop.name, prop, shapes, restrictions, is_role=is_role)

    def _add_unnamed_roles(
        self, roles: dict[str, Field], restrictions: list[Restriction], taken: Mapping[str, Field]
    ) -> None:
        """Make a role of each restriction on gufo:mediates, unless a named role has its range."""
        mediates = self._properties[GUFO.mediates]
        by_classes: defaultdict[tuple[str, ...], list[Restriction]] = defaultdict(list)
        for restriction in restrictions:
            by_classes[restriction.classes].append(restriction)
        unqualified = by_classes.pop((), [])
        named = list(roles.values())
        for classes, group in sorted(by_classes.items()):
            twins = [role for role in named if role.ranges == classes]
            if len(twins) == 1:
                twin = twins[0]
                bounds = Restriction(
                    property=twin.property.iri, min_count=twin.min_count, max_count=twin.max_count
                )
                both = [bounds, *(replace(r, classes=()) for r in group)]
                merged = merged_field(twin.name, twin.property, twin.shapes, both, is_role=True)
                roles[twin.name] = replace(merged, ranges=classes, qualified=twin.qualified)
            elif not twins:
                name = unnamed_role(classes)
                name = classes[0] if name in roles or name in taken else name
                prop = replace(mediates, name=name, ranges=classes, label=None, comment=None)
                roles[name] = merged_field(name, prop, (), group, is_role=True)
        if not roles:
            name = mediates.iri if mediates.name in taken else mediates.name
            roles[name] = merged_field(name, mediates, (), unqualified, is_role=True)

    def _gufo_fields_beside(self, names: set[str]) -> Mapping[str, Field]:
        """gUFO's fields. One whose name the modeler has taken is keyed by its IRI instead."""
        if names.isdisjoint(self._gufo_fields):
            return self._gufo_fields
        renamed = (
            replace(field, name=field.property.iri) if name in names else field
            for name, field in self._gufo_fields.items()
        )
        return {field.name: field for field in renamed}


def _kind(ancestry: frozenset[str], lineage: list[Concept]) -> ElementKind:
    if GUFO.Relator in ancestry:
        return "relator"
    if GUFO.Event in ancestry or any(c.stereotype == "EventType" for c in lineage):
        return "perdurant"
    return "endurant"
