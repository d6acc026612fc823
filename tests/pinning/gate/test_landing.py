"""A commit whose reply is lost, on each backend."""

import pytest

import ontopin
from ontopin.pinning.ports.backend import ReplyLostError
from support import person


def meddle_with_first_commit(store, monkeypatch, *steps):
    """Each step takes the place of one sending of it, and is given the real one."""
    backend, left = store._backend, list(steps)

    def appender(change, token):
        monkeypatch.undo()
        append = backend.appender(change, token)
        return lambda: left.pop(0)(append) if left else append()

    monkeypatch.setattr(backend, "appender", appender)


def lose_the_request(*_):
    raise ReplyLostError("the line dropped.")


def test_a_conflict_with_our_own_late_request_does_not_stop_the_run(store, monkeypatch):
    def conflict_with_the_first(append):
        raise ontopin.ConflictError("a transaction in flight has these pages.")

    def let_the_first_land(append):
        append()
        append()

    steps = lose_the_request, conflict_with_the_first, let_the_first_land
    sent = []

    def noting(step):
        return lambda append: (sent.append(step), step(append))

    meddle_with_first_commit(store, monkeypatch, *map(noting, steps))
    result = store.pin_graph([person()])
    assert (result.created, result.commit, tuple(sent)) == (1, 1, steps)
    assert len(list(store.log())) == 1


def test_a_commit_that_stays_in_doubt_is_never_published(store, monkeypatch):
    def store_and_lose_the_reply(append):
        append()
        monkeypatch.setattr(store._backend.ledger, "commits", lose_the_request)
        raise ReplyLostError("the line dropped.")

    meddle_with_first_commit(store, monkeypatch, store_and_lose_the_reply)
    with pytest.raises(ontopin.BackendError, match="the line dropped"):
        store.pin_graph([person()])
    monkeypatch.undo()
    assert list(store.log()) == []
    assert store.pin_graph([person()]).created == 1


def test_a_run_is_reported_as_stored_though_its_publishing_was_sent_twice(store, monkeypatch):
    publish = store._backend.turns.publish
    monkeypatch.setattr(store._backend.turns, "publish", lambda *a: publish(*a) and publish(*a))
    assert store.pin_graph([person()]).commit == len(list(store.log())) == 1


def test_a_run_whose_publishing_stays_in_doubt_is_not_said_to_have_failed(store, monkeypatch):
    monkeypatch.setattr(store._backend.turns, "publish", lose_the_request)
    with pytest.raises(ontopin.BackendError, match="either whole or not at all: the line dropped"):
        store.pin_graph([person()])
