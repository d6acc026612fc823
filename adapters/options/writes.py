"""The options of the verbs that write. Each option is declared here, and nowhere else.

A store's method and its command both take `**options: Unpack[SomeOptions]`. The HTTP routes and
`[feeds]` build their pydantic models from the same classes. The classes are `TypedDict`s, because
only those let an editor see each keyword. `Option` explains what a line can say.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import Annotated, Literal

from annotated_types import Ge
from pydantic import Field

from ...pinning.gate.results import Progress
from ...pinning.ledger.commits import Source
from ...pinning.ledger.limits import BATCH_ELEMENTS
from ...pinning.ledger.records import Rejection
from ...pinning.pins.settings import RunSettings
from ...pinning.read.ledger import Time
from .declaring import Expected, Option, Options
from .values import TIME, FileToRead, FileToWrite, Flag, Limit, time_zone

_BatchSize = Annotated[int | None, Ge(1), Expected("at least 1, or None for as many as fit")]


class AgentOptions(Options, total=False):
    agent: Annotated[
        str | None,
        Option(
            "Who says so. By default, your user name.",
            "NAME",
            in_python="Who says so. By default, the store's agent.",
            in_http="Who says so. With a named token, on whose behalf the token acts.",
        ),
    ]
    activity: Annotated[
        str | None,
        Option("What the write is part of. By default, the name of the verb.", is_python_only=True),
    ]


class _SourceOptions(Options, total=False):
    sources: Annotated[
        str | Source | list[Source | str] | Iterable[Source | str] | None,
        Field(union_mode="left_to_right"),  # Or JSON's text would be read as an iterable.
        Expected("an IRI, a Source or a list of them"),
        Option("What the write rests on.", "IRI", flag="--source", is_repeatable=True),
    ]


class Attribution(AgentOptions, _SourceOptions):
    """What goes into a commit's `ProvenanceStamp`."""


class DryRunOptions(Options, total=False):
    dry_run: Annotated[Flag, Option("Check and count, but store nothing.")]


class WriteOptions(Attribution, total=False):
    strict: Annotated[
        Flag,
        Option(
            "--strict also refuses data that is only incomplete. --no-strict stores even a "
            "contradiction of the model, with a warning. By default, as ontopin.toml says.",
            in_python="`True` also refuses data that is only incomplete. `False` stores even a "
            "contradiction of the model, with a warning. By default, as the store was opened.",
            in_http="`true` also refuses data that is only incomplete. `false` stores even a "
            "contradiction of the model, with a warning. By default, as ontopin.toml says.",
            flag="--strict/--no-strict",
        ),
    ]


class AmendOptions(DryRunOptions, WriteOptions):
    """What every verb that amends stored elements takes."""


class _CascadeOptions(Options, total=False):
    cascade: Annotated[
        Flag,
        Option(
            "Take along the relators and aspects that depend on what goes.",
            in_python="Take along the relators and aspects that depend on what goes, and theirs. "
            "The result lists them as `dependents`. With `end` and `retract`, this works even if "
            "the element has gone already.",
        ),
    ]


class WithdrawOptions(_CascadeOptions, AmendOptions):
    """For `end` and `retract`."""


class MatchOptions(AmendOptions, total=False):
    none: Annotated[Flag, Option("The row is no other source's element.")]
    from_: Annotated[
        FileToRead,
        Option(
            "A CSV of judgements, with the columns id and element. An empty element is --none.",
            "FILE",
            flag="--from",
        ),
    ]


class PreferOptions(AmendOptions, total=False):
    property: Annotated[
        str | None, Option("Only for this property. By default, for all of them.", "NAME")
    ]


class RevertOptions(AmendOptions, total=False):
    feed: Annotated[
        str | None, Option("In place of a commit: withdraw all that this feed ever said.", "NAME")
    ]
    force: Annotated[Flag, Option("Restore even over what later commits have said.")]


class MigrateOptions(AmendOptions, total=False):
    again: Annotated[
        Flag, Option("Apply the script although one of its name has been applied already.")
    ]
    back: Annotated[Flag, Option("Go back to a model that the store has left.")]


class EraseOptions(DryRunOptions, Attribution, total=False):
    version: Annotated[
        int | None,
        Option(
            "Only this version, not the whole element.",
            "N",
            in_python="Erase only this version, and others that have its secret. By default, "
            "the element is retracted, and all its versions are erased.",
        ),
    ]
    feed: Annotated[
        str | None,
        Option("Only the values that this feed gave, and that lost to another source's.", "NAME"),
    ]
    property: Annotated[
        str | Sequence[str] | None,
        Option(
            "The secret is in this property of the version, or of the feed's rows. By default, it "
            "is every value that is no longer believed.",
            "NAME",
            is_repeatable=True,
        ),
    ]


class TimeZoneOptions(Options, total=False):
    timezone: Annotated[
        tzinfo | str | None,
        Expected("a tzinfo, or a name like Europe/Paris", in_toml="text in quotes"),
        Option("For times without an offset, like Europe/Paris.", "ZONE"),
    ]


class _RecordOptions(TimeZoneOptions, total=False):
    patch: Annotated[
        Flag,
        Option(
            "Set only the properties that a record names. With --no-patch, `pin` lets a table "
            "remove the values for which it has no column.",
            in_python="Set only the properties that a record names. With `False`, `pin` lets a "
            "table remove the values for which it has no column.",
            in_http="Set only the properties that a record names.",
            flag="--patch/--no-patch",
        ),
    ]


class PinOptions(_RecordOptions, WriteOptions, total=False):
    """For `pin_object`, and every other verb that takes records."""

    revive: Annotated[Flag, Option("Allow records of elements that were retracted.")]
    defer_graph: Annotated[
        Flag,
        Option(
            "Write only the ledger. Leave the live graph to `db catch-up` or a later write.",
            in_python="Return once the ledger is durable, and leave the live graph to `catch_up` "
            "or to the next ordinary write.",
        ),
    ]


class RunOptions(DryRunOptions, PinOptions, total=False):
    """For `pin_graph`, and every other verb that takes many records."""

    batch_size: Annotated[
        _BatchSize,
        Option(
            "The most elements in a commit.",
            "N",
            in_python="The most changed elements in a commit: 1,000 by default, or `None` for as "
            "many as fit. Either way, the run is stored whole or not at all.",
            default=BATCH_ELEMENTS,
        ),
    ]
    on_reject: Annotated[
        Callable[[Rejection], object] | None,
        Option(
            "Store the sound records, and call this with a `Rejection` for each other one.",
            is_python_only=True,
        ),
    ]
    on_progress: Annotated[
        Callable[[Progress], object] | None,
        Option("Is called with a `Progress` now and then.", is_python_only=True),
    ]


def _column_renamings(pairs: list[str]) -> dict[str, list[str]]:
    """Read `--map`, which is given once for each COLUMN=NAME."""
    renamings: dict[str, list[str]] = {}
    for pair in pairs:
        column, equals, name = pair.rpartition("=")
        if not equals:
            raise ValueError("write COLUMN=NAME, or COLUMN= to drop it.")
        renamings.setdefault(column, []).append(name)
    return renamings


class ReadingOptions(Options, total=False):
    """How to read an input. `pin`, `sync` and `[feeds.NAME]` take each of these."""

    type: Annotated[
        str | None, Option("The class of a table's rows, and of JSON records without one.", "CLASS")
    ]
    format: Annotated[
        str | None,
        Option(
            "jsonl, json, csv, tsv, parquet, xlsx, ttl, nt, nq, trig, jsonld or rdf; csv.gz if "
            "compressed. By default, as the file's name ends; jsonl for standard input.",
            "NAME",
        ),
    ]
    map: Annotated[
        Mapping[str, str | Sequence[str] | None] | None,
        Expected(
            "a dict of columns to a name, a list of names or None",
            in_toml="a table of columns and names",
        ),
        Option(
            "Rename a column; COLUMN= drops it.",
            "COLUMN=NAME",
            in_python="For each column to rename, its name or a list of names. `None` drops the "
            "column.",
            is_repeatable=True,
            parse=_column_renamings,
            example='map = { "Staff no" = "id", Desk = "" }',
        ),
    ]
    columns: Annotated[
        str | Sequence[str] | None,
        Option("The names for a table with no header. An empty name drops its column.", "NAME,..."),
    ]
    sheet: Annotated[str | None, Option("The sheet of a workbook that has several.", "NAME")]
    null: Annotated[
        str | Sequence[str] | None,
        Option("A cell that stands for no value.", "TEXT", is_repeatable=True),
    ]
    verbatim: Annotated[
        str | Sequence[str] | None,
        Option(
            "A column whose cells mean just what they say, such as NULL or an id like 1.0.",
            "COLUMN",
            is_repeatable=True,
        ),
    ]
    trim: Annotated[Flag, Option("Remove the white space around each cell.")]
    header_line: Annotated[
        int | None, Ge(1), Option("The line of a table's header. Those above are skipped.", "N")
    ]
    totals: Annotated[
        Literal["skip", "keep"] | None,
        Option("What to do with rows that look like totals or notes.", "skip|keep"),
    ]
    quotes: Annotated[
        Flag,
        Option("Whether quotes enclose a cell, or are a part of it.", flag="--quotes/--no-quotes"),
    ]
    backslash_escapes: Annotated[
        Flag,
        Option(
            r"Whether to read \t, \n and \N as psql and MySQL do.",
            flag="--backslash-escapes/--no-backslash-escapes",
        ),
    ]
    inclusive_end: Annotated[
        Flag,
        Option(
            "Whether valid_to is the last day or moment on which a record holds.",
            flag="--inclusive-end/--no-inclusive-end",
        ),
    ]
    date_format: Annotated[
        str | None, Option("A table's dates, like DD/MM/YYYY HH:mm or %m/%d/%y.", "PATTERN")
    ]
    century_from: Annotated[
        int | None,
        Expected("a year, like 1930"),
        Option("The earliest year that two digits stand for.", "YEAR"),
    ]
    epoch: Annotated[
        Literal["s", "ms", "us", "ns"] | None,
        Option("The unit of times that are numbers since 1970.", "s|ms|us|ns"),
    ]
    decimal: Annotated[str | None, Option("A table's decimal mark: a point or a comma.", ".|,")]
    encoding: Annotated[
        str | None, Option("The text's encoding, like cp1252. By default, UTF-8.", "NAME")
    ]


class _RejectsOptions(Options, total=False):
    rejects: Annotated[
        FileToWrite,
        Option(
            "Store the sound records, and write the others here with reasons.",
            "FILE",
            in_python="Store the sound records, and write the others to this .jsonl, .csv or .tsv "
            "file. It is replaced after the last commit, so earlier rejects may be the input too.",
        ),
    ]


class FileOptions(ReadingOptions, _RejectsOptions, RunOptions):
    """For `pin`."""


class FeedOptions(ReadingOptions, _RecordOptions, _CascadeOptions, total=False):
    """The options of `sync` that `[feeds.NAME]` can keep."""

    match: Annotated[
        str | Sequence[str] | None,
        Option(
            "The ids are the feed's own: a row joins the element that has its value of this "
            "property. Repeat it for a compound key. The feed remembers it.",
            "PROPERTY",
            is_repeatable=True,
        ),
    ]
    max_ended: Annotated[
        Limit, Option("The most elements that it may end. By default, half of the feed's.", "N")
    ]


class SyncOptions(FeedOptions, FileOptions, total=False):
    as_of: Annotated[
        Time | None, TIME, Option("When the extract was taken. By default, now.", "TIME")
    ]
    since: Annotated[
        Time | None,
        TIME,
        Option(
            "The extract speaks only of valid time from then, as a rolling window does.", "TIME"
        ),
    ]
    batch_size: Annotated[
        _BatchSize, Option("The most elements in a commit. By default, as many as fit.", "N")
    ]


def run_settings(options: RunOptions | WithdrawOptions | PinOptions) -> RunSettings:
    """The options as the core takes them."""
    return RunSettings(
        revive=bool(options.get("revive")),
        patch=bool(options.get("patch")),
        inclusive_end=options.get("inclusive_end"),
        dry_run=bool(options.get("dry_run")),
        defer_graph=bool(options.get("defer_graph")),
        strict=options.get("strict"),
        cascade=bool(options.get("cascade")),
        batch_size=options.get("batch_size", BATCH_ELEMENTS),
        zone=time_zone(options.get("timezone")),
        on_reject=options.get("on_reject"),
        on_progress=options.get("on_progress"),
    )
