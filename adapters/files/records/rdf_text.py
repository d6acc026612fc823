"""Terms and triples as RDF text. Every lexical form and IRI is written exactly as it is held."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO

import pyoxigraph as ox

from ....ontology.errors import InputError
from ....ontology.names import quoted
from ....ontology.terms import Term, Triple
from ....ontology.vocabulary import XSD

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_NEEDS_ESCAPE = re.compile(r'[\\"\n\r\t]')
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def term_text(term: Term) -> str:
    """A term as N-Triples writes it."""
    if isinstance(term, str):
        return term if term.startswith("_:") else f"<{term}>"
    text, datatype, language = term
    if _NEEDS_ESCAPE.search(text):  # Looking is much quicker than translating.
        text = text.translate(_ESCAPES)
    if language:
        return f'"{text}"@{language}'
    return f'"{text}"' if datatype == XSD.string else f'"{text}"^^<{datatype}>'


def lines_of(triples: Iterable[Triple], graph: str | None = None) -> Iterator[str]:
    """Triples as lines of N-Quads."""
    end = f"<{graph}> .\n" if graph else ".\n"
    return (f"{term_text(s)} <{p}> {term_text(o)} {end}" for s, p, o in triples)


def quads_in(lines: Iterable[str]) -> Iterator[ox.Quad]:
    """Parse the lines, since pyoxigraph's constructors refuse some IRIs that real files hold."""
    return ox.parse("".join(lines), ox.RdfFormat.N_QUADS, lenient=True)


def write_rdf(
    quads: Iterable[ox.Quad], output: IO[bytes], syntax: ox.RdfFormat, prefixes: Mapping[str, str]
) -> None:
    ox.serialize(quads, output, syntax, prefixes=usable_prefixes(prefixes))


def usable_prefixes(prefixes: Mapping[str, str]) -> dict[str, str]:
    """The prefixes that pyoxigraph accepts. A model is read more leniently, and may have others."""
    usable: dict[str, str] = {}
    for prefix, iri in prefixes.items():
        with suppress(ValueError):
            if re.fullmatch(r"([^\W\d_]([\w.-]*[\w-])?)?", prefix):
                usable[prefix] = ox.NamedNode(iri).value
    return usable


def fit_for_xml(text: str) -> str:
    if found := _NOT_XML.search(text):
        raise InputError(
            f"a value holds the character {quoted(found[0])}, which XML cannot.",
            hint="Ask for another format.",
        )
    return text
