"""Queries on the explorer's index at one point: counts, searches, referrers and commits."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ....ontology.catalog import Catalog
from ....ontology.errors import BackendError
from ....ontology.playing import roles_played
from ...spools.scratch import listed
from .indexing import Indexed
from .words import plain

MOST_COUNTED = 1_000
"""A list is counted only this far past the start of its page."""

_MOST_RELATORS_LISTED = 2_000
_BINDINGS = "FROM beliefs p CROSS JOIN ties t ON t.target = p.key WHERE t.role IS NOT NULL"
"""SQL in which each row `t` binds a participant, and `p` is a belief about that participant."""

_Condition: TypeAlias = Callable[[str], str]
"""Given a table's alias, returns an SQL condition on its row."""


class SearchHit(NamedTuple):
    identity_hash: str
    tie: str | None = None
    """The role or property by which this element refers to the one that was asked about."""


class _Word(NamedTuple):
    parameter: str
    text: str
    relators: list[str]
    """Those that ever bound a participant with the word in a name, so that only they need a
    lookup. For a common word, the list is incomplete."""

    @property
    def is_common(self) -> bool:
        return len(self.relators) > _MOST_RELATORS_LISTED


class Census(NamedTuple):
    """How many elements are present at a point."""

    total: int
    by_types: Mapping[tuple[str, ...], int]
    """The counts by the types that elements are pinned with."""
    by_class: Mapping[str, int]
    """The counts by class, including subclasses, and membership by a role or a situation."""


class SearchIndex:
    """The index as seen from one point in valid and transaction time.

    With `elsewhen`, a search returns the elements that match at some other point but not at this
    one, such as an employee who has since left.
    """

    def __init__(self, indexed: Indexed, catalog: Catalog, valid: int, commit: int) -> None:
        self._indexed = indexed
        self._catalog = catalog
        self._point = {"valid": valid, "known": commit}

    def search(
        self, class_iri: str, words: Sequence[str], offset: int = 0, *, elsewhen: bool = False
    ) -> list[SearchHit]:
        """The elements of a class that have each word in their text or in a participant's name.

        Those whose own names have all the words come first. After that, the order is by name.
        """
        sought = sorted(map(self._sought, words, range(len(words))), key=lambda w: w.is_common)
        given = self._ways_into(class_iri)
        for word in sought:
            given |= {
                word.parameter: word.text,
                f"{word.parameter}_relators": listed(word.relators),
            }

        def fits(row: str, when: _Condition) -> str:
            conditions = [when(row), *(_has_word(row, word, when) for word in sought)]
            return " AND ".join([*conditions, _is_in_class(row, when)] if class_iri else conditions)

        if elsewhen:
            # A row that holds now can match elsewhen only through a participant's other name, a
            # role or a situation. Ruling out the others first saves a lookup for each.
            is_candidate = f"NOT {_holds('b')}"
            for word in filter(lambda word: word.relators, sought):
                is_other_name = f"instr(p.names, :{word.parameter}) AND NOT {_holds('p')}"
                is_candidate += f" OR b.key IN (SELECT t.key {_BINDINGS} AND {is_other_name})"
            if class_iri:
                is_candidate += " OR b.types IN (SELECT value FROM json_each(:able))"
                is_candidate += " OR b.key IN (SELECT endurant FROM stands)"
            sql = f"""SELECT key FROM beliefs b WHERE ({is_candidate}) AND {fits("b", _is_known)}
                AND NOT EXISTS (SELECT 1 FROM beliefs c WHERE c.key = b.key AND {fits("c", _holds)})
                GROUP BY +key ORDER BY {_shown_name("b")}, key"""
            return self._matches(sql, offset, **given)

        # Two queries in the table's own order can stop early, where one that sorts could not.
        is_named = " AND ".join(f"instr(names, :{word.parameter})" for word in sought) or "TRUE"
        hits: list[SearchHit] = []
        for rank in is_named, f"NOT ({is_named})":
            sql = f"""SELECT key FROM beliefs b WHERE {rank} AND {fits("b", _holds)}
                ORDER BY sort, key LIMIT {offset + MOST_COUNTED + 1 - len(hits):d}"""
            hits += (SearchHit(key) for (key,) in self._rows(sql, **given))
        return hits[offset:]

    def referrers(self, key: str, offset: int = 0, *, elsewhen: bool = False) -> list[SearchHit]:
        """The elements that bind or link to an element, by role or property and then by name."""
        if elsewhen:
            sql = f"""SELECT key, name FROM ties t
                WHERE target = :key AND {_is_known("t")} AND NOT {_holds("t")} AND NOT EXISTS (
                    SELECT 1 FROM ties u INDEXED BY ties_by_key
                    WHERE (u.key, u.target, u.name) = (t.key, :key, t.name) AND {_holds("u")})
                GROUP BY +name, +key ORDER BY name, {_shown_name("t")}, key"""
        else:
            sql = f"""SELECT key, name FROM ties t WHERE target = :key AND {_holds("t")}
                ORDER BY name, sort, key"""
        return self._matches(sql, offset, key=key)

    def ties_to(self, key: str) -> dict[str, int]:
        """How many elements bind or link to an element, by role or property."""
        sql = f"SELECT name, count(*) FROM ties t WHERE target = :key AND {_holds('t')} GROUP BY 1"
        return dict(self._rows(sql, key=key))

    def first_tied(self, key: str, name: str, most: int) -> list[str]:
        sql = f"""SELECT key FROM ties t WHERE target = :key AND name = :name AND {_holds("t")}
            ORDER BY sort, key LIMIT :most"""
        return [found for (found,) in self._rows(sql, key=key, name=name, most=most)]

    def was_ever_tied(self, key: str) -> bool:
        sql = f"SELECT 1 FROM ties t WHERE target = :key AND {_is_known('t')} LIMIT 1"
        return bool(self._rows(sql, key=key))

    def last_change(self) -> int | None:
        """The latest valid time, up to this point's, at which anything may begin or end."""
        return self._rows("SELECT max(time) FROM cuts WHERE time <= :valid")[0][0]

    def census(self) -> Census:
        groups: list[tuple[int, str | None, str, int]] = self._rows(
            f"""SELECT types, (SELECT group_concat(DISTINCT role) FROM ties t
                WHERE t.target = b.key AND {_holds("t")}),
                (SELECT json_group_array(DISTINCT m.class) {_situations_of("b", _holds)}), count(*)
            FROM beliefs b WHERE {_holds("b")} GROUP BY 1, 2, 3"""
        )
        class_lists = {n: classes for classes, n in dict(self._indexed.class_lists).items()}
        roles = {n: role for role, n in dict(self._indexed.roles).items()}
        by_types, by_class = Counter[tuple[str, ...]](), Counter[str]()
        for number, bound_as, situated, count in groups:
            types = class_lists[number]
            by_types[types] += count
            played = (self._played(types, *roles[int(n)]) for n in (bound_as or "").split(",") if n)
            classes = self._catalog.taxonomy.entailed(types).union(*played, json.loads(situated))
            by_class.update(dict.fromkeys(classes, count))
        return Census(by_types.total(), by_types, by_class)

    def commits(self, agent: str, feed: str, start: int, most: int, *, newer: bool) -> list[int]:
        """The `most` commit numbers at or below `start`, or above it with `newer`."""
        conditions = ["number > :start" if newer else "number <= :start"]
        if agent:
            conditions.append("agent = :agent")
        if feed:
            conditions.append("feed = :feed")
        sql = f"""SELECT number FROM commits WHERE {" AND ".join(conditions)}
            ORDER BY number {"ASC" if newer else "DESC"} LIMIT :most"""
        return [n for (n,) in self._rows(sql, agent=agent, feed=feed, start=start, most=most)]

    def changed_in(self, commit: int) -> list[str]:
        """The elements of which a commit changed what is believed, sorted by name."""
        sql = "SELECT key FROM beliefs WHERE :commit IN (known_from, known_to) ORDER BY sort, key"
        return list(dict.fromkeys(key for (key,) in self._rows(sql, commit=commit)))

    def agents(self) -> list[str]:
        return [agent for (agent,) in self._rows("SELECT DISTINCT agent FROM commits ORDER BY 1")]

    def feeds(self) -> list[str]:
        sql = "SELECT DISTINCT feed FROM commits WHERE feed > '' ORDER BY 1"
        return [feed for (feed,) in self._rows(sql)]

    def _sought(self, typed: str, position: int) -> _Word:
        sql = f"""SELECT DISTINCT t.key {_BINDINGS} AND instr(p.names, :word)
            LIMIT {_MOST_RELATORS_LISTED + 1}"""
        found = self._rows(sql, word=plain(typed)) if self._indexed.roles else []
        return _Word(f"word{position}", plain(typed), [key for (key,) in found])

    def _ways_into(self, class_iri: str) -> dict[str, str]:
        """The parameters of `_is_in_class`."""
        own: list[int] = []
        played: list[tuple[int, int]] = []
        roles = dict(self._indexed.roles) if class_iri else {}
        for types, number in dict(self._indexed.class_lists).items():
            if class_iri in self._catalog.taxonomy.entailed(types):
                own.append(number)
            else:
                played += (
                    (number, n)
                    for role, n in roles.items()
                    if class_iri in self._played(types, *role)
                )
        return {
            "class": class_iri,
            "own": listed(own),
            "able": listed({types for types, _ in played}),
            "played": listed([f"{types} {role}" for types, role in played]),
        }

    def _played(
        self, types: tuple[str, ...], relator: tuple[str, ...], role_name: str
    ) -> frozenset[str]:
        """The classes that being bound in this role gives to an element of these types."""
        catalog = self._catalog
        ancestry = catalog.layout(*types).ancestry
        roles = roles_played(catalog, catalog.layout(*relator), role_name, ancestry)
        return catalog.taxonomy.entailed(roles)

    def _matches(self, sql: str, offset: int, **parameters: object) -> list[SearchHit]:
        rows = self._rows(f"{sql} LIMIT {MOST_COUNTED + 1} OFFSET {offset:d}", **parameters)
        return [SearchHit(*row) for row in rows]

    def _rows(self, sql: str, **parameters: object) -> list[Any]:
        try:
            return self._indexed.db.rows(sql, **self._point, **parameters)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise
            raise BackendError(
                f"the explorer's index is damaged: {error}.",
                hint="Delete .ontopin/read-model, and start `serve` again.",
                code="bad-index",
            ) from error


def _is_known(row: str) -> str:
    return f"{row}.known_from <= :known"


def _holds(row: str) -> str:
    return (
        f"({row}.valid_from <= :valid AND :valid < {row}.valid_to "
        f"AND {_is_known(row)} AND :known < {row}.known_to)"
    )


def _shown_name(row: str) -> str:
    """SQL: the sort key of the element's name at the point, or else of its last name."""
    return f"""(SELECT l.sort FROM beliefs l WHERE l.key = {row}.key AND {_is_known("l")}
        ORDER BY {_holds("l")} DESC, min(l.known_to, :known + 1) DESC, l.valid_from DESC LIMIT 1)"""


def _has_word(row: str, word: _Word, when: _Condition) -> str:
    """SQL: the word is in the row's text, or in a participant's name. No name is copied to the
    relator's row, so none can stay there after it was changed or erased."""
    in_text = f"instr({row}.text, :{word.parameter})"
    if not word.relators:
        return in_text
    is_listed = f"+{row}.key IN (SELECT value FROM json_each(:{word.parameter}_relators))"
    return f"""({in_text} OR {"TRUE" if word.is_common else is_listed} AND EXISTS (
        SELECT 1 FROM ties t INDEXED BY ties_by_key CROSS JOIN beliefs p ON p.key = t.target
        WHERE (t.key, t.n) = ({row}.key, {row}.n) AND t.role IS NOT NULL
        AND instr(p.names, :{word.parameter}) AND {when("p")}))"""


def _is_in_class(row: str, when: _Condition) -> str:
    """SQL: the element is in the class by its own types, by a role, or by a situation."""
    return f"""({row}.types IN (SELECT value FROM json_each(:own))
        OR {row}.types IN (SELECT value FROM json_each(:able)) AND EXISTS (
            SELECT 1 FROM ties t WHERE t.target = {row}.key AND {when("t")}
            AND {row}.types || ' ' || t.role IN (SELECT value FROM json_each(:played)))
        OR {row}.key IN (SELECT endurant FROM stands)
            AND EXISTS (SELECT 1 {_situations_of(row, when)} AND m.class = :class))"""


def _situations_of(row: str, when: _Condition) -> str:
    """SQL in which each row `m` is a class that a situation puts the element in."""
    return f"""FROM stands s JOIN means m USING (situation)
        WHERE s.endurant = {row}.key AND {when("s")} AND {when("m")}"""
