"""`revert` and `blame`."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from support.drinks import codes, date_of, merged, new_store, row, timeline
from support.speed import examples

IDS = "ab"
YEARS = st.integers(2001, 2008)
ROWS = st.builds(
    lambda id, drink, email, start, length: row(
        drink, start, start and length and start + length, id=id, email=email
    ),
    st.sampled_from(IDS),
    st.sampled_from("AB"),
    st.sampled_from(["e", None]),
    YEARS | st.none(),
    st.integers(1, 3) | st.none(),
)
RUNS = st.lists(ROWS, min_size=1, max_size=3)
STEPS = st.one_of(
    st.tuples(st.just("pin"), RUNS, st.booleans()),
    st.tuples(st.just("sync"), RUNS | st.just([]), YEARS),
    st.tuples(st.just("end"), st.sampled_from(IDS), YEARS),
    st.tuples(st.just("retract"), st.sampled_from(IDS), st.none()),
)


def take(store, step):
    """The commit that it made, if it made any."""
    verb, what, how = step
    with suppress(ontopin.RefusedError, ontopin.NotFoundError):
        if verb == "pin":
            return store.pin_graph(what, patch=how, revive=True, batch_size=1).commit
        if verb == "sync":
            return store.sync("hr", what, as_of=date_of(how), max_ended=9, revive=True).commit
        if verb == "end":
            return store.end(f"Person/{what}", date_of(how)).commit
        return store.retract(f"Person/{what}").commit
    return None


def reads(store):
    """Times of commits differ between stores, so "now" counts as its year."""
    return [
        [s for s in merged(timeline(store, f"Person/{id}")) if s[1] != s[2] or not s[1]]
        for id in IDS
    ]


@settings(max_examples=examples(120))
@given(st.lists(STEPS, max_size=3), STEPS, STEPS)
def test_a_revert_restores_every_read_and_what_the_next_write_does(earlier, step, following):
    store, untouched = new_store(), new_store()
    for each in earlier:
        take(store, each), take(untouched, each)
    before = [timeline(store, f"Person/{id}") for id in IDS]
    if commit := take(store, step):
        after = reads(store)
        undoing = store.revert(commit).commit
        assert [timeline(store, f"Person/{id}") for id in IDS] == before
        assert store.revert(commit).commit is None
        redoing = store.revert(undoing).commit
        assert reads(store) == after
        store.revert(redoing)
    take(store, following), take(untouched, following)
    assert reads(store) == reads(untouched)


@pytest.fixture
def drinks(new_backend):
    with new_store(new_backend()) as store:
        yield store


def test_any_commit_reverts_its_whole_run_and_what_it_created_needs_no_revival(drinks):
    drinks.pin_object(row("tea", 2000))
    records = [row("milk", 2005), row("tea", id="lee"), row("tea", id="kim")]
    drinks.pin_graph(records, batch_size=1)
    assert (drinks.revert(3, dry_run=True).updated, len(list(drinks.log()))) == (3, 4)
    assert drinks.revert(3).commit == 5
    assert ([e.object_id for e in drinks.snapshot()], timeline(drinks)) == (
        ["dana"],
        [("tea", 2000, None)],
    )
    assert (list(drinks.diff(1, 5)), len(list(drinks.snapshot(known_at=4)))) == ([], 3)
    assert drinks.pin_graph(records).created == 2
    assert drinks.verify().ok


def test_a_later_change_of_the_same_time_is_in_the_way_unless_forced(drinks):
    for record in row("tea", 2000), row("milk", 2005, 2010), row("juice", 2008, 2012):
        drinks.pin_object(record)
    drinks.pin_object(row("cocoa", 2020))
    with pytest.raises(ontopin.RefusedError, match=r"person/dana: commit 3 has since .* --force"):
        drinks.revert(2)
    drinks.revert(2, force=True)
    assert merged(timeline(drinks))[:2] == [("tea", 2000, 2010), ("juice", 2010, 2012)]


def test_runs_can_be_reverted_last_first_and_other_times_are_not_in_the_way():
    store = new_store()
    for record in row("tea", 2000), row("milk", 2005), row("juice", 2008), row("cocoa", 1990):
        store.pin_object(record)
    store.revert(3)
    store.revert(2)
    assert timeline(store) == [("cocoa", 1990, 2000), ("tea", 2000, None)]


def test_a_later_confirmation_is_in_the_way():
    store = new_store()
    for record in row("tea", 2000), row("milk", 2005), row("milk", 2008):
        store.pin_object(record)
    with pytest.raises(ontopin.RefusedError, match="commit 3"):
        store.revert(2)


def test_reverting_an_earlier_extract_keeps_what_later_ones_only_repeated():
    store = new_store()
    for year, drink in (2020, "tea"), (2021, "milk"), (2022, "milk"):
        store.sync("hr", [row(drink)], as_of=date_of(year))
    assert codes(store.revert(2)) == set()
    assert timeline(store) == [("tea", 2020, 2022), ("milk", 2022, None)]


def test_blame_sees_through_patches_later_versions_and_reverts(drinks):
    drinks.pin_object(row("tea", 2000), agent="hr", sources=["urn:hr"])
    drinks.pin_object(row(None, 2005, email=["e", "f"]), patch=True, agent="it")
    drinks.pin_object(row("tea", 2010, email=["e", "g"]), agent="clerk")
    drinks.revert(drinks.pin_object(row("milk", 2010), agent="vandal").commit, agent="admin")

    def said(**options):
        return [
            (b.name, b.value, b.version, b.agent) for b in drinks.blame("Person/dana", **options)
        ]

    assert said() == [
        ("drink", "tea", 1, "hr"),
        ("email", "e", 2, "it"),
        ("email", "g", 3, "clerk"),
    ]
    assert said(known_at=4) == [("drink", "milk", 4, "vandal")]
    assert drinks.blame("Person/dana", valid_at="2001-01-01")[0].sources[0].iri == "urn:hr"


def test_a_value_that_is_said_anew_after_a_change_is_blamed_on_who_said_it_anew():
    store = new_store()
    for year, drink in (2000, "tea"), (2005, "milk"), (2010, "tea"):
        store.pin_object(row(drink, year), agent=str(year))
    assert [line.agent for line in store.blame("Person/dana")] == ["2010"]


def test_an_iri_whose_creation_was_reverted_can_have_another_kind(drinks):
    drinks.revert(drinks.pin_object({"type": "Person", "@id": "urn:x"}).commit)
    assert drinks.pin_object({"type": "Club", "@id": "urn:x"}).object_type == "club"
    assert drinks.verify().ok


def one_file_in_two_commits(folder):
    store, file = new_store(), folder / "people.csv"
    file.write_text("id,drink\ndana,tea\n")
    store.pin(file, type="Person", map={"drink": "email"})
    store.pin(file, type="Person", patch=False)
    return store


def test_two_runs_of_one_file_are_not_taken_for_one_load(tmp_path):
    store = one_file_in_two_commits(tmp_path)
    assert store.revert(2).warnings == ()
    assert store.get("Person/dana").properties == {"email": "tea"}


def test_what_may_be_half_of_a_format_1_load_is_reverted_only_by_force(tmp_path, monkeypatch):
    monkeypatch.setattr("ontopin.pinning.pins.run.citations_text", lambda _: None)
    monkeypatch.setattr("ontopin.pinning.gate.storing._marks_of_model", lambda *_: [])
    store = one_file_in_two_commits(tmp_path)
    with pytest.raises(ontopin.RefusedError, match=r"commit 1 looks like a part.*--force"):
        store.revert(2)
    store.revert(2, force=True)
    store.revert(1, force=True)
    assert timeline(store) == []
