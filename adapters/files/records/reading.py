"""`store.pin` and `store.sync`: inputs of any format, as one run."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from ....ontology.errors import InputError
from ....pinning.gate.results import PinResult
from ....pinning.ledger.commits import ProvenanceStamp
from ....pinning.ledger.records import Rejection
from ....pinning.pinner import Pinner
from ...options.feeds import Feed
from ...options.values import DataFrame, ExtractPart
from ...options.writes import FileOptions, run_settings
from .folders import inputs_at
from .record_source import RecordSource
from .rejects import rejects_file


def pin_inputs(
    pinner: Pinner,
    given: Sequence[ExtractPart],
    options: FileOptions,
    provenance: ProvenanceStamp,
    feed: Feed | None = None,
) -> PinResult:
    """The files, with their hashes, become the first of the provenance's sources."""
    paths = [each for each in given if isinstance(each, str | os.PathLike)]
    frames = [each for each in given if isinstance(each, DataFrame)]
    in_memory = [each for each in given if not isinstance(each, str | os.PathLike | DataFrame)]
    files = [
        file
        for path in dict.fromkeys(paths)
        for file in inputs_at(path, options.get("format"), options.get("encoding"))
    ]
    source = RecordSource(pinner, options, feed)
    settings = replace(run_settings(options), feed=feed and feed.settings)
    with ExitStack() as stack:
        if path := options.get("rejects"):
            if in_memory and Path(path).suffix.lower() in (".csv", ".tsv"):
                raise InputError(
                    f"{path}: only a table's rejects can be a table.",
                    hint="End the name in .jsonl.",
                    code="bad-rejects",
                )
            rejects = source.rejects = stack.enter_context(
                rejects_file(Path(path), files, options.get("decimal"), settings.dry_run)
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
