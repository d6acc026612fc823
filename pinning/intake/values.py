"""Reads a record's properties, as a caller wrote them, into canonical values."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import tzinfo
from typing import Any, cast

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError
from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.literals import TEXTS, canonical, natural, reader
from ...ontology.names import is_iri, local_name, quoted
from ...ontology.terms import Literal, Node, OrderedList, Value
from ...ontology.vocabulary import RDF, XSD
from ..ledger.canonical import canonical_json
from ..ledger.limits import MAX_NAME_LENGTH, MAX_NESTING, MAX_VALUES
from ..ledger.payload import LIST_ITEM, encode
from ..ledger.records import SEVERAL, several
from .vocabulary import Vocabulary

_LANGUAGE = re.compile(r"[A-Za-z]{1,8}(-[A-Za-z0-9]{1,8})*")


class ValueReader:
    """Reads the values of one record, and counts them against the limit."""

    def __init__(
        self,
        catalog: Catalog,
        vocabulary: Vocabulary,
        zone: tzinfo | None,
        resolve: Callable[[str, Field | None], str],
    ) -> None:
        self._catalog = catalog
        self._vocabulary = vocabulary
        self._zone = zone
        self._resolve = resolve
        self._count = 0

    def values(self, raw: object, field: Field, depth: int = 0) -> list[Value]:
        """Read one property's values, and drop repeats."""
        if field.datatype and type(raw) in (str, int, bool) and not field.advisory_datatype:
            return [self.scalar(raw, field)]
        found = [self._value(item, field, depth) for item in self._counted(raw)]
        return found if len(found) < 2 else list({self._key(v): v for v in found}.values())

    def scalar(self, raw: object, field: Field) -> Value:
        """One value that is neither an object nor a list."""
        if field.is_link:
            return self.reference(raw, field)
        if field.datatype:
            try:
                return Literal(reader(field.datatype)(raw, self._zone), field.datatype)
            except ValueError:
                if not field.advisory_datatype:
                    raise
        return natural(raw, self._zone)

    def reference(self, raw: object, field: Field | None) -> str:
        if type(raw) in (str, int) and not str(raw).isspace():
            return self._resolve(str(raw), field)
        if isinstance(raw, Mapping) and list(cast(Mapping[str, Any], raw)) == ["@id"]:
            return self.iri(cast(Mapping[str, Any], raw)["@id"])
        if isinstance(iri := getattr(cast(object, raw), "ontology_iri", None), str):
            return iri
        raise BadValueError(
            f"{quoted(cast(object, raw))} is not a reference.",
            hint="Write an id, Type/id or an IRI.",
        )

    def iri(self, raw: object) -> str:
        iri = self._catalog.expand(raw) if isinstance(raw, str) else ""
        if not is_iri(iri) or len(iri) > MAX_NAME_LENGTH:
            raise ValueError(
                f"{quoted(raw)} is not an IRI. One starts like https: or urn:, has no spaces, "
                f"and has at most {MAX_NAME_LENGTH:,} characters."
            )
        return iri

    def _counted(self, raw: object) -> list[Any]:
        items = several(raw)
        self._count += len(items)
        if self._count > MAX_VALUES:
            raise BadValueError(
                f"a record may hold at most {MAX_VALUES:,} values.", hint="Split it."
            )
        return items

    def _key(self, value: Value) -> object:
        if isinstance(value, str | Literal):
            return value
        holder = Node((), {RDF.first: [value]})
        return canonical_json(encode(holder, self._catalog.layout(), self._catalog))

    def _value(self, raw: object, field: Field, depth: int) -> Value:
        if isinstance(raw, Mapping):
            return self._structured(cast(Mapping[str, Any], raw), field, depth + 1)
        if isinstance(raw, SEVERAL):
            raise BadValueError(
                "a list cannot hold a list.", hint='For an ordered one, write {"@list": [...]}.'
            )
        return self.scalar(raw, field)

    def _structured(self, raw: Mapping[str, Any], field: Field, depth: int) -> Value:
        if "@value" in raw:
            if field.is_link:
                raise ValueError(f"{quoted(raw['@value'])} is a value, where a link is wanted.")
            return self._literal(raw, field)
        if field.datatype and not field.advisory_datatype:
            raise ValueError(
                f"a link or an object is given, where {local_name(field.datatype)} is wanted."
            )
        if "@id" in raw:
            if len(raw) > 1:
                raise BadValueError(
                    'a link holds only "@id".', hint="Give its target a record of its own."
                )
            return self._catalog.renames.current(self.iri(raw["@id"]))
        if depth > MAX_NESTING:
            raise ValueError(f"values may nest at most {MAX_NESTING} deep.")
        if list(raw) == ["@list"]:
            items = tuple(
                self._value(item, LIST_ITEM, depth) for item in self._counted(raw["@list"])
            )
            return OrderedList(items) if items else RDF.nil
        layout = self._nested_layout(raw, field)
        values: dict[str, list[Value]] = {}
        for key in raw.keys() - {"@type"}:
            member = self._vocabulary.field(layout, key)
            if member.property.iri in values:
                raise ValueError(f"{quoted(member.name)} is given twice, under two names.")
            if layout.is_role(member):
                raise BadValueError(
                    f"{layout.name} is a relator.", hint="Give it a record of its own."
                )
            if found := self.values(raw[key], member, depth):
                values[member.property.iri] = found
        return Node(layout.types, values)

    def _nested_layout(self, raw: Mapping[str, Any], field: Field) -> Layout:
        """A value with no "@type" takes its property's range, if its names or a shape need that.

        Otherwise it stays untyped, since a type would change the hash that it has always had.
        """
        given = self._vocabulary.layout(raw.get("@type"))
        if given.types:
            return given
        names = raw.keys() - {"@type"}
        ranges = [self._catalog.layout(iri) for iri in field.ranges]
        if self._has_fields(given, names):
            is_demanded = any(s.classes and s.severity == "violation" for s in field.shapes)
            if not (is_demanded and field.ranges == field.property.ranges):
                return given
        if len(ranges) > 1:
            ranges = [layout for layout in ranges if self._has_fields(layout, names)]
        return ranges[0] if len(ranges) == 1 else given

    def _has_fields(self, layout: Layout, names: Iterable[str]) -> bool:
        try:
            return all(self._vocabulary.field(layout, name) for name in names)
        except ValueError:
            return False

    def _literal(self, raw: Mapping[str, Any], field: Field) -> Value:
        if raw.keys() - {"@value", "@type", "@language"} or {"@type", "@language"} <= raw.keys():
            raise ValueError(
                'beside "@value" goes either "@type" or "@language", and nothing else.'
            )
        wanted = None if field.advisory_datatype else field.datatype
        # A shape checks a literal's own datatype, as SHACL says. A range alone converts it.
        is_judged = wanted is None or any(shape.datatype for shape in field.shapes)
        if "@language" in raw:
            language = raw["@language"]
            if not (isinstance(language, str) and _LANGUAGE.fullmatch(language)):
                raise ValueError(f"{quoted(language)} is not a language tag, like en or pt-BR.")
            text = reader(XSD.string)(raw["@value"], None)
            literal = canonical(Literal(text, RDF.langString, language))
            is_judged = is_judged or wanted == XSD.string
        elif "@type" in raw:
            datatype = self.iri(raw["@type"])
            literal = Literal(reader(datatype)(raw["@value"], self._zone), datatype)
        else:
            literal = natural(raw["@value"], self._zone)
        if wanted is None or is_judged or literal.datatype == wanted:
            return literal
        if wanted == XSD.string and literal.datatype not in TEXTS:
            raise BadValueError(f"{quoted(literal.lexical)} is not text.", hint="Put it in quotes.")
        return Literal(reader(wanted)(literal.lexical, self._zone), wanted)
