"""A commit whose reply is lost, on each backend."""

import pytest

import ontopin
from ontopin.pinning.ports.backend import ReplyLostError
from support import person


def meddle_with_first_commit(store, monkeypatch, *steps):
    """Each step takes the place of one sending of it, and is given the real one."""
    backend, left = store._backend, list(steps)

    def appender(change):
        monkeypatch.undo()
        append = backend.appender(change)
        return lambda: left.pop(0)(append) if left else append()

    monkeypatch.setattr(backend, "appender", appender)


def lose_the_request(append):
    raise ReplyLostError("the line dropped.")


def test_a_conflict_with_our_own_late_request_is_not_a_lost_race(store, monkeypatch):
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


def test_a_commit_that_stays_in_doubt_is_not_said_to_have_failed(store, monkeypatch):
    meddle_with_first_commit(store, monkeypatch, *[lose_the_request] * 10)
    with pytest.raises(ontopin.BackendError, match="commit 1 may or may not have been stored: the"):
        store.pin_graph([person()])
    assert store.pin_graph([person()]).created == 1
