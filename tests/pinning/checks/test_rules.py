"""Each way to break the model: `validate` finds it, and a write refuses it or warns of it."""

import pytest

from support import PREFIXES, refusal
from support.family import element, family_store, faults, marriage, relator

ADULTS = [element("Adult", id, 1980) for id in ("ann", "bob", "cy")]
KIM = [element("Child", "kim", 1990), element("Adult", "kim", 2008)]
HOUSE = element("House", "h", 1990, value=1)


def at(id):
    return {"@id": id}


def linked(type, id, since=None, until=None, **links):
    return element(type, id, since, until, **{f"gufo:{name}": v for name, v in links.items()})


def event(id, begin, end=None, type="Sampling", **properties):
    points = {"has_begin_point_in_xsd_date": begin, "has_end_point_in_xsd_date": end}
    return element(type, id, **points, **properties)


# Each is what is stored first, what is then written, and what that breaks.
BROKEN = {
    "a relator after a participant's death": (
        [*ADULTS, element("Adult", "old", 1900, 1950)],
        [marriage("m", "ann", "old", 2020)],
        [("dependence", "m", 2020, None)],
    ),
    "a relator before a participant's birth": (
        ADULTS,
        [marriage("m", "ann", "bob", 1970, 1990)],
        [("dependence", "m", 1970, 1980)] * 2,
    ),
    "a participant that ends under its relator": (
        [*ADULTS, marriage("m", "ann", "bob", 2000)],
        [element("Adult", "bob", 1980, 2010)],
        [("dependence", "m", 2010, None)],
    ),
    "an aspect that outlives its bearer": (
        [element("Adult", "old", 1900, 1950)],
        [linked("Headache", "a", 1940, 1960, inheresIn="Person/old")],
        [("dependence", "a", 1950, 1960)],
    ),
    "an aspect that changes its bearer": (
        [*ADULTS, linked("Headache", "a", 2000, inheresIn="Person/ann")],
        [linked("Headache", "a", 2001, inheresIn="Person/bob")],
        [("bearer", "a", 2001, None)],
    ),
    "a participant born after the event": (
        [event("e", "1960-05-01")],
        [linked("Adult", "ann", 1980, participatedIn="Activity/e")],
        [("participation", "ann", 1980, None)],
    ),
    "an event that is moved to before its participant": (
        [event("e", "1990-05-01"), linked("Adult", "ann", 1980, participatedIn="Activity/e")],
        [event("e", "1960-05-01") | {"valid_from": "1990-05-01"}],
        [("participation", "ann", 1980, None)],
    ),
    "an event with too few participants": (
        [],
        [event("e", "1940-01-01", type="Duel")],
        [("cardinality", "e", 1940, None)],
    ),
    "a spouse who is made a child": (
        [*ADULTS, marriage("m", "ann", "bob", 2000)],
        [element("Child", "bob", 2005, 2006)],
        [("range", "m", 2005, 2006)],
    ),
    "a link to what has ended": (
        [element("Adult", "old", 1900, 1950)],
        [element("Dog", ":rex", 1945, 1955, keeper="old")],
        [("range", ":rex", 1950, 1955)],
    ),
    "the shape of a role that is played by being bound": (
        [element("House", "h", 1990)],
        [relator("Mortgage", "m", 2000, 2020, collateral="h")],
        [("shape", "h", 2000, 2020)],
    ),
    "two marriages at once": (
        [*ADULTS, marriage("m", "ann", "bob", 2000, 2010)],
        [marriage("n", "ann", "cy", 2005)],
        [("cardinality", "ann", 2005, 2010)],
    ),
    "a spouse with no marriage": (
        [],
        [element("Spouse", "ann", 2000)],
        [("cardinality", "ann", 2000, None)],
    ),
    "a symmetric property that is functional": (
        [*ADULTS, element("Adult", "dee", 1980, twin="Person/ann")],
        [element("Adult", "bob", 1999, twin="Person/ann")],
        [("cardinality", "ann", 1999, None)],
    ),
    "one number with two holders": (
        [element("Adult", "ann", 2000, 2010, ssn="1")],
        [element("Adult", "bob", 2005, ssn="1")],
        [("uniqueness", "ann", 2005, 2010), ("uniqueness", "bob", 2005, 2010)],
    ),
    "a key under two IRIs": (
        [element("Dog", ":rex", 2000, chip="1")],
        [element("Poodle", ":fifi", 2005, chip="1")],
        [("uniqueness", ":fifi", 2005, None), ("uniqueness", ":rex", 2005, None)],
    ),
    "a poodle that becomes a husky": (
        [element("Poodle", ":rex", 2000)],
        [element("Husky", ":rex", 2005)],
        [("rigidity", ":rex", 2005, None)],
    ),
    "an event that becomes another": (
        [element("Sampling", "2", 2000)],
        [element("Measurement", "2", 2005)],
        [("rigidity", "2", 2005, None)],
    ),
    "a property outside its domain": (
        [],
        [element("Dog", ":rex", **{":ssn": "abc"})],
        [("domain", ":rex", None, None)],
    ),
    "a misspelt property of gUFO's": (
        [HOUSE],
        [linked("House", "wing", isCompnentOf=at("urn:test:House/house/h"))],
        [("unknown-property", "wing", None, None)],
    ),
    "gUFO's domain": (
        ADULTS,
        [linked("House", "h", 2000, inheresIn="Person/ann")],
        [("domain", "h", 2000, None)],
    ),
    "gUFO's range": (
        [],
        [linked("House", "h", 2000, wasCreatedIn={"@type": "Person"})],
        [("range", "h", 2000, None)],
    ),
    "gUFO's functional property": (
        ADULTS,
        [linked("Headache", "a", 2000, inheresIn=["Person/ann", "Person/bob"])],
        [("cardinality", "a", 2000, None)],
    ),
    "an irreflexive property": (
        ADULTS,
        [element("Adult", "ann", 2000, twin="Person/ann")],
        [("irreflexive", "ann", 2000, None)],
    ),
    "an asymmetric property": (
        [*ADULTS, element("Adult", "dee", 1980, 2010, parent="Person/ann")],
        [element("Adult", "ann", 2000, parent="Person/dee")],
        [("asymmetric", "ann", 2000, 2010), ("asymmetric", "dee", 2000, 2010)],
    ),
    "a part of itself": (
        [
            element("House", "c", 1990),
            linked("House", "b", 1990, isProperPartOf="House/c"),
            linked("House", "a", 1990, isComponentOf="House/b"),
        ],
        [linked("House", "c", 2000, 2001, isComponentOf="House/a")],
        [("cycle", id, 2000, 2001) for id in "abc"],
    ),
    "all values from": (
        KIM,
        [element("Poodle", ":rex", 2000, keeper="kim")],
        [("range", ":rex", 2000, 2008)],
    ),
    "listed values": ([], [element("House", "h", colour="blue")], [("range", "h", None, None)]),
    "listed instances": ([], [element("Weekday", ":fri")], [("one-of", ":fri", None, None)]),
    "a facet": ([], [element("Adult", "ann", age=969)], [("range", "ann", None, None)]),
    "an event that ends before it begins": (
        [],
        [event("e", "2020-01-02", "2020-01-01")],
        [("interval", "e", 2020, None)],
    ),
    "a relator that binds nobody": (
        [],
        [relator("Mortgage", "m", 2000)],
        [("unbound", "m", 2000, None)],
    ),
    "an aspect whose bearer is still to come": (
        [],
        [linked("Headache", "a", 2000, inheresIn="Person/ann")],
        [("dependence", "a", 2000, None)],
    ),
    "a target that is in no phase yet": (
        [element("Person", "ann", 1980)],
        [element("Poodle", ":rex", 2000, keeper="ann")],
        [("range", ":rex", 2000, None)],
    ),
}

INCOMPLETE = {
    "an event with too few participants",
    "a spouse with no marriage",
    "a relator that binds nobody",
    "an aspect whose bearer is still to come",
    "a target that is in no phase yet",
}

SOUND = {
    "two marriages in turn": [
        *ADULTS,
        marriage("m", "ann", "bob", 2000, 2010),
        marriage("n", "ann", "cy", 2010),
    ],
    "a marriage of one who was a child": [*ADULTS, *KIM, marriage("m", "kim", "ann", 2020)],
    "an unknown start": [*ADULTS, marriage("m", "ann", "bob")],
    "one number with two holders in turn": [
        element("Adult", "ann", 2000, 2010, ssn="1"),
        element("Adult", "bob", 2010, ssn="1"),
    ],
    "a dog that turns out to be a poodle": [
        element("Dog", ":rex", 2000),
        element("Poodle", ":rex", 2005),
    ],
    "an event that refers to what has since changed": [
        *KIM,
        event("e", "2000-01-01", witness="kim"),
    ],
    "an event that refers to what has ended": [
        element("Child", "old", 1900, 1910),
        event("e", "2000-01-01", witness="old"),
    ],
    "a participant that ends in the event": [
        event("e", "1950-01-01"),
        linked("Adult", "old", 1900, 1950, wasTerminatedIn="Activity/e"),
    ],
    "parts and wholes that swap in turn": [
        linked("House", "a", 1990, isComponentOf="House/b"),
        element("House", "a", 2000),
        element("House", "b", 1990),
        linked("House", "b", 2000, isComponentOf="House/a"),
    ],
    "an event whose participants have since ended": [
        event("e", "1940-01-01", type="Duel"),
        *(linked("Adult", id, 1900, 1950, participatedIn="Activity/e") for id in "ab"),
    ],
    "an event of one day": [event("e", "2020-01-01", "2020-01-01")],
}


@pytest.mark.parametrize("name", BROKEN)
def test_what_breaks_the_model_is_found(name):
    first, then, broken = BROKEN[name]
    store = family_store()
    assert store.pin_graph(first, strict=True).warnings == ()
    assert "record 1" in refusal(store, *then, strict=True)
    is_incomplete = name in INCOMPLETE
    if not is_incomplete:
        assert "--no-strict" in refusal(store, *then)
    warnings = store.pin_graph(then, strict=None if is_incomplete else False).warnings
    assert {violation.incomplete for violation in store.validate()} == {is_incomplete}
    assert {warning.code for warning in warnings} == {rule for rule, *_ in broken}
    assert faults(store) == broken


@pytest.mark.parametrize("records", SOUND.values(), ids=SOUND)
def test_what_keeps_to_the_model_is_not_faulted(records):
    store = family_store()
    assert store.pin_graph(records, strict=True).warnings == ()
    assert faults(store) == []


def test_a_child_is_still_refused_as_a_spouse():
    refused = refusal(family_store(), *ADULTS, *KIM, marriage("m", "kim", "ann", 2000))
    assert "person/kim is then a Child, and cannot be a Spouse" in refused
    assert "it must also be an Adult." in refused


def test_an_event_is_not_silently_replaced_by_a_disjoint_one():
    store = family_store()
    store.pin_object(element("Sampling", "2", 2000))
    other = element("Measurement", "2", 2000)
    assert "it is a Sampling, and a Measurement" in refusal(store, other)
    warnings = store.pin_graph([other], strict=False).warnings
    assert [warning.code for warning in warnings] == ["rigidity"]


def test_a_property_is_held_to_its_domain_in_turtle_too(tmp_path):
    file = tmp_path / "dog.ttl"
    file.write_text(PREFIXES + ':rex a :Dog ; :chip "1" ; :ssn "abc" ; gufo:isCompnentOf :pack .')
    warnings = family_store().pin(file, strict=False).warnings
    assert sorted(warning.code for warning in warnings) == ["domain", "unknown-property"]


def test_an_event_whose_points_are_instants_cannot_end_before_it_begins():
    def instant(day):
        return {"http://www.w3.org/2006/time#inXSDDate": {"@value": day, "@type": "xsd:date"}}

    points = {"has_begin_point": instant("2020-01-02"), "has_end_point": instant("2020-01-01")}
    refused = refusal(family_store(), element("Sampling", "e", **points), strict=True)
    assert "ends before it begins" in refused


def test_nobody_is_bound_in_disjoint_roles_at_one_time():
    store = family_store(
        """:Sale rdfs:subClassOf gufo:Relator .
        :Seller a gufo:Role ; rdfs:subClassOf :Person ; owl:disjointWith :Spouse .
        :seller rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Sale ; rdfs:range :Seller ."""
    )
    sale = relator("Sale", "s", 2005, seller="ann")
    store.pin_graph([*ADULTS, marriage("m", "ann", "bob", 2000, 2010), sale], strict=False)
    assert faults(store) == [("disjoint", "ann", 2005, 2010)]


def test_validate_holds_what_is_stored_to_a_model_that_has_since_tightened():
    store = family_store()
    store.pin_graph([element("Adult", "ann", 2000), element("Adult", "ann", 2010, ssn="1")])
    shape = ":S sh:targetClass :Person ; sh:property [ sh:path :ssn ; sh:minCount 1 ] ."
    assert faults(family_store(shape, backend=store._backend)) == [("shape", "ann", 2000, 2010)]


def test_a_role_that_has_no_name_is_found_for_one_who_was_a_child():
    store = family_store(
        """:Tenant a gufo:Role ; rdfs:subClassOf :Adult . :Lease rdfs:subClassOf gufo:Relator,
        [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Tenant ],
        [ owl:onProperty gufo:mediates ; owl:someValuesFrom :House ] ."""
    )
    lease = relator("Lease", "l", 2020, **{"gufo:mediates": ["Person/kim", "House/h"]})
    assert store.pin_graph([*KIM, HOUSE, lease], strict=True).created == 3
