"""Where the ledger has one thing: under which IRIs, and in which other elements by mistake."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

import orjson

from ..feeds.extracts import feed_key
from ..feeds.sources import Sources, has_sources, rows_in
from ..feeds.texts import Texts
from ..intake.naming import element_of
from ..ledger.entries import FUTURE, PAST, Content, Entry, History, Payload, Write
from ..ledger.identity import Name, identity_hash
from ..ledger.marks import EXTRACT, FEED, MATCH, PINNED, TEXT, Mark, standing
from ..ledger.secrets import values_in
from ..ledger.timeline import Timeline, moved_to
from ..matching.moves import read_match
from ..read.ledger import Ledger
from .moves import Move, MoveReader, sources_of
from .secret import migrated_forms, values_of_version
from .stored import Stored


class Identity(NamedTuple):
    """One of a thing's IRIs."""

    iri: str
    stored: Stored
    first_retraction: Write | None = None
    """If it has no version, as a row with an id of its own may not, what would retract it."""


class Copy(NamedTuple):
    """The values that a wrong match or migration left in another element, by their digests.

    Those that the other element also has from a source of its own are not among them.
    """

    iri: str
    stored: Stored
    digests: set[str]


class Thing(NamedTuple):
    identities: list[Identity]
    """The first is the one that was asked for."""
    copies: list[Copy]


class Identities:
    def __init__(self, ledger: Ledger, other_moves: Iterable[Move] = ()) -> None:
        """`other_moves` are those of another store, which a merge may not have taken over."""
        self._ledger = ledger
        self._reader = MoveReader(ledger)
        self._withdrawn_matches = cache(self._read_withdrawn_matches)
        self._other_moves: defaultdict[str, list[Move]] = defaultdict(list)
        for move in other_moves:
            self._other_moves[move.old].append(move)
            self._other_moves[move.new].append(move)

    def of(self, key: str) -> Thing:
        """All that the element was, and all that it became, through migrations and matches."""
        found = {key: first} if (first := self._identity(key)) else {}
        unvisited, hosts = [*found.values()], set[str]()
        while unvisited:
            identity = unvisited.pop()
            for other in *self._by_migration(identity, hosts), *self._by_match(identity, hosts):
                if other and other.stored.key not in found:
                    found[other.stored.key] = other
                    unvisited.append(other)
        others = filter(None, map(self._identity, sorted(hosts - found.keys())))
        copies = (Copy(iri, host, self._copied(found, host)) for iri, host, _ in others)
        return Thing([*found.values()], [copy for copy in copies if copy.digests])

    def _stored(self, key: str) -> Stored:
        ledger = self._ledger
        return Stored(key, ledger.history(key), ledger.marks_as_written([key]).get(key, []))

    def _identity(self, key: str) -> Identity | None:
        stored, ledger = self._stored(key), self._ledger
        if stored.history:
            return Identity(stored.history[0].element.ontology_iri, stored)
        # An element that no extract has made present has no version, but its rows are stored.
        # A statement that was withdrawn has left its text too, so each is read by itself.
        for mark in stored.marks:
            if subject := Sources(ledger, ledger.catalog, key, [], [mark]).subject():
                content = Content(subject.content.types)
                retraction = Write("retract", PAST, FUTURE, subject.element, content)
                return Identity(subject.element.ontology_iri, stored, retraction)
        return None

    def _by_migration(self, identity: Identity, hosts: set[str]) -> Iterator[Identity | None]:
        key, history, _ = identity.stored
        # A placeholder is in the successor's history, and a retraction in the predecessor's.
        histories = [history, *self._ledger.mentioning([identity.iri]).values()]
        moves = {move for each in histories if each for move in self._reader.moves_in(each)}
        for move in sorted({*moves, *self._other_moves.get(key, ())}):
            if key not in (move.old, move.new):
                continue
            if move.stands or self._is_all_from(move.old, self._ledger.history(move.new)):
                yield self._identity(move.new if key == move.old else move.old)
            elif key == move.old:
                hosts.add(move.new)

    def _is_all_from(self, old: str, history: History) -> bool:
        return all(sources_of(life[0]) == {old} for life in self._reader.lives(history))

    def _by_match(self, identity: Identity, hosts: set[str]) -> Iterator[Identity | None]:
        key, _, marks = identity.stored
        for match in (read_match(m.value) for m in marks if m.topic == MATCH and m.value):
            hosts.update(name.key for name in (match.element, match.was) if name)
        if home := self._home(identity.stored):
            yield self._identity(home)
        # A relator whose participant was matched names its successor, as a moved element does.
        for history in self._ledger.mentioning([identity.iri]).values():
            other = history[0].identity_hash
            if moved_to(history) == identity.iri and self._home(self._stored(other)) == key:
                yield self._identity(other)
        for own, mark in {own: mark for mark in marks if (own := _own(mark))}.items():
            stored = self._stored(own.key)
            is_known = stored.history or has_sources(stored.marks)
            if (self._home(stored) or (own.key if is_known else key)) == key:
                hosts.update(
                    self._withdrawn_matches(mark.topic.removeprefix(FEED)).get(own.key, ())
                )
                yield self._identity(own.key) or self._row(own, mark, stored, identity.iri)

    def _read_withdrawn_matches(self, feed: str) -> dict[str, set[str]]:
        """For each row of an extract that was reverted or replaced, the elements that it matched.
        Only those elements' own marks say so."""
        ledger, key = self._ledger, feed_key(self._ledger.catalog.namespace, feed)
        extracts = [m for m in ledger.marks_as_written([key]).get(key, []) if m.topic == EXTRACT]
        runs = {mark.commit for mark in {*extracts} - {*standing(extracts)} if mark.value}
        found: defaultdict[str, set[str]] = defaultdict(set)
        for commit in (commit for run in runs for commit in ledger.run_of(ledger.commit(run))):
            for mark in ledger.marks_in([commit]):
                if (own := _own(mark)) and own.key != mark.identity_hash:
                    found[own.key].add(mark.identity_hash)
        return found

    def _home(self, stored: Stored) -> str | None:
        """The element that matching last gave its rows to."""
        if matches := [mark.value for mark in stored.marks if mark.topic == MATCH and mark.value]:
            return read_match(matches[-1]).element.key
        successor = moved_to(stored.history)
        is_matched = successor and not self._reader.is_migrated(stored.history[-1])
        return identity_hash(successor) if is_matched else None

    def _row(self, own: Name, mark: Mark, stored: Stored, home: str) -> Identity:
        """A row that matched at once made no element, but would make one now that it cannot."""
        catalog, types = self._ledger.catalog, rows_in(mark)[0].content.types
        element = element_of(catalog, catalog.layout(*types), *own)
        retraction = Write("retract", PAST, FUTURE, element, Content(types), (home,))
        return Identity(own.iri, stored, retraction)

    def _copied(self, keys: Collection[str], host: Stored) -> set[str]:
        """The digests of the values that the host has only from the elements with these keys."""
        texts = Texts(*host)
        versions, own_versions = self._versions_from(keys, host)
        rows, own_rows = set[str](), set[str]()
        for mark in host.marks:
            if mark.topic.startswith((FEED, PINNED)):
                own = _own(mark)
                is_copy = own.key in keys if own else _came_with(versions, mark, own_versions)
                named = (row.content.payload.sha256 for row in rows_in(mark))
                (rows if is_copy else own_rows).update(named)
            elif mark.topic.startswith(TEXT) and _came_with(versions, mark, own_versions):
                rows.add(mark.topic.removeprefix(TEXT))
        if rows:  # A fold mixes the rows of all sources, so its versions vouch for nothing.
            own_versions = [s.entry for s in Timeline(host.history).stretches()]
        innocent = self._digests(own_versions, map(texts.payload, own_rows))
        copied = self._digests(versions, map(texts.payload, rows)) - innocent
        return copied | migrated_forms(copied, [host], innocent, self._ledger).keys()

    def _versions_from(self, keys: Collection[str], host: Stored) -> tuple[History, History]:
        """The host's versions that a migration made from these elements, and its others."""
        copied: History = []
        own: History = []
        for life in self._reader.lives(host.history):
            for entry in life:
                made = (each for each in (life[0], entry) if self._reader.is_migrated(each))
                is_copy = any(not sources_of(each).isdisjoint(keys) for each in made)
                (copied if is_copy else own).append(entry)
        return copied, own

    def _digests(self, versions: Iterable[Entry], payloads: Iterable[Payload]) -> set[str]:
        in_versions = {d for entry in versions for d in values_of_version(entry, self._ledger)}
        return in_versions | {value.digest for payload in payloads for value in values_in(payload)}


def _own(mark: Mark) -> Name | None:
    """The id that a statement's rows have in their feed, if the feed has ids of its own."""
    has_own = mark.topic.startswith(FEED) and mark.value and '"own":' in mark.value
    own = orjson.loads(mark.value or "").get("own") if has_own else None
    return Name(*own) if own else None


def _came_with(copied: History, mark: Mark, own: History) -> bool:
    """True if the last version before the mark, or in its commit, is one of the copied."""
    earlier = [entry for entry in (*copied, *own) if entry.commit <= mark.commit]
    return bool(copied and earlier) and max(earlier, key=lambda entry: entry.version) in copied
