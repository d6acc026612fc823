"""RDF files to triples, each with its line. Nothing is ever fetched."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TextIO, cast

import pyoxigraph as ox

from .errors import InputError, place
from .terms import Literal, Term

SYNTAXES = {
    ".ttl": ox.RdfFormat.TURTLE,
    ".turtle": ox.RdfFormat.TURTLE,
    ".shacl": ox.RdfFormat.TURTLE,
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".nq": ox.RdfFormat.N_QUADS,
    ".trig": ox.RdfFormat.TRIG,
    ".jsonld": ox.RdfFormat.JSON_LD,
    ".rdf": ox.RdfFormat.RDF_XML,
    ".xml": ox.RdfFormat.RDF_XML,
    ".owl": ox.RdfFormat.RDF_XML,
}

# Relative IRIs must mean the same in every folder.
_BASE = "file:///"
_XML_START = re.compile(r"\s*<([?!]|[\w:]+\s)")
_POSITION = re.compile(r"^Parser error (at|between) .*?: ")


class RdfDocument:
    """One RDF document, read once. Named graphs are merged."""

    def __init__(self, text: TextIO, name: str, suffix: str) -> None:
        self.name = name
        self.prefixes: dict[str, str] = {}
        self._lines = _Lines(text)
        self._suffix = suffix.lower()

    def __iter__(self) -> Iterator[tuple[str, str, Term, int]]:
        lines = self._lines
        try:
            parser = ox.parse(
                cast(IO[bytes], lines),
                self._syntax(),
                base_iri=_BASE,
                lenient=True,  # Exporters damage accents into characters that IRIs may not hold.
                rename_blank_nodes=True,
            )
            for quad in parser:
                subject = cast(str, self._term(quad.subject))
                yield subject, quad.predicate.value, self._term(quad.object), lines.number
            self.prefixes = parser.prefixes
        except SyntaxError as error:
            raise self._error(_explained(error.msg), error.lineno) from error
        except UnicodeError as error:
            raise InputError(f"{self.name}: this is not UTF-8. Save it as UTF-8.") from error

    def _syntax(self) -> ox.RdfFormat:
        syntax = SYNTAXES.get(self._suffix)
        if syntax is None:
            endings = ", ".join(SYNTAXES)
            raise InputError(
                f"{self.name}: not an RDF file. Its name must end in one of {endings}."
            )
        if self._suffix == ".owl" and not _XML_START.match(self._lines.first_text()):
            return ox.RdfFormat.TURTLE
        return syntax

    def _term(self, term: object) -> Term:
        if isinstance(term, ox.NamedNode):
            return term.value
        if isinstance(term, ox.BlankNode):
            return "_:" + term.value
        if isinstance(term, ox.Literal) and term.direction is None:
            language = term.language
            return Literal(term.value, term.datatype.value, language and language.lower())
        raise self._error("RDF 1.2 triple terms and text directions are not supported. Remove it.")

    def _error(self, message: str, line: int | None = None) -> InputError:
        return InputError(f"{place(self.name, line or self._lines.number)}: {message}")


def open_text(path: Path) -> TextIO:
    """The file as text, whatever its line ends, and with or without a byte order mark."""
    try:
        return path.open(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error


def _explained(message: str) -> str:
    if "LoadDocumentCallback" in message or "remote context" in message:
        return "a remote JSON-LD context is never fetched. Copy it into the file's @context."
    return f"syntax error: {_POSITION.sub('', message)}"


class _Lines(io.RawIOBase):
    """Hands the parser a line at a time, so that the line of each triple is known."""

    def __init__(self, text: TextIO) -> None:
        self.number = 0
        self._text = text
        self._pending = io.BytesIO()

    def first_text(self) -> str:
        """The lines up to the first with something on it, which are still to be read."""
        start = ""
        while not start.strip() and (line := self._text.readline()):
            self.number += 1
            start += line
        self._pending = io.BytesIO(start.encode())
        return start

    def read(self, size: int = -1, /) -> bytes:
        if data := self._pending.read(size):
            return data
        line = self._text.readline()
        self.number += bool(line)
        self._pending = io.BytesIO(line.encode())
        return self._pending.read(size)
