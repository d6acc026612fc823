"""What holds for every format, and JSON's own faults."""

import hashlib
import json
import sys
import tracemalloc
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import rdflib

import ontopin
from ontopin.adapters.files.records import json_records
from ontopin.adapters.files.records.inputs import MAX_RECORD_TEXT, Input
from support import person, report, staff_catalog

IRI = "https://example.org/reports/1"
TITLE = ' Zoë\'s "first",\r\n007 '
FACTS = {
    "@id": IRI,
    "type": "Report",
    "valid_from": "2024-03-04",
    "properties": report(title=TITLE, score="0.1", created="2024-01-01T09:30:00Z")["properties"],
}
CSV = (
    "@id,valid_from,title,code,status,size,score,created,public,owner\n"
    f'{IRI},2024-03-04," Zoë\'s ""first"",\r\n007 ",REP-000001,draft,3,0.10,'
    "2024-01-01T10:30:00+01:00,TRUE,dana\n"
)
TURTLE = f"""
@prefix : <https://example.org/staff#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
<{IRI}> a :Report ; <urn:ontopin:vocabulary#validFrom> "2024-03-04"^^xsd:date ;
    :title {json.dumps(TITLE)} ; :code "REP-000001" ; :status "draft" ; :size 3 ; :score 0.1 ;
    :created "2024-01-01T09:30:00Z"^^xsd:dateTime ; :public true ;
    :owner <urn:test:Person/person/dana> .
"""
RDF_SYNTAXES = {"nt": "nt", "nq": "nt", "trig": "ttl", "jsonld": "json-ld", "rdf": "xml"}


@pytest.fixture
def pin(memory_store, tmp_path, monkeypatch):
    """Saves the content under a name, and pins it."""
    monkeypatch.chdir(tmp_path)

    def pin(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return memory_store.pin(name, **options)

    return pin


def faults(pin, *arguments, **options):
    with pytest.raises(ontopin.RefusedError) as refused:
        pin(*arguments, **options)
    return [str(fault) for fault in refused.value.faults]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(**columns):
    arrow = pytest.importorskip("pyarrow")
    sink = arrow.BufferOutputStream()
    pytest.importorskip("pyarrow.parquet").write_table(arrow.table(columns), sink)
    return sink.getvalue().to_pybytes()


def report_columns(**changes):
    created = datetime(2024, 1, 1, 9, 30, tzinfo=UTC)
    values = FACTS["properties"] | {"score": Decimal("0.10"), "created": created}
    values |= {"@id": IRI, "valid_from": date(2024, 3, 4)}
    return {name: [value] for name, value in values.items()} | changes


def written_as(format):
    if format in RDF_SYNTAXES:
        return rdflib.Graph().parse(data=TURTLE).serialize(format=RDF_SYNTAXES[format])
    if format == "parquet":
        return parquet(**report_columns())
    tsv = CSV.replace(",", "\t").replace("\t\r", ",\r")
    texts = {"jsonl": lines(FACTS), "json": json.dumps([FACTS], indent=2)}
    return (texts | {"csv": CSV, "tsv": tsv, "ttl": TURTLE})[format]


@pytest.mark.parametrize("format", ["jsonl", "json", "csv", "tsv", "parquet", "ttl", *RDF_SYNTAXES])
def test_the_same_facts_give_the_same_hash_from_every_format(pin, memory_store, format):
    plain = ontopin.PinStore(staff_catalog())
    plain.pin_graph([person(), FACTS])
    memory_store.pin_object(person())
    pin(f"report.{format}", written_as(format), type="Report")
    assert memory_store.get(IRI).content_hash == plain.get(IRI).content_hash


@pytest.mark.parametrize("format", ["jsonl", "json", "csv", "parquet", "ttl", "rdf"])
def test_a_files_hash_goes_into_the_provenance(pin, memory_store, tmp_path, format):
    memory_store.pin_object(person())
    pin(f"report.{format}", written_as(format), type="Report", sources=["urn:hr"])
    path = tmp_path / f"report.{format}"
    assert memory_store.get(IRI).provenance.sources == (
        ontopin.Source(iri=path.as_uri(), sha256=hashlib.sha256(path.read_bytes()).hexdigest()),
        ontopin.Source(iri="urn:hr"),
    )


@pytest.mark.parametrize("format", ["jsonl", "json", "csv", "ttl", "jsonld"])
def test_another_encoding_is_refused_until_it_is_named(pin, memory_store, format):
    memory_store.pin_object(person())
    content = written_as(format).encode("utf-16")
    with pytest.raises(ontopin.InputError, match=r":1: this is not UTF-8.*--encoding"):
        pin(f"report.{format}", content, type="Report")
    pin(f"report.{format}", content, type="Report", encoding="utf-16")
    assert json.loads(memory_store.get(IRI).canonical_payload)["title"] == TITLE


def test_a_byte_that_is_not_utf8_is_reported_with_its_line(pin):
    content = lines(*(person(f"p{n}") for n in range(999))).encode() + b'{"id": "Zo\xeb"}\n'
    with pytest.raises(ontopin.InputError, match=r"a\.jsonl:1000: "):
        pin("a.jsonl", content)


@pytest.mark.parametrize("format", ["jsonl", "json", "csv", "ttl"])
def test_an_empty_file_pins_nothing(pin, format):
    assert pin(f"empty.{format}", "", type="Person").created == 0


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.txt", {}, "say which with --format"),
        ("a.txt", {"format": "cvs"}, 'there is no format "cvs"'),
        ("a.csv", {"encoding": "rot13"}, '"rot13" is not an encoding'),
        ("a.csv", {"type": "Persn"}, '--type: .* Did you mean "Person"'),
        ("a.csv", {"decimal": "comma"}, "--decimal is"),
        ("a.csv", {"date_format": "%d/%m"}, "does not give a day, a month and a year"),
        ("a.csv", {"date_format": "%d%d"}, "does not give a day, a month and a year"),
        ("a.parquet", {}, "cannot be read as Parquet|needs pyarrow"),
    ],
)
def test_a_wrong_option_or_kind_of_file_is_named(pin, name, options, message):
    with pytest.raises(ontopin.InputError, match=message):
        pin(name, "id\n", **options)


def test_a_missing_file_is_found_before_any_is_read(memory_store, tmp_path):
    (tmp_path / "a.json").write_text("not JSON")
    with pytest.raises(ontopin.InputError, match=r"b\.json: No such file"):
        memory_store.pin(tmp_path / "a.json", tmp_path / "b.json")


def test_every_unreadable_line_is_listed(pin):
    content = "\n".join(
        [
            json.dumps(person()),
            '{"type": "Person", "id": "a",}',
            "",
            '{"type": "Person", "id": "b", "properties": {"name": "B", "name": "C"}}',
            '{"type": "Person", "id": "c", "properties": {"name": "C", "urn:x": NaN}}',
            '{"id": ' + "[" * 100 + "]" * 100 + "}",
            '{"id": ' + "[" * 100_000,
            '{"id": ' + "9" * 5_000 + "}",
            '{"id": 1e99999999999999999999}',
            "[{}]",
            "7",
            '{"@context": {}}',
            "{} {}",
        ]
    )
    expected = {
        2: "this is not JSON",
        4: 'the key "name" is given twice',
        5: "NaN is not JSON",
        6: "values may nest at most 32 deep",
        7: "values may nest at most 32 deep",
        8: "a number is past the limit",
        9: "a number is past the limit",
        10: "a line holds one record",
        11: "a record is an object",
        12: "this is JSON-LD",
        13: "this is not JSON",
    }
    found = faults(pin, "a.jsonl", content)
    for fault, (line, message) in zip(found, expected.items(), strict=True):
        assert fault.startswith(f"a.jsonl:{line}: {message}")


@pytest.mark.parametrize("format", ["jsonl", "json"])
def test_json_numbers_keep_their_digits(pin, memory_store, format):
    digits = "12345678901234567890.123456789012345678"
    pin(f"a.{format}", lines(person(), report(score="@")).replace('"@"', digits))
    assert json.loads(memory_store.get("Report/r1").canonical_payload)["score"] == digits


def test_type_fills_in_only_a_missing_type(pin, memory_store):
    pin("a.jsonl", lines(person(type=None), person("globex", type="Organization")), type="Person")
    found = {e.object_id: e.object_type for e in memory_store.snapshot()}
    assert found == {"dana": "person", "globex": "organization"}


def test_an_overlong_line_is_refused_and_the_next_is_read(pin):
    content = "x" * (2 * MAX_RECORD_TEXT + 5) + "\n" + lines(person(name=None))
    too_long, nameless = faults(pin, "a.jsonl", content)
    assert too_long.startswith("a.jsonl:1: this record is past the limit")
    assert nameless.startswith("a.jsonl:2: ")


def test_an_overlong_item_of_an_array_is_refused(pin):
    with pytest.raises(ontopin.InputError, match=r"a\.json:2: this record is past the limit"):
        pin("a.json", '[\n{"id": "' + "x" * 3 * MAX_RECORD_TEXT)


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_is_read_without_being_held(tmp_path, indent):
    records = [person(f"p{n}", "é" * (n % 500), state=None, valid_to=n) for n in range(3_000)]
    path = tmp_path / "a.json"
    path.write_text(json.dumps(records, indent=indent))
    tracemalloc.start()
    try:
        with Input(path, None, None).text() as text:
            read = json_records.JsonDocument(text)
            assert all(got.record == record for got, record in zip(read, records, strict=True))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 4


def test_a_fault_in_a_json_array_has_the_line_of_its_record(pin):
    content = json.dumps([person(), person("eve", None)], indent=1)
    assert faults(pin, "a.json", content)[0].startswith("a.json:9: ")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[\n{},\n", ":3: the file ends before its array does"),
        ("[{}\n{}]", ":2: this is not JSON: a comma"),
        ('[{"id":\n\n oops}]', ':3: this is not JSON: expecting value at "oops'),
        ("[" * 100_000, ":1: values may nest"),
    ],
    ids=["cut short", "no comma", "bare word", "deep"],
)
def test_broken_json_stops_the_run_at_its_line(pin, content, message):
    with pytest.raises(ontopin.InputError, match=message):
        pin("a.json", content)


def test_indented_json_taken_for_json_lines_names_the_option(pin):
    with pytest.raises(ontopin.InputError, match="--format json"):
        pin("a.jsonl", json.dumps([person()], indent=2))


def test_parquet_keeps_float32_as_written_and_every_nanosecond(pin, memory_store):
    arrow = pytest.importorskip("pyarrow")
    memory_store.pin_object(person())
    columns = report_columns(
        score=arrow.array([[0.1]], arrow.list_(arrow.float32())),
        created=arrow.array([1_704_067_200_123_456_789], arrow.timestamp("ns", "Asia/Tokyo")),
        status=arrow.array(["draft"]).dictionary_encode(),
        __index_level_0__=[5],
    )
    pin("a.parquet", parquet(**columns), type="Report")
    payload = json.loads(memory_store.get(IRI).canonical_payload)
    assert (payload["score"], payload["created"]) == ("0.1", "2024-01-01T00:00:00.123456789Z")


def test_records_saved_as_parquet_structs_are_read(pin, memory_store):
    records = [person(), report()]
    pin("a.parquet", parquet(**{key: [record[key] for record in records] for key in records[0]}))
    assert memory_store.pin_graph(records).unchanged == 2


def test_parquet_ids_that_a_data_frame_made_floats_are_whole(pin, memory_store):
    pin("a.parquet", parquet(id=[7.0, None], name=["Bond", None]), type="Person")
    assert [element.object_id for element in memory_store.snapshot()] == ["7"]


def test_a_parquet_time_without_a_zone_names_the_option_and_the_row(pin):
    content = parquet(
        id=["a", "b"], name=["A", "B"], valid_from=[None, datetime.fromisoformat("2024-01-01")]
    )
    (fault,) = faults(pin, "a.parquet", content, type="Person")
    assert fault.startswith("a.parquet:2: ")
    assert "--timezone" in fault


def test_parquet_without_pyarrow_names_the_extra(pin, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ontopin.InputError, match=r"ontopin\[parquet\]"):
        pin("a.parquet", b"PAR1", type="Person")
