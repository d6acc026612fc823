"""Constraints see the relations that relators and situations give, as queries do."""

import random
from collections import Counter
from contextlib import suppress
from itertools import pairwise

import pytest

import ontopin
from ontopin.codegen.record_rules import written_fields
from support import catalog_from, refusal
from support.family import element, faults, name_of, relator, year

OFFICE = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Junior a gufo:Role ; rdfs:subClassOf :Person . :Boss a gufo:Role ; rdfs:subClassOf :Person .
:Adult a gufo:Phase ; rdfs:subClassOf :Person .
:Supervision a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:junior rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Supervision ; rdfs:range :Junior .
:boss rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Supervision ; rdfs:range :Boss .
:reportsTo a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Person .
:manages a owl:ObjectProperty ; owl:inverseOf :reportsTo .
:Spell rdfs:subClassOf gufo:TemporaryRelationshipSituation .
"""
DERIVED = ":reportsTo gufo:isDerivedFrom :Supervision ; pin:fromRole :junior ; pin:toRole :boss ."
INVERSE = """:subject a owl:ObjectProperty ; rdfs:domain :Spell ;
    owl:inverseOf gufo:standsInQualifiedRelationship ."""
PEOPLE = "ann", "bob", "cy"
ONE_BOSS = [
    ":S sh:targetClass :Person ; sh:property [ sh:path :reportsTo ; sh:maxCount 1 ] .",
    ":S sh:targetClass :Person ; sh:not [ sh:path :reportsTo ; sh:minCount 2 ] .",
    """:S sh:targetClass :Person ;
        sh:property [ sh:path [ sh:inversePath :manages ] ; sh:maxCount 1 ] .""",
    """:S sh:targetSubjectsOf :reportsTo ; sh:sparql [ sh:select '''SELECT $this {
        $this <https://example.org/test#reportsTo> ?a, ?b FILTER(?a != ?b) }''' ] .""",
    ":reportsTo a owl:FunctionalProperty .",
]


class Office:
    """A store in which people report to each other by relators, or else by situations."""

    def __init__(self, way, axioms):
        self._way = way
        model = OFFICE + (DERIVED if way == "relator" else INVERSE) + axioms
        self.store = ontopin.PinStore(catalog_from(model))
        self.store.pin_graph([element("Person", id) for id in PEOPLE], strict=False)

    def reports(self, junior, boss, since, until=None):
        id = f"{junior}-{boss}-{since}"
        if self._way == "relator":
            return relator("Supervision", id, since, until, junior=junior, boss=boss)
        values = {
            "subject": f"Person/{junior}",
            "concerns_related_endurant": f"Person/{boss}",
            "concerns_relationship_type": {"@id": ":reportsTo"},
            "has_end_point_in_xsd_date": year(until),
        }
        return element("Spell", id, since, **values)


@pytest.fixture(params=["relator", "situation"])
def office(request):
    return lambda axioms: Office(request.param, axioms)


@pytest.mark.parametrize("axioms", ONE_BOSS)
def test_a_maximum_counts_them(office, axioms):
    at = office(axioms)
    at.store.pin_graph([at.reports("ann", "bob", 2000, 2010)], strict=True)
    at.store.pin_graph([at.reports("ann", "cy", 2010)], strict=True)
    second = at.reports("ann", "cy", 2005, 2008)
    refusal(at.store, second)
    at.store.pin_graph([second], strict=False)
    assert [fault[1:] for fault in faults(at.store)] == [("ann", 2005, 2008)]


@pytest.mark.parametrize(
    "constraint",
    [
        "sh:property [ sh:path :reportsTo ; sh:minCount 1 ]",
        "sh:or ( [ sh:path :reportsTo ; sh:minCount 1 ] )",
    ],
)
def test_they_meet_a_minimum(office, constraint):
    at = office(f":S sh:targetClass :Adult ; {constraint} .")
    di = element("Adult", "di", 2000, 2010)
    refusal(at.store, di)
    refusal(at.store, di, at.reports("di", "bob", 2000, 2005))
    at.store.pin_graph([di, at.reports("di", "bob", 2000, 2010)], strict=True)
    assert faults(at.store) == []


def test_a_minimum_on_a_role_is_met_by_the_relator_that_gives_the_role():
    shape = ":S sh:targetClass :Junior ; sh:property [ sh:path :reportsTo ; sh:minCount 1 ] ."
    at = Office("relator", shape)
    at.store.pin_graph([at.reports("ann", "bob", 2000)], strict=True)
    assert faults(at.store) == []


def test_a_shape_asks_for_the_class_of_a_value_that_is_not_stated(office):
    at = office(
        ":S sh:targetClass :Person ; sh:property [ sh:path :reportsTo ; sh:class :Adult ] ."
    )
    assert "Adult" in refusal(at.store, at.reports("ann", "bob", 2000))
    at.store.pin_graph([element("Adult", "bob", 1990), at.reports("ann", "bob", 2000)], strict=True)
    assert "it puts person/ann at fault" in refusal(at.store, element("Person", "bob", 2005))


@pytest.mark.parametrize(
    ("axioms", "rule", "ring"),
    [
        ("owl:IrreflexiveProperty", "irreflexive", ["ann"]),
        ("owl:AsymmetricProperty", "asymmetric", ["ann", "bob"]),
        ("owl:IrreflexiveProperty, owl:TransitiveProperty", "cycle", PEOPLE),
    ],
)
def test_they_may_not_lead_back(office, axioms, rule, ring):
    at = office(f":reportsTo a {axioms} .")
    for junior, boss in pairwise(ring):
        at.store.pin_graph([at.reports(junior, boss, 2000, 2010)], strict=True)
    closing = at.reports(ring[-1], ring[0], 2005, 2010)
    assert "leads back" in refusal(at.store, closing)
    at.store.pin_graph([closing], strict=False)
    assert faults(at.store) == [(rule, id, 2005, 2010) for id in ring]


def test_the_parts_that_nested_situations_give_are_counted_and_form_no_cycle():
    one_part = """:Person rdfs:subClassOf [ owl:onProperty [ owl:inverseOf gufo:isProperPartOf ] ;
        owl:maxCardinality 1 ] ."""
    store = Office("relator", one_part).store

    def part(id, whole):
        situation = {"concerns_temporary_whole": f"Person/{whole}"}
        return element("Person", id, 2000, stands_in_qualified_parthood=situation)

    store.pin_graph([part("ann", "bob")], strict=True)
    assert "a part of itself" in refusal(store, part("bob", "ann"))
    assert "at most 1" in refusal(store, part("cy", "bob"))


@pytest.mark.parametrize(("rule", "id"), [("range", "ann"), ("domain", "rex")])
def test_the_link_that_a_situation_stands_for_must_fit_its_property(rule, id):
    at = Office("situation", ":Dog a gufo:Kind ; rdfs:subClassOf gufo:Object .")
    at.store.pin_graph([element("Dog", "rex")])
    spell = at.reports("ann", "bob", 2000, 2010)
    spell["properties"]["subject" if rule == "domain" else "concerns_related_endurant"] = "Dog/rex"
    assert "dog/rex is a Dog, and not a Person" in refusal(at.store, spell)
    at.store.pin_graph([spell], strict=False)
    assert faults(at.store) == [(rule, id, 2000, 2010)]


def test_a_generated_model_does_not_require_what_a_relator_gives():
    shape = ":S sh:targetClass :Person ; sh:property [ sh:path :reportsTo ; sh:minCount 1 ] ."
    catalog = catalog_from(OFFICE + DERIVED + shape)
    person = catalog.layout(catalog.class_named("Person"))
    assert written_fields(catalog, person)["reports_to"].min_count == 0


@pytest.mark.parametrize("seed", range(len(ONE_BOSS)))
def test_writes_and_validate_agree_with_what_queries_find(office, seed):
    at, choose = office(ONE_BOSS[seed]), random.Random(seed)
    store, written = at.store, []
    for _ in range(14):
        since, until = sorted(choose.sample(range(2000, 2005), 2))
        before = years_at_fault(store)
        with suppress(ontopin.RefusedError):
            if written and choose.random() < 0.25:
                record = written.pop(choose.randrange(len(written)))
                result = store.retract(f"{record['type']}/{record['id']}", strict=False)
            else:
                written.append(at.reports(*choose.sample(PEOPLE, 2), since, until))
                written = list({record["id"]: record for record in written}.values())
                result = store.pin_graph(written[-1:], strict=False, revive=True)
            assert result.warnings or years_at_fault(store) <= before
    expected = set()
    for number in range(2000, 2005):
        rows = store.sparql("SELECT ?a { ?a :reportsTo ?b }", valid_at=year(number)).rows
        counts = Counter(name_of(store, row["a"]) for row in rows)
        expected |= {(id, number) for id in counts if counts[id] > 1}
    assert years_at_fault(store) == expected
    store.close()


def years_at_fault(store):
    return {(id, number) for _, id, since, until in faults(store) for number in range(since, until)}
