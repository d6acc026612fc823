"""Moving a row's statements to another element, with its feed's links and relators."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Container
from typing import NamedTuple

import orjson

from ...ontology.errors import RefusedError, fault_of
from ..feeds.folding import Folder
from ..feeds.rows import Row
from ..feeds.sources import Sources
from ..feeds.statements import NO_ROWS, SILENCE, Statement, Statements
from ..intake.naming import identified
from ..ledger.batching import batches
from ..ledger.canonical import canonical_json
from ..ledger.contents import repointed, targets_of
from ..ledger.entries import FUTURE, PAST
from ..ledger.identity import Name, identity_hash, short_reference, source_id
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import MATCH, Mark
from ..ledger.timeline import moved_to
from ..ports.members import Members
from ..read.ledger import Ledger
from ..read.migrations import is_displaced


class Match(NamedTuple):
    """The row of `feed` whose own element is `own` is about `element`."""

    feed: str
    own: Name
    element: Name
    is_judged: bool = False
    """True if somebody said so, which outranks the values."""
    was: Name | None = None
    """The element that had its statements before, if it had any."""

    def mark(self) -> Mark:
        fields = {name: [*v] if isinstance(v, Name) else v for name, v in self._asdict().items()}
        return Mark(self.own.key, MATCH, PAST, canonical_json(fields).decode())


def read_match(value: str) -> Match:
    fields = orjson.loads(value)
    names = Name(*fields["own"]), Name(*fields["element"])
    return Match(
        fields["feed"], *names, fields["is_judged"], fields["was"] and Name(*fields["was"])
    )


def homes_and_judged(
    members: Members, ledger: Ledger, own_keys: Collection[str]
) -> tuple[dict[str, Name], dict[str, Name]]:
    """The element that has each row's statements, and the one that each judged row is. If a
    migration has moved the second since, it is its successor."""
    judged = {key: read_match(value).element for key, value in members.judgements(own_keys).items()}
    homes = members.homes(own_keys)
    # A row's statements move with their element, so only a row that is elsewhere needs a look.
    pending = {key: name for key, name in judged.items() if homes.get(key) != name}
    while pending:
        histories = ledger.histories({name.key for name in pending.values()})
        moved = {key: identity_hash(iri) for key, h in histories.items() if (iri := moved_to(h))}
        moved = {key: new for key, new in moved.items() if not is_displaced(histories[key], ledger)}
        successors = ledger.histories(set(moved.values()))
        pending = {
            key: Name.of(successors[moved[name.key]][-1].element)
            for key, name in pending.items()
            if moved.get(name.key) in successors
        }
        judged |= pending
    return homes, judged


class Moves:
    """The matches that one run changes. `add` them, `settle`, and then `apply` to each element."""

    def __init__(self, folder: Folder, members: Members) -> None:
        self.matches: dict[str, Match] = {}
        """By the identity hash of the row's own element."""
        self.affected: set[str] = set()
        """The elements that lose, gain or rewrite a statement, or get a mark of a match."""
        self.successors: dict[str, Name] = {}
        """For an element that loses statements, where they go."""
        self._folder = folder
        self._members = members
        self._origins: defaultdict[str, set[str]] = defaultdict(set)
        self._moved_relators: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """For each feed, the new IRIs of the elements whose identity follows a match."""
        self._loaded: dict[str, Sources] = {}

    def add(self, match: Match) -> None:
        self.matches[match.own.key] = match

    def settle(self) -> None:
        """Work out every element that the matches reach."""
        self._take_followers()
        moving = [match for match in self.matches.values() if _moves(match)]
        self.affected.update(self.matches)
        for match in moving:
            self._send(match.was or match.own, match.element)
        referrers: set[str] = set()
        for some in batches((match.own.key for match in moving), BATCH_ELEMENTS):
            referrers.update(*self._members.referrers(some).values())
        self.affected |= referrers
        # A relator may bind a relator, whose new identity must be known first.
        while sum(map(self._follow, self._folder.each(referrers))):
            pass

    def origins_of(self, key: str) -> list[str]:
        """The elements from which this one gets statements."""
        return sorted(self._origins.get(key, ()))

    def load(self, keys: Collection[str]) -> None:
        """Read, all at once, the elements from which these get statements."""
        origins = {origin for key in keys for origin in self.origins_of(key)}
        self._loaded = {sources.key: sources for sources in self._folder.each(origins)}

    def apply(self, sources: Sources) -> None:
        if sources.key not in self.affected:
            return
        origins = [self._loaded[key] for key in self.origins_of(sources.key)]
        arriving: defaultdict[str, list[Statements]] = defaultdict(list)
        for origin in sources, *origins:
            for feed, statements in origin.statements.items():
                if statements.has_rows:
                    arriving[feed].append(self._part_for(sources, origin, feed))
        for feed, parts in arriving.items():
            sources.statements[feed] = self._merged(feed, parts, sources)
        for origin in origins:
            if origin.is_held and self._is_emptied(origin):
                feed = min(feed for feed, said in origin.statements.items() if said.has_rows)
                held = [each._replace(came_with=feed) for each in sources.corrections.values()]
                for correction in origin.corrections.values():
                    if (moved := correction._replace(came_with=feed)) not in held:
                        sources.correct(moved)
            sources.take_rewrites_of(origin)
            sources.texts.take_erasures_of(origin.texts)

    def _take_followers(self) -> None:
        """Other feeds' rows that joined a row's own element go where that row goes."""
        leaving = {m.own.key: m for m in self.matches.values() if _moves(m) and m.was == m.own}
        for sources in self._folder.each(leaving):
            leader = leaving[sources.key]
            for feed, statements in sources.statements.items():
                for own in {said.own for _, said in statements if said.own}:
                    follower = Match(feed, own, leader.element, was=leader.own)
                    if feed != leader.feed and own.key not in self.matches:
                        self.add(
                            follower._replace(is_judged=bool(self._members.judgements([own.key])))
                        )

    def _send(self, old: Name, new: Name) -> bool:
        """Returns whether that is news."""
        is_news = old.key not in self._origins[new.key]
        self._origins[new.key].add(old.key)
        self.successors[old.key] = new
        self.affected |= {old.key, new.key}
        return is_news

    def _follow(self, sources: Sources) -> bool:
        has_news = False
        for feed, statements in sources.statements.items():
            for _, statement in statements:
                if statement.rows and not statement.own and sources.name:
                    home, _ = self._relocated(sources, feed, statement)
                    if home.iri != sources.name.iri:
                        self._moved_relators[feed][sources.name.iri] = home.iri
                        has_news |= self._send(sources.name, home)
        return has_news

    def _relocated(
        self, origin: Sources, feed: str, statement: Statement
    ) -> tuple[Name, Statement]:
        """The element that a statement now belongs to, and what it now says."""
        assert origin.name, "an element that has rows has a name"
        rows = tuple(self._repointed(origin, feed, row) for row in statement.rows)
        home = origin.name
        if statement.own and (match := self.matches.get(statement.own.key)):
            home = match.element
        elif not statement.own and rows != statement.rows:
            content = max((row.content for row in rows), key=lambda content: len(content.roles))
            former = origin.element_of(content.types)
            if content.roles or former.kind != "relator":
                home = Name.of(identified(origin.catalog, former, content))
        return home, statement._replace(rows=rows)

    def _repointed(self, origin: Sources, feed: str, row: Row) -> Row:
        moved = (self.matches[key] for key in row.via if key in self.matches)
        new_iris = {(m.was or m.own).iri: m.element.iri for m in moved if _moves(m)}
        if not new_iris:
            return row
        content, catalog = origin.content_today(row), origin.catalog
        relators = self._moved_relators[feed]
        new_iris |= {iri: relators[iri] for iri in targets_of(content, catalog) if iri in relators}
        return row._replace(
            content=repointed(content, new_iris, catalog),
            derived_from=tuple(sorted({new_iris.get(iri, iri) for iri in row.derived_from})),
            written_in=row.written_in if content.payload.is_erased else 0,
        )

    def _part_for(self, sources: Sources, origin: Sources, feed: str) -> Statements:
        """The statements that `origin` has, as far as they now belong to `sources`."""
        changes: list[tuple[int, Statement]] = []
        for as_of, statement in origin.statements[feed]:
            if statement == SILENCE and changes and changes[-1][1] != NO_ROWS:
                changes.append((as_of, SILENCE))
                continue
            home, moved = (
                self._relocated(origin, feed, statement) if statement.rows else (None, NO_ROWS)
            )
            is_ours = home is not None and home.key == sources.key
            changes.append((as_of, moved if is_ours else NO_ROWS))
            sources.name = sources.name or (home if is_ours else None)
        return Statements(changes)

    def _merged(self, feed: str, parts: list[Statements], sources: Sources) -> Statements:
        changes: list[tuple[int, Statement]] = []
        for as_of in sorted({time for part in parts for time, _ in part}):
            said = [statement for part in parts if (statement := part.at(as_of)).rows]
            if len(owns := {statement.own for statement in said if statement.own}) > 1:
                raise self._two_rows(feed, sorted(owns), sources)
            is_silent = any(part.at(as_of) == SILENCE for part in parts)
            statement = next(iter(said), SILENCE if is_silent else NO_ROWS)
            if statement != (changes[-1][1] if changes else NO_ROWS):
                changes.append((as_of, statement))
        return Statements(changes)

    def _two_rows(self, feed: str, owns: list[Name], sources: Sources) -> RefusedError:
        ids = [source_id(own.object_id or "") for own in owns]
        name = short_reference(sources.name.iri if sources.name else "", sources.catalog.namespace)
        problem = (
            f"{name}: the rows {' and '.join(ids)} of {feed} would both be this element, and one "
            "extract had both. Nothing was written."
        )
        command = shlex.join(["ontopin", "match", feed, ids[-1], "--none"])
        hint = f"Say which of them is not, as in `{command}`."
        return RefusedError([fault_of(problem, hint, "matched-twice")])

    def _is_emptied(self, origin: Sources) -> bool:
        return not origin.pinned and not any(
            self._relocated(origin, feed, statement)[0].key == origin.key
            for feed, statements in origin.statements.items()
            for _, statement in statements
            if statement.rows
        )


def moves_since(earlier: Folder, members: Members, feed: str, besides: Container[str]) -> Moves:
    """Those that take a feed's rows from where an earlier commit had them to where they are now.
    `besides` has the own elements of the rows that are to stay where they were."""
    moves = Moves(earlier, members)
    keys = (key for key, _ in members.all_of(feed, FUTURE))
    for some in batches(earlier.each(keys), BATCH_ELEMENTS):
        then = {
            said.own: sources.name
            for sources in some
            for _, said in sources.statements.get(feed, ())
            if said.own and said.own.key not in besides
        }
        owns = [own.key for own in then]
        homes, judged = homes_and_judged(members, earlier.ledger, owns)
        for own, was in then.items():
            if (home := judged.get(own.key) or homes.get(own.key)) and home != was:
                moves.add(Match(feed, own, home, was=was))
    moves.settle()
    return moves


def _moves(match: Match) -> bool:
    """Links may name a row's own element before the row has come, so those move too."""
    return (match.was or match.own) != match.element
