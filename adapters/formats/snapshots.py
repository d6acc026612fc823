"""A snapshot as JSON Lines, CSV or RDF. Each is written as it is read."""

import csv
import io
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Literal, TypeAlias, get_args

import orjson

from ...ontology import terms
from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.instants import instant_text
from ...ontology.names import local_name, quoted, suggestion
from ...ontology.terms import Node, OrderedList, Triple, Value, triples_of
from ...ontology.vocabulary import GUFO, PIN, XSD
from ...pinning.model.elements import BelievedElement, PinnedElement
from ...pinning.model.payload import decode
from ...pinning.read.ledger import Ledger
from .records.delimited import guarded

SnapshotFormat: TypeAlias = Literal["jsonl", "csv", "turtle", "ntriples"]

_FIRST_COLUMNS = ("ontology_iri", "type", "state", "valid_from", "valid_to")
_LAST_COLUMNS = ("believed_from", "believed_to", "version", "content_hash")


def write_snapshot(
    catalog: Catalog,
    ledger: Ledger,
    elements: Iterable[BelievedElement],
    output: IO[bytes],
    format: SnapshotFormat,
) -> None:
    if format not in get_args(SnapshotFormat):
        hint = suggestion(format, get_args(SnapshotFormat))
        raise InputError(f"a snapshot cannot be written as {quoted(format)}.", hint=hint)
    if format == "jsonl":
        output.writelines(element.model_dump_json().encode() + b"\n" for element in elements)
    elif format == "csv":
        _write_csv((_row(element, catalog) for element in elements), output)
    else:
        import pyoxigraph as ox

        from .records.rdf_text import lines_of, quads_in, write_rdf

        records = (_triples(e, ledger.catalog_version(e.schema_version)) for e in elements)
        quads = (quad for triples in records for quad in quads_in(lines_of(triples)))
        syntax = ox.RdfFormat.TURTLE if format == "turtle" else ox.RdfFormat.N_TRIPLES
        write_rdf(quads, output, syntax, {**catalog.prefixes, "pin": PIN.base})


def _triples(element: PinnedElement, catalog: Catalog) -> Iterator[Triple]:
    """All that its content hash covers, and nothing that is inferred."""
    roles = catalog.layout(*element.types).roles
    values = decode(element.properties, element.types, catalog).values
    for name, participants in _participants(element).items():
        role = roles.get(name)
        bound: list[Value] = [*participants]
        if role and role.property.ordered:
            bound = [OrderedList(tuple(bound))]
        values.setdefault(role.property.iri if role else GUFO.mediates, []).extend(bound)
    for iri, time in (PIN.validFrom, element.valid_from), (PIN.validTo, element.valid_to):
        if time:
            values[iri] = [terms.Literal(instant_text(time), XSD.dateTime)]
    if element.state:
        values[PIN.state] = [terms.Literal(element.state)]
    return triples_of(element.ontology_iri, Node(element.types, values))


def _participants(element: PinnedElement) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for role in element.roles:
        found.setdefault(role.role_name, []).append(role.participant)
    return found


def _row(element: BelievedElement, catalog: Catalog) -> dict[str, str]:
    types = [
        local_name(iri) if catalog.classes_named(local_name(iri)) == [iri] else iri
        for iri in element.types
    ]
    times = element.valid_from, element.valid_to, element.believed_from, element.believed_to
    own = [element.ontology_iri, types, element.state, *(t and instant_text(t) for t in times)]
    row: dict[str, Any] = dict(
        zip(
            _FIRST_COLUMNS + _LAST_COLUMNS,
            [*own, element.version, element.content_hash],
            strict=True,
        )
    )
    for name, value in (element.properties | _participants(element)).items():
        row[f"properties.{name}" if name in row else name] = value
    return {name: _cell(value) for name, value in row.items()}


def _cell(value: Any) -> str:
    """Several values, and nested ones, are JSON."""
    match value:
        case None:
            return ""
        case str():
            return guarded(value)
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
        members = sorted(names.difference(_FIRST_COLUMNS, _LAST_COLUMNS))
        columns = [*_FIRST_COLUMNS, *members, *_LAST_COLUMNS]
        text = io.TextIOWrapper(output, encoding="utf-8", newline="")
        try:
            writer = csv.DictWriter(text, columns)
            writer.writerow({name: guarded(name) for name in columns})
            writer.writerows(map(orjson.loads, waiting))
        finally:
            text.detach()
