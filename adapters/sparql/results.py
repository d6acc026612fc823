"""The answer to a query, as Python values and in the standard formats."""

import csv
import io
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias
from typing import Literal as OneOf

import orjson

from ...ontology.errors import InputError, OntopinError
from ...ontology.names import quoted
from ...ontology.terms import Literal, Term, Triple
from ...ontology.vocabulary import RDF, XSD

Form: TypeAlias = OneOf["rows", "boolean", "triples"]

JSON = "application/sparql-results+json"
XML = "application/sparql-results+xml"
CSV = "text/csv"
TSV = "text/tab-separated-values"
TURTLE = "text/turtle"
N_TRIPLES = "application/n-triples"
RDF_XML = "application/rdf+xml"
JSON_LD = "application/ld+json"

_TIME_COLUMNS = ("valid_from", "valid_to", "valid_at")


class QueryTimeoutError(OntopinError):
    """A query ran past its time limit, and was stopped."""

    code = "query-timeout"


class QueryResult:
    """SELECT gives `rows`, ASK a `boolean`, and CONSTRUCT and DESCRIBE `triples`; see `form`.

    An IRI is a `str`, as is a blank node's `_:label`. A literal is a named tuple of `lexical`,
    `datatype` and `language`.
    """

    def __init__(self, form: Form, body: bytes, prefixes: Mapping[str, str]) -> None:
        self.form: Form = form
        self._body = body
        self.prefixes = prefixes

    @property
    def media_types(self) -> tuple[str, ...]:
        """The media types that `serialize` can write, with the default first."""
        graph = TURTLE, N_TRIPLES, RDF_XML, JSON_LD
        return graph if self.form == "triples" else (JSON, XML, CSV, TSV)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(orjson.loads(self._body)["head"]["vars"]) if self.form == "rows" else ()

    @cached_property
    def rows(self) -> list[dict[str, Term]]:
        """An unbound variable is left out of its row."""
        bindings = orjson.loads(self._as("rows"))["results"]["bindings"]
        return [{name: _term(value) for name, value in row.items()} for row in bindings]

    @property
    def boolean(self) -> bool:
        return orjson.loads(self._as("boolean"))["boolean"]

    @cached_property
    def triples(self) -> list[Triple]:
        import pyoxigraph as ox

        from ..files.records.rdf_text import quads_in

        def term(node: object) -> Term:
            if isinstance(node, ox.Literal):
                return Literal(node.value, node.datatype.value, node.language)
            return node.value if isinstance(node, ox.NamedNode) else str(node)

        quads = quads_in([self._as("triples").decode()])
        return [(str(term(q.subject)), q.predicate.value, term(q.object)) for q in quads]

    def serialize(self, media_type: str | None = None) -> bytes:
        """Return the result in a standard format, as UTF-8.

        In CSV, a cell that a spreadsheet would run as a formula gets an apostrophe before it.

        Args:
            media_type: One of `media_types`. By default, the first.

        Raises:
            InputError: The result does not fit it, as when RDF/XML cannot name a property.
        """
        from . import writing

        media_type = media_type or self.media_types[0]
        if media_type not in self.media_types:
            raise InputError(
                f"this query's result cannot be written as {quoted(media_type)}.",
                hint=f"Choose from: {', '.join(self.media_types)}.",
                code="unfit-format",
            )
        if media_type in (JSON, N_TRIPLES):
            return self._body
        if self.form == "triples":
            return writing.graph_as(media_type, self._body.decode(), self.prefixes)
        if media_type == XML:
            return writing.solutions_as_xml(self._body)
        if self.form == "boolean":
            return orjson.dumps(self.boolean) + b"\n"
        return self._csv().encode() if media_type == CSV else writing.solutions_as_tsv(self._body)

    def to_arrow(self) -> Any:
        """Return a `pyarrow.Table`, with numbers, booleans, dates and times as Arrow's own types.

        Decimals keep up to 76 digits. IRIs, and a column that no one type holds exactly, are text.
        It needs the extra `ontopin[parquet]`.
        """
        from ..files.frames.arrow import table_of

        header, rows = self._table()
        columns = {name: [row[n] for row in rows] for n, name in enumerate(header)}
        return table_of(columns, times=_TIME_COLUMNS)

    def _repr_html_(self) -> str:
        from ..files.frames.notebook import ROWS_SHOWN, html_table

        header, rows = self._table()
        shown = [["" if term is None else plain(term) for term in row] for row in rows[:ROWS_SHOWN]]
        return html_table(header, shown, len(rows))

    def _table(self) -> tuple[Sequence[str], Sequence[Sequence[Term | None]]]:
        if self.form == "boolean":
            return ["answer"], [[Literal(str(self.boolean).lower(), XSD.boolean)]]
        if self.form == "triples":
            return ["subject", "predicate", "object"], self.triples
        return self.variables, [[row.get(name) for name in self.variables] for row in self.rows]

    def __repr__(self) -> str:
        return f"<QueryResult: {self.form}>"

    def _as(self, form: Form) -> bytes:
        if form != self.form:
            raise InputError(
                f"this query gives {self.form}, not {form}.",
                hint=f"Read .{self.form}.",
                code="other-form",
            )
        return self._body

    def _csv(self) -> str:
        from ..files.records.delimited import guarded

        output = io.StringIO()
        cells = ([guarded(plain(row.get(v, ""))) for v in self.variables] for row in self.rows)
        csv.writer(output).writerows([self.variables, *cells])
        return output.getvalue()


def plain(term: Term) -> str:
    return term if isinstance(term, str) else term.lexical


def _term(binding: dict[str, str]) -> Term:
    kind, value = binding["type"], binding["value"]
    if kind == "triple":
        raise InputError(
            "the result holds an RDF 1.2 triple term.",
            hint="Ask for JSON, XML or TSV.",
            code="unfit-format",
        )
    if kind != "literal":
        return value if kind == "uri" else f"_:{value}"
    language = binding.get("xml:lang")
    datatype = binding.get("datatype", RDF.langString if language else XSD.string)
    return Literal(value, datatype, language)
