"""Streams a snapshot as JSON Lines, CSV or RDF."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any, get_args

import orjson

from ...ontology import terms
from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.instants import instant_text
from ...ontology.names import quoted, suggestion
from ...ontology.terms import Node, OrderedList, Triple, Value, triples_of
from ...ontology.vocabulary import GUFO, PIN, XSD
from ...pinning.ledger.elements import BelievedElement, PinnedElement
from ...pinning.ledger.payload import decode
from ...pinning.read.ledger import Ledger
from ...pinning.read.lineage import agent_iri
from ..options.values import SnapshotFormat
from .frames.rows import columns_of, participants_of, row_of
from .records.delimited import guarded


def write_snapshot(
    ledger: Ledger,
    elements: Iterable[BelievedElement],
    output: IO[bytes],
    format: SnapshotFormat,
    all_time: bool,
) -> None:
    catalog = ledger.catalog
    if format not in get_args(SnapshotFormat):
        hint = suggestion(format, get_args(SnapshotFormat))
        raise InputError(
            f"a snapshot cannot be written as {quoted(format)}.", hint=hint, code="unfit-format"
        )
    if format == "jsonl":
        output.writelines(element.model_dump_json().encode() + b"\n" for element in elements)
    elif format == "csv":
        _write_csv((_row(element, catalog) for element in elements), output)
    elif all_time:
        raise InputError(
            "RDF cannot keep apart the intervals of one element.",
            hint="Write a snapshot of all time as jsonl or csv.",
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
    for name, participants in participants_of(element).items():
        role = roles.get(name)
        bound: list[Value] = [*participants]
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


def _row(element: BelievedElement, catalog: Catalog) -> dict[str, str]:
    row = row_of(element, element.properties, catalog)
    return {name: _cell(value) for name, value in row.items()}


def _cell(value: Any) -> str:
    """A value as the text of a cell. Several values, or a nested one, are written as JSON."""
    match value:
        case None:
            return ""
        case str():
            return guarded(value)
        case datetime():
            return instant_text(value)
        case [str() as only]:
            return guarded(only)
        case _:
            return orjson.dumps(value).decode()


def _write_csv(rows: Iterable[dict[str, str]], output: IO[bytes]) -> None:
    # The header must name every property that any row has, so the rows wait on disk.
    with SpooledTemporaryFile(max_size=2**23) as waiting:
        names: set[str] = set()
        for row in rows:
            names.update(row)
            waiting.write(orjson.dumps(row) + b"\n")
        waiting.seek(0)
        columns = columns_of(names)
        text = io.TextIOWrapper(output, encoding="utf-8", newline="")
        try:
            writer = csv.DictWriter(text, columns)
            writer.writerow({name: guarded(name) for name in columns})
            writer.writerows(map(orjson.loads, waiting))
        finally:
            text.detach()
