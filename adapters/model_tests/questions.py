"""Asks a competency question, and compares its answer with the rows that are expected."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

from ...ontology.errors import InputError, OntopinError
from ...ontology.instants import read_instant, shortest_instant_text
from ...ontology.literals import INSTANTS, canonical
from ...ontology.names import counted, quoted
from ...ontology.terms import Literal, Term
from ...ontology.vocabulary import XSD
from ...pinning.read.display_names import DisplayNames
from ..api import PinStore, ledger_of
from ..files.records.delimited import unguarded
from ..options.reads import SparqlOptions
from ..sparql.results import QueryResult

_OPTIONS_LINE = re.compile(r"^[ \t]*#[ \t]*(--[a-z].*)", re.MULTILINE)
_OPTION = re.compile(r"\s*--(?:(all-time)|(valid-at|from|to|every)[ =]+(\S+))\s*")
_INTERVAL = ("valid_from", "valid_to")
_MOST_ROWS = 20


class _Table(NamedTuple):
    columns: list[str]
    rows: list[dict[str, str]]


def ask(store: PinStore, file: Path) -> tuple[bool, str]:
    """Whether the answer is right, and a message that shows what differs."""
    if file.suffix != ".rq":
        return False, "a question is a NAME.rq, and only a NAME.csv goes with it."
    query, answer = _text_of(file), file.with_suffix(".csv")
    options = _options_in(query)
    expected = _table_in(answer) if answer.exists() else None
    result = store.sparql(query, **options)
    if result.form == "triples":
        return False, "a question must be an ASK or a SELECT."
    if expected is None:
        if result.form == "boolean":
            return result.boolean, f"the answer is {str(result.boolean).lower()}."
        shown = _Cells(store, result.rows).shown_rows(result.variables, result.rows)
        lines = [_line(result.variables), *map(_line, shown[:_MOST_ROWS])]
        return False, "\n".join([f"there is no {answer.name}. The answer starts:", *lines])
    columns, rows = _answer(store, query, result, expected)
    if sorted(columns) != sorted(expected.columns):
        return False, (
            f"{answer.name} has the columns {_line(expected.columns)}, "
            f"and the answer has {_line(columns) or 'none, as an ASK needs no such file'}."
        )
    return _compared(_Cells(store, rows), expected, rows)


def _answer(
    store: PinStore, query: str, result: QueryResult, expected: _Table
) -> tuple[list[str], list[dict[str, Term]]]:
    """The columns and rows. If only columns of time are lacking, it is asked over time."""
    lacking = set(expected.columns) - set(result.variables)
    if lacking == set(_INTERVAL) and not _options_in(query):
        result = store.sparql(query, all_time=True)
    elif lacking == {"valid_at"} and result.form == "rows" and not _options_in(query):
        times = sorted({read_instant(row["valid_at"]) for row in expected.rows})
        return [*result.variables, "valid_at"], [
            row | {"valid_at": Literal(time.isoformat(), XSD.dateTime)}
            for time in times
            for row in store.sparql(query, valid_at=time).rows
        ]
    return list(result.variables), result.rows if result.form == "rows" else []


def _compared(cells: "_Cells", expected: _Table, rows: list[dict[str, Term]]) -> tuple[bool, str]:
    columns = expected.columns
    given = Counter(cells.shown_rows(columns, rows))
    wanted = Counter(tuple(cells.meant(c, row[c]) for c in columns) for row in expected.rows)
    if given == wanted:
        return True, counted(len(rows), "row")
    lines = [f"the rows differ in {_line(columns)}."]
    for label, surplus in ("missing:   ", wanted - given), ("unexpected:", given - wanted):
        lines += (f"{label} {_line(row)}" for row in sorted(surplus.elements())[:_MOST_ROWS])
        if surplus.total() > _MOST_ROWS:
            lines.append(f"and {surplus.total() - _MOST_ROWS:,} more")
    return False, "\n".join(lines)


class _Cells:
    """Gives each value one spelling, so that `1.50` is 1.5 and `Person/dana` is her IRI."""

    def __init__(self, store: PinStore, rows: list[dict[str, Term]]) -> None:
        self._store = store
        self._names = DisplayNames(ledger_of(store))
        self._values: dict[str, dict[str, Term]] = {}
        self._datatypes: dict[str, set[str]] = {}
        for row in rows:
            for column, term in row.items():
                self._values.setdefault(column, {})[self._shown(term)] = term
                if isinstance(term, Literal):
                    self._datatypes.setdefault(column, set()).add(term.datatype)

    def shown_rows(
        self, columns: Iterable[str], rows: list[dict[str, Term]]
    ) -> list[tuple[str, ...]]:
        return [tuple(self._shown(row[c]) if c in row else "" for c in columns) for row in rows]

    def meant(self, column: str, text: str) -> str:
        """An expected cell, spelt as the answer's value that it stands for, if there is one."""
        values = self._values.get(column, {})
        if not text or (column in _INTERVAL and text == "..."):
            return ""
        if text in values:
            return text
        for term in self._readings(column, text):
            found = values.get(shown := self._shown(term))
            # Text in the answer must be matched to the letter.
            if found and (isinstance(found, str) or found.datatype != XSD.string):
                return shown
        return text

    def _readings(self, column: str, text: str) -> Iterator[Term]:
        yield from (Literal(text, datatype) for datatype in sorted(self._datatypes.get(column, ())))
        yield self._store.catalog.expand(text.removeprefix("<").removesuffix(">"))
        with suppress(OntopinError):
            yield from (version.ontology_iri for version in self._store.history(text))

    def _shown(self, term: Term) -> str:
        if isinstance(term, Literal):
            with suppress(ValueError):
                if term.datatype in INSTANTS:
                    return shortest_instant_text(read_instant(term.lexical))
                return canonical(term).lexical
            return term.lexical
        if (name := self._names(term)) != term:
            return name
        prefixes = self._store.catalog.prefixes.items()
        short = (f"{p}:{term.removeprefix(iri)}" for p, iri in prefixes if term.startswith(iri))
        return min(short, key=len, default=term)


def _options_in(query: str) -> SparqlOptions:
    """The options in comments such as `# --valid-at 2021-06-01`."""
    options: dict[str, object] = {}
    for line in _OPTIONS_LINE.findall(query):
        if _OPTION.sub("", line):
            raise InputError(
                f"the options {quoted(line.strip())} cannot be read.",
                hint="Choose from --valid-at TIME, --all-time, --from TIME, --to TIME and "
                "--every year, month or day.",
            )
        for switch, name, value in _OPTION.findall(line):
            options[(switch or name).replace("-", "_").replace("from", "from_")] = value or True
    return cast(SparqlOptions, options)


def _text_of(file: Path) -> str:
    try:
        return file.read_bytes().decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{file}: this is not UTF-8.", hint="Save it as UTF-8.") from error


def _table_in(file: Path) -> _Table:
    reader = csv.reader(io.StringIO(_text_of(file), newline=""), strict=True)
    try:
        columns = [name.strip().removeprefix("?") for name in next(reader, ())]
        rows = [dict(zip(columns, map(unguarded, cells), strict=True)) for cells in reader if cells]
    except (csv.Error, ValueError) as error:
        raise InputError(
            f"{file}:{reader.line_num}: this row does not have one cell for each column.",
            hint="Put commas between cells, and double quotes around a cell that has one.",
        ) from error
    return _Table(columns, rows)


def _line(cells: Iterable[str]) -> str:
    output = io.StringIO()
    csv.writer(output).writerow(cells)
    return output.getvalue().removesuffix("\r\n")
