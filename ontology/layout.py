"""All that the model says about an element of some classes: identity, fields, roles, lifecycle."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from .concepts import Lifecycle
from .constraints import CompiledShape
from .fields import Field, undeclared_field
from .names import kebab_case, local_name
from .taxonomy import IdSpace
from .vocabulary import GUFO

ElementKind: TypeAlias = Literal["endurant", "perdurant", "relator"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Layout:
    """What applies to an element of some classes. `Catalog.layout` makes it. For example:

    layout = catalog.layout(catalog.class_named("Employment"))
    layout.kind              # "relator"
    layout.home.object_type  # "employment"
    list(layout.roles)       # ["employee", "employer"]
    list(layout.fields)      # ["salary"]
    """

    types: tuple[str, ...]
    """The most specific classes, and the class that supplies their identity."""
    name: str
    """The classes as messages name them, such as "Adult and Employee"."""
    ancestry: frozenset[str]
    classes: frozenset[str]
    """Every class that the element is an instance of: `ancestry` and its equivalents."""
    kind: ElementKind
    id_spaces: tuple[IdSpace, ...]
    """An element can be pinned by id only if there is exactly one."""
    fields: Mapping[str, Field]
    roles: Mapping[str, Field]
    participants: Field | None
    """For a relator, what the model asks of all its participants together."""
    gufo_fields: Mapping[str, Field]
    """gUFO's own properties, which any element may have."""
    borrowed: Mapping[str, Field]
    """The properties that the element has only through an equivalent class.

    A payload stores them like undeclared properties: by IRI, each value with its own datatype.
    """
    shapes: tuple[CompiledShape, ...]
    key: tuple[str, ...]
    lifecycle: Lifecycle | None

    @cached_property
    def home(self) -> IdSpace:
        """The element's id space. If it has none, one is made from its first class."""
        first = self.types[0]
        return next(iter(self.id_spaces), IdSpace(first, first, kebab_case(local_name(first))))

    @cached_property
    def by_iri(self) -> Mapping[str, Field]:
        """The fields and the named roles, by property IRI."""
        named_roles = (role for role in self.roles.values() if role.property.iri != GUFO.mediates)
        found = (*self.gufo_fields.values(), *self.fields.values(), *named_roles)
        return {field.property.iri: field for field in found}

    @cached_property
    def link_keys(self) -> frozenset[str]:
        """The payload keys under which bare text is an IRI."""
        fields = {**self.gufo_fields, **self.fields}
        return frozenset(key for key, field in fields.items() if field.is_link)

    def field(self, key: str) -> Field:
        """The field for a payload's key. The key of an undeclared property is its IRI."""
        return self.fields.get(key) or self.gufo_fields.get(key) or undeclared_field(key)

    def name_of(self, iri: str) -> str:
        return self.by_iri[iri].name if iri in self.by_iri else iri

    def is_role(self, field: Field) -> bool:
        return self.roles.get(field.name) is field

    def named(self, name: str) -> list[Field]:
        """The fields and roles that have this snake_case name, local name or IRI."""
        if exact := self.roles.get(name) or self.fields.get(name) or self.by_iri.get(name):
            return [exact]
        own = (*self.roles.values(), *self.fields.values())
        for candidates in own, self.gufo_fields.values(), self.borrowed.values():
            found = [
                field
                for field in candidates
                if name in (field.property.name, *map(local_name, (field.name, field.property.iri)))
            ]
            if found:
                return found
        return []

    def __repr__(self) -> str:
        return f"<Layout {self.name}>"
