"""Reading by a source's own ids: the element of an id, the ids of elements, and unmatched rows."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from ...ontology.errors import NotFoundError
from ...ontology.instants import to_micros
from ...ontology.names import quoted, suggestion
from ..feeds.extracts import matching_marks
from ..feeds.sources import Sources
from ..ledger.batching import batches
from ..ledger.commits import Frozen
from ..ledger.entries import FUTURE, History
from ..ledger.identity import Name, own_id, source_id
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import FEED, MATCH, Marks
from ..ports.members import Members
from ..read.ledger import Ledger
from .keys import stored_keys
from .moves import read_match


class UnmatchedRow(Frozen):
    """A row of a feed's latest extract that is no other source's element."""

    id: str
    element: str
    """The IRI of the row's own element. If the row is a patch, nothing is pinned under it."""
    is_judged: bool
    """True if `match --none` has said so."""


def unmatched(ledger: Ledger, members: Members, feed: str) -> Iterator[UnmatchedRow]:
    members.catch_up()
    if feed not in (matching := stored_keys(ledger)):
        hint = suggestion(feed, matching) or "Sync it with --match."
        raise NotFoundError(f"no feed named {quoted(feed)} has ids of its own.", hint=hint)
    said = ((key, member.said) for key, member in members.all_of(feed, FUTURE))
    held = (key for key, last in said if last and last.digest is not None)
    for keys in batches(held, BATCH_ELEMENTS):
        judged = members.judgements(keys)
        for key, home in members.homes(keys).items():
            if home.key == key:
                id = source_id(home.object_id or "")
                yield UnmatchedRow(id=id, element=home.iri, is_judged=key in judged)


def find_by_source_id(
    ledger: Ledger,
    open_members: Callable[[], AbstractContextManager[Members]],
    reference: str,
    known_at: int,
) -> History | None:
    """`crm:c17` or `Person/crm:c17`, or `Person/c17` if only one feed has that id."""
    catalog = ledger.catalog
    type_name, _, rest = reference.partition("/")
    named = {catalog.layout(iri).home.owner for iri in catalog.classes_named(type_name) if rest}
    text = rest if named else reference
    owns = [
        keys.own_name(kind, text.removeprefix(prefix), catalog).key
        for keys in stored_keys(ledger).values()
        for kind in keys.by_kind
        if (text.startswith(prefix := own_id(keys.feed, "")) or named) and kind in (named or [kind])
    ]
    if not owns:
        return None
    with open_members() as members:
        members.catch_up()
        homes = members.homes(owns) | _homes_before_moves(ledger, owns, known_at)
    found = set(homes.values())
    return ledger.history(found.pop().key) or None if len(found) == 1 else None


def _homes_before_moves(ledger: Ledger, owns: list[str], known_at: int) -> dict[str, Name]:
    """For each of the rows that has been moved since a known time, where it was then."""
    homes: dict[str, Name] = {}
    for key, marks in ledger.marks_as_written(owns).items():
        for mark in reversed(marks):
            is_later = to_micros(ledger.commit(mark.commit).recorded_at) > known_at
            if is_later and mark.topic == MATCH and (was := read_match(mark.value or "").was):
                homes[key] = was
    return homes


def source_id_changes(ledger: Ledger, old: int, new: int) -> Iterator[tuple[str, str, bool]]:
    """Between two commits: an element's IRI, an id like `crm:c17`, and whether it is gained."""
    matching, end = matching_marks(ledger), max(old, new) + 1
    topics = {FEED + feed for feed, _ in matching}
    for number in range(max(min(old, new) + 1, matching[0][1].commit), end) if matching else ():
        commit_marks = ledger.marks_in([ledger.commit(number)])
        keys = {mark.identity_hash for mark in commit_marks if mark.topic in topics}
        for key, marks in ledger.marks_as_written(keys).items():
            # An element that several of these commits mark is given once, at the last.
            last = max(m.commit for m in marks if m.topic in topics and m.commit < end)
            if last == number:
                were, are = (
                    _ids(ledger, key, [m for m in marks if m.commit <= n]) for n in (old, new)
                )
                yield from ((*pair, pair in are) for pair in were ^ are)


def _ids(ledger: Ledger, key: str, marks: Marks) -> set[tuple[str, str]]:
    sources = Sources(ledger, ledger.catalog, key, [], marks)
    owns = (said.own for each in sources.statements.values() for _, said in each)
    return {(sources.name.iri, own.object_id or "") for own in owns if own and sources.name}
