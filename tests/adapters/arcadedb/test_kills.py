"""Runs of each verb, with the client or the server killed at a random point.

Each kill is a test of its own, and its number is its seed. `--kills 200` asks for so many.
"""

import random
import signal
from contextlib import closing, suppress
from functools import cache

import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from support import empty_database
from support.killing import DATABASE_FAILED, Kill, local_server, run_in_child
from support.runs import use_small_commits
from support.scenes import SCENES, before_and_after, open_store, seen

pytestmark = pytest.mark.slow

VERBS = list(SCENES)
# Their number shares no factor with that of the verbs, so each verb meets each victim.
VICTIMS = "client", "outside server", "client", "client", "local server", "client", "client"


def pytest_generate_tests(metafunc):
    kills = [
        (seed, VERBS[seed % len(VERBS)], VICTIMS[seed % len(VICTIMS)])
        for seed in range(metafunc.config.getoption("--kills"))
    ]
    metafunc.parametrize(("seed", "verb", "victim"), kills)


class Stage:
    """One server, and one reader whose caches live through all the kills."""

    def __init__(self, folder):
        self.folder = folder
        self.server = local_server(folder)
        self.reader = open_store(ArcadeBackend(self.server), cache_folder=folder / "state")
        self.expected = cache(self._expected)

    def writer(self, **options):
        """As an outside server's client, it does not restart the server after an erasure."""
        backend = ArcadeBackend(self.server.reach(), state_folder=self.folder / "state")
        return open_store(backend, **options)

    def set_up(self, verb):
        empty_database(self.server.reach())
        with self.writer() as store:
            SCENES[verb].set_up(store, self.folder)

    def seen(self):
        return seen(self.reader, self.folder, with_sparql=True)

    def _expected(self, verb):
        """The states before and after, and how many write requests lead from one to the other."""
        before, after = before_and_after(SCENES[verb], self.folder, with_sparql=True)
        for _ in range(2):  # The first time also makes the types.
            self.set_up(verb)
            status, request_count = run_in_child(verb, self.folder, self.server.reach(), None)
            assert status == 0
        return before, after, request_count


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        use_small_commits(patch)
        made = Stage(tmp_path_factory.mktemp("kills"))
        try:
            with closing(made.reader):
                made.reader.catch_up()
                yield made
        finally:
            made.server.stop()


def test_a_kill_leaves_the_state_before_or_after(stage, seed, verb, victim, record_property):
    before, after, request_count = stage.expected(verb)
    stage.set_up(verb)
    assert stage.seen() == before

    chance = random.Random(seed)
    server_pid = None if victim == "client" else stage.server.process().pid
    kill = Kill(chance.randint(1, request_count), chance.expovariate(100), server_pid)
    endpoint = None if victim == "local server" else stage.server.reach()
    status, _ = run_in_child(verb, stage.folder, endpoint, kill)
    assert status in ([-signal.SIGKILL] if victim == "client" else [0, DATABASE_FAILED])
    if server_pid:
        stage.server.reach(after_failure=True)

    found = stage.seen()
    is_stored = found["log"] != before["log"]
    record_property("state", "after" if is_stored else "before")
    assert found == (after if is_stored else before)
    assert is_stored or status != 0
    # After an erasure is stored, `verify` rightly says so until the files have been cleaned too.
    with stage.writer(wait_seconds=10) as store:
        problems = store.verify().problems
        assert [p for p in problems if not (is_stored and p.check == "erasure")] == []

        # A run that was reverted cannot be reverted again.
        with suppress(*[ontopin.RefusedError] if is_stored and verb == "revert" else []):
            SCENES[verb].run(store, stage.folder)
        assert (stage.seen(), store.verify().problems) == (after, ())
