"""Runs that are stopped, that die, and that other writers meet half way."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from threading import Event, get_ident

import pytest

from ontopin.pinning.gate import storing
from ontopin.pinning.gate.open_run import OpenRun
from ontopin.pinning.gate.turns import _Wait


class StoppedError(Exception):
    pass


@contextmanager
def after_commits(number, action):
    """Calls the action once, when a run of this thread has stored so many commits."""
    landed, counted, thread = OpenRun.landed, count(1), get_ident()

    def land_then_act(run, change):
        landed(run, change)
        if get_ident() == thread and next(counted) == number:
            action()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OpenRun, "landed", land_then_act)
        yield


def stop():
    raise StoppedError


@contextmanager
def stopped_after(commits):
    """The run raises an error, and takes its commits back."""
    with after_commits(commits, stop), pytest.raises(StoppedError):
        yield


@contextmanager
def dying_after(commits):
    """The run leaves its commits behind, as a killed process does."""
    with pytest.MonkeyPatch.context() as patch, stopped_after(commits):
        patch.setattr(OpenRun, "take_back", lambda _: None)
        yield


@contextmanager
def cut_short_in_format_2(commits):
    """The run's first commits stay visible, as they did when that release was killed."""
    with pytest.MonkeyPatch.context() as patch, stopped_after(commits):
        patch.setattr(OpenRun, "take_back", OpenRun.publish)
        yield


def use_small_commits(monkeypatch):
    """Then every verb takes several commits for a few elements."""
    monkeypatch.setattr(storing, "MAX_COMMIT_BYTES", 2_500)


@contextmanager
def rival(write):
    """Gives a function that starts the write in another thread, and returns once that waits for
    its turn. Its `result` is set at the end."""
    is_waiting, go_on, started = Event(), _Wait.go_on, []

    def note_then_go_on(wait, holder):
        is_waiting.set()
        go_on(wait, holder)

    def start(*_):
        if not started:
            started.append(pool.submit(write))
            assert is_waiting.wait(60)

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(_Wait, "go_on", note_then_go_on)
        yield start
    start.result = started[0].result


def in_another_thread(action):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()
