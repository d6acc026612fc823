"""What a token that is limited to some feeds may do: say what they say, and take that back."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ....ontology.errors import NotFoundError
from ....pinning.checks.strictness import Strictness
from ...api import PinStore, ledger_of
from ...api.caller import Caller
from ...options.feeds import feed_named
from ...remote.verbs import Verb
from ..admission import may_not_write
from ..problems import RefusedRequestError

_ANOTHER_TOKEN = "use a token that has no --feed."


def refuse_verb(caller: Caller, verb: Verb) -> None:
    """This needs no arguments, and so comes before the upload."""
    is_of_a_feed = bool(caller.feeds) and "feed" in verb.parameters
    if verb.writes and not (caller.may_write_anything or is_of_a_feed):
        raise may_not_write(caller)


def refuse_arguments(
    caller: Caller, verb: Verb, arguments: Mapping[str, Any], store: PinStore
) -> None:
    if not verb.writes or caller.may_write_anything:
        return
    feeds = _feeds_written(store, arguments)
    if not all(feed in caller.feeds for feed in feeds):
        raise may_not_write(caller)
    for flag, way in _overrulings(store, str(feeds[0]), arguments):
        raise RefusedRequestError(
            403,
            f"{flag} overrules more than a feed's own rows, and this token is limited to feeds.",
            hint=f"Leave it out, or {way}",
        )


def _feeds_written(store: PinStore, arguments: Mapping[str, Any]) -> list[object]:
    """A revert of a commit is a write to the feed whose extract that commit has."""
    feeds = [arguments["feed"]] if arguments.get("feed") is not None else []
    if (number := arguments.get("commit")) is not None:
        extract = None
        with suppress(NotFoundError):
            ledger_of(store).head()
            extract = ledger_of(store).commit(number).extract if type(number) is int else None
        feeds.append(extract and extract.feed)
    return feeds or [None]


def _overrulings(
    store: PinStore, feed: str, arguments: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """Each option that sets aside another source, a retraction or the model, unless ontopin.toml
    does so already. It comes with the way to allow it."""
    declared = feed_named(feed, store._feeds, {}).options  # pyright: ignore[reportPrivateUsage]
    for name in "cascade", "patch":
        if arguments.get(name) and not declared.get(name):
            yield f"--{name}", f"put `{name} = true` in the feed's table of ontopin.toml."
    for name in "revive", "force":
        if arguments.get(name):
            yield f"--{name}", _ANOTHER_TOKEN
    is_lenient = store._strictness is Strictness.LENIENT  # pyright: ignore[reportPrivateUsage]
    if arguments.get("strict") is False and not is_lenient:
        yield "--no-strict", _ANOTHER_TOKEN
