"""How the client reads the replies that ArcadeDB's source defines for a cluster.

The replies are written from that source, and no cluster gave them. So these tests hold the
client's rules, and do not show that a cluster works.
"""

import json
from pathlib import Path

import httpx
import pytest

from ontopin import BackendError, ConflictError
from ontopin.adapters.arcadedb.endpoint import Endpoint
from ontopin.adapters.arcadedb.nodes import KnownServers, Nodes, best
from ontopin.adapters.arcadedb.probing import Report, ServerState, report_of
from ontopin.adapters.arcadedb.refusals import (
    MissingError,
    NoQuorumError,
    NotNowError,
    SilentError,
    UnreachableError,
    refusal,
)
from ontopin.adapters.arcadedb.resending import resent
from ontopin.adapters.arcadedb.watching import Watch
from ontopin.pinning.ports.backend import ReplyLostError, TooLargeError
from support.relay import shorten_waits


def at(host):
    return Endpoint(f"http://{host}", "db", "root", Path("password"))


def body(exception, error="Cannot execute command", **more):
    return {"error": error, "exception": f"com.arcadedb.any.{exception}", **more}


def read(status, said):
    return refusal(at("a"), httpx.Response(status, json=said))


REPLIES = [
    (400, body("ServerIsNotTheLeaderException", exceptionArgs="b:2480"), NotNowError),
    (503, body("ServerIsNotTheLeaderException"), NotNowError),
    (503, body("NeedRetryException"), NotNowError),
    (503, body("ReplicationQueueFullException"), NotNowError),
    (503, body("RetryLaterException"), NotNowError),
    (503, body("DatabaseIsReopeningException"), NotNowError),
    (503, body("QuorumNotReachedException"), NoQuorumError),
    (503, body("ReplicationDispatchedTimeoutException"), NoQuorumError),
    (500, body("ReplicationException", "Internal error"), NoQuorumError),
    (500, body("TransactionException", "Error on transaction commit"), ReplyLostError),
    (
        409,
        body(
            "TransactionCommittedRemotelyException",
            "Transaction committed cluster-wide but the local apply failed - do not retry",
        ),
        ReplyLostError,
    ),
    (
        409,
        body(
            "MajorityCommittedAllFailedException",
            "Transaction committed cluster-wide - do not retry",
        ),
        ReplyLostError,
    ),
    (409, body("DuplicatedKeyException", "Found duplicate key in index"), ConflictError),
    (400, body("ArithmeticErrorException"), ConflictError),
    (503, body("ReplicatedPageConflictException"), ConflictError),
    (503, body("ReplicatedSchemaConflictException"), ConflictError),
    (404, body("DatabaseNotAvailableException", "Database not found"), MissingError),
    (500, body("ReplicatedEntryTooLargeException"), TooLargeError),
    (403, body("SecurityException", "Security error"), BackendError),
]


@pytest.mark.parametrize(("status", "said", "kind"), REPLIES)
def test_a_refusal_says_whether_anything_was_done_from_a_leader_or_quoted_by_a_follower(
    status, said, kind
):
    direct = read(status, said)
    quote = f"Leader returned HTTP {status} for forwarded command: {json.dumps(said)} -> a cause"
    quoted = read(500, body("TransactionException", "Error on transaction commit", detail=quote))
    assert type(direct) is type(quoted) is kind
    assert direct.code == quoted.code


def test_a_snapshot_being_installed_is_waited_out_though_no_exception_is_named():
    said = {"error": "Server is installing a snapshot, please retry"}
    assert type(read(503, said)) is NotNowError


def test_a_quote_that_cannot_be_read_leaves_the_outcome_unknown():
    quote = 'Leader returned HTTP 400 for forwarded command: {"error":"Cannot exec'
    assert type(read(500, body("TransactionException", detail=quote))) is ReplyLostError


def test_an_entry_too_large_to_replicate_says_what_to_change():
    assert "64 MiB" in str(read(500, body("ReplicatedEntryTooLargeException")))


def sends(errors, **options):
    """How often a request is sent that fails with each of these in turn, and how that ends."""
    left = list(errors)

    def send():
        if left:
            raise left.pop(0)("failed.")

    try:
        resent(send, **options)
    except BackendError:
        return len(errors) - len(left), "failed"
    return len(errors) + 1, "done"


@pytest.mark.parametrize(
    ("errors", "is_repeatable", "has_spares", "expected"),
    [
        ([NotNowError] * 10, False, False, (11, "done")),
        ([NoQuorumError] * 10, True, False, (11, "done")),
        ([NoQuorumError], False, True, (1, "failed")),
        ([NotNowError, ReplyLostError], False, True, (2, "failed")),
        ([SilentError], False, True, (1, "failed")),
        ([SilentError], True, True, (2, "done")),
        ([SilentError], True, False, (1, "failed")),
        ([UnreachableError] * 10, False, True, (4, "failed")),
    ],
)
def test_only_what_can_do_no_harm_is_sent_again(
    monkeypatch, errors, is_repeatable, has_spares, expected
):
    monkeypatch.setattr("ontopin.adapters.arcadedb.resending._PAUSE_SECONDS", 0.001)
    assert sends(errors, is_repeatable=is_repeatable, has_spares=has_spares) == expected


def test_the_wait_for_a_leader_ends(monkeypatch):
    shorten_waits(monkeypatch, 0.1)
    count, outcome = sends([NotNowError] * 500, is_repeatable=True, has_spares=True)
    assert (count < 500, outcome) == (True, "failed")


def node(name, leader="a", members="abc", cluster="arcadedb", host=None):
    """A node lists the members but the leader, or but itself if it knows of none."""
    host = host or name
    network = {
        "localPeerId": f"{name}_2434",
        "isLeader": name == leader,
        "replicas": [{"id": f"{each}_2434"} for each in members if each != (leader or name)],
    }
    ha = {"clusterName": cluster, "leader": leader, "network": network}
    said = {"version": "26.10.2 (build x)", "instanceId": f"adb-{host}", "ha": ha}
    headers = {"X-ArcadeDB-Replay-Protection": f"process-{host}"}
    return report_of(at(host), httpx.Response(200, json=said, headers=headers))


def lost(host, state=ServerState.DOWN):
    return Report(at(host), state, "")


def test_the_leader_is_preferred_and_then_a_node_that_has_not_just_failed():
    assert best([node("b"), node("a"), node("c")], at("a")).endpoint == at("a")
    assert best([lost("a"), node("b"), node("c")], at("b")).endpoint == at("c")
    assert best([node("b", leader=None), node("c")], at("c")).endpoint == at("c")


def test_with_no_leader_the_error_gives_each_address():
    with pytest.raises(NotNowError) as raised:
        best([lost("a"), node("b", leader=None), lost("c", ServerState.SILENT)], None)
    assert raised.value.problem == (
        "the ArcadeDB cluster has no leader "
        "(http://a: down; http://b: no-leader; http://c: silent)."
    )


@pytest.mark.parametrize(
    "stranger",
    [
        node("x", leader="x", members="xyz"),
        node("b", cluster="staging"),
        node("a", host="copy"),
    ],
)
def test_a_node_of_another_cluster_is_refused(stranger):
    KnownServers(None).refuse_strangers([node("a"), node("b"), node("c", leader=None), lost("d")])
    with pytest.raises(BackendError, match="not one cluster"):
        KnownServers(None).refuse_strangers([node("a"), stranger])


def test_an_address_that_never_answered_is_refused_only_beside_a_single_server(monkeypatch):
    def reach(nodes, *reports):
        monkeypatch.setattr("ontopin.adapters.arcadedb.nodes.survey", lambda _: reports)
        return nodes.reach(after_failure=True)

    def single(host):
        said = {"version": "26.10.2 (build x)", "instanceId": "adb-a"}
        return report_of(at(host), httpx.Response(200, json=said))

    assert reach(Nodes([]), node("a"), lost("b")) == at("a")
    nodes = Nodes([])
    with pytest.raises(BackendError, match="never been an answer from http://b"):
        reach(nodes, single("a"), lost("b"))
    reach(nodes, single("a"), single("b"))
    assert reach(nodes, single("a"), lost("b")) == at("a")


@pytest.mark.parametrize(
    ("response", "state"),
    [
        (
            httpx.Response(503, json={"error": "Server is installing a snapshot"}),
            ServerState.NOT_READY,
        ),
        (httpx.Response(502, text="Bad Gateway"), ServerState.DOWN),
        (httpx.Response(200, text="<html>"), ServerState.REFUSING),
        (httpx.Response(404, json=[]), ServerState.REFUSING),
    ],
)
def test_an_address_that_does_not_say_what_it_is_is_not_used(response, state):
    assert report_of(at("a"), response).state is state


def test_a_request_is_given_up_when_its_leader_is_replaced():
    watch = Watch(seconds=60, start=0)
    watch.judge(node("b", leader="a"), now=2)
    watch.judge(node("b", leader=None), now=8)
    with pytest.raises(ReplyLostError, match="changed its leader"):
        watch.judge(node("b", leader="c"), now=10)


@pytest.mark.parametrize(
    ("report", "kind"), [(node("b", leader=None), NoQuorumError), (lost("b"), SilentError)]
)
def test_a_long_request_is_given_up_only_once_its_node_has_been_unwell_for_a_while(report, kind):
    watch = Watch(seconds=10, start=0)
    watch.judge(node("b"), now=200)
    watch.judge(report, now=209)
    with pytest.raises(kind):
        watch.judge(report, now=210)
