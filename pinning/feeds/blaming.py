"""`blame`: who first said each of an element's values, and what its other sources said."""

from collections.abc import Iterator

from ..ledger.commits import is_merge
from ..ledger.entries import FUTURE
from ..ledger.identity import source_id
from ..read.blame import Blame, credited, first_sayers
from ..read.citing import cited_row
from ..read.ledger import KnownAt, Ledger, Time
from ..read.states import believed_at
from .crediting import first_row, is_known_to_give
from .facts import DERIVED_FROM, EXISTS, TYPES
from .pieces import Piece, Voice, touching
from .reports import folder_at
from .sources import Sources, has_sources
from .wording import label_of, values_of


def blame(
    ledger: Ledger,
    reference: str,
    valid_at: Time | None,
    known_at: KnownAt | None,
    with_other_sources: bool,
) -> list[Blame]:
    """A feed's value is credited to a statement that still stands, and any other to a version."""
    history, point, stretch = believed_at(ledger, reference, valid_at, known_at)
    lines = first_sayers(ledger, history, stretch.entry, point.valid)
    key = history[0].identity_hash
    marks = ledger.marks_as_written([key]).get(key, [])
    if not has_sources(marks):
        return [line for _, line in lines]
    # The IRI of a version asks about the time when that was the last.
    last = min(point.known, history[-1].recorded_at if history != ledger.history(key) else FUTURE)
    folder = folder_at(ledger, point._replace(known=last))
    sources = folder.sources(key, history, marks)
    (piece,) = touching(folder.fold(sources).pieces, point.valid, point.valid + 1)
    credits = _Credits(ledger, sources, piece, stretch.entry.version)
    found = [credits.of_winner(name, line) for name, line in lines]
    if with_other_sources:
        order = {line.name: index for index, line in enumerate(found)}
        found = sorted([*found, *credits.of_others()], key=lambda b: order.get(b.name, len(order)))
    return found


class _Credits:
    def __init__(self, ledger: Ledger, sources: Sources, piece: Piece, version: int) -> None:
        self._ledger = ledger
        self._catalog = ledger.catalog
        self._sources = sources
        self._piece = piece
        self._version = version

    def of_winner(self, name: str, line: Blame) -> Blame:
        winner = next(iter(self._piece.voices.get(name, ())), None)
        if winner is None or winner.feed is None:
            return line
        if winner.facts[name] != self._sources.facts(winner.row).get(name):
            return line  # A migration made this of what the row said.
        if is_merge(self._ledger.commit(winner.row.citation.commit)):
            # Its version knows where the other store first read it.
            return line.model_copy(update={"feed": winner.feed})
        return self._line(name, line.name, line.value, winner, line.version)

    def of_others(self) -> Iterator[Blame]:
        for name, (winner, *others) in self._piece.voices.items():
            if name in (EXISTS, TYPES, DERIVED_FROM):
                continue
            label, believed = (
                label_of(name, self._piece.facts, self._catalog),
                self._values(name, winner),
            )
            for voice in others:
                if voice.kind == "left" or not is_known_to_give(self._sources, voice, name):
                    continue
                for value in self._values(name, voice):
                    line = self._line(name, label, value, voice, self._version)
                    yield line.model_copy(
                        update={"outcome": "agrees" if value in believed else "lost"}
                    )

    def _values(self, name: str, voice: Voice) -> list[object]:
        return values_of(name, voice.facts, self._catalog)

    def _line(self, name: str, label: str, value: object, voice: Voice, version: int) -> Blame:
        row = first_row(self._sources, voice, name, [value])
        line = credited(label, value, version, cited_row(self._ledger, row.citation))
        statements = self._sources.statements.get(voice.feed or "", ())
        own = next((said.own for _, said in statements if row in said.rows), None)
        id = own and source_id(own.object_id or "")
        return line.model_copy(update={"feed": voice.feed, "source_id": id})
