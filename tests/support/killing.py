"""A scene's run in a process of its own, which kills itself or the server at a chosen point."""

import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from threading import Timer
from typing import NamedTuple

import pytest

import ontopin
import ontopin.pinning.pinner
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.channel import Channel
from ontopin.adapters.arcadedb.server import LocalServer
from support import ROOT, staff_catalog
from support.runs import use_small_commits
from support.scenes import SCENES, open_store

DATABASE_FAILED = 3

staff_catalog()  # The process that the children are forked from does this once for them all.


class Kill(NamedTuple):
    """The signal is sent so many seconds after the run begins to send this write request."""

    request: int
    seconds: float
    server_pid: int | None = None
    """Without it, the client is the one that is killed."""


def local_server(folder):
    return LocalServer(folder / "state", idle_seconds=900, memory="512m")


def run_in_child(verb, folder, endpoint, kill):
    """Returns the exit status, and the number of write requests. With no `endpoint`, the child
    takes the folder's server for its own, and starts it again if it dies."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    requests = context.RawValue("i")
    child = context.Process(target=_run, args=(verb, folder, endpoint, kill, requests))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
        child.start()
    child.join(300)
    child.kill()
    return child.exitcode, requests.value


def _run(verb, folder, endpoint, kill, requests):
    post, timers = Channel.post, []

    def send_signal():
        with suppress(ProcessLookupError):
            os.kill(kill.server_pid or os.getpid(), signal.SIGKILL)

    def count_and_post(channel, url, *arguments, **options):
        if "/command/" in url.path:
            requests.value += 1
            if kill and requests.value == kill.request:
                timers.append(Timer(kill.seconds, send_signal))
                timers[0].start()
        return post(channel, url, *arguments, **options)

    Channel.post = count_and_post
    use_small_commits(pytest.MonkeyPatch())
    backend = ArcadeBackend(endpoint or local_server(folder), state_folder=folder / "state")
    try:
        SCENES[verb].run(open_store(backend, cache_folder=folder / "state"), folder)
    except ontopin.BackendError:
        sys.exit(DATABASE_FAILED)
    finally:
        for timer in timers:
            timer.join()
