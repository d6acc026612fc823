"""What `db status` says of the addresses of an outside server."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...ontology.errors import OntopinError
from .endpoint import Endpoint
from .nodes import KnownServers, best, survey
from .probing import Report, ServerState


class OutsideStatus(NamedTuple):
    reports: Sequence[Report]
    chosen: Endpoint | None
    """The address that a command would use now."""
    problem: str | None
    """Why no address can be used, if that is so."""

    @property
    def is_running(self) -> bool:
        """A server that refuses this user still counts as running."""
        return any(each.can_serve or each.state is ServerState.REFUSING for each in self.reports)


def outside_status(endpoints: Sequence[Endpoint], state_folder: Path) -> OutsideStatus:
    reports = survey(endpoints)
    try:
        KnownServers(state_folder).refuse_strangers(reports)
        return OutsideStatus(reports, best(reports, last_used=None).endpoint, None)
    except OntopinError as error:
        return OutsideStatus(reports, None, str(error))
