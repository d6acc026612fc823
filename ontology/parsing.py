"""RDF files to triples, each with its line. Nothing is ever fetched."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TextIO, cast

import orjson
import pyoxigraph as ox

from .errors import InputError, place
from .names import quoted
from .rdf_xml import NOT_RDF, XmlError, checked_xml
from .suffixes import RDF_MEDIA_TYPES
from .terms import Literal, Term, is_blank

SYNTAXES = {suffix: ox.RdfFormat.from_media_type(name) for suffix, name in RDF_MEDIA_TYPES.items()}

# Relative IRIs must mean the same in every folder.
_BASE = "file:///"
_XML_START = re.compile(r"\s*<([?!]|[\w:]+\s)")
_OTHER_OWL_START = re.compile(r"\s*(Prefix|Ontology)\s*[(:]")
_POSITION = re.compile(r"^Parser error (at|between) .*?: ")
_STATEMENT_END = re.compile(r"[.{}]\s*(#|$)|^\s*(?i:prefix|base)\s")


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
        """Also settles the syntax of an .owl file, which may be either of two."""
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
