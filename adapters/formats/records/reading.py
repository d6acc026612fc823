"""`store.pin`: files of any format, as one run."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from ....ontology.errors import Fault, InputError
from ....pinning.intake.vocabulary import Vocabulary
from ....pinning.model.commits import ProvenanceStamp
from ....pinning.model.records import Incoming, Rejection
from ....pinning.write.pinner import Pinner
from ....pinning.write.results import PinResult
from ...options import FileOptions, run_settings
from .cells import Notation
from .columns import Columns, Table
from .delimited import DelimitedFile
from .inputs import RDF_FORMATS, Input
from .json_records import JsonDocument, json_lines
from .parquet import parquet_rows
from .rdf_records import RdfRecords
from .rejects import JsonRejects, TableForm, TableRejects, rejects_file


def pin_files(
    pinner: Pinner,
    files: Sequence[str | os.PathLike[str]],
    options: FileOptions,
    provenance: ProvenanceStamp,
) -> PinResult:
    """The files, with their hashes, become the first of the provenance's sources."""
    inputs = [
        Input(file, options.get("format"), options.get("encoding")) for file in dict.fromkeys(files)
    ]
    reading = _Reading(pinner.drafter.vocabulary, inputs, options)
    settings = run_settings(options)
    with ExitStack() as stack:
        if path := options.get("rejects"):
            rejects = reading.rejects = stack.enter_context(
                rejects_file(Path(path), inputs, options.get("decimal"), settings.dry_run)
            )

            def on_reject(rejection: Rejection) -> None:
                rejects.write(rejection)
                if also := options.get("on_reject"):
                    also(rejection)

            settings = replace(settings, on_reject=on_reject)
        result = pinner.pin(
            stack.enter_context(closing(reading.records())),
            settings,
            lambda: provenance.with_sources(first=(file.source for file in inputs)),
        )
    return result.model_copy(update={"warnings": (*reading.remarks, *result.warnings)})


class _Reading:
    def __init__(
        self, vocabulary: Vocabulary, inputs: Sequence[Input], options: FileOptions
    ) -> None:
        self.remarks: list[Fault] = []
        self.rejects: JsonRejects | TableRejects | None = None
        self._catalog = vocabulary.catalog
        self._inputs = inputs
        self._type = options.get("type")
        self._columns = Columns(vocabulary, self._type, options.get("map") or {})
        self._notation = Notation(options.get("date_format"), options.get("decimal"))
        self._notation.check()
        try:
            vocabulary.layout(self._type)
        except ValueError as error:
            raise InputError(f"--type: {error}") from error

    def records(self) -> Generator[Incoming]:
        with closing(RdfRecords(self._catalog)) as rdf:
            for file in self._inputs:
                if file.format in RDF_FORMATS:
                    rdf.add(file)
                elif file.format == "parquet":
                    yield from self._parquet(file)
                elif file.format in ("csv", "tsv"):
                    yield from self._delimited(file)
                else:
                    with file.text() as text:
                        read = json_lines if file.format == "jsonl" else JsonDocument
                        yield from read(text, self._type)
            yield from rdf
            self.remarks += [*rdf.remarks(), *self._columns.remarks()]

    def _delimited(self, file: Input) -> Iterator[Incoming]:
        with file.text(newline="") as text:
            rows = DelimitedFile(text, file.format, self._columns)
            if rows.header:
                form = TableForm(rows.header, rows.separator, text.has_mark)
                table = self._table(file, form, rows.header_line)
                if rows.has_title:
                    remark = "this is taken for the header. The lines above it are passed over."
                    self.remarks.append(Fault(remark, file.name, rows.header_line))
                for number, cells, problem in rows:
                    yield table.incoming(cells, number, problem)

    def _parquet(self, file: Input) -> Iterator[Incoming]:
        with parquet_rows(file) as (header, rows):
            table = self._table(file, TableForm(header), None)
            for number, cells in enumerate(rows, 1):
                if any(cell not in (None, "", []) for cell in cells):
                    yield table.incoming(cells, number)

    def _table(self, file: Input, form: TableForm, line: int | None) -> Table:
        if self.rejects:
            self.rejects.begin_table(file.name, form)
        notation = replace(self._notation, has_semicolons=form.separator == ";")
        return Table(self._columns, notation, form.header, file.name, line)
