"""The runs that loaded a feed's extracts, and who said each version of an element."""

from collections.abc import Iterable, Iterator, Sequence

from ...ontology.instants import to_micros
from ..ledger.commits import Commit
from ..ledger.entries import History
from ..ledger.marks import Mark
from ..read.ledger import Ledger
from ..read.migrations import before_migrations
from .placement import Authored


class LedgerFeedLog:
    """`feed_marks` are those of the feed itself."""

    def __init__(self, ledger: Ledger, feed_marks: Sequence[Mark]) -> None:
        self._ledger = ledger
        self._feed_marks = feed_marks
        self._syncs: dict[int, list[int]] | None = None
        self._times: list[int] | None = None

    def syncs(self) -> dict[int, list[int]]:
        if self._syncs is None:
            found: dict[int, list[int]] = {}
            for commit in self._in_force(mark.commit for mark in self._feed_marks):
                if commit.extract:
                    last = self._ledger.run_of(commit)[-1].commit
                    found.setdefault(to_micros(commit.extract.as_of), []).append(last)
            self._syncs = {as_of: sorted(found[as_of]) for as_of in sorted(found)}
        return self._syncs

    def times(self) -> list[int]:
        if self._times is None:
            self._times = list(self.syncs())
        return self._times

    def authored(self, history: History) -> list[Authored]:
        in_force = {commit.commit for commit in self._in_force(e.commit for e in history)}
        found: list[Authored] = []
        for entry in history:
            if entry.commit in in_force:
                said = before_migrations(self._ledger, entry, history)
                extract = self._ledger.commit(said.commit).extract
                found.append(Authored(entry, extract and extract.feed, said is not entry))
        return found

    def _in_force(self, numbers: Iterable[int]) -> Iterator[Commit]:
        """Those that are no revert, and that no revert among them cancels, from the last."""
        reverted: set[int] = set()
        for commit in map(self._ledger.commit, sorted(set(numbers), reverse=True)):
            if commit.run in reverted:
                continue
            if commit.reverts:
                reverted.add(commit.reverts)
            else:
                yield commit
