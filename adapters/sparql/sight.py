"""Which triples a query can match. The answer may take in too much, but never too little."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import IntFlag
from typing import NamedTuple

from ...ontology.sparql.syntax import (
    AGGREGATES,
    Assignment,
    Block,
    Call,
    Node,
    Path,
    Query,
    TriplePattern,
    Values,
    Variable,
    may_be_empty,
    parts_of,
    properties_of,
)
from ...ontology.terms import is_blank
from ...ontology.vocabulary import PIN, PROV, RDF, RDFS

_VOLATILE = ("NOW", "RAND", "STRUUID", "UUID", "BNODE")
_TERMS_OF_THE_STATE = (PIN.believedVersion, PIN.state, PIN.omits)


class Parts(IntFlag):
    """What an RDF store holds besides the state."""

    NONE = 0
    PROVENANCE = 1
    VERSION_GRAPHS = 2
    MODEL = 4


class Pattern(NamedTuple):
    """`None` matches anything."""

    subject: str | None = None
    predicate: str | None = None
    value: str | None = None


@dataclass
class Sight:
    patterns: set[Pattern] = field(default_factory=set[Pattern])
    """Those of the default graph."""
    sees_named_graphs: bool = False
    """Other than the model."""
    sees_model: bool = False
    volatile: str | None = None
    """A function that it calls, whose value is another each time."""
    depends_on_order: bool = False
    """True if its rows may depend on the order in which the engine meets the triples."""
    adds_values: bool = False
    """True if it adds up stored values. The order then matters only if some are floats."""

    @property
    def parts(self) -> Parts:
        provenance = Parts.PROVENANCE if any(map(_may_be_provenance, self.patterns)) else Parts.NONE
        return provenance | Parts.VERSION_GRAPHS if self.sees_named_graphs else provenance


def sight_of(query: Query) -> Sight:
    sight = Sight(sees_named_graphs=bool(query.sources))
    sight.volatile = next((c.name for c in parts_of(query, Call) if c.name in _VOLATILE), None)
    aggregates = [call for call in parts_of(query, Call) if call.name in AGGREGATES - {"COUNT"}]
    sight.adds_values = bool(aggregates) and _add_stored_values(aggregates, query)
    sight.depends_on_order = (bool(aggregates) and not sight.adds_values) or any(
        each.cuts or each.duplicates == "REDUCED" for each in parts_of(query, Query)
    )
    if query.form == "DESCRIBE":
        sight.patterns.add(Pattern())
    pending: list[object] = [replace(query, template=())]
    while pending:
        part = pending.pop()
        for triple in parts_of(part, TriplePattern, outside=Block):
            sight.patterns.update(_patterns(triple))
        pending += (b.group for b in parts_of(part, Block, outside=Block) if b.keyword != "GRAPH")
    graphs = [block.name for block in parts_of(query, Block) if block.keyword == "GRAPH"]
    sight.sees_model = bool(graphs or query.sources)
    sight.sees_named_graphs |= any(name != PIN.model for name in graphs)
    return sight


def _add_stored_values(aggregates: list[Call], query: Query) -> bool:
    """True if each is the SUM or AVG of a variable that only triples bind."""
    computed: set[object] = {each.variable for each in parts_of(query, Assignment)}
    computed.update(name for values in parts_of(query, Values) for name in values.variables)
    return all(
        call.name in ("SUM", "AVG")
        and isinstance(added := call.arguments[0], Variable)
        and added not in computed
        for call in aggregates
    )


def _patterns(triple: TriplePattern) -> Iterator[Pattern]:
    subject, path, value = _iri(triple.subject), triple.predicate, _iri(triple.value)
    if not isinstance(path, Path):
        yield Pattern(subject, _iri(path), value)
        return
    # The steps of a path pass through nodes other than its two ends.
    yield from (Pattern(predicate=iri) for iri in properties_of(path))
    # A path of no steps matches every node of the graph, unless it starts or ends at a named one.
    is_anchored = path.operator in "*?" and (subject or value)
    is_negated = any(step.operator == "!" for step in parts_of(path, Path))
    if is_negated or (may_be_empty(path) and not is_anchored):
        yield Pattern()


def _iri(node: Node) -> str | None:
    return node if isinstance(node, str) and not is_blank(node) else None


def _may_be_provenance(pattern: Pattern) -> bool:
    term = pattern.value if pattern.predicate == RDF.type else pattern.predicate
    if term is None or term == RDFS.label or term in PROV:
        return True
    return term in PIN and term not in _TERMS_OF_THE_STATE
