"""Rows that a temporal table replaced at the moment when it wrote them."""

import json

import pytest

import ontopin
from support import organization, person
from support.tables import intervals, item_store, payloads, saved

HEADER = "id,count,valid_from,valid_to\n"
HISTORY = ["a,1,2023-01-01,2023-05-30\n", "a,2,2023-05-30,2023-05-30\n", "a,3,2023-05-30,\n"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("rows", [HISTORY, HISTORY[::-1]])
def test_the_row_is_skipped_and_counted_wherever_its_neighbour_is(rows):
    store = item_store()
    result = store.pin(saved(HEADER + "".join(rows)), type="Item")
    assert (result.created, result.skipped, result.rejected, result.warnings) == (1, 1, 0, ())
    assert intervals(store, "a") == [("2023-01-01", "2023-05-30"), ("2023-05-30", None)]
    assert payloads(store) == {"a": {"count": 3}}
    assert store.pin("a.csv", type="Item") == ontopin.PinResult(unchanged=1, skipped=1)


@pytest.mark.parametrize("other", [HISTORY[0], HISTORY[1], "b,3,2023-05-30,\n"])
def test_without_a_neighbour_that_starts_then_it_is_refused_with_the_hint(other):
    with pytest.raises(ontopin.RefusedError, match=r"a\.csv:2: .*--inclusive-end"):
        item_store().pin(saved(HEADER + HISTORY[1] + other), type="Item")


def test_with_inclusive_ends_it_is_the_row_that_ends_the_day_before_it_starts():
    rows = "a,2,2023-05-30,2023-05-29\na,3,2023-05-30,\n"
    assert item_store().pin(saved(HEADER + rows), type="Item", inclusive_end=True).skipped == 1


def test_a_relators_neighbour_has_its_id_and_may_have_other_participants(memory_store):
    memory_store.pin_graph([person(), organization("a"), organization("b")])
    jobs = "id,employee,employer,valid_from,valid_to\n"
    jobs += "7,dana,a,2020-01-01,2020-01-01\n7,dana,b,2020-01-01,\n"
    result = memory_store.pin(saved(jobs), type="Employment")
    assert (result.created, result.skipped) == (1, 1)


@pytest.mark.parametrize("rejects", [None, "r.jsonl"])
def test_in_a_sync_it_is_no_rejection_and_leavers_still_end(rejects):
    store = item_store(stock={"type": "Item"})
    store.sync("stock", saved(HEADER + HISTORY[0] + "b,1,,\nc,1,,\n"), as_of="2023-02-01")
    extract = saved(HEADER + "".join(HISTORY) + "b,1,,\n")
    result = store.sync("stock", extract, as_of="2023-06-01", rejects=rejects)
    assert (result.skipped, result.rejected, result.ended) == (1, 0, 1)
    assert payloads(store) == {"a": {"count": 3}, "b": {"count": 1}}


@pytest.mark.parametrize("verb", [["pin"], ["sync", "stock"]])
def test_the_command_line_shows_the_count(cli, monkeypatch, verb):
    monkeypatch.setattr("ontopin.adapters.cli.pinning.open_store", lambda _: item_store())
    command = *verb, saved(HEADER + "".join(HISTORY)), "--type", "Item"
    assert "; records: 1 skipped as zero-length;" in cli(*command).stdout
    assert json.loads(cli(*command, "--json").stdout)["skipped"] == 1
