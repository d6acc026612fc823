"""The differences between two catalogs as a modeler wants them: once each, with likely renames."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from difflib import SequenceMatcher

from ...ontology.catalog import Catalog
from ...ontology.editions import in_names_of
from ...ontology.names import folded, local_name, namespace_of
from ..checks.model_changes import ModelChange, differences

_LIKE_ENOUGH = 0.6


def summary(old: Catalog, new: Catalog) -> dict[ModelChange, frozenset[str]]:
    """Each change with the classes that it bears on, or with the namespace if on all."""
    renamed = in_names_of(new, old)
    guesses = dict(_likely_renames(renamed, new))
    declared_properties = {*new.properties, *renamed.properties}
    alike: defaultdict[ModelChange, set[str]] = defaultdict(set)
    found: defaultdict[ModelChange, set[str]] = defaultdict(set)
    for change in differences(old, new):
        heir = guesses.get(change.term or "")
        if change.term and heir:
            if prefixes := _moved_prefix(change.term, heir, new):
                found[_prefix_change(*prefixes)].add(change.subject)
                continue
            change = change._replace(suggestion=f"<{heir}> pin:formerly <{change.term}> .")
        elif change.term in guesses.values() and change.impact == "additive":
            continue
        if change.subject in new.concepts:
            alike[change._replace(subject="")].add(change.subject)
        else:
            found[change].add(change.subject)
    for change, classes in alike.items():
        below = {iri: classes & new.taxonomy.descent(iri) for iri in classes}
        inherited = {c for iri in classes for c in below[iri] if iri not in below[c]}
        tops = classes if change.term in classes else classes - inherited
        if len(tops) > 1 and change.term and change.term in declared_properties:
            found[change._replace(subject=change.term)] |= classes
        else:
            for top in tops:
                found[change._replace(subject=top)] |= below[top]
    return {change: frozenset(classes) for change, classes in found.items()}


def _moved_prefix(gone: str, heir: str, new: Catalog) -> tuple[str, str] | None:
    prefix = namespace_of(gone)
    is_used = any(iri.startswith(prefix) for iri in (*new.concepts, *new.properties))
    has_moved = local_name(gone) == local_name(heir) and not is_used
    return (prefix, namespace_of(heir)) if has_moved else None


def _prefix_change(old: str, new: str) -> ModelChange:
    message = f"the terms of <{old}> are gone, and <{new}> has their names"
    return ModelChange(
        "identity-breaking", old, message, suggestion=f"<{new}> pin:formerly <{old}> ."
    )


def _likely_renames(old: Catalog, new: Catalog) -> Iterator[tuple[str, str]]:
    """Each term that is gone, with the new one that stands in its place."""

    def place_of_class(catalog: Catalog, iri: str) -> object:
        concept = catalog.concepts[iri]
        return concept.stereotype, concept.nature

    classes = dict(_paired(old, new, old.concepts, new.concepts, place_of_class))
    yield from classes.items()

    def place_of_property(catalog: Catalog, iri: str) -> object:
        prop = catalog.properties[iri]
        return prop.takes, *({classes.get(c, c) for c in cs} for cs in (prop.domains, prop.ranges))

    yield from _paired(old, new, old.properties, new.properties, place_of_property)


def _paired(
    old: Catalog,
    new: Catalog,
    old_terms: Collection[str],
    new_terms: Collection[str],
    place_of: Callable[[Catalog, str], object],
) -> Iterator[tuple[str, str]]:
    """By the same name; or else by the same place, if only it is there or its name is alike."""
    gone = {iri: place_of(old, iri) for iri in old_terms if iri not in new_terms}
    added = {iri: place_of(new, iri) for iri in new_terms if iri not in old_terms}
    by_name = {local_name(iri): iri for iri in added}
    for iri in [iri for iri in gone if local_name(iri) in by_name]:
        heir = by_name[local_name(iri)]
        del gone[iri]
        added.pop(heir, None)
        yield iri, heir
    for iri, place in gone.items():
        rivals = sum(other == place for other in gone.values())
        likeness = {heir: _likeness(iri, heir) for heir, other in added.items() if other == place}
        heir = max(likeness, key=likeness.__getitem__, default=None)
        if heir and (rivals == len(likeness) == 1 or likeness[heir] >= _LIKE_ENOUGH):
            del added[heir]
            yield iri, heir


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, folded(local_name(one)), folded(local_name(other))).ratio()
