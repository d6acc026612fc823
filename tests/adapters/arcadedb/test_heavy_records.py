"""Records near the size limit, on a server whose heap could not hold them all at once."""

import pytest

import ontopin
from ontopin.adapters.arcadedb import client, tables
from ontopin.adapters.project.project import Project
from ontopin.pinning.integrity import verifying
from support import person

pytestmark = pytest.mark.slow

RECORDS = 32


def heavy(number):
    return person(number, "x" * 1_000_000)


def test_more_is_verified_than_the_heap_could_answer_at_once(staff_folder, monkeypatch):
    monkeypatch.setenv("ONTOPIN_DB_MEMORY", "160m")
    with ontopin.open(staff_folder) as store:
        assert store.pin_graph(map(heavy, range(RECORDS)), batch_size=4).created == RECORDS
        server = Project(staff_folder).local_server().process()
        assert store.verify().ok
        assert server.is_running()


def test_a_commit_counts_the_bytes_that_it_supersedes(memory_store, monkeypatch):
    memory_store.pin_graph(person(number, "x" * 100_000) for number in range(6))
    monkeypatch.setattr("ontopin.pinning.gate.storing.MAX_COMMIT_BYTES", 250_000)
    memory_store.pin_graph(person(number, "short") for number in range(6))
    assert [commit.entry_count for commit in memory_store.log()] == [6, 2, 2, 2]


@pytest.fixture
def reply_sizes(arcade_store, monkeypatch):
    sizes = []
    decoded = client._decoded
    monkeypatch.setattr(
        client, "_decoded", lambda reply: sizes.append(len(reply)) or decoded(reply)
    )
    return sizes


def test_no_reply_grows_with_the_store(arcade_store, reply_sizes, monkeypatch, tmp_path):
    monkeypatch.setattr(verifying, "_BYTES_PER_READ", 50_000)
    monkeypatch.setattr(tables, "REPLY_BYTES", 50_000)
    monkeypatch.setattr(client, "_ROWS_PER_REPLY", 20)
    names = {
        (n, year): f"{year}" * (5_000 if n % 2 else 1) for n in range(40) for year in (1, 2, 3)
    }
    arcade_store.pin_graph(
        person(n, name, valid_from=f"202{year}-01-01") for (n, year), name in names.items()
    )
    reply_sizes.clear()
    keys = [element.identity_hash for element in arcade_store.snapshot()]
    histories = arcade_store._ledger.histories(keys)
    assert list(arcade_store._ledger.scan()) == list(histories.values())
    assert {
        (int(entry.element.object_id), entry.version): entry.content.payload.values()["name"]
        for history in histories.values()
        for entry in history
    } == names
    assert len(arcade_store.changes(1)) == len(names)
    assert arcade_store.rebuild().vertices == len(keys)
    assert arcade_store.verify().ok
    assert arcade_store.export_bundle(tmp_path / "bundle").entries == len(names)
    assert max(reply_sizes) < 70_000 < sum(map(len, names.values())) / 4
