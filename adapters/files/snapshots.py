"""Streams a snapshot as JSON Lines, CSV, Parquet or RDF."""

import codecs
import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import IO, get_args

from ...ontology import terms
from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.instants import instant_text
from ...ontology.names import quoted, suggestion
from ...ontology.terms import Node, OrderedList, Triple, Value, triples_of
from ...ontology.vocabulary import GUFO, PIN, XSD
from ...pinning.ledger.elements import BelievedElement, PinnedElement
from ...pinning.ledger.payload import decode
from ...pinning.read.lineage import agent_iri
from ..options.values import SnapshotFormat
from .frames.snapshot import Snapshot, ledger_of, rows_of, table_of
from .frames.table import Table, text_of
from .records.delimited import guarded


def write_snapshot(
    elements: Snapshot,
    output: IO[bytes],
    format: SnapshotFormat,
    all_time: bool,
    as_text: Sequence[str],
) -> None:
    ledger = ledger_of(elements)
    catalog = ledger.catalog
    if format not in get_args(SnapshotFormat):
        hint = suggestion(format, get_args(SnapshotFormat))
        raise InputError(
            f"a snapshot cannot be written as {quoted(format)}.", hint=hint, code="unfit-format"
        )
    if format == "jsonl":
        output.writelines(element.model_dump_json().encode() + b"\n" for element in elements)
    elif format == "csv":
        _write_csv(table_of(elements), rows_of(elements), output)
    elif format == "parquet":
        from .frames.typed import TypedTable

        TypedTable(table_of(elements), as_text, "Parquet").write_parquet(rows_of(elements), output)
    elif all_time:
        raise InputError(
            "RDF cannot keep apart the intervals of one element.",
            hint="Write a snapshot of all time as jsonl, csv or parquet.",
            code="unfit-format",
        )
    else:
        import pyoxigraph as ox

        from .records.rdf_text import lines_of, quads_in, write_rdf

        records = (_triples(e, ledger.catalog_version(e.schema_version)) for e in elements)
        quads = (quad for triples in records for quad in quads_in(lines_of(triples)))
        syntax = ox.RdfFormat.TURTLE if format == "turtle" else ox.RdfFormat.N_TRIPLES
        write_rdf(quads, output, syntax, {**catalog.prefixes, "pin": PIN.base})


def _triples(element: PinnedElement, catalog: Catalog) -> Iterator[Triple]:
    """The triples of all that the element's content hash covers. Nothing is inferred."""
    roles = catalog.layout(*element.types).roles
    values = decode(element.properties, element.types, catalog).values
    for name, bindings in groupby(element.roles, attrgetter("role_name")):
        role = roles.get(name)
        bound: list[Value] = [binding.participant for binding in bindings]
        if role and role.property.ordered:
            bound = [OrderedList(tuple(bound))]
        values.setdefault(role.property.iri if role else GUFO.mediates, []).extend(bound)
    for iri, time in (PIN.validFrom, element.valid_from), (PIN.validTo, element.valid_to):
        if time:
            values[iri] = [terms.Literal(instant_text(time), XSD.dateTime)]
    if erasure := element.erasure:
        values[PIN.erasureReason] = [terms.Literal(erasure.reason)]
        values[PIN.erasedAt] = [terms.Literal(instant_text(erasure.erased_at), XSD.dateTime)]
        values[PIN.erasedBy] = [agent_iri(catalog.namespace, erasure.agent)]
    if element.state:
        values[PIN.state] = [terms.Literal(element.state)]
    return triples_of(element.ontology_iri, Node(element.types, values))


def _write_csv(table: Table, elements: Iterable[BelievedElement], output: IO[bytes]) -> None:
    names = [column.name for column in table.columns]
    writer = csv.writer(codecs.getwriter("utf-8")(output))
    writer.writerow(map(guarded, names))
    for row in map(table.row, elements):
        writer.writerow([guarded(text_of(row.get(name))) for name in names])
