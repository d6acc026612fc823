"""Parses RDF files into triples, each with its line. Nothing is ever fetched."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TextIO, cast
from xml.parsers import expat

import orjson
import pyoxigraph as ox

from .errors import InputError, place
from .names import quoted
from .terms import Literal, Term, is_blank
from .vocabulary import OWL, RDF_MEDIA_TYPES

SYNTAXES = {suffix: ox.RdfFormat.from_media_type(name) for suffix, name in RDF_MEDIA_TYPES.items()}

# Relative IRIs must mean the same in every folder.
_BASE = "file:///"
_XML_START = re.compile(r"\s*<([?!]|[\w:]+\s)")
_OTHER_OWL_START = re.compile(r"\s*(Prefix|Ontology)\s*[(:]")
_POSITION = re.compile(r"^Parser error (at|between) .*?: ")
_STATEMENT_END = re.compile(r"[.{}]\s*(#|$)|^\s*(?i:prefix|base)\s")
MAX_ENTITY_LENGTH = 1_000
NOT_RDF = "In Protégé, use File > Save as, and choose Turtle or RDF/XML."
_REFERENCE = re.compile(r"&([^&;]+);")
_ESCAPES = str.maketrans({'"': "&quot;", "<": "&lt;", ">": "&gt;", "\n": "&#10;"})


class RdfDocument:
    """One RDF document, read once. Named graphs are merged."""

    def __init__(self, text: TextIO, name: str, suffix: str) -> None:
        self.name = name
        self.prefixes: dict[str, str] = {}
        self._text = text
        self._lines = _Lines(())
        self._suffix = suffix.lower()
        self._syntax = SYNTAXES.get(self._suffix)

    def __iter__(self) -> Iterator[tuple[str, str, Term, int]]:
        try:
            lines = self._lines = _Lines(self._checked_lines())
            parser = ox.parse(
                cast(IO[bytes], lines),
                self._syntax,
                base_iri=_BASE,
                lenient=True,  # Exporters damage accents into characters that IRIs may not hold.
                rename_blank_nodes=True,
            )
            for quad in parser:
                subject = cast(str, self._term(quad.subject))
                yield subject, self._iri(quad.predicate), self._term(quad.object), lines.number
            self.prefixes = parser.prefixes
        except SyntaxError as error:
            line = error.lineno and min(error.lineno, self._lines.number)
            if "LoadDocumentCallback" in error.msg or "remote context" in error.msg:
                raise self._error(
                    "a remote JSON-LD context is never fetched.",
                    line,
                    "Copy it into the file's @context.",
                ) from error
            raise self._error(f"syntax error: {_POSITION.sub('', error.msg)}", line) from error
        except XmlError as error:
            raise self._error(str(error), error.line, error.hint) from error
        except orjson.JSONDecodeError as error:
            raise self._error(f"syntax error: {error.msg}", error.lineno) from error
        except MemoryError as error:
            raise self._error("one value is over 16 MB, or lacks its closing quote.") from error
        except UnicodeError as error:
            raise InputError(
                f"{self.name}: this is not UTF-8.", hint="Save it as UTF-8.", code="not-utf-8"
            ) from error

    def line_of(self, subject: str) -> int | None:
        """Where the subject of the latest triple is written, if the syntax lets that be known."""
        if self._syntax == ox.RdfFormat.JSON_LD:
            return None  # Its parser reads far ahead.
        is_turtle = self._syntax in (ox.RdfFormat.TURTLE, ox.RdfFormat.TRIG)
        return self._lines.statement if is_turtle and not is_blank(subject) else self._lines.number

    def _checked_lines(self) -> Iterable[str]:
        """The lines to parse. This also decides whether an .owl file is RDF/XML or Turtle."""
        if self._syntax is None:
            endings = ", ".join(SYNTAXES)
            raise InputError(
                f"{self.name}: not an RDF file.",
                hint=f"Its name must end in one of {endings}.",
                code="unknown-format",
            )
        if self._syntax not in (ox.RdfFormat.RDF_XML, ox.RdfFormat.JSON_LD):
            return self._text
        text = self._text.read()
        if self._syntax == ox.RdfFormat.JSON_LD:
            orjson.loads(text)  # It refuses the deep nesting that would stall the RDF parser.
        elif self._suffix != ".owl" or _XML_START.match(text):
            text = checked_xml(text)
        elif _OTHER_OWL_START.match(text):
            raise self._error("this is OWL's functional or Manchester syntax.", 1, NOT_RDF)
        else:
            self._syntax = ox.RdfFormat.TURTLE
        return io.StringIO(text)

    def _iri(self, node: ox.NamedNode) -> str:
        iri = node.value
        if "\n" in iri or "<" in iri:
            line = max(1, self._lines.number - iri.count("\n"))
            raise self._error(f"syntax error: the IRI {quoted(iri)} lacks its closing >.", line)
        return iri

    def _term(self, term: object) -> Term:
        if isinstance(term, ox.NamedNode):
            return self._iri(term)
        if isinstance(term, ox.BlankNode):
            return "_:" + term.value
        if isinstance(term, ox.Literal) and term.direction is None:
            language = term.language
            return Literal(term.value, term.datatype.value, language and language.lower())
        raise self._error(
            "RDF 1.2 triple terms and text directions are not supported.", hint="Remove it."
        )

    def _error(self, problem: str, line: int | None = None, hint: str | None = None) -> InputError:
        where = place(self.name, line or self._lines.number)
        return InputError(f"{where}: {problem}", hint=hint, code="bad-rdf")


def open_text(path: Path) -> TextIO:
    """The file as text, whatever its line ends, and with or without a byte order mark."""
    try:
        return path.open(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}.", hint="Check the path.", code="unreadable-file"
        ) from error


class _Lines(io.RawIOBase):
    """Hands the parser a line at a time, so that the line of each triple is known."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.number = 0
        self.statement = 0
        """The line on which the current Turtle statement began."""
        self._lines = iter(lines)
        self._pending = io.BytesIO()
        self._between_statements = True

    def read(self, size: int = -1, /) -> bytes:
        if data := self._pending.read(size):
            return data
        line = next(self._lines, "")
        if line:
            self.number += 1
        if line.lstrip()[:1] not in ("", "#"):
            if self._between_statements:
                self.statement = self.number
            self._between_statements = bool(_STATEMENT_END.search(line))
        self._pending = io.BytesIO(line.encode())
        return self._pending.read(size)


class XmlError(Exception):
    def __init__(self, problem: str, line: int, hint: str | None = None) -> None:
        super().__init__(problem)
        self.hint = hint
        self.line = line


def checked_xml(text: str) -> str:
    """The document, line for line, with a prolog that holds only the entities that were checked."""
    body = text.lstrip()
    return _XmlChecker(body.encode(), text.count("\n", 0, len(text) - len(body))).checked()


class _XmlChecker:
    """Checks what the RDF/XML parser does not: that a file is whole, and its entities are small."""

    def __init__(self, data: bytes, skipped_lines: int) -> None:
        self._data = data
        self._skipped = skipped_lines
        self._lengths: dict[str, int] = {}
        self._declarations: list[str] = []
        self._root_at = 0
        self._parser = expat.ParserCreate("utf-8", namespace_separator=" ")
        self._parser.EntityDeclHandler = self._on_entity
        self._parser.StartElementHandler = self._on_root

    def checked(self) -> str:
        try:
            self._parser.Parse(self._data, True)
        except expat.ExpatError as error:
            problem = expat.ErrorString(error.code)
            if problem == expat.errors.XML_ERROR_NO_ELEMENTS:
                problem = "the file ends before its root element does"
            raise XmlError(f"syntax error: {problem}", self._skipped + error.lineno) from error
        doctype = f"<!DOCTYPE RDF [{''.join(self._declarations)}]>"
        blank_lines = "\n" * (self._skipped + self._data.count(b"\n", 0, self._root_at))
        return doctype + blank_lines + self._data[self._root_at :].decode()

    def _on_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None:
            raise self._error(f"the entity {name} is external, and is never read.", "Write it out.")
        length = len(value) + sum(self._lengths.get(n, 0) for n in _REFERENCE.findall(value))
        if length > MAX_ENTITY_LENGTH or is_parameter or "<" in value:
            raise self._error(
                f"the entity {name} is not plain text of at most {MAX_ENTITY_LENGTH:,} characters.",
                "Use entities only to shorten IRIs.",
            )
        self._lengths[name] = length
        self._declarations.append(f'<!ENTITY {name} "{value.translate(_ESCAPES)}">')

    def _on_root(self, name: str, attributes: dict[str, str]) -> None:
        if name == f"{OWL.base} Ontology" and not any(key.endswith("about") for key in attributes):
            raise self._error("this is OWL/XML, which is not RDF.", NOT_RDF)
        if name.split()[-1] == "html":
            raise self._error("this is a web page, not RDF.", "Download the raw file.")
        self._root_at = self._parser.CurrentByteIndex
        self._parser.StartElementHandler = None

    def _error(self, problem: str, hint: str) -> XmlError:
        return XmlError(problem, self._skipped + self._parser.CurrentLineNumber, hint)
