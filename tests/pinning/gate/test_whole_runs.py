"""Readers see all of a run or none of it, whatever becomes of its writer."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.pinning.gate import storing
from ontopin.pinning.gate.removal import Removal
from ontopin.pinning.ledger.entries import Revision
from ontopin.pinning.ledger.marks import ERASED_TEXT, TEXT, Mark
from ontopin.pinning.ports.backend import TooLargeError
from support import catalog_from, live_graph, person, runs
from support.runs import after_commits, cut_short_in_format_2, dying_after, stopped_after
from support.scenes import SCENES, SECRET, before_and_after, open_store, people, seen, staff


@pytest.fixture
def store(new_backend):
    with open_store(new_backend()) as made:
        yield made


@pytest.fixture
def small_commits(monkeypatch):
    runs.use_small_commits(monkeypatch)


def names(store, **point):
    return [element.properties["name"].split()[0] for element in store.snapshot("Person", **point)]


def graph_of(store):
    return sorted(
        (vertex.ontology_iri, vertex.properties, sorted(edges))
        for vertex, edges in live_graph(store)
    )


@pytest.mark.usefixtures("small_commits")
@pytest.mark.parametrize("verb", SCENES)
def test_a_run_that_dies_is_never_seen_and_the_next_writer_removes_it(verb, tmp_path):
    check_a_run_that_dies(open_store(), verb, tmp_path)


@pytest.mark.usefixtures("small_commits")
@pytest.mark.parametrize(
    "verb",
    [v if v in ("pin", "erase") else pytest.param(v, marks=pytest.mark.slow) for v in SCENES],
)
@pytest.mark.slow
def test_a_run_that_dies_is_removed_from_arcadedb_too(new_database, verb, tmp_path):
    with open_store(ArcadeBackend(new_database())) as store:
        check_a_run_that_dies(store, verb, tmp_path)


def check_a_run_that_dies(store, verb, tmp_path):
    scene = SCENES[verb]
    before, after = before_and_after(scene, tmp_path)
    commit_count = len(after["log"]) - len(before["log"])
    assert commit_count > 1 or verb == "erase"
    scene.set_up(store, tmp_path)
    graph = graph_of(store)

    with dying_after(commit_count):
        scene.run(store, tmp_path)
    assert store._backend.inspector().last_commit() == len(after["log"])
    assert (seen(store, tmp_path), store.verify().problems) == (before, ())

    store.catch_up()
    assert store._backend.inspector().last_commit() == len(before["log"])
    assert (graph_of(store), store.verify().problems) == (graph, ())

    scene.run(store, tmp_path)
    assert (seen(store, tmp_path), store.verify().problems) == (after, ())


@pytest.mark.usefixtures("small_commits")
@pytest.mark.parametrize("verb", sorted(SCENES.keys() - {"restore"}))
def test_each_verb_is_one_run_and_a_time_inside_it_reads_as_before_it(verb, tmp_path):
    store = open_store()
    SCENES[verb].set_up(store, tmp_path)
    last = len(list(store.log()))
    SCENES[verb].run(store, tmp_path)
    *inside, final = commits = list(store.log(last))
    assert [(c.run, c.finishes_run) for c in commits] == [(last + 1, c is final) for c in commits]
    before = list(store.snapshot(known_at=last, all_time=True))
    for commit in inside:
        for known_at in commit.commit, commit.recorded_at:
            assert list(store.snapshot(known_at=known_at, all_time=True)) == before
    assert list(store.snapshot(known_at=final.commit, all_time=True)) != before


@pytest.mark.usefixtures("small_commits")
@pytest.mark.parametrize("verb", ["merge", "adopt", "apply"])
def test_a_revert_takes_back_all_of_a_run_of_several_requests(verb, tmp_path):
    def beliefs():
        found = (e for e in store.snapshot(all_time=True) if e.object_id != "p0")  # It is erased.
        return [(e.ontology_iri, e.believed_from, e.believed_to, e.properties) for e in found]

    store = open_store()
    SCENES[verb].set_up(store, tmp_path)
    before = beliefs()
    SCENES[verb].run(store, tmp_path)
    assert beliefs() != before
    store.revert(len(list(store.log())))
    assert beliefs() == before


@pytest.mark.usefixtures("small_commits")
def test_sparql_counts_nobody_twice_after_a_killed_migration(store, tmp_path):
    def count():
        query = "SELECT (COUNT(?who) AS ?count) { ?who a :Person }"
        return int(store.sparql(query).rows[0]["count"].lexical)

    SCENES["migrate"].set_up(store, tmp_path)
    with dying_after(3):
        SCENES["migrate"].run(store, tmp_path)
    assert count() == 8
    # Other commits take the numbers of those that are removed.
    store.pin_graph([person("a"), person("b")], batch_size=1)
    assert count() == 10
    SCENES["migrate"].run(store, tmp_path)
    assert count() == 10


def test_a_callback_of_the_run_itself_reads_the_store_as_it_was(store):
    store.pin_graph(people("Old", 3))
    during = []
    store.pin_graph(
        people("New", 3),
        batch_size=1,
        on_progress=lambda p: during.append((p.result.commit, names(store))),
    )
    assert during[-3:] == [(None, ["Old"] * 3), (None, ["Old"] * 3), (4, ["New"] * 3)]


@pytest.mark.usefixtures("small_commits")
@pytest.mark.slow
def test_no_step_of_a_removal_is_seen_and_any_may_be_the_last(store, tmp_path, monkeypatch):
    scene, send = SCENES["sync"], Removal._send
    before, after = before_and_after(scene, tmp_path)
    scene.set_up(store, tmp_path)
    with dying_after(2):
        scene.run(store, tmp_path)

    def send_and_die(removal, transaction):
        state = stored()
        send(removal, transaction)
        if stored() != state:
            runs.stop()

    def stored():
        backend = store._backend
        return backend.graph.position(), [*backend.ledger.scan()], backend.ledger.commits(0, 99)

    with monkeypatch.context() as patch:
        patch.setattr(Removal, "_send", send_and_die)
        for _ in range(6):  # The graph, the elements and the record of each of the two commits.
            with pytest.raises(runs.StoppedError):
                store.catch_up()
            assert (seen(store, tmp_path), store.verify().problems) == (before, ())
    scene.run(store, tmp_path)
    assert seen(store, tmp_path) == after


@pytest.mark.slow
def test_readers_do_not_trip_over_runs_that_are_being_stored_and_removed(store):
    def write_and_take_back():
        for attempt in range(6):
            records = [*staff(f"Try{attempt}", 60), person("heavy", "x" * 9_000)]
            with suppress(runs.StoppedError):
                store.pin_graph(records, batch_size=20, on_progress=stop_near_the_end)

    def stop_near_the_end(progress):
        if progress.result.created > 50:
            runs.stop()

    def read():
        histories = [store.get_history(f"Person/p{n}") for n in (0, 29, 30)]
        return list(store.snapshot()), histories, list(store.log()), store.verify().problems

    store.pin_graph([*staff("Old", 30), person("heavy", "y" * 9_000)])
    before = read()
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write_and_take_back)
        while not writer.done():
            assert read() == before
        writer.result()
    assert (read(), before[-1]) == (before, ())


def test_verify_finds_no_damage_when_a_retried_run_is_removed_during_look_after_look(
    store, monkeypatch
):
    store.pin_graph(people("Old", 2))
    inspector = type(store._backend.inspector())
    entries_of, retries = inspector.entries_of, iter(range(5))

    def read_before_the_removal(self, keys):
        if next(retries, None) is None:
            return entries_of(self, keys)
        with dying_after(1):
            store.pin_graph(people("New", 2), batch_size=1)
        entries = entries_of(self, keys)
        store.catch_up()
        return entries

    monkeypatch.setattr(inspector, "entries_of", read_before_the_removal)
    assert (store.verify().problems, list(retries)) == ((), [])


def test_the_explorer_shows_nothing_of_a_run_that_died(serve):
    store = open_store()
    store.pin_graph(people("Old", 2))
    with dying_after(2):
        store.pin_graph(people("Hidden", 3), batch_size=1)
    browser, key = serve(store), store.get("Person/p0").identity_hash
    assert browser.get("/explore/commits/2").status_code == 404
    for path in "/explore/commits/1", f"/explore/elements/{key}", "/pins":
        page = browser.get(path).raise_for_status().text
        assert ("Old 0" in page, "Hidden" in page) == (True, False)


def test_marks_keep_their_text_if_the_run_that_erases_it_dies(store):
    def texts():
        return [mark.text for mark in store._backend.ledger.marks_of([key]) if mark.commit == 2]

    def write(*marks):
        revision = Revision([], [], key, marks)
        store._pinner.gate.commit(
            lambda _: [revision], ontopin.ProvenanceStamp(agent="a", activity="b")
        )

    key, erasure = store.pin_object(person()).identity_hash, f"{ERASED_TEXT}abc"
    write(Mark(key, f"{TEXT}abc", 0, "", text=SECRET))
    with dying_after(1):
        write(Mark(key, erasure, 0, "Asked"))
    store.catch_up()
    assert texts() == [SECRET]
    write(Mark(key, erasure, 0, "Asked"))
    assert texts() == [None]


def test_a_dead_run_leaves_neither_its_model_nor_its_keys_behind(new_backend):
    model = """:Seat a gufo:Kind . :code a owl:InverseFunctionalProperty ;
        rdfs:domain :Seat ; rdfs:range xsd:string ."""

    def seat(id, code):
        return {"type": "Seat", "id": id, "properties": {"code": code}}

    backend = new_backend()
    with ontopin.PinStore(catalog_from(model), backend=backend, strict=True) as store:
        other = ontopin.PinStore(catalog_from(model + ":Row a gufo:Kind ."), backend=backend)
        store.pin_graph([seat("a", "1")])
        with dying_after(2):
            other.pin_graph([seat("b", "2"), seat("c", "3"), seat("d", "4")], batch_size=1)
        assert store.pin_graph([seat("e", "2")], dry_run=True).warnings == ()
        assert store.pin_graph([seat("e", "2")]).commit == 2
        assert backend.ledger.catalog_document(other.catalog.schema_version) is None
        with pytest.raises(ontopin.RefusedError, match="seat/e"):
            store.pin_graph([seat("f", "2")])


def test_erased_text_is_hidden_until_the_next_writer_has_removed_it(store, tmp_path, monkeypatch):
    def stored_text():
        return repr(list(store._backend.ledger.scan()))

    scene = SCENES["erase"]
    _, after = before_and_after(scene, tmp_path)
    scene.set_up(store, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Removal, "remove_erased_text", lambda *_: runs.stop())
        with pytest.raises(runs.StoppedError):
            scene.run(store, tmp_path)
    assert SECRET in stored_text()
    assert seen(store, tmp_path) == after
    assert [problem.check for problem in store.verify().problems] == ["erasure"]
    store.pin_object(person("next"))
    assert SECRET not in stored_text()
    scene.run(store, tmp_path)
    assert store.verify().problems == ()


def test_a_run_that_format_2_left_unfinished_stays_visible_and_travels(store, tmp_path):
    old = open_store()
    with cut_short_in_format_2(2):
        old.pin_graph(people("Half"), batch_size=2)
    old.export_bundle(tmp_path / "bundle.jsonl")
    store.import_bundle(tmp_path / "bundle.jsonl")
    assert list(store.log()) == list(old.log())
    store.pin_graph([person("a", "Next"), person("b", "Next")], batch_size=1)
    assert [(c.run, c.finishes_run) for c in store.log()] == [
        (1, False),
        (1, False),
        (3, False),
        (3, True),
    ]
    assert [len(names(store, known_at=commit)) for commit in (1, 2, 3, 4)] == [2, 4, 4, 6]


def test_an_error_takes_the_run_back_at_once(store):
    store.pin_graph(people("Old"))
    graph = graph_of(store)
    with stopped_after(2):
        store.pin_graph(people("New", 10), batch_size=3)
    assert (store._backend.inspector().last_commit(), graph_of(store)) == (1, graph)


@pytest.fixture
def default_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.usefixtures("default_ctrl_c")
@pytest.mark.parametrize("commits", [1, 2])
def test_ctrl_c_leaves_the_store_as_it_was(store, commits):
    with (
        after_commits(commits, lambda: signal.raise_signal(signal.SIGINT)),
        pytest.raises(KeyboardInterrupt),
    ):
        store.pin_graph(people("New", 2), batch_size=1)
    assert (store._backend.inspector().last_commit(), live_graph(store)) == (0, [])


@pytest.mark.usefixtures("default_ctrl_c")
def test_ctrl_c_that_comes_too_late_lets_the_caller_learn_that_the_run_is_stored(monkeypatch):
    store, told = open_store(), []
    publish = store._backend.turns.publish

    def interrupt_and_publish(*arguments):
        signal.raise_signal(signal.SIGINT)
        return publish(*arguments)

    monkeypatch.setattr(store._backend.turns, "publish", interrupt_and_publish)
    with pytest.raises(KeyboardInterrupt):
        store.pin_graph(people("New", 2), batch_size=1, on_progress=told.append)
    assert (told[-1].result.commit, names(store)) == (2, ["New", "New"])


def refuse_commits_past(entry_count, store, monkeypatch):
    appender = store._backend.appender

    def refuse():
        raise TooLargeError("it is too large.")

    monkeypatch.setattr(
        store._backend,
        "appender",
        lambda change, token: (
            refuse if len(change.entries) > entry_count else appender(change, token)
        ),
    )


def test_a_commit_that_the_server_finds_too_large_is_split(store, monkeypatch):
    refuse_commits_past(3, store, monkeypatch)
    assert store.sync("hr", people("New", 9), as_of="2025-01-06").created == 9
    commits = list(store.log())
    # The first commit also holds the model.
    assert [commit.entry_count for commit in commits] == [1, 2, 2, 2, 2]
    assert all(one.run == other.run for one, other in pairwise(commits))
    assert store.sync("hr", people("New", 8), as_of="2025-01-07").ended == 1
    assert store.verify().ok


def test_an_element_that_is_too_large_by_itself_stops_the_run(store, monkeypatch):
    refuse_commits_past(3, store, monkeypatch)
    versions = [person("long", str(n), valid_from=f"202{n}-01-01") for n in range(4)]
    with pytest.raises(TooLargeError):
        store.pin_graph([*people("New"), *versions])
    assert store._backend.inspector().last_commit() == 0


def test_a_run_with_no_batch_size_may_be_past_the_size_of_a_commit(monkeypatch):
    monkeypatch.setattr(storing, "MAX_COMMIT_BYTES", 1_000)
    # The first commit has the model, which leaves room for only one person.
    assert open_store().pin_graph(people("New"), batch_size=None).commit == 5
