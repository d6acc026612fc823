"""`store.pin`: files of any format, as one run."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from ...ontology.errors import Fault
from ...pinning.pinner import PinResult
from ...pinning.provenance import Source
from ...pinning.records import Incoming
from ...pinning.store import RunOptions, Store
from .inputs import RDF_FORMATS, Input
from .options import FileOptions
from .json_records import JsonDocument, json_lines


def pin_files(
    store: Store, files: Sequence[str | os.PathLike[str]], options: FileOptions
) -> PinResult:
    inputs = [Input(file, options.get("format"), options.get("encoding")) for file in files]
    remarks: list[Fault] = []

    def sources() -> Iterator[Source | str]:
        yield from (file.source for file in inputs)
        yield from options.get("sources", ())

    def records() -> Generator[Incoming]:
        from .rdf_records import RdfRecords

        with closing(RdfRecords(store.catalog)) as rdf:
            for file in inputs:
                if file.format in RDF_FORMATS:
                    rdf.add(file)
                else:
                    with file.text() as text:
                        read = json_lines if file.format == "jsonl" else JsonDocument
                        yield from read(text, options.get("type"))
            yield from rdf
            remarks.extend(rdf.remarks())

    run = {key: value for key, value in options.items() if key in RunOptions.__annotations__}
    result = store.pin_graph(records(), **{**run, "sources": sources()})
    return result.model_copy(update={"warnings": (*remarks, *result.warnings)})
