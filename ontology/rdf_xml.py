"""What the RDF/XML parser does not check: that a file is whole, and that its entities are small."""

import re
from xml.parsers import expat

from .vocabulary import OWL

MAX_ENTITY_LENGTH = 1_000
NOT_RDF = "In Protégé, use File > Save as, and choose Turtle or RDF/XML."

_REFERENCE = re.compile(r"&([^&;]+);")
_ESCAPES = str.maketrans({'"': "&quot;", "<": "&lt;", ">": "&gt;", "\n": "&#10;"})


class XmlError(Exception):
    def __init__(self, problem: str, line: int, hint: str | None = None) -> None:
        super().__init__(problem)
        self.hint = hint
        self.line = line


def checked_xml(text: str) -> str:
    """The document, line for line, with a prolog that holds only the entities that were checked."""
    body = text.lstrip()
    return _Checker(body.encode(), text.count("\n", 0, len(text) - len(body))).checked()


class _Checker:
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
