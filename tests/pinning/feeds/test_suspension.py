"""What `sync --cascade` ends is back wherever all that it depends on is back."""

import random

import pytest

import ontopin
from support import Clock, catalog_from
from support.drinks import MODEL, date_of, merged, row, seat, timeline
from support.speed import examples

CLUB = {"type": "Club", "id": "c"}
STAIN = {"type": "Stain", "id": "s", "valid_from": "2020-01-01"}
ASPECTS = """
:Stain a gufo:Kind ; rdfs:subClassOf gufo:IntrinsicMode .
:on rdfs:subPropertyOf gufo:inheresIn ; rdfs:domain :Stain ; rdfs:range :Seat .
"""
DEPENDENTS = "Seat/pinned", "Seat/synced", "Stain/s"


def sync(store, feed, year, *rows, **options):
    return store.sync(feed, rows, as_of=date_of(year), **{"max_ended": 1} | options)


def seated():
    """Dana has a seat that was pinned, with a stain on it, and one that a feed gives."""
    store = ontopin.PinStore(catalog_from(MODEL + ASPECTS), clock=Clock(), agent="tester")
    sync(store, "clubs", 2020, CLUB)
    sync(store, "people", 2020, row("oak"))
    store.pin_object(seat("dana", 2020, id="pinned"))
    store.pin_object(STAIN | {"properties": {"on": store.get("Seat/pinned").ontology_iri}})
    sync(store, "seats", 2020, seat("dana", id="synced"))
    return store


def lives(store):
    """The one timeline that all the dependents must have."""
    found = [merged(("", *each[1:]) for each in timeline(store, name)) for name in DEPENDENTS]
    assert found[0] == found[1] == found[2]
    return [each[1:] for each in found[0]]


@pytest.fixture
def store():
    return seated()


def test_sync_ends_the_dependents_of_its_leavers_with_cascade(store):
    with pytest.raises(ontopin.RefusedError, match="--cascade"):
        sync(store, "people", 2021)
    result = sync(store, "people", 2021, cascade=True)
    assert [each.name for each in result.dependents if each.name.startswith("stain")] == ["stain/s"]
    assert (result.ended, lives(store)) == (4, [(2020, 2021)])
    assert sync(store, "seats", 2022, seat("dana", id="synced")).updated == 0
    assert [*store.validate(), *store.conflicts()] == []


@pytest.mark.parametrize(
    "undo",
    [
        lambda store, commit: store.revert(commit),
        lambda store, _: sync(store, "people", 2021, row("oak")),
        lambda store, _: sync(store, "others", 2019, row("oak")),
    ],
    ids=["revert", "replacement", "second feed"],
)
def test_the_dependents_never_left_if_their_cause_never_did(store, undo):
    undone = undo(store, sync(store, "people", 2021, cascade=True).commit)
    assert lives(store) == [(2020, None)]
    store.revert(undone.commit)
    assert lives(store) == [(2020, 2021)]
    sync(store, "people", 2023, row("oak"))
    assert lives(store) == [(2020, 2021), (2023, None)]


def test_the_dependents_come_back_when_the_feed_that_ended_their_cause_is_withdrawn():
    store = ontopin.PinStore(catalog_from(MODEL), clock=Clock(), agent="tester")
    store.pin_graph([CLUB, row("oak", 2010), seat("dana", 2010)])
    sync(store, "people", 2020, row("oak"))
    sync(store, "people", 2021, cascade=True)
    store.revert(feed="people")
    assert timeline(store, "Seat/1") == [("", 2010, None)]


def test_an_end_by_hand_holds_when_the_cause_is_back(store):
    sync(store, "people", 2021, cascade=True)
    for name in DEPENDENTS:
        store.end(name, "2022-01-01")
    sync(store, "people", 2023, row("oak"))
    assert lives(store) == [(2020, 2021)]
    sync(store, "people", 2021, row("oak"))
    assert lives(store) == [(2020, 2022)]


@pytest.mark.parametrize("moved", ["Club", "Stain"])
def test_the_dependents_come_back_under_the_ids_that_a_migration_gave_them(store, tmp_path, moved):
    sync(store, "people", 2021, cascade=True)
    (script := tmp_path / "move.py").write_text(
        f"def migrate(record):\n    if record['type'] == '{moved}':\n        record['id'] += '2'"
    )
    store.migrate(script)
    sync(store, "people", 2023, row("oak"))
    dependents = *store.snapshot("Seat"), *store.snapshot("Stain")
    found = [timeline(store, each.ontology_iri) for each in dependents]
    assert [[each[1:] for each in life] for life in found] == [[(2020, 2021), (2023, None)]] * 3
    assert list(store.validate()) == []


def test_a_rejected_row_brings_nothing_back(store):
    sync(store, "people", 2021, cascade=True)
    result = sync(store, "people", 2022, row("far too long"), on_reject=lambda _: None)
    assert (result.rejected, lives(store)) == (1, [(2020, 2021)])


@pytest.mark.parametrize("seed", range(examples(8)))
def test_in_any_order_the_dependents_hold_just_where_both_their_causes_do(seed):
    chance, store = random.Random(seed), seated()
    rows, years = {"people": row("oak"), "clubs": CLUB}, range(2020, 2026)
    has_row = {(feed, 2020): True for feed in rows}
    for _ in range(12):
        feed, year, is_listed = chance.choice([*rows]), chance.choice(years[1:]), chance.random()
        has_row[feed, year] = is_listed < 0.6
        sync(store, feed, year, *[rows[feed]] * has_row[feed, year], cascade=True)
        wanted = [
            year
            for year in years
            if all(has_row[max(k for k in has_row if k[0] == f and k[1] <= year)] for f in rows)
        ]
        held = [y for y in years for start, end in lives(store) if start <= y < (end or 9999)]
        assert held == wanted
    assert store.verify().problems == ()
