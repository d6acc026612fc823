"""Reading the ledger: points in both times, histories, commits and marks."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from datetime import date, datetime
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import orjson

from ...ontology.catalog import Catalog
from ...ontology.errors import (
    BackendError,
    BadValueError,
    InputError,
    ModelError,
    NotFoundError,
    explained,
)
from ...ontology.instants import NO_OFFSET, read_instant, to_micros
from ..ledger.commits import Commit, clock_warning, is_ahead, next_number
from ..ledger.elements import BelievedElement, Erasure, PinnedElement
from ..ledger.entries import FUTURE, PAST, Entry, Fingerprint, History, moment
from ..ledger.live import alias_of, mention_key
from ..ledger.marks import ERASED, Mark, Marks, erasures, with_properties_renamed
from ..ledger.timeline import Stretch
from ..ports.backend import EVERY_COMMIT, StoredLedger
from .cautions import Cautions
from .commit_cache import COMMITS_PER_READ
from .references import References
from .visible import Published, Viewpoint, VisibleLedger

Clock: TypeAlias = Callable[[], datetime]
Every: TypeAlias = Literal["year", "month", "day"]
Time: TypeAlias = datetime | date | str
KnownAt: TypeAlias = Time | int
"""A time, or a commit's number."""
ModelChoice: TypeAlias = Literal["then", "today"]


class Point(NamedTuple):
    """A valid time and a transaction time, in microseconds."""

    valid: int
    known: int


def micros(value: Time, name: str) -> int:
    """Read an argument as a time. An error gives the argument's `name`."""
    try:
        return to_micros(read_instant(value))
    except ValueError as error:
        raise bad_argument(explained(error, name)) from error


def bad_argument(error: BadValueError) -> InputError:
    # A record's time can take its zone from --timezone, but an argument has no such option.
    hint = "Add Z or one such as +01:00." if error.code == NO_OFFSET else error.hint
    return InputError(error.problem, hint=hint, code=error.code)


class Ledger:
    """Every read goes through this, and sees only the runs that have been published.

    Each verb starts with `head` or `point`. They find out what has been published since the last
    verb, and notice if the store has been replaced by another history.
    """

    def __init__(
        self,
        stored: StoredLedger,
        catalog: Catalog,
        clock: Clock,
        find_elsewhere: "Callable[[Ledger, str, int], History | None]",
    ) -> None:
        """`find_elsewhere` is asked about a reference that names no element by a known time."""
        self.catalog = catalog
        self.references = References(catalog)
        self.catalog_version: Callable[[str], Catalog] = lru_cache(maxsize=64)(self._read_catalog)
        self.viewpoint: Viewpoint = Published(stored)
        self._clock = clock
        self.find_elsewhere = find_elsewhere
        self.cautions = Cautions()

    def seen_from(self, viewpoint: Viewpoint) -> "Ledger":
        """The same ledger with another horizon, such as that of a writer inside its run."""
        ledger = copy(self)
        ledger.viewpoint = viewpoint
        return ledger

    def under(self, catalog: Catalog) -> "Ledger":
        """The same ledger, read under another model."""
        if catalog is self.catalog:
            return self
        ledger = copy(self)
        ledger.catalog, ledger.references = catalog, References(catalog)
        ledger.catalog_version = lambda version: (
            catalog if version == catalog.schema_version else self.catalog_version(version)
        )
        return ledger

    @property
    def _visible(self) -> VisibleLedger:
        return self.viewpoint.visible

    def head(self) -> Commit | None:
        """The last published commit."""
        head = self.head_of_any_namespace()
        self._refuse_other_namespace(head)
        return head

    def head_last_seen(self) -> Commit | None:
        """What `head` or `point` last found. It asks the backend only if nothing has yet."""
        head = self._visible.horizon.head
        self._refuse_other_namespace(head)
        return head

    def head_of_any_namespace(self) -> Commit | None:
        return self.viewpoint.look().horizon.head

    def head_at(self, known_at: int) -> Commit | None:
        """The last commit by this time, which a `Point` gives."""
        return self._visible.head_at(known_at)

    def has(self, number: int, commit_hash: str | None) -> bool:
        """Whether this very commit is in the store now."""
        found = self.viewpoint.reaching(number).commits(number - 1, 1)
        return any(commit.commit_hash == commit_hash for commit in found)

    def clock_time(self) -> int:
        return micros(self._clock(), "the clock")

    def point(
        self,
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
        known_at_name: str = "known_at",
    ) -> Point:
        """By default, now as of the last commit. A long read at one point sees one state."""
        return self._point_under(self.head(), valid_at, known_at, known_at_name)

    def point_and_history(
        self, identity_hash: str, valid_at: Time | None, known_at: KnownAt | None
    ) -> tuple[Point, History]:
        """`point` and then `history`, for the price of one request."""
        visible, history = self.viewpoint.look_with_history(identity_hash)
        self._refuse_other_namespace(visible.horizon.head)
        return self._point_under(visible.horizon.head, valid_at, known_at, "known_at"), history

    def _point_under(
        self,
        head: Commit | None,
        valid_at: Time | None,
        known_at: KnownAt | None,
        known_at_name: str,
    ) -> Point:
        last = to_micros(head.recorded_at) if head else PAST
        known = last if known_at is None else min(last, self._known(known_at, known_at_name)[0])
        if valid_at is not None:
            return Point(micros(valid_at, "valid_at"), known)
        clock_time = self.clock_time()
        if head and is_ahead(head, clock_time):
            self.cautions.warn(clock_warning(head), "clock")
            return Point(clock_time, known)
        # An undated record may have begun with the last commit, a little ahead of this clock.
        return Point(max(clock_time, last), known)

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        """An element that was never pinned is left out."""
        return self._visible.histories(identity_hashes) if identity_hashes else {}

    def history(self, identity_hash: str) -> History:
        return self.histories([identity_hash]).get(identity_hash, [])

    def fingerprints(self, identity_hashes: Collection[str]) -> dict[str, Fingerprint]:
        """The fingerprint of each element's last entry. One that has none is left out."""
        return self._visible.fingerprints(identity_hashes) if identity_hashes else {}

    def scan(
        self, after: str = "", object_types: Collection[str] | None = None
    ) -> Iterator[History]:
        """Stream the histories in the order of their identity hashes, starting past `after`."""
        if object_types is not None:
            object_types = {
                n for each in object_types for n in self.catalog.object_types_ever(each)
            }
        return self._visible.scan(after, object_types)

    def commit_known_at(self, known_at: KnownAt) -> Commit | None:
        """The last commit that a read with this `known_at` sees."""
        return self._known(known_at, "known_at")[1]

    def _known(self, known_at: KnownAt, name: str) -> tuple[int, Commit | None]:
        if isinstance(known_at, str) and known_at.strip().isdecimal() and len(known_at) < 19:
            known_at = int(known_at)
        if isinstance(known_at, int):
            commit = self.commit(known_at) if known_at else None
            known = to_micros(commit.recorded_at) if commit else PAST
        else:
            commit = self.head_at(known := micros(known_at, name))
        if first := commit and self._start_of_run_around(commit):
            return to_micros(first.recorded_at) - 1, self.viewpoint.commit(first.commit - 1)
        return known, commit

    def _start_of_run_around(self, commit: Commit) -> Commit | None:
        """The first commit of its run, if no reader ever saw the store as this commit left it.

        Format 2 showed each commit as it landed. Its runs that were cut short, or that another
        writer came between, are read as they were seen then.
        """
        if commit.finishes_run:
            return None
        run = self.run_of(commit)
        is_whole = run[-1].finishes_run and len(run) == run[-1].commit - commit.run + 1
        return run[0] if is_whole else None

    def commit(self, number: int) -> Commit:
        if found := self.viewpoint.commit(number):
            return found
        last = next_number(self.head()) - 1
        raise NotFoundError(f"there is no commit {number}. The last is {last}.")

    def _refuse_other_namespace(self, head: Commit | None) -> None:
        if head is None or head.schema_version == self.catalog.schema_version:
            return
        theirs, ours = self.catalog_version(head.schema_version), self.catalog.namespace
        # A catalog that was edited proves nothing, and is for `verify` to report.
        if theirs.namespace != ours and theirs.schema_version == head.schema_version:
            raise ModelError(
                f"the store's namespace is {theirs.namespace} and this project's is {ours}. "
                "The namespace is a part of every identity.",
                hint="Put the namespace back in ontopin.toml, or use a database of its own.",
                code="other-namespace",
            )

    def commits(self, after: int = 0) -> Iterator[Commit]:
        while page := self.viewpoint.reaching(after + 1).commits(after, COMMITS_PER_READ):
            yield from page
            after = page[-1].commit

    def entries(self, commit: Commit) -> list[Entry]:
        entries = self._visible.entries(commit)
        if len(entries) == commit.entry_count:
            return entries
        raise BackendError(
            f"commit {commit.commit} does not hold the {commit.entry_count} entries that it "
            "recorded.",
            hint="Run `ontopin verify`.",
        )

    def touched_by(self, commit: Commit) -> set[str]:
        """The identity hashes of all that the commit says something about."""
        return {each.identity_hash for each in (*self.entries(commit), *self.marks_in([commit]))}

    def marks_in(self, commits: Sequence[Commit]) -> list[Mark]:
        """The marks of these commits, in order of commit and key."""
        commits = [commit for commit in commits if commit.mark_count]
        marks = self._visible.marks_in(commits) if commits else []
        if len(marks) != sum(commit.mark_count for commit in commits):
            raise BackendError(
                f"some marks of commit {commits[0].commit} or later are missing or were added.",
                hint="Run `ontopin verify`.",
            )
        return marks

    def marks_of(self, identity_hashes: Collection[str]) -> dict[str, Marks]:
        """The marks of these elements or feeds, with their properties under today's IRIs."""
        found, renames = self.marks_as_written(identity_hashes), self.catalog.renames
        if renames:
            return {key: with_properties_renamed(m, renames.current) for key, m in found.items()}
        return found

    def marks_as_written(self, identity_hashes: Collection[str]) -> dict[str, Marks]:
        found: dict[str, Marks] = {}
        for mark in self._visible.marks_of(identity_hashes) if identity_hashes else ():
            found.setdefault(mark.identity_hash, []).append(mark)
        return found

    def erasures(self, after: int = 0) -> list[Mark]:
        """The marks that erase versions in the commits after this one, by commit and key."""
        return [mark for mark in self._visible.erasures(after) if mark.topic.startswith(ERASED)]

    def erasure_of(self, entry: Entry) -> Erasure | None:
        if not entry.content.payload.is_erased:
            return None
        mark = self._erasure_mark(entry)
        commit = self.commit(mark.commit)
        return Erasure(
            commit=commit.commit,
            erased_at=commit.recorded_at,
            agent=commit.provenance.agent,
            reason=mark.value or "",
            payload_sha256=entry.content.payload.sha256,
        )

    def _erasure_mark(self, entry: Entry) -> Mark:
        # The erasure may have been published since this read began.
        for visible in lambda: self._visible, self.viewpoint.look:
            if mark := erasures(visible().marks_of([entry.identity_hash])).get(entry.version):
                return mark
        raise BackendError(
            f"{entry.element.ontology_iri}: the payload of version {entry.version} is missing, "
            "and no commit erased it.",
            hint="Run `ontopin verify`.",
            code="damaged",
        )

    def run_of(self, commit: Commit) -> list[Commit]:
        """The commits of its run. If the last does not finish the run, format 2 cut it short."""
        last = self._visible.last_commit
        found: list[Commit] = []
        for other in map(self.commit, range(commit.run, max(last, commit.commit) + 1)):
            if other.run == commit.run:
                found.append(other)
                if other.finishes_run:
                    break
        return found

    def model_turns(self) -> list[Commit]:
        """The first commit under each catalog, and the last of a migration, in order."""
        visible = self._visible
        return [commit for n in visible.model_turns() for commit in visible.commits(n - 1, 1)]

    def catalog_of(self, entry: Entry | Fingerprint) -> Catalog:
        """The catalog that the entry was pinned with. Its payload must be read under that."""
        return self.catalog_version(self.commit(entry.commit).schema_version)

    def _read_catalog(self, schema_version: str) -> Catalog:
        if schema_version == self.catalog.schema_version:
            return self.catalog
        document = self.viewpoint.stored.catalog_document(schema_version)
        if document is None:
            raise BackendError(
                f"the catalog {schema_version} is missing.", hint="Run `ontopin verify`."
            )
        return Catalog.from_document(document, self.catalog.prefixes)

    def with_aliases(self, aliases: Collection[str]) -> dict[str, History]:
        found = self.mentioning(aliases)
        return {key: h for key, h in found.items() if alias_of(h[-1].element) in aliases}

    def mentioning(self, names: Collection[str]) -> dict[str, History]:
        """The elements that ever bound, linked to or derived from these IRIs, and rarely others."""
        return self.histories(self.identities_mentioning(names))

    def identities_mentioning(
        self, names: Collection[str], enough: int | None = None, by_commit: int | None = None
    ) -> set[str]:
        """It may stop once it has found `enough`. If it gives fewer, there are no more."""
        keys = set(map(mention_key, names))
        last = EVERY_COMMIT if by_commit is None else by_commit
        return self._visible.mentioning(keys, enough, last) if keys else set()

    def element(self, entry: Entry, known_at: int = FUTURE) -> PinnedElement:
        return PinnedElement.model_validate(self._fields(entry, known_at))

    def believed_element(self, stretch: Stretch[Entry], known_at: int = FUTURE) -> BelievedElement:
        fields = self._fields(stretch.entry, known_at)
        fields["believed_from"], fields["believed_to"] = moment(stretch.start), moment(stretch.end)
        return BelievedElement.model_validate(fields)

    def _fields(self, entry: Entry, known_at: int) -> dict[str, Any]:
        commit = self.commit(entry.commit)
        element, content = entry.element, entry.content
        superseded_at = entry.superseded_at
        is_superseded = superseded_at is not None and superseded_at <= known_at
        return {
            "namespace": self.catalog.namespace,
            "ontology_iri": element.ontology_iri,
            "version": entry.version,
            "commit": entry.commit,
            "operation": entry.operation,
            "kind": element.kind,
            "object_type": element.object_type,
            "object_id": element.object_id,
            "ontology_concept": element.ontology_concept,
            "ufo_stereotype": element.ufo_stereotype,
            "types": content.types,
            "state": content.state,
            "valid_from": moment(entry.valid_from),
            "valid_to": moment(entry.valid_to),
            "recorded_at": commit.recorded_at,
            "superseded_at": moment(superseded_at) if is_superseded else None,
            "canonical_payload": content.payload.text,
            "erasure": self.erasure_of(entry),
            "roles": content.roles and [binding._asdict() for binding in content.roles],
            "derived_from": entry.derived_from,
            "provenance": commit.provenance,
            "origin": entry.origin and orjson.loads(entry.origin),
            "rule_version": entry.rule_version,
            "schema_version": commit.schema_version,
        }
