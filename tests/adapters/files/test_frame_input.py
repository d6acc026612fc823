"""Data frames in place of files."""

import csv
from datetime import date
from pathlib import Path

import pytest

import ontopin
from support.tables import item_store, payloads, pinned

duckdb = pytest.importorskip("duckdb")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

NAN = float("nan")
COLUMNS = {
    "id": [1, 2],
    "Full name": ["Oak", None],
    "weight": [0.5, NAN],
    "parent": [NAN, 1.0],
    "day": [date(2024, 3, 4), None],
    "tag": [["a", "b"], None],
}
MAKERS = {
    "pandas": lambda: pd.DataFrame(COLUMNS).astype({"day": "datetime64[ns]"}),
    "pandas, id as index": lambda: pd.DataFrame(COLUMNS).set_index("id"),
    "pandas, any index": lambda: pd.DataFrame(COLUMNS, index=["x", "y"]),
    "polars": lambda: pl.DataFrame(COLUMNS).cast({"Full name": pl.Categorical}),
    "duckdb": lambda: duckdb.connect().from_arrow(pa.table(COLUMNS)),
    "pyarrow": lambda: pa.table(COLUMNS),
    "pyarrow stream": lambda: pa.table(COLUMNS).to_reader(1),
}


@pytest.mark.parametrize("maker", MAKERS)
def test_a_frame_says_what_its_records_would(maker):
    store = item_store()
    assert store.pin(MAKERS[maker](), type="Item").created == 2
    oak = {"full_name": "Oak", "weight": 0.5, "day": "2024-03-04", "tag": ["a", "b"]}
    records = [
        {"type": "Item", "id": "1", "properties": oak},
        {"type": "Item", "id": "2", "properties": {"parent": "1"}},
    ]
    assert store.pin_graph(records).unchanged == 2


def test_a_stream_is_read_as_it_comes():
    made, made_at_first_report = [], []

    def batches():
        for number in range(4):
            made.append(number)
            yield pa.record_batch({"id": range(number * 300, number * 300 + 300)})

    stream = pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches())
    result = item_store().pin(
        stream, type="Item", on_progress=lambda _: made_at_first_report.append(len(made))
    )
    assert (result.created, made_at_first_report[0]) == (1_200, 1)


def test_a_feed_makes_its_records_of_a_frame_and_ends_what_is_gone():
    records = [
        {"type": "Item", "id": "i{No}", "properties": {"price": "{Cost}"}},
        {"type": "Shop", "id": "{Shop}"},
    ]
    store = item_store(stock={"records": records})
    frame = pd.DataFrame({"No": [1.0, 2.0], "Cost": [1.5, NAN], "Shop": [7, NAN]})
    store.sync("stock", frame, as_of="2024-01-01")
    assert payloads(store) == {"i1": {"price": "1.5"}, "i2": {}, "7": {}}
    assert store.sync("stock", frame.head(1), as_of="2024-01-02").ended == 1


def test_nan_in_a_patch_clears_its_property():
    store = item_store()
    store.pin(pl.DataFrame({"id": ["a"], "count": [3], "weight": [1.0]}), type="Item")
    patch = pl.DataFrame({"key": ["a"], "weight": [NAN]})
    store.pin(patch, type="Item", patch=True, map={"key": "id"})
    assert payloads(store) == {"a": {"count": 3}}


def test_a_frames_rejects_name_their_rows_and_can_be_a_table():
    frame = pd.DataFrame({"id": ["a", "b"], "count": [1, 2.5]})
    assert pinned(frame, rejects="r.csv") == {"a": {"count": 1}}
    _, row = csv.reader(Path("r.csv").read_text().splitlines())
    assert row[:2] == ["b", "2.5"]
    assert row[2].startswith("<frame>:2: ")


def test_a_pandas_period_is_not_taken_for_the_number_that_holds_it():
    frame = pd.DataFrame({"id": ["a"], "count": pd.period_range("2020-01", periods=1, freq="M")})
    with pytest.raises(ontopin.RefusedError, match=r"<frame>:1: count: .*pandas\.period"):
        pinned(frame)
    assert pinned(frame, map={"count": None}) == {"a": {}}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (lambda: pd.DataFrame({"id": [1, "x"]}), "column id"),
        (lambda: pd.Series([1]), "does not give a table"),
        (lambda: pl.LazyFrame({"id": [1]}), "a path or a data frame"),
    ],
)
def test_what_gives_no_table_is_refused(given, message):
    with pytest.raises(ontopin.InputError, match=message):
        pinned(given())


def test_pin_graph_sends_a_frame_to_pin():
    with pytest.raises(ontopin.InputError, match="`pin` takes a data frame"):
        item_store().pin_graph(pd.DataFrame({"id": [1]}))
