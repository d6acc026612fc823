"""The store's methods that add versions."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Unpack, cast

from ...ontology.errors import InputError
from ...pinning.gate.results import FeedResult, PinResult
from ...pinning.ledger.commits import Source
from ...pinning.ledger.elements import PinnedElement
from ...pinning.read.ledger import Ledger, micros
from ..openlineage.loads import Load
from ..openlineage.reporting import reported
from ..options.calls import checked, texts_in
from ..options.values import ExtractPart, FileOrFrame, FilePath, OneRecord, Records, Reference, Time
from ..options.writes import (
    AmendOptions,
    EraseOptions,
    FileOptions,
    MatchOptions,
    MigrateOptions,
    PinOptions,
    PreferOptions,
    RevertOptions,
    RunOptions,
    SyncOptions,
    WithdrawOptions,
    run_settings,
)
from .base import StoreBase
from .caller import current_caller

if TYPE_CHECKING:
    from ...pinning.erasure.erasing import EraseResult
    from ...pinning.feeds.requests import Refolding
    from ...pinning.migration.migrating import MigrationResult
    from ...pinning.ports.members import Members
    from .repair import Repair


class Writing(StoreBase):
    @checked
    def pin_graph(self, records: Records, **options: Unpack[RunOptions]) -> PinResult:
        """Check and store any number of records, in any order, and return the counts.

        Nothing is committed until all have been checked. Records that change nothing write nothing.

        Args:
            records: An iterable of dicts, generated models, `RelatorInstance`s or elements that
                were read. It is streamed. Several records of one element need different starts.

        Raises:
            RefusedError: Records were refused. Its `faults` say where and why.
        """
        # The stamp is made last, because the caller may add sources while it yields the records.
        return self._pinner.pin(records, run_settings(options), lambda: self._stamp("pin", options))

    @checked
    def pin_object(self, record: OneRecord, **options: Unpack[PinOptions]) -> PinnedElement:
        """Pin one record, and return the version that now says it, whether or not it is new.

        Warnings go to the logger "ontopin".

        Args:
            record: One record, in any form that `pin_graph` takes.

        Raises:
            RefusedError: The record was refused.
        """
        settings, provenance = run_settings(options), self._stamp("pin", options)
        element, result = self._pinner.pin_one(record, settings, provenance)
        for warning in result.warnings:  # There is no result to carry them.
            logging.getLogger("ontopin").warning("%s", warning.message)
        return element

    @checked
    def pin_relator(self, record: OneRecord, **options: Unpack[PinOptions]) -> PinnedElement:
        """Pin one relator. It does the same as `pin_object`.

        Args:
            record: As for `pin_object`.

        Raises:
            RefusedError: The record was refused.
        """
        return self.pin_object(record, **options)

    @checked
    def pin(self, *files: FileOrFrame, **options: Unpack[FileOptions]) -> PinResult:
        """Pin files and data frames as one run, and return the counts.

        Each file's IRI and SHA-256 go into the provenance. A data frame has neither, so name its
        origin in `sources`.

        Args:
            files: Paths, "-" for standard input, or tables of pandas, polars, DuckDB or pyarrow.

        Raises:
            RefusedError: Records were refused. Its `faults` give each one's file and line.
            InputError: A file cannot be read.
        """
        from ..files.records.record_source import pin_inputs

        stamp = self._stamp("pin", options)
        load = partial(Load.of, self.catalog.namespace, None, files, stamp.sources, options)
        return reported(load, lambda: pin_inputs(self._pinner, files, options, stamp))

    @checked
    def sync(self, feed: str, *inputs: ExtractPart, **options: Unpack[SyncOptions]) -> FeedResult:
        """Load all that a feed knows as of a time, and end what it held before and now lacks.

        Extracts may come in any order, and one for the same time replaces the first. An unchanged
        extract still makes a commit, with no versions, to record that it was seen.

        Args:
            feed: The name of the source. Its settings in ontopin.toml are the defaults.
            inputs: Paths, data frames, or iterables of records. Together they are the extract.

        Raises:
            RefusedError: Records were refused, the extract seems to be cut short, or it disagrees
                with another feed and no preference settles that.
            InputError: There is no input, or a file cannot be read.
        """
        from ..files.records.record_source import pin_inputs
        from ..options.feeds import feed_named, refuse_file_as_feed

        if not inputs:
            raise InputError(
                "there is no extract.", hint="Give files, data frames, or a list of records."
            )
        if current_caller.get() is None:
            refuse_file_as_feed(feed, self._feeds.keys)
        found, stamp = feed_named(feed, self._feeds, options), self._stamp("sync", options)
        load = partial(Load.of, self.catalog.namespace, feed, inputs, stamp.sources, options)
        result = reported(
            load, lambda: pin_inputs(self._pinner, inputs, found.options, stamp, found)
        )
        return cast(FeedResult, result)

    @checked
    def end(self, reference: Reference, at: Time, **options: Unpack[WithdrawOptions]) -> PinResult:
        """Say that an element stopped being true at a time.

        A version that starts later still stands. If the element had ended earlier, nothing changes.

        Args:
            reference: The element.
            at: The first moment when it no longer held.

        Raises:
            NotFoundError: The element was never pinned.
            RefusedError: The graph would break its model, as when a relator would be left behind.
        """
        settings, provenance = run_settings(options), self._stamp("end", options)
        return self._pinner.withdraw(reference, micros(at, "at"), settings, provenance)

    @checked
    def retract(self, reference: Reference, **options: Unpack[WithdrawOptions]) -> PinResult:
        """Say that an element was never true. Its history stays.

        Args:
            reference: The element.

        Raises:
            NotFoundError: The element was never pinned.
            RefusedError: The graph would break its model, as when a relator would be left behind.
        """
        settings, provenance = run_settings(options), self._stamp("retract", options)
        return self._pinner.withdraw(reference, None, settings, provenance)

    @checked
    def prefer(self, *feeds: str, **options: Unpack[PreferOptions]) -> PinResult:
        """Say which feed to trust where feeds give different values, and apply that to all time.

        Preferences add up. Where two contradict each other, one for a property wins over one for
        all properties, and otherwise the later wins. A correction by hand still comes first.

        Args:
            feeds: Two or more names, the most trusted first. They need not have been synced yet.

        Raises:
            InputError: A feed is named twice, or the model has no such property.
            RefusedError: An element would then break the model.
        """
        from ...pinning.feeds.preferences import preference_of
        from ...pinning.feeds.requests import Preferring
        from ..options.feeds import check_feed_name

        for feed in feeds:
            check_feed_name(feed, self._feeds)
        preference = preference_of(feeds, options.get("property"), self.catalog)
        self._pinner.gate.ensure_store()
        return self._refold(partial(Preferring, preference=preference), "prefer", options)

    @checked
    def match(
        self,
        feed: str,
        id: str | int | None = None,
        reference: Reference | None = None,
        **options: Unpack[MatchOptions],
    ) -> PinResult:
        """Say which element a row of a feed with its own ids is about, whatever its values are.

        The row's statements move there, and the feed's links and relators follow.

        Args:
            feed: The name of the source.
            id: The row's id, as the feed writes it.
            reference: The element.

        Raises:
            RefusedError: The element is of another Kind, or was retracted or erased, or another
                row of the feed is that element already.
        """
        from ...pinning.matching.judging import Judgement, Judging
        from ..files.judgements import read_judgements
        from ..options.feeds import check_feed_name

        check_feed_name(feed, self._feeds)
        path, verdicts = options.get("from_"), (reference is not None) + bool(options.get("none"))
        if path is not None and id is None and not verdicts:
            judgements, files = read_judgements(path, self.catalog)
        elif path is None and id is not None and verdicts == 1:
            judgements, files = [Judgement(str(id), reference)], []
        else:
            raise InputError(
                "a judgement needs a row and what it is.",
                hint="Give an id with an element or with --none, or only --from FILE.",
                code="bad-argument",
            )
        return self._refold(
            partial(Judging, feed=feed, judgements=judgements), "match", options, files
        )

    @checked
    def revert(self, commit: int | None = None, **options: Unpack[RevertOptions]) -> PinResult:
        """Take back a run, or all that a feed ever said, with a new commit.

        What the run created can be pinned again without `revive`. What a reverted import brought
        stays out if that bundle is imported again, so revert the revert to have it back. Erased
        values do not come back.

        Args:
            commit: The number of any commit of the run.

        Raises:
            NotFoundError: There is no such commit or feed.
            RefusedError: A later commit is in the way, or the graph would break its model.
        """
        from ...pinning.feeds.requests import FeedWithdrawal
        from ...pinning.revert.reverting import Revert

        feed, force = options.get("feed"), bool(options.get("force"))
        if commit is not None and feed is None:
            return self._refold(partial(Revert, number=commit, force=force), "revert", options)
        if feed is not None and commit is None:
            return self._refold(partial(FeedWithdrawal, feed=feed), "revert", options)
        raise InputError(
            "a revert is of one run or of one feed.",
            hint="Give either a commit's number or --feed NAME.",
            code="bad-argument",
        )

    def _refold(
        self,
        new_request: "Callable[[Ledger, Members], Refolding]",
        verb: str,
        options: AmendOptions,
        files: Iterable[Source] = (),
    ) -> PinResult:
        with self._pinner.open_members() as members:
            request = new_request(self._ledger, members)
            if not request.changes_model:
                request.strict = options.get("strict")
            provenance = self._stamp(verb, options).with_sources(first=files)
            self._pinner.gate.write(request, provenance, bool(options.get("dry_run")))
        return request.result()

    @checked
    def migrate(
        self, script: FilePath | None = None, **options: Unpack[MigrateOptions]
    ) -> "MigrationResult":
        """Write a new version wherever the model now reads a stored one differently.

        Everything is checked before the first commit. Erased versions are left as they are.

        A script's `migrate(record)` gets a record for each interval of each element, with renames
        and conversions applied and with participants and links as IRIs. A value that could not be
        converted is as it was stored. If none of the records that it returns keeps the element's
        type and id, the first takes the element's place, and the old element is retracted.

        Args:
            script: The path of a Python file with a function `migrate(record)`. A file of that
                name is applied only once, unless `again` is given.

        Raises:
            RefusedError: A value cannot be converted, a new record is bad, or the script has been
                edited since it was applied.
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
            again=bool(options.get("again")),
            back=bool(options.get("back")),
            strict=options.get("strict"),
            dry_run=bool(options.get("dry_run")),
        )

    @checked
    def erase(
        self, reference: Reference, reason: str, **options: Unpack[EraseOptions]
    ) -> "EraseResult":
        """Remove for good the values of an element, or of one version. Every hash stays.

        It does not ask first and cannot be undone, so see what `dry_run` lists. An erased version
        has an `erasure` and no properties. If it still holds, it holds with no values or links.

        Args:
            reference: The element, or the IRI of one version.
            reason: Why. It is kept for ever, so name no secret.

        Raises:
            NotFoundError: There is no such element or version.
            BackendError: The server is older than ArcadeDB 26.10.2.
        """
        from ...pinning.erasure.erasing import Target, erase

        provenance = self._stamp("erase", options)
        dry_run = bool(options.get("dry_run"))
        names = texts_in(options.get("property") or (), "property")
        target = Target(reference, options.get("version"), options.get("feed"), names)
        self._backend.require_erasing()
        result = erase(self._pinner.gate, target, reason, provenance, dry_run)
        if not dry_run:
            self._remove_erased_copies()
        return result

    @property
    def repair(self) -> "Repair":
        """The methods that adopt records which a normalised hash merged, and split them again."""
        from .repair import Repair

        return Repair(self._pinner, self._stamp)
