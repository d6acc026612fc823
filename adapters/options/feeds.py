"""A feed's name and settings, from ontopin.toml and from the call."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, cast

from pydantic import Field, StrictBool

from ...ontology.errors import InputError, explained
from ...ontology.instants import read_instant, to_micros
from ...ontology.names import folded, quoted
from ...pinning.ledger.entries import FIRST_DAY_ENDS, LAST_DAY_BEGINS
from ...pinning.ledger.points import DAY_MICROS
from ...pinning.pins.settings import FeedSettings
from .calls import texts_in
from .toml import ConfigTable, read_table, table_of
from .values import time_zone
from .writes import FeedOptions, SyncOptions

MAX_NAME_LENGTH = 200


_Template = str | StrictBool | int | float | date
_Text = Annotated[str | None, Field(description="text in quotes")]
_Members = Annotated[
    dict[str, _Template | list[_Template]],
    Field(
        description="a table of names and templates", examples=['properties = { name = "{Name}" }']
    ),
]


class RecordTable(ConfigTable):
    """One record to make of each row. `{Column}` stands for that column's cell."""

    type: str = Field(description="the name of a class in quotes", examples=['type = "Company"'])
    id: _Text = None
    iri: _Text = None
    match: str | list[str] | None = Field(default=None, description="a property, or a list")
    state: _Text = None
    valid_from: str | date | None = Field(default=None, description="a template or a date")
    valid_to: str | date | None = Field(default=None, description="a template or a date")
    derived_from: str | list[str] | None = Field(default=None, description="a template, or a list")
    properties: _Members = Field(default={})
    roles: _Members = Field(default={})

    def own_keys(self) -> dict[str, Any]:
        """The templates for keys such as `id` and `valid_from`, named as in a record."""
        given = self.model_dump(exclude={"type", "match", "properties", "roles"}, exclude_none=True)
        return {"@id" if key == "iri" else key: template for key, template in given.items()}


class FeedTable(table_of(FeedOptions)):
    """`[feeds.NAME]`: the defaults for that feed's `sync`, and the records to make of each row."""

    records: tuple[RecordTable, ...] = Field(
        default=(),
        strict=False,
        description="a list of tables",
        examples=["[[feeds.NAME.records]]"],
    )


class Feed(NamedTuple):
    """A feed as one call of `sync` uses it."""

    settings: FeedSettings
    options: SyncOptions
    """The options of the call, with those of ontopin.toml as their defaults."""
    records: tuple[RecordTable, ...]


def feed_named(name: str, declared: Mapping[str, Any], given: SyncOptions) -> Feed:
    check_feed_name(name, declared)
    table = read_table(FeedTable, declared.get(name, {}), "feeds", name)
    defaults = {key: value for key, value in table if key != "records"}
    layers = [*defaults.items(), *given.items()]
    options = cast(SyncOptions, {key: value for key, value in layers if value is not None})
    options.setdefault("batch_size", None)
    if table.records and given.get("type"):
        raise InputError(
            f"the feed {name} makes its records by templates.", hint="Leave out --type."
        )
    as_of = _time(options, "as_of")
    settings = FeedSettings(
        name=name,
        as_of=as_of,
        day_ends=as_of + DAY_MICROS
        if as_of is not None and _is_date(options.get("as_of"))
        else None,
        since=_time(options, "since"),
        match=_match_keys(options, table.records),
        max_ended=options.get("max_ended"),
    )
    return Feed(settings, options, table.records)


def check_feed_name(name: str, declared: Mapping[str, Any]) -> None:
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
        raise InputError(
            f"{quoted(name)} cannot be a feed's name.",
            hint=f"Give up to {MAX_NAME_LENGTH} characters, with no space at either end.",
        )
    # A misspelt name would start a second feed, which keeps the first feed's leavers alive.
    alike = [other for other in declared if folded(other) == folded(name)]
    if alike and name not in declared:
        raise InputError(
            f"ontopin.toml has no feed {quoted(name)}.",
            hint=f"Did you mean {quoted(alike[0])}? If it is another feed, declare it with the "
            f"line [feeds.{quoted(name, MAX_NAME_LENGTH)}].",
            code="undeclared-feed",
        )


def refuse_file_as_feed(name: str, declared: Callable[[], Collection[str]]) -> None:
    """It looks at files, so it runs on the machine of whoever named the feed."""
    if Path(name).suffix and os.path.isfile(name) and name not in declared():  # noqa: PTH113
        raise InputError(
            f"{name} is a file, where the feed's name belongs.",
            hint=f"Name the feed first, like `ontopin sync staff {name}`.",
        )


def _match_keys(
    options: SyncOptions, records: Sequence[RecordTable]
) -> tuple[tuple[str | None, tuple[str, ...]], ...]:
    """The call's keys come last, so that they win."""
    given = [*((r.type, r.match) for r in records), (options.get("type"), options.get("match"))]
    return tuple((type, tuple(texts_in(names, "match"))) for type, names in given if names)


def _time(options: SyncOptions, name: Literal["as_of", "since"]) -> int | None:
    if (written := options.get(name)) is None:
        return None
    try:
        time = to_micros(read_instant(written, time_zone(options.get("timezone"))))
    except ValueError as error:
        reason = explained(error, name)
        raise InputError(reason.problem, hint=reason.hint, code=reason.code) from error
    if not FIRST_DAY_ENDS <= time < LAST_DAY_BEGINS:
        raise InputError(
            f"{name}: {quoted(written)} stands for no time.", hint="Give that of the extract."
        )
    return time


def _is_date(written: object) -> bool:
    """True if it has no time of day."""
    return ":" not in written if isinstance(written, str) else not isinstance(written, datetime)
