import pytest

import ontopin
from ontopin.pinning.read.differences import changes_by_version
from support import day, employment, organization, person
from support.questions import EX, new_store


def values(changes):
    return [(change.part, change.name, change.before, change.after) for change in changes]


def summary(differences):
    return sorted((d.ontology_iri.rpartition("/")[2], d.change) for d in differences)


def test_elements_are_added_changed_and_removed(store):
    store.pin_graph([person(), person("eve"), person("same")])
    store.pin_graph([person(name="Dana Lee"), person("zoe")])
    store.retract("Person/eve")
    assert summary(store.diff(1, 3)) == [("dana", "changed"), ("eve", "removed"), ("zoe", "added")]
    assert summary(store.diff(3, 1)) == [("dana", "changed"), ("eve", "added"), ("zoe", "removed")]
    assert summary(store.diff(2, 2)) == []


def test_a_correction_of_the_past_shows_with_its_interval(memory_store):
    memory_store.pin_graph([person(), organization(), employment(salary="1")])
    memory_store.pin_object(employment(salary="2", valid_from="2024-01-01", valid_to="2024-02-01"))
    (found,) = memory_store.diff(1, 2)
    assert (found.valid_from, found.valid_to) == (day("2024-01-01"), day("2024-02-01"))
    assert values(found.changes) == [("property", "salary", ("1",), ("2",))]
    assert list(memory_store.diff(1, 2, valid_at="2024-01-15")) == [found]
    assert list(memory_store.diff(1, 2, valid_at="2024-02-01")) == []


def intervals(differences):
    return [(d.change, d.interval, d.valid_from, d.valid_to) for d in differences]


def test_an_end_shortens_the_interval_and_a_retraction_removes_the_element(memory_store):
    memory_store.pin_object(person(valid_from="2020-01-01"))
    memory_store.end("Person/dana", "2024-01-01")
    memory_store.retract("Person/dana")
    start, end = day("2020-01-01"), day("2024-01-01")
    assert intervals(memory_store.diff(1, 2)) == [("removed", "shortened", end, None)]
    assert list(memory_store.diff(1, 2, valid_at="2025-01-01")) == list(memory_store.diff(1, 2))
    assert intervals(memory_store.diff(2, 1)) == [("added", "extended", end, None)]
    assert intervals(memory_store.diff(2, 3)) == [("removed", None, start, end)]


def test_a_separate_interval_is_added_and_extends_nothing(memory_store):
    memory_store.pin_object(person(valid_from="2020-01-01", valid_to="2021-01-01"))
    memory_store.pin_object(person(valid_from="2023-01-01"))
    assert intervals(memory_store.diff(1, 2)) == [("added", None, day("2023-01-01"), None)]


def test_a_type_keeps_what_is_of_it_before_or_after(store, serve):
    dated = {"valid_from": "2020-01-01"}
    store.pin_graph(
        [person(**dated), person("eve", type="Employee", **dated), organization(**dated)]
    )
    store.pin_graph([person("eve", **dated), person(name="Dana Lee", **dated)])
    assert summary(store.diff(0, 1, type="Person")) == [("dana", "added"), ("eve", "added")]
    assert summary(store.diff(1, 2, type="Employee")) == [("eve", "changed")]
    on_valid_axis = store.diff("2019-01-01", "2021-01-01", axis="valid", type="Organization")
    assert summary(on_valid_axis) == [("globex", "added")]
    assert len(serve(store).get("/diff?from=0&to=1&type=Organization").json()) == 1


def test_times_stand_for_what_was_known_then(memory_store, clock):
    memory_store.pin_object(person())
    clock.advance(days=2)
    memory_store.pin_object(person("eve"))
    assert summary(memory_store.diff("2026-01-02", "2026-01-04")) == [("eve", "added")]


def test_the_valid_axis_compares_the_world_at_two_times(memory_store):
    memory_store.pin_graph([person(), person("eve", valid_to="2024-02-01")])
    memory_store.pin_object(person(name="Dana Lee", valid_from="2024-03-01"))
    times = "2024-01-01", "2024-06-01"
    assert summary(memory_store.diff(*times, axis="valid")) == [
        ("dana", "changed"),
        ("eve", "removed"),
    ]
    assert summary(memory_store.diff(*times, axis="valid", known_at=1)) == [("eve", "removed")]


def test_a_change_that_was_undone_is_no_difference(memory_store):
    for name in "ABA":
        memory_store.pin_object(person(name=name, valid_from="2024-01-01"))
    assert list(memory_store.diff(1, 3)) == []


def test_roles_types_and_states_are_compared():
    store = new_store()
    queue, note = {"type": "Queue", "@id": EX + "queue"}, {"type": "Note", "id": "n"}
    store.pin_graph(
        [person(), person("eve"), note, queue | {"roles": {"waiting": ["dana", "eve"]}}]
    )
    store.pin_graph(
        [
            person(type="Employee"),
            note | {"state": "sent"},
            queue | {"roles": {"waiting": ["eve", "dana"]}},
        ]
    )
    dana, eve = (store.get(f"Person/{id}").ontology_iri for id in ("dana", "eve"))
    assert sorted(change for d in store.diff(1, 2) for change in values(d.changes)) == [
        ("role", "waiting", (dana, eve), (eve, dana)),
        ("state", "state", ("draft",), ("sent",)),
        ("type", "types", (EX + "Person",), (EX + "Employee", EX + "Person")),
    ]


def test_one_and_true_differ():
    store = new_store()
    for value in 1, True:
        store.pin_object({"type": "Note", "id": "n", "properties": {EX + "flag": value}})
    assert [len(d.changes) for d in store.diff(1, 2)] == [1]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((0, 9), {}, "no commit 9"),
        (("soon", 0), {}, 'from: "soon" is not a date'),
        ((0, 0), {"known_at": 0}, "Leave out --known-at"),
        ((0, 0), {"axis": "valid"}, "is not a date"),
        ((0, 0), {"type": "Persn"}, 'Did you mean "Person"'),
        ((0, 0), {"axis": "both"}, "known or valid"),
    ],
)
def test_bad_bounds_are_refused_at_once(memory_store, arguments, options, message):
    with pytest.raises(ontopin.OntopinError, match=message):
        memory_store.diff(*arguments, **options)


def test_a_version_is_compared_with_what_it_replaced(memory_store):
    memory_store.pin_object(person(name="A", valid_from="2020-01-01"))
    memory_store.pin_object(person(name="B", valid_from="2024-01-01"))
    memory_store.pin_object(person(name="C", valid_from="2021-01-01", valid_to="2022-01-01"))
    changes = changes_by_version(memory_store.history("Person/dana"))
    assert values(changes[2]) == [("property", "name", ("A",), ("C",))]


def test_the_commands_show_what_changed(project, cli):
    with ontopin.open() as store:
        store.pin_object(person())
        store.pin_object(person(name="Dana Lee", valid_from="2024-03-01"))
    assert cli("history", "Person/dana").stdout.endswith("name: Dana -> Dana Lee\n")
    row = " ".join(cli("diff", 1, 2).stdout.splitlines()[1].split())
    assert row == "person/dana changed 2024-03-01 ... name: Dana -> Dana Lee"
    assert cli.json("diff", 1, 2)["changes"] == [
        {"part": "property", "name": "name", "before": ["Dana"], "after": ["Dana Lee"]}
    ]
    cli("end", "Person/dana", "--at", "2025-01-01")
    _, row = cli("diff", 2, 3, "--type", "Person").stdout.splitlines()
    assert " ".join(row.split()) == (
        "person/dana shortened 2025-01-01 ... does not hold from 2025-01-01 on"
    )
    assert cli.lines("diff", 2, 3, "--type", "Organization") == []


def test_a_type_takes_in_those_that_play_it_at_the_time_of_the_change(memory_store):
    job = employment(valid_from="2020-01-01", valid_to="2022-01-01")
    memory_store.pin_graph([person(), person("eve"), organization(), job])
    for since in "2021-01-01", "2023-01-01":
        memory_store.pin_graph([person(id, name=since, valid_from=since) for id in ("dana", "eve")])

    def employees(*times, **options):
        return summary(memory_store.diff(*times, type="Employee", **options))

    assert employees(0, 1) == [("dana", "added")]
    assert employees(1, 2) == employees(1, 2, valid_at="2021-06-01") == [("dana", "changed")]
    assert employees(2, 3) == employees(1, 2, valid_at="2022-06-01") == []
    assert employees("2020-06-01", "2024-01-01", axis="valid") == [("dana", "changed")]
    assert employees("2022-06-01", "2024-01-01", axis="valid") == []
