"""`store.repair`: records from a store that deduplicated on a normalised hash."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Unpack

from ...ontology.errors import InputError, explained
from ...pinning.gate.results import PinResult
from ...pinning.ledger.commits import ProvenanceStamp
from ...pinning.legacy import texts
from ...pinning.legacy.adopting import LegacyAdoption, read_text_values
from ...pinning.legacy.legacy import REPAIR_IRI, TextValues
from ...pinning.legacy.plans import Application, RepairTally, audit, plan_header, planned_groups
from ...pinning.legacy.reports import Audit, Match, PinnedText, RepairResult, Resolution, UndoResult
from ...pinning.legacy.undoing import Undoing
from ...pinning.pinner import Pinner
from ...pinning.read.ledger import Ledger, Time, bad_argument
from ..files.records.inputs import Input
from ..files.records.json_records import JsonDocument, json_lines
from ..files.repair_plan import read_groups, read_header, write_plan
from ..options.calls import checked
from ..options.values import RECORDS, Count, FilePath, Flag, Reference, source_of, time_zone
from ..options.writes import Attribution

__all__ = ["Audit", "Match", "PinnedText", "Repair", "RepairResult", "Resolution", "UndoResult"]

_LISTED = 20


class Repair:
    """`store.repair`: adopts records that a normalised hash merged, and splits them again.

    A group is the records that share one legacy hash. A successor is one exact text that a record
    was split into. Any method may raise the errors that `PinStore` lists.
    """

    def __init__(
        self, pinner: Pinner, stamp: Callable[[str, Attribution], ProvenanceStamp]
    ) -> None:
        self._pinner = pinner
        self._stamp = stamp

    @checked
    def adopt(
        self,
        records: Annotated[FilePath | Iterable[Mapping[str, Any]], RECORDS],
        *,
        format: str = "jsonl",
        encoding: str | None = None,
        timezone: tzinfo | str | None = None,
        **options: Unpack[Attribution],
    ) -> PinResult:
        """Pin legacy records, so that their old ids and hashes resolve.

        An adopted id with new values corrects that record. Values that it has had before change
        nothing, so an old file undoes no correction, and a withdrawn record stays as it is.

        Args:
            records: A file, "-" for standard input, or dicts. An id may have 300 characters, and a
                record 4 MiB with its originals.
            format: "jsonl", or "json" for an array.
            encoding: The file's encoding. By default, UTF-8.
            timezone: The zone of times that have no offset.

        Raises:
            RefusedError: A record is bad. Nothing is stored.
            InputError: The file cannot be read.
        """
        adoption = LegacyAdoption(self._pinner, time_zone(timezone))
        provenance = self._stamp("repair adopt", options)
        if not isinstance(records, str | os.PathLike):
            return adoption.run(records, lambda: provenance)
        file = Input(records, format, encoding)  # pyright: ignore[reportUnknownArgumentType]
        if file.format not in ("jsonl", "json"):
            raise InputError(f"{file.name}: legacy records are read from jsonl or json.")
        with file.text() as text:
            lines = (json_lines if file.format == "jsonl" else JsonDocument)(text)
            return adoption.run(lines, lambda: provenance.with_sources(first=[file.source]))

    @checked
    def audit(self, *, limit: Count = _LISTED) -> Audit:
        """Classify each group of records by what its originals prove. A repair changes no class.

        Args:
            limit: The most groups to list in each class. The counts always cover every group.
        """
        return audit(self._ledger(), limit)

    @checked
    def plan(self, file: FilePath, *, limit: Count = _LISTED) -> RepairResult:
        """Write a plan of the splits to review, and change nothing in the store.

        The plan's first line binds it to this store and its model. Each other line is a group.

        Args:
            file: Where to write the plan.
            limit: The most unresolved groups to list.

        Raises:
            NotFoundError: The store is empty.
            InputError: The file cannot be written.
        """
        header, tally = plan_header(self._ledger()), RepairTally(limit)
        write_plan(Path(file), header, planned_groups(self._pinner, header, tally))
        return tally.result(header.iri)

    @checked
    def apply(
        self, file: FilePath, *, limit: Count = _LISTED, **options: Unpack[Attribution]
    ) -> RepairResult:
        """Add the successors that a plan proposes.

        Each distinct original becomes one successor, derived from the old record, which stays. It
        is valid from its earliest original, or since ever if one has no time. If the record was
        withdrawn, so is the successor with exactly its text.

        Args:
            file: The plan. Lines may have been deleted from it, but not changed.
            limit: The most unresolved groups to list.

        Raises:
            ConflictError: An element that the plan read has changed, or the plan was undone.
            InputError: The file is not a plan, or a line was changed.
        """
        path = Path(file)
        header = read_header(path)
        provenance = self._stamp("repair apply", options).with_sources(
            first=[source_of(header.iri)]
        )
        application = Application(self._pinner, header, str(path))
        return application.run(partial(read_groups, path), provenance, limit)

    @checked
    def undo(
        self, plan: FilePath, *, limit: Count = _LISTED, **options: Unpack[Attribution]
    ) -> UndoResult:
        """Take back an applied plan, with new versions. Old references then resolve as before.

        A successor that anyone has corrected or withdrawn since stays as it is. If that withdrew
        the old record's own text, the record is withdrawn too, so the text does not come back.

        Args:
            plan: The plan's file, or its IRI, which is a source of its commits.
            limit: The most elements to list.

        Raises:
            NotFoundError: The plan has written nothing in this store.
        """
        iri = str(plan) if str(plan).startswith(REPAIR_IRI) else read_header(Path(plan)).iri
        provenance = self._stamp("repair undo", options).with_sources(first=[source_of(iri)])
        return Undoing(self._pinner, iri).run(provenance, limit)

    @checked
    def resolve(self, reference: Reference) -> Resolution:
        """Return the records that an old reference stands for, and their successors.

        Args:
            reference: An old id or an old hash.

        Raises:
            NotFoundError: No adopted record has it.
        """
        return texts.resolve(self._ledger(), reference)

    @checked
    def pin_text(
        self,
        text: str,
        *,
        fields: Sequence[str | int] | None = (),
        producer: str | int | None = None,
        source: str | int | None = None,
        time: Time | None = None,
        revive: Flag = False,
        **options: Unpack[Attribution],
    ) -> PinnedText:
        """Pin new text, identified by its fields and its exact bytes.

        Nothing is written if that text is pinned already, or an adopted record has it.

        Args:
            text: The text.
            fields: Its identity fields, in order.
            producer, source, time: Who wrote it, where and when.
            revive: Pin it even if it was withdrawn.

        Raises:
            RefusedError: The text was withdrawn.
        """
        values = _text_values(text, fields=fields, producer=producer, source=source, time=time)
        provenance = self._stamp("repair pin-text", options)
        return texts.pin_text(self._pinner, values, bool(revive), provenance)

    @checked
    def near_duplicates(self, text: str, *, fields: Sequence[str | int] | None = ()) -> list[Match]:
        """Return the records and texts that equal this text, ignoring case and spacing.

        Args:
            text: The text.
            fields: Its identity fields, in order.
        """
        return texts.near_duplicates(self._ledger(), _text_values(text, fields=fields))

    def _ledger(self) -> Ledger:
        self._pinner.ledger.head()
        return self._pinner.ledger


def _text_values(text: str, **more: object) -> TextValues:
    try:
        values = read_text_values({"text": text, **more}, None)
    except ValueError as error:
        raise bad_argument(explained(error)) from error
    if values.text is None:
        raise InputError("text: there is none.", hint="Give a string.")
    return values
