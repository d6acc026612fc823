"""`store.pin` and `store.sync`: each input goes to the reader of its format, in one run."""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ....ontology.errors import Fault, InputError, explained, place
from ....ontology.names import folded
from ....pinning.gate.results import PinResult
from ....pinning.ledger.commits import ProvenanceStamp, Source
from ....pinning.ledger.records import Record, Rejection, several
from ....pinning.pinner import Pinner
from ....pinning.read.finding import matching
from ...options.feeds import Feed
from ...options.values import DataFrame, ExtractPart
from ...options.writes import FileOptions, run_settings
from ..transfers import name_of
from .arrow_cells import ArrowTable
from .columns import Columns, is_index, unnamed
from .data_frames import frame_table
from .dates import Dates
from .delimited import DelimitedFile
from .flat_json import FlatJson
from .folders import inputs_at
from .footers import Footers
from .inputs import RDF_FORMATS, Input
from .json_records import JsonDocument, json_lines
from .notation import Notation
from .parquet import parquet_table
from .rdf_records import RdfRecords
from .rejects import JsonRejects, TableRejects, rejects_file
from .rows import Dialect, Line, Rows, TableForm, header_of
from .skipped import Skipped
from .table import TableReader, header_error
from .templates import NOT_A_TABLE, RecordTemplate, TemplatedTable
from .typed_cells import is_empty
from .workbooks import workbook_rows

_FORMATS_WITH_LOOSE_LINES = ("csv", "tsv", "xlsx")
"""The formats that may lack a header, or have lines such as titles and totals."""


def pin_inputs(
    pinner: Pinner,
    given: Sequence[ExtractPart],
    options: FileOptions,
    provenance: ProvenanceStamp,
    feed: Feed | None = None,
) -> PinResult:
    """Pin the inputs as one run. The files, with their hashes, lead the provenance's sources."""
    paths = [each for each in given if isinstance(each, str | os.PathLike)]
    frames = [each for each in given if isinstance(each, DataFrame)]
    in_memory = [each for each in given if not isinstance(each, str | os.PathLike | DataFrame)]
    files = [
        file
        for path in dict.fromkeys(paths)
        for file in inputs_at(path, options.get("format"), options.get("encoding"))
    ]
    source = RecordSource(pinner, options, feed)
    by_name = {file.name: file for file in files}

    def source_of(name: str) -> Source | None:
        return by_name[name].source if name in by_name else None

    settings = replace(run_settings(options), feed=feed and feed.settings, source_of=source_of)
    if options.get("patch") is None:
        settings = replace(settings, lacks_column=source.lacks_column)
    with ExitStack() as stack:
        if path := options.get("rejects"):
            if in_memory and Path(name_of(path)).suffix.lower() in (".csv", ".tsv"):
                raise InputError(
                    f"{name_of(path)}: only a table's rejects can be a table.",
                    hint="End the name in .jsonl.",
                    code="bad-rejects",
                )
            rejects = source.rejects = stack.enter_context(
                rejects_file(path, files, options.get("decimal"), settings.dry_run)
            )

            def on_reject(rejection: Rejection) -> None:
                rejects.write(rejection)
                if also := options.get("on_reject"):
                    also(rejection)

            settings = replace(settings, on_reject=on_reject)
        result = pinner.pin(
            stack.enter_context(closing(source.records(files, frames, in_memory))),
            settings,
            lambda: provenance.with_sources(first=(file.source for file in files)),
        )
    return result.model_copy(update={"warnings": (*source.remarks, *result.warnings)})


class RecordSource:
    """Turns the inputs of one run into records, and collects the warnings in `remarks`."""

    def __init__(self, pinner: Pinner, options: FileOptions, feed: Feed | None) -> None:
        self.remarks: list[Fault] = []
        self._properties_by_table: dict[str | None, set[str]] = {}
        self.rejects: JsonRejects | TableRejects | None = None
        self._ledger = pinner.ledger
        self._vocabulary = vocabulary = pinner.drafter.vocabulary
        self._options = options
        self._templates = (
            [RecordTemplate(table, feed.settings.name, vocabulary) for table in feed.records]
            if feed
            else []
        )
        names = _column_names(options.get("columns"))
        if names and options.get("header_line"):
            raise InputError(
                "--columns is for a table with no header, and --header-line says that it has one.",
                hint="Leave out one of them.",
                code="bad-option",
            )
        self._dialect = Dialect(
            header_of(names) if names else None,
            options.get("header_line"),
            options.get("sheet"),
            options.get("quotes"),
            options.get("backslash_escapes"),
        )
        nameless = {unnamed(at): None for at, name in enumerate(names) if not name.strip()}
        self._columns = Columns(
            vocabulary,
            options.get("type"),
            {**nameless, **(options.get("map") or {})},
            Skipped(),
            is_patch=bool(options.get("patch")),
            also_known=[column for template in self._templates for column in template.columns],
        )
        self._notation = Notation(
            Dates(options.get("date_format"), options.get("century_from"), options.get("epoch")),
            options.get("decimal"),
            frozenset(text.strip() for text in several(options.get("null"))),
            frozenset(map(folded, several(options.get("verbatim")))),
            is_padded=bool(options.get("trim")),
        )
        try:
            vocabulary.layout(options.get("type"))
        except ValueError as error:
            reason = explained(error, "--type")
            raise InputError(reason.problem, hint=reason.hint, code="bad-option") from error

    def records(
        self,
        files: Sequence[Input],
        frames: Sequence[DataFrame],
        in_memory: Sequence[Iterable[Record]],
    ) -> Generator[Record]:
        if self._templates and (in_memory or any(f.format in RDF_FORMATS for f in files)):
            raise InputError(NOT_A_TABLE.problem, hint=NOT_A_TABLE.hint, code=NOT_A_TABLE.code)
        self._check_header_can_be_given({file.format for file in files})
        for records in in_memory:
            yield from records
        for number, frame in enumerate(frames, 1):
            name = "<frame>" if len(frames) == 1 else f"<frame {number}>"
            with frame_table(frame, name, self._columns.recognises) as table:
                yield from self._records_of(name, "frame", _numbered(table), {})
        in_json = replace(self._notation, has_own_null=True)
        json = FlatJson(
            partial(self._table, notation=in_json, may_lack_columns=True),
            self._columns.type,
            in_json,
            wants_only_rows=bool(self._templates),
            expects_rows=any(file.partition for file in files)
            or any(self._options.get(name) for name in ("date_format", "epoch", "null", "trim")),
        )
        with closing(RdfRecords(self._vocabulary.catalog)) as rdf:
            for file in files:
                if file.format in RDF_FORMATS:
                    rdf.add(file)
                elif file.format in ("jsonl", "json"):
                    with file.text() as text:
                        read = json_lines if file.format == "jsonl" else JsonDocument
                        yield from json.records(read(text), file.partition)
                else:
                    yield from self._table_file(file)
            json.check_columns_were_given()
            yield from rdf
            self.remarks += rdf.remarks()
        self.remarks += [*self._columns.unused_renamings(), *self._columns.skipped.warnings()]

    def lacks_column(self, name: str | None, iri: str) -> bool:
        """True if the input of that name is a table, and has no column for the property."""
        return name in self._properties_by_table and iri not in self._properties_by_table[name]

    def _check_header_can_be_given(self, formats: set[str]) -> None:
        if self._dialect.header and formats.isdisjoint(_FORMATS_WITH_LOOSE_LINES):
            raise InputError(
                "--columns is for CSV or a workbook with no header, and this input has its names.",
                hint="Rename its columns with --map.",
                code="bad-columns",
            )

    def _table_file(self, file: Input) -> Iterator[Record]:
        columns, dialect = self._columns, self._dialect
        with ExitStack() as stack:
            if file.format == "parquet":
                rows = _numbered(stack.enter_context(parquet_table(file, columns.recognises)))
            elif file.format == "xlsx":
                rows = stack.enter_context(workbook_rows(file, columns, dialect))
            else:
                text = stack.enter_context(file.text(newline=""))
                rows = DelimitedFile(text, file.format, columns, dialect).rows()
            yield from self._records_of(file.name, file.format, rows, file.partition)

    def _records_of(
        self, name: str, format: str, rows: Rows, constants: Mapping[str, str | None]
    ) -> Iterator[Record]:
        if not rows.form.header:
            return
        is_loose = format in _FORMATS_WITH_LOOSE_LINES
        notation = replace(
            self._notation,
            has_own_null=not is_loose,
            has_formats=format == "xlsx",
            has_semicolons=rows.form.separator == ";",
        )
        if is_loose and not constants:  # A program wrote a part file, so it has no footers.
            footers = Footers(
                name,
                len(rows.form.header),
                notation,
                self._columns.skipped,
                lambda line: self._names_stored_element(table, line),
                self._options.get("totals"),
            )
            rows = rows._replace(lines=footers.removed_from(rows.lines))
        form, header_line, lines = rows.led_by(constants)
        if self.rejects:
            self.rejects.begin_table(name, form)
        table = self._table(name, form.header, notation)
        if table.complaints:
            raise header_error(place(name, header_line), table.complaints)
        if isinstance(table, TableReader):
            self._properties_by_table[name] = table.property_iris
        for line in lines:
            yield from table.records(line.cleaned(notation))

    def _table(
        self, name: str, header: Sequence[str], notation: Notation, may_lack_columns: bool = False
    ) -> TableReader | TemplatedTable:
        if not self._templates:
            return TableReader(self._columns, notation, header, name)
        return TemplatedTable(
            self._templates, self._columns, notation, header, name, may_lack_columns
        )

    def _names_stored_element(self, table: TableReader | TemplatedTable, line: Line) -> bool:
        """True if the line names a stored element, by its id or by all its participants.

        A record that the templates would also make of an empty line does not count.
        """
        constant = [made.record for made in table.records(line._replace(cells=[]))]
        made = (each.record for each in table.records(line.cleaned(self._notation)))
        return any(self._is_stored(record) for record in made if record and record not in constant)

    def _is_stored(self, record: Mapping[str, Any]) -> bool:
        ledger = self._ledger
        with suppress(ValueError):
            roles = self._vocabulary.layout(record["type"]).roles
            references = (
                [(f"{record['type']}/{record['id']}", None)]
                if "id" in record
                else [(str(name), roles[role]) for role, name in record.get("roles", {}).items()]
            )
            found = [matching(ledger, ledger.references.readings(*each)) for each in references]
            return bool(found) and all(
                any(history[-1].operation != "retract" for history in histories)
                for histories in found
            )
        return False


def _column_names(given: str | Sequence[str] | None) -> list[str]:
    return given.split(",") if isinstance(given, str) else list(given or ())


def _numbered(table: ArrowTable) -> Rows:
    places = [at for at, column in enumerate(table.header) if not is_index(column)]
    lines = (
        Line(number, cells)
        for number, cells in enumerate(table.rows, 1)
        if not all(is_empty(cells[at]) for at in places)
    )
    return Rows(TableForm(table.header), None, lines)
