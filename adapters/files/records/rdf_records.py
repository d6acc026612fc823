"""Reads RDF individuals as records. Triples are grouped on disk, so they may come in any order."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO, cast

from ....ontology.catalog import Catalog
from ....ontology.errors import BadValueError, Fault, InputError
from ....ontology.names import quoted
from ....ontology.parsing import RdfDocument
from ....ontology.terms import Literal, is_blank
from ....ontology.vocabulary import (
    GUFO,
    OWL,
    PIN,
    RDF,
    RDFS,
    SH,
    TIME_INSTANT,
    TIME_POSITIONS,
    XSD,
    is_built_in,
    is_language_term,
)
from ....pinning.ledger.limits import MAX_NESTING, MAX_VALUES
from ....pinning.ledger.records import Incoming
from .inputs import Input, Text

MAX_WHOLE_DOCUMENT = 64 * 2**20
"""Characters of RDF/XML or JSON-LD, which are checked whole before they are parsed."""

_RECORD_KEYS = {PIN.validFrom: "valid_from", PIN.validTo: "valid_to", PIN.state: "state"}
_TYPES_OF_INDIVIDUALS = {OWL.NamedIndividual, OWL.Thing, RDFS.Resource}
_RDFS_OF_TERMS = {RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range}
_OWL_OF_INDIVIDUALS = {OWL.sameAs, OWL.differentFrom, OWL.deprecated, OWL.versionInfo}

_CRLF_IN_LITERAL = BadValueError(
    "the line breaks in this literal are kept as the file has them, each with a carriage return.",
    hint="If an editor or Git added those, save the file with line feeds.",
    code="carriage-return",
)

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE triples (subject, predicate, object, datatype, language, file, line);
"""
_INDEXES = """
CREATE INDEX by_subject ON triples (subject);
CREATE TABLE nesting AS SELECT subject AS owner, object AS blank FROM triples
    WHERE datatype IS NULL AND object GLOB '_:*';
CREATE INDEX by_owner ON nesting (owner);
CREATE INDEX by_blank ON nesting (blank);
"""
# Blank nodes that only point at each other have no owner to nest in, and must not be lost.
_SUBJECTS = """
WITH RECURSIVE owned (blank) AS (
    SELECT blank FROM nesting WHERE owner NOT IN (SELECT blank FROM nesting)
    UNION SELECT nesting.blank FROM owned JOIN nesting ON owner = owned.blank)
SELECT subject, file, line, min(rowid) AS first FROM triples WHERE subject NOT IN owned
GROUP BY subject ORDER BY first
"""
_STATEMENTS = f"""
SELECT DISTINCT predicate, object, datatype, language FROM triples WHERE subject = ?
LIMIT {MAX_VALUES + 1}
"""


class _Object(NamedTuple):
    """The object of a triple. With no datatype, it is an IRI or a blank node."""

    text: str
    datatype: str | None
    language: str | None


_Statements = dict[str, list[_Object]]


class RdfRecords:
    """Makes one record of all that the RDF files of a run say about one subject."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._files: list[str] = []
        self._points = {
            each.iri
            for each in catalog.properties.values()
            if each.is_under(GUFO.hasBeginPoint) or each.is_under(GUFO.hasEndPoint)
        }
        self._passed_over = 0
        self._warnings: list[Fault] = []
        self._values_left = MAX_VALUES
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, file: Input) -> None:
        # In Turtle a line end inside a literal is a part of it. XML itself makes each a line feed.
        with file.text(newline=None if file.format in ("rdf", "owl") else "") as text:
            lines = _RdfText(text)
            document = RdfDocument(cast(TextIO, lines), file.name, f".{file.format}")
            rows = (
                (
                    subject,
                    predicate,
                    *(value if isinstance(value, Literal) else (value, None, None)),
                    len(self._files),
                    document.line_of(subject),
                )
                for subject, predicate, value, _ in document
            )
            self._db.executemany("INSERT INTO triples VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        self._files.append(file.name)
        if line := lines.first_literal_with_crlf:
            self._warnings.append(Incoming(None, file.name, line).fault(_CRLF_IN_LITERAL))

    def __iter__(self) -> Iterator[Incoming]:
        self._db.executescript(_INDEXES)
        for subject, file, line, _ in self._db.execute(_SUBJECTS):
            statements = self._statements(subject)
            if self._is_schema_subject(subject, statements):
                self._passed_over += 1
            elif not _is_instant(statements):
                yield self._incoming(subject, statements, self._files[int(file)], line)

    def remarks(self) -> list[Fault]:
        message = (
            f"passed over {self._passed_over:,} of the RDF subjects: "
            "classes, properties, shapes, axioms and ontology headers are not records."
        )
        return [Fault(message), *self._warnings] if self._passed_over else self._warnings

    def _statements(self, subject: str) -> _Statements:
        statements: _Statements = {}
        for predicate, *value in self._db.execute(_STATEMENTS, [subject]):
            statements.setdefault(predicate, []).append(_Object(*value))
        return statements

    def _is_schema_subject(self, subject: str, statements: _Statements) -> bool:
        catalog, types = self._catalog, _types(statements)
        # An instance of one of the model's classes is a record, whatever else is said of it.
        is_instance = not catalog.concepts.keys().isdisjoint(types)
        return (
            subject in catalog.concepts
            or subject in catalog.properties
            or is_built_in(subject)
            or is_language_term(subject)
            or (not is_instance and any(map(_is_schema_predicate, statements)))
            or any(
                (is_language_term(iri) and iri not in _TYPES_OF_INDIVIDUALS)
                or GUFO.Type in catalog.taxonomy.ancestry(iri)
                for iri in types
            )
        )

    def _incoming(
        self, subject: str, statements: _Statements, file: str, line: int | None
    ) -> Incoming:
        record: dict[str, Any] = {} if is_blank(subject) else {"@id": subject}
        if types := _types(statements):
            record["type"] = types
        for predicate, key in _RECORD_KEYS.items():
            if given := [value.text for value in statements.pop(predicate, ())]:
                record[key] = given[0] if len(given) == 1 else given
        self._values_left = MAX_VALUES
        try:
            members = record["properties"] = self._members(statements, (subject,))
        except ValueError as error:
            return Incoming(None, file, line, ((None, error),))
        unordered = self._lacking_order(types, members)
        if not unordered:
            return Incoming(record, file, line)
        problems = tuple((name, _no_order(name)) for name in unordered.values())
        # A plain JSON array has an order, and would be accepted before it was mended.
        as_sets = {predicate: {"@set": members[predicate]} for predicate in unordered}
        return Incoming(record, file, line, problems, {**record, "properties": members | as_sets})

    def _lacking_order(self, types: list[str], members: dict[str, Any]) -> dict[str, str]:
        """The predicates that give an ordered role several values, and the names of those roles."""
        catalog = self._catalog
        found = {
            predicate: role.name
            for predicate, value in members.items()
            if isinstance(value, list) and (role := catalog.properties.get(predicate))
            if role.ordered and role.is_under(GUFO.mediates)
        }
        if isinstance(members.get(GUFO.mediates), list):
            for role in catalog.layout(*sorted(catalog.concepts.keys() & types)).roles.values():
                if role.property.ordered and role.property.iri not in members:
                    found[GUFO.mediates] = role.name
        return found

    def _members(self, statements: _Statements, owners: tuple[str, ...]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for predicate, objects in statements.items():
            if predicate != RDF.type:
                is_point = predicate in self._points
                values = [self._value(value, owners, is_point) for value in objects]
                members[predicate] = values[0] if len(values) == 1 else values
        return members

    def _value(
        self, value: _Object, owners: tuple[str, ...], is_point: bool = False
    ) -> dict[str, Any]:
        """A begin or end point that is a named time:Instant nests, as a blank one does."""
        self._values_left -= 1
        if self._values_left < 0:
            raise BadValueError(
                f"a record may hold at most {MAX_VALUES:,} values.", hint="Split it."
            )
        text, datatype, language = value
        if language:
            return {"@value": text, "@language": language}
        if datatype:
            return {"@value": text} | ({} if datatype == XSD.string else {"@type": datatype})
        if not is_blank(text) and not (is_point and _is_instant(self._statements(text))):
            return {"@list": []} if text == RDF.nil else {"@id": text}
        if text in owners:
            raise BadValueError(
                "its blank nodes form a cycle, so they cannot nest.", hint="Give one an IRI."
            )
        if len(owners) > MAX_NESTING:
            raise ValueError(f"values may nest at most {MAX_NESTING} deep.")
        owners = (*owners, text)
        statements = self._statements(text)
        if items := self._list_items(statements):
            return {"@list": [self._value(item, owners) for item in items]}
        types = _types(statements)
        return ({"@type": types} if types else {}) | self._members(statements, owners)

    def _list_items(self, cell: _Statements) -> list[_Object] | None:
        """The items of a well-formed RDF list, or else `None`. A cyclic list stops at the limit."""
        items: list[_Object] = []
        while len(items) <= MAX_VALUES:
            if cell.keys() - {RDF.type} != {RDF.first, RDF.rest}:
                return None
            (item, *more_items), (rest, *more_rests) = cell[RDF.first], cell[RDF.rest]
            if more_items or more_rests or rest.datatype:
                return None
            items.append(item)
            if not is_blank(rest.text):
                return items if rest.text == RDF.nil else None
            cell = self._statements(rest.text)
        return items


def _no_order(role_name: str) -> BadValueError:
    return BadValueError(
        f"{quoted(role_name)} is ordered, and triples have no order.",
        hint="Give its participants as one RDF list, like ( :first :second ), or in "
        'JSON as a "@list".',
        code="no-order",
    )


def _is_instant(statements: _Statements) -> bool:
    """True for a plain time:Instant. One that is also in a class of the model is an element."""
    has_position = not statements.keys().isdisjoint(TIME_POSITIONS)
    return has_position and {*_types(statements)} <= {TIME_INSTANT, *_TYPES_OF_INDIVIDUALS}


def _is_schema_predicate(predicate: str) -> bool:
    is_axiom = predicate in OWL and predicate not in _OWL_OF_INDIVIDUALS
    return is_axiom or predicate in SH or predicate in _RDFS_OF_TERMS


def _types(statements: _Statements) -> list[str]:
    """The subject's named classes. An unnamed one, such as a restriction, is an axiom."""
    objects = statements.get(RDF.type, ())
    return [value.text for value in objects if value.datatype or not is_blank(value.text)]


class _RdfText:
    """The text as `RdfDocument` takes it: by lines, or whole if the syntax needs that."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self.first_literal_with_crlf: int | None = None
        """The line of that literal, if the file's first line ends in CRLF too."""

    def __iter__(self) -> Iterator[str]:
        is_crlf_file = False
        for number, line in enumerate(self._text, 1):
            if line.endswith(("\r\n", "\r")) and not self.first_literal_with_crlf:
                opens_literal = (line.count('"""') + line.count("'''")) % 2 == 1
                if opens_literal and is_crlf_file:
                    self.first_literal_with_crlf = number
                is_crlf_file = is_crlf_file or (number == 1 and not opens_literal)
            yield line

    def read(self) -> str:
        lines: list[str] = []
        length = 0
        for line in self._text:
            lines.append(line)
            if (length := length + len(line)) > MAX_WHOLE_DOCUMENT:
                raise InputError(
                    f"{self._text.name}: this syntax is read whole, up to {MAX_WHOLE_DOCUMENT:,} "
                    "characters.",
                    hint="Convert the file to Turtle or N-Triples, which have no limit.",
                )
        return "".join(lines)
