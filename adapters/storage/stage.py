"""A run's scratch space: a private SQLite database, which spills to disk as it grows."""

import pickle
import sqlite3
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import orjson

from ...ontology.errors import BackendError
from ...pinning.model.entries import Content, Element, History
from ...pinning.model.identity import Binding, identity_hash
from ...pinning.model.limits import MAX_COMMIT_BYTES
from ...pinning.model.live import alias_of
from ...pinning.model.payload import Link
from ...pinning.model.records import Candidate, Incoming, Rejection
from ...pinning.ports.stage import Sighting, Waiting
from ...pinning.write.planning import Claim

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -65536;
CREATE TABLE candidates (position INTEGER PRIMARY KEY, identity TEXT, size INTEGER, body BLOB);
CREATE INDEX candidates_by_identity ON candidates (identity, position, size);
CREATE TABLE needs (target TEXT, identity TEXT, must_precede INTEGER);
CREATE TABLE aliases (alias TEXT, identity TEXT, PRIMARY KEY (alias, identity)) WITHOUT ROWID;
CREATE TABLE sightings (identity TEXT PRIMARY KEY, body BLOB);
CREATE TABLE postponed (turn INTEGER PRIMARY KEY AUTOINCREMENT, body BLOB);
CREATE TABLE rejections (position INTEGER PRIMARY KEY, body BLOB);
CREATE TABLE suspects (identity TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE arranged (place INTEGER PRIMARY KEY, identity TEXT, size INTEGER);
CREATE TABLE kept (batch INTEGER PRIMARY KEY, body BLOB);
CREATE TABLE blocked (identity TEXT PRIMARY KEY, waits_for INTEGER) WITHOUT ROWID;
CREATE TABLE precedes (target TEXT, identity TEXT, PRIMARY KEY (target, identity)) WITHOUT ROWID;
"""
_ANY_OF = "IN (SELECT value FROM json_each(?))"

_dumps = partial(pickle.dumps, protocol=pickle.HIGHEST_PROTOCOL)


@contextmanager
def temporary_stage() -> Generator["SqliteStage"]:
    try:
        with closing(sqlite3.connect("")) as db:
            yield SqliteStage(db)
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise
        raise BackendError(
            f"the records could not be staged in the temporary folder: {error}.",
            hint="Free some space there, or name another with TMPDIR.",
        ) from error


class SqliteStage:
    """Only this process can reach the database, so what it unpickles is its own."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._db.executescript(_SCHEMA)
        self._batches: list[tuple[int, int]] = []

    def add(self, candidates: Iterable[Candidate]) -> None:
        rows: list[tuple[int, str, int, bytes]] = []
        needs: list[tuple[str, str, bool]] = []
        aliases: list[tuple[str, str]] = []
        for candidate in candidates:
            identity, claim = candidate.identity_hash, candidate.claim
            rows.append((candidate.position, identity, candidate.size, _packed(candidate)))
            needs += ((identity_hash(link.target), identity, False) for link in candidate.links)
            if claim.content.roles or claim.derived_from:
                firsts = {*(b.participant for b in claim.content.roles), *claim.derived_from}
                needs += ((identity_hash(iri), identity, True) for iri in firsts)
            if alias := alias_of(claim.element):
                aliases.append((alias, identity))
        self._db.executemany("INSERT INTO candidates VALUES (?, ?, ?, ?)", rows)
        self._db.executemany("INSERT INTO needs VALUES (?, ?, ?)", needs)
        self._db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", aliases)

    def candidates(self, identity_hashes: Collection[str]) -> dict[str, list[Candidate]]:
        query = f"SELECT body FROM candidates WHERE identity {_ANY_OF} ORDER BY identity, position"
        return _grouped(self._db.execute(query, [_listed(identity_hashes)]))

    def identities(self, mentioning: str | None = None) -> Iterator[str]:
        if mentioning is None:
            rows = self._db.execute("SELECT DISTINCT identity FROM candidates")
        else:
            self._index_needs()
            rows = self._db.execute(
                "SELECT DISTINCT identity FROM needs WHERE target = ?", [mentioning]
            )
        return (identity for (identity,) in rows)

    def sight(self, sightings: list[Sighting]) -> None:
        rows = ((sighting.identity_hash, _dumps(sighting)) for sighting in sightings)
        self._db.executemany("INSERT OR IGNORE INTO sightings VALUES (?, ?)", rows)
        aliases = ((alias, s.identity_hash) for s in sightings if (alias := alias_of(s.element)))
        self._db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", aliases)

    def sightings(self, identity_hashes: Collection[str]) -> dict[str, Sighting]:
        query = f"SELECT identity, body FROM sightings WHERE identity {_ANY_OF}"
        rows = self._db.execute(query, [_listed(identity_hashes)])
        return {identity: pickle.loads(body) for identity, body in rows}

    def with_aliases(self, aliases: Collection[str]) -> set[str]:
        rows = self._db.execute(
            f"SELECT identity FROM aliases WHERE alias {_ANY_OF}", [_listed(aliases)]
        )
        return {identity for (identity,) in rows}

    def postpone(self, waiting: list[Waiting]) -> None:
        if waiting:
            self._db.execute("INSERT INTO postponed (body) VALUES (?)", [_dumps(waiting)])

    def take_postponed(self) -> Iterator[list[Waiting]]:
        for (turn,) in self._db.execute("SELECT turn FROM postponed ORDER BY turn").fetchall():
            (body,) = self._db.execute(
                "SELECT body FROM postponed WHERE turn = ?", [turn]
            ).fetchone()
            self._db.execute("DELETE FROM postponed WHERE turn = ?", [turn])
            yield pickle.loads(body)

    def reject(self, position: int, rejection: Rejection) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO rejections VALUES (?, ?)", [position, _dumps(rejection)]
        )

    def remove(self, candidate: Candidate) -> None:
        identity, claim = candidate.identity_hash, candidate.claim
        self._index_needs()
        self._db.execute("DELETE FROM candidates WHERE position = ?", [candidate.position])
        self.sight([Sighting(identity, claim.element, claim.content.types)])
        remains = self._db.execute("SELECT 1 FROM candidates WHERE identity = ?", [identity])
        suspects = (
            "VALUES (?)" if remains.fetchone() else "SELECT identity FROM needs WHERE target = ?"
        )
        self._db.execute(f"INSERT OR IGNORE INTO suspects {suspects}", [identity])

    def take_suspects(self) -> list[str]:
        found = [
            identity for (identity,) in self._db.execute("SELECT identity FROM suspects LIMIT 500")
        ]
        self._db.execute(f"DELETE FROM suspects WHERE identity {_ANY_OF}", [_listed(found)])
        return found

    def take_rejections(self) -> Iterator[Rejection]:
        for (body,) in self._db.execute("SELECT body FROM rejections ORDER BY position"):
            yield pickle.loads(body)
        self._db.execute("DELETE FROM rejections")

    def arrange(self, batch_size: int | None) -> int:
        self._place_in_order()
        first = count = bytes_so_far = place = 0
        for place, size in self._db.execute("SELECT place, size FROM arranged ORDER BY place"):
            if count and (count == batch_size or bytes_so_far + size > MAX_COMMIT_BYTES):
                self._batches.append((first, place - 1))
                count = bytes_so_far = 0
            first = first if count else place
            count, bytes_so_far = count + 1, bytes_so_far + size
        self._batches += [(first, place)] * bool(count)
        return len(self._batches)

    def batch(self, number: int) -> dict[str, list[Candidate]]:
        query = """SELECT body FROM arranged CROSS JOIN candidates USING (identity)
                   WHERE place BETWEEN ? AND ? ORDER BY place, position"""
        return _grouped(self._db.execute(query, self._batches[number]))

    def keep(self, number: int, histories: dict[str, History], unchanged: int) -> None:
        body = _dumps((histories, unchanged))
        self._db.execute("INSERT OR REPLACE INTO kept VALUES (?, ?)", [number, body])

    def kept(self, number: int) -> tuple[dict[str, History], int]:
        (body,) = self._db.execute("SELECT body FROM kept WHERE batch = ?", [number]).fetchone()
        return pickle.loads(body)

    def _place_in_order(self) -> None:
        """Kahn's topological sort, a level at a time. What is left in a cycle goes last."""
        run = self._db.execute
        run("""INSERT OR IGNORE INTO precedes SELECT target, identity FROM needs
               WHERE must_precede AND target != identity
               AND target IN (SELECT identity FROM candidates)""")
        run("INSERT INTO blocked SELECT identity, count(*) FROM precedes GROUP BY identity")
        place = """INSERT INTO arranged (identity, size) SELECT identity, sum(size) FROM candidates
                   WHERE {} GROUP BY identity ORDER BY min(position)"""
        done, placed = (
            0,
            run(place.format("identity NOT IN (SELECT identity FROM blocked)")).rowcount,
        )
        level = "arranged CROSS JOIN precedes ON target = arranged.identity WHERE place > :done"
        while placed and run("SELECT 1 FROM blocked").fetchone():
            run(
                f"""UPDATE blocked SET waits_for = waits_for - freed FROM
                    (SELECT precedes.identity AS waiter, count(*) AS freed FROM {level} GROUP BY 1)
                    WHERE identity = waiter""",
                {"done": done},
            )
            ready = f"""identity IN (SELECT identity FROM blocked WHERE waits_for = 0
                        AND identity IN (SELECT precedes.identity FROM {level}))"""
            done, placed = done + placed, run(place.format(ready), {"done": done}).rowcount
            run(
                """DELETE FROM blocked
                   WHERE identity IN (SELECT identity FROM arranged WHERE place > ?)""",
                [done],
            )
        run(place.format("identity IN (SELECT identity FROM blocked)"))

    def _index_needs(self) -> None:
        """Most runs never look a target up, so they do not pay for the index."""
        self._db.execute("CREATE INDEX IF NOT EXISTS needs_by_target ON needs (target)")


def _listed(values: Collection[str]) -> str:
    return orjson.dumps(list(values)).decode()


def _packed(candidate: Candidate) -> bytes:
    """As plain tuples: pickling named ones costs as much as validating the record."""
    position, identity, (element, content, *times), links, faults, incoming = candidate
    types, state, roles, payload = content
    parts = [*map(tuple, roles)], [*map(tuple, links)], (*element,), (*incoming,)
    return _dumps((position, identity, types, state, payload, times, faults, *parts))


def _unpacked(body: bytes) -> Candidate:
    position, identity, types, state, payload, times, faults, *parts = pickle.loads(body)
    roles, links, element, incoming = parts
    content = Content(types, state, tuple(map(Binding._make, roles)), payload)
    claim = Claim(Element._make(element), content, *times)
    links = tuple(map(Link._make, links))
    return Candidate(position, identity, claim, links, faults, Incoming._make(incoming))


def _grouped(rows: Iterable[Any]) -> dict[str, list[Candidate]]:
    groups: dict[str, list[Candidate]] = {}
    for (body,) in rows:
        candidate = _unpacked(body)
        groups.setdefault(candidate.identity_hash, []).append(candidate)
    return groups
