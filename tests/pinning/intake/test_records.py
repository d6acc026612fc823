"""Reading records: names, references, roles, lifecycles, limits, and what a fault says."""

import pytest

import ontopin
from ontopin.pinning.ledger import limits
from support import catalog_from, employment, organization, person, refusal, report

MODEL = """
:Agent a gufo:Category ; rdfs:subClassOf gufo:Object .
:Person a gufo:Kind ; rdfs:subClassOf :Agent .
:Firm a gufo:Kind ; rdfs:subClassOf :Agent .
:Child a gufo:Phase ; rdfs:subClassOf :Person .
:Adult a gufo:Phase ; rdfs:subClassOf :Person ; owl:disjointWith :Child .
:Buyer a gufo:Role ; rdfs:subClassOf :Adult .
:Seller a gufo:Role ; rdfs:subClassOf :Firm .
:Sale rdfs:subClassOf gufo:Relator,
    [ owl:onProperty gufo:mediates ; owl:qualifiedCardinality 1 ; owl:onClass :Buyer ] ,
    [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Seller ] .
:Loan rdfs:subClassOf gufo:Relator .
:lender rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Loan ; rdfs:range :Agent .
:borrower rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Loan ; rdfs:range :Agent .
:Guarantee rdfs:subClassOf gufo:Relator,
    [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Loan ] .
:Bond rdfs:subClassOf :Loan, [ owl:onProperty :borrower ; owl:allValuesFrom :Firm ] .
:Mortgage rdfs:subClassOf :Loan, [ owl:onProperty :lender ; owl:someValuesFrom :Firm ] .
:Pair rdfs:subClassOf gufo:Relator, [ owl:onProperty gufo:mediates ; owl:cardinality 2 ] ,
    [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Agent ] .
:replaces a owl:ObjectProperty ; rdfs:domain :Loan ; rdfs:range :Loan .
:Patron a gufo:RoleMixin ; rdfs:subClassOf :Agent .
:patron a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Patron .
:knows a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Person .
:born a owl:FunctionalProperty ; rdfs:domain :Person ; rdfs:range xsd:date .
:extra rdfs:domain :Person .
:Size a owl:Class . :Small a :Size .
:wears a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Size .
:code rdfs:domain :Firm . <https://example.org/other#code> rdfs:domain :Firm .
"""


@pytest.fixture
def store():
    made = ontopin.PinStore(catalog_from(MODEL))
    made.pin_graph(
        [
            {"type": "Adult", "id": "ann"},
            {"type": "Child", "id": "kid"},
            {"type": "Firm", "id": "acme"},
        ]
    )
    return made


def someone(**properties):
    return {"type": "Person", "id": "x", "properties": properties}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"type": "Persn", "id": "x"}, 'the ontology has no type "Persn". Did you mean "Person"?'),
        ({"id": "x"}, 'has no "type"'),
        ({"type": "Person", "properties": {"name": "X"}}, 'Person needs an "id"'),
        ({"type": ["Person", "Organization"], "id": "x"}, "an element has one Kind"),
        ("Person", "a record is an object"),
        (person(name_="X"), 'a record has no key "name_"'),
        (person("x", name=None), 'Person needs a value for "name", and has none.'),
        (person("x", name=["A", "B"]), 'Person takes one value for "name", and has 2.'),
        (person("x", name="\ud800"), "surrogate"),
        (person("\ud800"), "surrogate"),
        (person("x", state="busy"), "Person has no lifecycle"),
        (
            person("x", valid_from="2020-01-01T09:00"),
            'valid_from: "2020-01-01T09:00:00" is a time of day without an offset',
        ),
        (
            person("x", derived_from="Report/nope"),
            "derived_from: report/nope is neither pinned nor in this run",
        ),
        (
            employment() | {"properties": {"salery": 1}},
            'Employment has no property "salery". Did you mean "salary"?',
        ),
        (person("x") | {"properties": {"name": "X", "salary": 1}}, "It belongs to Employment."),
        (employment(salary=-1), 'Employment "salary": "-1" must be at least 0.'),
        (
            employment() | {"roles": {"emplyee": "dana"}},
            'Employment has no role "emplyee". Did you mean "employee"?',
        ),
        (employment(employer=None), 'Employment needs a value for "employer"'),
        (employment(employee="nobody"), "person/nobody is neither pinned nor in this run"),
        (employment(employer="Person/dana"), "It is a Person."),
        (report(owner="nobody"), "It is not pinned."),
        (report(code="rep"), "must match the pattern"),
        (report(status="final"), 'must be one of "draft", "active", "retired"'),
        (report(created="2024-01-01T09:00:00"), "without an offset"),
    ],
)
def test_a_bad_record_is_named_with_its_cause_and_nothing_is_stored(memory_store, record, message):
    refused = refusal(memory_store, person(), organization(), record)
    assert refused.startswith("record 3: ")
    assert message in refused


def test_every_fault_is_listed_with_its_field(memory_store):
    with pytest.raises(ontopin.RefusedError) as refused:
        memory_store.pin_graph(
            [report(size="big", status="final", title=None), person(), report("r2", owner="x")]
        )
    found = sorted((fault.line, fault.field) for fault in refused.value.faults)
    assert found == [(1, "size"), (1, "status"), (1, "title"), (3, "owner")]


def test_a_time_zone_settles_times_without_an_offset(memory_store):
    pinned = memory_store.pin_object(person(valid_from="2020-07-01T02:00"), timezone="Europe/Paris")
    assert pinned.valid_from.isoformat() == "2020-07-01T00:00:00+00:00"


def test_every_form_of_reference_names_the_same_participant(memory_store):
    dana = memory_store.pin_object(person())
    forms = (
        "dana",
        "Person/dana",
        "Employee/dana",
        "person/dana",
        dana.ontology_iri,
        dana.identity_hash,
        dana,
    )
    result = memory_store.pin_graph([organization(), *(employment(form) for form in forms)])
    assert result.created == 2


@pytest.mark.parametrize("id", ["a/b", "Report/1", "https://example.org/x", "f" * 64, "x y"])
def test_an_id_that_looks_like_another_kind_of_reference_is_still_found(memory_store, id):
    memory_store.pin_graph([employment(id, id="e"), organization(), person(id)])
    assert (
        memory_store.get("Employment/e").roles[0].participant
        == memory_store.get(f"Person/{id}").ontology_iri
    )


def test_a_bare_id_that_fits_two_elements_names_both(store):
    loan = {"type": "Loan", "roles": {"lender": "acme", "borrower": "ann"}}
    refused = refusal(store, loan, {"type": "Person", "id": "acme"})
    assert "urn:test:Firm/firm/acme and urn:test:Person/person/acme" in refused


def test_a_relator_can_bind_a_relator_that_comes_later(store):
    guarantee = {"type": "Guarantee", "id": "g", "roles": {"loan": "l"}}
    loan = {"type": "Loan", "id": "l", "roles": {"lender": "acme", "borrower": "ann"}}
    store.pin_graph([guarantee, loan], batch_size=1)
    assert store.get("Guarantee/g").roles[0].participant == store.get("Loan/l").ontology_iri
    assert store.get("Guarantee/g").commit > store.get("Loan/l").commit


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("Loan/l\ud800", "the reference holds half of a surrogate pair"),
        ("Person/ann\ud800", "the reference holds half of a surrogate pair"),
        ("Loan/l\x00", "is neither pinned nor in this run"),
    ],
)
def test_a_reference_with_a_stray_character_is_refused_with_its_cause(store, reference, cause):
    loan = {"type": "Loan", "id": "l", "roles": {"lender": "acme", "borrower": "ann"}}
    for record in (
        {"type": "Guarantee", "roles": {"loan": reference}},
        {"type": "Person", "id": "bo", "derived_from": reference},
        {"operation": "retract", "reference": reference},
    ):
        assert cause in refusal(store, loan, record)


def test_a_read_names_the_stray_character_too(store):
    with pytest.raises(ontopin.NotFoundError, match="half of a surrogate pair"):
        store.get("Person/ann\ud800")


def test_a_relator_whose_id_holds_a_nul_can_be_bound_in_its_own_run(store):
    loan = {"type": "Loan", "id": "a\x00b", "roles": {"lender": "acme", "borrower": "ann"}}
    guarantee = {"type": "Guarantee", "id": "g", "roles": {"loan": "Loan/a\x00b"}}
    assert store.pin_graph([guarantee, loan]).created == 2


def test_relators_may_link_to_one_another_in_a_ring(store):
    roles = {"lender": "acme", "borrower": "ann"}
    ring = [
        {"type": "Loan", "id": n, "roles": roles, "properties": {"replaces": (n + 1) % 50}}
        for n in range(50)
    ]
    assert store.pin_graph(ring).created == 50
    assert store.get("Loan/49").properties["replaces"] == store.get("Loan/0").ontology_iri


def test_a_bare_id_finds_what_can_play_a_role_mixin(store):
    assert store.pin_object(someone(patron="acme")).properties["patron"].endswith("firm/acme")


def test_restrictions_that_are_met_let_a_relator_in(store):
    bond = {"type": ["Bond", "Mortgage"], "roles": {"lender": ["ann", "acme"], "borrower": "acme"}}
    assert (
        store.pin_graph([bond, {"type": "Pair", "roles": {"agent": ["ann", "kid"]}}]).created == 2
    )


def test_bare_mediates_binds_the_role_whose_range_fits(store):
    sale = store.pin_relator({"type": "Sale", "properties": {"gufo:mediates": ["acme", "ann"]}})
    assert [(role.role_name, role.participant[-3:]) for role in sale.roles] == [
        ("buyer", "ann"),
        ("seller", "cme"),
    ]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (
            {"type": "Loan", "roles": {"mediates": ["acme", "ann"]}},
            "fits the roles borrower and lender",
        ),
        ({"type": "Loan", "roles": {"lender": "acme"}}, "needs two participants"),
        (
            {"type": "Sale", "roles": {"buyer": "kid", "seller": "acme"}},
            "is a Child and Person, and cannot be a Buyer",
        ),
        ({"type": "Sale", "roles": {"buyer": "ann"}}, 'needs a value for "seller"'),
        (
            {"type": "Sale", "roles": {"buyer": ["ann", "kid"], "seller": "acme"}},
            'takes one value for "buyer"',
        ),
        (
            {"type": "Bond", "roles": {"lender": "acme", "borrower": "ann"}},
            "every participant must be a Firm",
        ),
        (
            {"type": "Mortgage", "roles": {"lender": "kid", "borrower": "ann"}},
            "at least 1 must be a Firm",
        ),
        ({"type": "Pair", "roles": {"agent": "ann"}}, 'at least 2 values for "mediates"'),
        ({"type": "Pair", "roles": {"agent": ["ann", "kid", "acme"]}}, "at most 2 values"),
        ({"type": ["Child", "Adult"], "id": "x"}, "nothing is both Adult and Child at one time"),
        ({"type": "Firm", "id": "x", "properties": {"code": 1}}, "pin:name"),
        (someone(born=["2000-01-01", "2001-01-01"]), 'takes one value for "born"'),
        (someone(born="soon"), "is not a date"),
        (someone(knows="Firm/acme"), "is a Firm, and cannot be a Person"),
        (someone(knows="ann", **{":knows": "kid"}), "given twice"),
    ],
)
def test_the_ontology_alone_refuses_what_cannot_be(store, record, message):
    assert message in refusal(store, record)


def test_disjoint_phases_may_follow_one_another(store):
    phases = [
        {"type": type, "id": "x", "valid_from": start}
        for type, start in (("Child", "2000-01-01"), ("Adult", "2018-01-01"))
    ]
    store.pin_graph(phases)
    assert [s.types[0].rpartition("#")[2] for s in store.timeline("Person/x")] == ["Child", "Adult"]


def test_a_retracted_element_cannot_be_bound(store):
    store.retract("Firm/acme")
    assert "was retracted" in refusal(
        store, {"type": "Sale", "roles": {"buyer": "ann", "seller": "acme"}}
    )


def test_a_link_to_what_is_not_pinned_is_kept_with_a_warning(store):
    (warning,) = store.pin_graph([someone(knows="nobody")]).warnings
    assert "person/nobody is not pinned" in warning.message


def test_an_individual_of_the_ontology_goes_by_its_local_name(store):
    assert store.pin_object(someone(wears="Small")).properties == {
        "wears": "https://example.org/test#Small"
    }


def test_values_with_no_declared_datatype_keep_their_own(store):
    values = [
        7,
        1.5,
        2**60,
        "7",
        {"@value": "hi", "@language": "EN"},
        {"@id": "urn:x"},
        {"@list": [2, 1]},
    ]
    xsd = "http://www.w3.org/2001/XMLSchema#"
    assert store.pin_object(someone(extra=values)).properties["extra"] == [
        "7",
        7,
        {"@id": "urn:x"},
        {"@language": "en", "@value": "hi"},
        {"@list": [2, 1]},
        {"@type": f"{xsd}decimal", "@value": "1.5"},
        {"@type": f"{xsd}integer", "@value": str(2**60)},
    ]


def test_a_payload_pins_again_as_it_is(store):
    nested = {"@type": "Person", "born": "2000-01-01", "knows": "ann", "urn:p": {"urn:q": [1, 0.5]}}
    pinned = store.pin_object(someone(extra=nested))
    assert store.pin_object(someone(**pinned.properties)) == pinned


def nested(depth):
    value = 1
    for _ in range(depth):
        value = {"urn:p": value}
    return value


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (someone(extra="x" * limits.MAX_RECORD_BYTES), "limit of 4 MiB"),
        (someone(extra=[0] * (limits.MAX_VALUES + 1)), "at most 100,000 values"),
        (someone(extra=nested(limits.MAX_NESTING + 1)), "at most 32 deep"),
        (someone(extra=nested(5_000)), "at most 32 deep"),
        (
            {"type": "Loan", "roles": {"lender": ["ann"] * (limits.MAX_PARTICIPANTS + 1)}},
            "at most 20,000 participants",
        ),
        ({"type": "Person", "id": "x" * (limits.MAX_NAME_LENGTH + 1)}, "1 to 4,096 characters"),
    ],
    ids=["size", "values", "nesting", "nesting past the stack", "participants", "id"],
)
def test_input_past_a_limit_is_refused(store, record, message):
    assert message in refusal(store, record)


def test_nesting_up_to_the_limit_is_kept(store):
    assert store.pin_object(someone(extra=nested(limits.MAX_NESTING))).properties[
        "extra"
    ] == nested(limits.MAX_NESTING)


KEYED = """
:Part a gufo:Kind ; rdfs:subClassOf gufo:Object ; owl:hasKey ( :maker :code ) .
:maker a owl:DatatypeProperty . :code a owl:DatatypeProperty ; rdfs:range xsd:string .
"""


@pytest.mark.parametrize("blank", ["", " \t", "\u00a0", "\u200b"])
def test_a_blank_key_or_id_is_refused(store, blank):
    parts = ontopin.PinStore(catalog_from(KEYED))
    sound = {"type": "Part", "properties": {"maker": "m", "code": "c"}}
    for code in blank, {"@value": blank, "@language": "en"}, ["c", blank]:
        faulty = {"type": "Part", "properties": {"maker": "m", "code": code}}
        assert 'record 2: the key "code" of Part is blank' in refusal(parts, sound, faulty)
    assert 'its "id" is blank' in refusal(store, {"type": "Person", "id": blank})


def test_a_blank_reference_is_refused(store):
    assert '" " is not a reference' in refusal(store, someone(knows=" "))


ADDRESSES = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Address a owl:Class . :Spot a owl:Class . :Box a owl:Class .
:home a owl:ObjectProperty ; rdfs:range :Address .
:office a owl:ObjectProperty ; rdfs:range :Address .
:post a owl:ObjectProperty ; rdfs:range [ owl:unionOf ( :Box :Address ) ] .
:spot a owl:ObjectProperty ; rdfs:domain :Address ; rdfs:range :Spot .
:floor a owl:DatatypeProperty ; rdfs:domain :Address ; rdfs:range xsd:integer .
:height a owl:DatatypeProperty ; rdfs:domain :Spot ; rdfs:range xsd:decimal .
:note a owl:DatatypeProperty .
:Shape sh:targetClass :Person ; sh:property [ sh:path :office ; sh:class :Address ] .
"""


@pytest.mark.parametrize(
    ("name", "untyped", "typed"),
    [
        ("home", {"floor": "3"}, {"floor": 3}),
        ("home", {"spot": {"height": 1.5}}, {"spot": {"@type": "Spot", "height": 1.5}}),
        ("post", {"floor": 3}, {"floor": 3}),
        ("office", {"note": "x"}, {"note": "x"}),
    ],
)
def test_a_nested_value_takes_the_type_that_its_range_gives(name, untyped, typed):
    store = ontopin.PinStore(catalog_from(ADDRESSES))
    store.pin_object(someone(**{name: {"@type": "Address", **typed}}))
    assert store.pin_graph([someone(**{name: untyped})]).unchanged == 1


def test_a_nested_value_that_needs_no_type_keeps_its_hash_and_a_typo_names_the_range():
    store = ontopin.PinStore(catalog_from(ADDRESSES))
    assert store.pin_object(someone(home={"note": "x"})).properties == {"home": {"note": "x"}}
    assert 'Address has no property "flor"' in refusal(store, someone(home={"flor": 3}))
