"""Finding the elements of one Kind to which a source gives certain values."""

from collections.abc import Callable, Collection, Iterable
from itertools import islice, product
from typing import Any, TypeAlias

from ..feeds.facts import is_erased
from ..feeds.folding import Folder
from ..feeds.pieces import touching
from ..feeds.sources import Sources
from ..feeds.wording import values_of
from ..ledger.batching import batches
from ..ledger.entries import Entry, History, Payload
from ..ledger.identity import Name
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import FEED, Mark, Marks
from ..ledger.payload import each, plain_text
from ..ledger.timeline import Timeline, is_retracted
from ..ports.index import Filed, Filing, Index
from .keys import fields_for

Key: TypeAlias = tuple[str, ...]
"""One value of each property that rows are matched by, as text."""

_MOST_KEYS_OF_A_ROW = 1_000


class ValueFinder:
    """Its index has every payload of the ledger, including those of rows that lost."""

    def __init__(
        self,
        folder: Folder,
        open_index: Callable[[Filing], Index],
        kind: str,
        iris: tuple[str, ...],
    ) -> None:
        catalog = folder.catalog
        self._folder = folder
        self._ledger = folder.ledger
        self._kind = kind
        self._iris = iris
        self._names = [
            {iri, *(n for f in fields_for(kind, iri, catalog) for n in catalog.renames.names(f))}
            for iri in iris
        ]
        name = f"match {iris} {[*map(sorted, self._names)]}"
        self._index = open_index(Filing(name, self._of_entry, of_mark=self._of_mark))

    def keys_in(self, payload: Payload) -> list[Key]:
        values = payload.values()
        return _keys(
            [item for name in names & values.keys() for item in each(values[name])]
            for names in self._names
        )

    def candidates(self, keys: Collection[Key]) -> set[str]:
        """The identity hashes of the elements that ever had any of these, and of some others."""
        return self._index.get([*map(repr, keys)])

    def givers(self, keys: Collection[Key], time: int, but: str) -> dict[Key, set[Name]]:
        """The elements that are present then, and to which a source `but` that feed gives a key."""
        found: dict[Key, set[Name]] = {}
        for some in batches(self.candidates(keys), BATCH_ELEMENTS):
            histories, marks = self._ledger.histories(some), self._ledger.marks_as_written(some)
            for key, history in histories.items():
                if self._is_of_kind(history):
                    name = Name.of(history[-1].element)
                    for given in self._keys_given(history, marks.get(key, []), time, but):
                        found.setdefault(given, set()).add(name)
        return found

    def keys_of_feed(self, sources: Sources, feed: str, time: int) -> list[Key]:
        """Those that one feed gives an element then, whether or not it is present."""
        rows = self._folder.held_rows(sources, feed)
        held = (each.row for each in rows if each.start <= time < each.end)
        return [key for row in held for key in self.keys_in(row.content.payload)]

    def _is_of_kind(self, history: History) -> bool:
        layout = self._folder.catalog.layout(*history[-1].content.types)
        return layout.home.owner == self._kind and not is_retracted(history)

    def _keys_given(self, history: History, marks: Marks, time: int, but: str) -> list[Key]:
        held = Timeline(history).at(time)
        if held is None:
            return []
        if len(topics := {mark.topic for mark in marks}) < 2 and FEED + but not in topics:
            return self.keys_in(held.entry.content.payload)  # Its one source is its version.
        folder = self._folder
        sources = folder.sources(history[0].identity_hash, history, marks)
        (piece,) = touching(folder.fold(sources).pieces, time, time + 1)
        return _keys(
            [
                value
                for voice in piece.voices.get(iri, ())
                if voice.feed != but and iri in voice.facts and not is_erased(voice.facts[iri])
                for value in values_of(iri, voice.facts, folder.catalog)
            ]
            for iri in self._iris
        )

    def _of_entry(self, entry: Entry) -> list[Filed]:
        return [(repr(key), entry.identity_hash) for key in self.keys_in(entry.content.payload)]

    def _of_mark(self, mark: Mark) -> list[Filed]:
        keys = self.keys_in(Payload(mark.text, "")) if mark.text else []
        return [(repr(key), mark.identity_hash) for key in keys]


def _keys(values: Iterable[list[Any]]) -> list[Key]:
    """Each way to take one value of each property. A blank value matches nothing."""
    texts = [[text for text in map(plain_text, items) if text.strip()] for items in values]
    return list(islice(product(*texts), _MOST_KEYS_OF_A_ROW))
