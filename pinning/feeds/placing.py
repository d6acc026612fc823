"""Where a new extract stands among the other extracts of its feed."""

from collections.abc import Sequence
from typing import NamedTuple

from ...ontology.errors import InputError
from ...ontology.instants import to_micros
from ..ledger.canonical import canonical_json
from ..ledger.citations import Citation, citations_text
from ..ledger.commits import Commit, Source
from ..ledger.entries import PAST, Revision, time_text
from ..ledger.identity import Name
from ..ledger.marks import FEED, Mark
from ..ledger.points import DAY_MICROS
from ..ledger.records import Claim
from ..pins.element import asserting
from ..pins.settings import FeedSettings
from ..ports.members import Member
from .extracts import extract_mark
from .folding import Folder
from .stating import statement_of


class Placement(NamedTuple):
    feed: str
    as_of: int
    mark: Mark
    """The feed's own mark of the extract."""
    next_extract: tuple[int, int] | None
    """If this one is late, the time and commit of the one after it."""
    last_seen: int
    """The time of the extract that it follows or replaces."""
    is_replacement: bool
    is_repeat: bool
    """True if it replaces an extract that was read from the very same files."""
    replaces_format_2: bool
    changes_reach: bool
    """True if, by `since`, the same rows now speak of other valid time than they did."""

    def may_change(self, member: Member) -> bool:
        """True if the extract matters to an element even if it says of it what the ledger has."""
        cites_replaced_file = (
            self.is_replacement
            and not self.is_repeat
            and member.said is not None
            and member.said.as_of == self.as_of
        )
        # An extract is a witness of what held at its time, which later dated rows must keep.
        return self.changes_reach or member.has_later_statement or cites_replaced_file

    def first_revision(self, claim: Claim, citation: Citation) -> Revision:
        """For the only row of an element that nothing has spoken of, in the latest extract."""
        statement = statement_of([claim], lambda _: citation)
        start, end = statement.rows[0].interval
        write = asserting(claim, self.as_of if claim.is_undated else start, end)
        named = {"element": [*Name.of(claim.element)]} if claim.own else {}
        value = canonical_json(statement.as_json() | named).decode()
        mark = Mark(claim.identity_hash, FEED + self.feed, self.as_of, value)
        cited = write._replace(citations=citations_text([citation]))
        return Revision([], [cited], claim.identity_hash, [mark])


def place(feed: FeedSettings, folder: Folder, sources: Sequence[Source], now: int) -> Placement:
    """With no time given, the extract is as of now."""
    as_of = now if feed.as_of is None else feed.as_of
    since = PAST if feed.since is None else feed.since
    extracts = folder.extracts(feed.name)
    following = extracts.after(as_of)
    _refuse_doubtful_time(feed, as_of, now, following and following[0])
    if following and feed.as_of is None:
        _refuse_doubtful_now(feed, following[0], folder.ledger.commit(following[1]))
    replaced = extracts.by_time.get(as_of)
    mark = extract_mark(folder.catalog.namespace, feed.name, as_of, since, now)
    with_it = extracts.with_mark(mark)
    is_same_reach = with_it.widenings == extracts.widenings and (
        replaced is None or replaced.since == since
    )
    last_seen = extracts.latest_by(as_of)
    return Placement(
        feed.name,
        as_of,
        mark,
        following,
        PAST if last_seen is None else last_seen,
        is_replacement=replaced is not None,
        is_repeat=replaced is not None
        and is_same_reach
        and folder.ledger.commit(replaced.commit).provenance.sources == tuple(sources),
        replaces_format_2=as_of in extracts.of_format_2,
        changes_reach=not is_same_reach
        or bool(following and since != extracts.since(following[0])),
    )


def _refuse_doubtful_now(feed: FeedSettings, following: int, its_commit: Commit) -> None:
    """An extract that was past when it was synced can be ahead of now only if a clock is wrong."""
    if following <= to_micros(its_commit.recorded_at):
        raise InputError(
            f"the feed {feed.name} has an extract as of {time_text(following)}, which this "
            "machine's clock has not reached, so that extract would overrule this one.",
            hint="Set the clock right, or give --as-of. If that extract's time is wrong, run "
            f"`ontopin revert {its_commit.commit}`.",
            code="clock",
        )


def _refuse_doubtful_time(feed: FeedSettings, as_of: int, now: int, following: int | None) -> None:
    if as_of > now + DAY_MICROS:
        raise InputError(
            f"as_of: {time_text(as_of)} is more than a day ahead, so the feed's other extracts "
            "would count as late until then.",
            hint="Give the time at which the extract was taken, and put future dates in its rows.",
            code="future-extract",
        )
    if feed.day_ends is not None and following is not None and following < feed.day_ends:
        raise InputError(
            f"as_of: a date stands for its midnight, and the feed {feed.name} has an extract later "
            f"on that day, as of {time_text(following)}, which would overrule this one.",
            hint=f"To replace that extract, give --as-of {time_text(following)}. Otherwise give "
            "this one's time of day.",
            code="ambiguous-as-of",
        )
    if feed.since is not None and feed.since > as_of:
        raise InputError(
            f"since: {time_text(feed.since)} is after the extract was taken.",
            hint="Give the start of the window that its rows cover.",
            code="bad-argument",
        )
