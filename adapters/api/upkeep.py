"""The methods that check, mend and copy a whole store."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ..options.calls import checked
from ..options.proofs import VerifyOptions, file_in
from ..options.reads import ValidateOptions
from ..options.values import CommitOrTime, FilePath
from ..options.writes import Attribution
from .base import StoreBase

if TYPE_CHECKING:
    from ...pinning.bundles.bundles import ExportResult
    from ...pinning.bundles.importing import ImportResult
    from ...pinning.checks.validating import Violation
    from ...pinning.integrity.rebuilding import RebuildResult
    from ...pinning.integrity.verifying import Verification
    from ...pinning.live_graph.catching_up import CatchUpResult
    from ...pinning.migration.tally import SchemaChange


class Upkeep(StoreBase):
    @checked
    def schema_diff(
        self, start: CommitOrTime | None = None, end: CommitOrTime | None = None
    ) -> "list[SchemaChange]":
        """Return each change to the model, with the stored elements that it touches.

        Args:
            start: A commit or a time. Compare its model with that of `end`, and list no elements.
            end: A commit or a time. By default, the model in the files.

        Raises:
            NotFoundError: There is no such commit.
        """
        from ...pinning.migration.impact import changes_between, schema_changes

        if start is None and end is None:
            return schema_changes(self._pinner)
        if start is None:
            raise InputError("end needs a start.", hint="Give both.", code="bad-argument")

        def catalog_at(known_at: CommitOrTime, name: str) -> Catalog:
            return self._models.at(self._ledger.point(None, known_at, name).known).catalog

        old = catalog_at(start, "from")
        return changes_between(old, self.catalog if end is None else catalog_at(end, "to"))

    @checked
    def validate(self, **options: Unpack[ValidateOptions]) -> "Iterator[Violation]":
        """Stream every way in which the graph breaks its model, each with its interval."""
        from ...pinning.checks.content import Validators
        from ...pinning.checks.rulebook import Rulebook
        from ...pinning.checks.validating import validate

        ledger, point = self._point(options)
        self._models.warn_of_unread_axioms(ledger)
        is_ours = ledger is self._ledger
        rules = self._pinner.gate.rules if is_ours else Rulebook(Validators(ledger.catalog))
        new_index = self._read_model.open_index
        at = None if options.get("valid_at") is None else point.valid
        return validate(ledger, rules, new_index, point.known, at, options.get("on_progress"))

    @checked
    def verify(self, head: str | None = None, **options: Unpack[VerifyOptions]) -> "Verification":
        """Recompute every hash, compare the live graph with the ledger, and return the problems.

        The live graph is checked as of the commit and the time that it has reached. It compares a
        DECIMAL column only to the precision of a double, though the payload exactly. It does not
        look at types that you added to the database.

        Args:
            head: A commit hash that you noted earlier, which the chain must still contain.
        """
        from ...pinning.integrity.verifying import verify

        check = None
        if options.get("checkpoint") is not None or options.get("public_key") is not None:
            from ...pinning.proofs.checking import CheckpointCheck
            from ..proofs.documents import json_of
            from ..proofs.keys import PublicKey

            text = json_of(options.get("checkpoint") or file_in(options, "checkpoint"))
            key = PublicKey(file_in(options, "public_key"))
            check = CheckpointCheck(text, key, self.catalog.namespace)
        return verify(self._ledger, self._backend.inspector(), head, also=check)

    @checked
    def catch_up(
        self, *, on_progress: Callable[[int, int], object] | None = None
    ) -> "CatchUpResult":
        """Bring the live graph up to the present time, and level with writes that deferred it.

        It is safe to interrupt, and to run beside other writers.

        Args:
            on_progress: Is called with the number of versions that are done, and the number in all.

        Raises:
            ConflictError: The graph is damaged, and needs `rebuild`.
        """
        return self._pinner.gate.catch_up(self._stamp("db catch-up", {}), on_progress)

    def rebuild(self) -> "RebuildResult":
        """Make the live graph again from the ledger, with the typed columns of the current model.

        If it is interrupted, `catch_up` or the next write finishes it.

        Raises:
            InputError: The ledger itself is damaged, so nothing was changed.
        """
        from ...pinning.integrity.rebuilding import rebuild

        turn = self._pinner.gate.turn(self._stamp("db rebuild", {}))
        return rebuild(self._ledger, self._backend.inspector(), turn)

    @checked
    def export_bundle(self, file: FilePath, since: int = 0) -> "ExportResult":
        """Write the ledger to one file, as of one commit, whatever others write meanwhile.

        The file appears whole or not at all, and only you can read it.

        Args:
            file: Where to write it. A name that ends in .gz is compressed.
            since: Write only the commits after this one.

        Raises:
            NotFoundError: There is no commit `since`.
            InputError: The file cannot be written, or the ledger is damaged.
        """
        from ...pinning.bundles.bundles import Export
        from ..files.bundle.writing import write_bundle

        return write_bundle(Export(self._ledger, self._backend.inspector(), since), Path(file))

    @checked
    def import_bundle(self, file: FilePath, **options: Unpack[Attribution]) -> "ImportResult":
        """Check a bundle, and then restore its commits exactly or merge it into other history.

        The agent, activity and sources go on the commits of a merge.

        Args:
            file: A file from `export_bundle`.

        Raises:
            InputError: The file is damaged, or starts after a commit that this store lacks.
            ModelError: The bundle has another namespace, or identifies a class in another way.
            RefusedError: Only one of the stores has applied some script, or their feeds disagree.
        """
        from ..files.bundle.reading import import_bundle

        result = import_bundle(self._pinner, Path(file), self._stamp("import", options))
        if self._backend.has_remnants():
            self._remove_erased_copies()
        return result
