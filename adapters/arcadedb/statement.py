"""A commit as one Cypher statement, which is one transaction. Values travel only as parameters."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import starmap
from string import Template
from typing import TypeAlias

from ...codegen.schema import COMMIT_PROPERTIES, MARK_PROPERTIES, VERSION_PROPERTIES, VertexType
from ...ontology.instants import to_micros
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import Entry
from ...pinning.ledger.live import Edge, GraphChange, Vertex
from ...pinning.ledger.marks import Mark
from ...pinning.ports.backend import CommitRows
from .position import position_row
from .rows import ENTRY_COLUMNS, commit_row, entry_row, mark_row, vertex_row

SubtypeOf: TypeAlias = Callable[[str, str], VertexType]
"""From an object type and kind."""


class Statement:
    """Each step is a subquery that runs once, whatever the steps before it matched."""

    def __init__(self, subtype_of: SubtypeOf | None = None) -> None:
        """`subtype_of` is needed only to write live vertices."""
        self.parameters: dict[str, object] = {}
        self._subtype_of = subtype_of
        self._steps: list[str] = []

    @property
    def text(self) -> str:
        return "\n".join([*self._steps, "RETURN 1 AS done"])

    def require_turn(self, token: str) -> None:
        """The row is written before it is tested. Only then does a change of turn conflict."""
        self._steps.append(
            "CALL { OPTIONAL MATCH (t:PinRun) SET t.moves = t.moves + 1 RETURN 1 / "
            f"(CASE WHEN t.token = {self._parameter(token)} THEN 1 ELSE 0 END) AS has_turn }}"
        )

    def add_commit(self, rows: CommitRows) -> None:
        commit = rows.commit
        recorded_at = to_micros(commit.recorded_at)
        self._require_previous(commit)
        if rows.graph is not None:
            self._move_position(rows.graph)
        self._for_each(
            [commit_row(commit)], f"CREATE (:ProvenanceVertex {_by_position(COMMIT_PROPERTIES)})"
        )
        if rows.is_new_catalog:
            self._for_each(
                [{"hash": commit.schema_version, "document": rows.catalog.document}],
                "OPTIONAL MATCH (c:PinCatalog {schema_version: r.hash}) WITH r, c WHERE c IS NULL "
                "CREATE (:PinCatalog {schema_version: r.hash, catalog_json: r.document})",
            )
        self._add_entries(list(map(entry_row, rows.entries, rows.mentions)))
        self._for_each(
            [[*key, recorded_at] for key in rows.superseded],
            _with_fields(
                ["identity_hash", "version", "recorded_at"],
                "MATCH (e:PinLedgerEntry {identity_hash: $identity_hash, version: $version}) "
                "SET e.superseded_at = $recorded_at",
            ),
        )
        self._add_marks(rows.marks)
        if rows.graph is not None:
            self._add_graph(rows.graph)

    def replace_entries(self, entries: Sequence[tuple[Entry, Sequence[str]]]) -> None:
        """A row's properties are read-only, so one that loses its text is deleted and made anew."""
        self._for_each(
            [entry.key for entry, _ in entries],
            _with_fields(
                ["identity_hash", "version"],
                "MATCH (e:PinLedgerEntry {identity_hash: $identity_hash, version: $version}) "
                "DETACH DELETE e",
            ),
        )
        self._add_entries(list(starmap(entry_row, entries)))

    def replace_marks(self, marks: Sequence[Mark]) -> None:
        self._for_each(
            [(mark.identity_hash, mark.topic, mark.commit) for mark in marks],
            "MATCH (m:PinLedgerMark {identity_hash: r[0]}) "
            "WHERE m.topic = r[1] AND m.commit_number = r[2] DETACH DELETE m",
        )
        self._add_marks(marks)

    def _add_marks(self, marks: Sequence[Mark]) -> None:
        columns = _by_position(MARK_PROPERTIES)
        self._for_each(list(map(mark_row, marks)), f"CREATE (:PinLedgerMark {columns})")

    def _add_entries(self, rows: Sequence[object]) -> None:
        columns = _by_position([*ENTRY_COLUMNS, "mentions"])
        self._for_each(rows, f"CREATE (:PinLedgerEntry {columns})")

    def add_graph_alone(self, change: GraphChange) -> None:
        self._move_position(change)
        self._add_graph(change)

    def _move_position(self, change: GraphChange) -> None:
        """The row is written before it is tested. Only then does a rival's write conflict."""
        row = position_row(change.end)
        self.parameters |= {"moves": change.start.moves + 1, **row}
        assignments = ", ".join(f"g.{name} = ${name}" for name in row)
        self._steps += [
            "CALL { OPTIONAL MATCH (g:PinLiveGraph) SET g.moves = g.moves + 1 "
            "RETURN 1 / (CASE WHEN g.moves = $moves THEN 1 ELSE 0 END) AS is_due }",
            f"CALL {{ MATCH (g:PinLiveGraph) SET {assignments} RETURN count(*) AS n }}",
        ]

    def _add_graph(self, change: GraphChange) -> None:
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
        self._vertices(change.created, "CREATE (v:`$label` $properties)")
        self._vertices(
            change.updated, "MATCH (v:OntologyElement {ontology_iri: $iri}) SET v = $properties"
        )
        roles = (edge for edge in change.edges if edge.ordinal is not None)
        links = (edge for edge in change.edges if edge.ordinal is None)
        self._edges(roles, "BINDS_ROLE {role_name: e[1], ordinal: e[2]}")
        self._edges(links, "RELATES_TO {`property`: e[1]}")

    def _edges(self, edges: Iterable[Edge], pattern: str) -> None:
        """A target that many share is looked up once. Where an end is not pinned, MATCH finds
        nothing and no edge is made."""
        by_target: defaultdict[str, list[object]] = defaultdict(list)
        for edge in edges:
            by_target[edge.target].append((edge.source, edge.name, edge.ordinal))
        self._for_each(
            list(by_target.items()),
            "MATCH (b:OntologyElement {ontology_iri: r[0]}) UNWIND r[1] AS e "
            f"MATCH (a:OntologyElement {{ontology_iri: e[0]}}) CREATE (a)-[:{pattern}]->(b)",
        )

    def _require_previous(self, commit: Commit) -> None:
        """The unique index refuses a number that is taken, and this refuses any other history.

        Cypher has no assertion, so it divides by zero, which rolls everything back.
        """
        if commit.commit == 1 and commit.previous_hash is None:
            return
        self.parameters |= {"number": commit.commit - 1, "hash": commit.previous_hash}
        self._steps.append(
            "CALL { OPTIONAL MATCH (p:ProvenanceVertex {commit_number: $number}) "
            "RETURN 1 / (CASE WHEN p.commit_hash = $hash THEN 1 ELSE 0 END) AS follows }"
        )

    def _vertices(self, vertices: Sequence[Vertex], write: str) -> None:
        """A step for each subtype. If one commit made them all, it is looked up only once."""
        groups: defaultdict[tuple[str, str], list[Vertex]] = defaultdict(list)
        for vertex in vertices:
            groups[vertex.entry.element.object_type, vertex.entry.element.kind].append(vertex)
        for home, group in groups.items():
            assert self._subtype_of
            subtype = self._subtype_of(*home)
            names = [*VERSION_PROPERTIES, *(column.name for column in subtype.columns.values())]
            rows = [vertex_row(vertex, subtype) for vertex in group]
            clauses = Template(f"{write} CREATE (v)-[:WAS_GENERATED_BY]->(p)").substitute(
                iri=f"r[{names.index('ontology_iri')}]",
                label=subtype.name,
                properties=_by_position(names),
            )
            commit, *others = {vertex.entry.commit for vertex in group}
            if others:
                match = _match_commit(f"r[{names.index('commit_number')}]")
                self._for_each(rows, f"{match} {clauses}")
            else:
                match = _match_commit(self._parameter(commit))
                self._for_each(rows, clauses, first=f"{match} WITH p ")

    def _for_each(self, rows: Sequence[object], clauses: str, first: str = "") -> None:
        if rows:
            self._steps.append(
                f"CALL {{ {first}UNWIND {self._parameter(rows)} AS r {clauses} "
                f"RETURN count(*) AS n{len(self._steps)} }}"
            )

    def _parameter(self, value: object) -> str:
        name = f"p{len(self.parameters)}"
        self.parameters[name] = value
        return f"${name}"


def _match_commit(number: str) -> str:
    return f"MATCH (p:ProvenanceVertex {{commit_number: {number}}})"


def _with_fields(names: Iterable[str], clauses: str) -> str:
    """A row travels as a list, so each `$name` becomes the cell at that name's position."""
    return Template(clauses).substitute({name: f"r[{index}]" for index, name in enumerate(names)})


def _by_position(names: Iterable[str]) -> str:
    return "{" + ", ".join(f"`{name}`: r[{index}]" for index, name in enumerate(names)) + "}"
