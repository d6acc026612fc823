"""Which Kinds each feed has its own ids for, and the properties by which its rows are matched."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import orjson

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.names import quoted, suggestion
from ...ontology.vocabulary import PIN
from ..feeds.extracts import matching_key, matching_marks
from ..ledger.canonical import canonical_json
from ..ledger.entries import PAST
from ..ledger.identity import Name, element_iri, own_id
from ..ledger.marks import MATCHING, Mark
from ..read.ledger import Ledger
from ..read.states import class_named


class MatchKeys(NamedTuple):
    """For one feed. With `{Person: (email,)}`, its people are matched by their email."""

    feed: str
    by_kind: Mapping[str, tuple[str, ...]]
    """By the class that owns the ids. With no properties, only judgements match its rows."""

    def mark(self, namespace: str) -> Mark:
        value = canonical_json(dict(self.by_kind)).decode() if self.by_kind else None
        return Mark(matching_key(namespace), MATCHING + self.feed, PAST, value)

    def own_name(self, kind: str, source_id: str, catalog: Catalog) -> Name:
        """That of the element that a row makes if it matches no other."""
        layout, object_id = catalog.layout(kind), own_id(self.feed, source_id)
        space = catalog.renames.first_space(layout.home)
        return Name(element_iri(catalog.namespace, layout.kind, space, object_id), object_id)


def stored_keys(ledger: Ledger) -> dict[str, MatchKeys]:
    """By feed. A feed goes on matching as it last did, since its ids stay its own."""
    current, found = ledger.catalog.renames.current, dict[str, MatchKeys]()
    for feed, mark in sorted(dict(matching_marks(ledger)).items()):
        if mark.value is not None:
            stored = orjson.loads(mark.value).items()
            found[feed] = MatchKeys(feed, {current(k): tuple(map(current, v)) for k, v in stored})
    return found


def feeds_ever_matched(ledger: Ledger) -> set[str]:
    """Those that have had ids of their own, even if they were withdrawn since."""
    return {feed for feed, _ in matching_marks(ledger)}


def read_keys(
    wanted: Iterable[tuple[str | None, Sequence[str]]], catalog: Catalog
) -> dict[str, tuple[str, ...]]:
    """Each is a type and some names of properties. With no type, it is every Kind that has them."""
    by_kind: dict[str, tuple[str, ...]] = {}
    for type_name, names in wanted:
        types = [class_named(catalog, type_name)] if type_name else catalog.concepts
        layouts = [layout for iri in types if has_given_ids(layout := catalog.layout(iri))]
        if type_name and not layouts:
            raise InputError(
                f"match: a {type_name} has no id of its source's choosing, so it needs no match.",
                hint="It is the same element wherever its key or its participants are the same.",
                code="bad-option",
            )
        found = dict(_keys_of(layouts, names, catalog))
        if not found:
            known = {name for layout in layouts for name in layout.fields}
            listed = " and ".join(map(quoted, names))
            lack = f"{type_name} lacks" if type_name else "no class with ids of its own has"
            raise InputError(
                f"match: {lack} {listed}.",
                hint="".join(suggestion(name, known) for name in names if name not in known),
                code="bad-option",
            )
        by_kind |= found
    return by_kind


def has_given_ids(layout: Layout) -> bool:
    """False if an element's identity is derived from its participants, its key or its subject."""
    is_derived = layout.kind == "relator" or layout.key or PIN.Transition in layout.ancestry
    return len(layout.id_spaces) == 1 and not is_derived


def fields_for(kind: str, iri: str, catalog: Catalog) -> list[Field]:
    """The property as each class of the Kind has it."""
    layouts = map(catalog.layout, catalog.taxonomy.descent(kind))
    return [layout.by_iri[iri] for layout in layouts if iri in layout.by_iri]


def _keys_of(
    layouts: Iterable[Layout], names: Sequence[str], catalog: Catalog
) -> Iterator[tuple[str, tuple[str, ...]]]:
    for layout in layouts:
        fields = [catalog.fields_named(layout, name) for name in names]
        if all(len(each) == 1 for each in fields):
            yield layout.home.owner, tuple(sorted({each[0].property.iri for each in fields}))
