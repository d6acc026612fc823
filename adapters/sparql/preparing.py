"""Checks what a user typed, and turns it into a request for a worker."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.derivations import ambiguous_relations
from ...ontology.errors import InputError
from ...ontology.names import quoted, suggestion
from ...ontology.sparql.mending import mended
from ...ontology.sparql.parsing import parse
from ...ontology.sparql.syntax import Path, Query, TriplePattern, parts_of
from ...ontology.vocabulary import GUFO, PIN, PREFIXES, PROV
from ...pinning.read.ledger import Ledger, Point
from ..files.records.rdf_text import usable_prefixes
from .limits import MAX_QUERY_BYTES
from .named import named_queries
from .old_catalogs import refuse_need_of_triples
from .respelling import in_names_of
from .sight import Pattern, Sight, sight_of

_UPDATE = re.compile(
    r"(?:\s|#[^\n]*+|prefix[^<]*+<[^>]*+>|base\s*+<[^>]*+>)*+"
    r"(insert|delete|load|clear|create|drop|copy|move|add|with)\b",
    re.IGNORECASE,
)
_OURS = {"gufo": GUFO.base, "pin": PIN.base, "prov": PROV.base}


class Prepared(NamedTuple):
    tree: Query
    bindings: Mapping[str, str]
    sight: Sight
    request: dict[str, object]


def prefixes_of(catalog: Catalog) -> dict[str, str]:
    """The prefixes that a query need not declare."""
    return PREFIXES | usable_prefixes(catalog.prefixes) | _OURS


def prepared(
    ledger: Ledger, query: str, parameters: Mapping[str, object], point: Point
) -> Prepared:
    query = query.removeprefix("\ufeff")
    try:
        size = len(query[: MAX_QUERY_BYTES + 1].encode())
    except UnicodeError as error:
        raise InputError(
            "the query is not valid Unicode.", hint="Send it as UTF-8.", code="bad-encoding"
        ) from error
    if size > MAX_QUERY_BYTES:
        raise InputError(
            f"a query may have at most {MAX_QUERY_BYTES // 2**20} MiB.",
            hint="Split it.",
            code="query-too-large",
        )
    if update := _UPDATE.match(query):
        raise InputError(
            f"{update[1].upper()} is refused: SPARQL here only reads.",
            hint="Make changes with pin, end or retract.",
            code="update-refused",
        )
    queries, bindings = named_queries(), {}
    if named := next((q for q in queries.values() if query in (q.name, q.text)), None):
        query, bindings = named.text, named.bindings(ledger, parameters, point)
    elif re.fullmatch(r"[\w-]*", query.strip()):
        hint = suggestion(query, queries)
        raise InputError(
            f"{quoted(query)} is neither SPARQL nor a named query.",
            hint=hint,
            code="unknown-query",
        )
    elif parameters:
        raise InputError(
            "only a named query takes parameters.",
            hint="In your own, use VALUES.",
            code="unknown-parameter",
        )
    catalog = ledger.catalog
    tree = parse(query, usable_prefixes(catalog.later_prefixes) | prefixes_of(catalog))
    tree = in_names_of(catalog, tree)
    if not catalog.has_triples:
        refuse_need_of_triples(catalog, tree)
    sight, relations = sight_of(tree), _relations_relied_on(catalog, tree)
    if relations:
        sight.patterns.add(Pattern(predicate=PIN.omits))
    request: dict[str, object] = {
        "query": tuple(mended(tree)),
        "bindings": bindings,
        "relations": relations,
    }
    return Prepared(tree, bindings, sight, request)


def _relations_relied_on(catalog: Catalog, query: Query) -> list[str]:
    """The material relations that no relator may omit, since the answer would be incomplete.

    A query that names pin:omits relies on none. A relation that the model leaves ambiguous is
    refused at once, as the state leaves it out with all that it entails.
    """
    predicates = (triple.predicate for triple in parts_of(query, TriplePattern))
    steps = (step for path in parts_of(query, Path) for step in path.steps)
    named = {catalog.renames.current(p) for p in (*predicates, *steps) if isinstance(p, str)}
    relations = [
        iri
        for iri, relation in catalog.properties.items()
        if relation.derived_from
        and any(each.property in named for each in catalog.entailment.consequences(iri))
    ]
    for iri, problem in ambiguous_relations(catalog).items():
        if iri in relations:
            raise InputError(problem, code="ambiguous-derivation")
    return [] if PIN.omits in named else relations
