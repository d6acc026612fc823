"""Keeping the index of feeds' members up with the ledger."""

from collections.abc import Iterator, Sequence

import orjson

from ..ledger.batching import batches
from ..ledger.commits import Commit
from ..ledger.identity import Name
from ..ledger.marks import CORRECTION, ERASED, ERASED_TEXT, FEED, MATCH, Mark
from ..ports.members import UNKNOWN, Members, News, Said
from ..read.ledger import Ledger
from .extracts import feeds_named_in
from .statements import DROPPED, digest_of

_COMMITS_AT_ONCE = 200
_MARKS_AT_ONCE = 2_000
_SOURCE_KEYS = ("at", "model")


def catch_up(members: Members, ledger: Ledger) -> None:
    """Each mark is read once, however many extracts follow it."""
    while True:
        reached = members.reached()
        ledger.head()  # Another process may have taken the index past what this one had seen.
        if reached and not ledger.has(*reached):
            members.clear(reached)
            continue
        commits = ledger.commits(reached[0] if reached else 0)
        for some in batches(commits, _COMMITS_AT_ONCE, _MARKS_AT_ONCE, lambda c: c.mark_count):
            news = _news(some, ledger.marks_in(some))
            if not members.add(news, reached, reached := (some[-1].commit, some[-1].commit_hash)):
                break  # Another process has added to the index meanwhile.
        else:
            return


def _news(commits: Sequence[Commit], marks: Sequence[Mark]) -> News:
    return News(
        feeds={commit.extract.feed for commit in commits if commit.extract} | feeds_named_in(marks),
        statements=list(_statements(marks)),
        corrected={mark.identity_hash for mark in marks if mark.topic.startswith(CORRECTION)},
        matches=[
            (mark.identity_hash, mark.value if orjson.loads(mark.value)["is_judged"] else None)
            for mark in marks
            if mark.topic == MATCH and mark.value
        ],
        erased={m.identity_hash for m in marks if m.topic.startswith((ERASED, ERASED_TEXT))},
    )


def _statements(marks: Sequence[Mark]) -> Iterator[tuple[str, str, Said]]:
    for mark in marks:
        if mark.topic.startswith(FEED):
            yield mark.topic.removeprefix(FEED), mark.identity_hash, _said(mark)


def _said(mark: Mark) -> Said:
    if mark.value is None:
        return Said(mark.at, is_withdrawn=True)
    if mark.value == DROPPED:
        return Said(mark.at)
    fields = orjson.loads(mark.value)
    rows = fields.get("rows", ())
    models = {row.get("model", row["at"][2] if len(row["at"]) > 2 else 0) for row in rows}
    said, own = Said(mark.at, UNKNOWN), fields.get("own")
    if len(models) == 1 and not fields.get("partial"):
        sayings = [{key: row[key] for key in row if key not in _SOURCE_KEYS} for row in rows]
        digest = digest_of(sayings, fields.get("patch", False), own)
        said = Said(mark.at, digest, models.pop() or mark.commit)
    if own:
        said = said._replace(own=Name(*own).key, element=Name(*fields["element"]))
    return said._replace(via={key for row in rows for key in row.get("via", ())})
