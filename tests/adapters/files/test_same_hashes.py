"""The same records, written by pandas, polars and DuckDB in each of their formats that we read."""

import gzip
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from support.tables import item_store

duckdb = pytest.importorskip("duckdb")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
pytest.importorskip("openpyxl")
pytest.importorskip("xlsxwriter")

SEEN = datetime(2024, 3, 4, 9, 30, 15, 250_000, UTC)
ROWS = {
    "id": [1, 2, 3],
    "full_name": ['Zoë\'s "first",\noak', "007", None],
    "count": [40, None, -1],
    "price": [0.1, 1234.5, None],
    "sold": [True, False, None],
    "day": [date(1965, 3, 4), None, date(2024, 2, 29)],
    "seen": [SEEN.replace(tzinfo=None), None, None],
    "parent": [None, 1, 1],
    "state_of_stock": ["new", "new", "old"],
    "valid_from": [date(2020, 1, 1), date(2021, 1, 1), date(2022, 1, 1)],
    "valid_to": [date(9999, 12, 31), None, date(2023, 1, 1)],
}
OPTIONS = {"type": "Item", "timezone": "UTC", "map": {"state_of_stock": "tag"}}


def in_pandas():
    return pd.DataFrame(ROWS)


def in_polars():
    return pl.DataFrame(ROWS)


def by_duckdb(options=""):
    def write(name):
        connection = duckdb.connect()
        connection.register("stock", pa.table(ROWS))
        connection.sql(f"COPY stock TO '{name}' {options}")

    return write


def pandas_csv(name, **options):
    # As text, a reference that pandas has made a float is refused.
    in_pandas().astype({"parent": "Int64"}).to_csv(name, **options)


def pandas_json(name, **options):
    in_pandas().to_json(name, orient="records", date_format="iso", **options)


def pandas_epoch_json(name):
    times = dict.fromkeys(["day", "valid_from", "valid_to"], "datetime64[ms]")
    in_pandas().astype(times).to_json(name, orient="records", date_format="epoch")


def polars_gzip(name):
    Path(name).write_bytes(gzip.compress(in_polars().write_csv().encode()))


WRITERS = {
    **{f"pandas.csv{end}": pandas_csv for end in ("", ".gz", ".bz2", ".xz", ".zip")},
    "pandas.tsv": lambda name: pandas_csv(name, sep="\t", index=False),
    "pandas.json": pandas_json,
    "pandas.jsonl": lambda name: pandas_json(name, lines=True),
    "pandas-epoch.json": pandas_epoch_json,
    "pandas.parquet": lambda name: in_pandas().to_parquet(name),
    "pandas-indexed.parquet": lambda name: in_pandas().set_index("id").to_parquet(name),
    "pandas-parts": lambda name: in_pandas().to_parquet(name, partition_cols=["state_of_stock"]),
    "pandas.xlsx": lambda name: in_pandas().to_excel(name, engine="openpyxl"),
    "pandas-xlsxwriter.xlsx": lambda name: in_pandas().to_excel(name, engine="xlsxwriter"),
    "polars.csv": lambda name: in_polars().write_csv(name),
    "polars.csv.gz": polars_gzip,
    "polars.json": lambda name: in_polars().write_json(name),
    "polars.ndjson": lambda name: in_polars().write_ndjson(name),
    "polars.parquet": lambda name: in_polars().write_parquet(name),
    "polars-parts": lambda name: in_polars().write_parquet(name, partition_by="state_of_stock"),
    "polars.xlsx": lambda name: in_polars().write_excel(name),
    **{f"duckdb.{end}": by_duckdb() for end in ("csv", "csv.gz", "csv.zst", "tsv", "parquet")},
    **{f"duckdb.{end}": by_duckdb("(FORMAT json)") for end in ("jsonl", "json", "json.gz")},
    "duckdb-array.json": by_duckdb("(ARRAY true)"),
    "duckdb-parts": by_duckdb("(FORMAT parquet, PARTITION_BY (state_of_stock, count))"),
}


def hashes(store):
    return {
        (e.ontology_iri, e.content_hash, e.believed_from, e.believed_to)
        for e in store.snapshot(all_time=True)
    }


@pytest.fixture(scope="module")
def expected():
    store = item_store()
    for cells in zip(*ROWS.values(), strict=True):
        row = dict(zip(ROWS, cells, strict=True))
        keys = {key: row.pop(key) for key in ("id", "valid_from", "valid_to")}
        row["tag"] = row.pop("state_of_stock")
        store.pin_object({"type": "Item", **keys, "properties": row}, timezone="UTC")
    assert len(hashes(store)) == 3
    return hashes(store)


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("name", WRITERS)
def test_every_writer_and_format_gives_the_same_hashes(name, expected):
    WRITERS[name](name)
    store = item_store()
    store.pin(name, **OPTIONS, epoch="ms" if "epoch" in name else None)
    assert hashes(store) == expected
