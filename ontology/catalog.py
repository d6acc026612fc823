"""The Catalog: a model resolved once, so that nothing later has to read its triples."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import orjson
from pydantic import TypeAdapter

from .concepts import Concept, Property
from .constraints import CompiledShape, DelegatedShape
from .entailment import PropertyEntailment
from .errors import BadValueError
from .fields import Field
from .graph import unpacked
from .layout import Layout
from .layouts import Layouts
from .names import kebab_case, local_name, quoted, suggestion
from .renames import Renames
from .taxonomy import IdSpace, Taxonomy
from .terms import Triple
from .vocabulary import PREFIXES

NO_TRIPLES = b"[]"
NO_MODEL_HINT = "Put the model's files in the project's ontology folder."

_NOT_IN_DOCUMENT = {"prefixes", "source", "later_prefixes", "later_iris"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Catalog:
    """An ontology and its shapes, resolved. Every mapping is keyed and sorted by IRI.

    catalog = load_catalog("staff.ttl", "staff.shapes.ttl")
    person = catalog.class_named("Person")  # "https://example.org/staff#Person"
    catalog.concepts[person].stereotype     # "Kind"
    catalog.layout(person).fields           # {"full_name": Field(...), ...}
    """

    edition: int = 1
    """How much was read from the files. See `editions.py`."""
    namespace: str
    concepts: Mapping[str, Concept]
    properties: Mapping[str, Property]
    individuals: Mapping[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])
    """The classes of each individual that the ontology itself names."""
    formerly: Mapping[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])
    """The IRIs that each renamed term has had, oldest first."""
    shapes: tuple[CompiledShape, ...] = ()
    delegated_shapes: tuple[DelegatedShape, ...] = ()
    shape_triples: tuple[Triple, ...] = ()
    individual_triples: tuple[Triple, ...] = ()
    """What the ontology says about its individuals. Kept only if pySHACL has shapes to check."""
    prefixes: Mapping[str, str] = field(default_factory=PREFIXES.copy)
    """The prefixes that the files declare. They change no meaning, so `document` leaves them out.
    """
    source: bytes = NO_TRIPLES
    """The model's `triples` as JSON. `document` leaves them out too."""
    later_prefixes: Mapping[str, str] = field(default_factory=dict[str, str])
    later_iris: Mapping[str, str] = field(default_factory=dict[str, str])
    """For each IRI that a later model gave to one of these terms, its IRI here.

    A question about the past may use these and `later_prefixes`. Its answer never does.
    """

    @classmethod
    def from_document(
        cls, document: str, prefixes: Mapping[str, str] = PREFIXES, source: bytes = NO_TRIPLES
    ) -> "Catalog":
        read = _adapter(cls).validate_json(document)
        return replace(read, prefixes=prefixes, source=source)._stored_as(document)

    def accepting(self, prefixes: Mapping[str, str], iris: Mapping[str, str]) -> "Catalog":
        """The same model, with these as its `later_prefixes` and `later_iris`."""
        return replace(self, later_prefixes=prefixes, later_iris=iris)._stored_as(self.document)

    def _stored_as(self, document: str) -> "Catalog":
        """A stored catalog keeps its version even if a later release would write it otherwise."""
        self.__dict__["document"] = document
        return self

    @cached_property
    def document(self) -> str:
        """The catalog as the JSON that a store keeps, and that `schema_version` hashes."""
        adapter = _adapter(type(self))
        return adapter.dump_json(self, exclude=_NOT_IN_DOCUMENT, exclude_defaults=True).decode()

    @cached_property
    def schema_version(self) -> str:
        return hashlib.sha256(self.document.encode()).hexdigest()

    @property
    def has_triples(self) -> bool:
        """False for a catalog that was stored without them, as formats 1 and 2 stored it."""
        return self.source != NO_TRIPLES

    @cached_property
    def source_hash(self) -> str:
        """Of what `document` leaves out: the triples and the prefixes."""
        return hashlib.sha256(self.source_document()).hexdigest()

    def source_document(self) -> bytes:
        return b'{"prefixes":%s,"triples":%s}' % (orjson.dumps(dict(self.prefixes)), self.source)

    @cached_property
    def taxonomy(self) -> Taxonomy:
        return Taxonomy(self.concepts, self.renames.current)

    @cached_property
    def renames(self) -> Renames:
        return Renames(self.formerly, self.concepts)

    @cached_property
    def entailment(self) -> PropertyEntailment:
        return PropertyEntailment(self.properties)

    def triples(self) -> Iterator[Triple]:
        """Every triple of the model's files and of the built-in gUFO."""
        return unpacked(self.source)

    @cached_property
    def domain_concepts(self) -> tuple[Concept, ...]:
        """The modeler's classes, without gUFO's."""
        return tuple(concept for concept in self.concepts.values() if not concept.built_in)

    @cached_property
    def object_types(self) -> Mapping[str, tuple[IdSpace, ...]]:
        """The id spaces by object type. Two that share an object type cannot be pinned by id."""
        found: defaultdict[str, set[IdSpace]] = defaultdict(set)
        for concept in self.domain_concepts:
            for space in self.taxonomy.id_spaces(concept.iri):
                found[space.object_type].add(space)
        return {name: tuple(sorted(found[name])) for name in sorted(found)}

    def parents_first(self) -> list[Concept]:
        """The modeler's classes, each after its ancestors unless they form a cycle."""
        return sorted(self.domain_concepts, key=lambda c: len(self.taxonomy.ancestry(c.iri)))

    def layout(self, *types: str) -> Layout:
        """All that applies to an element of these classes, which are given by IRI."""
        return self._layouts.of(types)

    def object_types_ever(self, object_type: str) -> list[str]:
        """The object type and its former names. A stored element may have any of them."""
        spaces = self.object_types.get(object_type, ())
        former = (name for space in spaces for name in self.renames.object_types(space))
        return list(dict.fromkeys([object_type, *former]))

    def fields_named(self, layout: Layout, name: str) -> list[Field]:
        """The layout's fields and roles that have, or once had, this name, CURIE or IRI."""
        renames = self.renames
        found = layout.named(name) or layout.named(renames.current(self.expand(name)))
        if found or not renames:
            return found
        return [
            member
            for member in (*layout.roles.values(), *layout.fields.values())
            if name in renames.names(member)
            or name in map(local_name, renames.iris(member.property.iri))
        ]

    def expand(self, name: str) -> str:
        """The IRI that a CURIE stands for. Any other name is returned unchanged."""
        prefix, colon, rest = name.partition(":")
        start = self.prefixes.get(prefix) or self.later_prefixes.get(prefix)
        return start + rest if colon and start and not rest.startswith("//") else name

    def classes_named(self, name: str) -> list[str]:
        """The classes that have, or once had, this local name, object type, CURIE or IRI."""
        iri = self.expand(name)
        iri = self.later_iris.get(iri) or self.renames.current(iri)
        return [iri] if iri in self.concepts else self._short_names.get(name, [])

    def class_named(self, name: str) -> str:
        """The IRI of the one class with this name. Raises `BadValueError` for none or several."""
        found = self.classes_named(name)
        if not found:
            hint = suggestion(local_name(name), (c.name for c in self.domain_concepts))
            hint = hint if self.domain_concepts else NO_MODEL_HINT
            raise BadValueError(
                f"the ontology has no type {quoted(name, 200)}.", hint=hint, code="unknown-type"
            )
        if len(found) > 1:
            raise BadValueError(
                f"the type {quoted(name)} could be {' or '.join(found)}.",
                hint="Write its IRI, or give each class its own pin:objectType.",
                code="ambiguous-type",
            )
        return found[0]

    @cached_property
    def _layouts(self) -> Layouts:
        return Layouts(self.concepts, self.properties, self.shapes, self.taxonomy)

    @cached_property
    def _short_names(self) -> dict[str, list[str]]:
        built_in = _grouped((c.name, c.iri) for c in self.concepts.values() if c.built_in)
        owners = _grouped((s.object_type, s.owner) for ss in self.object_types.values() for s in ss)
        own = _grouped((c.name, c.iri) for c in self.domain_concepts)
        return self._later_short_names() | self._former_short_names() | built_in | owners | own

    def _later_short_names(self) -> dict[str, list[str]]:
        later = ((new, iri) for new, iri in self.later_iris.items() if iri in self.concepts)
        names = {(local_name(new), iri) for new, iri in later}
        return _grouped(sorted(names | {(kebab_case(name), iri) for name, iri in names}))

    def _former_short_names(self) -> dict[str, list[str]]:
        renames = self.renames
        pairs = {(local_name(old), iri) for iri in self.concepts for old in renames.iris(iri)}
        for spaces in self.object_types.values():
            pairs.update((name, s.owner) for s in spaces for name in renames.object_types(s))
        return _grouped(sorted(pairs))

    def __repr__(self) -> str:
        return f"<Catalog {self.namespace}: {len(self.domain_concepts)} classes>"


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, iri in pairs:
        groups.setdefault(name, []).append(iri)
    return groups


@cache
def _adapter(cls: type[Catalog]) -> TypeAdapter[Catalog]:
    return TypeAdapter(cls)
