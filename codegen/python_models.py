"""models.py: a pydantic model for each class, which inherits from its parents where it can."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ..ontology.catalog import Catalog
from ..ontology.concepts import Concept
from ..ontology.fields import Field
from ..ontology.layout import Layout
from ..ontology.vocabulary import PIN
from .annotations import Annotation, annotation_of, named, one_of
from .identifiers import attribute_names
from .record_rules import IdRule, id_rule, written_fields, written_roles
from .rendering import python_string, render


class _Attribute(NamedTuple):
    annotation: Annotation
    key: str
    """The attribute's key in a record."""
    is_role: bool = False
    doc: str | None = None

    def can_replace(self, other: "_Attribute") -> bool:
        same_meaning = (self.key, self.is_role) == (other.key, other.is_role)
        return self == other or (same_meaning and self.annotation.fits_within(other.annotation))


@dataclass(eq=False, slots=True)
class _ModelClass:
    name: str
    attributes: Mapping[str, _Attribute]
    """All the attributes, including inherited ones."""
    iri: str = ""
    doc: str = ""
    object_type: str | None = None
    id_rule: IdRule = "iri"
    bases: "list[_ModelClass]" = field(default_factory=list["_ModelClass"])
    skeleton: type = object
    """An empty class with the same bases, which lets Python test their method resolution order."""
    defaulted: frozenset[str] = frozenset()
    """The attributes that have a default here or in an ancestor."""

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(name for name, attribute in self.attributes.items() if attribute.is_role)

    def can_extend(self, base: "_ModelClass") -> bool:
        return all(
            name in self.attributes and self.attributes[name].can_replace(attribute)
            for name, attribute in base.attributes.items()
        )

    def declarations(self) -> Iterator[tuple[str, str | None]]:
        """The source and docstring of each attribute that the bases lack or disagree on."""
        for name, attribute in self.attributes.items():
            inherited = {base.attributes[name] for base in self.bases if name in base.attributes}
            if inherited != {attribute}:
                source = f"{name}: {attribute.annotation.source}{self._default(name, attribute)}"
                yield source, attribute.doc

    def _default(self, name: str, attribute: _Attribute) -> str:
        arguments: list[str] = []
        if attribute.key != name:
            arguments.append(f"serialization_alias={python_string(attribute.key)}")
        if not attribute.annotation.is_required:
            if not arguments:
                return " = None"
            arguments.insert(0, "default=None")
        elif name in self.defaulted:
            # A type checker wants a default where a base has one. pydantic reads `...` as none.
            arguments.insert(0, "default=...")
        return f" = pydantic.Field({', '.join(arguments)})" if arguments else ""


def models_module(catalog: Catalog, names: Mapping[str, str]) -> str:
    hierarchy = _Hierarchy(catalog)
    for concept in catalog.parents_first():
        hierarchy.add(concept, names[concept.iri])
    return render("models.py.j2", shared=hierarchy.shared, models=hierarchy.models.values())


class _Hierarchy:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._attribute = cache(_attribute)
        self.models: dict[str, _ModelClass] = {}
        self._element = _ModelClass("_Element", {}, skeleton=type("_Element", (), {}))
        self.shared: _ModelClass | None = None
        if (anything := catalog.layout()).fields:
            self.shared = _ModelClass("_Thing", self._attributes(anything))
            self._place(self.shared, [])

    def add(self, concept: Concept, name: str) -> None:
        layout = self._catalog.layout(concept.iri)
        rule = id_rule(self._catalog, layout)
        is_found_by_id = rule in ("required", "optional") and PIN.Transition not in layout.ancestry
        model = _ModelClass(
            name,
            self._attributes(layout),
            iri=concept.iri,
            doc=_described(concept),
            object_type=layout.home.object_type if is_found_by_id else None,
            id_rule=rule,
        )
        self._place(model, [*self._ancestors(model), *filter(None, [self.shared])])
        self.models[concept.iri] = model

    def _ancestors(self, model: _ModelClass) -> list[_ModelClass]:
        """The models of the class's ancestors, nearest first."""
        ancestry = self._catalog.taxonomy.ancestry
        above = sorted(self.models.keys() & ancestry(model.iri))
        return [self.models[iri] for iri in sorted(above, key=lambda iri: -len(ancestry(iri)))]

    def _place(self, model: _ModelClass, candidates: list[_ModelClass]) -> None:
        reached: set[type] = set()
        for base in (*candidates, self._element):
            if base.skeleton not in reached and model.can_extend(base):
                try:
                    bases = (*(earlier.skeleton for earlier in model.bases), base.skeleton)
                    model.skeleton = type(model.name, bases, {})
                except TypeError:
                    continue  # No method resolution order has room for this base too.
                model.bases.append(base)
                reached.update(base.skeleton.__mro__)
        optional = (name for name, a in model.attributes.items() if not a.annotation.is_required)
        model.defaulted = frozenset(optional).union(*(base.defaulted for base in model.bases))

    def _attributes(self, layout: Layout) -> dict[str, _Attribute]:
        roles = written_roles(self._catalog, layout)
        members = [*roles.values(), *written_fields(self._catalog, layout).values()]
        names = attribute_names(members)
        attributes = {names[m.name]: self._attribute(m, m.name in roles) for m in members}
        if layout.lifecycle:
            states = one_of("str", sorted(layout.lifecycle.states))
            attributes["state"] = _Attribute(states | named("None"), "state")
        return attributes


def _attribute(member: Field, is_role: bool) -> _Attribute:
    doc = member.property.comment or member.property.label
    return _Attribute(annotation_of(member, is_role), member.name, is_role, doc)


def _described(concept: Concept) -> str:
    label = concept.label if concept.label != concept.name or not concept.comment else None
    facts = f"«{concept.stereotype}» {concept.iri}" if concept.stereotype else concept.iri
    texts = (text.strip() for text in (label, concept.comment, facts) if text)
    return "\n\n".join(filter(None, texts))
