"""The three levels of strictness, the advice in a refusal, and violations that are stored."""

import pytest

import ontopin
from support import refusal
from support.family import element, family_store, faults, marriage, year

ADULTS = [element("Adult", id, 1980) for id in ("ann", "bob", "cy")]
CONTRADICTION = [*ADULTS, marriage("m", "ann", "bob", 1970)]
INCOMPLETE = [element("Spouse", "ann", 2000)]
NOTE = {"properties": {"urn:note": "civil"}}


def is_stored(store, records, **options):
    try:
        return bool(store.pin_graph(records, **options).warnings)
    except ontopin.RefusedError:
        return False


def advice(write):
    with pytest.raises(ontopin.RefusedError) as refused:
        write()
    return [flag for flag in ("--cascade", "--no-strict") if flag in str(refused.value)]


@pytest.mark.parametrize(
    ("of_store", "of_write", "stored"),
    [
        (None, None, [False, True]),
        (False, None, [True, True]),
        (True, None, [False, False]),
        (True, False, [True, True]),
        (False, True, [False, False]),
    ],
)
def test_each_level_refuses_its_share_and_warns_of_the_rest(of_store, of_write, stored):
    assert stored == [
        is_stored(family_store(strict=of_store), records, strict=of_write)
        for records in (CONTRADICTION, INCOMPLETE)
    ]


@pytest.fixture
def married():
    store = family_store()
    store.pin_graph(ADULTS)
    store.pin_graph([marriage("m", "ann", "bob", 2000)])
    return store


@pytest.mark.parametrize("option", [{"cascade": True}, {"strict": False}])
@pytest.mark.parametrize("verb", [("end", year(2010)), ("retract",)])
def test_the_advice_to_one_who_leaves_a_dependent_behind_works(married, verb, option):
    def withdraw(**options):
        return getattr(married, verb[0])("Person/bob", *verb[1:], **options)

    assert advice(withdraw) == ["--cascade", "--no-strict"]
    assert withdraw(**option).commit
    assert bool(faults(married)) == ("strict" in option)


def test_cascade_is_advised_only_where_it_exists_and_helps(married):
    assert advice(lambda: married.pin_object(element("Adult", "bob", 1980, 2010))) == [
        "--no-strict"
    ]
    assert advice(lambda: married.revert(1)) == ["--no-strict"]
    married.pin_object(element("Dog", ":rex", 2000, keeper="cy"))
    assert advice(lambda: married.end("Person/cy", year(2010))) == ["--no-strict"]


def test_no_option_is_advised_for_a_record_that_is_wrong_in_itself(married):
    assert advice(lambda: married.pin_object(marriage("n", "cy", "nobody"))) == []


def test_the_missing_data_must_not_turn_a_gap_into_a_contradiction():
    store = family_store()
    store.pin_object(element("Headache", "a", 1940, 1960, inheres_in="Person/old"))
    assert "from 1950-01-01 to 1960-01-01" in refusal(store, element("Adult", "old", 1900, 1950))
    assert store.pin_graph([element("Adult", "old", 1900, 1960)]).warnings == ()


def test_a_property_of_a_role_may_come_before_the_relator():
    store = family_store(":vow a owl:DatatypeProperty ; rdfs:domain :Spouse .")
    (warning,) = store.pin_graph([element("Adult", "ann", 2000, **{":vow": "yes"})]).warnings
    assert warning.code == "domain"


@pytest.mark.parametrize(
    "damage",
    [
        lambda store: store.end("Person/bob", year(2010), strict=False),
        lambda store: store.retract("Person/bob", strict=False),
        lambda store: store.pin_object(element("Child", "bob", 2010), strict=False),
        lambda store: store.pin_object(marriage("n", "ann", "cy", 2010), strict=False),
    ],
)
def test_a_stored_violation_blocks_no_write(married, damage):
    damage(married)
    for record in (
        marriage("m", "ann", "bob", 2015) | NOTE,
        marriage("m", "ann", "bob", 2015, 2020) | NOTE,
        element("Adult", "ann", 2012, age=32),
    ):
        result = married.pin_graph([record])
        assert (result.updated, result.warnings) == (1, ())
    assert faults(married)


def test_a_stored_violation_may_not_be_lengthened(married):
    married.end("Person/bob", year(2010), strict=False)
    assert "from 2005-01-01 to 2010-01-01" in refusal(married, element("Adult", "bob", 1980, 2005))


def test_a_shape_that_a_neighbour_broke_does_not_block_the_elements_next_record():
    store = family_store(
        """:Kept sh:targetClass :Adult ;
        sh:property [ sh:path [ sh:inversePath :keeper ] ; sh:minCount 1 ] ."""
    )
    store.pin_graph([ADULTS[0], element("Dog", ":rex", 1980, keeper="ann")])
    assert advice(lambda: store.end(":rex", year(2000))) == ["--no-strict"]
    store.end(":rex", year(2000), strict=False)
    assert store.pin_graph([element("Adult", "ann", 2010, age=30)]).updated == 1


def test_a_migration_may_move_a_stored_violation_but_not_make_one(married, tmp_path):
    def migrate_people(change):
        script = tmp_path / "script.py"
        script.write_text(f"def migrate(r):\n    return r if r['id'] == 'm' else r | {change}")
        return married.migrate(script, again=True)

    married.end("Person/bob", year(2010), strict=False)
    assert migrate_people("{'id': r['id'] + '2'}").warnings == ()
    assert faults(married) == [("dependence", "m", 2010, None)]
    twins = "{'id': r['id'] + '3', 'properties': {'ssn': '1'}}"
    assert advice(lambda: migrate_people(twins)) == ["--no-strict"]


def test_an_extract_that_drops_a_participant_is_advised_to_cascade():
    store = family_store()
    store.sync("people", ADULTS, as_of=year(2000))
    store.pin_object(marriage("m", "ann", "cy", 2000))

    def drop_cy(**options):
        return store.sync("people", ADULTS[:2], as_of=year(2010), **options)

    assert advice(drop_cy) == ["--cascade", "--no-strict"]
    assert drop_cy(cascade=True).commit
    assert faults(store) == []
