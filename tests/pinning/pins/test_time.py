"""Valid time and transaction time, by example and against a brute-force model."""

import json
from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from support import STAFF, Clock, catalog_from, day, person, refusal, staff_catalog
from support.speed import examples

CASES = json.loads((STAFF / "time-cases.json").read_text())["cases"]


def row(name, valid_from=None, valid_to=None):
    return person(name=name, valid_from=valid_from, valid_to=valid_to)


def timeline(store, **options):
    stretches = store.timeline("Person/dana", **options)
    return [(s.properties["name"], s.believed_from, s.believed_to) for s in stretches]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_time_case(store, case):
    for run in case["runs"]:
        store.pin_graph([row(*cells) for cells in run])
    now = list(store.log())[-1].recorded_at
    expected = [
        (name, *(now if t == "now" else day(t) for t in times)) for name, *times in case["timeline"]
    ]
    assert timeline(store) == expected
    assert len(store.history("Person/dana")) == case["entries"]


@pytest.mark.parametrize(
    "step", [timedelta(0), timedelta(minutes=-1)], ids=["stands still", "goes back"]
)
def test_history_is_ordered_whatever_the_clock_does(store, clock, step):
    for name in "ABC":
        store.pin_object(row(name))
        clock.now += step
    history = store.history("Person/dana")
    assert [version.properties["name"] for version in history] == list("ABC")
    assert all(a.recorded_at < b.recorded_at for a, b in pairwise(history))
    assert store.get("Person/dana").properties["name"] == "C"


def test_one_commit_under_a_wrong_clock_does_not_move_now(store, clock, caplog):
    store.pin_graph([row("A", "2020-01-01"), row("Later", "2050-01-01")])
    today, clock.now = clock.now, day("2099-01-01")
    store.pin_object(person("lee"))
    clock.now = today + timedelta(days=1)

    assert store.get("Person/dana").properties["name"] == "A"
    assert {e.properties["name"] for e in store.snapshot()} == {"A", "Dana"}
    assert "commit 2 is dated 2099-01-01" in caplog.text
    result = store.pin_graph([row("B")])
    assert [warning.code for warning in result.warnings] == ["clock"]
    assert timeline(store)[1] == ("B", clock.now, day("2050-01-01"))
    assert store.get("Person/dana").recorded_at > day("2099-01-01")


def test_an_undated_write_is_refused_if_a_wrong_clock_would_let_an_older_one_win(store, clock):
    store.pin_object(row("A", "2020-01-01"))
    clock.advance(hours=2)
    store.pin_object(row("B"))
    store.sync("hr", [person("lee", "Lee")])
    clock.advance(hours=-1)
    with pytest.raises(ontopin.RefusedError, match="Set the clock right"):
        store.pin_object(row("C"))
    with pytest.raises(ontopin.InputError, match="Set the clock right"):
        store.sync("hr", [person("lee", "Leigh")])
    store.pin_graph([row("Earlier", "2019-01-01")])
    store.sync("hr", [person("lee", "L")], as_of="2020-01-01")
    clock.advance(hours=2)
    store.pin_object(row("C"))
    store.sync("hr", [person("lee", "Leigh")])
    assert {e.properties["name"] for e in store.snapshot()} == {"C", "Leigh"}


def test_a_read_as_known_earlier_shows_nothing_later(store, clock):
    store.pin_object(row("A", "2020-01-01"))
    between = clock.now + timedelta(hours=1)
    clock.advance(days=1)
    store.pin_object(row("B", "2020-01-01"))
    for known_at in 1, "1", between, between.isoformat():
        earlier = store.get("Person/dana", known_at=known_at)
        assert (earlier.properties["name"], earlier.superseded_at) == ("A", None)
    assert store.history("Person/dana")[0].superseded_at == clock.now


def test_a_scheduled_change_comes_due(memory_store, clock):
    memory_store.pin_graph([row("A", "2020-01-01"), row("B", "2026-06-01")])
    assert memory_store.get_live("Person/dana").properties["name"] == "A"
    clock.advance(days=365)
    assert memory_store.get_live("Person/dana").properties["name"] == "B"


def test_the_iri_of_a_version_gets_that_version(memory_store):
    first = memory_store.pin_object(row("A", "2020-01-01"))
    memory_store.pin_object(row("B", "2020-01-01"))
    assert memory_store.get(first.iri).content_hash == first.content_hash


def test_end_stops_it_at_a_time(store):
    store.pin_object(row("A", "2020-01-01"))
    assert store.end("Person/dana", "2024-01-01").updated == 1
    assert store.end("Person/dana", "2024-01-01").commit is None
    assert timeline(store) == [("A", day("2020-01-01"), day("2024-01-01"))]
    assert store.get_live("Person/dana") is None
    with pytest.raises(ontopin.NotFoundError, match="ended at 2024-01-01"):
        store.get("Person/dana", valid_at="2024-01-01")


def test_end_leaves_a_later_change_and_says_so(memory_store):
    memory_store.pin_graph([row("A", "2020-01-01"), row("B", "2023-01-01")])
    (warning,) = memory_store.end("Person/dana", "2022-01-01").warnings
    assert "holds again from 2023-01-01" in warning.message
    assert [name for name, *_ in timeline(memory_store)] == ["A", "B"]


def test_what_has_not_begun_cannot_end(memory_store):
    memory_store.pin_object(row("A", "2020-01-01"))
    with pytest.raises(ontopin.RefusedError, match="retract it"):
        memory_store.end("Person/dana", "2020-01-01")


def test_an_undated_record_cannot_reopen_what_ended(memory_store):
    memory_store.pin_object(row("A", "2020-01-01", "2024-01-01"))
    assert "ended at 2024-01-01" in refusal(memory_store, row("A"))


def test_retract_withdraws_all_valid_time_until_revived(store):
    store.pin_object(row("A", "2020-01-01"))
    store.retract("Person/dana")
    assert store.retract("Person/dana").unchanged == 1
    assert timeline(store) == []
    assert timeline(store, known_at=1) == [("A", day("2020-01-01"), None)]
    assert "--revive" in refusal(store, row("A", "2020-01-01"))
    store.pin_object(row("B", "2021-01-01"), revive=True)
    assert timeline(store) == [("B", day("2021-01-01"), None)]


@pytest.mark.parametrize(
    "rows",
    [
        [("A", "2020-01-01"), ("B", "2020-01-01")],
        [("A",), ("B",)],
        [("A", "2020-01-01", "2022-01-01"), ("B", "2021-01-01")],
        [("A", None, "2022-01-01"), ("B", "2021-01-01")],
    ],
)
def test_records_that_disagree_about_a_time_are_refused_with_their_places(memory_store, rows):
    assert "See record 1, record 2." in refusal(memory_store, *(row(*cells) for cells in rows))


def test_valid_to_alone_must_repeat_the_content(memory_store):
    memory_store.pin_object(row("A", "2020-01-01"))
    assert "Add a valid_from" in refusal(memory_store, row("B", None, "2024-01-01"))


def test_an_empty_interval_is_refused(memory_store):
    assert "is empty" in refusal(memory_store, row("A", "2020-01-01", "2020-01-01"))


def test_a_history_file_whose_first_row_is_undated_can_be_run_again(memory_store):
    rows = [row("A"), row("B", "2023-01-01")]
    memory_store.pin_graph(rows)
    assert memory_store.pin_graph(rows).commit is None


@pytest.mark.parametrize(
    ("type", "valid_to"), [("Thing", day("2021-01-01")), ("Fair", None), ("Crisis", None)]
)
def test_gufo_begin_and_end_points_set_valid_time(type, valid_to):
    model = """:Thing a gufo:Kind . :Fair rdfs:subClassOf gufo:Event .
        :Crisis rdfs:subClassOf gufo:Situation ."""
    points = {
        "gufo:hasBeginPointInXSDDate": "2020-01-01",
        "hasEndPointInXSDDateTimeStamp": "2021-01-01T01:00:00+01:00",
    }
    pinned = ontopin.PinStore(catalog_from(model)).pin_object(
        {"type": type, "id": "x", "properties": points}
    )
    assert (pinned.valid_from, pinned.valid_to) == (day("2020-01-01"), valid_to)
    assert pinned.properties["has_end_point_in_xsd_date_time_stamp"] == "2021-01-01T00:00:00Z"


YEARS = 8


class Model:
    """The rules again, the slow way: a cell for each year holds the entry that is believed."""

    def __init__(self):
        self.cells = [None] * (YEARS + 1)
        self.confirmed = {}
        self.states = [self.names()]

    def names(self):
        return [cell and cell["name"] for cell in self.cells]

    def run_end(self, year):
        same = (
            later for later in range(year, YEARS + 1) if self.cells[later] is not self.cells[year]
        )
        return next(same, YEARS + 1)

    def stop(self, year, first=1):
        return min([self.run_end(year), *(c for c in self.confirmed if c >= year + first)])

    def lay(self, start, end, entry):
        self.cells[start:end] = [entry] * (end - start)
        self.confirmed = {c: kind for c, kind in self.confirmed.items() if not start <= c < end}

    def pin(self, rows):
        writes = []
        for name, start, end in rows:
            writes.append((start, end or self.stop(start), {"name": name, "start": start}, not end))
            entry = self.cells[start]
            is_a_rows_start = entry and (entry["start"] == start or self.confirmed.get(start))
            if end and is_a_rows_start and self.cells[end] is entry:
                writes.append((end, self.stop(end, first=0), None, False))
        asserted = {year for start, end, entry, _ in writes if entry for year in range(start, end)}
        writes.sort(key=lambda write: (write[0], bool(write[2])))
        for index, (start, end, entry, is_open) in enumerate(writes):
            is_needed = entry or not asserted.issuperset(range(start, end))
            if is_needed and set(self.names()[start:end]) - {entry and entry["name"]}:
                self.lay(start, end, entry)
                rest = [w for w in writes[index + 1 :] if w[0] <= end]
                is_last = (
                    all(w[1] == end and w[2] and w[2]["name"] == entry["name"] for w in rest)
                    if is_open
                    else False
                )
                if is_last and end <= YEARS and self.names()[end] == entry["name"]:
                    joined = self.run_end(end)
                    self.cells[end:joined] = [entry] * (joined - end)
                    self.confirmed.setdefault(end, True)
        for _, start, end in rows:
            if start and self.cells[start] is self.cells[start - 1]:
                self.confirmed.setdefault(start, not end)

    def end(self, year):
        self.lay(year, self.stop(year), None)


@st.composite
def runs(draw):
    starts = sorted(draw(st.sets(st.integers(0, YEARS - 1), min_size=1, max_size=3)))
    rows = [
        (draw(st.sampled_from("AB")), start, draw(st.none() | st.integers(start + 1, limit)))
        for start, limit in pairwise([*starts, YEARS])
    ]
    return draw(st.permutations(rows))


def year(number):
    return None if number is None else day(f"{2000 + number}-01-01")


def names(store, known_at=None):
    found = (
        store.snapshot(valid_at=year(number), known_at=known_at) for number in range(YEARS + 1)
    )
    return [next((element.properties["name"] for element in snapshot), None) for snapshot in found]


@settings(max_examples=examples(200))
@given(st.lists(runs() | st.integers(1, YEARS), min_size=1, max_size=6))
def test_the_store_agrees_with_a_brute_force_model(steps):
    store, model = ontopin.PinStore(staff_catalog(), clock=Clock()), Model()
    for step in steps:
        if isinstance(step, list):
            records = [row(name, year(start), year(end)) for name, start, end in step]
            result = store.pin_graph(records)
            model.pin(step)
            assert store.pin_graph(records).commit is None, "running it again writes nothing"
        elif any(model.cells[:step]):
            result = store.end("Person/dana", year(step))
            model.end(step)
        else:
            continue
        assert (not result.unchanged) == (model.names() != model.states[-1])
        model.states += [model.names()] * (result.commit is not None)
    assert [names(store, commit) for commit in range(len(model.states))] == model.states

    history = store.get_history("Person/dana")
    for index, version in enumerate(history):
        overlapping = (
            later.recorded_at
            for later in history[index + 1 :]
            if later.valid_from < (version.valid_to or year(99))
            and version.valid_from < (later.valid_to or year(99))
        )
        assert version.superseded_at == next(overlapping, None)


@settings(max_examples=examples(200))
@given(st.lists(st.tuples(runs(), st.sampled_from([None, "A", "B"]), st.booleans()), max_size=3))
def test_any_run_that_is_repeated_writes_nothing(steps):
    store = ontopin.PinStore(staff_catalog(), clock=Clock())
    for rows, undated, has_end in steps:
        records = [row(name, year(start), year(end)) for name, start, end in rows]
        first_start = min(record["valid_from"] for record in records)
        records += [row(undated, None, first_start if has_end else None)] * bool(undated)
        try:
            store.pin_graph(records)
        except ontopin.RefusedError:
            continue
        assert store.pin_graph(records, on_reject=bool).commit is None
