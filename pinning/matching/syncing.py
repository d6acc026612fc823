"""`sync`, with the matching of its rows and of other feeds' rows that were unmatched."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from ..feeds.folding import Folder
from ..feeds.refolding import Refolder
from ..feeds.syncing import Sync
from ..gate.results import FeedResult
from ..ledger.batching import batches
from ..ledger.entries import Revision
from ..ledger.identity import Name
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.records import Claim
from ..pins.run import Batch
from ..ports.index import Filing, Index
from ..read.references import References
from .keys import MatchKeys, has_given_ids, read_keys, stored_keys
from .matcher import Matcher
from .moves import Moves
from .refolding import MovingRefolder


class MatchingSync(Sync):
    def __init__(self, *given: Any, open_index: Callable[[Filing], Index]) -> None:
        """The other arguments are those of `Sync`."""
        super().__init__(*given)
        self._open_index = open_index
        self._stored_keys = stored_keys(self._ledger)
        name = self._feed.name
        self._former_keys = self._stored_keys.pop(name, MatchKeys(name, {}))
        given_keys = read_keys(self._feed.match, self.catalog)
        self._keys = MatchKeys(name, {**self._former_keys.by_kind, **given_keys})
        self._matched_count = 0

    def _references(self) -> References:
        if not self._keys.by_kind:
            return super()._references()
        return References(self.catalog, (self._feed.name, self._keys.by_kind))

    def _new_refolder(self, before: Folder, after: Folder) -> Refolder:
        if self._keys != self._former_keys:
            self.opening_marks = [*self.opening_marks, self._keys.mark(self.catalog.namespace)]
        return MovingRefolder(before, after, self.warn, self._moves)

    @cached_property
    def _moves(self) -> Moves:
        """The rows are matched once, even if the run is planned again."""
        folder, as_of = Folder(self._ledger), self._placement.as_of
        moves = Moves(folder, self._members)
        matcher = Matcher(self._keys, self._stage, folder, self._members, self._open_index, moves)
        if self._keys.by_kind:
            self._matched_count = matcher.match(as_of, self._reject)
            self._element_count = self._stage.element_count()
            self._follow_rejected_rows(matcher)
        matcher.retry_others(self._stored_keys.values(), as_of)
        moves.settle()
        return moves

    def _follow_rejected_rows(self, matcher: Matcher) -> None:
        """The element of a rejected row is not ended. A relator's cannot be told from its row."""
        for sightings in batches(self._stage.left_out(), BATCH_ELEMENTS):
            own = [each for each in sightings if matcher.is_own(each.element)]
            self._nameless_count += sum(
                not has_given_ids(self.catalog.layout(*each.types)) for each in sightings
            )
            homes = matcher.homes([Name.of(each.element) for each in own])
            self._stage.sight(
                [
                    each._replace(element=each.element._replace(ontology_iri=iri, object_id=id))
                    for each, (iri, id) in zip(own, homes, strict=True)
                ]
            )

    def _elements_to_fold(self) -> Iterator[str]:
        affected = self._moves.affected
        yield from (key for key in super()._elements_to_fold() if key not in affected)
        yield from sorted(affected)

    def _known_unchanged(self, batch: Batch) -> set[str]:
        return super()._known_unchanged(batch) - self._moves.affected

    def _first_revision(self, key: str, claims: list[Claim]) -> Revision | None:
        return None if key in self._moves.affected else super()._first_revision(key, claims)

    def _result(self) -> FeedResult:
        return super()._result().model_copy(update={"matched": self._matched_count})
