"""Dated records give one timeline however they are loaded, and `pin` says where it differs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from support import PREFIXES, catalog_from, day
from support.drinks import codes, merged, new_store, row, seat, timeline
from support.speed import examples


@pytest.fixture
def drinks(new_backend):
    with new_store(new_backend()) as store:
        yield store


@pytest.fixture
def store():
    return new_store()


def test_a_late_record_stops_where_the_old_value_was_said_again(drinks):
    drinks.pin_graph([row("tea", "2023-03-01")])
    again = drinks.pin_graph([row("tea", "2024-02-01")])
    assert (again.unchanged, again.commit, drinks.changes(2), list(drinks.diff(1, 2))) == (
        1,
        2,
        [],
        [],
    )
    assert drinks.pin_graph([row("tea", "2024-02-01")]).commit is None
    drinks.pin_graph([row("juice", "2023-09-01")])
    assert timeline(drinks) == [
        ("tea", "2023-03-01", "2023-09-01"),
        ("juice", "2023-09-01", "2024-02-01"),
        ("tea", "2024-02-01", None),
    ]
    assert len(drinks.history("Person/dana")) == 2
    assert drinks.verify().ok


@st.composite
def loads(draw, values):
    """Values by distinct years, and the same in some order and split into runs."""
    said = draw(st.dictionaries(st.integers(2001, 2009), values, min_size=1))
    runs = [[]]
    for item in draw(st.permutations(list(said.items()))):
        if draw(st.booleans()):
            runs.append([])
        runs[-1].append(item)
    return said, runs


@settings(max_examples=examples(120))
@given(loads(st.sampled_from("AB")))
def test_any_order_and_split_of_dated_records_gives_one_timeline(load):
    said, runs = load
    store = new_store()
    for run in runs:
        store.pin_graph([row(drink, year) for year, drink in run])
    years = sorted(said)
    assert timeline(store) == merged(
        zip(map(said.get, years), years, [*years[1:], None], strict=True)
    )
    for run in runs:
        assert store.pin_graph([row(drink, year) for year, drink in run]).commit is None


@settings(max_examples=examples(120))
@given(
    loads(st.dictionaries(st.sampled_from(["email", "phone"]), st.sampled_from(["a", "b", None])))
)
def test_any_order_and_split_of_dated_patches_gives_one_timeline(load):
    said, runs = load
    store = new_store()
    store.pin_object(row("tea", 2000))
    for run in runs:
        store.pin_graph([row(None, year, **values) for year, values in run], patch=True)
    expected = {"drink": "tea"}
    for year in range(2000, 2011):
        expected = {k: v for k, v in (expected | said.get(year, {})).items() if v}
        assert store.get("Person/dana", valid_at=f"{year}-06-01").properties == expected
    for run in runs:
        again = store.pin_graph([row(None, year, **values) for year, values in run], patch=True)
        assert again.commit is None


def test_a_confirmation_falls_when_a_correction_covers_it(store):
    for record in row("tea", 2000), row("tea", 2005), row("milk", 2003, 2008), row("juice", 2004):
        store.pin_object(record)
    assert timeline(store)[2] == ("juice", 2004, 2008)


@pytest.mark.parametrize("is_one_run", [True, False])
@pytest.mark.parametrize(
    "last_day", ["9999-12-31", "9999-12-31T23:59:59-08:00", "9999-12-31 00:00"]
)
def test_an_end_on_the_last_day_is_no_end(store, is_one_run, last_day):
    records = [row("New", "2024-06-01", last_day), row("Old", "2024-01-01", last_day)]
    for run in [records] if is_one_run else [[record] for record in records]:
        store.pin_graph(run)
    assert timeline(store) == [("Old", 2024, "2024-06-01"), ("New", "2024-06-01", None)]


def test_a_start_on_the_first_day_makes_a_correction_always_true(store):
    store.pin_object(row("tee"))
    store.pin_object(row("tea", "0001-01-01"))
    assert timeline(store) == [("tea", None, None)]


@pytest.mark.parametrize(
    ("stored", "record", "problem"),
    [
        (row("tea", 2025, 2026), row("tea", 2025), "it ended at 2026-01-01T00:00:00Z"),
        (row("tea", 2020, 2027), row("tea", 2021, 2027), "it starts earlier than this record says"),
        (row("tea", 2020), row("tea", 2021), "it starts earlier than this record says"),
    ],
)
def test_pin_says_where_the_store_differs_from_the_record(store, stored, record, problem):
    store.pin_object(stored)
    for _ in range(2):
        example, summary = store.pin_graph([record]).warnings
        assert str(example).startswith(f"record 1: person/dana: {problem}")
        assert "1 element" in summary.message
        assert "`sync`" in summary.hint


def test_a_history_file_that_is_run_again_gets_no_warning(store):
    rows = [row("tea", 2000), row("tea", 2002), row("milk", 2004, 2006), row("milk", 2008, 2009)]
    for _ in range(2):
        assert store.pin_graph(rows).warnings == ()


def test_a_run_that_removes_values_counts_the_elements_and_names_patch(store):
    store.pin_graph([row("tea", id=n) for n in range(8)])
    *examples, summary = store.pin_graph([row(None, id=n, email="e") for n in range(7)]).warnings
    assert str(examples[0]) == "record 1: person/0: it loses its drink."
    assert "removes values from 7 elements" in summary.message
    assert "--patch" in summary.hint


def test_an_id_with_other_participants_is_a_second_relator_and_means_the_one_present(store):
    store.pin_graph([row("tea"), row("tea", id="lee"), {"type": "Club", "id": "c"}])
    assert store.pin_graph([seat("dana", 2000, 2010)]).warnings == ()
    assert codes(store.pin_graph([seat("lee", 2010)])) == {"second-relator"}

    def holder(**options):
        return store.get("Seat/1", **options).roles[1].participant.rpartition("/")[2]

    assert (holder(), holder(valid_at="2005-01-01")) == ("lee", "dana")
    with pytest.raises(ontopin.InputError, match="Write the IRI"):
        holder(valid_at="1990-01-01")
    store.pin_graph([{"type": "Seat", "id": "1", "properties": {"row": 3}}], patch=True)
    store.pin_graph([{"operation": "end", "reference": "Seat/1", "at": "2005-01-01"}])
    assert store.get("Seat/1").properties == {"row": 3}
    assert store.get("Seat/1", valid_at="2004-01-01").believed_to == day("2005-01-01")


def test_ends_and_retractions_share_a_commit_with_other_records(drinks):
    drinks.pin_graph([row("tea"), row("tea", id="lee")])
    records = [
        {"operation": "end", "reference": "Person/kim", "at": "2024-01-01"},
        {"operation": "end", "reference": "Person/dana", "at": "2024-01-01"},
        {"operation": "retract", "reference": "Person/lee"},
        row("milk", id="kim"),
    ]
    result = drinks.pin_graph(records)
    assert (result.created, result.updated, result.commit, result.warnings) == (1, 2, 2, ())
    assert [timeline(drinks, f"Person/{id}") for id in ("dana", "lee", "kim")] == [
        [("tea", None, 2024)],
        [],
        [("milk", None, 2024)],
    ]
    again = drinks.pin_graph(records)
    assert (again.unchanged, again.commit, again.warnings) == (3, None, ())


@pytest.mark.parametrize(
    ("record", "problem"),
    [
        ({"operation": "delete", "reference": "Person/dana"}, 'no operation "delete"'),
        ({"operation": "end", "reference": "Person/dana"}, 'needs "at"'),
        ({"operation": "end", "reference": "Person/dana", "at": "9999-12-31"}, "no end"),
        ({"operation": "end", "at": "2024-01-01"}, 'needs a "reference"'),
        ({"operation": "retract", "reference": "Person/dana", "at": "2024-01-01"}, 'takes no "at"'),
        ({"operation": "retract", "reference": "Person/nobody"}, "neither pinned nor in this run"),
    ],
)
def test_a_faulty_operation_is_refused(store, record, problem):
    store.pin_object(row("tea"))
    with pytest.raises(ontopin.RefusedError, match=problem):
        store.pin_graph([record])


def test_an_end_that_changes_nothing_says_why_and_revert_mends_it(store):
    store.pin_object(row("tea", 2020))
    store.end("Person/dana", "2023-08-03")
    (warning,) = store.end("Person/dana", "2023-09-01").warnings
    assert "had already ended at 2023-08-03" in warning.message
    assert "`ontopin revert 2`" in warning.hint
    store.revert(2)
    store.end("Person/dana", "2023-09-01")
    assert timeline(store) == [("tea", 2020, "2023-09-01")]


END = {"operation": "end", "reference": "Person/dana", "at": "2022-01-01"}


@pytest.mark.parametrize(
    "runs",
    [
        [[row("tea", 2020)], [END], [row("tea", 2024)]],
        [[row("tea", 2020)], [row("tea", 2024)], [END]],
        [[row("tea", 2024)], [row("tea", 2020)], [END]],
        [[row("tea", 2020), row("tea", 2024), END]],
        [[row("tea", 2020)], [row("tea", 2024), END]],
        [[row("tea", 2020), row("tea", 2024)], [row("tea", None, 2022)]],
    ],
)
def test_a_later_record_outlasts_an_end_in_any_order(store, runs):
    for run in runs:
        store.pin_graph(run)
    assert timeline(store) == [("tea", 2020, 2022), ("tea", 2024, None)]
    assert [store.pin_graph(run).commit for run in runs] == [None] * len(runs)
    assert codes(store.end("Person/dana", "2022-01-01")) == {"holds-again"}
    store.end("Person/dana", "2024-01-01")
    assert timeline(store) == [("tea", 2020, 2022)]


def test_a_table_removes_a_value_by_an_empty_cell_but_not_by_lacking_its_column(store, tmp_path):
    def pin(text, **options):
        (tmp_path / "people.csv").write_text(text)
        store.pin(tmp_path / "people.csv", type="Person", **options)
        return store.get("Person/dana").properties

    pin("id,drink,email,phone\ndana,tea,e,p\n")
    with pytest.raises(ontopin.RefusedError, match=r":2: .*its email, for which.*--no-patch"):
        pin("id,drink,phone\ndana,milk,\n")
    assert pin("id,drink\ndana,milk\n", patch=True) == {"drink": "milk", "email": "e", "phone": "p"}
    assert pin("id,Drink,Email,Phone\ndana,milk,e,\n") == {"drink": "milk", "email": "e"}
    assert pin("id,drink\ndana,milk\n", patch=False) == {"drink": "milk"}
    assert pin("id,drink\ndana,tea\n") == {"drink": "tea"}


def test_an_extract_that_drops_a_value_gets_no_warning(store):
    store.sync("hr", [row("tea", email="e")], as_of="2020-01-01")
    result = store.sync("hr", [row("tea")], as_of="2021-01-01")
    assert (result.warnings, store.get("Person/dana").properties) == ((), {"drink": "tea"})


def test_an_element_that_was_read_can_be_pinned_back(store):
    store.pin_graph(
        [row("tea"), row("milk", 2020, 2022), {"type": "Club", "id": "c"}, seat("dana")]
    )
    read = [*store.timeline("Person/dana"), store.get("Club/c"), store.get("Seat/1")]
    dumps = [element.model_dump(mode="json") for element in read]
    for records in read, dumps:
        assert store.pin_graph(records).commit is None
        other = new_store()
        other.pin_graph(records)
        assert timeline(other) == timeline(store)
        assert other.get("Seat/1").content_hash == store.get("Seat/1").content_hash

    edited = read[0].to_record()
    edited["properties"]["drink"] = "coffee"
    store.pin_object(edited)
    assert timeline(store) == [("coffee", None, 2020), ("milk", 2020, 2022), ("tea", 2022, None)]
    with pytest.raises(ontopin.RefusedError, match="it was edited"):
        store.pin_graph([dumps[0] | {"canonical_payload": "{}"}])


FLIES = """
@prefix time: <http://www.w3.org/2006/time#> .
:Fly a gufo:Kind ; rdfs:subClassOf gufo:Object .
"""


def test_what_begins_and_ends_on_one_date_existed_on_that_day():
    points = {
        "gufo:hasBeginPointInXSDDate": "2024-05-01",
        "gufo:hasEndPointInXSDDate": "2024-05-01",
    }
    fly = ontopin.PinStore(catalog_from(FLIES)).pin_object(
        {"type": "Fly", "id": "f", "properties": points}
    )
    assert (fly.valid_from, fly.valid_to) == (day("2024-05-01"), day("2024-05-02"))


def test_a_time_instant_is_a_begin_or_end_point_whether_it_is_blank_or_named(tmp_path):
    file = tmp_path / "fly.ttl"
    file.write_text(
        f"""{PREFIXES} @prefix time: <http://www.w3.org/2006/time#> .
        :f a :Fly ; gufo:hasEndPoint :death ;
            gufo:hasBeginPoint [ a time:Instant ; time:inXSDDate "2024-05-01"^^xsd:date ] .
        :death a time:Instant ; time:inXSDDateTimeStamp "2024-05-03T00:00:00Z"^^xsd:dateTimeStamp .
        :g a :Fly ; gufo:hasBeginPoint :unknown ."""
    )
    store = ontopin.PinStore(catalog_from(FLIES))
    with pytest.raises(ontopin.RefusedError, match="give the record a valid_from: 0001-01-01"):
        store.pin(file)
    file.write_text(file.read_text() + ' :g pin:validFrom "0001-01-01" .')
    result = store.pin(file)
    (fly,) = store.history("https://example.org/test#f")
    assert (result.created, fly.valid_from, fly.valid_to) == (
        2,
        day("2024-05-01"),
        day("2024-05-03"),
    )
    assert store.pin_graph(store.snapshot(all_time=True)).unchanged == 2
