"""Runs, which the explorer shows as one item however many commits they took."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ...pinning.ledger.commits import Commit
from ...pinning.read.ledger import Ledger


class Run(NamedTuple):
    commits: list[Commit]
    """In the order in which they were recorded."""

    @property
    def first(self) -> Commit:
        return self.commits[0]

    @property
    def last(self) -> Commit:
        return self.commits[-1]

    @property
    def entry_count(self) -> int:
        return sum(commit.entry_count for commit in self.commits)


def run_around(ledger: Ledger, number: int) -> Run:
    return Run(ledger.run_of(ledger.commit(number)))


def runs_of(ledger: Ledger, numbers: Iterable[int]) -> Iterator[Run]:
    """Group commits, which may come newest first. Format 2 let other writers come between the
    commits of a run, and each part of such a run is given by itself."""
    for _, commits in groupby(map(ledger.commit, numbers), attrgetter("run")):
        yield Run(sorted(commits, key=attrgetter("commit")))


def first_showing(ledger: Ledger, number: int) -> int:
    """The first `known_at` that shows a commit. One inside a run reads as before the run."""
    commit = ledger.commit(number)
    is_shown = commit.finishes_run or ledger.commit_known_at(number) == commit
    return number if is_shown else ledger.run_of(commit)[-1].commit
