"""The ledger in lists and dictionaries."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from heapq import nsmallest
from threading import RLock

from ...ontology.errors import ConflictError
from ...ontology.instants import to_micros
from ...pinning.ledger.commits import MIGRATE, Commit
from ...pinning.ledger.entries import Entry, Fingerprint, History
from ...pinning.ledger.marks import ERASED, Mark
from ...pinning.ports.backend import Change


class MemoryLedger:
    def __init__(self, lock: RLock) -> None:
        self._lock = lock
        self._commits: list[Commit] = []
        self._catalogs: dict[str, str] = {}
        self._histories: defaultdict[str, History] = defaultdict(list)
        self._versions_by_commit: dict[int, list[tuple[str, int]]] = {}
        self._mentions: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
        self._marks_by_commit: dict[int, list[Mark]] = {}
        self._marks: defaultdict[str, list[Mark]] = defaultdict(list)

    def append(self, change: Change) -> None:
        commit = change.commit
        with self._lock:
            head = self.head()
            if commit.previous_hash != (head and head.commit_hash):
                raise ConflictError(f"commit {commit.commit} does not follow the last one.")
            self._commits.append(commit)
            self._catalogs[commit.schema_version] = change.catalog.document
            for entry, keys in zip(change.entries, change.mentions, strict=True):
                self._histories[entry.identity_hash].append(entry)
                for key in keys:
                    self._mentions[key].add(entry.key)
            self._versions_by_commit[commit.commit] = sorted(e.key for e in change.entries)
            self._marks_by_commit[commit.commit] = sorted(change.marks, key=lambda mark: mark.key)
            for mark in change.marks:
                self._marks[mark.identity_hash].append(mark)
            self._replace(change.erased)
            for mark in change.erased_marks:
                for marks in self._marks[mark.identity_hash], self._marks_by_commit[mark.commit]:
                    marks[:] = (mark if old._replace(text=None) == mark else old for old in marks)
            for identity, version in change.superseded:
                history = self._histories[identity]
                history[version - 1] = history[version - 1]._replace(
                    superseded_at=to_micros(commit.recorded_at)
                )

    def _replace(self, erased: Sequence[tuple[Entry, Sequence[str]]]) -> None:
        for entry, keys in erased:
            self._histories[entry.identity_hash][entry.version - 1] = entry
            for key, versions in self._mentions.items():
                if key not in keys:
                    versions.discard(entry.key)

    def head(self, recorded_by: int | None = None) -> Commit | None:
        with self._lock:
            count = len(self._commits)
            if recorded_by is not None:
                count = bisect_right(
                    self._commits, recorded_by, key=lambda c: to_micros(c.recorded_at)
                )
            return self._commits[count - 1] if count else None

    def commits(self, after: int, limit: int) -> list[Commit]:
        with self._lock:
            return self._commits[max(after, 0) : max(after, 0) + limit]

    def model_turns(self) -> list[int]:
        with self._lock:
            firsts = {commit.schema_version: commit.commit for commit in reversed(self._commits)}
            migrated = [c.commit for c in self._commits if c.provenance.activity == MIGRATE]
        return sorted({*firsts.values(), *migrated[-1:]} if len(firsts) > 1 else firsts.values())

    def catalog_document(self, schema_version: str) -> str | None:
        with self._lock:
            return self._catalogs.get(schema_version)

    def entries(self, commit: Commit) -> list[Entry]:
        with self._lock:
            versions = self._versions_by_commit.get(commit.commit, ())
            return [self._histories[identity][version - 1] for identity, version in versions]

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        with self._lock:
            return {
                key: list(self._histories[key]) for key in identity_hashes if key in self._histories
            }

    def head_and_history(self, identity_hash: str) -> tuple[Commit | None, History]:
        return self.head(), self.histories([identity_hash]).get(identity_hash, [])

    def fingerprints(self, identity_hashes: Collection[str]) -> dict[str, Fingerprint]:
        with self._lock:
            stored = (key for key in identity_hashes if key in self._histories)
            return {key: Fingerprint.of(self._histories[key][-1]) for key in stored}

    def scan(
        self, after: str = "", object_types: Collection[str] | None = None
    ) -> Iterator[History]:
        with self._lock:
            keys = sorted(key for key in self._histories if key > after)
        for key in keys:
            history = self.histories([key])[key]
            if object_types is None or any(e.element.object_type in object_types for e in history):
                yield history

    def mentioning(
        self, keys: Collection[str], enough: int | None = None, by_commit: int | None = None
    ) -> set[str]:
        with self._lock:
            found = {
                identity
                for key in keys
                for identity, version in self._mentions.get(key, ())
                if by_commit is None or self._histories[identity][version - 1].commit <= by_commit
            }
        return found if enough is None else set(nsmallest(enough, found))

    def marks_in(self, commits: Sequence[Commit]) -> list[Mark]:
        with self._lock:
            return [mark for each in commits for mark in self._marks_by_commit.get(each.commit, ())]

    def marks_of(self, identity_hashes: Collection[str]) -> list[Mark]:
        with self._lock:
            found = [mark for key in set(identity_hashes) for mark in self._marks.get(key, ())]
        return sorted(found, key=lambda mark: (mark.commit, mark.key))

    def erasures(self, after: int) -> list[Mark]:
        marks = self.marks_in(self.commits(after, len(self._commits)))
        return [mark for mark in marks if mark.topic.startswith(ERASED)]
