"""What each argument of a public method must be. One name has one rule, whatever the method."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, tzinfo
from functools import cache, wraps
from io import TextIOBase
from itertools import chain, repeat
from threading import Event
from typing import Any, ParamSpec, TypeVar, cast
from uuid import UUID

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.names import quoted, suggestion
from ...pinning.ledger.commits import Source
from ...pinning.ledger.records import several
from .verbs import DataFrame

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class ArgumentError(InputError, TypeError):
    """Also a `TypeError`, which is what Python itself raises for a wrong call."""

    code = "bad-argument"


@dataclass(frozen=True)
class _Expected:
    description: str
    fits: Callable[[Any], bool]

    def or_none(self) -> "_Expected":
        return _Expected(self.description, lambda value: value is None or self.fits(value))


def _a(description: str, *kinds: type) -> _Expected:
    return _Expected(description, lambda value: isinstance(value, kinds))


def _is_whole(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _at_least(least: int) -> _Expected:
    def fits(value: Any) -> bool:
        return _is_whole(value) and value >= least

    return _Expected(f"a whole number, {least} or more", fits)


def _is_list_of_text(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(item, str | int) for item in cast("list[object]", value)
    )


def _is_dict_of_text(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(part, str)
        for pair in cast("dict[object, object]", value).items()
        for part in pair
    )


def _is_map(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(column, str) and all(isinstance(name, str) for name in several(names))
        for column, names in cast("dict[object, object]", value).items()
    )


def _is_input(value: object) -> bool:
    is_iterable = isinstance(value, Iterable) and not isinstance(value, Mapping | bytes)
    return is_iterable or isinstance(value, os.PathLike | DataFrame)


def _is_records(value: object) -> bool:
    return isinstance(value, Iterable | os.PathLike) and not isinstance(value, DataFrame)


def _takes_bytes(value: object) -> bool:
    return hasattr(value, "write") and not isinstance(value, TextIOBase)


_TEXT = _a("text", str)
_FLAG = _Expected("True or False", lambda value: value in (True, False, None))
_WHOLE = _Expected("a whole number", _is_whole)
_PATH = _a("a path", str, os.PathLike)
_TIME = _a("a date, an aware datetime, or their text", date, str)
_KNOWN = _Expected("a commit's number or a time", lambda v: _is_whole(v) or _TIME.fits(v))
_FUNCTION = _Expected("a function", callable).or_none()
_OPERATION_ID = _a("a UUID, or its text", UUID, str)
_SECONDS_TO_WAIT = _Expected("seconds, 0 or more", lambda v: isinstance(v, int | float) and v >= 0)
_ANYTHING = _Expected("", lambda _: True)

_RULES: Mapping[str, _Expected] = {
    **dict.fromkeys(["feed", "query", "text", "direction", "axis"], _TEXT),
    **dict.fromkeys(["agent", "activity", "format", "encoding", "head"], _TEXT.or_none()),
    **dict.fromkeys(["type", "date_format", "decimal", "sheet", "epoch"], _TEXT.or_none()),
    **dict.fromkeys(["inclusive_end", "backslash_escapes"], _FLAG),
    **dict.fromkeys(
        ["null", "columns"], _a("text, or a list of texts", str, list, tuple).or_none()
    ),
    "century_from": _WHOLE.or_none(),
    "map": _Expected("a dict of columns to a name, a list of names or None", _is_map).or_none(),
    **dict.fromkeys(["revive", "dry_run", "patch", "force", "back"], _FLAG),
    **dict.fromkeys(["commit", "since"], _WHOLE),
    **dict.fromkeys(["file", "files", "plan"], _PATH),
    **dict.fromkeys(["script", "rejects", "project_dir", "cache_folder"], _PATH.or_none()),
    **dict.fromkeys(["valid_at", "time", "as_of"], _TIME.or_none()),
    **dict.fromkeys(["start", "end"], _KNOWN),
    **dict.fromkeys(["on_reject", "on_progress", "clock"], _FUNCTION),
    **dict.fromkeys(["limit", "depth", "max_ended"], _at_least(0).or_none()),
    **dict.fromkeys(["parameters", "feeds"], _a("a dict", Mapping).or_none()),
    **dict.fromkeys(["producer", "source"], _a("text", str, int).or_none()),
    # A record that is no record is refused with its faults, like any other bad one.
    **dict.fromkeys(["record", "backend"], _ANYTHING),
    "reference": _a("one reference, as text like Person/dana", str),
    "records": _Expected(
        "a list or other iterable of records; `pin` takes a data frame", _is_records
    ),
    "inputs": _Expected("a path, a data frame, or a list or other iterable of records", _is_input),
    "at": _TIME,
    "reason": _TEXT,
    "version": _WHOLE.or_none(),
    **dict.fromkeys(["from_", "to"], _TIME.or_none()),
    "all_time": _FLAG,
    "every": _Expected('"year", "month" or "day"', lambda v: v in ("year", "month", "day", None)),
    "cancel": _a("a threading.Event", Event).or_none(),
    **dict.fromkeys(["strict", "cascade", "defer_graph"], _FLAG),
    "known_at": _KNOWN.or_none(),
    "after": _WHOLE,
    "batch_size": _Expected("at least 1, or None for one commit", _at_least(1).fits).or_none(),
    "sources": _a("an IRI, a Source or a list of them", Iterable, Source).or_none(),
    "timezone": _a("a tzinfo, or a name like Europe/Paris", tzinfo, str).or_none(),
    "timeout": _Expected("seconds, above 0", lambda v: isinstance(v, int | float) and v > 0),
    "fields": _Expected("a list of texts", _is_list_of_text).or_none(),
    "output": _Expected("a file opened for bytes", _takes_bytes),
    "catalog": _a("a Catalog, from load_catalog", Catalog).or_none(),
    # Those of `load_catalog` and `ontopin.hindsight`.
    **dict.fromkeys(["url", "bank", "document_id"], _TEXT),
    **dict.fromkeys(["full", "stale"], _FLAG),
    **dict.fromkeys(["about", "tags"], _a("text, or a list of texts", Iterable)),
    "namespace": _TEXT.or_none(),
    "token_file": _PATH.or_none(),
    "state_folder": _PATH,
    "on_warning": _Expected("a function", callable),
    "items": _a("a list of hindsight.RetainItem", Iterable),
    "operation_id": _OPERATION_ID,
    "max_tokens": _WHOLE,
    "where": _Expected("a dict of texts", _is_dict_of_text).or_none(),
    "config": _a("a dict", Mapping).or_none(),
    "store": _Expected("a PinStore", lambda value: hasattr(value, "pin_graph")),
    "client": _Expected("a hindsight.Client", lambda value: hasattr(value, "retain_async")),
}
_EXCEPTIONS: Mapping[tuple[str, str], _Expected] = {
    ("pin", "files"): _a("a path or a data frame", str, os.PathLike, DataFrame),
    ("recall", "limit"): _WHOLE,
    ("retain_async", "operation_id"): _OPERATION_ID.or_none(),
    **{(method, "timeout"): _SECONDS_TO_WAIT for method in ("sync", "wait")},
    ("snapshot", "after"): _a("an identity hash", str),
    **{(method, "limit"): _at_least(0) for method in ("lineage", "audit", "plan", "apply", "undo")},
}


def checked(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Refuse, before anything is done, a keyword that is unknown or a value that cannot serve."""

    @wraps(function)
    def call(*positional: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        ordered, rest, rules = _rules_of(function)
        names = chain(ordered, repeat(rest))
        for name, value in *zip(names, positional, strict=False), *keywords.items():
            if name and name not in ("self", "cls"):
                _check(function.__name__, name, value, rules)
        return function(*positional, **keywords)

    return call


def texts_in(given: Iterable[object], name: str) -> list[str]:
    """An argument that is one text or several. It may be a generator, so `checked` cannot look."""
    texts = [given] if isinstance(given, str) else list(given)
    for text in texts:
        if not isinstance(text, str):
            raise ArgumentError(f"{name} cannot hold {quoted(repr(text))}.", hint="Give texts.")
    return cast(list[str], texts)


def _check(method: str, name: str, value: object, rules: Mapping[str, _Expected]) -> None:
    if name not in rules:
        raise ArgumentError(
            f"{method}() got an unexpected keyword argument {name!r}.",
            hint=suggestion(name, rules) or "Its docstring lists its arguments.",
        )
    if not rules[name].fits(value):
        raise ArgumentError(
            f"{name} cannot be {quoted(repr(value))}.", hint=f"Give {rules[name].description}."
        )


@cache
def _rules_of(function: Callable[..., object]) -> tuple[list[str], str, dict[str, _Expected]]:
    """The names of its positional parameters, that of its `*rest`, and the rule for each name."""
    ordered: list[str] = []
    rest = ""
    names: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            (options,) = parameter.annotation.__args__  # Unpack[SomeTypedDict]
            names += options.__annotations__
            continue
        names.append(name)
        if parameter.kind is parameter.VAR_POSITIONAL:
            rest = name
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            ordered.append(name)
    rules = {
        name: _EXCEPTIONS.get((function.__name__, name)) or _RULES[name]
        for name in names
        if name not in ("self", "cls")
    }
    return ordered, rest, rules
