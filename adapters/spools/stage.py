"""A run's records while it is read and checked, in SQLite."""

import pickle
import sqlite3
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from ...ontology.errors import Fault
from ...pinning.ledger.batching import batches
from ...pinning.ledger.entries import Element
from ...pinning.ledger.identity import identity_hash
from ...pinning.ledger.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ...pinning.ledger.live import alias_of
from ...pinning.ledger.records import Claim, Incoming, Rejection, Sighting
from ...pinning.ports.stage import Renaming, Waiting
from .scratch import (
    ANY_OF,
    listed,
    named,
    named_content,
    named_links,
    pickled,
    plain_content,
    plain_links,
    scratch_database,
)

_SCHEMA = """
CREATE TABLE claims (position INTEGER PRIMARY KEY, identity TEXT, size INTEGER, body BLOB);
CREATE TABLE needs (target TEXT, identity TEXT);
CREATE TABLE links (target TEXT, identity TEXT);
CREATE TABLE aliases (alias TEXT, identity TEXT, PRIMARY KEY (alias, identity)) WITHOUT ROWID;
CREATE TABLE sightings (identity TEXT PRIMARY KEY, is_left_out INTEGER, body BLOB);
CREATE TABLE remarks (identity TEXT, code TEXT, body BLOB, UNIQUE (identity, code));
CREATE INDEX remarks_by_code ON remarks (code);
CREATE TABLE renamings (identity TEXT PRIMARY KEY, iri TEXT, body BLOB);
CREATE TABLE postponed (turn INTEGER PRIMARY KEY AUTOINCREMENT, body BLOB);
CREATE TABLE rejections (position INTEGER, record BLOB, faults BLOB);
CREATE TABLE to_remove (position INTEGER PRIMARY KEY);
CREATE TABLE arranged (place INTEGER PRIMARY KEY, identity TEXT, size INTEGER);
CREATE TABLE blocked (identity TEXT PRIMARY KEY, waits_for INTEGER) WITHOUT ROWID;
CREATE TABLE precedes (target TEXT, identity TEXT, PRIMARY KEY (target, identity)) WITHOUT ROWID;
"""
_IN_INPUT_ORDER = (
    "SELECT identity, body FROM claims WHERE position BETWEEN ? AND ? ORDER BY position"
)
_AS_ARRANGED = """SELECT identity, body FROM arranged CROSS JOIN claims USING (identity)
                  WHERE place BETWEEN ? AND ? ORDER BY place, position"""
_REMOVED_AT_ONCE = 500


class _Order(NamedTuple):
    query: str
    bounds: list[tuple[int, int]]
    """The query's parameters for each batch."""


@contextmanager
def temporary_stage() -> Generator["SqliteStage"]:
    with scratch_database(_SCHEMA) as db:
        yield SqliteStage(db)


class SqliteStage:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._are_links_listed = False
        self._unpicklable: list[Any] = []

    def add(self, claims: Iterable[Claim]) -> None:
        rows: list[tuple[int, str, int, bytes]] = []
        needs: list[tuple[str, str]] = []
        aliases: list[tuple[str, str]] = []
        for claim in claims:
            identity = claim.identity_hash
            rows.append((claim.position, identity, claim.content.payload.size, self._packed(claim)))
            if claim.content.roles or claim.derived_from:
                firsts = {*(b.participant for b in claim.content.roles), *claim.derived_from}
                needs += ((identity_hash(iri), identity) for iri in firsts)
            if alias := alias_of(claim.element):
                aliases.append((identity_hash(alias), identity))
        self._db.executemany("INSERT INTO claims VALUES (?, ?, ?, ?)", rows)
        self._db.executemany("INSERT INTO needs VALUES (?, ?)", needs)
        self._db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", aliases)

    def claims(self, identity_hashes: Collection[str]) -> dict[str, list[Claim]]:
        self._index_claims()
        query = f"""SELECT identity, body FROM claims WHERE identity {ANY_OF}
                    ORDER BY identity, position"""
        return self._grouped(self._db.execute(query, [listed(identity_hashes)]))

    def claims_at(self, positions: Collection[int]) -> dict[int, Claim]:
        query = f"SELECT position, identity, body FROM claims WHERE position {ANY_OF}"
        rows = self._db.execute(query, [listed(positions)])
        return {position: self._unpacked(identity, body) for position, identity, body in rows}

    def element_count(self) -> int:
        self._index_claims()
        return self._db.execute("SELECT count(DISTINCT identity) FROM claims").fetchone()[0]

    def in_order(self) -> Iterator[dict[str, list[Claim]]]:
        for bounds in self._order.bounds:
            yield self._grouped(self._db.execute(self._order.query, bounds))

    def sight(self, sightings: Sequence[Sighting]) -> None:
        keyed = [(identity_hash(s.element.ontology_iri), s) for s in sightings]
        self._db.executemany(
            """INSERT INTO sightings VALUES (?, ?, ?) ON CONFLICT (identity)
               DO UPDATE SET is_left_out = 1, body = excluded.body WHERE excluded.is_left_out""",
            ((key, sighting.is_left_out, pickled(sighting)) for key, sighting in keyed),
        )
        aliases = (
            (identity_hash(alias), key) for key, s in keyed if (alias := alias_of(s.element))
        )
        self._db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", aliases)

    def sightings(self, identity_hashes: Collection[str]) -> dict[str, Sighting]:
        query = f"SELECT identity, body FROM sightings WHERE identity {ANY_OF}"
        rows = self._db.execute(query, [listed(identity_hashes)])
        return {identity: pickle.loads(body) for identity, body in rows}

    def with_aliases(self, aliases: Collection[str]) -> set[str]:
        query = f"SELECT identity FROM aliases WHERE alias {ANY_OF}"
        keys = listed([*map(identity_hash, aliases)])
        return {identity for (identity,) in self._db.execute(query, [keys])}

    def postpone(self, waiting: Sequence[Waiting]) -> None:
        if waiting:
            self._db.execute("INSERT INTO postponed (body) VALUES (?)", [self._dump(waiting)])

    def take_postponed(self) -> Iterator[list[Waiting]]:
        for (turn,) in self._db.execute("SELECT turn FROM postponed ORDER BY turn").fetchall():
            query = "SELECT body FROM postponed WHERE turn = ?"
            (body,) = self._db.execute(query, [turn]).fetchone()
            self._db.execute("DELETE FROM postponed WHERE turn = ?", [turn])
            yield self._load(body)

    def reject(self, position: int, record: object, faults: Sequence[Fault]) -> None:
        row = position, self._dump(record), pickled(faults)
        self._db.execute("INSERT INTO rejections VALUES (?, ?, ?)", row)
        self._db.execute("INSERT OR IGNORE INTO to_remove VALUES (?)", [position])

    def remove_rejected(self) -> list[Claim]:
        query = f"SELECT position FROM to_remove LIMIT {_REMOVED_AT_ONCE}"
        while positions := [position for (position,) in self._db.execute(query)]:
            self._list_links()
            claims = self.claims_at(positions)
            for table in "claims", "to_remove":
                self._db.execute(
                    f"DELETE FROM {table} WHERE position {ANY_OF}", [listed(positions)]
                )
            if claims:
                return list(claims.values())
        return []

    def dependents(self, identity_hashes: Collection[str]) -> set[str]:
        if not identity_hashes:
            return set()
        self._list_links()
        query = f"SELECT identity FROM links WHERE target {ANY_OF}"
        return {identity for (identity,) in self._db.execute(query, [listed(identity_hashes)])}

    def shared_aliases(self, aliases: Collection[str]) -> set[str]:
        query = f"SELECT alias FROM aliases WHERE alias {ANY_OF} GROUP BY alias HAVING count(*) > 1"
        return self._aliases_among(aliases, query)

    def aliases_left_out(self, aliases: Collection[str]) -> set[str]:
        query = f"""SELECT alias FROM aliases CROSS JOIN sightings USING (identity)
                    WHERE alias {ANY_OF} AND is_left_out"""
        return self._aliases_among(aliases, query)

    def rename(self, renamings: Sequence[Renaming]) -> None:
        rows = ((r.key, None if r.is_rejected else r.element.iri, pickled(r)) for r in renamings)
        self._db.executemany("REPLACE INTO renamings VALUES (?, ?, ?)", rows)

    def renamings(self, keys: Collection[str]) -> dict[str, Renaming]:
        query = f"SELECT identity, body FROM renamings WHERE identity {ANY_OF}"
        return {key: pickle.loads(body) for key, body in self._db.execute(query, [listed(keys)])}

    def renamed_alike(self) -> list[list[str]]:
        query = """SELECT group_concat(identity) FROM renamings WHERE iri IS NOT NULL
                   GROUP BY iri HAVING count(*) > 1"""
        return [keys.split(",") for (keys,) in self._db.execute(query)]

    def rewrite(self, rewritten: Callable[[Sequence[Claim]], Iterable[Claim]]) -> None:
        run = self._db.execute
        sizes = run("SELECT position, size FROM claims ORDER BY 1")
        bounds = [
            (b[0][0], b[-1][0])
            for b in batches(sizes, BATCH_ELEMENTS, MAX_COMMIT_BYTES, itemgetter(1))
        ]
        run("DROP INDEX IF EXISTS claims_by_identity")
        for table in "needs", "aliases", "arranged", "blocked", "precedes":
            run(f"DELETE FROM {table}")
        self.__dict__.pop("_order", None)
        for first, last in bounds:
            claims = [self._unpacked(*row) for row in run(_IN_INPUT_ORDER, (first, last))]
            run("DELETE FROM claims WHERE position BETWEEN ? AND ?", (first, last))
            self.add(rewritten(claims))

    def left_out(self) -> Iterator[Sighting]:
        rows = self._db.execute("SELECT body FROM sightings WHERE is_left_out").fetchall()
        return (pickle.loads(body) for (body,) in rows)

    def without_claims(self, identity_hashes: Collection[str]) -> list[str]:
        self._index_claims()
        query = """SELECT value FROM json_each(?)
                   WHERE NOT EXISTS (SELECT 1 FROM claims WHERE identity = value)"""
        return [identity for (identity,) in self._db.execute(query, [listed(identity_hashes)])]

    def remark(self, remarks: Sequence[tuple[str, Fault]]) -> None:
        rows = ((identity, fault.code, pickled(fault)) for identity, fault in remarks)
        self._db.executemany("INSERT OR IGNORE INTO remarks VALUES (?, ?, ?)", rows)

    def forget_remarks(self, identity_hashes: Collection[str]) -> None:
        self._db.execute(f"DELETE FROM remarks WHERE identity {ANY_OF}", [listed(identity_hashes)])

    def remark_count(self, code: str) -> int:
        return self._db.execute("SELECT count(*) FROM remarks WHERE code = ?", [code]).fetchone()[0]

    def remarks(self, most_examples: int) -> Iterator[tuple[int, list[Fault]]]:
        first = "SELECT body FROM remarks WHERE code = ? ORDER BY rowid LIMIT ?"
        for code, count in self._db.execute("SELECT code, count(*) FROM remarks GROUP BY code"):
            rows = self._db.execute(first, [code, most_examples])
            yield count, [pickle.loads(body) for (body,) in rows]

    def take_rejections(self) -> Iterator[Rejection]:
        rows = self._db.execute("SELECT * FROM rejections ORDER BY position, rowid")
        for _, group in groupby(rows, itemgetter(0)):
            _, records, faults = zip(*group, strict=True)
            distinct = dict.fromkeys(fault for some in faults for fault in pickle.loads(some))
            yield Rejection(self._load(records[0]), tuple(distinct))
        self._db.execute("DELETE FROM rejections")

    def _aliases_among(self, aliases: Collection[str], query: str) -> set[str]:
        """They are kept as hashes, because SQLite's JSON ends a text at a NUL."""
        by_hash = {identity_hash(alias): alias for alias in aliases}
        return {by_hash[key] for (key,) in self._db.execute(query, [listed(by_hash)])}

    def _index_claims(self) -> None:
        """An index of hashes is built quicker all at once than a row at a time."""
        self._db.execute(
            "CREATE INDEX IF NOT EXISTS claims_by_identity ON claims (identity, position, size)"
        )

    def _list_links(self) -> None:
        """All that the claims point at. Most runs reject nothing, so they never pay for this."""
        if self._are_links_listed:
            return
        self._are_links_listed = True
        run = self._db.execute
        links = (
            (identity_hash(link.target), identity)
            for identity, body in run("SELECT identity, body FROM claims")
            for link in self._unpacked(identity, body).links
        )
        self._db.executemany("INSERT INTO links VALUES (?, ?)", links)
        run("INSERT INTO links SELECT * FROM needs")
        run("CREATE INDEX links_by_target ON links (target)")

    @cached_property
    def _order(self) -> _Order:
        """That of the input, unless an element has several claims or must follow another."""
        run = self._db.execute
        has_repeats = self.element_count() < run("SELECT count(*) FROM claims").fetchone()[0]
        waits = run("""INSERT OR IGNORE INTO precedes SELECT * FROM needs WHERE target != identity
                       AND target IN (SELECT identity FROM claims)""").rowcount
        if has_repeats or waits:
            self._arrange()
            query, sizes = _AS_ARRANGED, run("SELECT place, size FROM arranged ORDER BY place")
        else:
            query, sizes = _IN_INPUT_ORDER, run("SELECT position, size FROM claims ORDER BY 1")
        cut = batches(sizes, BATCH_ELEMENTS, MAX_COMMIT_BYTES, itemgetter(1))
        return _Order(query, [(batch[0][0], batch[-1][0]) for batch in cut])

    def _arrange(self) -> None:
        """Kahn's topological sort, a level at a time. What is left in a cycle goes last."""
        run = self._db.execute
        run("INSERT INTO blocked SELECT identity, count(*) FROM precedes GROUP BY identity")
        place = """INSERT INTO arranged (identity, size) SELECT identity, sum(size) FROM claims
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

    def _packed(self, claim: Claim) -> bytes:
        element, content, links, incoming, *rest, _key = claim
        plain = tuple(element), plain_content(content), plain_links(links), tuple(incoming), rest
        return self._dump(plain)

    def _unpacked(self, identity: str, body: bytes) -> Claim:
        element, content, links, incoming, rest = self._load(body)
        parts = named(Element, element), named_content(content), named_links(links)
        return named(Claim, (*parts, named(Incoming, incoming), *rest, identity))

    def _grouped(self, rows: Iterable[Any]) -> dict[str, list[Claim]]:
        groups: dict[str, list[Claim]] = {}
        for identity, body in rows:
            groups.setdefault(identity, []).append(self._unpacked(identity, body))
        return groups

    def _dump(self, value: object) -> bytes:
        """A caller's record may hold any object. What cannot be pickled stays in memory."""
        try:
            return b"P" + pickled(value)
        except (pickle.PickleError, TypeError, AttributeError, RecursionError):
            self._unpicklable.append(value)
            return b"M%d" % (len(self._unpicklable) - 1)

    def _load(self, body: bytes) -> Any:
        if body.startswith(b"M"):
            return self._unpicklable[int(body[1:])]
        return pickle.loads(body[1:])
