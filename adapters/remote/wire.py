"""Python's values as JSON, and back, without losing a type that a hash could depend on.

What JSON lacks is an object whose "$" names its kind:

    Decimal("1.50")             {"$": "decimal", "text": "1.50"}
    Source(iri="urn:hr")        {"$": "pinning.ledger.commits.Source", "iri": "urn:hr", ...}

Nothing here runs code that a message names. The service builds only validated models.
"""

import dataclasses
import importlib
import json
import math
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, cast

from pydantic import BaseModel

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError, InputError, OntopinError
from ...ontology.terms import Literal
from ...pinning.ledger.commits import Frozen
from ...pinning.ledger.limits import MAX_JSON_DEPTH
from ..files.records.extras import library
from ..sparql.results import QueryResult

TAG = "$"

Builders = Mapping[str, Callable[..., object]]
"""For each kind, a function that takes the object's other members as keywords."""

_PACKAGE = "ontopin."
_DEEPEST = MAX_JSON_DEPTH + 16
"""What lies deeper is cut off. The store refuses a record before it gets there."""


def tagged(kind: str, /, **members: object) -> dict[str, object]:
    return {TAG: kind, **members}


def dumps(plain_value: object) -> bytes:
    """Only the standard library writes half of a surrogate pair, which bad input may hold."""
    return _encode(plain_value).encode()


_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def plain(value: Any, holders: tuple[int, ...] = ()) -> object:
    """The value in JSON's own types. `holders` are the ids of the containers that it is in."""
    kind = type(cast(object, value))
    if kind is str or kind is bool or value is None:
        return value
    if len(holders) > _DEEPEST or id(value) in holders:
        return tagged("other", name=kind.__name__, text="...", shown="...")
    inside = *holders, id(value)
    if kind is list:
        return [plain(item, inside) for item in value]
    if isinstance(value, Mapping):
        members = cast(Mapping[object, object], value)
        if TAG not in members and all(type(key) is str for key in members):
            return {key: plain(item, inside) for key, item in members.items()}
        pairs = [[plain(key, inside), plain(item, inside)] for key, item in members.items()]
        return tagged("dict", pairs=pairs)
    if kind.__module__.startswith(_PACKAGE) and (fields := _fields_of(value)) is not None:
        name = f"{kind.__module__.removeprefix(_PACKAGE)}.{kind.__qualname__}"
        return {TAG: name, **{key: plain(item, inside) for key, item in fields.items()}}
    if isinstance(value, list | tuple | set | frozenset):
        items = [plain(item, inside) for item in cast(list[object], value)]
        return tagged("tuple", items=items) if kind is tuple else items
    return _scalar(value)


def _fields_of(value: Any) -> Mapping[str, object] | None:
    """Of one of ontopin's own objects. They include what its JSON for people leaves out."""
    if isinstance(value, BaseModel):
        fields = vars(value)
        named = ((name, fields[name]) for name in type(value).model_fields)
        return {name: [*item] if type(item) is tuple else item for name, item in named}  # pyright: ignore[reportUnknownArgumentType, reportUnknownVariableType]
    if isinstance(value, Catalog):
        return {"document": value.document, "prefixes": value.prefixes, "source": value.source}
    if isinstance(value, QueryResult):
        return {name: vars(value)[name] for name in ("form", "_body", "prefixes")}
    if isinstance(value, Exception):
        return {"args": value.args, **vars(value)}
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else None


def _scalar(value: object) -> object:
    match value:
        case str():
            return str.__str__(value)
        case int():
            return int(value) if abs(value) < 2**63 else tagged("integer", text=hex(value))
        case float():
            return float(value) if math.isfinite(value) else tagged("float", text=str(value))
        case Decimal():
            return tagged("decimal", text=str(value))
        case datetime() if value == value:  # pandas' NaT is a datetime that equals nothing.
            return tagged("datetime", text=datetime.isoformat(value))
        case date() if value == value:
            return tagged("date", text=value.isoformat())
        case bytes():
            return tagged("bytes", text=b64encode(value).decode())
        case _ if (arrow := sys.modules.get("pyarrow")) and isinstance(value, arrow.Table):
            return tagged("table", content=_scalar(_table_bytes(arrow, value)))
        case _:
            iri = getattr(value, "ontology_iri", None)
            told = {"name": type(value).__name__, "text": str(value), "shown": repr(value)}
            return tagged("other", **told, **({"iri": iri} if isinstance(iri, str) else {}))


def _table_bytes(arrow: Any, table: Any) -> bytes:
    sink = arrow.BufferOutputStream()
    with arrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


class _Other:
    """Stands in for an object of any other class, so that it is read or refused as that is."""

    def __init__(self, text: str, shown: str, iri: str | None) -> None:
        self._text, self._shown, self.ontology_iri = str(text), str(shown), iri

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return self._shown


def _other(name: str, text: str, shown: str, iri: str | None = None) -> _Other:
    return _other_class(name)(text, shown, iri)


@lru_cache(maxsize=64)
def _other_class(name: str) -> type[_Other]:
    """An error about a value names its class."""
    return type(name, (_Other,), {})


def _from_text(read: Callable[[str], object]) -> Callable[..., object]:
    def build(text: str) -> object:
        return read(str(text))

    return build


def _dict(pairs: list[Any]) -> object:
    return dict(pairs)


def _tuple(items: list[object]) -> object:
    return tuple(items)


def _table(content: bytes) -> object:
    return library("pyarrow", "to_arrow").ipc.open_stream(content).read_all()


_VALUES: Builders = {
    "dict": _dict,
    "tuple": _tuple,
    "other": _other,
    "integer": _from_text(lambda text: int(text, 16)),
    "float": _from_text(float),
    "decimal": _from_text(Decimal),
    "datetime": _from_text(datetime.fromisoformat),
    "date": _from_text(date.fromisoformat),
    "bytes": _from_text(b64decode),
}


def request_reader(more: Builders | None) -> Callable[[bytes], Any]:
    """Reads what a client sent, which may be anything. With `None`, it builds no objects."""
    decode = json.loads if more is None else _decoder({**_VALUES, **more}, _requested_object)

    def read(text: bytes) -> Any:
        try:
            return decode(text.decode())
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise InputError(
                f"the request cannot be read: {str(error)[:200]}",
                hint="Send JSON, as docs/remote.md describes it.",
                code="bad-request",
            ) from error

    return read


def read_reply(text: bytes) -> Any:
    return _decoder({**_VALUES, "table": _table}, _replied_object)(text.decode())


def _decoder(
    builders: Builders, build_own: Callable[[str, dict[str, Any]], object]
) -> Callable[[str], Any]:
    def built(members: dict[str, Any]) -> object:
        if TAG not in members:
            return members
        name = str(members.pop(TAG))
        return builders[name](**members) if name in builders else build_own(name, members)

    return json.JSONDecoder(object_hook=built).decode


def _requested_object(name: str, fields: dict[str, Any]) -> object:
    module, _, own_name = name.rpartition(".")
    kind = getattr(sys.modules.get(_PACKAGE + module), "__dict__", {}).get(own_name)
    if kind is Literal:
        return Literal(**fields)
    if isinstance(kind, type) and issubclass(kind, Frozen):
        return kind.model_validate(fields)
    raise ValueError(f"an argument cannot be a {name}.")


def _replied_object(name: str, fields: dict[str, Any]) -> object:
    kind = _own_class(name)
    if issubclass(kind, BaseModel):
        return kind.model_validate(fields)
    if kind is Catalog:
        return Catalog.from_document(**fields)
    if kind is QueryResult:
        return QueryResult(*fields.values())
    if issubclass(kind, OntopinError | BadValueError):
        error = kind.__new__(kind)
        error.args = fields.pop("args")
        vars(error).update(fields)
        return error
    if dataclasses.is_dataclass(kind) or hasattr(kind, "_asdict"):
        return cast(Callable[..., object], kind)(**fields)
    raise ValueError(f"a result cannot be a {name}.")


@cache
def _own_class(name: str) -> type[Any]:
    module, _, own_name = name.rpartition(".")
    kind = getattr(importlib.import_module(_PACKAGE + module), own_name)
    if not (isinstance(kind, type) and kind.__module__ == _PACKAGE + module):
        raise ValueError(f"{name} is none of ontopin's classes.")
    return cast(type[Any], kind)
