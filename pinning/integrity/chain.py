"""Recomputing the hashes of entries and commits, and walking a store's chain of them."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

import orjson
from pydantic import TypeAdapter, ValidationError

from ...ontology.catalog import Catalog
from ...ontology.instants import to_micros
from ...ontology.names import local_name
from ..ledger.canonical import sha256
from ..ledger.commits import Commit, entries_hash, marks_hash
from ..ledger.entries import RULE_VERSION, Entry, Payload, content_hash, moment
from ..ledger.erased_text import ErasedText
from ..ledger.identity import identity_hash, version_named
from ..ledger.live import edges_of, mentions
from ..ledger.marks import TEXT, Mark, erasures
from ..ports.inspection import Damage, Inspector, StoredEntry
from ..read.ledger import Ledger

UNREADABLE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What reading a payload raises if ontopin did not write it."""

_COMMITS_PER_READ = 200
_NEARBY_VERSIONS = 4
_ENTRIES_HASHED_TO_FIND_AN_EDIT = 2_000_000


class StoredCommit(NamedTuple):
    """A commit as it is stored. `commit` is `None` if it is missing or cannot be read."""

    number: int
    commit: Commit | None
    entries: list[Entry]
    marks: list[Mark]
    problems: list[Damage]


def link_problems(commit: Commit, previous: Commit | None) -> Iterator[str]:
    """What is wrong with a commit's own hash, or with its link to the commit before it.

    `previous` is `None` for the first commit, and when that commit is not available.
    """
    if commit.sealed() != commit:
        yield "its agent, activity, sources, time or hashes are not those that it was sealed with"
    if commit.commit == 1 and commit.previous_hash is not None:
        yield "it is the first, but names a commit before it"
    if previous and commit.previous_hash != previous.commit_hash:
        yield f"it does not follow from commit {previous.commit}, so one of them was replaced"
    if previous and commit.recorded_at <= previous.recorded_at:
        yield f"it is dated no later than commit {previous.commit}"
    if not 0 < commit.run <= commit.commit or not 0 < (commit.reverts or 1) <= commit.run:
        yield "its run, or the run that it reverts, is not an earlier commit"


def marks_problem(commit: Commit, marks: Sequence[Mark]) -> str | None:
    if len(marks) != commit.mark_count:
        return f"it recorded {commit.mark_count} marks and has {len(marks)}"
    try:
        _marks_adapter().validate_python(list(marks), strict=True)
        if not all(0 < version < 2**31 for version in erasures(marks)):
            return "one of its marks erases no version"
        if any(m.text is not None and m.topic != TEXT + sha256(m.text) for m in marks):
            return "the text of one of its marks was edited"
        is_distinct = len({mark.key for mark in marks}) == len(marks)
        if is_distinct and marks_hash(marks) == commit.marks_hash:
            return None
    except (ValueError, OverflowError):
        return "one of its marks is damaged"
    return "its marks are not those that it was sealed with"


def why_unreadable(entry: Entry) -> str | None:
    """The damage that keeps the other checks from reading this entry, or `None` if it has none."""
    try:
        _entry_adapter().validate_python(entry, strict=True)
        for bound in entry.valid_from, entry.valid_to:
            moment(bound)
    except ValidationError as error:
        return f"an entry's {_field_at(entry, error.errors()[0]['loc'])} is missing or damaged"
    except OverflowError:
        return f"the valid time of version {entry.version} is not on the calendar"
    numbers = entry.version, entry.rule_version, *(role.ordinal for role in entry.content.roles)
    if not all(0 <= number < 2**31 for number in numbers):
        return "an entry's version, rule_version or role ordinal is out of range"
    if entry.valid_from >= entry.valid_to:
        return f"the valid time of version {entry.version} is empty"
    return None


def hash_problem(entry: Entry) -> str | None:
    version = f"version {entry.version}"
    if entry.rule_version != RULE_VERSION:
        return f"{version} claims hashing rule {entry.rule_version}, which this ontopin lacks"
    if identity_hash(entry.element.ontology_iri) != entry.identity_hash:
        return f"the IRI of {version} does not give its identity hash"
    if entry.content_hash != content_hash(
        entry.identity_hash, entry.operation, entry.valid_from, entry.valid_to, entry.content
    ):
        return (
            f"the payload, valid time, operation, types, state or roles of {version} do not give "
            "its content hash"
        )
    return None


def element_of(entry: Entry) -> str:
    return str(entry.element.ontology_iri or entry.identity_hash)


class Chain:
    """Reads and checks the commits that are published now, without using any cache."""

    def __init__(self, ledger: Ledger, inspector: Inspector) -> None:
        self._ledger = ledger
        self.inspector = inspector
        self.last, erasing_after = inspector.published()
        self.settled = self.last if erasing_after is None else erasing_after
        """The text that later commits erase may still be stored."""
        marks = (
            []
            if erasing_after is None
            else ledger.viewpoint.stored.erasures(erasing_after, self.last)
        )
        self._erased = ErasedText(marks)
        self.catalog = lru_cache(maxsize=16)(self._read_catalog)

    def commits(self, after: int = 0) -> Iterator[StoredCommit]:
        """The commits in order. Consecutive missing commits are reported as one."""
        previous: Commit | None = None
        while after < self.last and (page := self.inspector.commits(after, _COMMITS_PER_READ)):
            for number, commit in page:
                if number > self.last:
                    return
                if number > after + 1:
                    others = f", and so are those up to {number - 1}" if number > after + 2 else ""
                    missing = Damage("commit", f"it is missing{others}", after + 1)
                    yield StoredCommit(after + 1, None, [], [], [missing])
                    previous = None
                stored = self._read(number, commit, previous)
                yield stored._replace(
                    entries=self._erased.entries(stored.entries),
                    marks=self._erased.marks(stored.marks),
                )
                after, previous = number, commit

    def _read_catalog(self, schema_version: str) -> Catalog | None:
        """The stored catalog, or `None` if it is missing or was edited."""
        document = self.inspector.catalog_document(schema_version)
        if not isinstance(document, str) or sha256(document) != schema_version:
            return None
        try:
            return self._ledger.catalog_version(schema_version)
        except ValueError:
            return None

    def _read(self, number: int, commit: Commit | None, previous: Commit | None) -> StoredCommit:
        stored = self.inspector.entries(number)
        catalog = commit and self.catalog(commit.schema_version)
        entries: list[Entry] = []
        problems: list[Damage] = []
        for row in stored:
            if not (fault := why_unreadable(row.entry)):
                entries.append(row.entry)
                fault = hash_problem(row.entry) or _index_problem(row, commit, catalog)
            if fault:
                problems.append(Damage("entry", fault, number, element_of(row.entry)))
        entries.sort(key=lambda entry: entry.key)

        faults = list(link_problems(commit, previous)) if commit else ["its record is damaged"]
        if commit and len(stored) == len(entries):
            if edit := _find_edit(commit, entries, catalog):
                problems.append(edit)
            elif len(entries) != commit.entry_count:
                faults.append(f"it recorded {commit.entry_count} entries and has {len(entries)}")
            elif not problems and not _has_entries_hash(commit, entries):
                faults.append("its entries are not those that it was sealed with")
        problems += (_commit_problem(fault, number, entries) for fault in faults)
        is_first_use = commit and not (
            previous and previous.schema_version == commit.schema_version
        )
        if commit and is_first_use and catalog is None:
            fault = f"its catalog {commit.schema_version} is missing or was edited"
            problems.append(Damage("catalog", fault, number))
        marks = self.inspector.marks(number)
        if fault := commit and marks_problem(commit, marks):
            problems.append(Damage("mark", fault, number))
            marks = []
        return StoredCommit(
            number, commit, entries, sorted(marks, key=lambda mark: mark.key), problems
        )


def _index_problem(row: StoredEntry, commit: Commit | None, catalog: Catalog | None) -> str | None:
    """What is wrong with the columns that no hash covers, and by which the entry is found."""
    entry = row.entry
    if commit and entry.recorded_at != to_micros(commit.recorded_at):
        return f"the recorded_at of version {entry.version} is not its commit's"
    if catalog is None or row.mentions is None:
        return None
    try:
        edges = edges_of(entry.element.ontology_iri, entry.content, catalog)
        keys = mentions(entry.element, edges, entry.derived_from)
    except UNREADABLE:
        return f"the payload of version {entry.version} cannot be read"
    if row.mentions != keys:
        return f"the derived_from or id of version {entry.version} disagrees with its mentions"
    return None


def _has_entries_hash(commit: Commit, entries: Sequence[Entry]) -> bool:
    # Two entries with one key are damage, whatever hash they give.
    is_distinct = len({entry.key for entry in entries}) == len(entries)
    return is_distinct and entries_hash(entries) == commit.entries_hash


def _commit_problem(fault: str, number: int, entries: Sequence[Entry]) -> Damage:
    iris = list(dict.fromkeys(map(element_of, entries)))
    if len(iris) < 2:
        return Damage("commit", fault, number, next(iter(iris), None))
    others = f" and {len(iris) - 3:,} more" if len(iris) > 3 else ""
    return Damage("commit", f"{fault}. It holds {', '.join(iris[:3])}{others}", number)


def _find_edit(commit: Commit, entries: list[Entry], catalog: Catalog | None) -> Damage | None:
    """Name the entry that was edited, if a single edit explains why the commit's hash is wrong.

    One hash covers all of a commit's entries, so this undoes each likely edit until the hash fits.
    """
    if not entries or _has_entries_hash(commit, entries):
        return None
    is_one_too_many = len(entries) == commit.entry_count + 1
    trials = (
        (at, fault, originals)
        for at, entry in enumerate(entries)
        for fault, originals in (
            [("was inserted later", [])] if is_one_too_many else _likely_edits(entry, catalog)
        )
    )
    for at, fault, originals in islice(trials, _ENTRIES_HASHED_TO_FIND_AN_EDIT // len(entries)):
        if _has_entries_hash(commit, [*entries[:at], *originals, *entries[at + 1 :]]):
            entry = entries[at]
            return Damage(
                "entry", f"version {entry.version} {fault}", commit.commit, element_of(entry)
            )
    return None


def _likely_edits(entry: Entry, catalog: Catalog | None) -> Iterator[tuple[str, list[Entry]]]:
    """Each edit that may have been made, with the entry as it would have been before."""
    if entry.origin:
        yield "was given an origin later", [entry._replace(origin=None)]
    for iri in entry.derived_from:
        if name := version_named(iri):
            nearby = range(max(1, name.version - _NEARBY_VERSIONS), name.version + _NEARBY_VERSIONS)
            for other in (name._replace(version=version).iri for version in nearby):
                used = tuple(sorted({*entry.derived_from} - {iri} | {other}))
                yield (
                    f"had its derived_from changed from {other}",
                    [entry._replace(derived_from=used)],
                )
    if catalog is None or not entry.content.types:
        return
    layout = catalog.layout(*entry.content.types)
    for field, value in (
        ("kind", layout.kind),
        ("object_type", layout.home.object_type),
        ("ontology_concept", local_name(layout.home.concept)),
        ("ufo_stereotype", catalog.taxonomy.stereotype(layout.home.concept)),
    ):
        if getattr(entry.element, field) != value:
            element = entry.element._replace(**{field: value})
            fault = f"had its {field} changed from {orjson.dumps(value).decode()}"
            yield fault, [entry._replace(element=element)]


def _field_at(value: object, path: Sequence[int | str]) -> str:
    name = "row"
    for step in path:
        if isinstance(value, Payload) or not (fields := getattr(value, "_fields", None)):
            break
        name = fields[step] if isinstance(step, int) else step
        value = getattr(value, name, None)
    return name


@cache
def _entry_adapter() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)


@cache
def _marks_adapter() -> TypeAdapter[list[Mark]]:
    return TypeAdapter(list[Mark])
