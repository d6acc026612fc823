"""Parquet's many ways of holding a value."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

import ontopin
from support.tables import intervals, item_store, payloads, pinned

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


def written(metadata=None, int96=False, **columns):
    table = pa.table(columns).replace_schema_metadata(metadata)
    pq.write_table(table, "a.parquet", use_deprecated_int96_timestamps=int96)
    return "a.parquet"


@pytest.mark.parametrize(
    ("column", "array", "value"),
    [
        ("tag", pa.array(["Zoë".encode()]), "Zoë"),
        ("tag", pa.array([b"ab"], pa.binary(2)), "ab"),
        ("tag", pa.array(["a"], pa.large_string()), "a"),
        ("tag", pa.array([Decimal("7.00")]), "7"),
        ("tag", pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
        ("tag", pa.array([float("nan")]), None),
        ("weight", pa.array([float("nan")]), "NaN"),
        ("price", pa.array([0x2E66], pa.uint16()).view(pa.float16()), "0.1"),
        ("digest", pa.array([b"\0\xff"]), "00FF"),
        ("keeps", pa.array([timedelta(days=-1, hours=1)]), "-PT23H"),
        ("sold", pa.array([1.0]), True),
        ("day", pa.array([20240304]), "2024-03-04"),
        ("day", pa.array([1709478000], pa.timestamp("s", "Asia/Tokyo")), "2024-03-04"),
        ("detail", pa.array([[("full_name", "x")]], pa.map_(pa.string(), pa.string())), None),
    ],
)
def test_a_cell_gives_its_value(column, array, value):
    store = item_store()
    store.pin(written(id=[Decimal(1)], **{column: array}), type="Item")
    value = {"full_name": "x"} if column == "detail" else value
    assert store.pin_graph([{"type": "Item", "id": 1, "properties": {column: value}}]).unchanged


@pytest.mark.parametrize(
    ("column", "array", "message"),
    [
        ("tag", pa.array([b"a", b"\xff"]).view(pa.string()), "not UTF-8"),
        ("tag", pa.array([b"a", b"\xff"]), "not UTF-8"),
        ("parent", pa.array([1.0, 1e17]), "too large"),
        ("day", pa.array([0, -800_000], pa.date32()), "before the year 1"),
        ("day", pa.array([0, 2**31 - 1], pa.date32()), "infinity"),
        ("seen", pa.array([0, 2**58], pa.timestamp("us", "UTC")), "after the year 9999"),
    ],
)
def test_a_bad_cell_faults_only_its_row(column, array, message):
    file = written(id=["1", "2"], **{column: array})
    with pytest.raises(ontopin.RefusedError, match=rf"a\.parquet:2: .*{message}"):
        pinned(file)
    assert pinned(file, rejects="r.jsonl").keys() == {"1"}


def test_sparks_int96_times_are_exact_in_any_year():
    file = written(
        {"org.apache.spark.version": "3.5.1"},
        int96=True,
        id=["a"],
        valid_from=pa.array([datetime.fromisoformat("1500-01-01")]),
        valid_to=pa.array([datetime.fromisoformat("9999-12-31")]),
        seen=pa.array([1_704_067_200_123_456_789], pa.timestamp("ns")),
    )
    store = item_store()
    store.pin(file, type="Item")
    assert intervals(store, "a") == [("1500-01-01", None)]
    assert payloads(store) == {"a": {"seen": "2024-01-01T00:00:00.123456789Z"}}


def test_duckdbs_infinities_and_last_moment_in_the_west_are_open_bounds():
    pytest.importorskip("duckdb").connect().sql(
        "FROM (VALUES ('a', '-infinity'::DATE, 'infinity'::TIMESTAMPTZ, INTERVAL 14 MONTH),"
        " ('b', '-infinity', '9999-12-31 23:59:59-07', NULL)) t(id, valid_from, valid_to, keeps)"
    ).write_parquet("a.parquet")
    store = item_store()
    store.pin("a.parquet", type="Item")
    assert intervals(store, "a") == intervals(store, "b") == [(None, None)]
    assert payloads(store)["a"] == {"keeps": "P1Y2M"}


def test_a_pandas_index_is_a_column_if_it_is_named_or_mapped():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"day": [date(2024, 3, 4), None]}, pd.RangeIndex(5, 7, name="id"))
    frame.to_parquet("a.parquet.gzip", compression="gzip")
    assert pinned("a.parquet.gzip")["5"] == {"day": "2024-03-04"}
    frame.set_axis(["x", "y"]).to_parquet("a.parquet")
    assert pinned("a.parquet", map={"__index_level_0__": "id"}).keys() == {"x"}
