"""Writers take turns: how they wait, and when one takes the turn from another."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from threading import Event

import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.http import limits
from ontopin.adapters.state.processes import this_process
from ontopin.pinning.gate import turns
from ontopin.pinning.gate.removal import Removal
from ontopin.pinning.ports.turns import Writer
from support import NAMESPACE, STAFF, employment, live_graph, organization, person
from support.runs import after_commits, dying_after, in_another_thread, rival
from support.scenes import open_store, people

DAYS = {"Monday": "2025-01-06", "Tuesday": "2025-01-07", "Wednesday": "2025-01-08"}


@pytest.fixture
def connect(new_backend):
    """Opens stores that share a database, and nothing else if that is ArcadeDB."""
    first = new_backend()

    def connect(**options):
        is_remote = isinstance(first, ArcadeBackend)
        backend = ArcadeBackend(first.client.server) if is_remote else first
        return opened.enter_context(open_store(backend, **options))

    with ExitStack() as opened:
        yield connect


@pytest.fixture
def two_projects(project, cli, tmp_path):
    model = "--ontology", STAFF / "staff.ttl", "--shapes", STAFF / "staff.shapes.ttl"
    cli("init", tmp_path / "second", *model, "--namespace", NAMESPACE)
    with ontopin.open(project) as first, ontopin.open(tmp_path / "second") as second:
        yield first, second


def names(store, **point):
    return {element.properties["name"].split()[0] for element in store.snapshot(**point)}


def sync(store, day):
    return store.sync("hr", people(day, 9), as_of=DAYS[day], batch_size=3)


def check_two_extracts_at_once(one, other, ours, theirs):
    sync(one, "Monday")
    with rival(lambda: sync(other, theirs)) as start, after_commits(1, start):
        sync(one, ours)
    assert start.result().commit == len(list(one.log()))
    assert {day: names(one, valid_at=date) for day, date in DAYS.items()} == {
        day: {day} for day in DAYS
    }
    runs = [commit.run for commit in one.log()]
    assert (runs, len(set(runs))) == (sorted(runs), 3)


@pytest.mark.parametrize(
    "order", [("Tuesday", "Wednesday"), ("Wednesday", "Tuesday")], ids="-".join
)
def test_two_extracts_at_once_each_hold_on_their_own_day(connect, order):
    check_two_extracts_at_once(connect(), connect(), *order)


def test_two_project_folders_on_one_server_take_turns(two_projects):
    check_two_extracts_at_once(*two_projects, "Wednesday", "Tuesday")


def write_at_random(store, writer):
    """Each run's activity is the seed of what it writes, so the log says how to do it again."""
    for step in range(3):
        write(store, f"{writer}-{step}")


def write(store, seed):
    chance = random.Random(seed)
    start = f"{chance.randint(2020, 2023)}-01-01"
    records = chance.sample(people(seed, valid_from=start), 5)
    if chance.random() < 0.3:
        records.append({"operation": "end", "reference": "Person/keep", "at": start})
    store.pin_graph(records, batch_size=2, activity=seed, defer_graph=chance.random() < 0.3)


def check_some_serial_order(stores):
    def versions(store):
        changes = (store.changes(commit.commit) for commit in store.log())
        return [[version.content_hash for version in commit] for commit in changes]

    def read(store):
        while not all(writer.done() for writer in writers):
            assert [commit.finishes_run for commit in store.log()][-1]
            assert store.verify().problems == ()

    serial = open_store()
    for store in serial, stores[0]:
        store.pin_object(person("keep"))
    with ThreadPoolExecutor(len(stores) + 1) as pool:
        writers = [pool.submit(write_at_random, store, n) for n, store in enumerate(stores)]
        for task in pool.submit(read, stores[0]), *writers:
            task.result()
    order = [commit.provenance.activity for commit in stores[0].log(1) if commit.finishes_run]
    assert len(set(order)) == 3 * len(stores)
    for seed in order:
        write(serial, seed)
    assert versions(stores[0]) == versions(serial)


def test_concurrent_runs_give_the_result_of_some_serial_order(connect):
    shared = connect()
    check_some_serial_order([shared, shared, connect()])


def test_runs_from_two_project_folders_give_the_result_of_some_serial_order(two_projects):
    check_some_serial_order(two_projects)


def test_a_writer_says_for_whom_it_waits_and_gives_up(connect, caplog, monkeypatch):
    def wait_in_vain():
        with pytest.raises(ontopin.BackendError) as refused:
            in_another_thread(lambda: impatient.pin_object(person("late")))
        errors.append(refused.value)

    monkeypatch.setattr(turns, "_QUIET_SECONDS", 0)
    store, impatient, errors = connect(agent="nightly"), connect(wait_seconds=2), []
    with after_commits(1, wait_in_vain):
        sync(store, "Monday")
    (said,), (error,) = caplog.messages, errors
    assert re.match(r'waiting up to \d seconds for the run "sync" by nightly, which has been', said)
    assert error.problem == 'gave up after waiting 2 seconds for the run "sync" by nightly.'
    assert (error.code, "ONTOPIN_WAIT_SECONDS" in error.hint) == ("busy", True)
    assert (names(store), impatient.pin_object(person("late")).commit) == ({"Monday"}, 4)


def test_the_command_line_waits_as_long_as_the_environment_says(project, cli, monkeypatch):
    monkeypatch.setenv("ONTOPIN_WAIT_SECONDS", "0")
    said = []
    with ontopin.open(agent="nightly") as store:
        store.pin_object(person())
        with after_commits(
            1,
            lambda: said.append(in_another_thread(lambda: cli("retract", "Person/dana", status=3))),
        ):
            sync(store, "Monday")
    here = this_process()
    assert f"by nightly. It runs in process {here.pid} on {here.host}." in said[0].stderr


def test_over_http_a_busy_store_says_when_to_try_again(serve, monkeypatch):
    monkeypatch.setattr(limits, "WAIT_SECONDS", 1)
    store, answers = open_store(agent="nightly"), []
    api = serve(store)
    with after_commits(1, lambda: answers.append(api.post("/pins", json=[person()]))):
        sync(store, "Monday")
    (answer,) = answers
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "30")
    assert answer.json() == {
        "detail": 'gave up after waiting 1 second for the run "sync" by nightly. '
        "Send this again later.",
        "code": "busy",
        "hint": "Send this again later.",
    }
    assert api.post("/pins", json=[person()]).status_code == 200


@pytest.mark.parametrize("is_same_store", [True, False])
def test_a_write_from_a_callback_of_another_is_refused_at_once(connect, is_same_store):
    store = connect()
    inner = store if is_same_store else connect()
    with pytest.raises(ontopin.InputError, match='inside a callback of the run "pin"'):
        store.pin_graph([person(name=None)], on_reject=lambda _: inner.pin_object(person("note")))
    assert list(store.log()) == []


def test_input_is_read_while_another_writer_has_the_turn(connect):
    def records():
        yield person("a")
        connect().pin_object(person("b"))

    assert connect().pin_graph(records()).commit == 2


def test_references_are_looked_up_in_the_writers_turn(connect):
    store, other = connect(), connect()
    ending = {"operation": "end", "reference": "Employment/job", "at": "2025-01-01"}
    with rival(lambda: other.pin_graph([ending])) as start, after_commits(1, start):
        store.pin_graph([person(), organization(), employment(id="job")])
    assert start.result().updated == 1


def test_a_late_copy_of_a_request_to_remove_a_commit_spares_the_next_one(arcade_store, monkeypatch):
    client, sent = arcade_store._backend.client, []
    send = client.repeatable_script

    def note_and_send(script, **parameters):
        if "DELETE" in script:
            sent.append(partial(send, script, **parameters))
        return send(script, **parameters)

    with dying_after(1):
        arcade_store.pin_object(person(name="Dead"))
    monkeypatch.setattr(client, "repeatable_script", note_and_send)
    with after_commits(1, lambda: [send_again() for send_again in sent]):
        arcade_store.pin_object(person(name="Alive"))
    assert (len(sent), names(arcade_store), arcade_store.verify().ok) == (2, {"Alive"}, True)


def test_a_writer_that_is_slow_but_alive_keeps_its_turn_past_the_lease(connect, monkeypatch):
    monkeypatch.setattr(turns, "LEASE_SECONDS", 1.5)
    store, other = connect(), connect()
    with (
        rival(lambda: sync(other, "Tuesday")) as start,
        after_commits(1, lambda: (start(), time.sleep(2))),
    ):
        assert sync(store, "Monday").commit == 3
    assert start.result().commit == 6


@pytest.fixture
def no_renewals(monkeypatch):
    """A frozen process renews nothing."""
    monkeypatch.setattr(turns, "LEASE_SECONDS", 0.2)
    monkeypatch.setattr(turns, "_RENEWALS_PER_LEASE", 0.001)


@pytest.mark.usefixtures("no_renewals")
@pytest.mark.parametrize("frozen_after", [1, 3], ids=["between commits", "before publishing"])
@pytest.mark.parametrize("wakes", ["during the next run", "after the next run"])
def test_a_writer_frozen_past_its_lease_and_resumed_harms_nothing(connect, frozen_after, wakes):
    frozen, other = connect(), connect()
    may_wake, has_failed = Event(), Event()

    def take_over():
        def pause():
            if wakes == "during the next run":
                may_wake.set()
                assert has_failed.wait(60)

        try:
            with after_commits(2, pause):
                return sync(other, "Wednesday")
        finally:
            may_wake.set()

    sync(frozen, "Monday")
    with ThreadPoolExecutor(1) as pool:
        taking_over = []

        def freeze():
            taking_over.append(pool.submit(take_over))
            assert may_wake.wait(60)

        with after_commits(frozen_after, freeze):
            with pytest.raises(ontopin.BackendError, match="another writer took its turn"):
                sync(frozen, "Tuesday")
            has_failed.set()
            assert taking_over[0].result().commit == 6
    held = [names(frozen, valid_at=date) for date in DAYS.values()]
    assert (held, frozen.verify().problems) == ([{"Monday"}, {"Monday"}, {"Wednesday"}], ())
    sync(frozen, "Tuesday")
    assert names(other, valid_at=DAYS["Tuesday"]) == {"Tuesday"}


@pytest.mark.usefixtures("no_renewals")
@pytest.mark.parametrize("step", [0, 1, 2], ids=["graph", "elements", "commit"])
def test_a_writer_frozen_while_it_removes_a_dead_run_removes_no_other(connect, monkeypatch, step):
    frozen, other, send, steps = connect(), connect(), Removal._send, iter(range(99))

    def freeze_then_send(removal, transaction):
        if next(steps) == step:
            in_another_thread(lambda: sync(other, "Tuesday"))
        send(removal, transaction)

    with dying_after(1):
        sync(frozen, "Monday")
    monkeypatch.setattr(Removal, "_send", freeze_then_send)
    with pytest.raises(ontopin.BackendError, match="another writer took its turn"):
        frozen.pin_object(person())
    assert (names(frozen), len(live_graph(frozen)), frozen.verify().problems) == (
        {"Tuesday"},
        9,
        (),
    )


def test_a_dead_writer_elsewhere_is_waited_for_until_its_lease_runs_out(arcade_store, monkeypatch):
    backend, elsewhere = (
        arcade_store._backend,
        this_process()._replace(machine="another", pid=2**22 + 1),
    )
    with monkeypatch.context() as patch:
        patch.setattr("ontopin.adapters.arcadedb.turns.this_process", lambda: elsewhere)
        backend.turns.take(Writer("theirs", "nightly", "sync"), turns.LEASE_SECONDS, None)
    impatient = open_store(backend, wait_seconds=0)
    with pytest.raises(ontopin.BackendError, match="by nightly"):
        impatient.pin_object(person())
    backend.client.command("sql", "UPDATE PinLease SET renewed_at = renewed_at - 30000")
    assert impatient.pin_object(person()).commit == 1


def test_a_dead_writer_on_this_machine_is_not_waited_for(arcade_store, monkeypatch):
    backend, dead = arcade_store._backend, this_process()._replace(pid=2**22 + 1)
    with monkeypatch.context() as patch:
        patch.setattr("ontopin.adapters.arcadedb.turns.this_process", lambda: dead)
        backend.turns.take(Writer("theirs", "nightly", "sync"), turns.LEASE_SECONDS, None)
    assert open_store(backend, wait_seconds=0).pin_object(person()).commit == 1


def test_a_writer_that_has_waited_goes_before_one_that_has_just_come(arcade_store):
    def holder_after_asking(token):
        holder, _ = arcade_store._backend.turns.take(Writer(token, "agent", "pin"), 30, None)
        return holder and holder.writer.token

    assert [holder_after_asking(token) for token in ("first", "waiting")] == ["first", "first"]
    arcade_store._backend.turns.publish("first", 0, None)
    arcade_store._backend.client.command("sql", "UPDATE PinLease SET next_asked_at += 60000")
    assert [holder_after_asking(token) for token in ("new", "waiting")] == [None, "waiting"]
