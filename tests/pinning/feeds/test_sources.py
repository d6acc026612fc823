"""Several sources of one element: who wins, who is credited, and what is refused."""

import re
import shlex

import pytest

import ontopin
from support import catalog_from
from support.drinks import MODEL, codes, date_of, new_store, row, timeline


@pytest.fixture
def store():
    return new_store()


def sync(store, feed, year, *rows, **options):
    return store.sync(feed, rows, as_of=date_of(year), **{"max_ended": 1} | options)


def patch(store, feed, year, *rows):
    return sync(store, feed, year, *rows, patch=True)


def believed(store):
    return store.get("Person/dana").properties


def test_a_value_stays_when_a_patch_feed_that_agreed_drops_the_row(store):
    sync(store, "a", 2020, row("oak"))
    patch(store, "b", 2021, row("oak"))
    assert patch(store, "b", 2022).updated == 0
    assert timeline(store) == [("oak", 2020, None)]


def test_retrying_an_older_extract_does_not_undo_a_patch(store):
    sync(store, "a", 2020, row("oak"))
    patch(store, "b", 2021, row("elm"))
    assert (sync(store, "a", 2020, row("oak")).commit, believed(store)) == (None, {"drink": "elm"})


def test_the_loser_comes_back_when_the_winner_sends_an_empty_extract(new_backend):
    with new_store(new_backend()) as store:
        store.prefer("b", "a")
        sync(store, "b", 2020, row("elm"))
        sync(store, "a", 2020, row("oak", email="e"))
        sync(store, "b", 2022)
        assert timeline(store) == [("elm e", 2020, 2022), ("oak e", 2022, None)]
        assert store.verify().problems == ()


def test_feeds_that_go_on_disagreeing_write_no_version(store):
    store.prefer("a", "b")
    for year in range(2010, 2020):
        sync(store, "a", year, row("oak"))
        sync(store, "b", year, row("elm"))
    assert len(store.history("Person/dana")) == 1
    assert [commit.mark_count for commit in store.log()][3:] == [1] * 18


def test_an_element_stays_when_the_run_of_one_of_its_two_feeds_is_reverted(store):
    first = sync(store, "a", 2020, row("oak"))
    sync(store, "b", 2020, row("oak"))
    store.revert(first.commit)
    assert timeline(store) == [("oak", 2020, None)]


def test_an_element_stays_when_a_pin_from_before_its_feed_is_reverted(store):
    pinned = store.pin_object(row("oak", 2000))
    sync(store, "a", 2020, row("oak"))
    revert = store.revert(pinned.commit)
    assert timeline(store) == [("oak", 2020, None)]
    store.revert(revert.commit)
    assert timeline(store) == [("oak", 2000, None)]


@pytest.mark.parametrize("year", [2021, 2040])
def test_a_correction_outlasts_an_unchanged_extract_and_changes_of_other_values(store, year):
    sync(store, "a", 2020, row("oak", email="e"))
    store.pin_object(row("elm", year, email="e"))
    assert sync(store, "a", 2022, row("oak", email="e")).updated == 0
    sync(store, "a", 2023, row("oak", email="f"))
    assert timeline(store)[-1] == ("elm f", max(year, 2023), None)


def test_a_correction_gives_way_to_news_unless_it_has_an_end_and_can_be_reverted(store):
    sync(store, "a", 2010, row("oak"))
    store.pin_object(row("elm", 2011))
    firm = store.pin_object(row("fir", 2014, 2018))
    sync(store, "a", 2012, row("ash"))
    sync(store, "a", 2016, row("oak"))
    start = [("oak", 2010, 2011), ("elm", 2011, 2012)]
    assert timeline(store) == [
        *start,
        ("ash", 2012, 2014),
        ("fir", 2014, 2018),
        ("oak", 2018, None),
    ]
    store.revert(firm.commit)
    assert timeline(store) == [*start, ("ash", 2012, 2016), ("oak", 2016, None)]


def test_years_of_pins_hold_until_a_feeds_first_dated_row(store):
    store.pin_graph([row("oak", 2000), row("elm", 2005)])
    sync(store, "a", 2020, row("ash", 2010))
    assert timeline(store) == [("oak", 2000, 2005), ("elm", 2005, 2010), ("ash", 2010, None)]
    store.revert(feed="a")
    assert timeline(store) == [("oak", 2000, 2005), ("elm", 2005, None)]


def test_a_patch_applies_again_when_the_element_returns(store):
    sync(store, "a", 2020, row("oak"))
    patch(store, "b", 2020, row(None, email="e"))
    sync(store, "a", 2021)
    assert sync(store, "a", 2022, row("oak")).warnings == ()
    assert timeline(store) == [("oak e", 2020, 2021), ("oak e", 2022, None)]


@pytest.mark.parametrize("by_pin", [False, True])
def test_a_patch_that_comes_first_waits_for_its_element(store, by_pin):
    assert codes(patch(store, "b", 2020, row(None, email="e"))) == {"patch-of-absent"}
    assert list(store.snapshot()) == []
    store.pin_object(row("oak", 2021)) if by_pin else sync(store, "a", 2021, row("oak"))
    assert timeline(store) == [("oak e", 2021, None)]


def test_a_patch_that_would_lose_is_still_checked_when_it_arrives(store):
    with pytest.raises(ontopin.RefusedError) as refusal:
        patch(store, "b", 2020, row("far too long"))
    assert [(fault.line, fault.field) for fault in refusal.value.faults] == [(1, "drink")]


def test_a_start_after_an_earlier_extract_is_news_and_keeps_the_history(store):
    sync(store, "a", "2024-05-01", row("old", "2024-01-10"))
    sync(store, "a", "2024-05-03", row("new", "2024-05-02"))
    assert timeline(store) == [("old", "2024-01-10", "2024-05-02"), ("new", "2024-05-02", None)]


def test_a_start_that_had_not_come_can_be_postponed(store):
    sync(store, "a", 2020, row("oak", 2022))
    sync(store, "a", 2021, row("oak", 2023))
    assert timeline(store) == [("oak", 2023, None)]


def test_a_rolling_window_leaves_the_time_before_it_alone(store):
    sync(store, "a", 2020, row("oak", 2010, 2012), row("elm", 2015, 2016), row("fir", 2018))
    sync(store, "a", 2021, row("ash", 2017), since="2014-01-01")
    assert timeline(store) == [("oak", 2010, 2012), ("ash", 2017, None)]


def people(count, *cells, **properties):
    return [row(*cells, id=number, **properties) for number in range(count)]


@pytest.mark.parametrize(
    ("rows", "deed"),
    [
        (people(100, "oak", 2000), 'clear "email" for 100 of the 100'),
        (people(100, "oak", 2005, email="e"), "remove past intervals of 100 of the 100"),
    ],
)
def test_an_extract_that_lacks_a_column_or_the_past_is_refused_unless_allowed(store, rows, deed):
    store.sync("a", people(100, "oak", 2000, email="e"), as_of="2020-01-01")
    with pytest.raises(ontopin.RefusedError, match=f"{deed} .* --max-ended 100"):
        store.sync("a", rows, as_of="2021-01-01")
    assert store.sync("a", rows, as_of="2021-01-01", max_ended=100).updated == 100


@pytest.mark.parametrize("verb", ["pin", "patch", "sync"])
def test_a_change_of_derived_from_alone_is_stored(store, verb):
    years = iter(range(2010, 2020))

    def write(source):
        record = row("oak", 2000) | {"derived_from": source}
        if verb == "sync":
            return sync(store, "a", next(years), record)
        return store.pin_graph([record], patch=verb == "patch")

    def used():
        return set(store.get("Person/dana").derived_from)

    one, other = (store.pin_object(row("tea", 2000, id=id)) for id in "xy")
    write("Person/x")
    newer = store.pin_object(row("milk", 2000, id="x"))
    assert (write("Person/x").updated, used()) == (0, {one.iri})
    assert (write(newer.iri).updated, used()) == (1, {newer.iri})
    kept = {newer.iri} if verb == "patch" else set()
    assert (write("Person/y").updated, used()) == (1, {other.iri, *kept})
    assert write("Person/y").updated == 0


def test_folding_again_does_not_make_a_report_derive_from_a_later_version(store):
    used = store.pin_object(row("tea", 2000, id="x"))
    sync(store, "a", 2020, row("oak") | {"derived_from": "Person/x"})
    store.pin_object(row("milk", 2000, id="x"))
    patch(store, "b", 2021, row(None, email="e"))
    assert store.get("Person/dana").derived_from == (used.iri,)


@pytest.mark.parametrize("by_feed", [False, True])
def test_a_patch_with_no_properties_gives_its_class(store, by_feed):
    store.pin_object(row("oak", 2000))
    child = {"type": "Child", "id": "dana"}
    result = patch(store, "b", 2020, child) if by_feed else store.pin_graph([child], patch=True)
    assert (result.updated, len(list(store.snapshot("Child")))) == (1, 1)


def test_of_two_disjoint_classes_the_preferred_feeds_holds(store):
    sync(store, "a", 2020, row("oak") | {"type": "Child"})
    with pytest.raises(ontopin.RefusedError, match=r'"type".* a says "Child".* b says "Adult"'):
        sync(store, "b", 2020, row("oak") | {"type": "Adult"})
    store.prefer("b", "a")
    sync(store, "b", 2020, row("oak") | {"type": "Adult"})
    assert [len(list(store.snapshot(type))) for type in ("Adult", "Child")] == [1, 0]


def test_a_preference_for_one_property_wins_and_reverting_one_folds_again(store):
    store.prefer("a", "b")
    sync(store, "a", 2020, row("oak", email="a"))
    sync(store, "b", 2020, row("elm", email="b"))
    result = store.prefer("b", "a", property="email")
    assert (result.updated, believed(store)) == (1, {"drink": "oak", "email": "b"})
    assert store.prefer("b", "a", property="email").commit is None
    store.revert(result.commit)
    assert believed(store) == {"drink": "oak", "email": "a"}
    with pytest.raises(ontopin.RefusedError, match="ontopin prefer a b"):
        store.revert(1)
    with pytest.raises(ontopin.InputError, match='Did you mean "email"'):
        store.prefer("a", "b", property="emial")


def test_a_fold_that_breaks_the_model_names_the_element_and_its_feeds():
    shape = ":T sh:targetClass :Person ; sh:property [ sh:path :email ; sh:disjoint :phone ] ."
    store = ontopin.PinStore(catalog_from(MODEL + shape))
    store.prefer("a", "b")
    sync(store, "a", 2020, row("oak", email="1", phone="2"))
    sync(store, "b", 2020, row("oak", email="2"))
    with pytest.raises(ontopin.RefusedError, match=r"person/dana: .* what a and b said"):
        store.prefer("b", "a")


def test_rows_that_a_later_extract_overrules_are_counted_and_kept(store):
    later = sync(store, "a", 2022, row("elm", 2000))
    result = sync(store, "a", 2020, row("oak", 2000))
    assert (result.overruled, result.unchanged, result.warnings) == (1, 0, ())
    store.revert(later.commit)
    assert timeline(store) == [("oak", 2000, None)]


def test_a_doubtful_time_of_an_extract_is_refused(store):
    with pytest.raises(ontopin.InputError, match="more than a day ahead"):
        sync(store, "a", 2204, row("oak"))
    assert sync(store, "a", "2020-03-01T09:00Z", row("oak")).as_of.hour == 9
    with pytest.raises(ontopin.InputError, match="--as-of 2020-03-01T09:00:00Z"):
        sync(store, "a", "2020-03-01", row("elm"))
    assert sync(store, "a", "2020-03-01T00:00Z", row("elm")).updated == 1


def test_a_retraction_stands_above_the_feeds_until_it_is_reverted(store):
    store.prefer("a", "b")
    sync(store, "a", 2020, row("oak"))
    sync(store, "b", 2020, row("elm"))
    retraction = store.retract("Person/dana")
    store.prefer("b", "a")
    assert timeline(store) == []
    lifting = store.revert(retraction.commit)
    assert timeline(store) == [("elm", 2020, None)]
    store.revert(lifting.commit)
    assert timeline(store) == []
    store.revert(retraction.commit)
    assert timeline(store) == [("elm", 2020, None)]


def test_a_fold_keeps_what_a_script_or_a_merge_wrote(store, tmp_path):
    sync(store, "a", 2010, row("oak"))
    script = tmp_path / "script.py"
    script.write_text("def migrate(record):\n    record['properties']['drink'] += '!'\n")
    store.migrate(script)
    patch(store, "b", 2012, row(None, email="e"))
    sync(store, "a", 2016, row("oak"))
    sync(store, "a", 2014, row("elm"))
    assert [values for values, _, _ in timeline(store)] == ["oak!", "oak! e", "elm e", "oak! e"]

    store._ledger._clock.advance(days=1)
    other = new_store(clock=store._ledger._clock)
    other.pin_object(row("fir", 2018, email="e"))
    other.export_bundle(tmp_path / "other.jsonl")
    store.import_bundle(tmp_path / "other.jsonl")
    patch(store, "b", 2020, row(None, email="f"))
    assert timeline(store)[-2:] == [("fir e", 2018, 2020), ("fir f", 2020, None)]


def test_the_advice_of_a_refusal_works_and_the_commands_show_the_sources(project, cli):
    (project / "hr.csv").write_text("id,name\nlee,Lee\ndana,Dana\n")
    (project / "more.csv").write_text("id,name\nkim,Kim\n")
    (project / "crm.csv").write_text("id,name\ndana,Dee\n")
    options = "--type", "Person", "--as-of", "2024-07-01"
    first = cli("sync", "hr", "hr.csv", "more.csv", *options)
    assert "as of 2024-07-01T00:00:00Z" in first.stderr
    refusal = cli("sync", "the crm", "crm.csv", *options, status=1).stderr
    assert 'hr says "Dana" and the crm says "Dee"' in refusal
    cli(*shlex.split(re.search("`ontopin (.*)`", refusal)[1]))
    cli("sync", "the crm", "crm.csv", *options)
    cli("end", "Person/kim", "--at", "2024-08-01")

    def places(lines):
        return [(each["feed"], each["file"].rpartition("/")[2], each["line"]) for each in lines]

    blamed = cli.lines("blame", "Person/dana", "--all")
    assert places(blamed) == [("hr", "hr.csv", 3), ("the crm", "crm.csv", 2)]
    assert [(b["value"], b["outcome"], len(b["sources"])) for b in blamed] == [
        ("Dana", "holds", 1),
        ("Dee", "lost", 1),
    ]
    assert re.search(r"hr .*hr.csv:3", cli("blame", "Person/dana").stdout)
    conflicts = sorted(cli.lines("conflicts"), key=lambda each: each["name"])
    assert [(c["name"], c["value"], c["feed"], places(c["others"])) for c in conflicts] == [
        ("name", "Dana", "hr", [("the crm", "crm.csv", 2)]),
        ("pin:exists", False, None, [("hr", "more.csv", 2)]),
    ]
    assert cli.lines("conflicts", "--known-at", 2) == []
    assert "(by hand)" in cli("conflicts").stdout
    assert [(f["name"], f["extracts"], f["elements"]) for f in cli.lines("feeds")] == [
        ("hr", 1, 3),
        ("the crm", 1, 1),
    ]
    cli("revert", "--feed", "hr")
    assert cli.json("get", "Person/dana")["canonical_payload"] == '{"name":"Dee"}'
    assert re.search(r"the crm +1 +2024-07-01 +1", cli("feeds").stdout)
    assert 'Did you mean "hr"' in cli("revert", "--feed", "Hr", status=1).stderr
    cli("verify")


@pytest.mark.parametrize("verb", ["pin", "sync"])
def test_each_value_names_its_own_file_and_line(memory_store, tmp_path, verb):
    def load(*names, **options):
        paths = [tmp_path / name for name in names]
        if verb == "pin":
            return memory_store.pin(*paths, type="Person")
        return memory_store.sync("hr", *paths, type="Person", as_of="2024-07-01", **options)

    def from_source(name):
        result = memory_store.sparql(
            "from-source", parameters={"source": (tmp_path / name).as_uri()}
        )
        return sorted(found["element"].rpartition("/")[2] for found in result.rows)

    (tmp_path / "one.csv").write_text("id,name\nlee,Lee\n")
    (tmp_path / "two.csv").write_text("id,name\nkim,Kim\n\ndana,Dana\n")
    load("one.csv", "two.csv")
    (line,) = memory_store.blame("Person/dana")
    assert (line.file, line.line) == ((tmp_path / "two.csv").as_uri(), 4)
    assert [source.iri for source in line.sources] == [line.file]
    assert (from_source("one.csv"), from_source("two.csv")) == (["lee"], ["dana", "kim"])
    query = """SELECT ?line ?feed { ?version prov:specializationOf ?dana ; pin:fromRow ?row .
        ?dana :name "Dana" . ?row pin:line ?line OPTIONAL { ?row pin:readIn/pin:feed ?feed } }"""
    (found,) = memory_store.sparql(query).rows
    assert [value.lexical for value in found.values()] == ["4", "hr"][: 1 + (verb == "sync")]

    (tmp_path / "mended.csv").write_text("id,name\ndana,Dana\nkim,Kim\nlee,Lee\n")
    load("mended.csv")
    (line,) = memory_store.blame("Person/dana")
    expected = ("mended.csv", 2) if verb == "sync" else ("two.csv", 4)
    assert (line.file.rpartition("/")[2], line.line) == expected


@pytest.mark.parametrize("mend", ["revert", "replace"])
def test_a_rejected_row_copies_nothing_from_the_extract_before(store, tmp_path, mend):
    sync(store, "hr", 2001, row("tea"))
    wrong = sync(store, "hr", 2002, row("wrong"))
    sync(store, "hr", 2003, row("far too long"), rejects=tmp_path / "rejects.jsonl")
    store.revert(wrong.commit) if mend == "revert" else sync(store, "hr", 2002, row("tea"))
    assert timeline(store) == [("tea", 2001, None)]
    assert sync(store, "hr", 2004).ended == 1


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 2, 0)])
def test_sound_rows_lie_over_the_extracts_before_them_in_any_order(store, tmp_path, order):
    extracts = [
        (2009, row("beer", 2001)),
        (2010, row("tea", 2001, 2003), row("milk", 2003)),
        (2011, row("far too long", 2001, 2003), row("cola", 2003)),
    ]
    for index in order:
        sync(store, "hr", *extracts[index], rejects=tmp_path / f"{index}.jsonl")
    assert timeline(store) == [("tea", 2001, 2003), ("cola", 2003, None)]


def test_a_feed_that_names_the_initial_state_means_it():
    model = """:Ticket a gufo:Kind ; pin:initialState "open" ;
        pin:transition [ pin:trigger "close" ; pin:fromState "open" ; pin:toState "closed" ] ."""
    store, ticket = ontopin.PinStore(catalog_from(model)), {"type": "Ticket", "id": "1"}
    sync(store, "a", 2001, ticket | {"state": "open"})
    with pytest.raises(ontopin.RefusedError, match="disagree"):
        sync(store, "b", 2001, ticket | {"state": "closed"})
    store.prefer("a", "b")
    sync(store, "b", 2001, ticket | {"state": "closed"})
    assert store.get("Ticket/1").state == "open"


def test_an_unchanged_row_revives_a_retracted_element(store):
    sync(store, "hr", 2001, row("tea"))
    store.retract("Person/dana")
    sync(store, "hr", 2002, row("tea"), revive=True)
    assert timeline(store) == [("tea", 2001, None)]


def test_the_guard_stops_a_whole_feed_that_is_synced_as_a_patch_by_mistake(store):
    rows = [row("tea", id=id) for id in "abc"]
    sync(store, "hr", 2001, *rows)
    with pytest.raises(ontopin.RefusedError, match="would end 3 of the 3"):
        patch(store, "hr", 2002, *rows)


def test_a_row_that_ends_before_the_window_is_overruled(store):
    sync(store, "hr", 2010, row("tea", 2001))
    assert (
        sync(
            store, "hr", 2011, row("tea", 2001), row("x", 2001, 2003, id="eve"), since="2005-01-01"
        ).overruled
        == 1
    )
