"""What UFO says of events, bearers and complete sets of subclasses."""

import random
from contextlib import suppress
from itertools import permutations

import pytest

import ontopin
from support import Clock, catalog_from, refusal
from support.family import element, faults, relator, year

MODEL = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:Object . :Car a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Child a gufo:Phase ; rdfs:subClassOf :Person . :Adult a gufo:Phase ; rdfs:subClassOf :Person .
:Spouse a gufo:Role ; rdfs:subClassOf :Person . :Single a gufo:Role ; rdfs:subClassOf :Person .
:Marriage a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:spouse rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Marriage ; rdfs:range :Spouse .
:Wedding a gufo:EventType ; rdfs:subClassOf gufo:Event .
:Divorce a gufo:EventType ; rdfs:subClassOf gufo:Event .
:dissolves a owl:ObjectProperty ; rdfs:domain :Divorce ; owl:inverseOf gufo:wasTerminatedIn .
:Weight a gufo:Kind ; rdfs:subClassOf gufo:Quality,
    [ owl:onProperty gufo:inheresIn ; owl:onClass :Person ; owl:qualifiedCardinality 1 ] .
:Weighing rdfs:subClassOf gufo:QualityValueAttributionSituation .
:kilos a owl:DatatypeProperty ; rdfs:subPropertyOf gufo:concernsQualityValue ;
    rdfs:range xsd:integer .
"""
COUPLE = [element("Person", "ann"), element("Person", "bob")]
DIVORCED = "ASK { ?m gufo:wasTerminatedIn ?d . ?d a :Divorce }"


def store_of(more="", **options):
    return ontopin.PinStore(catalog_from(MODEL + more), **options)


def event(type, id, begin, end=None, **values):
    points = {"has_begin_point_in_xsd_date": year(begin), "has_end_point_in_xsd_date": year(end)}
    return element(type, id, **points, **values)


def marriage(since=None, until=None, **events):
    events = events or {"was_created_in": "Wedding/w", "was_terminated_in": "Divorce/d"}
    return relator("Marriage", "m", since, until, spouse=["ann", "bob"]) | {"properties": events}


EVENTS = [event("Wedding", "w", 2002, 2002), event("Divorce", "d", 2014, 2014)]


def years_held(store, query="ASK { [] a :Marriage }"):
    rows = store.sparql(query, all_time=True).rows
    ends = ([row.get(end) for end in ("valid_from", "valid_to")] for row in rows)
    return [tuple(time and int(time.lexical[:4]) for time in pair) for pair in ends]


def interval(store):
    (held,) = store.timeline("Marriage/m")
    return [time and time.isoformat() for time in (held.believed_from, held.believed_to)]


@pytest.mark.parametrize("verb", ["pin", "sync"])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_events_date_what_they_create_and_terminate_in_any_order(verb, order):
    store, records = store_of(), [[*EVENTS, marriage()][index] for index in order]
    store.pin_graph(COUPLE)
    for expected, as_of in (3, "2020-01-01"), (0, "2021-01-01"):
        if verb == "pin":
            result = store.pin_graph(records, strict=True)
        else:
            result = store.sync("registry", records, as_of=as_of, strict=True)
        assert result.created == expected
        assert interval(store) == ["2002-01-01T00:00:00+00:00", "2014-01-01T00:00:00+00:00"]
    assert faults(store) == []


def test_a_stored_event_dates_it_and_its_link_outlasts_it():
    clock = Clock()
    with store_of(clock=clock) as store:
        store.pin_graph([*COUPLE, EVENTS[0], element("Divorce", "d", 2014)])
        store.pin_graph([marriage(was_created_in="Wedding/w")], strict=True)
        assert not store.sparql(DIVORCED).boolean
        store.pin_graph([marriage()], strict=True)
        assert years_held(store) == [(2002, 2014)]
        assert years_held(store, DIVORCED) == [(2014, None)]
        for at, is_divorced in (2020, True), (2010, False), (2020, True), (1900, False):
            assert store.sparql(DIVORCED, valid_at=year(at)).boolean == is_divorced
            assert store.sparql("ASK { [] a :Spouse }", valid_at=year(at)).boolean == (at == 2010)
        assert store.sparql("ASK { [] a :Divorce ; :dissolves [] }").boolean
        store.retract("Marriage/m")
        assert not store.sparql(DIVORCED).boolean


def test_dates_in_another_time_zone_agree_with_their_events():
    for zone in "Pacific/Auckland", "America/Los_Angeles":
        store = store_of()
        store.pin_graph([*COUPLE, marriage(), *EVENTS], timezone=zone, strict=True)
        store.pin_graph([marriage(2002, 2014)], timezone=zone, strict=True)
        assert len(store.history("Marriage/m")) == 1


def test_what_one_event_creates_and_terminates_exists_on_its_day():
    store, both = store_of(), {"was_created_in": "Divorce/d", "was_terminated_in": "Divorce/d"}
    store.pin_graph([*COUPLE, marriage(**both), *EVENTS], strict=True)
    assert interval(store) == ["2014-01-01T00:00:00+00:00", "2014-01-02T00:00:00+00:00"]


@pytest.mark.parametrize(
    ("since", "until", "fault"),
    [
        (2000, None, ("lifespan", "m", 2000, 2002)),
        (None, 2016, ("lifespan", "m", 2014, 2016)),
        (2003, None, ("participation", "m", 2003, 2014)),
        (None, 2013, ("participation", "m", 2002, 2013)),
    ],
)
def test_other_dates_than_those_of_its_events_are_refused(since, until, fault):
    store, records = store_of(), [marriage(since, until), *COUPLE, *EVENTS]
    refusal(store, *records)
    store.pin_graph(records, strict=False)
    assert faults(store) == [fault]


def test_an_event_that_comes_later_or_names_the_element_must_agree_with_it():
    store = store_of()
    store.pin_graph([*COUPLE, EVENTS[0], marriage(was_created_in="Wedding/w")])
    divorce = event("Divorce", "d", 2014, dissolves="Marriage/m")
    assert "End it at 2014-01-01" in refusal(store, divorce)
    store.end("Marriage/m", "2014-01-01")
    store.pin_graph([divorce], strict=True)
    assert "in which it was created" in refusal(store, event("Wedding", "w", 2004, 2004))


def test_a_record_that_waited_for_its_event_is_still_named_in_a_contradiction():
    once = """:Spouse rdfs:subClassOf
        [ owl:onProperty [ owl:inverseOf :spouse ] ; owl:maxCardinality 1 ] ."""
    second = marriage() | {"id": "n"}
    assert "at most 1" in refusal(store_of(once), marriage(), second, *COUPLE, *EVENTS)


@pytest.mark.parametrize(
    ("whole", "part", "is_refused"),
    [
        ((2002, 2002), (2010, 2010), True),
        ((2002, 2005), (2004, 2006), True),
        ((2002, None), (2001, None), True),
        ((2002, 2005), (2002, 2005), False),
        ((2002, None), (2010, 2010), False),
        ((2002, 2005), (None, None), False),
    ],
)
def test_a_part_of_an_event_takes_place_within_it(whole, part, is_refused):
    store = store_of()
    store.pin_graph([event("Wedding", "p", *part, is_event_proper_part_of="Wedding/w")])
    if is_refused:
        assert "within its whole" in refusal(store, event("Wedding", "w", *whole))
    store.pin_graph([event("Wedding", "w", *whole)], strict=not is_refused)
    assert [fault[:2] for fault in faults(store)] == [("event-part", "p")] * is_refused


def test_a_quality_with_no_bearer_is_incomplete_and_one_in_the_wrong_kind_is_refused():
    store = store_of()
    store.pin_graph([*COUPLE, element("Car", "c")])
    assert "has no bearer" in refusal(store, element("Weight", "w"), strict=True)
    assert "must inhere in a Person" in refusal(store, element("Weight", "w", inheres_in="Car/c"))
    store.pin_graph([element("Weight", "v", inheres_in="Person/ann")], strict=True)
    assert store.pin_graph([element("Weight", "w")]).warnings
    assert [(v.rule, v.incomplete) for v in store.validate()] == [("bearer", True)]


def test_a_situation_gives_the_value_that_holds():
    def weighing(id, kilos, begin, end=None):
        return event("Weighing", id, begin, end, kilos=kilos)

    stands = {"stands_in_qualified_attribution": ["Weighing/a", "Weighing/b"]}
    weight = element("Weight", "w", inheres_in="Person/ann", **stands)
    one_value = (
        ":S sh:targetClass :Weight ; sh:property [ sh:path gufo:hasQualityValue ; sh:maxCount 1 ] ."
    )
    with store_of(one_value) as store:
        store.pin_graph([*COUPLE, weight, weighing("a", 70, 2000, 2010), weighing("b", 80, 2010)])
        for at, values in (2020, ["80"]), (2005, ["70"]), (1990, []):
            rows = store.sparql("SELECT ?v { [] gufo:hasQualityValue ?v }", valid_at=year(at)).rows
            assert [row["v"].lexical for row in rows] == values
        assert "takes one value" in refusal(store, weighing("a", 70, 2000, 2012))


@pytest.mark.parametrize(
    "axiom",
    [
        "owl:disjointUnionOf ( :Child :Adult )",
        "owl:unionOf ( :Child :Adult )",
        "owl:equivalentClass [ owl:unionOf ( :Child :Adult ) ]",
        "rdfs:subClassOf [ owl:unionOf ( :Child :Adult ) ]",
    ],
)
def test_an_element_in_no_class_of_a_complete_set_is_incomplete(axiom):
    store = store_of(f":Person {axiom} .")
    life = [element("Child", "ann", 1980), element("Person", "ann", 1995)]
    assert "must be an Adult or Child" in refusal(store, *life, strict=True)
    assert store.pin_graph([*life, element("Adult", "ann", 1998)]).warnings
    assert faults(store) == [("covering", "ann", 1995, 1998)]


def test_a_complete_set_counts_the_roles_that_an_element_plays():
    store = store_of(":Person owl:unionOf ( :Spouse :Single ) .")
    couple = [element("Person", id, 2002, 2014) for id in ("ann", "bob")]
    store.pin_graph([*couple, *EVENTS, marriage()], strict=True)
    with pytest.raises(ontopin.RefusedError, match="must be a Single or Spouse"):
        store.retract("Marriage/m", strict=True)


@pytest.mark.parametrize("seed", range(4))
def test_strict_writes_leave_nothing_for_validate_to_find(seed):
    store, choose = store_of(":Person owl:unionOf ( :Spouse :Adult ) ."), random.Random(seed)
    store.pin_graph(
        [element("Adult", "ann"), element("Adult", "bob"), element("Car", "c"), *EVENTS]
    )
    for _ in range(50):
        since, until = sorted(choose.sample([2000, 2002, 2008, 2014, 2016], 2))
        whole = choose.choice([None, "Wedding/w"])
        record = choose.choice(
            [
                marriage(choose.choice([None, since]), choose.choice([None, until])),
                event("Wedding", "w", since, until),
                event("Divorce", "d", until, until, is_event_proper_part_of=whole),
                event("Divorce", "e", until, dissolves=choose.choice([None, "Marriage/m"])),
                element(choose.choice(["Person", "Adult"]), "ann", since, until),
                element(
                    "Weight", "v", since, inheres_in=choose.choice(["Person/ann", "Car/c", None])
                ),
            ]
        )
        with suppress(ontopin.RefusedError, ontopin.NotFoundError):
            if choose.random() < 0.2:
                store.retract(f"{record['type']}/{record['id']}", strict=True)
            else:
                store.pin_graph([record], strict=True, revive=True)
        assert faults(store) == []
    assert len(list(store.log())) > 5
