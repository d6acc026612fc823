"""Several addresses of an outside database: checking that they are one, and choosing one."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, as_completed, wait
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from threading import Thread

from ...ontology.errors import BackendError
from .endpoint import Endpoint, OutsideServer
from .probing import Identity, Report, ServerState, probe
from .refusals import CHECK_THE_NODES, NotNowError, UnreachableError
from .watching import seconds_of_silence

_SECONDS_AFTER_THE_LEADER = 1


class Nodes(OutsideServer):
    has_spares = True

    def __init__(self, endpoints: Sequence[Endpoint], state_folder: Path | None = None) -> None:
        self._endpoints = endpoints
        self._known = KnownServers(state_folder)
        self._current: Endpoint | None = None

    def reach(self, after_failure: bool = False) -> Endpoint:
        if self._current and not after_failure:
            return self._current
        reports = survey(self._endpoints)
        self._known.refuse_strangers(reports)
        chosen = best(reports, last_used=self._current)
        self._refuse_unchecked(chosen, reports)
        self._current = chosen.endpoint
        return chosen.endpoint

    def _refuse_unchecked(self, chosen: Report, reports: Sequence[Report]) -> None:
        """A cluster's node knows its peers. A single server may be a stranger to the others."""
        unknown = [each.endpoint.url for each in reports if each.endpoint.url not in self._known]
        if unknown and chosen.state is ServerState.SINGLE:
            raise BackendError(
                f"ARCADEDB_URL: {chosen.endpoint.url} is in no cluster, and there has never been "
                f"an answer from {' or '.join(unknown)}, so they may be different servers.",
                hint="Keep only the address of the server that holds this project's store, or try "
                "again when all of them answer.",
                code="not-one-cluster",
            )


def survey(endpoints: Sequence[Endpoint]) -> list[Report]:
    """Asks all at once. Once a leader has answered, a node that is lost holds nobody up long."""
    seconds = seconds_of_silence(has_spares=True)
    asked = {_ask(each, seconds): each for each in endpoints}
    if any(answer.result().state is ServerState.LEADER for answer in as_completed(asked)):
        wait(asked, _SECONDS_AFTER_THE_LEADER)
    return [
        answer.result()
        if answer.done()
        else Report(endpoint, ServerState.SILENT, "it does not answer")
        for answer, endpoint in asked.items()
    ]


def _ask(endpoint: Endpoint, seconds: float) -> Future[Report]:
    """Unlike an executor's thread, this one does not hold up the program's exit."""
    answer = Future[Report]()

    def run() -> None:
        try:
            answer.set_result(probe(endpoint, seconds))
        except Exception as error:
            answer.set_exception(error)

    Thread(target=run, name="ontopin-probe", daemon=True).start()
    return answer


def best(reports: Sequence[Report], last_used: Endpoint | None) -> Report:
    """The leader spares each request a hop. Otherwise, the one that has just failed comes last."""
    if usable := [report for report in reports if report.can_serve]:
        return min(
            usable,
            key=lambda each: (each.state is not ServerState.LEADER, each.endpoint == last_used),
        )
    states = {report.state for report in reports}
    summary = "; ".join(f"{report.endpoint.url}: {report.state}" for report in reports)
    if ServerState.NO_LEADER in states:
        raise NotNowError(f"the ArcadeDB cluster has no leader ({summary}).", hint=CHECK_THE_NODES)
    problem = f"cannot reach ArcadeDB at any address ({summary})."
    hint = "Check that it runs, and ARCADEDB_URL."
    # A silent one has had its time. Asking again would only multiply the wait.
    if ServerState.SILENT in states and ServerState.NOT_READY not in states:
        raise BackendError(problem, hint=hint, code="timeout")
    raise (NotNowError if ServerState.NOT_READY in states else UnreachableError)(problem, hint=hint)


class KnownServers:
    """What last answered at each address. It is kept between runs: if two unrelated servers took
    turns to be down, each would otherwise seem to be the only one."""

    def __init__(self, state_folder: Path | None) -> None:
        self._file = state_folder and state_folder / "servers.json"
        self._identities: dict[str, Identity] = {}

    def __contains__(self, url: str) -> bool:
        return url in self._identities

    def refuse_strangers(self, reports: Sequence[Report]) -> None:
        self._remember({each.endpoint.url: each.identity for each in reports if each.identity})
        for report in reports:
            if report.error:
                raise report.error
        known = [report for report in reports if report.endpoint.url in self]
        for one, other in combinations(known, 2):
            self._refuse_unless_one(one, other)

    def _refuse_unless_one(self, one: Report, other: Report) -> None:
        first, second = self._identities[one.endpoint.url], self._identities[other.endpoint.url]
        # A copy of a server's folder, or of a cluster's settings, has the names of the original.
        are_two_processes = one.process and other.process and one.process != other.process
        is_copy = first.name == second.name and are_two_processes
        if is_copy or not first.shares_data_with(second):
            raise BackendError(
                f"ARCADEDB_URL names servers that are not one cluster: {self._what_is(one)}, and "
                f"{self._what_is(other)}{', but not the same process' if is_copy else ''}.",
                hint="Keep only the addresses of the one that holds this project's store.",
                code="not-one-cluster",
            )

    def _what_is(self, report: Report) -> str:
        url = report.endpoint.url
        return f"{url} {'is' if report.identity else 'was last'} {self._identities[url]}"

    def _remember(self, seen: Mapping[str, Identity]) -> None:
        stored = self._stored()
        self._identities = {**stored, **self._identities, **seen}
        if self._file and self._identities != stored:
            with suppress(OSError):
                self._file.write_text(json.dumps(self._identities))

    def _stored(self) -> dict[str, Identity]:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            if self._file:
                return {
                    url: Identity(cluster, name, tuple(peers))
                    for url, (cluster, name, peers) in json.loads(self._file.read_bytes()).items()
                }
        return {}
