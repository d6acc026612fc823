"""Results and snapshots as Arrow tables, and in a notebook."""

import io
import sys
from collections.abc import Iterator
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

import ontopin
from support import Clock, day, employment, organization, person
from support.questions import EX, new_store

SCRIPT = "<script>alert(1)</script>"
PRECISE = "0.0012345678901234567890123"


@pytest.fixture(scope="module")
def office():
    with new_store(clock=Clock()) as store:
        values = {
            "name": [SCRIPT, "Eve"],
            EX + "born": date(1990, 2, 3),
            EX + "home": {"name": "X"},
        }
        job = employment(salary=PRECISE, valid_from="2024-01-01", id="job")
        store.pin_graph([person(), person("eve") | {"properties": values}, organization(), job])
        yield store


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ("1 UNDEF", pa.int64(), [1, None]),
        ("1 2.50", pa.decimal128(2, 1), [1, Decimal("2.5")]),
        ("1 2.5 1e3", pa.float64(), [1, 2.5, 1000]),
        ("true false", pa.bool_(), [True, False]),
        ("'2024-03-01'^^xsd:date", pa.date32(), [date(2024, 3, 1)]),
        (
            "'2024-03-01T01:00:00+01:00'^^xsd:dateTime",
            pa.timestamp("us", "UTC"),
            [day("2024-03-01")],
        ),
        (
            "'2024-03-01T00:00:00.0000001Z'^^xsd:dateTime",
            pa.string(),
            ["2024-03-01T00:00:00.0000001Z"],
        ),
        ("'2024-03-01T00:00:00'^^xsd:dateTime", pa.string(), ["2024-03-01T00:00:00"]),
        ("1 true <urn:a> 'b'@en", pa.string(), ["1", "true", "urn:a", "b"]),
        ("1 'many'^^xsd:integer", pa.string(), ["1", "many"]),
        ("", pa.string(), []),
    ],
)
def test_a_column_has_the_type_that_holds_all_its_values(office, values, kind, expected):
    column = office.sparql(f"SELECT ?x {{ VALUES ?x {{ {values} }} }}").to_arrow()["x"]
    assert (column.type, column.to_pylist()) == (kind, expected)


def test_every_form_of_result_is_a_table(office):
    assert office.sparql("ASK {}").to_arrow().to_pylist() == [{"answer": True}]
    assert office.sparql("CONSTRUCT { <urn:a> <urn:b> 1 } {}").to_arrow().to_pylist() == [
        {"subject": "urn:a", "predicate": "urn:b", "object": 1}
    ]
    always = office.sparql("ASK {}", all_time=True).to_arrow()
    assert always.schema.types == [pa.timestamp("us", "UTC")] * 2


def test_a_snapshot_is_an_iterator_that_its_tables_do_not_use_up(office):
    snapshot = office.snapshot()
    assert isinstance(snapshot, Iterator)
    first = next(snapshot)
    assert snapshot.to_arrow(as_text="salary").num_rows == 4
    assert "4 rows" in snapshot._repr_html_()
    assert [first, *snapshot] == list(office.snapshot())
    assert list(snapshot) == []


def test_a_notebook_shows_users_text_as_text(office):
    for shown in office.snapshot(), office.sparql("SELECT * { [] :name ?name }"):
        assert "&lt;script&gt;alert(1)" in shown._repr_html_()
        assert "<script" not in shown._repr_html_()
    many = office.sparql("SELECT * { ?s ?p ?o } LIMIT 60")._repr_html_()
    assert (many.count("<tr>"), "The first 50 of 60 rows" in many) == (51, True)


def test_without_pyarrow_the_error_names_the_extra(office, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ontopin.InputError, match=r"ontopin\[parquet\]"):
        office.snapshot().to_arrow()


def test_a_snapshot_of_all_time_is_no_rdf_and_has_no_one_time(office):
    with pytest.raises(ontopin.InputError, match="jsonl, csv or parquet"):
        office.write_snapshot(io.BytesIO(), "turtle", all_time=True)
    with pytest.raises(ontopin.InputError, match="not both"):
        office.snapshot(all_time=True, valid_at="2024-01-01")
