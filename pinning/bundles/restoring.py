"""Storing another ledger's very commits. They keep their hashes, so they pass no check."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from ...ontology.catalog import Catalog
from ...ontology.instants import to_micros
from ..gate.committing import ChangeBuilder
from ..gate.gate import RACES_LOST_BEFORE_GIVING_UP, Gate, LostRaceError
from ..ledger.commits import Commit
from ..ledger.entries import Entry
from ..ledger.marks import Mark, erasures
from ..live_graph.pasts import Pasts
from ..ports.retrying import retried


class Restorer:
    """For one bundle's commits, each straight after the one before."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._ledger = gate.ledger
        self._pasts = Pasts(gate.ledger)

    def restore(
        self, commit: Commit, entries: Sequence[Entry], marks: Sequence[Mark], catalog: Catalog
    ) -> bool:
        """Store the commit if it follows our head. Returns whether the store now has it."""
        with self._gate.committer.turn():
            return retried(
                lambda: self._attempt(commit, entries, marks, catalog),
                RACES_LOST_BEFORE_GIVING_UP,
                LostRaceError,
            )

    def _attempt(
        self, commit: Commit, entries: Sequence[Entry], marks: Sequence[Mark], catalog: Catalog
    ) -> bool:
        head = self._ledger.head()
        if commit.previous_hash != (head and head.commit_hash):
            self._pasts = Pasts(self._ledger)  # They would lack what another import restored.
            return self._ledger.has(commit.commit, commit.commit_hash)
        by_element = attrgetter("identity_hash")
        added = {key: list(group) for key, group in groupby(entries, by_element)}
        marked = ((key, erasures(group)) for key, group in groupby(marks, by_element))
        erased = {key: versions for key, versions in marked if versions}
        pasts = self._pasts.take({*added, *erased}, commit.commit - 1)
        histories = self._ledger.histories(erased)
        graph = self._gate.committer.graph_after(head, to_micros(commit.recorded_at))
        builder = ChangeBuilder(self._ledger, catalog, graph)
        for key in sorted(pasts):
            new = added.get(key, [])
            if key in erased:
                builder.add_erasing(histories.get(key, []), new, erased[key])
            else:
                builder.add(pasts[key], new, [None] * len(new))
        if not self._gate.committer.lander(builder.change(head, commit, marks))():
            raise LostRaceError
        self._pasts.keep({key: past for key, past in pasts.items() if key not in erased})
        return True
