"""Tables as people save them, and the file of rejects."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ontopin
from ontopin.adapters.files.records.dates import Dates
from ontopin.adapters.files.records.delimited import guarded, unguarded
from ontopin.adapters.files.records.inputs import MAX_RECORD_TEXT
from support import employment, organization, person
from support.tables import item_store, payloads, pinned, saved


def read(content, type="Item", **options):
    return pinned(saved(content), type=type, **options)


def cell(column, written, separator=",", **options):
    table = f'id{separator}{column}\na{separator}"{written}"\n'
    return read(table, **options)["a"].get(column)


@pytest.mark.parametrize(
    "content",
    [
        "id,full_name,count\n007,Zoë,3\n",
        "\ufeffid,full_name,count\r\n007,Zoë,3",
        "id,full_name,count\r007,Zoë,3\r",
        "id;full_name;count\n007;Zoë;3\n",
        "id\tfull_name\tcount\n007\tZoë\t3\n",
        "id|full_name|count\n007|Zoë|3\n",
        "sep=;\r\nid;full_name;count\r\n007;Zoë;3\r\n",
        "sep=^\nid^full_name^count\n007^Zoë^3\n",
        "Stock, by name, in March, 2024\n\nid,full_name,count\n007,Zoë,3\n",
        "Count;;\n;;\nid;full_name;count\n007;Zoë;3\n",
        '"Stock\nlist"\nid,full_name,count\n007,Zoë,3\n',
        "\nid,full_name,count\n\n,,\n007,Zoë,3\n , ,\n\n",
        "id,full_name,count,,\n007,Zoë,3,,\n",
        ",id,full_name,count\n,007,Zoë,3,,,\n",
        "id,full_name,count,tag\n007,Zoë,3\n",
        " ID ,Full Name,COUNT\n007,Zoë, 3 \n",
        'id, fullName, count\n007, "Zoë", 3\n',
        "id,full_name,count\n007,Zoë,3\nid,full_name,count\n",
        "id,https://example.org/test#fullName,:count\n007,Zoë,3\n",
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(content):
    assert read(content) == {"007": {"full_name": "Zoë", "count": 3}}


@pytest.mark.parametrize(
    ("column", "written", "options", "value"),
    [
        ("full_name", " 007 ", {}, " 007 "),
        ("full_name", "'=1", {}, "'=1"),
        ("full_name", '[""a""]', {}, '["a"]'),
        ("tag", '[""b"", ""a""]', {}, ["a", "b"]),
        ("tag", "[1]", {}, "[1]"),
        ("tag", "[]", {}, None),
        ("tag", "[draft] a, b", {}, "[draft] a, b"),
        ("price", "[2.50, 1]", {}, ["1", "2.5"]),
        ("price", " ", {}, None),
        ("price", "1.234", {}, "1.234"),
        ("price", "1,234.50", {}, "1234.5"),
        ("price", "1,234,567", {}, "1234567"),
        ("price", "\u22121 234.5", {}, "-1234.5"),
        ("price", "1.5E+03", {}, "1500"),
        ("price", "1,234", {"decimal": "."}, "1234"),
        ("price", "1,234", {"decimal": ","}, "1.234"),
        ("price", "1.234", {"decimal": ","}, "1234"),
        ("price", "1.234,5", {"separator": ";"}, "1234.5"),
        ("price", "0.125", {"separator": ";"}, "0.125"),
        ("count", "3.0", {}, 3),
        ("sold", "TRUE", {}, True),
        ("sold", " No", {}, False),
        ("day", "2024/3/4", {}, "2024-03-04"),
        ("day", "4 Mar 2024", {}, "2024-03-04"),
        ("day", "March 4th, 2024", {}, "2024-03-04"),
        ("day", "2024-03-04 00:00:00", {}, "2024-03-04"),
        ("day", "03/04/2024", {"date_format": "dd/mm/yyyy"}, "2024-04-03"),
        ("day", "3/4/24", {"date_format": "%m/%d/%y", "century_from": 1969}, "2024-03-04"),
        ("day", "2024-03-04", {"date_format": "DD/MM/YYYY"}, "2024-03-04"),
        ("seen", "2024/03/04 12:05 AM UTC", {}, "2024-03-04T00:05:00Z"),
        ("seen", "2024-03-04T09:30:00.123456789+01:00", {}, "2024-03-04T08:30:00.123456789Z"),
        ("seen", "2024-03-04 9:30", {"timezone": "Europe/Paris"}, "2024-03-04T08:30:00Z"),
        ("seen", "3.4.2024 1:30 pm Z", {"date_format": "D.M.YYYY"}, "2024-04-03T13:30:00Z"),
        ("opens", "9:30", {}, "09:30:00"),
        ("opens", "12:00:00+02", {}, "10:00:00Z"),
        ("price", "1,234.50-", {}, "-1234.5"),
        ("price", "(12.5)", {}, "-12.5"),
        ("price", "NULL", {"null": "NULL"}, None),
        ("weight", "-inf", {}, "-INF"),
        ("sold", "1.0", {}, True),
        ("tag", "['a', 'b, c']", {}, ["a", "b, c"]),
        ("tag", "['a' 'b']", {}, ["a", "b"]),
        ("digest", "\\x00ff", {}, "00FF"),
        ("keeps", "1 days 02:00:00", {}, "P1DT2H"),
        ("keeps", "-1 days +22:00:00", {}, "-PT2H"),
        ("keeps", "1 year 2 mons 00:00:01.5", {}, "P1Y2MT1.5S"),
        ("keeps", "90000", {"epoch": "ms"}, "PT1M30S"),
        ("day", "Monday, March 4, 2024", {}, "2024-03-04"),
        ("day", "04-MAR-24", {"date_format": "DD-MON-YY", "century_from": 1969}, "2024-03-04"),
        ("day", "3/4/65", {"date_format": "M/D/YY", "century_from": 1930}, "1965-03-04"),
        ("day", "3/4/29", {"date_format": "M/D/YY", "century_from": 1930}, "2029-03-04"),
        ("day", "03/04/2024", {"date_format": "DD/MM/YYYY HH:mm"}, "2024-04-03"),
        ("day", "-86400", {"epoch": "s"}, "1969-12-31"),
        ("seen", "1709544600123", {"epoch": "ms"}, "2024-03-04T09:30:00.123Z"),
        *(
            (
                "seen",
                written,
                {"date_format": pattern, "timezone": "UTC", "century_from": 1969},
                "2024-04-03T13:05:00Z",
            )
            for pattern, written in {
                "DD/MM/YYYY HH:mm": "03/04/2024 13:05",
                "dd/MM/yyyy HH:mm": "03/04/2024 13:05:00",
                "M/d/yyyy h:mm:ss a": "4/3/2024 1:05:00 PM",
                "DD-MON-RR HH.MI.SS.FF AM": "03-APR-24 01.05.00.000000 PM",
                "dd.MM.yyyy'T'HH:mm:ss.SSSXXX": "03.04.2024T15:05:00.000+02:00",
                "YYYYMMDDHH24MISS": "20240403130500",
            }.items()
        ),
    ],
)
def test_a_cell_gives_its_value(column, written, options, value):
    assert cell(column, written, **options) == value


@pytest.mark.parametrize(
    ("column", "written", "options", "message"),
    [
        ("price", "1,234", {}, "could be 1234 or 1.234.*--decimal"),
        ("price", "1.234", {"separator": ";"}, "could be 1.234 or 1234.*--decimal"),
        ("count", "1.000", {}, "--decimal"),
        ("price", "1,5", {}, "--decimal"),
        ("price", "1.5", {"decimal": ","}, "not a number with --decimal"),
        ("price", "1,2,3", {}, "not a number"),
        ("day", "03/04/2024", {}, "--date-format"),
        ("day", "25/04/2024", {}, "--date-format"),
        ("valid_from", "03.04.24 10:00", {}, "--date-format.*--century-from"),
        ("day", "04/25/2024", {"date_format": "DD/MM/YYYY"}, "does not fit"),
        ("day", "2024/02/30", {}, "not on the calendar"),
        ("day", "45355", {}, "not a date.*--epoch"),
        ("day", "1022024", {"date_format": "DDMMYYYY"}, "not a date"),
        ("day", "0044-03-15 (BC)", {}, "before the year 1"),
        ("valid_from", "-0043-03-15", {}, "before the year 1"),
        ("day", "0000-00-00", {}, "MySQL.*--null"),
        ("day", "infinity", {}, "only valid_from and valid_to"),
        ("count", "NULL", {}, "--null NULL"),
        ("price", "$1,234.50", {}, "currency sign"),
        ("price", "12,50 €", {}, "currency sign"),
        ("price", "USD 12", {}, "currency sign"),
        ("price", "12%", {}, "percent sign"),
        ("parent", "1.0", {}, "wrote as a float"),
        ("seen", "2024-03-04 09:30", {}, "--timezone"),
        ("seen", "2024-03-04 13:30 PM", {}, "not a time of day"),
    ],
)
def test_a_doubtful_cell_is_one_fault_that_names_the_cause(column, written, options, message):
    with pytest.raises(ontopin.RefusedError, match=f"a.csv:2: .*{message}") as refused:
        cell(column, written, **options)
    assert [fault.field for fault in refused.value.faults] == [column]


@pytest.mark.parametrize("day", ["2024-03-04", "0000-00-00", "0000-12-31", "2024-13-40"])
@pytest.mark.parametrize("clock", ["", "T09:30:00", "T09:30:00.50Z", "T24:00:00-01:00"])
def test_an_iso_time_is_spelt_as_it_would_be_with_a_space_before_it(day, clock):
    def spelt(written):
        try:
            return Dates(None, None, None).instant(written)
        except ValueError as error:
            return str(error)

    assert spelt(f"{day}{clock}") == spelt(f" {day}{clock}")


def test_a_repeated_column_gives_several_values():
    assert read("id,tag,Tag,tag\na,x,,y\n") == {"a": {"tag": ["x", "y"]}}


def test_map_renames_and_drops_columns():
    renamed = {"SKU no.": "id", "label": "fullName", "Tag": None, "column 1": None}
    assert read(",SKU no.,Label,tag\n0,a,A,x\n", map=renamed) == {"a": {"full_name": "A"}}


def test_map_tells_apart_columns_that_differ_only_in_punctuation():
    assert read("id,Price $,Price €\na,1,2\n", map={"Price $": None}) == {"a": {"price": "2"}}


def test_a_title_is_not_passed_over_in_silence(memory_store):
    (warning,) = memory_store.pin(saved("Staff\nid,name\nz,Z\n"), type="Person").warnings
    assert str(warning).startswith("a.csv:2: this is taken for the header.")


def test_a_map_that_matches_no_column_is_refused_if_it_seems_misspelt(memory_store):
    result = memory_store.pin(saved("id,name\na,A\n"), type="Person", map={"Desk": None})
    assert [str(w) for w in result.warnings] == ['--map: no column is named "Desk".']
    with pytest.raises(ontopin.InputError, match=r'"nmae"\. Did you mean "name"'):
        memory_store.pin("a.csv", type="Person", map={"nmae": None})


def test_an_unknown_column_is_one_error_with_a_suggestion():
    with pytest.raises(ontopin.InputError) as refused:
        read("Stock\nid,prise\na,1\nb,2\n")
    assert str(refused.value) == (
        'a.csv:2: Item has nothing for the column "prise". Did you mean "price"? '
        'Rename it with --map "prise=NAME", or drop it with --map "prise=".'
    )


@pytest.mark.parametrize(
    ("content", "type", "message"),
    [
        ("id,tag\na,b\n", None, "--type"),
        ("id,ID\na,b\n", "Item", 'two columns are "id"'),
        ("type,id,colour\nItem,a,red\n", None, 'the model has nothing for the column "colour"'),
        ('id,tag\na,"open\nb,c\n', "Item", "a.csv:2: a cell that opens with a quote"),
        ("," * 20_000 + "id\n", "Item", "at most 16,384 columns"),
    ],
    ids=["no type", "two ids", "unknown", "open quote", "wide"],
)
def test_a_table_that_cannot_be_followed_is_refused_whole(content, type, message):
    with pytest.raises(ontopin.InputError, match=message):
        read(content, type)


def test_an_overlong_row_is_refused():
    with pytest.raises(ontopin.InputError, match=r"a\.csv:2: this record is past the limit"):
        read('id,tag\na,"' + ("x" * 2**20 + "\n") * (MAX_RECORD_TEXT // 2**20))


def test_rows_may_say_their_own_type():
    found = read("Type,id,price,state\nItem,a,1,\nShop,b,,Ohio\n", type=None)
    assert found == {"a": {"price": "1"}, "b": {"state": "Ohio"}}


def test_properties_named_state_and_type_take_their_columns():
    found = read("id,State,Type\nb,Ohio,kiosk\n", "Shop")
    assert found == {"b": {"state": "Ohio", "type": "kiosk"}}


def test_faults_have_the_line_on_which_their_row_starts():
    with pytest.raises(ontopin.RefusedError) as refused:
        read('Title\nid,tag,count\na,"two\nlines",x\n\nb,"Big" Al,1\nc,Smith, Jo,3\n')
    found = [(fault.line, fault.field) for fault in refused.value.faults]
    assert found == [(3, "count"), (6, None), (7, "column 4"), (7, "count")]


def rejected(name="rejects.jsonl"):
    return Path(name).read_text(encoding="utf-8").splitlines()


def test_rejects_and_those_that_depend_on_them_can_be_mended_and_pinned(memory_store):
    records = [employment(salary="@"), person(name=None), organization()]
    content = "\n".join(map(json.dumps, records)).replace('"@"', "0.12345678901234567890123")
    result = memory_store.pin(saved(content, "a.jsonl"), rejects="rejects.jsonl")
    assert (result.created, result.rejected) == (1, 2)
    assert [json.loads(line)["rejected_because"][0][:9] for line in rejected()] == [
        "a.jsonl:1",
        "a.jsonl:2",
    ]

    saved("\n".join(rejected()).replace('"name": null', '"name": "Dana"'), "rejects.jsonl")
    assert memory_store.pin("rejects.jsonl", rejects="rejects.jsonl").created == 2
    assert payloads(memory_store)[None] == {"salary": "0.12345678901234567890123"}
    assert rejected() == []


def test_an_unreadable_line_is_handed_back_as_written_with_only_its_latest_reason(memory_store):
    broken = json.dumps(person())[:-1]
    memory_store.pin(saved(f"{broken}\nnonsense\n", "a.jsonl"), rejects="rejects.jsonl")
    assert memory_store.pin("rejects.jsonl", rejects="rejects.jsonl").rejected == 2
    first, second = rejected()
    assert first.count("rejected_because") == second.count("rejected_because") == 1
    assert second.endswith("nonsense")
    assert memory_store.pin(saved(first + "}", "b.jsonl")).created == 1


def test_a_rejected_row_as_json_keeps_its_faulty_cells():
    read('id,price,count\na,"1,234", 3,stray\n', rejects="rejects.jsonl")
    (record,) = map(json.loads, rejected())
    assert record["type"] == "Item"
    assert record["properties"] == {"price": "1,234", "count": "3", "column 4": "stray"}


def test_a_doubtful_number_stays_refused_as_json_until_it_is_mended():
    read("id;price\na;1.234\n", rejects="rejects.jsonl")
    with pytest.raises(ontopin.RefusedError, match="not a number"):
        item_store().pin("rejects.jsonl")


def test_rejected_rows_keep_their_form_stay_text_and_pin_to_the_same_values():
    store = item_store()
    options = {"type": "Item", "map": {"Name": "full_name"}, "encoding": "cp1252"}
    content = "id;Name;tag;price;count\na;=1+é;'@x;-1,5;many\nb;B;;;1\n"
    store.pin(saved(content, encoding="cp1252"), rejects="r.csv", **options)
    with Path("r.csv").open(encoding="cp1252", newline="") as file:
        header, row = csv.reader(file, delimiter=";")
    assert header == ["id", "Name", "tag", "price", "count", "rejected_because"]
    assert row[:5] == ["a", "'=1+é", "''@x", "-1,5", "many"]

    before = Path("r.csv").read_bytes().replace(b"a.csv", b"r.csv")
    store.pin("r.csv", rejects="r.csv", **options)
    assert Path("r.csv").read_bytes() == before
    Path("r.csv").write_bytes(before.replace(b";many;", b";2;"))
    store.pin("r.csv", **options)
    assert payloads(store)["a"] == {"full_name": "=1+é", "tag": "'@x", "price": "-1.5", "count": 2}


@given(st.text("'=+-@\t\r1.a", max_size=5))
def test_guarding_a_cell_can_be_undone(text):
    assert unguarded(guarded(text)) == text
    assert not guarded(text).startswith(("=", "+", "@", "\t", "\r"))


def test_rejected_parquet_rows_can_be_a_table():
    arrow = pytest.importorskip("pyarrow")
    table = arrow.table({"id": [7.0], "tag": [["x", "y"]], "price": [1.5], "count": ["many"]})
    pytest.importorskip("pyarrow.parquet").write_table(table, "a.parquet")
    item_store().pin("a.parquet", type="Item", rejects="r.csv")
    found = read("\n".join(rejected("r.csv")).replace(",many,", ",2,"))
    assert found == {"7": {"tag": ["x", "y"], "price": "1.5", "count": 2}}


@pytest.mark.parametrize(
    ("inputs", "rejects", "message"),
    [
        (["a.csv"], "./a.csv", "is an input"),
        (["a.jsonl"], "r.csv", "only a table's rejects"),
        (["a.csv"], "r.parquet", "a name that ends in"),
        (["a.csv"], "nowhere/r.csv", "another path"),
        (["a.csv", "b.csv"], "r.csv", "cannot share a table"),
    ],
)
def test_rejects_that_cannot_be_written_change_nothing(memory_store, inputs, rejects, message):
    files = {"a.csv": "id,name\na,A\n", "b.csv": "name,id\nB,b\n", "a.jsonl": "{}", "r.csv": "old"}
    for name, content in files.items():
        saved(content, name)
    with pytest.raises(ontopin.InputError, match=message):
        memory_store.pin(*inputs, type="Person", rejects=rejects)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files
    assert not list(memory_store.log())


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs /dev/fd")
def test_rejects_sent_to_an_open_log_are_added_to_it(memory_store):
    with Path(saved("earlier\n", "log")).open("a") as log:
        memory_store.pin(saved("id\na\n"), type="Person", rejects=f"/dev/fd/{log.fileno()}")
    earlier, added = rejected("log")
    assert (earlier, json.loads(added)["id"]) == ("earlier", "a")


def test_mended_rejects_outlive_a_run_that_does_not_finish(memory_store):
    def interrupt(progress):
        if progress.phase == "committing":
            raise KeyboardInterrupt

    content = "id,name,rejected_because\na,A,\nb,B,\nc,,\n"
    options = {"type": "Person", "rejects": saved(content), "batch_size": 1}
    with pytest.raises(KeyboardInterrupt):
        memory_store.pin("a.csv", on_progress=interrupt, **options)
    with pytest.raises(ontopin.InputError, match="is an input"):
        memory_store.pin("a.csv", dry_run=True, **options)
    assert Path("a.csv").read_text() == content
