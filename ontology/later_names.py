"""Lets a question about an earlier model use the names that later models declared."""

from collections.abc import Sequence

from .catalog import Catalog


def with_later_names(catalog: Catalog, later: Sequence[Catalog]) -> Catalog:
    """The catalog, accepting the renames and prefixes of the `later` ones. The first of them wins.

    Say that a later model has `:Volume pin:formerly :Book`. Then `:Volume` stands for `:Book`,
    unless this catalog has a `:Volume` of its own. What a name meant here, it means for ever.
    """
    prefixes = {
        prefix: iri
        for each in reversed(later)
        for prefix, iri in each.prefixes.items()
        if prefix not in catalog.prefixes
    }
    chains = [
        each.renames.iris(iri)
        for each in reversed(later)
        for iri, former in each.formerly.items()
        if catalog.formerly.get(iri) != former
    ]
    own = _terms_of(catalog) if chains else set[str]()
    iris = {
        iri: catalog.renames.current(known)
        for chain in chains
        if (known := next((iri for iri in reversed(chain) if iri in own), None))
        for iri in chain
        if iri not in own
    }
    return catalog.accepting(prefixes, iris) if prefixes or iris else catalog


def _terms_of(catalog: Catalog) -> set[str]:
    mentioned = {
        t if isinstance(t, str) else t.datatype for each in catalog.triples() for t in each
    }
    declared = catalog.concepts, catalog.properties, catalog.individuals
    return mentioned.union(*declared, catalog.renames.current_iris)
