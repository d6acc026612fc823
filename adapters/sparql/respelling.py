"""Lets a query name a renamed term by any of the names that it has had."""

from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from typing import Any, cast

from ...ontology.catalog import Catalog
from ...ontology.sparql.parsing import too_deep
from ...ontology.sparql.syntax import Block, Query, TriplePattern, parts_of
from ...ontology.terms import Literal


def in_names_of(catalog: Catalog, query: Query) -> Query:
    """The query, with each term as the catalog names it. A CONSTRUCT's template stays as typed.

    In named graphs, former names are data: a version's graph has the names that it was written
    with, and the model has `pin:formerly`. So a query that looks there has former names replaced
    only in its patterns of the default graph.
    """
    former = {
        old: iri
        for old, iri in catalog.renames.current_iris.items()
        if iri in catalog.concepts or iri in catalog.properties
    }
    if not (former or catalog.later_iris):
        return query
    has_graphs = any(block.keyword == "GRAPH" for block in parts_of(query, Block))
    try:
        respelt = _respelt(query, catalog.later_iris)
        if not query.sources:
            respelt = _respelt(respelt, former, only_in_state=has_graphs)
    except RecursionError:
        raise too_deep() from None
    return replace(respelt, template=query.template)


def _respelt(part: Any, iris: Mapping[str, str], only_in_state: bool = False) -> Any:
    if only_in_state:
        if isinstance(part, TriplePattern):
            return _respelt(part, iris)
        if isinstance(part, str | Literal) or (isinstance(part, Block) and part.keyword == "GRAPH"):
            return part
    if isinstance(part, str):
        return iris.get(part, part)
    if isinstance(part, Literal):
        return part._replace(datatype=iris.get(part.datatype, part.datatype))
    if isinstance(part, tuple):
        items = cast("tuple[Any, ...]", part)
        return tuple(_respelt(item, iris, only_in_state) for item in items)
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{k: _respelt(v, iris, only_in_state) for k, v in vars(part).items()})
    return part
