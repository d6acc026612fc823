"""The notes that an option's type carries, and how each interface reads them."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from annotated_types import Ge
from pydantic import ConfigDict, GetCoreSchemaHandler, with_config
from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypedDict, is_typeddict

_Note = TypeVar("_Note")


@with_config(ConfigDict(extra="forbid", arbitrary_types_allowed=True))
class Options(TypedDict):
    """The base of each verb's options. pydantic's `TypeAdapter` reads and writes them as JSON."""


@dataclass(frozen=True)
class Option:
    """What users are told about an option, and how they type it.

        sheet: Annotated[str | None, Option("The sheet of a workbook that has several.", "NAME")]

    This line gives `--sheet NAME` on the command line, the keyword `sheet` and its entry in the
    method's docstring, and `sheet = "..."` in `[feeds.NAME]` if it stands in `FeedOptions`.
    """

    help: str
    metavar: str | None = None
    _: KW_ONLY
    in_python: str | None = None
    """Replaces `help` in Python, where an option may take more kinds of value."""
    in_http: str | None = None
    """Replaces `help` in the OpenAPI document."""
    example: str | None = None
    """A value for the OpenAPI document, or a line for an error in ontopin.toml."""
    flag: str | None = None
    """By default, the option's name with hyphens."""
    default: object = None
    """The value that the command line and HTTP show, and send when the option is not given."""
    is_repeatable: bool = False
    parse: Callable[[Any], object] | None = None
    """Turns what was typed into the value that Python takes. It may raise `ValueError`."""
    is_python_only: bool = False


@dataclass(frozen=True)
class Expected:
    """The words that end "Give ..." in an error, where the type's own name would not help."""

    words: str | None = None
    _: KW_ONLY
    in_toml: str | None = None
    test: Callable[[Any], bool] | None = None
    """Replaces the check of the type. A stream needs this, so that the check does not open it."""

    def __get_pydantic_core_schema__(self, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return (
            core_schema.no_info_plain_validator_function(self._tested)
            if self.test
            else handler(kind)
        )

    def _tested(self, value: object) -> object:
        if self.test and not self.test(value):
            raise ValueError("the value is of the wrong kind")
        return value


class Transfer(Enum):
    """Which way the content of an argument goes when the store is remote.

    A path without this note stays on its machine, so a remote store refuses that argument.
    """

    UPLOAD = auto()
    DOWNLOAD = auto()


class DeclaredOption(NamedTuple):
    name: str
    annotation: Any
    option: Option

    @property
    def flag(self) -> str:
        return self.option.flag or f"--{self.name.replace('_', '-')}"

    @property
    def typed_as(self) -> Any:
        """The type that the option has as text, on a command line or in a URL."""
        if self.option.is_repeatable:
            return list[str]
        first, *others = _alternatives(self.annotation)
        is_simple = first in (bool, int, float) or get_origin(first) is Literal
        return first if is_simple and not others else str

    @property
    def minimum(self) -> Any:
        return bound.ge if (bound := note_in(self.annotation, Ge)) else None


@cache
def declared_in(options: type) -> tuple[DeclaredOption, ...]:
    """The options in a subclass of `Options`: its own first, then the inherited ones."""
    bases = filter(is_typeddict, vars(options)["__orig_bases__"])
    inherited = dict.fromkeys(each.name for base in bases for each in declared_in(base))
    annotations = options.__annotations__
    declared: list[DeclaredOption] = []
    for name in *(name for name in annotations if name not in inherited), *inherited:
        option = note_in(annotations[name], Option)
        assert option, f"{options.__name__}.{name} needs an Option in its annotation"
        declared.append(DeclaredOption(name, annotations[name], option))
    return tuple(declared)


def note_in(annotation: Any, kind: type[_Note]) -> _Note | None:
    notes: Sequence[object] = getattr(annotation, "__metadata__", ())
    return next((note for note in reversed(notes) if isinstance(note, kind)), None)


_PYTHON_WORDS: Mapping[object, str] = {
    str: "text",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    os.PathLike: "a path",
    Callable: "a function",
    Mapping: "a dict",
    Iterable: "a list",
    Sequence: "a list",
}
_TOML_WORDS = {**_PYTHON_WORDS, str: "text in quotes", bool: "true or false", Mapping: "a table"}


def in_words(annotation: Any, *, in_toml: bool = False) -> str:
    """What a value must be, such as "text, or a list" or "a whole number, 0 or more"."""
    if (expected := note_in(annotation, Expected)) and expected.words:
        return (in_toml and expected.in_toml) or expected.words
    words = _TOML_WORDS if in_toml else _PYTHON_WORDS
    described: list[str] = []
    for each in _alternatives(annotation):
        kind = get_origin(each) or each
        if kind is Literal:
            *others, last = (f'"{choice}"' for choice in get_args(each))
            described.append(f"{', '.join(others)} or {last}")
        else:
            described.append(words.get(kind) or f"a {kind.__name__}")
    bound = note_in(annotation, Ge)
    return ", or ".join(described) + (f", {bound.ge} or more" if bound else "")


def _alternatives(annotation: Any) -> list[Any]:
    """The members of a union, without `None` and without notes."""
    if get_origin(annotation) is Annotated:
        return _alternatives(annotation.__origin__)
    if get_origin(annotation) in (Union, UnionType):
        return [each for member in get_args(annotation) for each in _alternatives(member)]
    return [] if annotation is NoneType else [annotation]
