"""A feed's name and settings, from ontopin.toml and from the call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from ...ontology.errors import Fault, InputError, explained, fault_of
from ...ontology.instants import read_instant, to_micros
from ...ontology.names import folded, quoted, suggestion
from ...pinning.ledger.entries import FIRST_DAY_ENDS, LAST_DAY_BEGINS
from ...pinning.pins.settings import FeedSettings
from .config import FeedTable, RecordTable, read_table
from .verbs import SyncOptions, time_zone

MAX_NAME_LENGTH = 200


class Feed(NamedTuple):
    settings: FeedSettings
    options: SyncOptions
    """The call's, and the declared ones where it gives none."""
    records: tuple[RecordTable, ...]
    warnings: tuple[Fault, ...]


def feed_named(name: str, declared: Mapping[str, Any], given: SyncOptions) -> Feed:
    _check_name(name, declared)
    table = read_table(FeedTable, declared.get(name, {}), "feeds", name)
    kept = table.model_dump(exclude={"records"}, exclude_none=True)
    options = cast(SyncOptions, kept | {k: v for k, v in given.items() if v is not None})
    options.setdefault("batch_size", None)
    if table.records and given.get("type"):
        raise InputError(
            f"the feed {name} makes its records by templates.", hint="Leave out --type."
        )
    settings = FeedSettings(name=name, as_of=_as_of(options), max_ended=options.get("max_ended"))
    return Feed(settings, options, table.records, _doubts(name, declared))


def _check_name(name: str, declared: Mapping[str, Any]) -> None:
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
        raise InputError(
            f"{quoted(name)} cannot be a feed's name.",
            hint=f"Give up to {MAX_NAME_LENGTH} characters, with no space at either end.",
        )
    if name not in declared and Path(name).suffix and Path(name).is_file():
        raise InputError(
            f"{name} is a file, where the feed's name belongs.",
            hint=f"Name the feed first, like `ontopin sync staff {name}`.",
        )


def _as_of(options: SyncOptions) -> int | None:
    if (written := options.get("as_of")) is None:
        return None
    try:
        as_of = to_micros(read_instant(written, time_zone(options.get("timezone"))))
    except ValueError as error:
        reason = explained(error, "as_of")
        raise InputError(reason.problem, hint=reason.hint, code=reason.code) from error
    if not FIRST_DAY_ENDS <= as_of < LAST_DAY_BEGINS:
        raise InputError(
            f"as_of: {quoted(written)} stands for no time.", hint="Give that of the extract."
        )
    return as_of


def _doubts(name: str, declared: Mapping[str, Any]) -> tuple[Fault, ...]:
    """A slip in the name would start a second feed, which then keeps the first's elements alive."""
    alike = [other for other in declared if other != name and folded(other) == folded(name)]
    if name in declared or not alike:
        return ()
    problem = f"ontopin.toml has no feed {quoted(name)}, so this one stands alone."
    return (fault_of(problem, suggestion(name, alike).strip(), "undeclared-feed"),)
