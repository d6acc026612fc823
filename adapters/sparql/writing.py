"""Writes results with pyoxigraph, working around the terms that it would refuse or garble."""

import io
import re
from collections.abc import Callable, Mapping
from html import escape, unescape
from secrets import token_hex

import orjson
import pyoxigraph as ox

from ...ontology.errors import InputError
from ...ontology.vocabulary import RDF
from ..files.records.rdf_text import fit_for_xml, quads_in, write_rdf

_NAMELESS_ELEMENT = re.compile(r'<oxprefix: xmlns:oxprefix="([^"]*)"')


def solutions_as_xml(results_json: bytes) -> bytes:
    return _xml_document(_converted(results_json, ox.QueryResultsFormat.XML, escape) + "\n")


def solutions_as_tsv(results_json: bytes) -> bytes:
    return _converted(results_json, ox.QueryResultsFormat.TSV, str).encode()


def graph_as(media_type: str, n_triples: str, prefixes: Mapping[str, str]) -> bytes:
    syntax = ox.RdfFormat.from_media_type(media_type) or ox.RdfFormat.JSON_LD
    used = {name: iri for name, iri in prefixes.items() if f"<{iri}" in n_triples}
    output = io.BytesIO()
    if syntax == ox.RdfFormat.RDF_XML:
        return _rdf_xml(n_triples, used)
    write_rdf(quads_in([n_triples]), output, syntax, used)
    return output.getvalue()


def _converted(
    results_json: bytes, syntax: ox.QueryResultsFormat, escaped: Callable[[str], str]
) -> str:
    """A store may hold IRIs and language tags that pyoxigraph's reader of results refuses.

    Each crosses the conversion under a random name, and is put back after it.
    """
    document = orjson.loads(results_json)
    mark = f"x-{token_hex(4)}-{token_hex(4)}"
    hidden: list[str] = []
    for row in document.get("results", {}).get("bindings", ()):
        for term in row.values():
            key = "value" if term["type"] == "uri" else "datatype"
            if key in term and _refuses(ox.NamedNode, term[key]):
                hidden.append(term[key])
                term[key] = f"urn:{mark}-{len(hidden)}"
            if "xml:lang" in term and _refuses(_tagged, term["xml:lang"]):
                hidden.append(term["xml:lang"])
                term["xml:lang"] = f"{mark}-{len(hidden)}"
    results = ox.parse_query_results(orjson.dumps(document), ox.QueryResultsFormat.JSON)
    text = (results.serialize(format=syntax) or b"").decode()
    return re.sub(rf"(?:urn:)?{mark}-(\d+)", lambda m: escaped(hidden[int(m[1]) - 1]), text)


def _tagged(language: str) -> ox.Literal:
    return ox.Literal("", language=language)


def _refuses(make: Callable[[str], object], text: str) -> bool:
    try:
        make(text)
    except ValueError:
        return True
    return False


def _rdf_xml(n_triples: str, prefixes: Mapping[str, str]) -> bytes:
    # pyoxigraph names a node's element after its class, even one whose IRI gives no XML name.
    # Under another name, rdf:type is written like any other property.
    mark = token_hex(16)
    plain_type = ox.NamedNode(RDF.type + mark)
    quads = (
        ox.Quad(quad.subject, plain_type, quad.object) if quad.predicate.value == RDF.type else quad
        for quad in quads_in([n_triples])
    )
    output = io.BytesIO()
    try:
        write_rdf(quads, output, ox.RdfFormat.RDF_XML, prefixes)
    except OSError as error:
        raise _unfit_for_rdf_xml(f"this graph: {error}") from error
    text = output.getvalue().decode().replace(mark, "")
    if nameless := _NAMELESS_ELEMENT.search(text):
        iri = unescape(nameless[1])
        raise _unfit_for_rdf_xml(f"the property <{iri}>, which does not end in an XML name")
    return _xml_document(text)


def _unfit_for_rdf_xml(what: str) -> InputError:
    return InputError(
        f"RDF/XML cannot write {what}.", hint="Ask for another format.", code="unfit-format"
    )


def _xml_document(text: str) -> bytes:
    # An XML parser reads a bare carriage return as a line feed.
    return fit_for_xml(text).replace("\r", "&#13;").encode()
