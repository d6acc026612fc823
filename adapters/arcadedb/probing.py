"""Asking an outside server what it is: alone, or which node of which cluster."""

import re
from enum import StrEnum
from typing import Any, NamedTuple

import httpx

from ...ontology.errors import BackendError, OntopinError
from ..connections import connections_to
from .endpoint import Endpoint
from .refusals import UnreachableError, not_arcadedb, refusal

_CONNECT_SECONDS = 5
_SECONDS_FOR_THE_VERSION = 30
# The server makes it up at each start, and puts it on every reply.
_PROCESS_HEADER = "X-ArcadeDB-Replay-Protection"


class ServerState(StrEnum):
    SINGLE = "single"
    LEADER = "leader"
    FOLLOWER = "follower"
    NO_LEADER = "no-leader"
    NOT_READY = "not-ready"
    REFUSING = "refusing"
    SILENT = "silent"
    DOWN = "down"


class Identity(NamedTuple):
    """What a server stays from one start to the next."""

    cluster: str | None
    name: str
    """A node's name among its peers, or a single server's instance id."""
    peers: tuple[str, ...] = ()

    def shares_data_with(self, other: "Identity") -> bool:
        # Most clusters keep the default name. A follower's list of peers leaves out the leader.
        in_common = {self.name, *self.peers} & {other.name, *other.peers}
        return self.cluster == other.cluster and bool(in_common)

    def __str__(self) -> str:
        if self.cluster is None:
            return f"the single server {self.name}"
        return f"the node {self.name} of the cluster {self.cluster}"


class Report(NamedTuple):
    endpoint: Endpoint
    state: ServerState
    detail: str
    identity: Identity | None = None
    process: str | None = None
    leader: str | None = None
    error: OntopinError | None = None
    """Why it is refusing."""
    version: str | None = None

    @property
    def can_serve(self) -> bool:
        return self.state in (ServerState.SINGLE, ServerState.LEADER, ServerState.FOLLOWER)


def probe(endpoint: Endpoint, seconds: float) -> Report:
    """On a connection of its own, so that it waits behind no request."""
    timeout = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
    auth = endpoint.user, endpoint.password()
    try:
        with connections_to(httpx.URL(endpoint.url), timeout) as http:
            response = http.get("/api/v1/server", params={"mode": "cluster"}, auth=auth)
            report = report_of(endpoint, response)
            # A node that is starting answers as a single server, until it has joined.
            if report.state is ServerState.SINGLE and http.get("/api/v1/ready").status_code != 204:
                return Report(endpoint, ServerState.NOT_READY, "it is starting or stopping")
            return report
    except httpx.TimeoutException:
        return Report(endpoint, ServerState.SILENT, "it does not answer")
    except httpx.RequestError as error:
        return Report(endpoint, ServerState.DOWN, str(error) or type(error).__name__)


def require_version(endpoint: Endpoint, least: str, verb: str) -> None:
    report = probe(endpoint, _SECONDS_FOR_THE_VERSION)
    if report.version is None:
        problem = f"cannot ask for the version of ArcadeDB at {endpoint.url}: {report.detail}."
        raise report.error or UnreachableError(
            problem, hint="Check that it runs, and ARCADEDB_URL."
        )
    if _in_order(report.version) < _in_order(least):
        raise BackendError(
            f"{verb} needs ArcadeDB {least} or later, and the server at {endpoint.url} is "
            f"{report.version}. Nothing was changed.",
            hint="Upgrade the server, and run this again.",
            code="old-server",
        )


def _in_order(version: str) -> tuple[list[int], bool]:
    """26.10.2-SNAPSHOT comes before 26.10.2."""
    return [int(number) for number in re.findall(r"\d+", version)[:3]], "SNAPSHOT" not in version


def report_of(endpoint: Endpoint, response: httpx.Response) -> Report:
    status = response.status_code
    if status in (401, 403):
        return _refusing(endpoint, refusal(endpoint, response))
    if status >= httpx.codes.INTERNAL_SERVER_ERROR:
        state = ServerState.DOWN if status in (502, 504) else ServerState.NOT_READY
        return Report(endpoint, state, f"it answers {status}")
    try:
        return _described(endpoint, response.json(), response.headers.get(_PROCESS_HEADER))
    except (ValueError, TypeError, KeyError, AttributeError):
        return _refusing(endpoint, not_arcadedb(endpoint))


def _described(endpoint: Endpoint, said: dict[str, Any], process: str | None) -> Report:
    version, *_ = said["version"].split()
    if "ha" not in said:
        # An older server has no id, and so is never taken for the one at another address.
        identity = Identity(None, said.get("instanceId", endpoint.url))
        detail = f"ArcadeDB {version}, {identity}"
        return Report(endpoint, ServerState.SINGLE, detail, identity, process, version=version)
    cluster = said["ha"]
    network, leader = cluster["network"], cluster.get("leader")
    peers = tuple(sorted(peer["id"] for peer in network.get("replicas", ())))
    identity = Identity(cluster["clusterName"], network["localPeerId"], peers)
    if network["isLeader"]:
        state = ServerState.LEADER
    elif leader:
        state = ServerState.FOLLOWER
    else:
        state = ServerState.NO_LEADER
    detail = f"ArcadeDB {version}, {identity}"
    return Report(endpoint, state, detail, identity, process, leader, version=version)


def _refusing(endpoint: Endpoint, error: OntopinError) -> Report:
    return Report(endpoint, ServerState.REFUSING, str(error), error=error)
