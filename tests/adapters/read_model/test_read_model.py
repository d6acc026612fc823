"""The copy holds what the ledger does, whoever filled it and whatever befell it."""

import sqlite3
from contextlib import closing
from datetime import timedelta
from random import Random

import pytest

from ontopin.adapters.api import ledger_of, read_model_of
from ontopin.adapters.explorer.caches.index import SearchIndex
from ontopin.adapters.explorer.caches.indexing import Indexer
from ontopin.adapters.memory.backend import MemoryBackend
from ontopin.adapters.read_model import entries, model, sheets
from support import files_with, organization, person
from support.questions import column, new_store
from support.writes import PEOPLE, random_write

NAMES = "SELECT ?name { [] :name ?name }"
SECRET = "SECRET-4be1"


@pytest.fixture(autouse=True)
def every_commit_is_offered(monkeypatch):
    monkeypatch.setattr(model, "_FEWEST_OFFERED", 0)


@pytest.fixture
def cached(tmp_path):
    with new_store(cache_folder=tmp_path) as store:
        yield store


def copied(store):
    ledger = ledger_of(store)
    ledger.head()
    return read_model_of(store).read(ledger, lambda reading: list(reading.ledger.scan()))


def refuse(*_):
    raise AssertionError("the database was asked")


def write_a_run_that_fails(store, monkeypatch, *records):
    with monkeypatch.context() as patch:
        patch.setattr(store._backend, "appender", lambda *_: refuse)
        with pytest.raises(AssertionError):
            store.pin_graph(records)


def test_the_copy_is_the_ledger_whoever_wrote_it(new_backend, clock, tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "_ENTRIES_PER_PAGE", 3)
    random, days = Random(1), [clock.now + timedelta(days=n) for n in range(-4, 12, 2)]
    with (
        new_store(backend=new_backend(), clock=clock, cache_folder=tmp_path) as here,
        new_store(backend=here._backend, clock=clock) as elsewhere,
    ):
        here.pin_graph([*map(person, PEOPLE), organization()])
        for _ in range(6):
            for _ in range(4):
                clock.advance(hours=8)
                random_write(random.choice([here, elsewhere]), random, days)
            assert copied(here) == list(ledger_of(here).scan())


def test_what_a_writer_had_in_hand_is_not_fetched(cached, monkeypatch):
    cached.pin_graph([person(), person("eve", "Eve")])
    for method in "entries", "scan", "histories":
        monkeypatch.setattr(cached._backend.ledger, method, refuse)
    assert column(cached, NAMES) == ["Dana", "Eve"]


def test_many_small_commits_are_fetched_by_one_scan(monkeypatch):
    with new_store() as store:
        for number in range(110):
            store.pin_object(person(f"p{number % 7}", str(number)))
        monkeypatch.setattr(store._backend.ledger, "entries", refuse)
        assert copied(store) == list(ledger_of(store).scan())


def test_an_offer_that_was_never_published_is_not_believed(cached, monkeypatch):
    cached.pin_object(person())
    write_a_run_that_fails(cached, monkeypatch, person("eve", "Eve"))
    assert column(cached, NAMES) == ["Dana"]
    with new_store(backend=cached._backend) as elsewhere:
        elsewhere.pin_object(person("zoe", "Zoe"))
    assert column(cached, NAMES) == ["Dana", "Zoe"]


def test_a_writer_does_not_wait_for_a_reader(cached, tmp_path):
    cached.pin_object(person())
    with closing(sqlite3.connect(next(tmp_path.glob("read-model/*/entries.sqlite")))) as reader:
        reader.execute("BEGIN EXCLUSIVE")
        cached.pin_object(person(name="D"))
    assert column(cached, NAMES) == ["D"]


@pytest.mark.parametrize("is_erased_here", [True, False])
def test_erased_text_leaves_every_file(cached, tmp_path, monkeypatch, is_erased_here):
    monkeypatch.setattr(sheets, "_FEWEST_STORED", 1)
    cached.pin_graph([person(name=SECRET * 1_000), person("eve", "Eve")])
    cached.sparql(NAMES)
    search(cached, "eve")
    assert len(files_with(tmp_path, SECRET, SECRET.lower())) > 1
    if is_erased_here:
        write_a_run_that_fails(cached, monkeypatch, person(name=SECRET))
        monkeypatch.setattr(model, "_FEWEST_OFFERED", 100)
        cached.erase("Person/dana", "Leak")
    else:
        with new_store(backend=cached._backend) as elsewhere:
            elsewhere.erase("Person/dana", "Leak")
        cached.sparql(NAMES)
    assert files_with(tmp_path, SECRET, SECRET.lower()) == []
    assert list(tmp_path.glob("read-model/*/entries.sqlite")), "the rest of the copy is kept"
    assert copied(cached) == list(ledger_of(cached).scan())


def test_a_store_that_is_put_back_to_before_an_erasure_has_its_text_again(cached, tmp_path):
    cached.pin_object(person())
    cached.export_bundle(tmp_path / "backup.jsonl")
    cached.erase("Person/dana", "Leak")
    assert column(cached, NAMES, known_at=1) == []
    with new_store(backend=MemoryBackend(), cache_folder=tmp_path) as restored:
        restored.import_bundle(tmp_path / "backup.jsonl")
        assert column(restored, NAMES) == ["Dana"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:5_000], lambda data: data.replace(b'"assert"', b"!" * 8)],
    ids=["emptied", "cut", "garbled"],
)
def test_a_damaged_copy_is_made_again(cached, tmp_path, damage):
    cached.pin_object(person())
    (file,) = tmp_path.glob("read-model/*/entries.sqlite")
    file.write_bytes(damage(file.read_bytes()))
    cached.pin_object(person("eve", "Eve"))
    assert column(cached, NAMES) == ["Dana", "Eve"]


def search(store, word):
    ledger = ledger_of(store)
    indexer, head = Indexer(ledger, read_model_of(store)), ledger.head()
    index = SearchIndex(indexer.up_to(head, 60), store.catalog, ledger.point().valid, head.commit)
    return len(index.search(store.catalog.class_named("Person"), [word])), indexer.elements_read


def test_the_explorers_index_outlasts_its_server(cached, tmp_path):
    cached.pin_graph([organization(), person(), person("eve", "Eve")])
    assert search(cached, "eve") == (1, 3)
    with new_store(backend=cached._backend, cache_folder=tmp_path) as restarted:
        assert search(restarted, "eve") == (1, 0)
        restarted.pin_object(person("eva", "Eve"))
        assert search(restarted, "eve") == (2, 1)


def test_a_snapshot_reads_the_copy_and_goes_on_without_it(cached, tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "_ENTRIES_PER_PAGE", 2)
    cached.pin_graph([organization(), *map(person, PEOPLE)])
    cached.pin_graph([person(id, "Renamed") for id in PEOPLE])
    with new_store(backend=cached._backend) as plain:
        expected = list(plain.snapshot("Person", known_at=1))
    with monkeypatch.context() as patch:
        patch.setattr(cached._backend.ledger, "scan", refuse)
        assert list(cached.snapshot("Person", known_at=1)) == expected

    begun = cached._read_model.scan(ledger_of(cached), "", None)
    first = next(begun)
    next(tmp_path.glob("read-model/*/entries.sqlite")).write_bytes(b"gone" * 9_999)
    assert [first, *begun] == list(ledger_of(cached).scan())
    assert list(tmp_path.glob("read-model/*/")) == []
