"""The store's methods that add versions."""

import logging
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack, cast

from ...ontology.errors import InputError
from ...pinning.gate.results import FeedResult, PinResult
from ...pinning.ledger.elements import PinnedElement
from ...pinning.ledger.records import Record
from ...pinning.read.ledger import Time, micros
from ..options.arguments import checked
from ..options.verbs import (
    AmendOptions,
    Attribution,
    DataFrame,
    FileOptions,
    PinOptions,
    RunOptions,
    SyncOptions,
    WithdrawOptions,
    run_settings,
)
from .base import StoreBase

if TYPE_CHECKING:
    from ...pinning.erasure.erasing import EraseResult
    from ...pinning.migration.migrating import MigrationResult
    from .repair import Repair


class Writing(StoreBase):
    @checked
    def pin_graph(self, records: Iterable[Record], **options: Unpack[RunOptions]) -> PinResult:
        """Check and store any number of records, in any order, and return the counts.

        Nothing is committed until all have been checked. Records that change nothing write nothing.

        Args:
            records: An iterable of dicts, generated models, `RelatorInstance`s or elements that
                were read. It is streamed. Several records of one element need different starts.
            agent: Who says so. By default, the store's agent.
            activity: What the write is part of. By default, the name of the verb.
            sources: What it rests on, each an IRI or a `Source`.
            strict: Refuse a write that makes the graph break its model, instead of warning. By
                default, as the store was opened.
            revive: Allow records of elements that were retracted.
            patch: Set only the properties that each record names.
            timezone: The zone of times that have no offset, as a `tzinfo` or a name.
            dry_run: Check and count, but store nothing.
            defer_graph: Return once the ledger is durable, and leave the live graph to `catch_up`
                or to the next ordinary write.
            batch_size: The most changed elements in a commit: 1,000 by default, or `None` for one
                atomic commit. In a strict run, records that need each other share a commit.
            on_reject: Store the sound records, and call this with a `Rejection` for each other one.
            on_progress: Is called with a `Progress` now and then.

        Raises:
            RefusedError: Records were refused. Its `faults` say where and why.
        """
        # The sources are read last, since the caller may learn them while it yields the records.
        return self._pinner.pin(records, run_settings(options), lambda: self._stamp("pin", options))

    @checked
    def pin_object(self, record: Record, **options: Unpack[PinOptions]) -> PinnedElement:
        """Pin one record, and return the version that now says it, whether or not it is new.

        Warnings go to the logger "ontopin".

        Args:
            record: One record, in any form that `pin_graph` takes.
            agent, activity, sources, strict, revive, patch, timezone, defer_graph: As for
                `pin_graph`.

        Raises:
            RefusedError: The record was refused.
        """
        settings, provenance = run_settings({**options}), self._stamp("pin", options)
        element, result = self._pinner.pin_one(record, settings, provenance)
        for warning in result.warnings:  # There is no result to carry them.
            logging.getLogger("ontopin").warning("%s", warning.message)
        return element

    @checked
    def pin_relator(self, record: Record, **options: Unpack[PinOptions]) -> PinnedElement:
        """Pin one relator. It does the same as `pin_object`.

        Args:
            record, agent, activity, sources, strict, revive, patch, timezone, defer_graph: As for
                `pin_object`.

        Raises:
            RefusedError: The record was refused.
        """
        return self.pin_object(record, **options)

    @checked
    def pin(
        self, *files: str | os.PathLike[str] | DataFrame, **options: Unpack[FileOptions]
    ) -> PinResult:
        """Pin files and data frames as one run, and return the counts.

        Each file's IRI and SHA-256 go into the provenance. A data frame has neither, so name its
        origin in `sources`.

        Args:
            files: Paths, "-" for standard input, or tables of pandas, polars, DuckDB or pyarrow.
            type: The class of a table's rows, and of JSON records that name none.
            format: Such as "csv" or "csv.gz". By default, as each file's name ends.
            map: For each column to rename, its name or a list of names. `None` drops the column.
            columns: The names for a table that has no header. An empty name drops its column.
            sheet: The sheet of a workbook that has several.
            null: The text, or texts, that stand for no value in a table.
            backslash_escapes: Read CSV as psql's COPY and MySQL write it.
            inclusive_end: Take `valid_to` as the last day or moment on which a record holds.
            date_format: How a table writes dates: "DD/MM/YYYY", or a pattern for `strptime`.
            century_from: The earliest year that two digits stand for. By default, 1969.
            epoch: The unit of times that are numbers since 1970: "s", "ms", "us" or "ns".
            decimal: A table's decimal mark: "." or ",".
            encoding: The text's encoding. By default, UTF-8.
            rejects: Store the sound records, and write the others to this .jsonl, .csv or .tsv
                file. It is replaced after the last commit, so earlier rejects may be the input too.
            agent, activity, sources, strict, revive, patch, timezone, dry_run, defer_graph,
                batch_size, on_reject, on_progress: As for `pin_graph`.

        Raises:
            RefusedError: Records were refused. Its `faults` give each one's file and line.
            InputError: A file cannot be read.
        """
        from ..files.records.reading import pin_inputs

        return pin_inputs(self._pinner, files, options, self._stamp("pin", options))

    @checked
    def sync(
        self,
        feed: str,
        *inputs: str | os.PathLike[str] | DataFrame | Iterable[Record],
        **options: Unpack[SyncOptions],
    ) -> FeedResult:
        """Load all that a feed knows as of a time, and end what it held before and now lacks.

        Extracts may come in any order, and one for the same time replaces the first. An unchanged
        extract still makes a commit, with no versions, to record that it was seen.

        Args:
            feed: The name of the source. Its settings in ontopin.toml are the defaults.
            inputs: Paths, data frames, or iterables of records. Together they are the extract.
            as_of: When the extract was taken. By default, now.
            max_ended: The most elements that it may end. By default, half of the feed's.
            batch_size: The most changed elements in a commit. By default, as many as fit.
            type, format, map, columns, sheet, null, backslash_escapes, inclusive_end, date_format,
                century_from, epoch, decimal, encoding, rejects: As for `pin`.
            agent, activity, sources, strict, revive, patch, timezone, dry_run, defer_graph,
                on_reject, on_progress: As for `pin_graph`.

        Raises:
            RefusedError: Records were refused, or the extract would end too many elements.
            InputError: There is no input, or a file cannot be read.
        """
        from ..files.records.reading import pin_inputs
        from ..options.feeds import feed_named

        if not inputs:
            raise InputError(
                "there is no extract.", hint="Give files, data frames, or a list of records."
            )
        found = feed_named(feed, self._feeds, options)
        result = pin_inputs(
            self._pinner, inputs, found.options, self._stamp("sync", options), found
        )
        return cast(FeedResult, result)

    @checked
    def end(self, reference: str, at: Time, **options: Unpack[WithdrawOptions]) -> PinResult:
        """Say that an element stopped being true at a time.

        A version that starts later still stands. If the element had ended earlier, nothing changes.

        Args:
            reference: The element.
            at: The first moment when it no longer held.
            cascade: Also end the relators and aspects that depend on it, and theirs, even if it has
                gone already. The result lists them as `dependents`.
            agent, activity, sources, strict, dry_run: As for `pin_graph`.

        Raises:
            NotFoundError: The element was never pinned.
            RefusedError: The write is strict, and would make the graph break its model.
        """
        settings, provenance = run_settings({**options}), self._stamp("end", options)
        return self._pinner.withdraw(reference, micros(at, "at"), settings, provenance)

    @checked
    def retract(self, reference: str, **options: Unpack[WithdrawOptions]) -> PinResult:
        """Say that an element was never true. Its history stays.

        Args:
            reference: The element.
            cascade: Also retract what depends on it, as for `end`.
            agent, activity, sources, strict, dry_run: As for `pin_graph`.

        Raises:
            NotFoundError: The element was never pinned.
            RefusedError: The write is strict, and would make the graph break its model.
        """
        settings, provenance = run_settings({**options}), self._stamp("retract", options)
        return self._pinner.withdraw(reference, None, settings, provenance)

    @checked
    def revert(
        self, commit: int, *, force: bool = False, **options: Unpack[AmendOptions]
    ) -> PinResult:
        """Restore what held before a run, with a new commit.

        What the run created can be pinned again without `revive`. What a reverted import brought
        stays out if that bundle is imported again, so revert the revert to have it back. Erased
        values do not come back.

        Args:
            commit: The number of any commit of the run.
            force: Restore even where a later commit has changed the same element and valid time.
            agent, activity, sources, strict, dry_run: As for `pin_graph`.

        Raises:
            NotFoundError: There is no such commit.
            RefusedError: A later commit is in the way, or a strict write would break the model.
        """
        from ...pinning.revert.reverting import Revert

        request = Revert(self._ledger, commit, force=force, strict=options.get("strict"))
        provenance = self._stamp("revert", options)
        self._pinner.gate.write(request, provenance, bool(options.get("dry_run")))
        return request.result()

    @checked
    def migrate(
        self,
        script: str | os.PathLike[str] | None = None,
        *,
        back: bool = False,
        **options: Unpack[AmendOptions],
    ) -> "MigrationResult":
        """Write a new version wherever the model now reads a stored one differently.

        Everything is checked before the first commit. Erased versions are left as they are.

        A script's `migrate(record)` gets a record for each interval of each element, with renames
        and conversions applied and with participants and links as IRIs. A value that could not be
        converted is as it was stored. If none of the records that it returns keeps the element's
        type and id, the first takes the element's place, and the old element is retracted.

        Args:
            script: The path of a Python file with a function `migrate(record)`. The same file is
                applied only once.
            back: Allow a model that the store has left.
            agent, activity, sources, strict, dry_run: As for `pin_graph`.

        Raises:
            RefusedError: A value cannot be converted, or a new record is bad.
            InputError: The script cannot be read, or raised an error.
            ModelError: The store has left this model, and `back` was not given.
        """
        from ...pinning.migration.migrating import migrate
        from ..files.script import read_script
        from ..spools.successors import temporary_successors

        return migrate(
            self._pinner,
            None if script is None else read_script(script),
            self._stamp("migrate", options),
            temporary_successors,
            back=back,
            strict=options.get("strict"),
            dry_run=bool(options.get("dry_run")),
        )

    @checked
    def erase(
        self,
        reference: str,
        reason: str,
        *,
        version: int | None = None,
        dry_run: bool = False,
        **attribution: Unpack[Attribution],
    ) -> "EraseResult":
        """Remove for good the values of an element, or of one version. Every hash stays.

        It does not ask first and cannot be undone, so see what `dry_run` lists. An erased version
        has an `erasure` and no properties. If it still holds, it holds with no values or links.

        Args:
            reference: The element, or the IRI of one version.
            reason: Why. It is kept for ever, so name no secret.
            version: Erase only this version, and others with the very same values. By default, the
                element is retracted, and all its versions are erased.
            dry_run: List what would be erased, and change nothing.
            agent, activity, sources: As for `pin_graph`.

        Raises:
            NotFoundError: There is no such element or version.
        """
        from ...pinning.erasure.erasing import erase

        provenance = self._stamp("erase", attribution)
        result = erase(self._pinner.gate, reference, version, reason, provenance, dry_run)
        if not dry_run:
            self._remove_erased_copies()
        return result

    @property
    def repair(self) -> "Repair":
        """The methods that adopt records which a normalised hash merged, and split them again."""
        from .repair import Repair

        return Repair(self._pinner, self._stamp)
