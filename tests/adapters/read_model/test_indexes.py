"""Whatever befalls the indexes, writes stay right. In good times, they read only what is new."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import ontopin
from ontopin.adapters.read_model import database, entries
from ontopin.adapters.read_model.values import SqliteIndex
from support import catalog_from, files_with

MODEL = """:Firm a gufo:Kind . :Note a gufo:Kind .
:code a owl:DatatypeProperty, owl:InverseFunctionalProperty ; rdfs:domain :Firm .
:site a owl:DatatypeProperty ; rdfs:domain :Firm ."""


def firm(id, code=None):
    return {"type": "Firm", "id": id, "properties": {"code": code or id, "site": f"{id}.example"}}


def opened(folder, backend=None, model=MODEL):
    return ontopin.PinStore(catalog_from(model), backend=backend, cache_folder=folder)


def sync(store, year, ids):
    return store.sync("register", map(firm, ids), as_of=f"{year}-01-01", max_ended=9)


def match(store, year, id):
    row = {"type": "Firm", "id": id, "properties": {"site": f"{id}.example"}}
    return store.sync(f"web{year}", [row], as_of=f"{year}-01-01", match="site", patch=True).matched


def require_refusal(store, code):
    with pytest.raises(ontopin.RefusedError, match="must be unique"):
        store.pin_object(firm("rival", code))


def require_right(store, id):
    """The register holds three firms, and this is one of them."""
    require_refusal(store, id)
    assert match(store, 2021, id) == 1
    assert sync(store, 2022, [id]).ended == 2
    assert sorted(each.object_id for each in store.snapshot("Firm")) == [id]


@pytest.fixture
def store(tmp_path):
    """Each of its caches is made, and has reached the head."""
    with opened(tmp_path) as store:
        sync(store, 2019, "abc")
        match(store, 2020, "a")
        match(store, 2020, "a")
        require_refusal(store, "a")
        list(store.snapshot())
        yield store


def lose_rows(file):
    with closing(sqlite3.connect(file)) as db, db:
        for (table,) in db.execute("SELECT name FROM sqlite_schema WHERE type='table'").fetchall():
            db.execute(f"DELETE FROM {table}")
    os.utime(file, ns=(1, 1))  # As the time of that write is, but for a rare chance.


def zero_in_silence(file):
    """A fault of the disk leaves the file's time as it was."""
    data, times = file.read_bytes(), file.stat()
    file.write_bytes(data[:4_096].ljust(len(data), b"\0"))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "cut": lambda file: file.write_bytes(file.read_bytes()[:4_500]),
    "overwritten": lambda file: file.write_text("not a database " * 99),
    "edited": lose_rows,
}


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        *(("cursor*", damage) for damage in ("deleted", "overwritten")),
        *(("*/members", damage) for damage in ("emptied", "cut", "edited")),
        *(("*/values/*/*", damage) for damage in ("deleted", "edited")),
        ("*/entries", "edited"),
    ],
)
def test_a_damaged_file_is_made_again(store, tmp_path, files, damage):
    found = list(tmp_path.glob(f"read-model/{files}.sqlite"))
    assert found
    for file in found:
        DAMAGE[damage](file)
    require_right(store, "c")


def test_damage_that_shows_in_the_middle_of_a_write_stops_only_that_write(store, tmp_path):
    zero_in_silence(next(tmp_path.rglob("members.sqlite")))
    head = list(store.log())
    with pytest.raises(ontopin.BackendError, match="run this again"):
        sync(store, 2022, "c")
    assert list(store.log()) == head
    require_right(store, "c")


def test_a_folder_that_cannot_be_written_stops_no_write(store, tmp_path):
    shutil.rmtree(tmp_path / "read-model")
    (tmp_path / "read-model").touch()
    require_right(store, "c")
    assert store.checkpoint(key=tmp_path / "key").head == len(list(store.log()))


def test_nor_does_a_full_disk(store, tmp_path, monkeypatch):
    shutil.rmtree(tmp_path / "read-model")
    execute = database.Database.executescript

    def with_little_room(db, script):
        room = "PRAGMA max_page_count = 2;" if db._file.is_relative_to(tmp_path) else ""
        execute(db, room + script)

    monkeypatch.setattr(database.Database, "executescript", with_little_room)
    require_right(store, "c")
    assert not list(tmp_path.rglob("members.sqlite"))


def test_the_folder_may_be_deleted_in_the_middle_of_a_write(store, tmp_path, monkeypatch):
    get = SqliteIndex.get

    def after_deleting(index, terms):
        shutil.rmtree(tmp_path / "read-model", ignore_errors=True)
        return get(index, terms)

    with monkeypatch.context() as patch:
        patch.setattr(SqliteIndex, "get", after_deleting)
        require_refusal(store, "b")
        assert sync(store, 2021, "abd").ended == 1
    require_right(store, "d")


def test_a_store_that_is_put_back_and_goes_another_way_is_noticed(store, tmp_path):
    store.export_bundle(tmp_path / "backup.jsonl")
    sync(store, 2021, "abx")
    assert store.feeds()
    require_refusal(store, "x")
    with opened(None) as elsewhere, opened(tmp_path, elsewhere._backend) as restored:
        elsewhere.import_bundle(tmp_path / "backup.jsonl")
        sync(elsewhere, 2021, "aby")
        require_right(restored, "y")


def test_what_a_dead_run_offered_is_not_believed(store, monkeypatch):
    pinner, stamp = store._pinner, store._stamp("test", {})
    with pytest.raises(ZeroDivisionError), pinner.one_run(stamp, lambda: True) as inside:  # noqa: PT012
        monkeypatch.setattr(store, "_pinner", inside)
        store.pin_graph([firm("dead")])
        require_refusal(store, "dead")
        raise ZeroDivisionError
    monkeypatch.undo()
    with opened(None, store._backend) as elsewhere:
        sync(elsewhere, 2021, "abz")
    monkeypatch.setattr(store._backend.ledger, "scan", None)
    require_refusal(store, "z")
    assert store.pin_graph([firm("heir", "dead")]).created == 1


def test_several_users_of_one_folder_see_each_others_writes(store, tmp_path):
    def work(name):
        with opened(tmp_path, store._backend) as mine:
            for number in range(4):
                mine.sync(name, [firm(f"{name}{number}")], max_ended=1)
                require_refusal(mine, f"{name}{number}")
                assert f"{name}{number}" in [each.object_id for each in mine.snapshot()]

    (before,) = tmp_path.glob("read-model/*/")
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, "pqr"))
    assert before.exists(), "nobody took another's write for damage"
    assert [feed.elements for feed in store.feeds()] == [1, 1, 1, 3, 1]


def rows_read(store, monkeypatch):
    """Gives a list that grows with each history, entry or mark that is read in bulk."""
    stored, read = store._backend.ledger, []
    for name in "scan", "entries", "marks_in":

        def noting(*given, method=getattr(stored, name)):  # noqa: B008
            read.extend(found := list(method(*given)))
            return found

        monkeypatch.setattr(stored, name, noting)
    return read


def test_a_fresh_clone_reads_only_the_type_that_it_needs(store, tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "_FEW_ENTRIES", 10)
    store.pin_graph({"type": "Note", "id": str(number)} for number in range(30))
    read = rows_read(store, monkeypatch)
    with opened(tmp_path / "clone", store._backend) as clone:
        clone.pin_object({"type": "Note", "id": "new"})
        assert (read, list(tmp_path.glob("clone/*"))) == ([], [])
        clone.pin_object(firm("d"))
        assert len(read) == 3
        clone.pin_object(firm("e"))
        assert len(read) == 3
        assert len(list(clone.snapshot("Firm"))) == 5
        assert len(read) == 3 + 5


def test_an_erasure_costs_the_next_write_only_its_own_commit(store, tmp_path, monkeypatch):
    store.erase("Firm/b", "Leak")
    assert files_with(tmp_path, "b.example") == []
    read = rows_read(store, monkeypatch)
    require_refusal(store, "c")
    store.feeds()
    assert {row.commit for row in read} == {len(list(store.log()))}


def test_another_model_has_indexes_of_its_own(store, tmp_path):
    unique_sites = MODEL.replace(", owl:Inv", " . :site a owl:Inv")
    with opened(tmp_path, store._backend, unique_sites) as later:
        later.migrate()
        with pytest.raises(ontopin.RefusedError, match="must be unique"):
            later.pin_object({"type": "Firm", "id": "d", "properties": {"site": "c.example"}})
