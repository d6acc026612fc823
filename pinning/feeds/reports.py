"""`feeds` and `conflicts`: which feeds there are, and where an element's sources disagree."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import AwareDatetime, JsonValue

from ...ontology.instants import from_micros
from ..ledger.commits import Frozen
from ..ledger.entries import FUTURE
from ..ledger.spans import within
from ..ledger.timeline import is_retracted
from ..ports.members import Members
from ..read.citing import cited_row
from ..read.ledger import Ledger, Point
from .crediting import first_row, is_known_to_give
from .facts import DERIVED_FROM, EXISTS, TYPES
from .folding import Folder
from .pieces import Piece, Voice, touching
from .sources import Sources
from .suspension import suspended
from .wording import label_of, values_of


class FeedSummary(Frozen):
    """`as_of` is the time of the feed's latest extract, and `elements` counts those that it has."""

    name: str
    extracts: int
    as_of: AwareDatetime
    elements: int


class OtherValue(Frozen):
    """What a source that lost said, and the row that first said it, as in `blame`."""

    feed: str | None
    value: JsonValue
    file: str | None
    line: int | None


class Conflict(Frozen):
    """A value that holds although another source gives a different one.

    `feed` is the source that won, or `None` for a correction by hand. A property with several
    values has a list. The name `pin:exists` stands for the element's being there at all.
    """

    element: str
    name: str
    value: JsonValue
    feed: str | None
    others: tuple[OtherValue, ...]


class Dispute(NamedTuple):
    """A conflict over one piece of valid time, before its values and rows are looked up."""

    sources: Sources
    piece: Piece
    name: str
    winner: Voice
    losers: list[Voice]

    @property
    def element(self) -> str:
        return self.sources.history[0].element.ontology_iri


def feeds(ledger: Ledger, members: Members) -> list[FeedSummary]:
    """Without those that were withdrawn."""
    members.catch_up()
    folder, found = Folder(ledger), list[FeedSummary]()
    for name in members.feeds():
        if times := folder.extracts(name).times:
            said = (member.said for _, member in members.all_of(name, FUTURE))
            count = sum(each is not None and each.digest is not None for each in said)
            as_of = from_micros(times[-1])
            found.append(FeedSummary(name=name, extracts=len(times), as_of=as_of, elements=count))
    return found


def conflicts(ledger: Ledger, members: Members, point: Point) -> Iterator[Conflict]:
    members.catch_up()
    return conflicts_of(ledger, members.contested(), point)


def conflicts_of(ledger: Ledger, keys: Iterable[str], point: Point) -> Iterator[Conflict]:
    """Those of the elements with these identity hashes."""
    found = disputes_during(folder_at(ledger, point), keys, point.valid, point.valid + 1)
    return (_conflict(dispute, ledger) for dispute in found)


def disputes_during(folder: Folder, keys: Iterable[str], start: int, end: int) -> Iterator[Dispute]:
    for sources in folder.each(keys):
        if sources.is_held and sources.history and not is_retracted(sources.history):
            for piece in touching(folder.fold(sources).pieces, start, end):
                yield from _disputes_in(piece, sources)


def folder_at(ledger: Ledger, point: Point) -> Folder:
    head = ledger.head_at(point.known)
    return Folder(ledger, known=head.commit if head else 0)


def _disputes_in(piece: Piece, sources: Sources) -> Iterator[Dispute]:
    for name, (winner, *rest) in sorted(piece.voices.items()):
        if name == DERIVED_FROM or (name != EXISTS and EXISTS not in piece.facts):
            continue
        if name == EXISTS and within(suspended(sources), piece.start, piece.end):
            continue
        rivals = (v for v in rest if v.is_rival and is_known_to_give(sources, v, name))
        losers = [voice for voice in rivals if _has_lost(name, voice, piece)]
        is_by_hand = winner.kind == "correction" and winner.row.citation.line is not None
        if losers or (is_by_hand and not rest and piece.facts.get(name) is not None):
            yield Dispute(sources, piece, name, winner, losers)


def _has_lost(name: str, voice: Voice, piece: Piece) -> bool:
    if name == TYPES:
        return not {*voice.facts[TYPES]} <= {*piece.facts[TYPES]}
    return voice.facts[name] != piece.facts.get(name)


def _conflict(dispute: Dispute, ledger: Ledger) -> Conflict:
    sources, piece, name, winner, losers = dispute

    def other(voice: Voice) -> OtherValue:
        values = values_of(name, voice.facts, ledger.catalog)
        row = cited_row(ledger, first_row(sources, voice, name, values).citation)
        return OtherValue(feed=voice.feed, value=_one_or_all(values), file=row.file, line=row.line)

    return Conflict(
        element=dispute.element,
        name=label_of(name, piece.facts, ledger.catalog),
        value=_one_or_all(values_of(name, winner.facts, ledger.catalog)),
        feed=winner.feed,
        others=tuple(map(other, losers)),
    )


def _one_or_all(values: list[JsonValue]) -> JsonValue:
    return values[0] if len(values) == 1 else values or None
