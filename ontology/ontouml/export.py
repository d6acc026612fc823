"""Reads an export into its elements, and knows where each one was drawn."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import orjson
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from ..errors import ModelError, place
from ..graph import EXPORT_ONTOUML, Origin, is_ontouml
from ..names import folded, quoted

Text = str | dict[str, str | None]
"""Plain text, or one text for each language."""

# An element starts with its id and its name. A reference to it has an id and a type.
_ELEMENT_START = re.compile(r'"id"\s*:\s*"([^"\\]*)"\s*,\s*"name"')


class Reference(BaseModel):
    id: str


class Element(BaseModel):
    """A package, class, relation, property, literal, generalization or generalization set."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)

    id: str
    type: str
    name: Text = ""
    description: Text = ""
    stereotype: str | list[str] = Field(
        default="", validation_alias=AliasChoices("stereotype", "stereotypes")
    )
    property_assignments: dict[str, object] = {}
    """Visual Paradigm's tagged values."""
    contents: list["Element"] = []
    properties: list["Element"] = []
    """The attributes of a class, or the ends of a relation."""
    is_abstract: bool = False
    is_derived: bool = False

    restricted_to: list[str] = []
    literals: list["Element"] = []
    is_extensional: bool = False
    is_powertype: bool = False

    property_type: Reference | None = None
    cardinality: str = ""
    aggregation_kind: str = "NONE"
    is_ordered: bool = False
    is_read_only: bool = False
    subsetted_properties: list[Reference] = []
    redefined_properties: list[Reference] = []

    general: Reference | None = None
    specific: Reference | None = None

    generalizations: list[Reference] = []
    categorizer: Reference | None = None
    is_disjoint: bool = False
    is_complete: bool = False

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: object) -> object:
        """The plugin writes null for whatever is empty or unset."""
        if not isinstance(value, dict):
            return value
        return {
            key: [item for item in cast(list[object], each) if item] if type(each) is list else each
            for key, each in cast(dict[str, object], value).items()
            if each is not None
        }

    @property
    def title(self) -> str:
        """The name on one line, in English if there are several."""
        names = texts(self.name)
        language = min(names, key=lambda tag: (not tag.startswith("en"), tag), default="")
        return " ".join(names.get(language, "").split())

    @property
    def written_stereotype(self) -> str:
        return self.stereotype if isinstance(self.stereotype, str) else ", ".join(self.stereotype)

    @property
    def stereotype_key(self) -> str:
        """`rolemixin`, whether the modeler wrote «roleMixin», «RoleMixin» or «role mixin»."""
        return folded(self.written_stereotype)


def texts(text: Text) -> dict[str, str]:
    """Each text that is not blank, by its language tag. Plain text has the tag ""."""
    by_language = {"": text} if isinstance(text, str) else text
    return {tag: each.strip() for tag, each in by_language.items() if each and each.strip()}


class Export:
    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.name = name
        text = _text_of(path, name, encoding)
        self.root = self._parsed(text)
        self._lines = {
            id: number for number, id in _with_line_numbers(text, _ELEMENT_START.finditer(text))
        }
        self._elements: dict[str, Element] = {}
        self._owners: dict[str, Element] = {}
        self._index(self.root)

    def all(self, type: str | None = None) -> list[Element]:
        """The elements in the order of their ids, which editing a diagram does not change."""
        found = (self._elements[id] for id in sorted(self._elements))
        return [element for element in found if type in (None, element.type)]

    def get(self, reference: Reference | None) -> Element | None:
        return self._elements.get(reference.id) if reference else None

    def packages(self, element: Element) -> list[str]:
        """The names of the packages around an element, from the outermost."""
        owner = self._owners.get(element.id)
        if owner is None:
            return []
        return self.packages(owner) + ([owner.title] if owner.contents else [])

    def origin(self, element: Element) -> Origin:
        packages = " / ".join(self.packages(element))
        within = f" in the package {quoted(packages, 200)}" if packages else ""
        return Origin(self.name, self._lines.get(element.id), self._described(element) + within)

    def _described(self, element: Element) -> str:
        """Such as `the attribute "value" of the class "Withdraw"`."""
        owner = self._owners.get(element.id)
        noun = {"GeneralizationSet": "generalization set"}.get(element.type, element.type.lower())
        if element.type == "Property" and owner:
            noun = "end" if owner.type == "Relation" else "attribute"
        named = f"the {noun} {quoted(element.title)}" if element.title else f"the unnamed {noun}"
        if owner and not owner.contents:
            return f"{named} of {self._described(owner)}"
        ends = [end.property_type for end in element.properties if element.type == "Relation"]
        if element.type == "Generalization":
            ends = [element.specific, element.general]
        titles = [quoted(end.title) if (end := self.get(each)) else "nothing" for each in ends]
        return f"{named} from {' to '.join(titles)}" if titles else named

    def _index(self, element: Element) -> None:
        self._elements[element.id] = element
        for member in *element.contents, *element.properties, *element.literals:
            if member.id not in self._elements:
                self._owners[member.id] = element
                self._index(member)

    def _parsed(self, text: str) -> Element:
        try:
            document: dict[str, Any] = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            where = place(self.name, error.lineno)
            raise _bad_export(f"{where}: syntax error: {error.msg}.", "Export it again.") from error
        if not is_ontouml(document):
            raise ModelError(
                f"{self.name}: this JSON is not an OntoUML export.",
                hint=f"{EXPORT_ONTOUML} The name of a JSON-LD file must end in .jsonld.",
                code="not-gufo",
            )
        if "elements" in document:
            problem = f"{self.name}: this is version 1 of OntoUML's schema, which is not read."
            raise _bad_export(problem, EXPORT_ONTOUML)
        try:
            return Element.model_validate(document.get("model") or document)
        except ValidationError as error:
            first = error.errors()[0]
            path = ".".join(map(str, first["loc"])) or "model"
            raise _bad_export(f"{self.name}: {path}: {first['msg']}.", EXPORT_ONTOUML) from error


def _text_of(path: Path, name: str, encoding: str | None) -> str:
    try:
        return path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff")
    except OSError as error:
        raise ModelError(
            f"{path}: {error.strerror}.", hint="Check the path.", code="unreadable-file"
        ) from error
    except LookupError as error:
        raise ModelError(
            f"there is no encoding {quoted(encoding)}.",
            hint="Give a name such as cp1252, latin-1 or utf-16.",
            code="bad-setting",
        ) from error
    except UnicodeError as error:
        raise ModelError(
            f"{name}: this is not {encoding or 'UTF-8'}.",
            hint='Name its encoding: put encoding = "cp1252" at the top of ontopin.toml, or give '
            "`init` or `check` --encoding cp1252. Visual Paradigm writes that one on Windows in "
            "Western languages.",
            code="not-utf-8",
        ) from error


def _with_line_numbers(text: str, matches: Iterator[re.Match[str]]) -> Iterator[tuple[int, str]]:
    number, counted_to = 1, 0
    for match in matches:
        number += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        yield number, match[1]


def _bad_export(problem: str, hint: str) -> ModelError:
    return ModelError(problem, hint=hint, code="bad-ontouml")
