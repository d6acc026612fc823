"""The options of the verbs that read. They work like those of `writes.py`."""

from collections.abc import Callable, Mapping, Sequence
from threading import Event
from typing import Annotated, Literal

from ...pinning.read.differences import Axis
from ...pinning.read.ledger import Every, KnownAt, ModelChoice, Time
from ...pinning.read.lineage import MAX_STEPS
from .declaring import Option, Options
from .values import COMMIT_OR_TIME, NAME, TIME, Count, Flag, Limit, Timeout

QUERY_SECONDS = 30

_Time = Annotated[Time | None, TIME]
_KnownAt = Annotated[KnownAt | None, COMMIT_OR_TIME]


class ModelOptions(Options, total=False):
    model: Annotated[
        ModelChoice | None,
        Option(
            "Read with the model of the commit that is asked about, or with today's. By default, "
            "the commit's if a known time is given."
        ),
    ]


class KnownOptions(ModelOptions, total=False):
    """For `history` and `timeline`, and every other verb that reads elements."""

    known_at: Annotated[
        _KnownAt,
        Option(
            "Leave out what was recorded after this time or commit. By default, now.", "TIME|COMMIT"
        ),
    ]


class PointOptions(KnownOptions, total=False):
    """For `get` and `conflicts`."""

    valid_at: Annotated[
        _Time, Option("The time in the world. By default, now.", "TIME", example="2024-01-31")
    ]


class BlameOptions(PointOptions, total=False):
    all: Annotated[Flag, Option("Add what each other source said, whether it agrees or lost.")]


class SnapshotOptions(PointOptions, total=False):
    all_time: Annotated[Flag, Option("List each element once for each of its intervals.")]


class WriteSnapshotOptions(SnapshotOptions, total=False):
    as_text: Annotated[
        str | Sequence[str] | None,
        Option(
            "A column of Parquet to write as text, whatever its type.", "COLUMN", is_repeatable=True
        ),
    ]


class FollowOptions(Options, total=False):
    type: Annotated[
        str | None, Option("Only the intervals over which an element is of this type.", "TYPE")
    ]
    wait: Annotated[Flag, Option("Go on as commits land, until interrupted.")]
    cancel: Annotated[
        Event | None,
        Option("An event that another thread can set to end the waiting.", is_python_only=True),
    ]


class ValidateOptions(KnownOptions, total=False):
    valid_at: Annotated[_Time, Option("Only what is broken then. By default, at any time.", "TIME")]
    on_progress: Annotated[
        Callable[[int], object] | None,
        Option(
            "Is called with the number of elements that have been checked.", is_python_only=True
        ),
    ]


class LineageOptions(PointOptions, total=False):
    direction: Annotated[
        Literal["upstream", "downstream", "both"],
        NAME,
        Option("Which way to look.", default="both"),
    ]
    depth: Annotated[Limit, Option("At most this many steps away.", "N")]
    limit: Annotated[Count, Option("At most this many steps in all.", "N", default=MAX_STEPS)]


class DiffOptions(ModelOptions, total=False):
    type: Annotated[
        str | None, Option("Only elements of this type or a subtype, before or after.", "TYPE")
    ]
    axis: Annotated[
        Axis,
        NAME,
        Option("Compare what was known at two times, or the world at two times.", default="known"),
    ]
    valid_at: Annotated[
        _Time, Option("On the known axis, only this time in the world. By default, all.", "TIME")
    ]
    known_at: Annotated[
        _KnownAt, Option("On the valid axis, leave out what was recorded later.", "TIME|COMMIT")
    ]


def _named_values(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise ValueError("write NAME=VALUE, like element=Person/dana.")
    return dict(pair.split("=", 1) for pair in pairs)


class SparqlOptions(PointOptions, total=False):
    all_time: Annotated[
        Flag,
        Option(
            "Give each row the intervals over which it holds.",
            in_python="Give each row of a SELECT or ASK with the longest intervals over which it "
            "holds, as `valid_from` and `valid_to`.",
        ),
    ]
    from_: Annotated[_Time, Option("Over time, from this time on.", "TIME", flag="--from")]
    to: Annotated[_Time, Option("Over time, up to but not at this time.", "TIME")]
    every: Annotated[
        Every | None,
        Option(
            "Over time, ask only at the start of each such period.",
            in_python='Ask only at the start of each "year", "month" or "day" in UTC, which each '
            "row gives as `valid_at`. By default, from the store's earliest valid time to now.",
        ),
    ]
    parameters: Annotated[
        Mapping[str, object] | None,
        Option(
            "A named query's parameters, each with its value.",
            "NAME=VALUE",
            flag="--param",
            is_repeatable=True,
            parse=_named_values,
        ),
    ]
    timeout: Annotated[
        Timeout, Option("Stop the query after this many seconds.", "SECONDS", default=QUERY_SECONDS)
    ]
    cancel: Annotated[
        Event | None,
        Option("An event that another thread can set to stop the query.", is_python_only=True),
    ]
    on_progress: Annotated[
        Callable[[float], object] | None,
        Option(
            "While much of the ledger is being read, is called with the share that is done, from 0 "
            "to 1.",
            is_python_only=True,
        ),
    ]
