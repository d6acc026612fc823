"""Planning, applying and undoing a repair: nothing is invented, lost or revived."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from ontopin.pinning.legacy import plans as repair_plans
from support import Clock, catalog_from, day, person, staff_catalog
from support.legacy_corpus import (
    FIELDS,
    FLAT,
    FORCED,
    LOWER_PATH,
    NESTED,
    SAFE,
    UPPER_PATH,
    collapsed,
    corpus,
    live_texts,
    repaired,
    successor,
)
from support.manual import run_page
from support.runs import after_commits, cut_short_in_format_2, rival
from support.speed import examples

OLD = "urn:ontopin:legacy:m1"
BOTH = collapsed("m1", SAFE, FORCED)


@pytest.fixture
def plan(tmp_path):
    return tmp_path / "plan.jsonl"


def lines_of(plan):
    return [json.loads(line) for line in plan.read_text().splitlines()]


def rewrite(plan, lines):
    plan.write_text("".join(json.dumps(line) + "\n" for line in lines))


def correct(store, iri, **values):
    element = store.get(iri)
    properties = element.properties | values
    store.pin_object({"@id": iri, "type": element.types, "properties": properties})


def test_corpus_goes_through_every_step(store, new_backend, clock, plan, tmp_path):
    withdrawn = collapsed("withdrawn", "rm -r", "rm -R", withdrawn=True)
    store.repair.adopt([*corpus(), withdrawn, {"id": "bare", "text": "ls"}])
    found = store.repair.audit()
    counts = found.recoverable.count, found.possibly_conflated.count, found.unknown.count
    assert counts == (7, 6, 1)

    store.repair.plan(plan)
    correct(store, "urn:ontopin:legacy:flag-both", producer="corrected")
    with pytest.raises(ontopin.ConflictError, match="flag-both has changed"):
        store.repair.apply(plan)
    assert live_texts(store) == []
    old = {e.ontology_iri: e.content_hash for e in store.snapshot()}

    store.repair.plan(plan)
    applied = store.repair.apply(plan)
    recovered = sorted([SAFE, UPPER_PATH, NESTED, *[FORCED, LOWER_PATH, FLAT] * 2, "rm -R"])
    assert (live_texts(store), applied.unresolved_count) == (recovered, 11)
    correct(store, successor(store, "path-both", LOWER_PATH), producer="later")
    store.retract(successor(store, "flag-both", FORCED))

    store.export_bundle(tmp_path / "bundle")
    with ontopin.PinStore(staff_catalog(), backend=new_backend(), clock=clock) as restored:
        restored.import_bundle(tmp_path / "bundle")
        assert restored.repair.resolve("flag-both") == store.repair.resolve("flag-both")
        assert restored.repair.apply(plan).commit is None
        restored.repair.undo(plan)

        assert live_texts(restored) == [LOWER_PATH]
        assert live_texts(restored, known_at=applied.commit) == recovered
        records = restored.snapshot("pin:LegacyRecord")
        assert {e.ontology_iri: e.content_hash for e in records} == old
        for record in corpus():
            for reference in record["id"], record["hash"]:
                assert restored.get(reference).properties["text"] == record["text"]
        assert restored.get_live("withdrawn") is None
        restored.repair.plan(plan)
        restored.repair.apply(plan)
        recovered.remove(FORCED)
        assert live_texts(restored) == recovered
        assert restored.verify().ok


def test_plan_changes_nothing_and_says_what_is_missing(memory_store, plan):
    memory_store.repair.adopt([collapsed("m1", SAFE, FORCED, retained={1})])
    memory_store.repair.plan(plan)
    header, group = lines_of(plan)
    assert [commit.commit_hash for commit in memory_store.log()] == [header["store"]]
    assert [(s["text"], s["action"]) for s in group["successors"]] == [(FORCED, "create")]
    assert [m["producer"] for m in group["records"][0]["missing_originals"]] == ["agent-0"]
    assert "missing originals: 1 of 2" in group["unresolved"][0]


def test_plan_overwrites_no_other_file(memory_store, plan):
    rewrite(plan, [BOTH])
    memory_store.repair.adopt(plan)
    with pytest.raises(ontopin.InputError, match="is not a repair plan"):
        memory_store.repair.plan(plan)
    assert lines_of(plan) == [BOTH]


def test_successor_has_its_own_producer_source_and_time(memory_store, plan):
    repaired(memory_store, plan, BOTH)
    element = memory_store.get(successor(memory_store, "m1", FORCED))
    assert BOTH["originals"][1].items() <= element.properties.items()
    assert element.valid_from == day("2023-02-01")
    assert memory_store.get(OLD).iri in element.derived_from


def test_equal_originals_make_one_successor_with_every_credit(memory_store, plan):
    repaired(memory_store, plan, collapsed("m1", SAFE, FORCED, FORCED))
    assert memory_store.get(successor(memory_store, "m1", FORCED)).properties["producer"] == [
        "agent-1",
        "agent-2",
    ]


def test_original_without_a_time_is_given_none(memory_store, plan):
    repaired(memory_store, plan, BOTH | {"time": "2020-01-01", "originals": [{"text": FORCED}]})
    element = memory_store.get(successor(memory_store, "m1", FORCED))
    assert (element.valid_from, element.properties.get("time")) == (None, None)


def test_records_whose_fields_are_unknown_share_no_successor(memory_store, plan):
    tenants = (collapsed(id, SAFE, FORCED, fields=[id]) | {"fields": None} for id in "ab")
    assert repaired(memory_store, plan, *tenants).created == 4


def test_conflicting_group_is_reported_and_not_split(memory_store, plan):
    result = repaired(memory_store, plan, BOTH | {"originals": [{"text": FORCED}, {"text": "ls"}]})
    assert result.commit is None
    assert "original 2 differs" in result.unresolved[0].reasons[0]


def test_split_reference_is_ambiguous_and_the_old_element_stays(memory_store, plan):
    repaired(memory_store, plan, BOTH)
    for reference in "m1", BOTH["hash"]:
        with pytest.raises(ontopin.InputError, match="ambiguous") as error:
            memory_store.get(reference)
        assert all(
            successor(memory_store, "m1", text) in str(error.value) for text in (SAFE, FORCED)
        )
    assert memory_store.get(OLD).version == 1


def test_applying_again_writes_nothing_even_after_later_changes(memory_store, plan):
    repaired(memory_store, plan, BOTH, {"id": "bare", "text": "ls"})
    memory_store.retract(successor(memory_store, "m1", FORCED))
    memory_store.retract("bare")
    again = memory_store.repair.apply(plan)
    assert (again.commit, again.created, live_texts(memory_store)) == (None, 0, [SAFE])


def test_an_apply_that_format_2_cut_short_is_resumed(memory_store, plan, monkeypatch):
    monkeypatch.setattr(repair_plans, "MAX_COMMIT_BYTES", 1)
    memory_store.repair.adopt(collapsed(id, SAFE, FORCED, fields=[id]) for id in "abc")
    memory_store.repair.plan(plan)
    with cut_short_in_format_2(1):
        memory_store.repair.apply(plan)
    assert memory_store.repair.apply(plan).created == 4
    assert [e.version for e in memory_store.snapshot("pin:ExactText")] == [1] * 6


def test_unrelated_writes_leave_a_plan_fresh(memory_store, plan):
    memory_store.repair.adopt([BOTH])
    memory_store.repair.plan(plan)
    memory_store.pin_object(person())
    memory_store.repair.pin_text("GIT branch -d topic", fields=FIELDS)
    assert memory_store.repair.apply(plan).created == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda store: store.retract("m1"),
        lambda store: store.repair.adopt([collapsed("m1", "ls")]),
        lambda store: store.repair.adopt([collapsed("m2", SAFE)]),
        lambda store: store.repair.pin_text(FORCED, fields=FIELDS),
    ],
)
def test_a_write_that_an_apply_waits_for_is_a_conflict(store, plan, change):
    store.repair.adopt([BOTH])
    store.repair.plan(plan)
    with rival(lambda: store.repair.apply(plan)) as start, after_commits(1, start):
        change(store)
    with pytest.raises(ontopin.ConflictError, match="stale"):
        start.result()
    assert not store.repair.resolve("m1").successors


def test_plan_is_bound_to_its_store_and_schema(memory_store, plan):
    memory_store.repair.adopt([BOTH])
    memory_store.repair.plan(plan)
    other = ontopin.PinStore(staff_catalog())
    other.repair.adopt([BOTH])
    remodeled = ontopin.PinStore(catalog_from(""), backend=memory_store._backend)
    for store, message in (other, "another store"), (remodeled, "model has changed"):
        with pytest.raises(ontopin.ConflictError, match=message):
            store.repair.apply(plan)


def test_edited_plan_invents_nothing(memory_store, plan):
    memory_store.repair.adopt([BOTH])
    memory_store.repair.plan(plan)
    plan.write_text(plan.read_text().replace(FORCED, "GIT BRANCH -D TOPIC"))
    with pytest.raises(ontopin.InputError, match=r"plan\.jsonl:2: .*not what the ledger gives"):
        memory_store.repair.apply(plan)
    assert live_texts(memory_store) == []


def test_deleting_a_line_leaves_its_group_out(memory_store, plan):
    memory_store.repair.adopt([BOTH, collapsed("m2", NESTED, FLAT)])
    memory_store.repair.plan(plan)
    rewrite(plan, [line for line in lines_of(plan) if line.get("hash") != BOTH["hash"]])
    memory_store.repair.apply(plan)
    assert live_texts(memory_store) == sorted([NESTED, FLAT])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "header"),
        (lambda text: text.partition("\n")[2], "header"),
        (lambda text: text.replace("plan/1", "plan/2"), "applies only"),
        (lambda text: text[:-20], ":2: this is not JSON"),
        (lambda text: text + "{}", ":3: this is not a line of a repair plan"),
    ],
)
def test_damaged_plan_writes_nothing(memory_store, plan, damage, message):
    memory_store.repair.adopt([BOTH])
    memory_store.repair.plan(plan)
    plan.write_text(damage(plan.read_text()))
    with pytest.raises(ontopin.InputError, match=message):
        memory_store.repair.apply(plan)
    assert live_texts(memory_store) == []


@pytest.mark.parametrize("is_after_apply", [False, True])
@pytest.mark.parametrize(
    ("withdraw", "held_then"),
    [
        (lambda store: store.retract(OLD), [FORCED]),
        (lambda store: store.end(OLD, "2024-01-01"), [FORCED, SAFE]),
        (lambda store: store.end(OLD, "2020-01-01"), [FORCED]),
    ],
)
def test_withdrawal_reaches_only_the_equal_text(
    memory_store, plan, withdraw, held_then, is_after_apply
):
    memory_store.repair.adopt([BOTH])
    steps = [lambda: withdraw(memory_store), lambda: repaired(memory_store, plan)]
    for step in reversed(steps) if is_after_apply else steps:
        step()
    assert live_texts(memory_store) == [FORCED]
    assert live_texts(memory_store, valid_at="2023-06-01") == held_then


def test_adopted_withdrawal_reaches_text_pinned_before_and_outlasts_undo(memory_store, plan):
    memory_store.repair.pin_text(SAFE, fields=FIELDS)
    assert repaired(memory_store, plan, collapsed("m1", SAFE, withdrawn=True)).withdrawn == 1
    memory_store.repair.undo(plan)
    assert live_texts(memory_store) == []


def test_withdrawal_is_not_carried_over_a_later_revival(memory_store, plan):
    repaired(memory_store, plan, BOTH | {"withdrawn": True})
    memory_store.repair.pin_text(SAFE, fields=FIELDS, revive=True)
    repaired(memory_store, plan)
    assert live_texts(memory_store) == [FORCED, SAFE]


def test_apply_revives_no_text_that_was_retracted(memory_store, plan):
    memory_store.retract(memory_store.repair.pin_text(FORCED, fields=FIELDS).element.ontology_iri)
    repaired(memory_store, plan, BOTH)
    assert live_texts(memory_store) == [SAFE]


def test_text_pinned_before_is_linked_and_undo_restores_it(memory_store, plan):
    own = memory_store.repair.pin_text(FORCED, fields=FIELDS, producer="bo").element
    assert repaired(memory_store, plan, BOTH).linked == 1
    assert memory_store.get(successor(memory_store, "m1", FORCED)).properties["producer"] == [
        "agent-1",
        "bo",
    ]
    result = memory_store.repair.undo(plan)
    assert (result.retracted, result.restored) == (1, 1)
    assert memory_store.get(own.ontology_iri).content_hash == own.content_hash


def test_undo_keeps_a_withdrawal_of_the_surviving_text(memory_store, plan):
    repaired(memory_store, plan, BOTH)
    memory_store.retract(successor(memory_store, "m1", SAFE))
    assert memory_store.repair.undo(plan).withdrawn == 1
    assert list(memory_store.snapshot()) == []


def test_undo_needs_no_file_and_happens_once(memory_store, plan):
    iri = repaired(memory_store, plan, BOTH).plan
    assert memory_store.repair.undo(iri).retracted == 2
    assert memory_store.repair.undo(iri).commit is None
    with pytest.raises(ontopin.ConflictError, match="was undone"):
        memory_store.repair.apply(plan)


def test_undo_of_a_plan_that_was_not_applied_is_not_found(memory_store, plan):
    memory_store.repair.adopt([BOTH])
    memory_store.repair.plan(plan)
    with pytest.raises(ontopin.NotFoundError, match="nothing"):
        memory_store.repair.undo(plan)


def test_undone_text_can_be_pinned_afresh(memory_store, plan):
    repaired(memory_store, plan, BOTH)
    memory_store.repair.undo(plan)
    assert memory_store.repair.pin_text(FORCED, fields=FIELDS).created
    assert memory_store.get("m1").properties["text"] == SAFE


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_repairs_of_one_text_are_undone_in_either_order(memory_store, plan, order):
    plans = [
        repaired(memory_store, plan, record).plan
        for record in (BOTH, collapsed("m1", SAFE, FORCED, FORCED))
    ]
    memory_store.repair.undo(plans[order[0]])
    assert FORCED in live_texts(memory_store)
    memory_store.repair.undo(plans[order[1]])
    assert live_texts(memory_store) == []


def test_repair_imported_into_another_store_resolves_and_can_be_undone(
    memory_store, plan, tmp_path
):
    repaired(memory_store, plan, BOTH | {"withdrawn": True})
    memory_store.export_bundle(tmp_path / "bundle")
    other = ontopin.PinStore(staff_catalog())
    other.pin_object(person())
    other.import_bundle(tmp_path / "bundle")
    successors = other.repair.resolve("m1").successors
    assert [(s.text, s.withdrawn) for s in successors] == [(FORCED, False), (SAFE, True)]
    other.repair.undo(plan)
    assert live_texts(other) == []


VERBS = "repair", "undo", "adopt", "pin", "retract old", "end old", "retract text"


@settings(max_examples=examples(60))
@given(st.lists(st.tuples(st.sampled_from(VERBS), st.sampled_from([SAFE, FORCED])), max_size=10))
def test_no_sequence_of_steps_revives_a_withdrawn_text(tmp_path_factory, steps):
    plan = tmp_path_factory.getbasetemp() / "random-plan.jsonl"
    store = ontopin.PinStore(staff_catalog(), clock=Clock())
    store.repair.adopt([BOTH])
    applied, withdrawn = [], set()
    for verb, text in [*steps, ("repair", None)]:
        live = {e.properties["text"]: e.ontology_iri for e in store.snapshot("pin:ExactText")}
        if verb == "repair" and (result := repaired(store, plan)).commit:
            applied.append(result.plan)
        elif verb == "undo" and applied:
            store.repair.undo(applied.pop(0 if text == SAFE else -1))
        elif verb == "adopt":
            with suppress(ontopin.RefusedError):
                store.repair.adopt([collapsed("m1", SAFE, FORCED, text)])
        elif verb == "pin":
            with suppress(ontopin.RefusedError):
                store.repair.pin_text(text, fields=FIELDS)
        elif verb.endswith("old") and store.get_live(OLD):
            store.retract(OLD) if verb == "retract old" else store.end(OLD, "2026-01-01")
            if store.get_live(OLD) is None:
                withdrawn.add(SAFE)
        elif verb == "retract text" and text in live:
            store.retract(live[text])
            withdrawn.add(text)
        assert withdrawn.isdisjoint(live_texts(store))
    assert set(live_texts(store)) == {SAFE, FORCED} - withdrawn


def test_manual_prints_what_it_shows(project, cli):
    assert run_page("docs/repair.md", cli) == 6


def test_commands_print_json(project, cli):
    cli("repair", "adopt", "-", input=json.dumps(BOTH))
    assert cli.json("repair", "audit")["recoverable"] == {"count": 1, "references": ["m1"]}
    assert cli.json("repair", "plan", "p")["created"] == 2
    assert cli.json("repair", "apply", "p")["commit"] == 2
    assert cli.json("repair", "resolve", "m1")["ambiguous"]
    fields = "--field", "ops", "--field", "fact"
    assert not cli.json("repair", "pin-text", FORCED, *fields)["created"]
    assert len(cli.lines("repair", "near-duplicates", FORCED, *fields)) == 3
    assert cli.json("repair", "undo", "p")["retracted"] == 2
