"""Which text some marks of erasure take out of the ledger."""

from collections.abc import Iterable

from .entries import Entry
from .erasures import without_text
from .marks import ERASED, ERASED_TEXT, Mark, erased_texts, erasures


class ErasedText:
    """It is true if the marks erase anything."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        self.versions: set[tuple[str, int]] = set()
        """The keys of the entries that lose their text."""
        self._topics: set[tuple[str, str]] = set()
        self.identity_hashes: set[str] = set()
        self.add(marks)

    def add(self, marks: Iterable[Mark]) -> None:
        for mark in marks:
            if not mark.topic.startswith((ERASED, ERASED_TEXT)):
                continue
            self.identity_hashes.add(mark.identity_hash)
            self.versions.update((mark.identity_hash, version) for version in erasures([mark]))
            self._topics.update((mark.identity_hash, topic) for topic in erased_texts([mark]))

    def __bool__(self) -> bool:
        return bool(self.identity_hashes)

    def is_still_in(self, row: Entry | Mark) -> bool:
        if isinstance(row, Mark):
            return row.text is not None and (row.identity_hash, row.topic) in self._topics
        return row.key in self.versions and not row.content.payload.is_erased

    def entries(self, entries: list[Entry]) -> list[Entry]:
        """The same entries, without the erased text."""
        if not self.versions:
            return entries
        return [
            entry._replace(content=without_text(entry.content))
            if self.is_still_in(entry)
            else entry
            for entry in entries
        ]

    def marks(self, marks: list[Mark]) -> list[Mark]:
        """The same marks, without the erased text."""
        if not self._topics:
            return marks
        return [mark._replace(text=None) if self.is_still_in(mark) else mark for mark in marks]
