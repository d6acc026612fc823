"""What a reference may stand for: an IRI, an identity hash, `Type/id` or a bare id."""

from collections.abc import Container, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.names import is_iri, local_name, quoted, suggestion
from ...ontology.vocabulary import PIN
from ..ledger.identity import HASH, element_iri, own_id, relator_alias, require_whole_characters
from ..ledger.limits import MAX_NAME_LENGTH


class Readings(NamedTuple):
    """The ways to read a reference: "Employment/7" is an alias, and "Person/dana" gives an IRI.

    The store and the run decide which of these elements exist.
    """

    iris: tuple[str, ...]
    hashes: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    outside: str | None = None
    """The reference as an IRI, for a target that need not be pinned."""

    @property
    def certain(self) -> str | None:
        """The IRI, if no lookup is needed to know it."""
        return self.iris[0] if len(self.iris) == 1 and not (self.hashes or self.aliases) else None


class References:
    def __init__(self, catalog: Catalog, own_ids: tuple[str, Container[str]] = ("", ())) -> None:
        """`own_ids` is a feed, and the Kinds for which its records use ids of their own."""
        self._feed, self._own_kinds = own_ids
        self._catalog = catalog
        self._owners = cache(self._id_owners)
        self._enumerated = cache(self._enumerated_values)
        self.readings = lru_cache(maxsize=4096)(self._readings)

    def qualified(self, layout: Layout, object_id: str) -> str:
        """An id as the store has it."""
        is_own = self._own_kinds and layout.id_spaces and layout.home.owner in self._own_kinds
        return own_id(self._feed, object_id) if is_own else object_id

    def _readings(self, text: str, field: Field | None = None) -> Readings:
        """`field` gives the range, which is needed to read a bare id such as "dana"."""
        catalog = self._catalog
        if not 0 < len(text) <= MAX_NAME_LENGTH:
            raise ValueError(f"a reference has 1 to {MAX_NAME_LENGTH:,} characters.")
        require_whole_characters(text, "the reference")
        if text.startswith(f"{catalog.namespace}:") and is_iri(text):
            return Readings((text,), outside=text)

        in_range = self._owners(field.ranges) if field else ()
        by_id = [(owner, text) for owner in in_range]
        if "/" in text:
            type_name, _, object_id = text.partition("/")
            named = tuple(catalog.classes_named(type_name))
            if object_id and named and (owners := self._owners(named)):
                # If the named type is out of range, the slash may be a part of a bare id.
                as_bare_id = by_id if set(owners).isdisjoint(in_range) else []
                by_id = [(owner, object_id) for owner in owners] + as_bare_id
        iris: list[str] = []
        aliases: list[str] = []
        for owner, object_id in by_id:
            if owner.kind == "relator":
                object_types = catalog.renames.object_types(owner.home)
                aliases += dict.fromkeys(relator_alias(name, object_id) for name in object_types)
            if owner.kind != "relator" or HASH.fullmatch(object_id):
                space = catalog.renames.first_space(owner.home)
                stored_id = self.qualified(owner, object_id)
                iris.append(element_iri(catalog.namespace, owner.kind, space, stored_id))
        iris += self.enumerated(field, text)
        outside = catalog.renames.current(catalog.expand(text)) if ":" in text else None
        if outside and is_iri(outside):
            iris.append(outside)
        else:
            outside = None
        hashes = (text,) if len(text) == 64 and HASH.fullmatch(text) else ()
        if not (iris or hashes or aliases):
            raise ValueError(self._not_a_reference(text))
        return Readings(tuple(dict.fromkeys(iris)), hashes, tuple(aliases), outside)

    def enumerated(self, field: Field | None, name: str) -> list[str]:
        """The ontology's own individuals of this local name that the field can take."""
        return self._enumerated(field).get(name, []) if field else []

    def _id_owners(self, classes: tuple[str, ...]) -> tuple[Layout, ...]:
        """A layout for each id space that an instance of these classes can be in."""
        taxonomy = self._catalog.taxonomy
        below = {iri for top in classes for iri in taxonomy.descent(top)}
        owners = sorted({space.owner for iri in below for space in taxonomy.id_spaces(iri)}) or [
            # A RoleMixin with no Role under it is open to whatever can play it.
            space.owner
            for spaces in self._catalog.object_types.values()
            for space in spaces
            if any(taxonomy.can_play(taxonomy.ancestry(space.owner), iri) for iri in classes)
        ]
        layouts = (self._catalog.layout(owner) for owner in owners)
        return tuple(layout for layout in layouts if PIN.Transition not in layout.ancestry)

    def _enumerated_values(self, field: Field) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for iri in dict.fromkeys(self._individuals_for(field)):
            for name in dict.fromkeys(map(local_name, self._catalog.renames.iris(iri))):
                found.setdefault(name, []).append(iri)
        return found

    def _individuals_for(self, field: Field) -> Iterator[str]:
        yield from (term for term in field.choices() or () if isinstance(term, str))
        ancestry = self._catalog.taxonomy.ancestry_of_all
        for iri, types in self._catalog.individuals.items():
            if not ancestry(types).isdisjoint(field.ranges):
                yield iri

    def _not_a_reference(self, text: str) -> str:
        type_name, slash, object_id = text.partition("/")
        if slash and object_id and not self._catalog.classes_named(type_name):
            hint = suggestion(type_name, (c.name for c in self._catalog.domain_concepts))
            return f"{quoted(text)} starts with a type that the ontology does not have.{hint}"
        return f"{quoted(text)} is not a reference. Write Type/id, an IRI or an identity hash."
