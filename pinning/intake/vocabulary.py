"""The names of types and properties, as records write them."""

from functools import lru_cache

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError
from ...ontology.fields import Field, undeclared_field
from ...ontology.layout import Layout
from ...ontology.names import is_iri, local_name, namespace_of, quoted, snake_case, suggestion
from ...ontology.vocabulary import GUFO, OWL, RDF, is_built_in
from ..ledger.limits import MAX_NAME_LENGTH
from ..ledger.records import several

_UNINFORMATIVE_TYPES = (OWL.NamedIndividual, OWL.Thing)


class Vocabulary:
    """Resolves each name that records use, once. An unknown name raises a `ValueError`."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._namespaces = {namespace_of(concept.iri) for concept in catalog.domain_concepts}
        self._layout = lru_cache(maxsize=4096)(self._layout_named)
        self.field = lru_cache(maxsize=16_384)(self._field_named)
        self.role = lru_cache(maxsize=4096)(self._role_named)
        self.doubt = lru_cache(maxsize=4096)(self._doubt_about)

    def layout(self, written: object) -> Layout:
        if type(written) is str:
            return self._layout((written,))
        names = several(written)
        if not all(isinstance(name, str) for name in names):
            raise ValueError("a type is the name of a class, or a list of such names.")
        return self._layout(tuple(names))

    def _layout_named(self, names: tuple[str, ...]) -> Layout:
        catalog = self.catalog
        layout = catalog.layout(
            *sorted({self._class(name) for name in names} - {*_UNINFORMATIVE_TYPES})
        )
        pair = catalog.taxonomy.disjoint_pair(layout.ancestry)
        # If one class contradicts itself, `check` reports that, and its records are accepted.
        if pair and not any({*pair} <= catalog.taxonomy.ancestry(iri) for iri in layout.types):
            raise BadValueError(
                f"nothing is both {' and '.join(map(local_name, pair))} at one time.",
                hint="If one follows the other, give each its own record and valid_from.",
                code="disjoint",
            )
        kinds = [set(catalog.taxonomy.kinds(catalog.taxonomy.ancestry(t))) for t in layout.types]
        if any(kinds) and not set[str].intersection(*filter(None, kinds)):
            names_of_kinds = " and ".join(sorted({local_name(kind) for k in kinds for kind in k}))
            raise ValueError(f"an element has one Kind, but these types give {names_of_kinds}.")
        return layout

    def _class(self, name: str) -> str:
        """An unknown class is kept if it is another vocabulary's, and is otherwise a typo."""
        iri = self.catalog.renames.current(self.catalog.expand(name))
        is_foreign = (
            is_iri(iri) and not is_built_in(iri) and namespace_of(iri) not in self._namespaces
        )
        is_referred_to = bool(self.catalog.taxonomy.children(iri))
        return iri if is_foreign or is_referred_to else self.catalog.class_named(name)

    def _field_named(self, layout: Layout, key: object) -> Field:
        if not isinstance(key, str):
            raise ValueError(f"the name of a property is text, and {quoted(key)} is not.")
        iri = self.catalog.renames.current(self.catalog.expand(key))
        found = self.catalog.fields_named(layout, key)
        if len(found) > 1:
            choices = " or ".join(field.property.iri for field in found)
            raise BadValueError(
                f"{layout.name}'s {quoted(key)} could be {choices}.",
                hint="Write its IRI, or give each property its own pin:name.",
            )
        if found:
            return found[0]
        if iri == RDF.type:
            raise ValueError('classes go under "type", not among the properties.')
        if is_iri(iri) and len(iri) <= MAX_NAME_LENGTH:
            return undeclared_field(iri)
        raise BadValueError(
            f"{layout.name} has no property {quoted(key)}.",
            hint=self._hint(layout, key),
            code="unknown-property",
        )

    def _role_named(self, layout: Layout, key: str) -> Field:
        if not layout.roles:
            raise BadValueError(
                f"{layout.name} is not a relator.", hint=f'Put {quoted(key)} under "properties".'
            )
        for field in self.catalog.fields_named(layout, str(key)):
            if field.property.is_under(GUFO.mediates):
                return self.field(layout, key)
        raise BadValueError(
            f"{layout.name} has no role {quoted(key)}.", hint=suggestion(str(key), layout.roles)
        )

    def _hint(self, layout: Layout, key: str) -> str:
        for prop in self.catalog.properties.values():
            is_elsewhere = prop.domains and prop.name not in layout.fields
            if is_elsewhere and prop.name == snake_case(key) and not is_built_in(prop.iri):
                return f" It belongs to {' and '.join(map(local_name, prop.domains))}."
        return suggestion(key, [*layout.fields, *layout.roles])

    def _doubt_about(self, layout: Layout, iri: str) -> str | None:
        """An undeclared property is kept, but one in the model's own namespace may be a typo."""
        if iri in self.catalog.properties or namespace_of(iri) not in self._namespaces:
            return None
        hint = suggestion(local_name(iri), [*layout.fields, *layout.roles])
        return f"the ontology does not declare {iri}; it is kept as it is.{hint}"
