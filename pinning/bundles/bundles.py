"""What `export` puts in a bundle, and what `import` needs from one, apart from the file format."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError, NotFoundError
from ...ontology.names import is_iri, quoted
from ..feeds.extracts import Extracts
from ..feeds.preferences import Preferences
from ..feeds.sources import SOURCE_TOPICS, rows_in
from ..integrity.chain import UNREADABLE, Chain, hash_problem, why_unreadable
from ..ledger.canonical import canonical_json
from ..ledger.citations import citations_of
from ..ledger.commits import Commit, Frozen
from ..ledger.elements import Origin
from ..ledger.entries import FUTURE, PAST, Content, Entry, History
from ..ledger.erasures import without_text
from ..ledger.identity import HASH
from ..ledger.live import edges_of, mentions
from ..ledger.marks import ERASED, MATCH, PREFERENCE, Mark, Marks, missing_texts
from ..ledger.payload import describe
from ..matching.moves import read_match
from ..ports.inspection import Inspector
from ..read.ledger import Ledger


class Extent(Frozen):
    """The commits after `since`, up to `head`. Commit 0 is the empty store, and has no hash."""

    since: int
    since_hash: str | None
    head: int
    head_hash: str | None


class ExportResult(Extent):
    commits: int
    entries: int


class Bundle(Protocol):
    """A bundle that has been checked in full, and can no longer change."""

    @property
    def extent(self) -> Extent: ...

    @property
    def types_by_catalog(self) -> Mapping[str, Collection[str]]:
        """For each schema version, the classes of the entries that were pinned with it."""
        ...

    def catalog(self, schema_version: str) -> Catalog: ...

    def commit(self, number: int) -> Commit: ...

    def entries(self, commit: int) -> list[Entry]:
        """A commit's entries, ordered by identity hash and version."""
        ...

    def marks(self, commit: int) -> list[Mark]:
        """A commit's marks, ordered by key."""
        ...

    def marks_of(self, identity_hashes: Collection[str]) -> dict[str, Marks]:
        """The marks of these elements or feeds that the bundle holds, by commit."""
        ...

    def subjects(self) -> Iterator[str]:
        """The identity hashes of all that it has entries or marks of, each once."""
        ...

    def erasures(self, identity_hash: str) -> dict[int, str]:
        """Map each version of an element that the bundle erases to the reason given."""
        ...

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        """The part of each element's history that the bundle holds."""
        ...


class Export:
    """The store's commits after `since`. Commits that land during the export are left out."""

    def __init__(self, ledger: Ledger, inspector: Inspector, since: int) -> None:
        ledger.head()  # This raises if the store has another namespace.
        self._ledger = ledger
        self._chain = chain = Chain(ledger, inspector)
        if not 0 <= since <= chain.last:
            raise NotFoundError(f"there is no commit {since}. The last is {chain.last}.")
        self.extent = Extent(
            since=since,
            since_hash=self._hash_of(since),
            head=chain.last,
            head_hash=self._hash_of(chain.last),
        )

    def __iter__(self) -> Iterator[tuple[Commit, Catalog, Sequence[Entry], Sequence[Mark]]]:
        """Verify each commit, since a backup that cannot be restored is worse than an error."""
        unexplained: set[tuple[str, str]] = set()
        for _, commit, entries, marks, problems in self._chain.commits(self.extent.since):
            catalog = commit and self._chain.catalog(commit.schema_version)
            if problems or commit is None or catalog is None:
                raise InputError(
                    f"{problems[0]}. Nothing was exported, because such a bundle could not be "
                    "imported. `ontopin verify` lists all the damage."
                )
            erased = (entry for entry in entries if entry.content.payload.is_erased)
            unexplained.update((e.identity_hash, f"{ERASED}{e.version}") for e in erased)
            unexplained.update(missing_texts(marks))
            unexplained.difference_update((mark.identity_hash, mark.topic) for mark in marks)
            yield commit, catalog, entries, marks
        if unexplained:
            raise InputError(
                "a payload is missing, and none of these commits erased it. Nothing was exported.",
                hint="If an erasure ran meanwhile, export again. Otherwise run `ontopin verify`.",
            )

    def _hash_of(self, number: int) -> str | None:
        found = dict(self._chain.inspector.commits(number - 1, 1)).get(number)
        if number and not found:
            raise InputError(
                f"commit {number} is missing or damaged.", hint="Run `ontopin verify`."
            )
        return found and found.commit_hash


def entry_fault(entry: Entry, catalog: Catalog) -> str | None:
    """Check an imported entry's form as well as its hashes, which anyone can compute."""
    if fault := why_unreadable(entry) or hash_problem(entry):
        return fault
    content, version = entry.content, f"version {entry.version}"
    participants = (role.participant for role in content.roles)
    iris = entry.element.ontology_iri, *content.types, *participants, *entry.derived_from
    if not content.types or not all(map(is_iri, iris)):
        return f"{version} has no types, or has other text where an IRI belongs"
    if entry.operation != "assert" and without_text(content) != without_text(
        Content(content.types)
    ):
        return f"{version} is an {entry.operation} entry, but has a payload, state or roles"
    if entry.operation == "retract" and (entry.valid_from, entry.valid_to) != (PAST, FUTURE):
        return f"{version} is a retraction, but not for all valid time"
    try:
        payload = content.payload
        if not payload.is_erased and canonical_json(payload.values()) != payload.text.encode():
            return f"the payload of {version} is not canonical JSON"
        describe(content, catalog)
        mentions(entry.element, edges_of("", content, catalog), entry.derived_from)
    except UNREADABLE:
        return f"the payload of {version} cannot be read under its catalog"
    try:
        if entry.origin is not None:
            Origin.model_validate_json(entry.origin, strict=True)
    except ValueError:
        return f"the origin of {version} cannot be read"
    with suppress(*UNREADABLE):
        if all(0 < citation.commit <= entry.commit for citation in citations_of(entry)):
            return None
    return f"the citations of {version} cannot be read"


def mark_fault(mark: Mark, catalog: Catalog) -> str | None:
    """Likewise, a mark from outside must be one that a fold can read."""
    with suppress(*UNREADABLE):
        Extracts([mark])
        Preferences([mark] if mark.topic == PREFERENCE else [], catalog)
        if mark.topic == MATCH:
            read_match(mark.value or "")
        rows = rows_in(mark) if mark.topic.startswith(SOURCE_TOPICS) else ()
        commits = (number for row in rows for number in (row.written_in, row.citation.commit))
        if HASH.fullmatch(mark.identity_hash) and all(0 < n <= mark.commit for n in commits):
            return None
    return f"its mark of the topic {quoted(mark.topic)} cannot be read"
