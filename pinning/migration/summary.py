"""Lists each difference between two catalogs once, and suggests likely renames."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from difflib import SequenceMatcher

from ...ontology.catalog import Catalog
from ...ontology.editions import in_names_of
from ...ontology.names import folded, local_name, namespace_of
from ..checks.model_changes import ModelChange, differences

_MIN_SIMILARITY = 0.6


def summary(old: Catalog, new: Catalog) -> dict[ModelChange, frozenset[str]]:
    """Map each change to the classes that it affects, or to the namespace if it affects all."""
    renamed = in_names_of(new, old)
    guesses = dict(_likely_renames(renamed, new))
    declared_properties = {*new.properties, *renamed.properties}
    alike: defaultdict[ModelChange, set[str]] = defaultdict(set)
    found: defaultdict[ModelChange, set[str]] = defaultdict(set)
    for change in differences(old, new):
        new_term = guesses.get(change.term or "")
        if change.term and new_term:
            if prefixes := _moved_prefix(change.term, new_term, new):
                found[_prefix_change(*prefixes)].add(change.subject)
                continue
            change = change._replace(suggestion=f"<{new_term}> pin:formerly <{change.term}> .")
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


def _moved_prefix(removed: str, new_term: str, new: Catalog) -> tuple[str, str] | None:
    prefix = namespace_of(removed)
    is_used = any(iri.startswith(prefix) for iri in (*new.concepts, *new.properties))
    has_moved = local_name(removed) == local_name(new_term) and not is_used
    return (prefix, namespace_of(new_term)) if has_moved else None


def _prefix_change(old: str, new: str) -> ModelChange:
    message = f"the terms of <{old}> are gone, and <{new}> has their names"
    return ModelChange(
        "identity-breaking", old, message, suggestion=f"<{new}> pin:formerly <{old}> ."
    )


def _likely_renames(old: Catalog, new: Catalog) -> Iterator[tuple[str, str]]:
    """Pair each removed class or property with the new one that seems to replace it."""

    def signature_of_class(catalog: Catalog, iri: str) -> object:
        concept = catalog.concepts[iri]
        return concept.stereotype, concept.nature

    classes = dict(_paired(old, new, old.concepts, new.concepts, signature_of_class))
    yield from classes.items()

    def signature_of_property(catalog: Catalog, iri: str) -> object:
        prop = catalog.properties[iri]
        return prop.takes, *({classes.get(c, c) for c in cs} for cs in (prop.domains, prop.ranges))

    yield from _paired(old, new, old.properties, new.properties, signature_of_property)


def _paired(
    old: Catalog,
    new: Catalog,
    old_terms: Collection[str],
    new_terms: Collection[str],
    signature_of: Callable[[Catalog, str], object],
) -> Iterator[tuple[str, str]]:
    """Pair removed and added terms by local name, or else by signature, such as domain and range.

    A signature is enough if only one pair has it. Otherwise the names must also be similar.
    """
    removed = {iri: signature_of(old, iri) for iri in old_terms if iri not in new_terms}
    added = {iri: signature_of(new, iri) for iri in new_terms if iri not in old_terms}
    by_name = {local_name(iri): iri for iri in added}
    for iri in [iri for iri in removed if local_name(iri) in by_name]:
        new_term = by_name[local_name(iri)]
        del removed[iri]
        added.pop(new_term, None)
        yield iri, new_term
    for iri, signature in removed.items():
        rivals = sum(other == signature for other in removed.values())
        similarity = {term: _similarity(iri, term) for term in added if added[term] == signature}
        new_term = max(similarity, key=similarity.__getitem__, default=None)
        if new_term and (rivals == len(similarity) == 1 or similarity[new_term] >= _MIN_SIMILARITY):
            del added[new_term]
            yield iri, new_term


def _similarity(one: str, other: str) -> float:
    return SequenceMatcher(None, folded(local_name(one)), folded(local_name(other))).ratio()
