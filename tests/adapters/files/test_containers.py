"""Compressed files, folders of parts, workbooks and flat JSON."""

import gzip
import hashlib
import json
import zipfile
from datetime import date, time, timedelta
from pathlib import Path

import pytest

import ontopin
from ontopin.adapters.files.records import compression
from support.tables import codes, intervals, item_store, payloads, pinned, saved

TABLE = b"id,count\na,1\n"
FOUND = {"a": {"count": 1}}


def test_a_compressed_files_own_hash_is_its_source():
    store, packed = item_store(), gzip.compress(TABLE)
    store.pin(saved(packed, "a.CSV.gz"), type="Item")
    assert store.get("Item/a").provenance.sources[0].sha256 == hashlib.sha256(packed).hexdigest()


def test_a_compressed_file_given_as_csv_is_refused_with_advice_that_works():
    with pytest.raises(ontopin.InputError, match=r"compressed .* --format csv\.gz"):
        pinned(saved(gzip.compress(TABLE)))
    assert pinned("a.csv", format="csv.gz") == FOUND


def test_a_zip_archive_is_read_if_it_holds_one_file():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.csv", TABLE)
    assert pinned("a.zip") == FOUND
    with zipfile.ZipFile("a.zip", "a") as archive:
        archive.writestr("b.csv", TABLE)
    with pytest.raises(ontopin.InputError, match="holds 2 files"):
        pinned("a.zip")


def test_an_archive_that_is_cut_short_is_refused():
    with pytest.raises(ontopin.InputError, match="cannot be unpacked"):
        pinned(saved(gzip.compress(TABLE)[:-5], "a.csv.gz"))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zip", "a.xlsx"])
def test_what_expands_past_the_limit_is_refused(name, monkeypatch):
    monkeypatch.setattr(compression, "ALWAYS_ALLOWED", 2**20)
    huge = b"\n" * 2**22
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", huge)
    if name.endswith(".gz"):
        saved(gzip.compress(huge), name)
    with pytest.raises(ontopin.InputError, match="expands past the limit"):
        pinned(name)


@pytest.mark.parametrize(("ending", "part"), [("csv", "id\n{}\n"), ("json", '{{"id": "{}"}}')])
def test_a_folder_gives_its_parts_the_columns_in_their_paths(ending, part):
    saved("", "out/_SUCCESS")
    saved("x", "out/count=1/.part-0.crc")
    saved(part.format("a"), f"out/count=1/tag=x%2Fy/part-0.{ending}")
    saved(part.format("b"), f"out/count=2/tag=__HIVE_DEFAULT_PARTITION__/part-0.{ending}")
    assert pinned("out") == {"a": {"count": 1, "tag": "x/y"}, "b": {"count": 2}}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["_SUCCESS"], "no files"),
        (["a.csv", "b.json"], "files of csv and json"),
        (["a.parquet", "_delta_log/0.json"], "whose log"),
        (["a.parquet", "_temporary/0/b.parquet"], "not finished"),
    ],
)
def test_a_folder_that_is_not_one_whole_table_is_refused(files, message):
    for name in files:
        saved("", f"out/{name}")
    with pytest.raises(ontopin.InputError, match=message):
        item_store().sync("stock", "out", type="Item")


def workbook(*rows):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_a_sheet_gives_the_values_that_it_shows():
    book = workbook(
        ["Stock list"],
        ["id", "tag", "valid_from", "opens", "keeps", "sold"],
        [7, "a_x000D_b", date(2024, 3, 4), time(9, 30), timedelta(hours=26), True],
        [8],
        ["Total", None, None, None, 2],
    )
    book.active["A3"].number_format = "000"
    book.active.merge_cells("B3:B4")
    book.save("a.xlsx")
    store = item_store()
    assert codes(store.pin("a.xlsx", type="Item")) == ["title-rows", "footer"]
    assert payloads(store) == {
        "007": {"tag": "a\rb", "opens": "09:30:00", "keeps": "P1DT2H", "sold": True},
        "8": {"tag": "a\rb"},
    }


def test_an_error_or_a_formula_with_no_result_faults_its_row():
    workbook(["id", "tag"], ["a", "#N/A"], ["b", "=A3"], ["c", "x"]).save("a.xlsx")
    with pytest.raises(ontopin.RefusedError, match=r"(?s)xlsx:2: .*#N/A.*xlsx:3: .*formula"):
        pinned("a.xlsx")
    assert pinned("a.xlsx", null="#N/A", rejects="r.jsonl") == {"a": {}, "c": {"tag": "x"}}
    with pytest.raises(ontopin.RefusedError):
        pinned("r.jsonl")


def test_one_of_several_sheets_must_be_named():
    book = workbook(["id"], ["z"])
    book.create_sheet("Stock").append(["a", 1])
    book.create_sheet("Empty")
    book.save("a.xlsx")
    with pytest.raises(ontopin.InputError, match='--sheet: "Sheet", "Stock"'):
        pinned("a.xlsx")
    with pytest.raises(ontopin.InputError, match='Did you mean "Stock"'):
        pinned("a.xlsx", sheet="Stok")
    store = item_store(stock={"type": "Item", "sheet": "stock", "columns": ["id", "count"]})
    store.sync("stock", "a.xlsx")
    assert payloads(store) == FOUND


def lines(*objects):
    return saved("".join(json.dumps(each) + "\n" for each in objects), "a.jsonl")


def test_rows_records_operations_and_dumps_are_told_apart():
    other = item_store()
    dump = other.pin_object({"type": "Item", "id": "d"}).model_dump(mode="json")
    store = item_store()
    store.pin_object({"type": "Item", "id": "gone"})
    file = lines(
        {"id": 1.0, "Full name": "Oak", "count": None},
        {"id": "r", "properties": {"full_name": ""}},
        {"operation": "retract", "reference": "Item/gone"},
        dump,
    )
    store.pin(file, type="Item")
    assert payloads(store) == {"1": {"full_name": "Oak"}, "r": {"full_name": ""}, "d": {}}
    assert pinned(lines({"id": 1, "state": "Ohio"}), type="Shop") == {"1": {"state": "Ohio"}}


def test_an_object_with_only_a_records_keys_takes_a_tables_options():
    store = item_store()
    store.pin(lines({"type": "Item", "id": "a", "valid_from": 86_400}), epoch="s")
    assert intervals(store, "a") == [("1970-01-02", None)]


def test_in_a_flat_patch_null_clears_and_an_absent_key_does_not():
    store = item_store()
    store.pin(lines({"id": "a", "count": 1, "tag": "x"}), type="Item")
    store.pin(lines({"id": "a", "tag": None}), type="Item", patch=True)
    assert payloads(store) == FOUND


def test_a_row_with_an_unknown_key_is_rejected_alone_and_can_be_mended():
    file = lines({"id": "b"}, {"id": "a", "cont": 1})
    assert pinned(file, rejects="r.jsonl") == {"b": {}}
    rejects = Path("r.jsonl").read_text()
    assert "Did you mean" in rejects
    assert pinned(saved(rejects.replace('"cont":', '"count":'), "r.jsonl")) == FOUND


def test_templates_read_sparse_rows_but_not_a_column_that_none_has():
    store = item_store(
        f={"records": [{"type": "Item", "id": "{k}", "properties": {"count": "{n}"}}]}
    )
    store.sync("f", lines({"k": "b"}, {"k": "a", "n": 1}))
    assert payloads(store) == FOUND | {"b": {}}
    with pytest.raises(ontopin.InputError, match='no column "n"'):
        store.sync("f", lines({"k": "b"}, {"k": "a", "N°2": 1}))


@pytest.mark.parametrize("whole", [{"id": {"0": 1}}, {"columns": ["id"], "data": [[1]]}])
def test_a_frame_saved_as_one_object_names_the_mend(whole):
    with pytest.raises(ontopin.RefusedError, match='orient="records"'):
        pinned(lines(whole))


@pytest.mark.parametrize(("end", "warnings"), [("\n", []), ("\r\n", ["carriage-return"])])
def test_a_carriage_return_in_a_turtle_literal_is_kept(end, warnings):
    turtle = f'@prefix : <https://example.org/test#> .{end}<urn:a> a :Item ; :tag """a\r\nb\rc""" .'
    store = item_store()
    assert codes(store.pin(saved(turtle, "a.ttl"))) == warnings
    assert store.pin(saved('@id,tag\nurn:a,"a\r\nb\rc"\n'), type="Item").unchanged == 1
