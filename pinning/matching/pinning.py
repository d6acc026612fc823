"""`pin` in a store where some feed has ids of its own."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property

from ..feeds.pinning import Pinning
from ..ledger.entries import Revision
from ..ledger.identity import Name, own_id
from ..ledger.records import Claim
from ..pins.element import ElementPlan, PlanError
from ..pins.run import Batch, Consequences, Stored
from ..pins.settings import RunSettings
from ..ports.members import Members
from ..ports.stage import Stage
from ..read.ledger import Ledger
from .keys import stored_keys


class MatchingPinning(Pinning):
    """It refuses a record with the own id of a matched row, which would make a second element."""

    def __init__(
        self,
        ledger: Ledger,
        stage: Stage,
        settings: RunSettings,
        consequences: Consequences,
        open_members: Callable[[], AbstractContextManager[Members]],
    ) -> None:
        super().__init__(ledger, stage, settings, consequences)
        self._open_members = open_members
        self._matched: dict[str, Name] = {}
        """For such records in the batch in hand, the element that the row is about."""

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(own_id(feed, "") for feed in stored_keys(self._ledger))

    def _revisions(self, batch: Batch, stored: Stored, now: int) -> list[Revision]:
        ids = {key: claims[0].element.object_id or "" for key, claims in batch.items() if claims}
        # The test for a colon spares most runs the request for the prefixes.
        owns = [key for key, id in ids.items() if ":" in id and id.startswith(self._prefixes)]
        self._matched = {}
        if owns:
            with self._open_members() as members:
                members.catch_up()
                self._matched = {
                    k: home for k, home in members.homes(owns).items() if home.key != k
                }
        return super()._revisions(batch, stored, now)

    def _first_revision(self, key: str, claims: list[Claim]) -> Revision | None:
        return None if key in self._matched else super()._first_revision(key, claims)

    def _plan_element(
        self, plan: ElementPlan, claims: list[Claim], now: int, has_rejected: bool
    ) -> None:
        if claims and (home := self._matched.get(plan.identity_hash)):
            problem = f"that row is matched to {home.iri}."
            raise PlanError("moved", problem, "Give the record that type and id.", *claims)
        super()._plan_element(plan, claims, now, has_rejected)
