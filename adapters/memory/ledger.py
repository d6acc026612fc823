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
from ...pinning.ledger.marks import ERASED, ERASED_TEXT, Mark
from ...pinning.ports.backend import EVERY_COMMIT, CommitRows, Horizon


class MemoryLedger:
    def __init__(self, lock: RLock) -> None:
        self._lock = lock
        self._commits: list[Commit] = []
        self._horizon = Horizon(None)
        self._catalogs: dict[str, str] = {}
        self._histories: defaultdict[str, History] = defaultdict(list)
        self._versions_by_commit: dict[int, list[tuple[str, int]]] = {}
        self._mentions: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
        self._keys_by_version: dict[tuple[str, int], Sequence[str]] = {}
        self._marks_by_commit: dict[int, list[Mark]] = {}
        self._marks: defaultdict[str, list[Mark]] = defaultdict(list)

    def append(self, rows: CommitRows) -> None:
        commit = rows.commit
        with self._lock:
            head = self._commits[-1] if self._commits else None
            if commit.previous_hash != (head and head.commit_hash):
                raise ConflictError(f"commit {commit.commit} does not follow the last one.")
            self._commits.append(commit)
            self._catalogs[commit.schema_version] = rows.catalog.document
            for entry, keys in zip(rows.entries, rows.mentions, strict=True):
                self._histories[entry.identity_hash].append(entry)
                self._file(entry.key, keys)
            self._versions_by_commit[commit.commit] = sorted(e.key for e in rows.entries)
            self._marks_by_commit[commit.commit] = sorted(rows.marks, key=lambda mark: mark.key)
            for mark in rows.marks:
                self._marks[mark.identity_hash].append(mark)
            for identity, version in rows.superseded:
                history = self._histories[identity]
                history[version - 1] = history[version - 1]._replace(
                    superseded_at=to_micros(commit.recorded_at)
                )

    def remove_elements(self, commit: Commit, identity_hashes: Collection[str]) -> None:
        number, time, keys = commit.commit, to_micros(commit.recorded_at), set(identity_hashes)
        with self._lock:
            removed = {key for key in self._versions_by_commit[number] if key[0] in keys}
            self._versions_by_commit[number] = sorted({*self._versions_by_commit[number]} - removed)
            self._marks_by_commit[number] = [
                mark for mark in self._marks_by_commit[number] if mark.identity_hash not in keys
            ]
            for key in keys:
                self._marks[key] = [mark for mark in self._marks[key] if mark.commit != number]
                if history := _by_commit(self._histories.pop(key, []), number - 1):
                    self._histories[key] = [
                        entry._replace(superseded_at=None) if entry.superseded_at == time else entry
                        for entry in history
                    ]
            for version in removed:
                self._file(version, ())

    def remove_last_commit(self) -> None:
        with self._lock:
            commit = self._commits.pop()
            del self._versions_by_commit[commit.commit], self._marks_by_commit[commit.commit]
            if all(other.schema_version != commit.schema_version for other in self._commits):
                del self._catalogs[commit.schema_version]

    def replace_entries(self, entries: Sequence[tuple[Entry, Sequence[str]]]) -> None:
        with self._lock:
            for entry, keys in entries:
                self._histories[entry.identity_hash][entry.version - 1] = entry
                self._file(entry.key, keys)

    def replace_marks(self, marks: Sequence[Mark]) -> None:
        with self._lock:
            for mark in marks:
                for stored in self._marks[mark.identity_hash], self._marks_by_commit[mark.commit]:
                    stored[:] = (mark if old._replace(text=None) == mark else old for old in stored)

    def _file(self, version: tuple[str, int], keys: Sequence[str]) -> None:
        """Let `mentioning` find the version under these keys, and under no others."""
        for key in self._keys_by_version.pop(version, ()):
            self._mentions[key].discard(version)
        for key in keys:
            self._mentions[key].add(version)
        if keys:
            self._keys_by_version[version] = keys

    def publish(self, last_commit: int, erasing_after: int | None) -> None:
        with self._lock:
            head = self._commits[last_commit - 1] if last_commit else None
            self._horizon = Horizon(head, erasing_after)

    def last_commit(self) -> int:
        return len(self._commits)

    def horizon(self) -> Horizon:
        return self._horizon

    def head_at(self, time: int) -> Commit | None:
        with self._lock:
            count = bisect_right(self._commits, time, key=lambda c: to_micros(c.recorded_at))
            return self._commits[count - 1] if count else None

    def commits(self, after: int, limit: int) -> list[Commit]:
        with self._lock:
            return self._commits[max(after, 0) : max(after, 0) + limit]

    def model_turns(self, by_commit: int = EVERY_COMMIT) -> list[int]:
        commits = self.commits(0, by_commit)
        firsts = {commit.schema_version: commit.commit for commit in reversed(commits)}
        migrated = [c.commit for c in commits if c.provenance.activity == MIGRATE]
        return sorted({*firsts.values(), *migrated[-1:]} if len(firsts) > 1 else firsts.values())

    def catalog_document(self, schema_version: str) -> str | None:
        with self._lock:
            return self._catalogs.get(schema_version)

    def entries(self, commit: Commit) -> list[Entry]:
        with self._lock:
            versions = self._versions_by_commit.get(commit.commit, ())
            return [self._histories[identity][version - 1] for identity, version in versions]

    def histories(
        self, identity_hashes: Collection[str], by_commit: int = EVERY_COMMIT
    ) -> dict[str, History]:
        with self._lock:
            found = (_by_commit(self._histories.get(key, []), by_commit) for key in identity_hashes)
            return {history[0].identity_hash: history for history in found if history}

    def horizon_and_history(self, identity_hash: str) -> tuple[Horizon, History]:
        return self.horizon(), self.histories([identity_hash]).get(identity_hash, [])

    def fingerprints(
        self, identity_hashes: Collection[str], by_commit: int = EVERY_COMMIT
    ) -> dict[str, Fingerprint]:
        histories = self.histories(identity_hashes, by_commit)
        return {key: Fingerprint.of(history[-1]) for key, history in histories.items()}

    def scan(
        self,
        after: str = "",
        object_types: Collection[str] | None = None,
        by_commit: int = EVERY_COMMIT,
    ) -> Iterator[History]:
        with self._lock:
            keys = sorted(key for key in self._histories if key > after)
        for key in keys:
            history = self.histories([key], by_commit).get(key, [])
            if any(object_types is None or e.element.object_type in object_types for e in history):
                yield history

    def mentioning(
        self, keys: Collection[str], enough: int | None = None, by_commit: int = EVERY_COMMIT
    ) -> set[str]:
        with self._lock:
            found = {
                identity
                for key in keys
                for identity, version in self._mentions.get(key, ())
                if self._histories[identity][version - 1].commit <= by_commit
            }
        return found if enough is None else set(nsmallest(enough, found))

    def marks_in(self, commits: Sequence[Commit]) -> list[Mark]:
        with self._lock:
            return [mark for each in commits for mark in self._marks_by_commit.get(each.commit, ())]

    def marks_of(
        self, identity_hashes: Collection[str], by_commit: int = EVERY_COMMIT
    ) -> list[Mark]:
        with self._lock:
            found = [mark for key in set(identity_hashes) for mark in self._marks.get(key, ())]
        found = [mark for mark in found if mark.commit <= by_commit]
        return sorted(found, key=lambda mark: (mark.commit, mark.key))

    def erasures(self, after: int, by_commit: int = EVERY_COMMIT) -> list[Mark]:
        marks = self.marks_in(self.commits(after, max(by_commit - after, 0)))
        return [mark for mark in marks if mark.topic.startswith((ERASED, ERASED_TEXT))]


def _by_commit(history: History, commit: int) -> History:
    return history[: bisect_right(history, commit, key=lambda entry: entry.commit)]
