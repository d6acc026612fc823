"""Files whose `valid_to` is the last day or moment on which a row holds."""

import pytest

import ontopin
from support import organization, person
from support.tables import codes, intervals, item_store, saved

ROWS = "id,count,valid_from,valid_to\na,1,2023-01-01,2023-05-29\na,2,2023-05-30,9999-12-31\n"


@pytest.fixture
def pin(tmp_path):
    def pin(content, **options):
        store = item_store()
        return store, store.pin(saved(content, tmp_path / "a.csv"), type="Item", **options)

    return pin


def test_rows_meet_with_the_option_and_are_refused_until_it_is_settled(pin):
    store, result = pin(ROWS, inclusive_end=True)
    assert intervals(store, "a") == [("2023-01-01", "2023-05-30"), ("2023-05-30", None)]
    assert codes(result) == []
    with pytest.raises(ontopin.RefusedError) as refused:
        pin(ROWS, on_reject=print)
    assert [(fault.line, fault.code) for fault in refused.value.faults] == [(2, "inclusive-end")]
    store, _ = pin(ROWS, inclusive_end=False)
    assert intervals(store, "a") == [("2023-01-01", "2023-05-29"), ("2023-05-30", None)]
    assert codes(pin(ROWS.replace("05-29", "05-30"))[1]) == []


def test_the_option_is_questioned_where_rows_met_without_it(memory_store, tmp_path):
    memory_store.pin_graph([person(), organization("a"), organization("b")])
    jobs = "employee,employer,valid_from,valid_to\ndana,a,2020-01-01,2021-01-01\ndana,b,2021-01-01,"
    file = saved(jobs, tmp_path / "a.csv")
    assert "exclusive-end" in codes(memory_store.pin(file, type="Employment", inclusive_end=True))


def test_one_persons_successive_relators_are_questioned_too(memory_store, tmp_path):
    memory_store.pin_graph(
        each | {"valid_from": "2000-01-01"}
        for each in (person(), organization("a"), organization("b"))
    )
    jobs = "employee,employer,valid_from,valid_to\ndana,a,2020-01-01,2020-12-31\ndana,b,2021-01-01,"
    with pytest.raises(ontopin.RefusedError, match="--no-inclusive-end"):
        memory_store.pin(saved(jobs, tmp_path / "a.csv"), type="Employment")


def test_a_successor_is_found_far_down_the_file(pin, monkeypatch):
    monkeypatch.setattr("ontopin.pinning.intake.gaps._MOST_WATCHED", 8)
    header, first, second = ROWS.splitlines(keepends=True)
    others = "".join(f"other{n},1,2023-02-01,\n" for n in range(20))
    with pytest.raises(ontopin.RefusedError, match="--inclusive-end"):
        pin(header + first + others + second)


def test_a_chance_gap_among_rows_that_meet_is_no_reason_to_refuse(pin):
    meeting = "".join(f"{n},1,2023-01-01,2023-02-01\n{n},2,2023-02-01,\n" for n in "xy")
    assert pin(ROWS + meeting)[1].created == 3


@pytest.mark.parametrize(
    ("start", "last", "zone", "end"),
    [
        ("2023-05-29", "2023-05-29", None, "2023-05-30"),
        ("2023-01-01", "2023-03-26", "Europe/London", "2023-03-27"),
        ("2023-01-01 00:00", "2023-03-26 00:00", "Europe/Paris", "2023-03-26T22:00:00"),
        ("2023-01-01", "2023-05-29T00:00:00+02:00", None, "2023-05-29T22:00:00"),
        ("2023-01-01", "2023-05-29 23:59:59", "UTC", "2023-05-30"),
        ("2023-01-01", "2023-05-29 23:59:59.997", "UTC", "2023-05-30"),
        ("2023-01-01 09:30", "2023-05-29 00:00:00", "UTC", "2023-05-29T00:00:01"),
        ("2023-01-01", "9999-12-31 23:59:59", "America/Denver", None),
        ("-infinity", "infinity", None, None),
    ],
)
def test_an_inclusive_end_takes_in_its_day_or_its_second(pin, start, last, zone, end):
    store, _ = pin(f"id,valid_from,valid_to\na,{start},{last}\n", inclusive_end=True, timezone=zone)
    assert [found for _, found in intervals(store, "a")] == [end]


def test_a_row_of_one_day_names_the_option(pin):
    with pytest.raises(ontopin.RefusedError, match="--inclusive-end"):
        pin("id,valid_from,valid_to\na,2023-05-29,2023-05-29\n")
