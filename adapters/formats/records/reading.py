"""`store.pin` and `store.sync`: inputs of any format, as one run."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from ....ontology.errors import Fault, InputError, explained
from ....pinning.intake.vocabulary import Vocabulary
from ....pinning.model.commits import ProvenanceStamp
from ....pinning.model.records import Record, Rejection
from ....pinning.write.pinner import Pinner
from ....pinning.write.results import PinResult
from ...feeds import Feed
from ...options import DataFrame, FileOptions, run_settings
from .arrow_cells import ArrowTable
from .cells import Notation
from .columns import Columns, Table, is_index
from .data_frames import frame_table
from .delimited import DelimitedFile
from .inputs import RDF_FORMATS, TABLE_FORMATS, Input
from .json_records import JsonDocument, json_lines
from .parquet import parquet_table
from .rdf_records import RdfRecords
from .rejects import JsonRejects, TableForm, TableRejects, rejects_file
from .templates import RecordTemplate, TemplatedTable
from .typed_cells import is_empty

Given: TypeAlias = str | os.PathLike[str] | DataFrame | Iterable[Record]


def pin_inputs(
    pinner: Pinner,
    given: Sequence[Given],
    options: FileOptions,
    provenance: ProvenanceStamp,
    feed: Feed | None = None,
) -> PinResult:
    """The files, with their hashes, become the first of the provenance's sources."""
    paths = [each for each in given if isinstance(each, str | os.PathLike)]
    frames = [each for each in given if isinstance(each, DataFrame)]
    in_memory = [each for each in given if not isinstance(each, str | os.PathLike | DataFrame)]
    files = [
        Input(path, options.get("format"), options.get("encoding")) for path in dict.fromkeys(paths)
    ]
    reading = _Reading(pinner.drafter.vocabulary, files, options, feed)
    settings = replace(run_settings(options), feed=feed and feed.settings)
    with ExitStack() as stack:
        if path := options.get("rejects"):
            if in_memory and Path(path).suffix.lower() in (".csv", ".tsv"):
                raise InputError(
                    f"{path}: only a table's rejects can be a table.",
                    hint="End the name in .jsonl.",
                )
            rejects = reading.rejects = stack.enter_context(
                rejects_file(Path(path), files, options.get("decimal"), settings.dry_run)
            )

            def on_reject(rejection: Rejection) -> None:
                rejects.write(rejection)
                if also := options.get("on_reject"):
                    also(rejection)

            settings = replace(settings, on_reject=on_reject)
        result = pinner.pin(
            stack.enter_context(closing(reading.records(frames, in_memory))),
            settings,
            lambda: provenance.with_sources(first=(file.source for file in files)),
        )
    return result.model_copy(update={"warnings": (*reading.remarks, *result.warnings)})


class _Reading:
    def __init__(
        self,
        vocabulary: Vocabulary,
        files: Sequence[Input],
        options: FileOptions,
        feed: Feed | None,
    ) -> None:
        self.remarks: list[Fault] = [*feed.warnings] if feed else []
        self.rejects: JsonRejects | TableRejects | None = None
        self._catalog = vocabulary.catalog
        self._files = files
        self._type = options.get("type")
        self._templates = (
            [RecordTemplate(table, feed.settings.name, vocabulary) for table in feed.records]
            if feed
            else []
        )
        self._columns = Columns(
            vocabulary,
            self._type,
            options.get("map") or {},
            is_patch=bool(options.get("patch")),
            also_known=[column for template in self._templates for column in template.columns],
        )
        self._notation = Notation(options.get("date_format"), options.get("decimal"))
        self._notation.check()
        try:
            vocabulary.layout(self._type)
        except ValueError as error:
            reason = explained(error, "--type")
            raise InputError(reason.problem, hint=reason.hint) from error

    def records(
        self, frames: Sequence[DataFrame], in_memory: Sequence[Iterable[Record]]
    ) -> Generator[Record]:
        if self._templates and (
            in_memory or any(f.format not in TABLE_FORMATS for f in self._files)
        ):
            raise InputError(
                "this feed makes its records from a table's rows, and an input is not a table.",
                hint=f"Give files of these formats: {', '.join(TABLE_FORMATS)}.",
            )
        for records in in_memory:
            yield from records
        for number, frame in enumerate(frames, 1):
            name = "<frame>" if len(frames) == 1 else f"<frame {number}>"
            with frame_table(frame, name, self._columns.recognises) as table:
                yield from self._arrow(name, table)
        with closing(RdfRecords(self._catalog)) as rdf:
            for file in self._files:
                if file.format in RDF_FORMATS:
                    rdf.add(file)
                elif file.format == "parquet":
                    with parquet_table(file, self._columns.recognises) as table:
                        yield from self._arrow(file.name, table)
                elif file.format in ("csv", "tsv"):
                    yield from self._delimited(file)
                else:
                    with file.text() as text:
                        read = json_lines if file.format == "jsonl" else JsonDocument
                        yield from read(text, self._type)
            yield from rdf
            self.remarks += [*rdf.remarks(), *self._columns.remarks()]

    def _delimited(self, file: Input) -> Iterator[Record]:
        with file.text(newline="") as text:
            rows = DelimitedFile(text, file.format, self._columns)
            if rows.header:
                form = TableForm(rows.header, rows.separator, text.has_mark)
                table = self._table(file.name, form, rows.header_line)
                if rows.has_title:
                    remark = "this is taken for the header. The lines above it are passed over."
                    self.remarks.append(Fault(remark, file.name, rows.header_line))
                for number, cells, problem in rows:
                    yield from table.records(cells, number, problem)

    def _arrow(self, name: str, source: ArrowTable) -> Iterator[Record]:
        table = self._table(name, TableForm(source.header), None)
        places = [at for at, column in enumerate(source.header) if not is_index(column)]
        for number, cells in enumerate(source.rows, 1):
            if not all(is_empty(cells[at]) for at in places):
                yield from table.records(cells, number)

    def _table(self, name: str, form: TableForm, line: int | None) -> Table | TemplatedTable:
        if self.rejects:
            self.rejects.begin_table(name, form)
        notation = replace(self._notation, has_semicolons=form.separator == ";")
        if self._templates:
            return TemplatedTable(self._templates, self._columns, notation, form.header, name, line)
        return Table(self._columns, notation, form.header, name, line)
