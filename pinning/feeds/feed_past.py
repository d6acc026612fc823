"""What the ledger can tell of the rows that a feed's extracts had for one element.

Rows are not kept, but just after a sync the timeline shows them. The exception is an extract that
was *overruled* when it came, because a later one's dated rows were the element's whole timeline.
"""

from bisect import bisect_right

from ..ledger.entries import FUTURE, PAST, History
from ..ledger.holdings import Holdings
from ..ledger.marks import Marks
from ..pins.element import ElementPlan
from .placement import Placement


class FeedPast:
    def __init__(self, plan: ElementPlan, placement: Placement) -> None:
        self._plan = plan
        self._placement = placement
        self._holdings: dict[int, Holdings] = {}
        first = placement.log.authored(plan.history[:1])
        self._arrival = first[0].entry.commit if first and first[0].is_migrated else 0
        """One that a migration moved here has all that came before in its first commit."""

    def syncs(self, as_of: int) -> list[int]:
        """The commits that loaded an extract. The last one stands."""
        return [max(commit, self._arrival) for commit in self._placement.log.syncs().get(as_of, ())]

    def last_shown(self, as_of: int) -> int | None:
        """The last of them that was not overruled."""
        shown = (c for c in reversed(self.syncs(as_of)) if self._overruled_from(as_of, c) > PAST)
        return next(shown, None)

    def is_lost(self, as_of: int, before: int) -> bool:
        """Whether the extract that stands has rows, before a valid time, that were not stored."""
        syncs = self.syncs(as_of)
        return bool(syncs) and self._overruled_from(as_of, syncs[-1]) < before

    def history(self, commit: int) -> History:
        return self._plan.history[: self.version(commit)]

    def version(self, commit: int) -> int:
        """The element's last, just after a commit."""
        return bisect_right(self._plan.history, commit, key=lambda entry: entry.commit)

    def marks(self, commit: int) -> Marks:
        return self._plan.marks[: self._mark_count(commit)]

    def holdings(self, commit: int) -> Holdings:
        count = self._mark_count(commit)
        if count not in self._holdings:
            key, feed = self._plan.identity_hash, self._placement.feed
            self._holdings[count] = Holdings(key, feed, self.marks(commit))
        return self._holdings[count]

    def until(self, as_of: int, commit: int) -> int:
        """The time of the next later extract that the feed had at a commit."""
        times = self._placement.log.times()
        later = (times[n] for n in range(bisect_right(times, as_of), len(times)))
        return next((time for time in later if self.syncs(time)[0] <= commit), FUTURE)

    def _overruled_from(self, as_of: int, commit: int) -> int:
        return self.holdings(commit).overruled_from(self.until(as_of, commit))

    def _mark_count(self, commit: int) -> int:
        return bisect_right(self._plan.marks, commit, key=lambda mark: mark.commit)
