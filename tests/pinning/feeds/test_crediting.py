"""`blame` and `conflicts` credit a source with the same values, in the same rows."""

import pytest

import ontopin
from support import catalog_from

MODEL = """:Person a gufo:Kind .
:name a owl:DatatypeProperty . :desk a owl:DatatypeProperty . :salary a owl:DatatypeProperty ."""


def kim(**properties):
    return {"type": "Person", "id": "kim", "properties": properties}


@pytest.fixture
def store(clock):
    store = ontopin.PinStore(catalog_from(MODEL), clock=clock)
    store.prefer("badges", "payroll")
    return store


def others(store, **options):
    lines = store.blame("Person/kim", all=True, **options)
    return [(each.name, each.value, each.feed) for each in lines if each.outcome != "holds"]


def test_a_loser_is_cited_by_the_row_since_which_it_has_given_the_value(store, tmp_path):
    for month, cells in enumerate(["Kim,A1", "Kym,A1", "Kim,A1", "Kim,B2"], start=1):
        (file := tmp_path / f"{month}.csv").write_text(f"id,name,desk\nkim,{cells}")
        store.sync("payroll", file, type="Person", as_of=f"2024-0{month}-01")
    store.sync("badges", [kim(name="Kim Lee")], as_of="2024-01-01")
    for valid_at, first in ("2024-01-15", "1.csv"), ("2024-04-15", "3.csv"):
        (conflict,) = store.conflicts(valid_at=valid_at)
        lines = store.blame("Person/kim", all=True, valid_at=valid_at)
        lost = [*conflict.others, *(line for line in lines if line.outcome == "lost")]
        assert [(each.file, each.line) for each in lost] == [((tmp_path / first).as_uri(), 2)] * 2

    store.end("Person/kim", "2024-06-01")
    (conflict,) = store.conflicts()
    assert conflict.others[-1].file == (tmp_path / "1.csv").as_uri()


def test_an_erased_row_is_listed_only_under_the_properties_that_it_is_known_to_have_had(store):
    store.sync("badges", [kim(name="Kim Lee")], as_of="2024-01-01")
    synced = store.sync("payroll", [kim(name="Secret")], as_of="2024-01-01").commit
    store.erase("Person/kim", feed="payroll", reason="asked")
    assert others(store) == [("name", None, "payroll")]
    store.erase("Person/kim", reason="asked")
    assert others(store, known_at=synced) == []
    assert store.conflicts(known_at=synced) == []
