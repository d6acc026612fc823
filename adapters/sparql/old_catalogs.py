"""Queries about a commit of an earlier release, which kept only the model's catalog."""

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.sparql.syntax import Block, Group, Query, TriplePattern, Variable, parts_of
from ...ontology.vocabulary import PIN, RDF, is_built_in


def refuse_need_of_triples(catalog: Catalog, query: Query) -> None:
    """Refuse a query that may read the graph `pin:model`, since it would find it nearly empty."""
    graphs = (block for block in parts_of(query, Block) if block.keyword == "GRAPH")
    is_source = any(PIN.model in source for source in query.sources)
    if is_source or any(_may_be_model(block, query, catalog) for block in graphs):
        raise InputError(
            "the query can read the graph pin:model, but the release that wrote this commit did "
            "not keep the model's triples.",
            hint="Add --model today to ask with today's files. If a GRAPH ?g is meant for "
            "versions, add the pattern ?g a prov:Entity before it.",
            code="model-not-kept",
        )


def _may_be_model(graph: Block, query: Query, catalog: Catalog) -> bool:
    if not isinstance(graph.name, Variable):
        return graph.name == PIN.model
    # The default graph names versions and elements, and never the model's graph.
    in_default_graph = (
        pattern
        for group in parts_of(query, Group)
        if graph in group.patterns or group is query.where
        for pattern in group.patterns
        if isinstance(pattern, TriplePattern)
    )
    if any(graph.name in (pattern.subject, pattern.value) for pattern in in_default_graph):
        return False
    return not any(_is_only_of_elements(pattern, catalog) for pattern in graph.group.patterns)


def _is_only_of_elements(pattern: object, catalog: Catalog) -> bool:
    """True if nothing that the model's files describe can match the pattern."""
    if not isinstance(pattern, TriplePattern):
        return False
    if pattern.predicate == RDF.type:
        term, terms = pattern.value, set(catalog.concepts).difference(*catalog.individuals.values())
    else:
        term, terms = pattern.predicate, set[str]() if catalog.individuals else catalog.properties
    return isinstance(term, str) and term in terms and not is_built_in(term)
