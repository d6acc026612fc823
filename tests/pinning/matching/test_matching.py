"""A second source with ids of its own: rows are matched by value, or by judgement."""

import random
import re
from pathlib import Path

import pytest

import ontopin
from support import Clock, catalog_from
from support.drinks import MODEL, codes, date_of, row, timeline
from support.manual import blocks, run_page
from support.speed import examples

LINKS = ":boss rdfs:domain :Person ; rdfs:range :Person ."
CLUB = {"type": "Club", "id": "c"}


def new_store(backend=None):
    store = ontopin.PinStore(catalog_from(MODEL + LINKS), backend=backend, clock=Clock(), agent="t")
    store.pin_object(CLUB)
    return store


@pytest.fixture
def store():
    return new_store()


def staff(store, year, *rows):
    return store.sync("hr", rows, as_of=date_of(year), max_ended=99)


def crm(store, year, *rows, **options):
    options = {"match": "email", "max_ended": 99} | options
    return store.sync("crm", rows, as_of=date_of(year), **options)


def contact(id, email, **properties):
    return row(None, id=id, email=email, **properties)


def seat(holder, **properties):
    return {"type": "Seat", "roles": {"holder": holder, "club": "c"}, "properties": properties}


def short(iri):
    return iri.rpartition("/")[2].replace("%3A", ":")


def state(store, **options):
    """Each person's values by id, and each seat's by its holder."""
    found = {}
    for each in store.snapshot(**options):
        values = {k: short(v) if k == "boss" else v for k, v in each.properties.items()}
        if each.roles:
            found[f"seat of {short(each.roles[1].participant)}"] = values
        elif each.object_type == "person":
            found[each.object_id] = values
    return found


DANA, LEE = row("tea", email="d"), row("milk", id="lee", email="l")


@pytest.mark.parametrize("patch", [False, True])
@pytest.mark.parametrize("is_crm_first", [False, True])
def test_a_row_joins_the_element_with_its_value_whichever_comes_first(
    new_backend, patch, is_crm_first
):
    with new_store(new_backend()) as store:
        rows = contact("lee", "d", phone="1"), contact("2", "nobody")
        loads = [
            lambda: staff(store, 2020, DANA, LEE),
            lambda: crm(store, 2020, *rows, patch=patch),
        ]
        for load in loads[:: -1 if is_crm_first else 1]:
            load()
        own = {} if patch else {"crm:2": {"email": "nobody"}}
        assert state(store) == {
            "dana": {"drink": "tea", "email": "d", "phone": "1"},
            "lee": {"drink": "milk", "email": "l"},
            **own,
        }
        again = crm(store, 2020, *rows, patch=patch, match=None)
        assert (again.matched, again.commit, store.verify().problems) == (1, None, ())
        assert [(each.id, each.is_judged) for each in store.unmatched("crm")] == [("2", False)]


def test_a_match_survives_a_change_of_the_value_and_an_unmatched_row_is_tried_again(store):
    store.prefer("crm", "hr")
    staff(store, 2020, DANA, LEE)
    crm(store, 2020, contact("1", "d"), contact("2", "typo", phone="2"))
    assert crm(store, 2021, contact("1", "new"), contact("2", "l", phone="2")).matched == 2
    assert timeline(store) == [("tea d", 2020, 2021), ("tea new", 2021, None)]
    assert timeline(store, "Person/lee") == [("milk typo 2", 2020, 2021), ("milk l 2", 2021, None)]
    with pytest.raises(ontopin.NotFoundError, match=r"was moved to urn:.*person/lee"):
        store.get("Person/crm:2")


def test_a_row_matches_a_value_that_lost_and_a_compound_key_needs_all_its_values(store):
    staff(store, 2020, DANA, row("milk", id="lee", email="d"))
    store.sync("it", [row(None, email="other")], as_of="2020-01-01", patch=True)
    assert crm(store, 2020, row("tea", id="1", email="d"), match=["email", "drink"]).matched == 1
    assert store.get("crm:1").object_id == "dana"


def test_links_and_relators_reach_the_matched_elements_and_follow_a_new_match(store):
    staff(store, 2020, DANA, LEE, seat("dana"))
    rows = contact("1", "d", boss="2"), contact("2", "x"), seat("1", row=7), seat("2", row=8)
    crm(store, 2020, *rows)
    before = state(store)
    assert (before["dana"]["boss"], before["seat of dana"], before["seat of crm:2"]) == (
        "crm:2",
        {"row": 7},
        {"row": 8},
    )
    store.prefer("hr", "crm")
    judged = store.match("crm", "2", "Person/lee")
    after = state(store)
    assert (after["dana"]["boss"], after["seat of lee"], len(after)) == ("lee", {"row": 8}, 4)
    assert (crm(store, 2020, *rows).commit, store.match("crm", 2, "Person/lee").commit) == (
        None,
        None,
    )
    assert store.unmatched("crm") == list(store.validate()) == []
    revert = store.revert(judged.commit)
    assert (state(store), store.revert(judged.commit).commit) == (before, None)
    store.revert(revert.commit)
    assert state(store) == after


def test_a_judgement_of_none_outranks_the_value_until_it_is_reverted(store):
    staff(store, 2020, DANA)
    crm(store, 2020, contact("1", "d", phone="1"))
    judged = store.match("crm", "1", none=True, agent="clerk")
    assert crm(store, 2021, contact("1", "d", phone="1")).matched == 0
    staff(store, 2021, DANA)
    assert state(store) == {"dana": DANA["properties"], "crm:1": {"email": "d", "phone": "1"}}
    assert [row.is_judged for row in store.unmatched("crm")] == [True]
    store.revert(judged.commit)
    assert state(store) == {"dana": DANA["properties"] | {"phone": "1"}}


def test_reverting_the_sync_that_made_a_match_undoes_the_match(store):
    crm(store, 2020, contact("1", "d"), seat("1"))
    before = state(store)
    result = staff(store, 2020, DANA)
    assert list(state(store)) != list(before)
    store.revert(result.commit)
    assert state(store) == before


def test_a_crosswalk_can_come_first_and_needs_no_shared_value(store, tmp_path):
    staff(store, 2020, DANA, LEE)
    (crosswalk := tmp_path / "walk.csv").write_text("\ufeffElement;ID\r\nPerson/lee;dana\r\n\r\n")
    store.match("crm", from_=crosswalk)
    assert crm(store, 2020, row(None, phone="1"), match=None).matched == 1
    assert store.get("Person/lee").properties["phone"] == "1"
    crosswalk.write_text("id,element\n1,Person/nobody\ndana,Club/c\n")
    with pytest.raises(ontopin.RefusedError) as refusal:
        store.match("crm", from_=crosswalk)
    assert [(f.line, f.code) for f in refusal.value.faults] == [(2, "not-found"), (3, "other-kind")]


def test_a_sources_id_is_shown_by_get_blame_and_sparql(store):
    def ids(**options):
        rows = store.sparql("SELECT ?e ?id { ?e pin:sourceId ?id }", **options).rows
        return [(short(each["e"]), each["id"].lexical) for each in rows]

    staff(store, 2020, DANA)
    synced = crm(store, 2020, contact("c1", "d", phone="1"))
    assert {store.get(r).object_id for r in ("crm:c1", "Person/crm:c1", "Person/c1")} == {"dana"}
    assert [b.source_id for b in store.blame("Person/dana") if b.name == "phone"] == ["c1"]
    assert ids() == ids(all_time=True) == [("dana", "crm:c1")]
    store.match("crm", "c1", none=True)
    assert (ids(), ids(known_at=synced.commit)) == ([("crm:c1", "crm:c1")], [("dana", "crm:c1")])


@pytest.mark.parametrize(
    ("people", "rows", "code"),
    [
        ([DANA, LEE | {"properties": {"email": "d"}}], [contact("1", "d")], "ambiguous-match"),
        ([DANA], [contact("1", "d"), contact("2", "d")], "matched-twice"),
    ],
)
def test_a_match_that_is_not_one_to_one_is_rejected_until_it_is_judged(store, people, rows, code):
    staff(store, 2020, *people)
    with pytest.raises(ontopin.RefusedError, match="`ontopin match crm") as refusal:
        crm(store, 2020, *rows)
    assert [fault.code for fault in refusal.value.faults] == [code] * len(rows)
    feed, id, verdict = re.search("`ontopin match (.*)`", refusal.value.hint)[1].split()
    store.match(feed, id, none=True) if verdict == "--none" else store.match(feed, id, verdict)
    assert crm(store, 2020, *rows).matched == 1


def test_dated_rows_of_one_id_match_once_and_a_blank_value_matches_nothing(store):
    staff(store, 2020, DANA, LEE | {"properties": {"email": " "}})
    dated = [row(None, year, id="1", email="d", phone=str(year)) for year in (2020, 2022)]
    assert crm(store, 2021, *dated, contact("2", " "), contact("3", None)).matched == len(dated)
    assert [each.id for each in store.unmatched("crm")] == ["2", "3"]


def test_a_rejected_row_does_not_end_the_element_that_it_matched(store):
    staff(store, 2020, DANA)
    crm(store, 2020, contact("1", "d", phone="1"), seat("1"))
    before, bad = state(store), row("far too long", id="1", email="d")
    assert crm(store, 2021, bad, seat("1", row="x"), on_reject=lambda _: None).rejected == 2
    assert state(store) == before


@pytest.mark.parametrize("patch", [False, True])
def test_erasing_an_element_reaches_what_its_rows_were_before_they_matched(store, tmp_path, patch):
    secret = contact("1", "d", phone="SECRET")
    crm(store, 2020, secret, patch=patch)
    staff(store, 2020, DANA)
    assert [short(iri) for iri in store.erase("Person/dana", "asked").also] == ["crm:1"]
    assert codes(crm(store, 2021, secret, patch=patch)) == {"erased"}
    with pytest.raises(ontopin.RefusedError, match="was erased"):
        store.match("crm", "2", "Person/dana")
    store.export_bundle(tmp_path / "all.jsonl")
    assert "SECRET" not in (tmp_path / "all.jsonl").read_text()


def test_a_third_source_follows_the_row_that_it_joined(store):
    crm(store, 2020, contact("1", "d", phone="1"))
    store.sync("web", [row("tea", id="w", phone="1")], as_of="2020-01-01", match="phone")
    staff(store, 2020, row(None, email="d"))
    assert state(store) == {"dana": {"drink": "tea", "email": "d", "phone": "1"}}


def test_the_manuals_walk_through(project, cli):
    assert run_page("docs/matching.md", cli) == 7
    assert cli.json("verify")["ok"]


@pytest.mark.parametrize("seed", range(examples(45)))
def test_after_the_crm_is_dropped_the_store_believes_what_it_would_have_without_it(seed):
    chance, store, without = random.Random(seed), new_store(), new_store()
    store.prefer(*chance.sample(["hr", "crm"], 2))
    patch, undoable, people = chance.random() < 0.3, [], "abc"

    def load_staff():
        ids = chance.sample(people, chance.randint(1, 3))
        rows = [row(chance.choice("AB"), id=id, email=id) for id in ids]
        rows += [seat(id) for id in ids if chance.random() < 0.5]
        year = chance.randint(2010, 2014)
        for each in store, without:
            each.sync("hr", rows, as_of=date_of(year), max_ended=99, strict=False)

    def load_crm():
        ids = chance.sample("123", chance.randint(1, 3))
        rows = [
            contact(id, email, phone=chance.choice("xy"), boss=chance.choice([None, *ids]))
            for id, email in zip(ids, chance.sample("abcde", 3), strict=False)
        ]
        rows += [seat(id, row=int(id)) for id in ids if chance.random() < 0.5 and not patch]
        return crm(store, chance.randint(2010, 2014), *rows, patch=patch, strict=False)

    def judge():
        target = chance.choice([None, *people])
        reference = target and f"Person/{target}"
        return store.match("crm", chance.choice("123"), reference, none=not target, strict=False)

    def revert():
        return undoable and store.revert(undoable.pop(), strict=False)

    refusals = set()
    for _ in range(12):
        try:
            result = chance.choice([load_staff, load_crm, load_crm, judge, revert])()
        except ontopin.RefusedError as error:
            refusals.update(fault.code for fault in error.faults)
            continue
        if result and result.commit:
            undoable.append(result.commit)
        now = state(store)
        # Whatever a row's id names must be where that row is now.
        assert all(
            each["boss"] == store.get_history(f"crm:{each['boss'][4:]}")[0].object_id
            for each in now.values()
            if each.get("boss", "").startswith("crm:") and not patch
        )
    assert refusals <= {"matched-twice", "not-found", "changed-since", "no-own-ids"}
    if "crm" in [feed.name for feed in store.feeds()]:
        store.revert(feed="crm", strict=False)
    for year in range(2009, 2016):
        assert state(store, valid_at=date_of(year)) == state(without, valid_at=date_of(year))
    assert store.verify().problems == ()


@pytest.mark.parametrize("undo", ["judge", "withdraw"])
def test_a_correction_leaves_with_the_row_that_brought_it(store, undo):
    staff(store, 2020, row(None, id="lee", email="l"))
    crm(store, 2020, contact("c2", "k"))
    store.pin_graph([row("cola", 2021, id="crm:c2")], patch=True)
    store.prefer("hr", "crm")
    store.match("crm", "c2", "Person/lee")
    assert state(store) == {"lee": {"drink": "cola", "email": "l"}}
    store.match("crm", "c2", none=True) if undo == "judge" else store.revert(feed="crm")
    assert state(store)["lee"] == {"email": "l"}
    assert undo == "withdraw" or state(store)["crm:c2"] == {"drink": "cola", "email": "k"}


def test_a_record_with_the_id_of_a_matched_row_makes_no_second_element(store):
    staff(store, 2020, DANA)
    crm(store, 2020, contact("c1", "d"))
    with pytest.raises(ontopin.RefusedError, match=r"is matched to .*dana"):
        store.pin_object(row("cola", id="crm:c1"))
    assert codes(store.match("crm", "c11", "Person/dana")) == {"row-not-seen"}


def test_a_template_names_the_property_to_match(project, cli):
    Path("ontology/email.ttl").write_text(blocks("docs/matching.md", "turtle")[0])
    with Path("ontopin.toml").open("a") as settings:
        settings.write("""
            [[feeds.crm.records]]
            type = "Person"
            id = "{No}"
            match = "email"
            properties = { name = "{Who}", email = "{Mail}" }""")
    Path("hr.csv").write_text("id,name,email\n7,Dana,d@example.org\n")
    Path("crm.csv").write_text("No,Who,Mail\nc1,Dana,d@example.org\n")
    cli("sync", "hr", "hr.csv", "--type", "Person")
    assert "1 matched" in cli("sync", "crm", "crm.csv").output


def test_an_extract_that_a_revert_puts_back_follows_the_matches_made_since(store):
    staff(store, 2020, row(None, id="lee", email="l"))
    crm(store, 2020, contact("c2", None, phone="first"))
    replacement = crm(store, 2020, contact("c2", None, phone="second")).commit
    store.match("crm", "c2", "Person/lee")
    store.revert(replacement)
    assert state(store) == {"lee": {"email": "l", "phone": "first"}}


def test_a_judgement_follows_its_element_to_a_new_id(store, tmp_path):
    staff(store, 2020, row(None, id="lee", email="l"))
    crm(store, 2020, contact("c2", None, phone="first"))
    store.match("crm", "c2", "Person/lee")
    (script := tmp_path / "ids.py").write_text("def migrate(record): record['id'] = 'p1'")
    store.migrate(script)
    crm(store, 2021, contact("c2", None, phone="second"))
    assert state(store) == {"p1": {"email": "l", "phone": "second"}}
