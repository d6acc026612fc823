"""A commit as one Cypher statement, which is one transaction. Values travel only as parameters."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from ....codegen.schema import COMMIT_PROPERTIES, MARK_PROPERTIES, VERSION_PROPERTIES, VertexType
from ....ontology.instants import to_micros
from ....pinning.model.live import GraphChange, Vertex, vertex_properties
from ....pinning.ports.backend import Change
from .rows import ENTRY_COLUMNS, column_values, commit_row, entry_row, mark_row

SubtypeOf: TypeAlias = Callable[[str, str], VertexType]
"""From an object type and kind."""


class Statement:
    """Each step is a subquery that runs once, whatever the steps before it matched."""

    def __init__(self, subtype_of: SubtypeOf) -> None:
        self.parameters: dict[str, object] = {}
        self._subtype_of = subtype_of
        self._steps: list[str] = []

    @property
    def text(self) -> str:
        return "\n".join([*self._steps, "RETURN 1 AS done"])

    def add_commit(self, change: Change) -> None:
        commit = change.commit
        row = commit_row(commit)
        self._for_each(
            [[row[name] for name in COMMIT_PROPERTIES]],
            f"CREATE (:ProvenanceVertex {_by_position(COMMIT_PROPERTIES)})",
        )
        self._for_each(
            [[commit.schema_version, change.catalog.document]] if change.is_new_catalog else [],
            "OPTIONAL MATCH (c:PinCatalog {schema_version: r[0]}) WITH r, c WHERE c IS NULL "
            "CREATE (:PinCatalog {schema_version: r[0], catalog_json: r[1]})",
        )
        self._for_each(
            list(map(entry_row, change.entries, change.mentions)),
            f"CREATE (:PinLedgerEntry {_by_position([*ENTRY_COLUMNS, 'mentions'])})",
        )
        self._for_each(
            [[*version, to_micros(commit.recorded_at)] for version in change.superseded],
            "MATCH (e:PinLedgerEntry {identity_hash: r[0], version: r[1]}) "
            "SET e.superseded_at = r[2]",
        )
        self._for_each(
            list(map(mark_row, change.marks)),
            f"CREATE (:PinLedgerMark {_by_position(MARK_PROPERTIES)})",
        )
        self.add_graph(change.graph)

    def add_graph(self, change: GraphChange) -> None:
        self._for_each(
            change.removed, "MATCH (v:OntologyElement {ontology_iri: r}) DETACH DELETE v"
        )
        updated = [vertex.entry.element.ontology_iri for vertex in change.updated]
        for iris, edge_types in (
            (change.unlinked, "BINDS_ROLE|RELATES_TO"),
            (updated, "WAS_GENERATED_BY"),
        ):
            self._for_each(
                iris,
                f"MATCH (v:OntologyElement {{ontology_iri: r}}) "
                f"MATCH (v)-[e:{edge_types}]->() DELETE e",
            )
        self._vertices(change.created, "CREATE (v:`{label}` {properties})")
        self._vertices(
            change.updated, "MATCH (v:OntologyElement {{ontology_iri: r[0]}}) SET v = {properties}"
        )
        # Where an end is not pinned, MATCH finds nothing and no edge is made.
        ends = (
            "MATCH (a:OntologyElement {ontology_iri: r[0]}) "
            "MATCH (b:OntologyElement {ontology_iri: r[1]})"
        )
        self._for_each(
            [tuple(edge) for edge in change.edges if edge.ordinal is not None],
            f"{ends} CREATE (a)-[:BINDS_ROLE {{role_name: r[2], ordinal: r[3]}}]->(b)",
        )
        self._for_each(
            [edge[:3] for edge in change.edges if edge.ordinal is None],
            f"{ends} CREATE (a)-[:RELATES_TO {{`property`: r[2]}}]->(b)",
        )

    def _vertices(self, vertices: Iterable[Vertex], write: str) -> None:
        """A step for each subtype."""
        groups: defaultdict[tuple[str, str], list[object]] = defaultdict(list)
        for vertex in vertices:
            entry = vertex.entry
            home = entry.element.object_type, entry.element.kind
            columns = column_values(self._subtype_of(*home), entry.content.payload.text)
            groups[home].append([*vertex_properties(vertex).values(), *columns])
        for home, rows in groups.items():
            subtype = self._subtype_of(*home)
            names = [*VERSION_PROPERTIES, *(column.name for column in subtype.columns.values())]
            self._for_each(
                rows,
                f"MATCH (p:ProvenanceVertex {{commit_number: r[{names.index('commit_number')}]}}) "
                + write.format(label=subtype.name, properties=_by_position(names))
                + " CREATE (v)-[:WAS_GENERATED_BY]->(p)",
            )

    def _for_each(self, rows: Sequence[object], clauses: str) -> None:
        if rows:
            name = f"p{len(self.parameters)}"
            self.parameters[name] = rows
            self._steps.append(
                f"CALL {{ UNWIND ${name} AS r {clauses} RETURN count(*) AS n{name} }}"
            )


def _by_position(names: Iterable[str]) -> str:
    return "{" + ", ".join(f"`{name}`: r[{index}]" for index, name in enumerate(names)) + "}"
