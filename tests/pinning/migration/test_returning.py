"""A script is applied once, and nothing comes back from before it unmigrated."""

import re

import pytest

import ontopin
from ontopin.pinning.migration import migrating
from support import Clock, catalog_from
from support.drinks import MODEL, codes, date_of, merged, new_store, row, seat, timeline

PREFIXING = """
def migrate(record):
    if "email" in record["properties"]:
        record["properties"]["email"] = "NEW-" + record["properties"]["email"]
"""


@pytest.fixture
def store():
    return new_store()


@pytest.fixture
def script(tmp_path):
    def written(text=PREFIXING, name="prefix.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return written


def email(value, *dates, **more):
    return row(None, *dates, email=value, **more)


def sync(store, feed, year, *rows, **options):
    return store.sync(feed, rows, as_of=date_of(year), max_ended=9, **options).commit


def believed(store, reference="Person/dana"):
    return merged(timeline(store, reference))


def refused(write, code="unmigrated"):
    """Returns the commit that the advice says to revert."""
    with pytest.raises(ontopin.RefusedError) as caught:
        write()
    assert {fault.code for fault in caught.value.faults} == {code}
    return int(re.search(r"`ontopin revert (\d+)`", caught.value.hint)[1])


# Each of these hides a 5, and returns the write that brings it back by 2030.


def reverting_the_sync_that_ended_it(store):
    sync(store, "hr", 2020, email("5"))
    ending = sync(store, "hr", 2021)
    return lambda: store.revert(ending)


def reverting_an_extract_that_replaced_it(store):
    sync(store, "hr", 2020, email("5"))
    replacing = sync(store, "hr", 2020, email("6"))
    return lambda: store.revert(replacing)


def reverting_an_end(store):
    store.pin_object(email("5", 2020))
    ending = store.end("Person/dana", "2021-01-01").commit
    return lambda: store.revert(ending)


def reverting_a_retraction(store):
    store.pin_object(email("5", 2020))
    retraction = store.retract("Person/dana").commit
    return lambda: store.revert(retraction)


def reverting_the_retraction_of_a_fed_element(store):
    sync(store, "hr", 2020, email("5"))
    retraction = store.retract("Person/dana").commit
    return lambda: store.revert(retraction)


def reverting_a_pin_by_force(store):
    store.pin_object(email("5", 2020))
    overlaying = store.pin_object(email("6", 2020)).commit
    return lambda: store.revert(overlaying, force=True)


def reverting_a_correction(store):
    sync(store, "hr", 2020, email("5"))
    correcting = store.pin_object(email("6", 2020)).commit
    return lambda: store.revert(correcting)


def reverting_the_revert_of_a_correction(store):
    sync(store, "hr", 2020, email("6"))
    undoing = store.revert(store.pin_object(email("5", 2020)).commit).commit
    return lambda: store.revert(undoing)


def replacing_the_extract_that_ended_it(store):
    sync(store, "hr", 2020, email("5"))
    sync(store, "hr", 2021)
    return lambda: sync(store, "hr", 2021, email("5"))


def an_extract_that_says_it_again(store):
    sync(store, "hr", 2020, email("5", 2019))
    sync(store, "hr", 2024, email("6", 2019))
    return lambda: sync(store, "hr", 2025, email("5", 2019))


def a_late_extract(store):
    sync(store, "hr", 2020, email("5"))
    sync(store, "hr", 2024, email("5"))
    return lambda: sync(store, "hr", 2022)


def withdrawing_the_feed_over_an_earlier_pin(store):
    store.pin_object(email("5", 2020))
    sync(store, "hr", 2020, email("6"))
    return lambda: store.revert(feed="hr")


def preferring_the_feed_that_lost(store):
    store.prefer("hr", "crm")
    sync(store, "hr", 2020, email("6"))
    sync(store, "crm", 2020, email("5"))
    return lambda: store.prefer("crm", "hr")


def dropping_the_patch_over_it(store):
    sync(store, "hr", 2020, email("5"))
    sync(store, "web", 2020, email("6"), patch=True)
    return lambda: sync(store, "web", 2022, patch=True)


def syncing_the_element_that_a_patch_waits_for(store):
    store.pin_object(row("tea", id="lee"))
    sync(store, "web", 2020, email("5"), patch=True)
    return lambda: sync(store, "hr", 2022, row(None))


def a_correction_that_lapses(store):
    sync(store, "hr", 2020, email("6"))
    store.pin_object(email("7", 2020))
    store.prefer("hr", "crm")
    sync(store, "crm", 2021, email("5"))
    return lambda: sync(store, "hr", 2022)


def matching_a_row_that_lost(store):
    store.prefer("hr", "crm")
    sync(store, "hr", 2020, email("6", id="lee", phone="1"), row(None))
    sync(store, "crm", 2020, email("5", id="c1", phone="1"), match="phone")
    return lambda: store.match("crm", "c1", "Person/dana")


WAYS_BACK = [
    reverting_the_sync_that_ended_it,
    reverting_an_extract_that_replaced_it,
    reverting_an_end,
    reverting_a_retraction,
    reverting_the_retraction_of_a_fed_element,
    reverting_a_pin_by_force,
    reverting_a_correction,
    reverting_the_revert_of_a_correction,
    replacing_the_extract_that_ended_it,
    an_extract_that_says_it_again,
    a_late_extract,
    withdrawing_the_feed_over_an_earlier_pin,
    preferring_the_feed_that_lost,
    dropping_the_patch_over_it,
    syncing_the_element_that_a_patch_waits_for,
    a_correction_that_lapses,
    matching_a_row_that_lost,
]


@pytest.mark.parametrize("hide", WAYS_BACK)
def test_a_value_that_comes_back_is_as_if_it_had_come_back_before_the_script(hide, script):
    late, early = new_store(), new_store()
    bring_back = hide(late)
    assert late.migrate(script()).warnings == ()
    bring_back()
    hide(early)()
    early.migrate(script())
    assert late.get("Person/dana", valid_at="2030-01-01").properties["email"] == "NEW-5"
    assert believed(late) == believed(early)
    assert (late.verify().problems, late.migrate().commit) == ((), None)


def test_a_rewrite_is_stored_and_survives_a_backup(new_backend, script, tmp_path):
    with new_store(new_backend()) as store, new_store() as copy:
        bring_back = reverting_a_retraction(store)
        store.migrate(script())
        store.export_bundle(tmp_path / "all.jsonl")
        copy.import_bundle(tmp_path / "all.jsonl")
        bring_back(), copy.revert(2)
        assert believed(store) == believed(copy) == [("NEW-5", 2020, None)]


@pytest.mark.parametrize("hide", [reverting_a_retraction, preferring_the_feed_that_lost])
def test_two_scripts_both_reach_it_and_a_reverted_one_does_not(store, hide, script):
    bring_back = hide(store)
    store.migrate(script())
    store.migrate(script(PREFIXING.replace("NEW", "TWO"), "two.py"))
    store.revert(store.migrate(script(PREFIXING.replace("NEW", "BAD"), "bad.py")).commit)
    bring_back()
    assert believed(store) == [("TWO-NEW-5", 2020, None)]


@pytest.mark.parametrize("hide", [reverting_a_retraction, preferring_the_feed_that_lost])
@pytest.mark.parametrize("failing", ["1 / 0", "return []", "record['id'] = 'other'"])
def test_what_the_script_could_not_convert_is_refused_and_the_advice_works(
    store, hide, failing, script
):
    bring_back = hide(store)
    faulty = f"{PREFIXING}    if 'NEW-5' in record['properties'].values(): {failing}"
    result = store.migrate(script(faulty))
    assert codes(result) == ({"unmigrated"} if "feed" in hide.__name__ else set())
    store.revert(refused(bring_back))
    bring_back()
    store.migrate(script())
    assert believed(store) == [("NEW-5", 2020, None)]


def test_a_property_that_is_gone_does_not_come_back(store):
    store.pin_object(row("tea", 2020, phone="1"))
    overlaying = store.pin_object(row("tea", 2020)).commit
    model = MODEL.replace(":phone ", ":fax ")
    new = ontopin.PinStore(catalog_from(model), backend=store._backend, clock=Clock())
    migration = new.migrate().commit
    assert refused(lambda: new.revert(overlaying)) == migration


def test_a_script_of_an_earlier_release_counts_and_lets_back_only_what_it_saw(
    store, script, monkeypatch
):
    store.pin_graph([email("5", 2020), row("tea", 2020, id="lee")])
    ends = [store.end(f"Person/{id}", "2021-01-01").commit for id in ("dana", "lee")]
    with monkeypatch.context() as earlier:
        earlier.setattr(migrating._Migration, "opening_marks", property(lambda _: (), lambda *_: 0))
        earlier.setattr(migrating.Rewriting, "revisions", lambda *_: [])
        migration = store.migrate(script()).commit
    assert store.migrate(script()).commit is None
    assert refused(lambda: store.revert(ends[0], force=True)) == migration
    store.revert(ends[1])
    assert believed(store, "Person/lee") == [("tea", 2020, None)]


def test_an_old_value_is_converted_until_its_feed_has_given_the_new_one(store, script):
    sync(store, "hr", 2020, email("5"))
    store.migrate(script())
    for year, said in (2021, email("5", phone="1")), (2022, email("NEW-5")), (2023, email("5")):
        sync(store, "hr", year, said)
    assert [values for values, _, _ in believed(store)] == ["NEW-5", "NEW-5 1", "NEW-5", "5"]


def test_a_pin_after_the_script_is_taken_as_it_is(store, script):
    sync(store, "hr", 2020, email("5"))
    migration = store.migrate(script()).commit
    store.pin_object(email("5", 2022))
    assert believed(store) == [("NEW-5", 2020, 2022), ("5", 2022, None)]
    assert [line.commit for line in store.blame("Person/dana", valid_at="2021-01-01")] == [
        migration
    ]


def test_a_row_that_lost_is_shown_to_the_script_with_what_other_sources_give(store, script):
    store.prefer("web", "app")
    sync(store, "hr", 2020, row("tea"))
    for feed, value in ("web", "6"), ("app", "5"):
        sync(store, feed, 2020, email(value), patch=True)
    moving = "def migrate(r):\n  p = r['properties']\n  p['phone'] = p['drink'] + p.pop('email')"
    assert store.migrate(script(moving)).warnings == ()
    store.prefer("app", "web")
    assert store.get("Person/dana").properties == {"drink": "tea", "phone": "tea5"}


def test_a_correction_follows_its_value_to_another_property(store, script):
    sync(store, "hr", 2020, email("5"))
    correcting = store.pin_object(email("6", 2020)).commit
    store.migrate(script("def migrate(r):\n  p = r['properties']\n  p['phone'] = p.pop('email')"))
    assert store.get("Person/dana").properties == {"phone": "6"}
    store.revert(correcting)
    assert store.get("Person/dana").properties == {"phone": "5"}


MOVING = PREFIXING + "    if record['type'] == 'Person': record['id'] = 'new-' + record['id']\n"


@pytest.mark.parametrize("hide", [reverting_the_sync_that_ended_it, preferring_the_feed_that_lost])
def test_it_comes_back_under_the_new_id(store, hide, script):
    bring_back = hide(store)
    store.migrate(script(MOVING))
    bring_back()
    assert (believed(store, "Person/new-dana"), believed(store)) == ([("NEW-5", 2020, None)], [])


def test_a_relator_that_comes_back_binds_the_successor(store, script):
    rest = row("tea"), {"type": "Club", "id": "c"}
    sync(store, "hr", 2020, *rest, seat("dana") | {"properties": {"row": 1}})
    moving = sync(store, "hr", 2020, *rest, seat("dana") | {"properties": {"row": 2}})
    ending = sync(store, "hr", 2021, *rest)
    migration = store.migrate(script(MOVING)).commit
    store.revert(ending)
    assert "new-dana" in str(store.get("Seat/1").roles)
    assert refused(lambda: store.revert(moving, force=True)) == migration


@pytest.mark.parametrize("force", [False, True])
def test_a_run_on_an_element_that_has_moved_is_not_reverted(store, script, force):
    store.pin_object(email("5", 2020))
    migration = store.migrate(script(MOVING)).commit
    assert refused(lambda: store.revert(1, force=force)) == migration


def test_reverting_the_script_also_unconverts_what_came_back(store, script):
    bring_back = reverting_the_sync_that_ended_it(store)
    migration = store.migrate(script()).commit
    bring_back()
    undoing = store.revert(migration, force=True).commit
    assert believed(store) == [("5", 2020, None)]
    store.revert(undoing)
    assert believed(store) == [("NEW-5", 2020, None)]


def test_a_revert_that_brought_back_converted_values_is_in_the_way_of_reverting_the_script(
    store, script
):
    bring_back = reverting_a_retraction(store)
    migration = store.migrate(script()).commit
    returning = bring_back().commit
    with pytest.raises(ontopin.RefusedError, match=f"commit {returning} has since"):
        store.revert(migration)
    store.revert(returning), store.revert(migration), bring_back()
    assert believed(store) == [("5", 2020, None)]


def test_a_restored_version_derives_from_what_its_record_did_before_the_script(store, script):
    store.pin_object(email("5") | {"derived_from": ["urn:survey"]})
    store.migrate(script())
    store.revert(store.pin_object(email("6")).commit)
    assert store.get("Person/dana").derived_from == ("urn:survey",)


def test_scripts_are_reverted_latest_first(store, script):
    store.pin_object(email("5", 2020))
    first, second = (store.migrate(script(f"{PREFIXING}# {n}", n)).commit for n in ("a.py", "b.py"))
    assert refused(lambda: store.revert(first, force=True)) == second


def test_erasing_an_element_erases_what_a_script_made_of_its_old_versions(store, script, tmp_path):
    store.pin_object(email("5ecret", 2020))
    store.pin_object(email("6", 2020))
    store.migrate(script())
    store.erase("Person/dana", "a request")
    store.export_bundle(tmp_path / "all.jsonl")
    assert "5ecret" not in (tmp_path / "all.jsonl").read_text()


def test_a_script_is_applied_once_by_its_name_unless_it_is_asked_for_again(store, script):
    store.pin_object(email("5", 2020))
    migration = store.migrate(script()).commit
    for same in script(), script(name="copy.py"):
        repeated = store.migrate(same)
        assert (repeated.commit, codes(repeated)) == (None, {"already-applied"})
    edited = script(PREFIXING + "# A comment.", "checkout/prefix.py")
    assert refused(lambda: store.migrate(edited), "already-applied") == migration
    assert believed(store) == [("NEW-5", 2020, None)]
    store.migrate(edited, again=True)
    assert believed(store) == [("NEW-NEW-5", 2020, None)]


@pytest.mark.parametrize("first", [email("5", id="lee"), row("tea", id="lee")])
def test_a_script_counts_as_applied_while_its_run_stands_even_if_it_changed_nothing(
    store, script, first
):
    store.pin_object(first)
    undoing = store.revert(store.migrate(script()).commit).commit
    redoing = store.revert(undoing).commit
    store.pin_object(email("6", 2020))
    assert store.migrate(script()).commit is None
    store.revert(redoing)
    store.migrate(script())
    assert believed(store) == [("NEW-6", 2020, None)]


NEW_IDS = "def migrate(record): record['id'] += '2'"


def emails(store, id="dana"):
    return [values for values, _, _ in merged(timeline(store, f"Person/{id}"))]


def test_a_script_is_reverted_after_a_later_migration_has_been(store, script):
    sync(store, "hr", 2020, email("5"))
    first = store.migrate(script()).commit
    store.revert(store.migrate(script(NEW_IDS, "ids.py")).commit)
    store.revert(first)
    assert emails(store) == ["5"]


def test_a_row_that_is_matched_back_brings_what_scripts_made_of_it_meanwhile(store, script):
    sync(store, "hr", 2020, row(None))
    sync(store, "crm", 2021, email("5", id="c"), match="phone")
    store.migrate(script())
    sync(store, "crm", 2020, email("5", id="c"))
    match = store.match("crm", "c", "Person/dana").commit
    migration = store.migrate(script(), again=True).commit
    store.revert(match)
    assert emails(store, "crm:c") == ["NEW-NEW-5"]
    with pytest.raises(ontopin.RefusedError, match="since been matched"):
        store.revert(migration)


def test_an_old_id_stays_closed_if_its_migration_is_reverted_and_restored(store, script):
    sync(store, "hr", 2020, email("5"))
    store.revert(store.revert(store.migrate(script(NEW_IDS)).commit).commit)
    with pytest.raises(ontopin.RefusedError, match="it was moved"):
        sync(store, "hr", 2021, email("6"))


def test_a_successor_is_back_once_the_feed_with_its_erased_value_is_gone(store, script):
    sync(store, "hr", 2020, row("tea"))
    sync(store, "it", 2021, email("secret"), patch=True)
    store.erase("Person/dana", "Leaked", version=2, property="email")
    store.migrate(script(NEW_IDS))
    store.revert(feed="it")
    assert merged(timeline(store, "Person/dana2")) == [("tea", 2020, None)]


def test_a_reverted_move_opens_the_old_id_though_all_its_values_are_erased(store, script):
    store.pin_object(email("secret"))
    migration = store.migrate(script(NEW_IDS)).commit
    store.erase("Person/dana2", "Leaked", version=1)
    store.revert(migration)
    assert store.pin_object(email("5", 2020)).properties == {"email": "5"}


def test_a_merge_refuses_values_of_the_datatype_that_we_have_left(tmp_path):
    def store_of(datatype, id):
        model = f"{MODEL} :size rdfs:domain :Person ; rdfs:range xsd:{datatype} ."
        store = ontopin.PinStore(catalog_from(model), clock=Clock(), agent=id)
        store.pin_object(row(None, id=id, size="5"))
        return store

    ours = store_of("integer", "ours")
    store_of("string", "theirs").export_bundle(tmp_path / "theirs.jsonl")
    with pytest.raises(ontopin.RefusedError, match="another model's datatype"):
        ours.import_bundle(tmp_path / "theirs.jsonl")
    assert len(list(ours.log())) == 1


def test_a_successor_has_what_was_left_of_a_row_with_an_erased_value(store, script):
    sync(store, "hr", 2020, email("secret", phone="1"))
    sync(store, "hr", 2021, email("5", phone="1"))
    store.erase("Person/dana", "Leaked", version=1)
    store.migrate(script(NEW_IDS))
    sync(store, "hr", 2022, email("6", id="dana2"))
    assert emails(store, "dana2") == ["1", "5 1", "6"]


def test_a_withdrawn_row_that_repeated_an_old_value_goes_through_both_scripts(store, script):
    sync(store, "hr", 2020, email("5"))
    store.migrate(script())
    withdrawal = store.revert(sync(store, "hr", 2021, email("5", phone="1"))).commit
    store.migrate(script(), again=True)
    store.revert(withdrawal)
    assert emails(store) == ["NEW-NEW-5", "NEW-NEW-5 1"]


def test_reverting_a_script_twice_does_not_undo_its_later_run(store, script):
    sync(store, "hr", 2020, email("5"))
    first = store.migrate(script()).commit
    store.revert(first)
    store.migrate(script())
    with pytest.raises(ontopin.RefusedError, match="still stands"):
        store.revert(first)


def test_an_erased_version_does_not_keep_its_feed_from_a_script(store, script):
    sync(store, "hr", 2020, email("5", phone="secret"))
    store.erase("Person/dana", "Leaked", version=1, property="phone")
    store.migrate(script())
    sync(store, "hr", 2021, email("5", phone="1"))
    assert emails(store)[-1] == "NEW-5 1"
