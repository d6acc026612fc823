"""What the model implies of an element counts as what is stated, in checks and in queries."""

import random
from contextlib import suppress

import pytest

import ontopin
from support import catalog_from, refusal
from support.family import T, element, faults, relator, year

WORK = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Firm a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Worker a gufo:Role ; rdfs:subClassOf :Person . :Employer a gufo:Role ; rdfs:subClassOf :Firm .
:Clerk a gufo:Role ; rdfs:subClassOf :Worker ; owl:disjointWith :Boss .
:Boss a gufo:Role ; rdfs:subClassOf :Worker .
:Job a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:employee rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job .
:employer rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job ; rdfs:range :Employer .
:name a owl:DatatypeProperty . :age a owl:DatatypeProperty . :knows a owl:ObjectProperty .
"""
WORKERS = ":employee rdfs:range :Worker ."
SOME_BOSS = ":Job rdfs:subClassOf [ owl:onProperty :employee ; owl:someValuesFrom :Boss ] ."
HUMANS = ":Human a owl:Class ; owl:equivalentClass :Person ."
# As an OntoUML export writes a material relation, with the cardinality at each end.
MATERIAL = """
:worksAt a owl:ObjectProperty ; gufo:isDerivedFrom :Job ;
    rdfs:domain :Worker ; rdfs:range :Employer .
:Worker rdfs:subClassOf [ owl:onProperty :worksAt ; owl:onClass :Employer ;
    owl:qualifiedCardinality 1 ] .
:Employer rdfs:subClassOf [ owl:onProperty [ owl:inverseOf :worksAt ] ;
    owl:someValuesFrom :Worker ] .
"""
ONE_WORKER = """:Firm rdfs:subClassOf [ owl:onProperty :knows ; owl:onClass :Worker ;
    owl:maxQualifiedCardinality 1 ] ."""
PARTIES = [element("Person", id) for id in ("ann", "bob")] + [element("Firm", id) for id in "fg"]


def store_of(*axioms):
    store = ontopin.PinStore(catalog_from("\n".join([WORK, *axioms])))
    store.pin_graph(PARTIES)
    return store


def job(id, who, where, since=None, until=None):
    return relator("Job", id, since, until, employee=f"Person/{who}", employer=where)


@pytest.mark.parametrize(
    ("axioms", "roles"),
    [
        (":employee rdfs:range [ owl:unionOf ( :Clerk :Boss ) ] .", {"Worker"}),
        (":employee rdfs:range [ owl:unionOf ( :Clerk :Employer ) ] .", {"Worker", "Clerk"}),
        (":employee rdfs:range [ owl:unionOf ( :Clerk :Person ) ] .", set()),
        (WORKERS + SOME_BOSS, {"Worker"}),
        (WORKERS + SOME_BOSS + ":employee a owl:FunctionalProperty .", {"Worker", "Boss"}),
        (
            WORKERS
            + ":S sh:targetClass :Job ; sh:property [ sh:path :employee ; sh:class :Person ] .",
            {"Worker"},
        ),
        (
            WORKERS
            + ":Job rdfs:subClassOf [ owl:onProperty :employee ; owl:allValuesFrom :Boss ] .",
            {"Worker", "Boss"},
        ),
    ],
)
def test_a_participant_plays_the_roles_that_are_certain(axioms, roles):
    store = store_of(axioms)
    store.pin_graph([job("j", "ann", "f")], strict=True)
    played = "SELECT ?role { [] :employee/a ?role GRAPH pin:model { ?role a gufo:Role } }"
    assert {row["role"].removeprefix(T) for row in store.sparql(played).rows} == roles
    assert faults(store) == []


def test_a_material_relation_is_counted_as_it_is_derived():
    store = store_of(WORKERS, MATERIAL)
    store.pin_graph(
        [job("j", "ann", "f", 2000, 2010), job("k", "ann", "f", 2002, 2003)], strict=True
    )
    second = job("l", "ann", "g", 2005)
    assert 'at most 1 Employer for "works_at"' in refusal(store, second, strict=True)
    store.pin_graph([second], strict=False)
    assert faults(store) == [("cardinality", "ann", 2005, 2010)]


def test_a_maximum_counts_those_who_are_in_a_role_by_being_bound():
    store = store_of(WORKERS, ONE_WORKER)
    store.pin_graph(
        [element("Firm", "h", knows=["Person/ann", "Person/bob"]), job("j", "ann", "f")]
    )
    assert store.pin_graph([job("k", "bob", "f", 2005)], strict=False).warnings
    assert faults(store) == [("cardinality", "h", 2005, None)]


@pytest.mark.parametrize(
    ("restriction", "good", "bad"),
    [
        (
            "owl:onProperty :knows ; owl:allValuesFrom :Firm",
            {"knows": "Firm/f"},
            {"knows": "Person/ann"},
        ),
        (
            """owl:onProperty :age ; owl:allValuesFrom [ owl:onDatatype xsd:integer ;
            owl:withRestrictions ( [ xsd:minInclusive 16 ] ) ]""",
            {"age": 16},
            {"age": 15},
        ),
    ],
)
def test_a_role_limits_the_values_of_whoever_plays_it(restriction, good, bad):
    store = store_of(WORKERS, f":Worker rdfs:subClassOf [ {restriction} ] .")
    store.pin_graph(
        [element("Person", "ann", 1990, **good), element("Person", "bob", 1990, **bad)], strict=True
    )
    assert store.pin_graph(
        [job("j", "ann", "f", 2000), job("k", "bob", "f", 2005)], strict=False
    ).warnings
    assert faults(store) == [("range", "bob", 2005, None)]


@pytest.mark.parametrize(
    "shape",
    [
        "sh:targetClass :Human ; sh:property [ sh:path :knows ; sh:maxCount 0 ]",
        "sh:targetClass :Human ; sh:not [ sh:path :knows ; sh:minCount 1 ]",
        "sh:targetClass :Person ; sh:property [ sh:path :knows ; sh:not [ sh:class :Human ] ]",
    ],
)
def test_a_shape_that_is_broken_by_equivalence_is_let_in_by_a_lenient_write(shape):
    store, record = store_of(HUMANS, f":S {shape} ."), element("Person", "cy", knows="Person/ann")
    refusal(store, record, strict=True)
    assert [warning.code for warning in store.pin_graph([record], strict=False).warnings] == [
        "shape"
    ]
    assert faults(store) == [("shape", "cy", None, None)]


def test_a_role_is_disjoint_with_what_its_player_is_by_equivalence():
    store = store_of(
        WORKERS,
        """:Retired a gufo:Phase ; rdfs:subClassOf :Person .
        :Pensioner a owl:Class ; owl:equivalentClass :Retired ; owl:disjointWith :Worker .""",
    )
    store.pin_graph([element("Retired", "ann", 2010), job("j", "ann", "f", 2000)], strict=False)
    assert faults(store) == [("disjoint", "ann", 2010, None)]


def test_one_number_under_two_datatypes_is_one_value():
    store = store_of(
        """:age a owl:FunctionalProperty .
        :years a owl:DatatypeProperty ; rdfs:subPropertyOf :age ; rdfs:range xsd:decimal ."""
    )
    store.pin_graph(
        [element("Person", "cy", age=5, years=5), element("Person", "di", age=5, years=6)],
        strict=False,
    )
    assert faults(store) == [("cardinality", "di", None, None)]


@pytest.mark.parametrize("seed", range(4))
def test_strict_writes_keep_to_what_is_counted_through_relators(seed):
    store, choose = store_of(WORKERS, MATERIAL, ONE_WORKER), random.Random(seed)
    for _ in range(40):
        since, until = sorted(choose.sample(range(2000, 2006), 2))
        people = choose.sample(["ann", "bob"], choose.randint(1, 2))
        firm, id = choose.choice("fg"), choose.choice("jkl")
        known = [f"Person/{who}" for who in people]
        with suppress(ontopin.InputError, ontopin.NotFoundError, ontopin.RefusedError):
            match choose.randrange(5):
                case 0:
                    store.end(f"Job/{id}", at=year(since), strict=True)
                case 1:
                    store.pin_graph([element("Firm", firm, since, until, knows=known)], strict=True)
                case _:
                    store.pin_graph([job(id, people[0], firm, since, until)], strict=True)
        assert faults(store) == []
    assert len(list(store.log())) > 5


def test_a_roles_key_tells_apart_those_that_play_it_for_as_long_as_they_do():
    store = store_of(WORKERS, ":no a owl:DatatypeProperty . :Worker owl:hasKey ( :no ) .")
    store.pin_graph([element("Person", who, no="1") for who in ("cy", "di")])
    store.pin_graph([job("j", "cy", "f", 2000, 2010)], strict=True)
    store.pin_graph([job("k", "di", "f", 2010, 2020)], strict=True)
    overlap = job("l", "di", "g", 2005, 2008)
    with pytest.raises(ontopin.RefusedError, match="must be unique"):
        store.pin_graph([overlap], strict=True)
    store.pin_graph([overlap], strict=False)
    assert faults(store) == [("uniqueness", who, 2005, 2008) for who in ("cy", "di")]


@pytest.mark.parametrize(
    "constraint",
    [
        "sh:property [ sh:path :age ; sh:minCount 1 ]",
        "sh:property [ sh:path :knows ; sh:class :Person ]",
        "sh:or ( [ sh:path :age ; sh:minCount 1 ] )",
    ],
)
def test_a_nested_value_has_the_shapes_of_an_equivalent_class(constraint):
    store = store_of(
        ":Note a owl:Class . :Memo a owl:Class ; owl:equivalentClass :Note .",
        f":note a owl:ObjectProperty . :S sh:targetClass :Memo ; {constraint} .",
    )
    good = {"@type": "Note", "age": 3, "knows": "Person/ann"}
    assert store.pin_graph([element("Person", "eve", note=good)]).warnings == ()
    bad = element("Person", "zoe", note={"@type": "Note", "knows": "Firm/f"})
    assert [warning.code for warning in store.pin_graph([bad], strict=False).warnings] == ["shape"]
    assert faults(store) == [("shape", "zoe", None, None)]


def test_a_revert_says_truly_what_became_of_a_participant():
    store = store_of(WORKERS)
    created = store.pin_graph([element("Person", "eve")]).commit
    store.pin_graph([job("j", "eve", "f")])
    (warning,) = store.revert(created, strict=False).warnings
    assert "person/eve, which holds at no time" in str(warning)
    with pytest.raises(ontopin.RefusedError, match=r"holds at no time\. Pin it again first"):
        store.pin_graph([job("k", "eve", "g")])
    store.retract("Person/eve")
    assert "person/eve, which was retracted" in next(iter(store.validate())).message
