"""Preferences: which feed to trust where two give different values."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import orjson

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.names import is_iri, quoted, suggestion
from ..ledger.canonical import canonical_json
from ..ledger.identity import identity_hash
from ..ledger.marks import PREFERENCE, Mark, Marks, standing
from ..ledger.records import ROLE, STATE
from .facts import TYPES


class Preference(NamedTuple):
    """One use of `prefer`. The most trusted feed comes first."""

    feeds: tuple[str, ...]
    property: str | None = None
    """Its IRI, or `None` for all properties."""


class Preferences:
    """All that have been declared. They add up, so "crm, hr" and "hr, web" put crm before web.

    Where two contradict each other, one for the property wins over one for all properties, and
    otherwise the later one wins.
    """

    def __init__(self, marks: Marks, catalog: Catalog) -> None:
        self.marks = marks
        self._catalog = catalog
        self._declared = [read_preference(mark, catalog) for mark in reversed(standing(marks))]
        self.order = cache(self._order)

    def with_mark(self, *marks: Mark) -> "Preferences":
        return Preferences([*self.marks, *marks], self._catalog)

    def already_has(self, preference: Preference) -> bool:
        """True if declaring it would change nothing."""
        own = (each for each in self._declared if each.property == preference.property)
        return set(pairwise(preference.feeds)) <= _pairs(own)

    def _order(self, name: str | None) -> set[tuple[str, str]]:
        """Each pair of a feed and one that it comes before, for this property."""
        own = [each for each in self._declared if each.property == name]
        return _pairs([*own, *(each for each in self._declared if each.property is None)])


def preference_of(feeds: Sequence[str], property: str | None, catalog: Catalog) -> Preference:
    """Read the arguments of `prefer`."""
    if len(feeds) < 2 or len(set(feeds)) < len(feeds):
        raise InputError(
            "a preference needs two or more different feeds.",
            hint="Name each once, the most trusted first.",
            code="bad-argument",
        )
    return Preference(tuple(feeds), None if property is None else _fact_named(property, catalog))


def _fact_named(name: str, catalog: Catalog) -> str:
    """By any name that a record may give a property or a role, or as `type` or `state`."""
    layouts = [catalog.layout(iri) for iri in catalog.concepts]
    found = {
        ROLE + field.name if layout.is_role(field) else field.property.iri
        for layout in layouts
        for field in catalog.fields_named(layout, name)
    }
    if len(found) == 1:
        return found.pop()
    if found:
        problem = f"{quoted(name)} fits {' and '.join(sorted(found))}."
        raise InputError(
            problem, hint="Give the IRI of the one that you mean.", code="bad-argument"
        )
    if name in ("type", "state"):
        return TYPES if name == "type" else STATE
    if is_iri(iri := catalog.expand(name)):
        return iri  # A record may have a property that the model does not declare.
    known = {key for layout in layouts for key in (*layout.fields, *layout.roles)}
    problem = f"the model has no property {quoted(name)}."
    raise InputError(problem, hint=suggestion(name, known), code="bad-argument")


def preferences_key(namespace: str) -> str:
    return identity_hash(f"{namespace}:preferences")


def preference_mark(namespace: str, preference: Preference, now: int) -> Mark:
    value = canonical_json(preference._asdict()).decode()
    return Mark(preferences_key(namespace), PREFERENCE, now, value)


def read_preference(mark: Mark, catalog: Catalog) -> Preference:
    fields = orjson.loads(mark.value or "")
    iri = fields["property"]
    return Preference(tuple(fields["feeds"]), iri and catalog.renames.current(iri))


def _pairs(strongest_first: Iterable[Preference]) -> set[tuple[str, str]]:
    """The transitive closure, without any pair that would contradict a stronger one."""
    pairs: set[tuple[str, str]] = set()
    for feeds, _ in strongest_first:
        for index, better in enumerate(feeds):
            for worse in feeds[index + 1 :]:
                if (worse, better) not in pairs:
                    above = {better, *(a for a, b in pairs if b == better)}
                    below = {worse, *(b for a, b in pairs if a == worse)}
                    pairs |= {(a, b) for a in above for b in below}
    return pairs
