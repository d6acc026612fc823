"""The store that `ontopin.open` gives for an address."""

import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial, wraps
from typing import Any, cast
from weakref import WeakSet

from ...ontology.catalog import Catalog
from ...pinning.checks.model_choice import choice_for
from ...pinning.gate.results import PinResult
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.elements import BelievedElement
from ...pinning.ledger.entries import History
from ...pinning.read.cautions import Cautions
from ...pinning.read.ledger import Ledger
from ..api import PinStore
from ..api.base import user_name
from ..files.frames.snapshot import Snapshot
from ..openlineage.loads import Load
from ..openlineage.reporting import reported
from ..options.calls import checked
from ..options.feeds import refuse_file_as_feed
from ..options.values import sources_in
from .call import Call
from .connection import Connection
from .sending import Sender
from .verbs import VERBS, stays_local
from .wire import plain

_SPECIAL = {"pin": "_load", "sync": "_load", "snapshot": "_snapshot"}
"""The verbs that need more than a call, each with the method that adds it."""


class RemoteStore(PinStore):
    """A `PinStore` whose verbs a service runs. Opening it makes no request."""

    def __init__(self, url: str, token: str | None, agent: str | None, wait_seconds: float) -> None:
        self._connection = Connection(url, token)
        self._given_agent = agent
        self._wait_seconds = wait_seconds
        self._calls = WeakSet[Call]()
        self._cautions = Cautions()
        self._ledger = cast(Ledger, _RemoteLedger(self._call))

    def __repr__(self) -> str:
        return f"<PinStore at {self._connection.url}>"

    def close(self) -> None:
        for call in list(self._calls):
            call.close()
        self._connection.close()

    @property
    def catalog(self) -> Catalog:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._ledger.catalog

    @property
    def repair(self) -> Any:
        raise stays_local("repair")

    def _snapshot(self, name: str, arguments: dict[str, Any]) -> Snapshot:
        """A snapshot can be read again, as a table, so it is tied to one point first."""
        times = {time: arguments.get(time) for time in ("valid_at", "known_at")}
        fixed = self._call("fixed_point", times)
        fixed["model"] = choice_for(times["known_at"], arguments.get("model"))
        if arguments.get("all_time"):
            fixed["valid_at"] = times["valid_at"]
        return _RemoteSnapshot(partial(self._call, name, arguments | fixed))

    def _load(self, name: str, arguments: dict[str, Any]) -> PinResult:
        """What `pin` and `sync` do with the worker's own files and settings is done here."""
        if (feed := arguments.get("feed")) is not None:
            refuse_file_as_feed(feed, lambda: self._call("declared_feeds", {}))
        inputs = arguments.get("files") or arguments.get("inputs") or ()
        sources = arguments["sources"] = sources_in(arguments.get("sources"))
        return reported(
            lambda: Load.of(self.catalog.namespace, feed, inputs, sources, arguments),
            lambda: self._call(name, arguments),
        )

    def _call(self, name: str, arguments: dict[str, Any], then: object = None) -> Any:
        verb = VERBS[name]
        if self._given_agent and "agent" in verb.parameters and not arguments.get("agent"):
            arguments = arguments | {"agent": self._given_agent}
        call = Call(self._connection, verb, self._cautions)
        self._calls.add(call)
        try:
            with ExitStack() as held:
                request = {
                    "arguments": Sender(call, held).arguments(arguments),
                    "then": then,
                    "user": user_name(),
                    "wait_seconds": self._wait_seconds,
                }
                return call.run(cast(dict[str, object], request))
        except BaseException:
            call.close()
            raise


def _method_for(name: str, local: Callable[..., Any]) -> Callable[..., Any]:
    """It has the local method's signature and docstring, and checks its arguments as that does."""

    @wraps(local)
    def method(store: RemoteStore, /, *values: Any, **keywords: Any) -> Any:
        if name not in VERBS:
            raise stays_local(name)
        return getattr(store, _SPECIAL.get(name, "_call"))(
            name, VERBS[name].by_name(*values, **keywords)
        )

    checking = checked(method)
    checking.__doc__ = local.__doc__
    return checking


for _name, _local in inspect.getmembers(PinStore, inspect.isfunction):
    if not _name.startswith("_") and _name not in vars(RemoteStore):
        setattr(RemoteStore, _name, _method_for(_name, _local))


class _RemoteLedger:
    """As much of a `Ledger` as the command line needs to name things."""

    def __init__(self, call: Callable[[str, dict[str, Any]], Any]) -> None:
        self._call = call

    @cached_property
    def catalog(self) -> Catalog:
        return self._call("catalog", {})

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        return (
            self._call("histories", {"identity_hashes": [*identity_hashes]})
            if identity_hashes
            else {}
        )

    def run_of(self, commit: Commit) -> list[Commit]:
        return self._call("run_of", {"commit": commit.commit})


class _RemoteSnapshot(Snapshot):
    def __init__(self, ask: Callable[[object], Any]) -> None:
        self._ask = ask
        self._elements: Iterator[BelievedElement] = ask(None)

    @checked
    def to_arrow(self, *, as_text: str | Sequence[str] = ()) -> Any:
        return self._ask(["to_arrow", {"as_text": plain(as_text)}])

    def _repr_html_(self) -> str:
        return self._ask(["_repr_html_", dict[str, object]()])
