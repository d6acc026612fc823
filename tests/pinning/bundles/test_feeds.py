"""A merge carries what the other store's feeds said, so that they stay feeds."""

from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from support import catalog_from
from support.drinks import MODEL, date_of, merged, row, timeline
from support.exchange import World
from support.speed import examples

SHOUTING = "def migrate(r):\n  if 'drink' in r['properties']: r['properties']['drink'] += '!'\n"


def new_store(world, name, **options):
    store = world.empty(name, catalog_from(MODEL), **options)
    store.pin_object({"type": "Club", "id": name})
    return store


@pytest.fixture
def ours(world):
    return new_store(world, "ours")


@pytest.fixture
def theirs(world):
    return new_store(world, "theirs")


@pytest.fixture
def script(tmp_path):
    (tmp_path / "shout.py").write_text(SHOUTING)
    return tmp_path / "shout.py"


def sync(store, feed, year, *rows, **options):
    return store.sync(feed, rows, as_of=date_of(year), max_ended=9, **options)


def believed(store, id="dana"):
    return merged(timeline(store, f"Person/{id}"))


def merge(world, source, target):
    """Also checks that a second merge changes nothing."""
    result = world.send(source, target)
    assert (target.import_bundle(world.file).commit, target.verify().problems) == (None, ())
    return result


def refused(world, source, target):
    before = list(target.log())
    with pytest.raises(ontopin.RefusedError) as caught:
        world.send(source, target)
    assert list(target.log()) == before
    return {fault.code for fault in caught.value.faults}, caught.value.hint


def test_the_next_extract_ends_the_leavers_of_a_merged_feed(world, theirs, new_backend, tmp_path):
    (tmp_path / "hr.csv").write_text("id,drink\nlee,tea\ndana,tea\n")
    theirs.sync("hr", tmp_path / "hr.csv", type="Person", as_of="2020-01-01")
    with new_store(world, "ours", backend=new_backend()) as ours:
        merge(world, theirs, ours)
        assert list(ours.feeds()) == list(theirs.feeds())
        (line,) = ours.blame("Person/dana")
        assert (line.feed, line.agent, line.line) == ("hr", "theirs", 3)
        result = sync(ours, "hr", 2021, row("tea", id="lee"))
        assert (result.ended, result.unchanged, believed(ours)) == (1, 1, [("tea", 2020, 2021)])


def test_corrections_preferences_and_rows_that_lost_come_along(world, ours, theirs):
    theirs.prefer("hr", "crm")
    sync(theirs, "hr", 2020, row("tea", email="a"))
    sync(theirs, "crm", 2020, row("milk"))
    theirs.pin_object(row(None, 2020, email="b"), patch=True)
    merge(world, theirs, ours)
    sync(ours, "hr", 2021, row("cola", email="a"))
    sync(ours, "hr", 2022)
    assert believed(ours) == [("tea b", 2020, 2021), ("cola b", 2021, 2022), ("milk", 2022, None)]


def test_matches_come_along_and_follow_when_they_change(world, ours, theirs):
    sync(theirs, "hr", 2020, row("tea", email="a"), row("milk", id="lee"))
    sync(theirs, "crm", 2020, row(None, id="c1", email="a", phone="1"), match="email")
    merge(world, theirs, ours)
    theirs.match("crm", "c1", "Person/lee")
    commit = merge(world, theirs, ours).commit
    assert [believed(ours), believed(ours, "lee")] == [believed(theirs), believed(theirs, "lee")]
    undoing = ours.revert(commit).commit
    assert believed(ours) == [("tea a 1", 2020, None)]
    ours.revert(undoing)
    sync(ours, "crm", 2021, row(None, id="c1", email="a", phone="2"))
    assert believed(ours, "lee") == [("milk a 1", 2020, 2021), ("milk a 2", 2021, None)]


def test_a_row_that_the_stores_match_differently_is_refused_until_they_agree(world, ours, theirs):
    sync(theirs, "hr", 2020, row("tea", email="a"), row("milk", id="lee"))
    sync(theirs, "crm", 2020, row(None, id="c1", email="a"), match="email")
    merge(world, theirs, ours)
    ours.match("crm", "c1", "Person/lee")
    sync(theirs, "crm", 2021, row(None, id="c1", email="a", phone="1"))
    codes, hint = refused(world, theirs, ours)
    assert (codes, "ontopin match crm c1" in hint) == ({"matched-twice"}, True)
    theirs.match("crm", "c1", "Person/lee")
    merge(world, theirs, ours)
    assert believed(ours, "lee") == believed(theirs, "lee")


def test_feeds_that_disagree_are_refused_until_one_is_preferred(world, ours, theirs):
    sync(ours, "hr", 2020, row("tea"))
    sync(theirs, "crm", 2020, row("milk"))
    assert refused(world, theirs, ours)[0] == {"feeds-disagree"}
    ours.prefer("hr", "crm")
    assert merge(world, theirs, ours).conflicts == ()
    assert believed(ours) == [("tea", 2020, None)]


def test_a_later_pin_corrects_the_feed_whichever_store_takes_in_the_other(world, ours, theirs):
    sync(theirs, "hr", 2020, row("tea"))
    ours.pin_object(row("milk", 2022))
    theirs.export_bundle(first := world.file.with_name("first.jsonl"))
    merge(world, ours, theirs)
    ours.import_bundle(first)
    for store in ours, theirs:
        sync(store, "hr", 2024, row("cola"))
        assert believed(store) == [("tea", 2020, 2022), ("milk", 2022, 2024), ("cola", 2024, None)]


def test_a_reverted_merge_takes_its_feed_back_and_stays_out(world, ours, theirs):
    sync(ours, "hr", 2020, row("tea"))
    sync(theirs, "hr", 2021, row("milk", id="lee"))
    commit = merge(world, theirs, ours).commit
    assert believed(ours) == [("tea", 2020, 2021)]
    undoing = ours.revert(commit).commit
    assert world.send(theirs, ours).commit is None
    assert (believed(ours), believed(ours, "lee")) == ([("tea", 2020, None)], [])
    assert [feed.extracts for feed in ours.feeds()] == [1]
    ours.revert(undoing)
    assert (believed(ours), believed(ours, "lee")) == (
        [("tea", 2020, 2021)],
        [("milk", 2021, None)],
    )


def test_an_incremental_bundle_of_a_copy_carries_its_extracts(world, ours):
    sync(ours, "hr", 2020, row("tea"), row("tea", id="lee"))
    world.send(ours, copy := world.empty(catalog=ours.catalog))
    sync(ours, "hr", 2023, row("tea"), row("tea", id="lee"))
    sync(copy, "hr", 2021, row("milk"))
    world.send(copy, ours, since=2)
    assert believed(ours) == [("tea", 2020, 2021), ("milk", 2021, 2023), ("tea", 2023, None)]
    assert believed(ours, "lee") == [("tea", 2020, 2021), ("tea", 2023, None)]


@pytest.mark.parametrize("eraser", ["ours", "theirs"])
def test_no_statement_carries_a_secret(world, ours, theirs, eraser):
    store = {"ours": ours, "theirs": theirs}[eraser]
    theirs.prefer("hr", "crm")
    sync(theirs, "hr", 2020, row("tea", email="right"))
    sync(theirs, "crm", 2020, row("milk", email="5ecret", phone="1"))
    secret = store.pin_object(row("tea", 2020, email="5ecret", phone="1")).version
    store.pin_object(row("tea", 2020, email="right", phone="1"))
    store.erase("Person/dana", "a leak", version=secret)
    merge(world, theirs, ours)
    ours.revert(feed="hr")
    ours.export_bundle(world.file)
    assert "5ecret" not in world.file.read_text()
    assert ours.get("Person/dana").properties["drink"] == "milk"


def test_a_script_that_only_we_applied_keeps_their_values_out_until_they_apply_it(
    world, ours, theirs, script
):
    theirs.prefer("hr", "crm")
    sync(theirs, "hr", 2020, row("tea"))
    sync(theirs, "crm", 2020, row("milk"))
    ours.migrate(script)
    codes, hint = refused(world, theirs, ours)
    assert (codes, "--with shout.py` there" in hint) == ({"unmigrated"}, True)
    theirs.migrate(script)
    merge(world, theirs, ours)
    sync(ours, "hr", 2021, row("tea", phone="1"))
    sync(ours, "hr", 2022)
    assert [values for values, _, _ in believed(ours)] == ["tea!", "tea! 1", "milk!"]


def test_the_merge_may_instead_come_before_our_script(world, ours, theirs, script):
    ours.pin_object(row("tea", id="lee"))
    theirs.pin_object(row("milk"))
    migration = ours.migrate(script).commit
    assert f"ontopin revert {migration}" in refused(world, theirs, ours)[1]
    ours.revert(migration)
    merge(world, theirs, ours)
    ours.migrate(script)
    assert world.send(theirs, ours).commit is None
    assert [believed(ours)[0][0], believed(ours, "lee")[0][0]] == ["milk!", "tea!"]


def test_a_script_that_only_they_applied_must_run_here_first(world, ours, theirs, script):
    theirs.pin_object(row("milk"))
    theirs.migrate(script)
    assert "--with shout.py` here" in refused(world, theirs, ours)[1]
    ours.migrate(script)
    merge(world, theirs, ours)
    assert believed(ours) == [("milk!", None, None)]


YEARS = st.integers(2020, 2023)
SIDES = st.integers(0, 1)
ROWS = st.dictionaries(st.sampled_from(["dana", "lee"]), st.sampled_from("AB"))
STEPS = st.one_of(
    st.tuples(st.just("sync"), SIDES, st.tuples(st.sampled_from(["hr", "crm"]), YEARS, ROWS)),
    st.tuples(st.just("sync"), SIDES, st.tuples(st.just("hr"), YEARS, ROWS)),
    st.tuples(st.just("prefer"), SIDES, st.permutations(["hr", "crm"])),
    st.tuples(st.just("send"), SIDES, st.none()),
)


@settings(max_examples=examples(25))
@given(st.lists(STEPS, min_size=3, max_size=8))
def test_stores_that_share_feeds_believe_what_one_store_with_all_the_extracts_does(steps):
    with TemporaryDirectory() as folder:
        world = World(folder)
        *pair, whole = stores = [new_store(world, name) for name in "abc"]
        for store in stores:
            store.prefer("hr", "crm")
        for verb, side, what in steps:
            if verb == "sync":
                rows = [row(drink, id=id) for id, drink in what[2].items()]
                if sync(pair[side], *what[:2], *rows).commit:
                    sync(whole, *what[:2], *rows)
            elif verb == "prefer" and pair[side].prefer(*what).commit:
                whole.prefer(*what)
            elif verb == "send":
                merge(world, pair[side], pair[1 - side])
        merge(world, *pair), merge(world, *reversed(pair))
        for id in "dana", "lee":
            assert believed(pair[0], id) == believed(pair[1], id) == believed(whole, id)


def test_what_they_withdraw_is_withdrawn_here_and_our_own_does_not_come_back(world, ours, theirs):
    sync(theirs, "hr", 2020, row("tea"))
    runs = [sync(theirs, "hr", 2021), theirs.pin_graph([row("milk", 2020, 2021)])]
    merge(world, theirs, ours)
    for run in runs:
        theirs.revert(run.commit)
    merge(world, ours, theirs), merge(world, theirs, ours)
    for store in ours, theirs:
        sync(store, "web", 2022, row(None, email="e"), patch=True)
        assert believed(store) == [("tea", 2020, 2022), ("tea e", 2022, None)]


def test_of_two_corrections_the_later_holds_in_both_stores(world, ours, theirs):
    sync(theirs, "hr", 2020, row("tea"))
    merge(world, theirs, ours)
    theirs.pin_object(row("milk", 2021))
    ours.pin_object(row("cola", 2021))
    merge(world, theirs, ours), merge(world, ours, theirs)
    assert believed(ours) == believed(theirs) == [("tea", 2020, 2021), ("cola", 2021, None)]


def test_a_script_that_we_have_applied_again_must_be_applied_again_there(
    world, ours, theirs, script
):
    for store in ours, theirs:
        store.pin_object(row("tea", id="lee"))
    theirs.pin_object(row("gin"))
    for store in ours, theirs:
        store.migrate(script)
    ours.migrate(script, again=True)
    assert refused(world, theirs, ours)[0] == {"unmigrated"}
    theirs.migrate(script, again=True)
    merge(world, theirs, ours)
    assert believed(ours)[0][0] == "gin!!"


def test_a_feed_whose_only_extract_is_empty_comes_along(world, ours, theirs):
    ours.pin_object(row("tea"))
    sync(theirs, "hr", 2020)
    merge(world, theirs, ours)
    assert [feed.name for feed in ours.feeds()] == ["hr"]


def test_an_end_by_a_feed_that_we_withdrew_is_no_correction_of_their_feed(world, ours, theirs):
    sync(theirs, "crm", 2020, row("tea"))
    sync(ours, "hr", 2020, row("gin"))
    ours.revert(feed="hr")
    merge(world, theirs, ours)
    assert believed(ours) == [("tea", 2020, None)]
