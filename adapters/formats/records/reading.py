"""`store.pin`: files of any format, as one run."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....ontology.errors import Fault, InputError
from ....pinning.model.commits import Source
from ....pinning.model.records import Incoming, Rejection
from ....pinning.store import RunOptions, Store
from ....pinning.write.run import PinResult
from .cells import Notation
from .columns import Columns, Table
from .delimited import DelimitedFile
from .inputs import RDF_FORMATS, Input
from .json_records import JsonDocument, json_lines
from .options import FileOptions
from .parquet import parquet_rows
from .rdf_records import RdfRecords
from .rejects import JsonRejects, TableForm, TableRejects, rejects_file


def pin_files(
    store: Store, files: Sequence[str | os.PathLike[str]], options: FileOptions
) -> PinResult:
    inputs = [
        Input(file, options.get("format"), options.get("encoding")) for file in dict.fromkeys(files)
    ]
    reading = _Reading(store, inputs, options)
    # A wrong agent or source is better found before a long read than after it.
    other_sources = store.stamp("pin", options).sources

    def sources() -> Iterator[Source]:
        yield from (file.source for file in inputs)
        yield from other_sources

    own_keys = FileOptions.__annotations__.keys() - RunOptions.__annotations__.keys()
    run: dict[str, Any] = {key: value for key, value in options.items() if key not in own_keys}
    run["sources"] = sources()
    with ExitStack() as stack:
        if path := options.get("rejects"):
            is_dry_run = options.get("dry_run", False)
            rejects = reading.rejects = stack.enter_context(
                rejects_file(Path(path), inputs, options.get("decimal"), is_dry_run)
            )

            def on_reject(rejection: Rejection) -> None:
                rejects.write(rejection)
                if also := options.get("on_reject"):
                    also(rejection)

            run["on_reject"] = on_reject
        result = store.pin_graph(stack.enter_context(closing(reading.records())), **run)
    return result.model_copy(update={"warnings": (*reading.remarks, *result.warnings)})


class _Reading:
    def __init__(self, store: Store, inputs: Sequence[Input], options: FileOptions) -> None:
        self.remarks: list[Fault] = []
        self.rejects: JsonRejects | TableRejects | None = None
        self._catalog = store.catalog
        self._inputs = inputs
        self._type = options.get("type")
        self._columns = Columns(store, self._type, options.get("map") or {})
        self._notation = Notation(options.get("date_format"), options.get("decimal"))
        self._notation.check()
        try:
            store.drafter.vocabulary.layout(self._type)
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
