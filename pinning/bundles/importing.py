"""`import`: restores a bundle's commits if they continue ours, and otherwise merges its entries."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Literal, NamedTuple

from pydantic import Field

from ...ontology.errors import Fault, InputError, ModelError, RefusedError
from ...ontology.instants import instant_text, to_micros
from ...ontology.names import local_name
from ..checks.model_changes import differences
from ..checks.model_guard import refuse_broken_identity
from ..erasure.planning import with_their_erasures
from ..erasure.secret import values_of_version
from ..erasure.spreading import spread_erasures
from ..erasure.statements import with_statements_erased
from ..feeds.folding import Folder
from ..feeds.keeping import kept
from ..feeds.sources import has_sources
from ..ledger.canonical import canonical_json
from ..ledger.citations import citations_of, citations_text
from ..ledger.commits import Commit, Frozen, ProvenanceStamp, next_number
from ..ledger.elements import Origin
from ..ledger.entries import Entry, History, Revision, Write
from ..ledger.erasures import without_text
from ..ledger.identity import version_named
from ..ledger.limits import MAX_LISTED_WARNINGS
from ..ledger.marks import ERASED, Mark, erasures
from ..ledger.secrets import keys_with_secret, secret_marks, secrets_in
from ..live_graph.catching_up import catch_up
from ..live_graph.pasts import LONG_HISTORY
from ..pinner import Pinner
from .bundles import Bundle
from .feed_marks import FeedMarks
from .feeds import FeedMerging
from .merging import Birth, Clash, Merge, MergeRequest, Reason, TracedEntry
from .restoring import Restorer
from .scripts import datatype_faults, script_faults
from .their_ledger import TheirLedger

_OUTCOMES: Mapping[Reason, str] = {
    "later": "gives way to version {}, which was recorded later",
    "retracted": "is left out, because version {} retracted the element",
    "kind": "is left out, because version {} is of another Kind",
    "erased": "is left out, because version {} was erased",
    "overridden": "overrides version {}, which its author had not seen",
}


class ImportConflict(Frozen):
    """The bundle's entry from `origin` and this store's `version` disagree."""

    element: str
    reason: Reason
    version: int
    origin: Origin

    def __str__(self) -> str:
        agent, time = self.origin.provenance.agent, instant_text(self.origin.recorded_at)
        outcome = _OUTCOMES[self.reason].format(self.version)
        return f"{self.element}: what {agent} recorded at {time} {outcome}"


class ImportResult(Frozen):
    """`added` and `skipped` count the bundle's entries. `commit` is the last one written."""

    mode: Literal["restore", "merge"]
    added: int
    skipped: int
    erased: int = Field(default=0, exclude_if=lambda count: not count)
    """How many versions the import marked as erased, whether or not this store had their values."""
    commit: int | None
    head_hash: str | None
    conflict_count: int
    conflicts: tuple[ImportConflict, ...]
    """The first thousand conflicts."""
    warnings: tuple[Fault, ...] = Field(default=(), exclude=True)
    """The first thousand ways in which merged entries break this project's model."""


class _Plan(NamedTuple):
    revisions: list[Revision]
    added: int
    conflicts: list[ImportConflict]


class Import:
    def __init__(self, pinner: Pinner, bundle: Bundle, name: str) -> None:
        self._ledger = pinner.ledger
        self._gate = pinner.gate
        self._open_members = pinner.open_members
        self._bundle = bundle
        self._name = name
        self._numbers = range(bundle.extent.since + 1, bundle.extent.head + 1)
        self._origin = lru_cache(maxsize=4096)(Origin.model_validate_json)
        self._added = self._erased = 0
        self._has_more = False
        """Whether another commit must follow the one that is being merged."""
        self._must_fold = False
        """Whether their feeds have news, or versions of their feeds' elements have been added."""
        self._conflicts: list[ImportConflict] = []
        self._conflict_count = 0
        self._warnings: list[Fault] = []

    def run(self, provenance: ProvenanceStamp) -> ImportResult:
        """`provenance` is for the commits of a merge. A restored commit keeps its own."""
        self._refuse_other_models()
        if not self._bundle.extent.since:
            self._gate.ensure_store()
        with self._gate.one_run(
            provenance, lambda: self._has_more or self._must_fold, is_import=True
        ) as self._gate:
            self._ledger = self._gate.ledger
            self._theirs = TheirLedger(self._ledger, self._bundle)
            is_merge = self._take_in(provenance)
        head, last = self._gate.open_run.head, self._gate.open_run.last_commit
        return ImportResult(
            mode="merge" if is_merge else "restore",
            added=self._added,
            skipped=sum(self._their_commit(n).entry_count for n in self._numbers) - self._added,
            erased=self._erased,
            commit=last and last.commit,
            head_hash=head and head.commit_hash,
            conflict_count=self._conflict_count,
            conflicts=tuple(self._conflicts),
            warnings=tuple(self._warnings),
        )

    def _take_in(self, provenance: ProvenanceStamp) -> bool:
        """Returns whether the histories have diverged, so that the bundle had to be merged."""
        self._refuse_missing_past()
        head = self._ledger.head()
        shared = bisect_left(
            self._numbers, True, key=lambda n: not self._has(self._their_commit(n))
        )
        new = self._numbers[shared:]
        if new and self._their_commit(new[0]).previous_hash != (head and head.commit_hash):
            self._merge_all(new, provenance)
            return True
        run = self._gate.open_run
        restorer = Restorer(run)
        for number in new:
            self._restore(self._their_commit(number), restorer)
        if not new:
            catch_up(run.ledger, run.graph)
        return False

    def _their_commit(self, number: int) -> Commit:
        return self._bundle.commit(number)

    def _has(self, commit: Commit) -> bool:
        return self._ledger.has(commit.commit, commit.commit_hash)

    @cached_property
    def _identity_breaks(self) -> dict[str, dict[str, str]]:
        """For each catalog in the bundle, the classes that ours identifies differently, and how."""
        return {
            version: {
                difference.subject: difference.message
                for difference in differences(self._bundle.catalog(version), self._ledger.catalog)
                if difference.impact == "identity-breaking"
            }
            for version in self._bundle.types_by_catalog
        }

    def _refuse_other_models(self) -> None:
        ours = self._ledger.catalog.namespace
        for version, types in self._bundle.types_by_catalog.items():
            if (theirs := self._bundle.catalog(version).namespace) != ours:
                raise ModelError(
                    f"{self._name}: its namespace is {theirs} and this project's is {ours}. The "
                    "namespace is a part of every identity.",
                    hint=f'Import it into a project whose ontopin.toml has namespace = "{theirs}".',
                )
            # A restored commit brings its model, so it may have classes that this project lacks.
            self._refuse_broken(version, self._ledger.catalog.concepts.keys() & types, "the bundle")

    def _refuse_breaking_our_elements(self, numbers: range) -> None:
        """A merged commit carries the bundle's catalog, which must fit our elements too."""
        if not any(self._identity_breaks.values()):
            return
        held = {iri for history in self._ledger.scan() for e in history for iri in e.content.types}
        for commit in map(self._their_commit, numbers):
            is_affected = not held.isdisjoint(self._identity_breaks[commit.schema_version])
            if is_affected and self._plan(commit).added:
                self._refuse_broken(commit.schema_version, held, "this store")

    def _refuse_broken(self, version: str, types: Collection[str], holder: str) -> None:
        if broken := sorted(self._identity_breaks[version].keys() & types):
            raise ModelError(
                f"{self._name}: {holder} holds a {local_name(broken[0])}, which this project "
                "identifies otherwise than the bundle's model: "
                f"{self._identity_breaks[version][broken[0]]}.",
                hint="Make the two models agree on that class. Nothing was imported.",
            )

    def _refuse_missing_past(self) -> None:
        extent = self._bundle.extent
        if not extent.since:
            return
        found = list(islice(self._ledger.commits(extent.since - 1), 1))
        if not found or found[0].commit_hash != extent.since_hash:
            last = next_number(self._ledger.head()) - 1
            lack = "has another history" if found else f"ends at commit {last}"
            remedy = "Export" if found else "Import the bundles before it first, or export"
            raise InputError(
                f"{self._name}: it goes on from commit {extent.since} of its store, and this "
                f"store {lack}.",
                hint=f"{remedy} a whole bundle, without --since.",
            )
        if (
            self._numbers
            and self._their_commit(self._numbers[0]).recorded_at <= found[0].recorded_at
        ):
            raise InputError(f"{self._name}: it is dated before the commit that it goes on from.")
        # Only long histories are remembered, since a short one is cheap to read again.
        checked: set[str] = set()
        for number in self._numbers:
            keys = {entry.identity_hash for entry in self._bundle.entries(number)} - checked
            for key, history in self._theirs.histories(keys).items():
                if len(history) >= LONG_HISTORY:
                    checked.add(key)
                if history[-1].version != len(history):
                    raise InputError(
                        f"{self._name}: its versions of {history[-1].element.ontology_iri} do "
                        f"not go on from those of commit {extent.since}.",
                        hint="Export it again.",
                    )

    def _restore(self, commit: Commit, restorer: Restorer) -> None:
        entries = self._bundle.entries(commit.commit)
        marks = self._bundle.marks(commit.commit)
        restorer.restore(commit, entries, marks, self._bundle.catalog(commit.schema_version))
        self._erased += _erased_elements(marks).total()
        self._added += len(entries)

    def _merge_all(self, numbers: range, provenance: ProvenanceStamp) -> None:
        """The run ends on our own catalog, since the next change of model is compared with the
        head's. If their last commit has another, the gate finishes the run with an empty commit."""
        if head := self._ledger.head():
            refuse_broken_identity(self._ledger, head)
        for version, types in self._bundle.types_by_catalog.items():
            self._refuse_broken(version, types, "the bundle")
        before = next_number(self._ledger.head()) - 1
        feed_marks = FeedMarks(self._ledger, self._theirs, self._bundle, numbers)
        self._must_fold = feed_marks.has_news
        self._refuse_breaking_our_elements(numbers)
        self._refuse_other_scripts(numbers)
        for commit in map(self._their_commit, numbers):
            is_ours = commit.schema_version == self._ledger.catalog.schema_version
            self._has_more = commit.commit < numbers[-1] or not is_ours
            self._merge(commit, provenance)
        if self._must_fold:
            self._merge_feeds(feed_marks, before, provenance)
        if self._bundle.types_by_catalog.keys() - {self._ledger.catalog.schema_version} and (
            faults := datatype_faults(self._ledger, self._bundle.subjects(), before, self._name)
        ):
            raise RefusedError(faults)
        rows = (r for n in numbers for r in (*self._bundle.entries(n), *self._bundle.marks(n)))
        spread_erasures(self._gate, rows, provenance)

    def _refuse_other_scripts(self, numbers: range) -> None:
        if faults := script_faults(self._ledger, self._theirs, self._name):
            plans = (self._plan(self._their_commit(number)) for number in numbers)
            if self._must_fold or any(plan.added for plan in plans):
                raise RefusedError(faults)

    def _merge_feeds(self, marks: FeedMarks, before: int, provenance: ProvenanceStamp) -> None:
        self._has_more = self._must_fold = False
        with self._open_members() as members:
            members.catch_up()
            stores = self._ledger, self._theirs, self._bundle
            request = FeedMerging(*stores, marks, members, self._our_iri, before)
            self._gate.write(request, provenance)
        self._warnings += request.warnings[: MAX_LISTED_WARNINGS - len(self._warnings)]

    def _merge(self, commit: Commit, provenance: ProvenanceStamp) -> None:
        plans: list[_Plan] = []

        def plan(_now: int) -> list[Revision]:
            plans.append(self._plan(commit))
            return plans[-1].revisions

        request = MergeRequest(self._bundle.catalog(commit.schema_version), plan)
        self._gate.write(request, provenance)
        self._warnings += request.warnings[: MAX_LISTED_WARNINGS - len(self._warnings)]
        revisions, added, conflicts = plans[-1]
        self._erased += sum(len(erasures(revision.marks)) for revision in revisions)
        self._added += added
        self._conflict_count += len(conflicts)
        self._conflicts += conflicts[: MAX_LISTED_WARNINGS - len(self._conflicts)]

    def _plan(self, commit: Commit) -> _Plan:
        entries = self._bundle.entries(commit.commit)
        sources = filter(None, (version_named(iri) for e in entries for iri in e.derived_from))
        their_marks = self._bundle.marks(commit.commit)
        erased = _erased_elements(their_marks)
        keys = {*erased, *(each.identity_hash for each in (*entries, *sources))}
        ours = self._ledger.histories(keys)
        theirs, merges = self._merges(keys, ours)
        fed = {
            key for key, said in self._theirs.marks_as_written(keys).items() if has_sources(said)
        }

        marks = self._ledger.marks_as_written(keys)
        catalog = self._bundle.catalog(commit.schema_version)
        added = 0
        conflicts: list[ImportConflict] = []
        for entry in entries:
            merge = merges[entry.identity_hash]
            length = len(merge.ours)
            birth = theirs[entry.identity_hash][entry.version - 1].birth
            origin = entry.origin or self._origin_text(commit, entry.version)
            secrets = secrets_in(marks.get(entry.identity_hash, ()))
            has_secret = keys_with_secret(entry.content, secrets, catalog, self._ledger.catalog)
            clash = merge.add(TracedEntry(entry._replace(origin=origin), birth), bool(has_secret))
            # Between the feeds of both stores the fold decides, and not the time of recording.
            is_folded = commit.extract and has_sources(marks.get(entry.identity_hash, []))
            if clash and not (is_folded and clash.reason in ("later", "overridden")):
                conflicts.append(self._conflict(clash, origin))
            added += len(merge.ours) > length
            self._must_fold |= len(merge.ours) > length and entry.identity_hash in fed

        def writes(key: str) -> Iterator[Write]:
            for e, _ in merges[key].ours[len(ours.get(key, ())) :]:
                used = tuple(
                    sorted({self._our_version_iri(i, theirs, merges) for i in e.derived_from})
                )
                # A citation of another commit would name the wrong one in this store.
                cited = (c._replace(commit=0) for c in citations_of(e) if c.commit == e.commit)
                write = Write(e.operation, e.valid_from, e.valid_to, e.element, e.content, used)
                yield write._replace(origin=e.origin, citations=citations_text(cited))

        folder = Folder(self._ledger, catalog=catalog)

        def revision(key: str) -> Revision:
            planned = Revision(ours.get(key, []), list(writes(key)), key)
            if key not in fed:
                planned = kept(planned, marks.get(key, []), folder, "until-news")
            if not (reasons := self._bundle.erasures(key)):
                return planned
            merged, their = ([t.entry for t in each] for each in (merges[key].ours, theirs[key]))
            stored, is_due = marks.get(key, []), key in erased
            secret = secrets_in(mark for mark in their_marks if mark.identity_hash == key)

            def has_secret(entry: Entry) -> bool:
                is_stored = entry.version <= len(planned.history)
                return is_stored and not secret.isdisjoint(values_of_version(entry, self._ledger))

            planned = with_their_erasures(planned, merged, their, reasons, is_due, has_secret)
            if not erasures(planned.marks):
                return planned
            new_marks = *planned.marks, *secret_marks(key, secret - secrets_in(stored))
            reason = reasons[max(reasons)]
            return with_statements_erased(
                planned._replace(marks=new_marks), stored, secret or None, reason
            )

        return _Plan([revision(key) for key in sorted(keys)], added, conflicts)

    def _merges(
        self, keys: Collection[str], ours: Mapping[str, History]
    ) -> tuple[dict[str, list[TracedEntry]], dict[str, Merge]]:
        """Their histories of these elements, and a merge of each into ours."""
        histories, catalog = self._theirs.histories(keys), self._ledger.catalog
        theirs = {key: self._traced(histories.get(key, []), is_theirs=True) for key in keys}
        return theirs, {k: Merge(self._traced(ours.get(k, [])), theirs[k], catalog) for k in keys}

    def _our_iri(self, iri: str) -> str:
        keys = [name.identity_hash] if (name := version_named(iri)) else []
        return self._our_version_iri(iri, *self._merges(keys, self._ledger.histories(keys)))

    def _our_version_iri(
        self, iri: str, theirs: Mapping[str, Sequence[TracedEntry]], merges: Mapping[str, Merge]
    ) -> str:
        """Translate a `derived_from` IRI to our copy, else an equal version, else the element."""
        name = version_named(iri)
        if not name or name.namespace != self._ledger.catalog.namespace:
            return iri
        if name.version > len(theirs[name.identity_hash]):
            return iri
        used, birth = theirs[name.identity_hash][name.version - 1]
        merge, said = merges[name.identity_hash], (used.operation, without_text(used.content))
        latest_first = (traced.entry for traced in reversed(merge.ours))
        for ours in chain(reversed(merge.pieces(birth)), latest_first):
            if (ours.operation, without_text(ours.content)) == said:
                return name._replace(version=ours.version).iri
        return used.element.ontology_iri

    def _traced(self, history: History, is_theirs: bool = False) -> list[TracedEntry]:
        def birth(entry: Entry) -> Birth:
            if entry.origin:
                origin = self._origin(entry.origin)
                return Birth(to_micros(origin.recorded_at), origin.commit_hash, origin.version)
            is_in_bundle = is_theirs and entry.commit in self._numbers
            commit = (self._their_commit if is_in_bundle else self._ledger.commit)(entry.commit)
            return Birth(entry.recorded_at, commit.commit_hash, entry.version)

        return [TracedEntry(entry, birth(entry)) for entry in history]

    def _origin_text(self, commit: Commit, version: int) -> str:
        first = self._their_commit(1) if 1 in self._numbers else self._ledger.commit(1)
        origin = {
            "store": first.commit_hash,
            "commit": commit.commit,
            "commit_hash": commit.commit_hash,
            "version": version,
            "recorded_at": instant_text(commit.recorded_at),
            "provenance": commit.provenance.model_dump(),
        }
        return canonical_json(origin).decode()

    def _conflict(self, clash: Clash, origin: str) -> ImportConflict:
        return ImportConflict(
            element=clash.ours.element.ontology_iri,
            reason=clash.reason,
            version=clash.ours.version,
            origin=self._origin(origin),
        )


def _erased_elements(marks: Sequence[Mark]) -> Counter[str]:
    """How many versions of each element these marks erase."""
    return Counter(mark.identity_hash for mark in marks if mark.topic.startswith(ERASED))
