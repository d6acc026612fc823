"""Public Python functions: pydantic checks each argument against its annotation."""

import inspect
import json
import re
import textwrap
from collections.abc import Callable, Iterable
from functools import cache, wraps
from itertools import chain, repeat
from typing import Any, Literal, ParamSpec, TypeVar, cast, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ...ontology.errors import InputError
from ...ontology.names import quoted, suggestion
from .declaring import DeclaredOption, declared_in, in_words

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_NO_CONVERSIONS = ConfigDict(strict=True, arbitrary_types_allowed=True)
_ARGS_SECTION = re.compile(r"^Args:(\n .*)*", re.MULTILINE)


class ArgumentError(InputError, TypeError):
    """Also a `TypeError`, which is what Python itself raises for a wrong call."""

    code = "bad-argument"


def checked(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Refuse an unknown keyword or a value of the wrong type, before the function runs.

    If the function takes `**options: Unpack[...]`, they are also added to its docstring.
    """
    parameters = inspect.signature(function).parameters.values()
    positional = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    rest = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), None)
    options = options_of(function)
    annotations = {p.name: p.annotation for p in parameters if p.kind is not p.VAR_KEYWORD}
    annotations |= {each.name: each.annotation for each in options}

    @cache  # Each is built at its first use, so that a command starts quickly.
    def validator(name: str) -> TypeAdapter[Any]:
        return TypeAdapter(annotations[name], config=_NO_CONVERSIONS)

    def check(name: str, value: object) -> None:
        if name not in annotations:
            raise ArgumentError(
                f"{function.__name__}() got an unexpected keyword argument {name!r}.",
                hint=suggestion(name, annotations) or "Its docstring lists its arguments.",
            )
        try:
            validator(name).validate_python(value)
        except ValidationError:
            raise ArgumentError(
                f"{name} cannot be {quoted(repr(value))}.",
                hint=f"Give {in_words(annotations[name])}.",
            ) from None

    @wraps(function)
    def call(*values: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        names = chain(positional, repeat(rest))
        for name, value in *zip(names, values, strict=False), *keywords.items():
            if name not in (None, "self", "cls"):
                check(name, value)
        return function(*values, **keywords)

    if options and function.__doc__:
        call.__doc__ = _with_options(inspect.cleandoc(function.__doc__), options)
    return call


def options_of(function: Callable[..., object]) -> tuple[DeclaredOption, ...]:
    """The options that a function takes as `**options: Unpack[...]`."""
    unpacked = function.__annotations__.get("options")
    return declared_in(unpacked.__args__[0]) if unpacked else ()


def texts_in(given: Iterable[object], name: str) -> list[str]:
    """Read an argument that is one text or several. `checked` cannot look into a generator."""
    texts = [given] if isinstance(given, str) else list(given)
    for text in texts:
        if not isinstance(text, str):
            raise ArgumentError(f"{name} cannot hold {quoted(repr(text))}.", hint="Give texts.")
    return cast(list[str], texts)


def _with_options(docstring: str, options: Iterable[DeclaredOption]) -> str:
    entries = "".join(_entry(each.name, _explanation(each)) for each in options)
    docstring, count = _ARGS_SECTION.subn(lambda section: section[0] + entries, docstring)
    return docstring if count else f"{docstring}\n\nArgs:{entries}"


def _explanation(declared: DeclaredOption) -> str:
    """The help, and what the command line would show beside it."""
    option = declared.option
    if option.in_python:
        return option.in_python
    text = option.help
    if option.is_repeatable or get_origin(declared.typed_as) is Literal:
        text += f" Give {in_words(declared.annotation)}."
    return text if option.default is None else f"{text} By default, {json.dumps(option.default)}."


@cache  # Most options are shared by several methods.
def _entry(name: str, text: str) -> str:
    return "\n    " + textwrap.fill(f"{name}: {text}", width=88, subsequent_indent=" " * 8)
