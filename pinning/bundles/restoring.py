"""Storing another ledger's own commits. They keep their hashes, so they pass no check."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

from ...ontology.catalog import Catalog
from ...ontology.instants import to_micros
from ..gate.committing import Committer, RowBuilder
from ..gate.open_run import OpenRun
from ..ledger.commits import Commit
from ..ledger.entries import Entry
from ..ledger.marks import Mark, erasures
from ..live_graph.pasts import Pasts


class Restorer:
    """It is given one bundle's commits in order, and the first must follow the store's head."""

    def __init__(self, run: OpenRun) -> None:
        self._run = run
        self._committer = Committer(run.ledger, run.graph)
        self._pasts = Pasts(run.ledger)

    def restore(
        self, commit: Commit, entries: Sequence[Entry], marks: Sequence[Mark], catalog: Catalog
    ) -> None:
        self._run.retried(partial(self._attempt, commit, entries, marks, catalog))

    def _attempt(
        self, commit: Commit, entries: Sequence[Entry], marks: Sequence[Mark], catalog: Catalog
    ) -> None:
        head = self._run.head
        by_element = attrgetter("identity_hash")
        added = {key: list(group) for key, group in groupby(entries, by_element)}
        marked = ((key, erasures(group)) for key, group in groupby(marks, by_element))
        erased = {key: versions for key, versions in marked if versions}
        pasts = self._pasts.take({*added, *erased}, commit.commit - 1)
        histories = self._run.ledger.histories(erased)
        graph = self._committer.graph_after(head, to_micros(commit.recorded_at))
        builder = RowBuilder(catalog, graph)
        for key in sorted(pasts):
            new = added.get(key, [])
            if key in erased:
                builder.add_erasing(histories.get(key, []), new, erased[key])
            else:
                builder.add(pasts[key], new, [None] * len(new))
        rows = builder.rows(head, commit, marks)
        self._run.lander(rows)()
        self._run.landed(rows)
        self._pasts.keep({key: past for key, past in pasts.items() if key not in erased})
