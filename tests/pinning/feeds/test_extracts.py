"""`sync`: whole extracts of a feed, beside other feeds and writers."""

import pytest

import ontopin
from support import catalog_from
from support.drinks import codes, date_of, merged, new_store, row, seat, timeline
from support.runs import after_commits, cut_short_in_format_2, rival

STAYERS = [row("water", id=f"stayer{n}") for n in range(3)]


def sync(store, year, *rows, feed="hr", **options):
    return store.sync(feed, [*STAYERS, *rows], as_of=date_of(year), **options)


@pytest.fixture
def drinks(new_backend):
    with new_store(new_backend()) as store:
        yield store


@pytest.fixture
def store():
    return new_store()


def test_an_undated_row_ends_when_it_leaves_and_begins_again_when_it_returns(drinks):
    results = [sync(drinks, 2020, row("tea")), sync(drinks, 2021), sync(drinks, 2022, row("tea"))]
    assert [(r.created, r.updated, r.unchanged, r.ended, r.commit) for r in results] == [
        (4, 0, 0, 0, 1),
        (0, 0, 3, 1, 2),
        (0, 1, 3, 0, 3),
    ]
    assert timeline(drinks) == [("tea", 2020, 2021), ("tea", 2022, None)]
    assert drinks.verify().ok


@pytest.mark.parametrize(
    ("extracts", "expected"),
    [
        ([[row("tea", 2010)], [], [row("tea", 2010)]], [("tea", 2010, None)]),
        ([[row("tea", 2010)], []], [("tea", 2010, 2021)]),
        ([[row("tea", 2015, 2016)], [row("tea", 2015)]], [("tea", 2015, None)]),
        ([[row("tea", 2015, 2027)], [row("tea", 2016, 2027)]], [("tea", 2016, 2027)]),
        ([[row("tea", 2010), row("milk", 2012)], [row("milk", 2012)]], [("milk", 2012, None)]),
        ([[row("tea", 2010, 2012)], []], [("tea", 2010, 2012)]),
    ],
)
def test_dated_rows_are_the_whole_timeline(store, extracts, expected):
    for year, rows in enumerate(extracts, 2020):
        assert sync(store, year, *rows).warnings == ()
    assert timeline(store) == expected


def test_an_unchanged_extract_is_seen_once_in_constant_space(drinks):
    sync(drinks, 2020, row("tea"))
    assert sync(drinks, 2021, row("tea")).commit == 2
    assert sync(drinks, 2021, row("tea")).commit is None
    seen = list(drinks.log())[-1]
    assert (seen.entry_count, seen.mark_count, seen.extract.feed) == (0, 1, "hr")
    sync(drinks, "2020-06-01", row("juice"))
    assert timeline(drinks) == [
        ("tea", 2020, "2020-06-01"),
        ("juice", "2020-06-01", 2021),
        ("tea", 2021, None),
    ]


def test_what_the_feed_never_held_is_left_alone(store):
    store.pin_object(row("tea", 2000))
    sync(store, 2020, row("milk"))
    sync(store, 2020)
    sync(store, 2021)
    assert merged(timeline(store)) == [("tea", 2000, None)]


def test_an_end_by_hand_holds_until_the_row_changes(store):
    sync(store, 2020, row("tea"))
    store.end("Person/dana", "2021-01-01")
    sync(store, 2022, row("tea"))
    store.sync("it", [row(None, email="e")], as_of="2022-06-01", patch=True)
    assert timeline(store) == [("tea", 2020, 2021)]
    sync(store, 2023, row("milk"))
    assert timeline(store) == [("tea", 2020, 2021), ("milk e", 2023, None)]


def test_a_whole_feed_keeps_what_a_patch_feed_adds_and_a_patch_feed_only_clears(drinks):
    def contacts(year, *rows):
        return drinks.sync("it", rows, as_of=date_of(year), patch=True, max_ended=1)

    sync(drinks, 2020, row("tea"))
    contacts(2020, row(None, email="e"))
    assert sync(drinks, 2021, row("tea")).updated == 0
    assert sync(drinks, 2022, row("milk")).warnings == ()
    left = contacts(2023)
    assert (left.updated, left.ended) == (1, 0)
    contacts(2024, row(None, email="f"))
    sync(drinks, 2025)
    assert timeline(drinks) == [
        ("tea e", 2020, 2022),
        ("milk e", 2022, 2023),
        ("milk", 2023, 2024),
        ("milk f", 2024, 2025),
    ]


@pytest.mark.parametrize(
    "bad",
    [row("far too long"), row("tea", "soon"), row("tea", colour="red"), {"type": "Person"}, "junk"],
    ids=["breaks a shape", "bad date", "unknown property", "no id", "no record"],
)
def test_a_rejected_row_has_not_vanished(store, bad):
    sync(store, 2020, row("tea"))
    result = sync(store, 2021, bad, on_reject=lambda _: None)
    assert (result.rejected, result.ended, timeline(store)) == (1, 0, [("tea", 2020, None)])
    assert sync(store, 2021, bad, on_reject=lambda _: None).commit is None
    sync(store, 2021)
    assert timeline(store) == [("tea", 2020, 2021)]


def test_one_rejected_row_of_several_leaves_its_stretch(store):
    sync(store, 2020, row("tea", 2000), row("milk", 2005), row("juice", 2010))
    rows = row("cocoa", 2000), row("far too long", 2005), row("juice", 2010)
    sync(store, 2021, *rows, on_reject=lambda _: None)
    assert timeline(store) == [("cocoa", 2000, 2005), ("milk", 2005, 2010), ("juice", 2010, None)]


def test_a_relator_whose_row_has_a_wrong_participant_has_not_vanished(store):
    club = {"type": "Club", "id": "c"}
    sync(store, 2020, row("tea"), club, seat("dana"))
    result = sync(store, 2021, row("tea"), club, seat("dnaa"), on_reject=lambda _: None)
    assert (result.rejected, result.ended) == (1, 0)


def test_an_extract_that_ends_more_than_half_is_refused_unless_allowed(store):
    sync(store, 2020, row("tea"))
    assert store.sync("hr", STAYERS[:2], as_of="2021-01-01", dry_run=True).ended == 2
    with pytest.raises(ontopin.RefusedError, match=r"end 3 of the 4 .* --max-ended 3"):
        store.sync("hr", STAYERS[:1], as_of="2021-01-01")
    with pytest.raises(ontopin.RefusedError, match="more than --max-ended 0"):
        sync(store, 2021, max_ended=0)
    assert len(list(store.log())) == 1
    assert store.sync("hr", STAYERS[:1], as_of="2021-01-01", max_ended=3).ended == 3


def test_an_extract_is_one_commit_if_it_fits(store):
    assert store.sync("hr", [row("tea", id=n) for n in range(1_100)]).commit == 1
    assert store.sync("hr", [row("milk", id=n) for n in range(50, 1_150)]).commit == 2


def test_an_extract_that_format_2_cut_short_is_finished_by_running_it_again(drinks):
    sync(drinks, 2020, row("tea"))
    rows = [row("milk", id=n) for n in range(4)]
    with cut_short_in_format_2(2):
        sync(drinks, 2021, *rows, batch_size=1)
    assert [(c.run, c.finishes_run) for c in drinks.log(1)] == [(2, False), (2, False)]
    result = sync(drinks, 2021, *rows)
    assert (result.created, result.ended) == (2, 1)
    assert sync(drinks, 2021, *rows).commit is None


@pytest.mark.parametrize(("ours", "theirs"), [(2021, 2022), (2022, 2021)])
def test_two_extracts_side_by_side_give_the_timeline_of_one_after_the_other(store, ours, theirs):
    other = new_store(store._backend)
    extracts = {2021: [row("tea", id=n) for n in "abc"], 2022: [row("milk", id=n) for n in "bcd"]}
    sync(store, 2020)
    with rival(lambda: sync(other, theirs, *extracts[theirs])) as start, after_commits(1, start):
        sync(store, ours, *extracts[ours], batch_size=1)
    both = [("tea", 2021, 2022), ("milk", 2022, None)]
    assert [timeline(store, f"Person/{id}") for id in "abcd"] == [both[:1], both, both, both[1:]]


def test_a_feed_goes_on_from_a_restored_bundle(drinks, store, tmp_path):
    sync(store, 2020, row("tea"))
    store.export_bundle(tmp_path / "all.jsonl")
    drinks.import_bundle(tmp_path / "all.jsonl")
    assert drinks.verify().head_hash == store.verify().head_hash
    assert sync(drinks, 2021).ended == 1


def test_a_late_row_that_starts_after_the_next_extract_leaves_no_entry_and_is_still_held(store):
    sync(store, 2022)
    assert sync(store, 2020, row("tea", 2030)).created == 0
    assert sync(store, 2020, row("tea", 2030)).commit is None
    assert sync(store, 2021).ended == 0


def test_a_feed_holds_again_what_a_reverted_replacement_had_dropped(store):
    sync(store, 2020, row("tea"))
    store.revert(sync(store, 2020).commit)
    assert sync(store, 2021).ended == 1


def test_a_dated_patch_feed_uncovers_the_times_that_it_no_longer_gives(store):
    sync(store, 2000, row("tea", email="old"))
    store.sync("it", [row(None, 2010, email="new")], as_of="2020-01-01", patch=True)
    store.sync("it", [row(None, 2012, email="new")], as_of="2021-01-01", patch=True)
    assert timeline(store) == [("tea old", 2000, 2012), ("tea new", 2012, None)]


def test_two_dated_feeds_keep_alive_only_what_their_rows_cover(store):
    for year, rows in (2020, [row("tea", 2000)]), (2021, [row("tea", 2001, 2002)]):
        for feed in "ab":
            store.sync(feed, rows, as_of=date_of(year))
    assert timeline(store) == [("tea", 2001, 2002)]


def test_a_rejected_row_with_no_id_holds_back_a_shortening_and_says_so(store):
    sync(store, 2020, row("tea", 2000))
    result = sync(store, 2021, row("tea", 2000, 2002), {"type": "Person"}, on_reject=lambda _: None)
    assert (codes(result), timeline(store)) == ({"nothing-ended"}, [("tea", 2000, None)])


def test_an_undated_row_that_gains_a_leaving_date_keeps_its_history(store):
    for year, cells in (2020, ["tea"]), (2021, ["milk"]), (2023, ["milk", None, 2022]):
        sync(store, year, row(*cells))
    assert sync(store, 2024, row("milk", None, 2022)).updated == 0
    assert timeline(store) == [("tea", 2020, 2021), ("milk", 2021, 2022)]


CARS = """
:Car a gufo:Kind ; owl:hasKey ( :vin ) ; pin:initialState "new" ;
    pin:transition [ pin:trigger "sell" ; pin:fromState "new" ; pin:toState "sold" ] .
:Taxi a gufo:Role ; rdfs:subClassOf :Car .
:vin rdfs:domain :Car . :make rdfs:domain :Car . :colour rdfs:domain :Car .
:S sh:targetClass :Car ; sh:property [ sh:path :make ; sh:minCount 1 ] .
"""


def test_a_patch_feeds_state_and_class_stay_and_it_never_clears_a_key_or_required_value():
    store = ontopin.PinStore(catalog_from(CARS))
    car = {"type": "Car", "properties": {"vin": "1", "make": "A"}}
    extra = {
        "type": "Taxi",
        "state": "sold",
        "properties": {"vin": "1", "make": "A", "colour": "r"},
    }
    store.sync("cars", [car], as_of="2020-01-01")
    store.sync("sales", [extra], as_of="2021-01-01", patch=True)
    assert store.sync("cars", [car], as_of="2022-01-01").unchanged == 1
    store.sync("sales", [], as_of="2023-01-01", patch=True, max_ended=1)
    (found,) = store.snapshot("Taxi")
    assert (found.properties, found.state) == (car["properties"], "sold")


def test_a_relators_id_means_the_one_present_as_of_the_extract_and_is_retracted_only_once(store):
    store.pin_graph([row("tea"), row("tea", id="lee"), {"type": "Club", "id": "c"}])
    store.pin_graph([seat("dana", 2000, 2010), seat("lee", 2010)])
    patch = {"type": "Seat", "id": "1", "properties": {"row": 3}}
    store.sync("plan", [patch], as_of="2005-01-01", patch=True)
    assert store.get("Seat/1", valid_at="2006-01-01").properties == {"row": 3}
    retraction = {"operation": "retract", "reference": "Seat/1"}
    store.pin_graph([retraction])
    with pytest.raises(ontopin.RefusedError, match="Write the IRI"):
        store.pin_graph([retraction])


@pytest.mark.parametrize(
    "early",
    [
        {"properties": {"colour": None}},
        {"properties": {"colour": "red"}},
        {"properties": {"colour": "red"}, "valid_from": "2020-01-01", "valid_to": "2021-01-01"},
    ],
)
@pytest.mark.parametrize(
    "late",
    [
        None,
        {"properties": {"colour": "blue"}},
        {"properties": {"colour": "blue"}, "valid_from": "2022-01-01", "valid_to": "2025-01-01"},
    ],
)
def test_patches_over_another_sources_value_give_one_timeline_in_either_order(early, late):
    car = {"type": "Car", "properties": {"vin": "1", "make": "A", "colour": "grey"}}
    extracts = [("2023-01-01", early), ("2024-01-01", late)]
    timelines = []
    for order in extracts, extracts[::-1]:
        store = ontopin.PinStore(catalog_from(CARS))
        iri = store.pin_object(car).ontology_iri
        for as_of, patch in order:
            rows = [{"@id": iri, **patch}] if patch else []
            store.sync("paint", rows, as_of=as_of, patch=True, max_ended=1)
        found = (store.get(iri, valid_at=f"{year}-06-01") for year in range(2019, 2027))
        timelines.append([each.properties.get("colour") for each in found])
    assert timelines[0] == timelines[1]
    assert timelines[0][0] == "grey"
    gives_a_colour = any(patch and patch["properties"]["colour"] for patch in (early, late))
    assert (set(timelines[0]) != {"grey"}) == gives_a_colour
