"""Every verb that writes, in any order, with kills, copies and changes of model in between.

`--seeds 2000` plays more. A failure ends with the steps that led to it.
"""

import random
from contextlib import ExitStack, closing

import psutil
import pytest

from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.server import LocalServer
from ontopin.adapters.memory.backend import MemoryBackend
from support.runs import use_small_commits
from support.speed import examples
from support.whole_store.machine import Machine

STEPS = 20


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(metafunc.config.getoption("seeds") or examples(30)))


def play(seed, folder, new_backend, asks_sparql, verbs=(None,) * STEPS):
    with closing(Machine(random.Random(seed), folder, new_backend, asks_sparql)) as machine:
        try:
            for verb in verbs:
                machine.step(verb)
        except Exception as error:
            error.add_note("\n".join(machine.story))
            raise


def test_every_answer_follows_from_what_the_store_was_told(seed, tmp_path, monkeypatch):
    if seed % 2:
        use_small_commits(monkeypatch)
    play(seed, tmp_path, lambda _: MemoryBackend(), asks_sparql=seed % 5 == 0)


@pytest.mark.slow
def test_so_does_every_answer_of_arcadedb(tmp_path, new_database):
    def new_backend(folder):
        return ArcadeBackend(new_database(), state_folder=folder)

    play(0, tmp_path, new_backend, asks_sparql=True)


@pytest.mark.slow
def test_no_erased_text_is_in_the_files_of_a_local_database(tmp_path, monkeypatch):
    """As on Windows, a signal would kill the server, and leave its write-ahead log."""
    monkeypatch.setattr(psutil.Process, "terminate", psutil.Process.kill)
    verbs = (
        "sync",
        "migrate_codes",
        "migrate_ids",
        "revert",
        "erase_secret",
        "sync",
        "erase",
        "sync",
    )
    with ExitStack() as servers:

        def new_backend(folder):
            server = LocalServer(folder, idle_seconds=900, memory="512m")
            servers.callback(server.stop)
            return ArcadeBackend(server, state_folder=folder)

        play(1, tmp_path, new_backend, asks_sparql=False, verbs=verbs)
