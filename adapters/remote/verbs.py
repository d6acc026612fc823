"""Which of a store's verbs a service runs, and what each of their parameters needs."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import version
from threading import Event
from typing import Any, NamedTuple, get_args, get_origin

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.instants import from_micros
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import History
from ..api import PinStore, ledger_of
from ..api.reading import Reading
from ..api.writing import Writing
from ..options.calls import checked, options_of
from ..options.declaring import Transfer, note_in
from ..options.values import CommitOrTime, Time

_CHECKS = ("validate", "verify", "schema_diff")
"""The methods of `Upkeep` that only read."""
_LOCAL_WRITES = ("migrate", "erase")


class Lookups:
    """What a remote store must ask for, where a local one would look in its own ledger."""

    def __init__(self, store: PinStore) -> None:
        self._store = store
        self._ledger = ledger_of(store)

    def catalog(self) -> Catalog:
        return self._store.catalog

    def declared_feeds(self) -> list[str]:
        return list(self._store._feeds)  # pyright: ignore[reportPrivateUsage]

    @checked
    def histories(self, identity_hashes: list[str]) -> dict[str, History]:
        self._ledger.head()
        return self._ledger.histories(identity_hashes)

    @checked
    def run_of(self, commit: int) -> list[Commit]:
        self._ledger.head()
        return self._ledger.run_of(self._ledger.commit(commit))

    @checked
    def fixed_point(self, valid_at: Time | None, known_at: CommitOrTime | None) -> dict[str, Any]:
        """The options that will always mean what these mean now."""
        point = self._ledger.point(valid_at, known_at)
        head = self._ledger.head_at(point.known)
        return {"valid_at": from_micros(point.valid), "known_at": head.commit if head else 0}


class Parameter(NamedTuple):
    """A verb's own parameter, or one of its options."""

    annotation: Any
    is_variadic: bool = False

    @property
    def transfer(self) -> Transfer | None:
        return note_in(self.annotation, Transfer)

    @property
    def takes_path(self) -> bool:
        return any(hasattr(each, "__fspath__") for each in _classes_in(self.annotation))

    @property
    def takes_records(self) -> bool:
        return self.transfer is Transfer.UPLOAD and Iterable in _classes_in(self.annotation)

    @property
    def takes_function(self) -> bool:
        return Callable in _classes_in(self.annotation)

    @property
    def takes_event(self) -> bool:
        return Event in _classes_in(self.annotation)


def _classes_in(annotation: Any) -> Iterator[Any]:
    if isinstance(kind := get_origin(annotation) or annotation, type):
        yield kind
    if kind is not Callable:
        for inner in get_args(annotation):
            yield from _classes_in(inner)


class Verb(NamedTuple):
    name: str
    owner: type
    """`Writing`, `Lookups`, or another class that the method is found on."""

    @property
    def writes(self) -> bool:
        return self.owner is Writing

    @property
    def function(self) -> Callable[..., Any]:
        return getattr(self.owner, self.name)

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return _parameters_of(self.function)

    def by_name(self, *values: object, **keywords: object) -> dict[str, Any]:
        """A call's arguments, each under its parameter's name, as they are sent."""
        _, *named = (
            inspect.signature(self.function).bind(None, *values, **keywords).arguments.items()
        )
        arguments = dict(named)
        return (
            {**arguments.pop("options", {}), **arguments} if "options" in arguments else arguments
        )

    def bound(self, store: PinStore, arguments: Mapping[str, Any]) -> Callable[[], object]:
        """The reverse of `by_name`. It raises a `TypeError` if an argument is missing."""
        signature = inspect.signature(self.function)
        own = {name for name in signature.parameters if name not in ("self", "options")}
        given = {name: value for name, value in arguments.items() if name in own}
        given["self"] = Lookups(store) if self.owner is Lookups else store
        call = inspect.BoundArguments(signature, given)  # pyright: ignore[reportArgumentType]
        options = {name: value for name, value in arguments.items() if name not in own}
        call = signature.bind(*call.args, **call.kwargs, **options)
        return lambda: self.function(*call.args, **call.kwargs)


@cache
def _parameters_of(function: Callable[..., Any]) -> Mapping[str, Parameter]:
    _, *own = inspect.signature(function).parameters.values()
    return {
        **{
            each.name: Parameter(each.annotation, each.kind is each.VAR_POSITIONAL)
            for each in own
            if each.kind is not each.VAR_KEYWORD
        },
        **{each.name: Parameter(each.annotation) for each in options_of(function)},
    }


def _methods_of(owner: type) -> list[Verb]:
    public = (name for name, member in vars(owner).items() if inspect.isfunction(member))
    return [Verb(name, owner) for name in public if not name.startswith("_")]


VERBS: Mapping[str, Verb] = {
    verb.name: verb
    for verb in (
        *_methods_of(Reading),
        *(Verb(name, PinStore) for name in _CHECKS),
        *(verb for verb in _methods_of(Writing) if verb.name not in _LOCAL_WRITES),
        *_methods_of(Lookups),
    )
}
"""Every other method stays local."""


def stays_local(what: str) -> InputError:
    return InputError(
        f"{what} works only on the machine that has the project, and not through a service.",
        hint="Run it there, with --project DIR or without ONTOPIN_URL.",
        code="local-only",
    )


@cache
def release() -> str:
    """Such as "0.4". Results are sent as ontopin's own classes, so both ends must agree on it."""
    return ".".join(version("ontopin").split(".")[:2])
