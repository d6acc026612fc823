"""`store.repair`: records from a store that deduplicated on a normalised hash."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, Unpack

from ..ontology.errors import InputError, explained
from ..pinning.model.commits import ProvenanceStamp
from ..pinning.read.ledger import Ledger, Time, bad_argument
from ..pinning.repair import texts
from ..pinning.repair.adopting import Adoption
from ..pinning.repair.input import read_wording
from ..pinning.repair.legacy import REPAIR_IRI, Wording
from ..pinning.repair.plans import Application, Tally, audit, plan_header, planned_groups
from ..pinning.repair.reports import Audit, Match, PinnedText, RepairResult, Resolution, UndoResult
from ..pinning.repair.undoing import Undoing
from ..pinning.write.pinner import Pinner
from ..pinning.write.results import PinResult
from .arguments import checked
from .formats.records.inputs import Input
from .formats.records.json_records import JsonDocument, json_lines
from .formats.repair_plan import read_groups, read_header, write_plan
from .options import Attribution, source_of, time_zone

__all__ = ["Audit", "Match", "PinnedText", "Repair", "RepairResult", "Resolution", "UndoResult"]

File: TypeAlias = str | os.PathLike[str]

_LISTED = 20


class Repair:
    """`limit` bounds each list in a report; the counts are always whole."""

    def __init__(
        self, pinner: Pinner, stamp: Callable[[str, Attribution], ProvenanceStamp]
    ) -> None:
        self._pinner = pinner
        self._stamp = stamp

    @checked
    def adopt(
        self,
        records: File | Iterable[Mapping[str, Any]],
        *,
        format: str = "jsonl",
        encoding: str | None = None,
        timezone: tzinfo | str | None = None,
        **attribution: Unpack[Attribution],
    ) -> PinResult:
        """Pin legacy records from a file, `-` or dicts. If one is refused, none is stored."""
        adoption = Adoption(self._pinner, time_zone(timezone))
        provenance = self._stamp("repair adopt", attribution)
        if not isinstance(records, str | os.PathLike):
            return adoption.run(records, lambda: provenance)
        file = Input(records, format, encoding)  # pyright: ignore[reportUnknownArgumentType]
        if file.format not in ("jsonl", "json"):
            raise InputError(f"{file.name}: legacy records are read from jsonl or json.")
        with file.text() as text:
            lines = (json_lines if file.format == "jsonl" else JsonDocument)(text)
            return adoption.run(lines, lambda: provenance.with_sources(first=[file.source]))

    @checked
    def audit(self, *, limit: int = _LISTED) -> Audit:
        """Class each group of records by what its originals prove."""
        return audit(self._ledger(), limit)

    @checked
    def plan(self, file: File, *, limit: int = _LISTED) -> RepairResult:
        """Write a plan to review, and change nothing in the store."""
        header, tally = plan_header(self._ledger()), Tally(limit)
        write_plan(Path(file), header, planned_groups(self._pinner, header, tally))
        return tally.result(header.iri)

    @checked
    def apply(
        self, file: File, *, limit: int = _LISTED, **attribution: Unpack[Attribution]
    ) -> RepairResult:
        """Carry out a plan, or the rest of it. A stale one is a `ConflictError`."""
        path = Path(file)
        header = read_header(path)
        provenance = self._stamp("repair apply", attribution).with_sources(
            first=[source_of(header.iri)]
        )
        application = Application(self._pinner, header, str(path))
        return application.run(partial(read_groups, path), provenance, limit)

    @checked
    def undo(
        self, plan: File, *, limit: int = _LISTED, **attribution: Unpack[Attribution]
    ) -> UndoResult:
        """Take back a plan, named by its file or its IRI. Later writes and withdrawals stay."""
        iri = str(plan) if str(plan).startswith(REPAIR_IRI) else read_header(Path(plan)).iri
        provenance = self._stamp("repair undo", attribution).with_sources(first=[source_of(iri)])
        return Undoing(self._pinner, iri).run(provenance, limit)

    @checked
    def resolve(self, reference: str) -> Resolution:
        """The records that an old id or hash stands for, and their successors."""
        return texts.resolve(self._ledger(), reference)

    @checked
    def pin_text(
        self,
        text: str,
        *,
        fields: Sequence[str] = (),
        producer: str | None = None,
        source: str | None = None,
        time: Time | None = None,
        revive: bool = False,
        **attribution: Unpack[Attribution],
    ) -> PinnedText:
        """Pin new text under its exact identity, unless the very same is there already."""
        wording = _wording(text, fields=fields, producer=producer, source=source, time=time)
        provenance = self._stamp("repair pin-text", attribution)
        return texts.pin_text(self._pinner, wording, revive, provenance)

    @checked
    def near_duplicates(self, text: str, *, fields: Sequence[str] = ()) -> list[Match]:
        """The records and texts that equal this one but for case and spacing, or wholly."""
        return texts.near_duplicates(self._ledger(), _wording(text, fields=fields))

    def _ledger(self) -> Ledger:
        self._pinner.ledger.head()
        return self._pinner.ledger


def _wording(text: str, **more: object) -> Wording:
    try:
        wording = read_wording({"text": text, **more}, None)
    except ValueError as error:
        raise bad_argument(explained(error)) from error
    if wording.text is None:
        raise InputError("text: there is none.", hint="Give a string.")
    return wording
