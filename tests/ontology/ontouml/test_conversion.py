"""What an OntoUML export becomes, and how a store then treats its data."""

import random

import pytest

import ontopin
from ontopin.ontology.vocabulary import GUFO, XSD
from ontopin.shapes.check.rules import check
from ontopin.shapes.loading import catalog_of, read_model
from support import refusal
from support.diagrams import cls, exported, isa, package, partition, relation

BASE = "https://ontouml.example/test#"
PEOPLE = [cls("Person", "kind"), cls("Firm", "kind"), cls("string", "datatype")]
JOBS = [
    *PEOPLE,
    cls("Employee", "role"),
    isa("Employee", "Person"),
    cls("Job", "relator"),
    relation("mediation", "Job [1..*]", "Employee [1]"),
    relation("mediation", "Firm [1] as employer", "Job [0..2]", name="offers"),
    relation("material", "Employee [1..*]", "Firm [1..*]", name="works for"),
    relation("derivation", "Job", "works for"),
]


class Model:
    def __init__(self, path):
        self.graph = read_model([path])
        self.catalog = catalog_of(self.graph, "urn:test")
        self.store = ontopin.PinStore(self.catalog, strict=True)

    def concept(self, name):
        return self.catalog.concepts[BASE + name]

    def property(self, name):
        return self.catalog.properties[BASE + name]

    def layout(self, name):
        return self.catalog.layout(BASE + name)

    def terms(self):
        terms = (*self.catalog.concepts, *self.catalog.properties)
        return {iri.removeprefix(BASE) for iri in terms if iri.startswith(BASE)}

    def findings(self, rule=None):
        found = check(self.catalog, self.graph, {})
        return [f.message for f in found if f.rule == rule or (not rule and f.severity == "error")]


@pytest.fixture
def drawn(tmp_path):
    """Every model that is drawn must also load from its Turtle to the same catalog."""
    models = []

    def draw(*contents):
        models.append(model := Model(exported(tmp_path / "model.json", *contents)))
        turtle = tmp_path / "model.ttl"
        turtle.write_text(model.graph.conversions[0].turtle, encoding="utf-8")
        assert ontopin.load_catalog(turtle, namespace="urn:test").document == model.catalog.document
        return model

    yield draw
    for model in models:
        model.store.close()


def thing(type, id="x", **properties):
    return {"type": type, "id": id, "properties": properties}


def job(id):
    return {"type": "Job", "id": id, "roles": {"employee": "ann", "employer": "acme"}}


@pytest.mark.parametrize(
    ("written", "natures", "stereotype", "nature"),
    [
        ("kind", None, "Kind", "FunctionalComplex"),
        ("collective", None, "Kind", "Collection"),
        ("quantity", None, "Kind", "Quantity"),
        ("relator", ["functional-complex"], "Kind", "Relator"),
        ("quality", None, "Kind", "Quality"),
        ("mode", None, "Kind", "IntrinsicMode"),
        ("mode", ["extrinsic-mode"], "Kind", "ExtrinsicMode"),
        ("event", None, "EventType", "Event"),
        ("situation", None, "SituationType", "Situation"),
        ("type", ["type"], "Kind", "Type"),
        ("category", ["functional-complex", "collective"], "Category", "Object"),
        ("category", ["event"], "EventType", "Event"),
        ("RoleMixin", ["functional-complex", "relator"], "RoleMixin", "Endurant"),
        ("historicalRoleMixin", ["quantity"], "RoleMixin", "Quantity"),
        ("goal", ["intrinsic-mode"], None, "IntrinsicMode"),
        (None, None, None, None),
    ],
)
def test_stereotypes_and_natures(drawn, written, natures, stereotype, nature):
    model = drawn(cls("X", written, natures=natures))
    assert (model.concept("X").stereotype, model.concept("X").nature) == (stereotype, nature)
    assert model.findings() == []


def test_the_plugins_default_nature_does_not_make_a_class_impossible(drawn):
    default = ["functional-complex"]
    model = drawn(
        cls("Named", "category", natures=default),
        cls("Deal", "relator"),
        cls("Sale", "subkind", natures=default),
        cls("Lease", "relator"),
        *(isa("Deal", "Named"), isa("Sale", "Deal"), isa("Lease", "Deal")),
    )
    assert model.findings() == []
    assert [model.concept(name).nature for name in ("Named", "Sale")] == ["Endurant", "Relator"]
    assert model.concept("Lease").stereotype == "SubKind"
    assert len(model.findings("not-carried-over")) == 2
    assert len(model.findings("stereotype-misfit")) == 1


def test_mediations_are_roles_whichever_way_they_are_drawn(drawn):
    model = drawn(*JOBS)
    roles = model.layout("Job").roles
    assert {name: (r.ranges, r.min_count, r.max_count) for name, r in roles.items()} == {
        "employee": ((BASE + "Employee",), 1, 1),
        "employer": ((BASE + "Firm",), 1, 1),
    }
    assert check(model.catalog, model.graph, {}) == []
    model.store.pin_graph([thing("Person", "ann"), thing("Firm", "acme")], strict=False)
    model.store.pin_graph([job("1"), job("2")])
    assert model.store.sparql("ASK { ?who a :Employee ; :worksFor/a :Firm }").boolean
    assert "at most 2 Job" in refusal(model.store, job("3"))


def test_two_mediations_of_one_class_stay_two_roles(drawn):
    named = [relation("mediation", "Loan", "Person [1]", name=name) for name in ("from", "to")]
    unnamed = [relation("mediation", "Swap", "Person [1]", id=id) for id in "ab"]
    model = drawn(*PEOPLE, cls("Loan", "relator"), cls("Swap", "relator"), *named, *unnamed)
    assert list(model.layout("Loan").roles) == ["from", "to"]
    assert len(model.layout("Swap").roles) == 2
    assert len(model.findings("unclear-name")) == 2


def test_roles_of_one_name_keep_their_own_classes_and_counts(drawn):
    model = drawn(
        *PEOPLE,
        *(cls("Deed", "relator"), relation("mediation", "Deed", "Person [1] as holder")),
        *(cls("Permit", "relator"), relation("mediation", "Permit", "Firm [1..2] as holder")),
    )
    model.store.pin_graph([thing(type, id) for type in ("Person", "Firm") for id in "ab"])

    def held(type, *holders):
        return {"type": type, "roles": {"holder": list(holders)}}

    assert model.store.pin_graph([held("Deed", "a"), held("Permit", "a", "b")]).created == 2
    assert "takes one value" in refusal(model.store, held("Deed", "a", "b"))
    assert "Person" in refusal(model.store, held("Deed", "Firm/a"))


def test_attributes_have_their_datatypes_counts_and_values(drawn):
    attributes = "string [1] as Full name", "int [0..2] as scores", "Mood as mood", " as note"
    model = drawn(
        cls("Person", "kind", *attributes, "Address [0..1] as home"),
        *(cls(name, "datatype") for name in ("string", "int")),
        cls("Mood", "enumeration", values=["Very glad", 'Sad "really"\\']),
        cls("Address", "datatype", "string [1] as city"),
    )
    home = {"@type": "Address", "city": "Oslo"}
    sound = {"full_name": "Ann", "scores": ["1", 2], "mood": "Very glad", "note": 5, "home": home}
    assert model.store.pin_object(thing("Person", **sound)).properties["scores"] == [1, 2]
    assert model.layout("Person").fields["scores"].datatype == XSD.int
    for name, value in {"full_name": None, "scores": [1, 2, 3], "mood": "Cross"}.items():
        assert name in refusal(model.store, thing("Person", **sound | {name: value}))
    assert model.findings("not-enforced") == []


def test_attributes_of_one_name_keep_their_own_datatypes(drawn):
    model = drawn(
        cls("Shoe", "kind", "int as size"),
        cls("Shirt", "kind", "string as size"),
        *(cls(name, "datatype") for name in ("string", "int")),
    )
    assert model.terms() == {"Shoe", "Shirt", "size"}
    assert model.store.pin_object(thing("Shoe", size="42")).properties == {"size": 42}
    assert model.store.pin_object(thing("Shirt", size="42")).properties == {"size": "42"}


@pytest.mark.parametrize(
    ("stereotype", "ends", "name", "under"),
    [
        ("componentOf", ("Wheel", "<>Car"), "componentOfCar", "isComponentOf"),
        ("componentOf", ("<>Car", "Wheel"), "componentOfCar", "isComponentOf"),
        ("memberOf", ("Car", "Fleet"), "memberOfFleet", "isCollectionMemberOf"),
        (None, ("<>Race", "Lap"), "partOfRace", "isEventProperPartOf"),
        ("characterization", ("Car", "Colour"), "inheresInCar", "inheresIn"),
        ("participation", ("Race", "Car"), "participatedInRace", "participatedIn"),
        ("creation", ("Car", "Race"), "wasCreatedInRace", "wasCreatedIn"),
        ("componentOf", ("Car", "<>Fleet"), "componentOfFleet", "isObjectProperPartOf"),
    ],
)
def test_relations_run_as_gufos_do(drawn, stereotype, ends, name, under):
    stereotypes = {"Fleet": "collective", "Colour": "quality", "Race": "event", "Lap": "event"}
    classes = [cls(name, stereotypes.get(name, "kind")) for name in ("Car", "Wheel", *stereotypes)]
    model = drawn(*classes, relation(stereotype, *ends))
    assert model.graph.iris(BASE + name, "http://www.w3.org/2000/01/rdf-schema#subPropertyOf") == [
        GUFO[under]
    ]
    assert model.findings() == []


def test_a_named_relation_reads_as_it_was_drawn_and_counts_at_both_ends(drawn):
    has = relation("componentOf", "<>Car [0..1]", "Wheel [2..*]", name="has wheel")
    store = drawn(cls("Car", "kind"), cls("Wheel", "kind"), has).store
    store.pin_graph([thing("Wheel", "a"), thing("Wheel", "b"), thing("Car", has_wheel=["a", "b"])])
    assert store.sparql("ASK { ?wheel a :Wheel ; gufo:isComponentOf/a :Car }").boolean
    assert "at least 2" in refusal(store, thing("Car", "bare"))
    assert "at most 1 Car" in refusal(store, thing("Car", "thief", has_wheel=["a", "b"]))


def test_a_minimum_holds_at_the_end_that_a_relation_is_drawn_to(drawn):
    model = drawn(*PEOPLE, relation(None, "Firm [*]", "Person [1..*]", name="founded by"))
    assert 'at least 1 value for "founded_by"' in refusal(model.store, thing("Firm"))
    assert model.store.pin_graph([thing("Firm", founded_by="x"), thing("Person")]).created == 2


def test_a_redefined_end_narrows_the_inherited_one(drawn):
    model = drawn(
        *JOBS,
        *(cls("Internship", "subkind"), isa("Internship", "Job")),
        *(cls("Intern", "role"), isa("Intern", "Employee")),
        relation("mediation", "Internship", "Intern [1] as {redefines employee}"),
    )
    assert model.property("intern").is_under(BASE + "employee")
    internship = {"type": "Internship", "roles": {"intern": "ann", "employer": "acme"}}
    model.store.pin_graph([thing("Person", "ann"), thing("Firm", "acme"), internship])
    assert model.store.sparql("ASK { [] :employee ?who . ?who a :Intern ; :worksFor [] }").boolean


def test_generalization_sets(drawn):
    categorizer = {"id": "Stage", "type": "Class"}
    model = drawn(
        *(cls("Person", "kind"), cls("Child", "phase"), cls("Adult", "phase")),
        cls("Stage", "type"),
        *partition("Person", "Child", "Adult", categorizer=categorizer),
    )
    assert "Child" in refusal(model.store, thing(["Child", "Adult"]))
    assert BASE + "Stage" in model.concept("Child").metatypes
    turtle = model.graph.conversions[0].turtle
    assert "owl:equivalentClass [ a owl:Class ; owl:unionOf ( :Adult :Child ) ]" in turtle
    assert "gufo:partitions :Person" in turtle
    assert model.findings() == []


def test_no_name_loses_a_class(drawn):
    names = ["Côte d'or", "人", "किताब", "C++", "C#", "3D model", "class", "a\nb", '"> .', None, ""]
    classes = [cls(name, "kind", id=f"c{n}") for n, name in enumerate(names)]
    twins = [package(name, cls("Person", "kind", id=name)) for name in ("HR", "Sales")]
    translated = cls({"pt": "Livro", "en": "Book"}, "kind", id="book")
    role = cls("Deal", "relator"), relation("mediation", "Deal", "c1")
    model = drawn(*classes, *twins, translated, *role)
    assert len(model.catalog.domain_concepts) == len(names) + 4
    assert {"CôteDOr", "人", "किताब", "Person_HR", "Person_Sales", "Book"} < model.terms()
    assert list(model.layout("Deal").roles) == ["人"]
    kinds = [c.iri for c in model.catalog.domain_concepts if c.nature != "Relator"]
    assert model.store.pin_graph(map(thing, kinds)).created == len(kinds)


def test_iris_outlast_an_edit(drawn):
    first = [*JOBS, cls("Pet", "kind", "string as name"), cls(None, "kind", id="1")]
    first += [cls("Twin", "kind", id="2"), cls("Twin", "kind", id="3")]
    before = drawn(*first)
    random.Random(1).shuffle(first)
    assert drawn(*first).graph.conversions == before.graph.conversions
    added = [cls("Shop", "kind", "string as name"), cls("Twin", "kind", id="0")]
    added += [cls("Gig", "relator"), relation("mediation", "Gig", "Employee [1..*]")]
    after = drawn(package("Moved", *first, *added))
    assert before.terms() < after.terms()


def test_what_is_not_carried_over_is_named_with_its_package(drawn):
    model = drawn(
        *PEOPLE,
        package(
            "Sales",
            relation("material", "Person", "Firm", "Person", name="sells"),
            relation(None, "Person", "Gone", name="likes"),
            relation("formal", "Person [many]", "Person", name="older than"),
            relation("mediation", "Person", "Firm", name="joins"),
            cls("Shop", "kind", propertyAssignments={"table": "shops"}),
            isa("Shop", "Firm"),
        ),
    )
    lost = "\n".join(model.findings("not-carried-over"))
    for words in '"sells"', '"likes"', "«formal»", '"many"', '"table"':
        assert words in lost
    assert lost.count('in the package "Test / Sales"') == 5
    (misfit,) = model.findings("stereotype-misfit")
    assert misfit.startswith('At the relation "joins" from "Person" to "Firm" in the package')
    (error,) = model.findings()
    assert error.startswith('At the class "Shop" in the package "Test / Sales": The Kind Shop')


def test_a_muddled_diagram_still_converts(drawn):
    """Any stereotype between any two elements, with cycles and ends that lead nowhere."""
    chance = random.Random(7)
    stereotypes = [
        "kind",
        "subkind",
        "role",
        "relator",
        "mode",
        "event",
        "type",
        "datatype",
        "enumeration",
        "mixin",
        "x",
    ]
    verbs = [
        "mediation",
        "derivation",
        "material",
        "memberOf",
        "creation",
        "instantiation",
        "structuration",
    ]
    names = ["a", "A", "b", "string", "{subsets a}", "{redefines b}", None]
    for _ in range(25):
        ids = [f"c{n}" for n in range(6)] + ["r0", "r1", "gone"]

        def end(ids=ids):
            name = chance.choice(names[:-1])
            diamond, count = chance.choice(["", "<>"]), chance.choice("01*")
            return f"{diamond}{chance.choice(ids)} [{count}] as {name}"

        contents = [
            cls(
                chance.choice(names),
                chance.choice(stereotypes),
                *{end() for _ in id[: n % 3]},
                id=id,
            )
            for n, id in enumerate(ids[:6])
        ]
        contents += [
            relation(
                chance.choice([*verbs, None]), end(), end(), name=chance.choice(names), id=f"r{n}"
            )
            for n in range(8)
        ]
        contents += [isa(*chance.choices(ids, k=2)) for _ in range(6)]
        model = drawn(*contents, *partition(*chance.sample(ids, 3)))
        assert model.findings("malformed-axiom") == model.findings("undeclared-term") == []


@pytest.mark.parametrize(
    ("ends", "roles"),
    [
        (("Employee", "Manager"), [["employee"], ["manager"]]),
        (("Person as manager", "Person as employee"), [["manager"], ["employee"]]),
        (("Person", "Person"), [[], []]),
    ],
)
def test_a_derived_relation_names_the_mediations_that_its_ends_stand_for(drawn, ends, roles):
    model = drawn(
        *PEOPLE,
        *(cls("Employee", "role"), isa("Employee", "Person")),
        *(cls("Manager", "role"), isa("Manager", "Employee")),
        cls("Supervision", "relator"),
        relation("mediation", "Supervision", "Employee [1..*]"),
        relation("mediation", "Supervision", "Manager [1..*]"),
        relation("material", *ends, name="deals with"),
        relation("derivation", "Supervision", "deals with"),
    )
    found = model.property("dealsWith")
    named = found.from_roles, found.to_roles
    assert [[iri.removeprefix(BASE) for iri in end] for end in named] == roles
    assert any("does not say whom" in each for each in model.findings()) == (roles == [[], []])


def test_a_participant_is_told_which_phase_it_lacks(drawn):
    phases = [cls("Child", "phase"), cls("Adult", "phase"), *partition("Person", "Child", "Adult")]
    store = drawn(*JOBS, *phases, isa("Employee", "Adult")).store
    refused = refusal(store, thing("Person", "ann"), thing("Firm", "acme"), job("1"), strict=False)
    assert "is a Person, and cannot be an Employee. For that, it must also be an Adult." in refused
