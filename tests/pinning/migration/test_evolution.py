"""Changing the model of a store that already holds something."""

import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.memory.backend import MemoryBackend
from support import catalog_from, refusal
from support.family import element, relator

MODEL = """
:Person a gufo:Kind . :Unused a gufo:Kind .
:age rdfs:domain :Person ; rdfs:range xsd:integer .
:friend a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Person .
:Club rdfs:subClassOf gufo:Relator .
:member rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Club ; rdfs:range :Person .
:Shape sh:targetClass :Person ; sh:property [ sh:path :age ; sh:maxInclusive 120 ; sh:maxCount 1 ] .
"""


def filled(backend):
    store = ontopin.PinStore(catalog_from(MODEL), backend=backend)
    people = [
        {"type": "Person", "id": id, "properties": {"age": age}}
        for id, age in (("ann", 30), ("bob", 90))
    ]
    store.pin_graph([*people, {"type": "Club", "id": "c", "roles": {"member": ["ann", "bob"]}}])
    return store


def changed(old="", new="", backend=None):
    backend = filled(backend or MemoryBackend())._backend
    model = MODEL.replace(old, new) if old else MODEL + new
    return ontopin.PinStore(catalog_from(model), backend=backend)


def test_the_same_model_has_no_changes():
    assert changed(new=':Person rdfs:comment "Only words." .').schema_diff() == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ":Adult a gufo:Phase ; rdfs:subClassOf :Person ."),
        ("", ":nickname rdfs:domain :Person ."),
        ("", ":patron rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Club ."),
        ("120", "150"),
        ("; sh:maxCount 1", ""),
        ("", ":Person pin:initialState 'new' ."),
    ],
)
def test_an_additive_change_applies_at_the_next_pin(old, new):
    store = changed(old, new)
    assert {change.impact for change in store.schema_diff()} == {"additive"}
    assert (
        store.pin_object({"type": "Person", "id": "cy"}).schema_version
        == store.catalog.schema_version
    )
    assert store.schema_diff() == []


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        ("120", "80", ["person/bob"]),
        ("120", "100", []),
        (
            "",
            ":Big sh:targetClass :Club ; sh:property [ sh:path gufo:mediates ; sh:minCount 3 ] .",
            ["club/c"],
        ),
        (
            "",
            ":Shape sh:property [ sh:path :friend ; sh:minCount 1 ] .",
            ["person/ann", "person/bob"],
        ),
        ("", ":Shape sh:not [ sh:path :age ; sh:hasValue 30 ] .", ["person/ann"]),
    ],
)
def test_a_tightening_lists_the_elements_that_would_now_fail(old, new, failing):
    changes = [
        change for change in changed(old, new).schema_diff() if change.impact == "tightening"
    ]
    assert changes
    assert (
        sorted(element.partition(":")[0] for change in changes for element in change.elements)
        == failing
    )


def test_a_tightening_is_not_blamed_for_what_failed_before_it():
    store = changed("120", "100")
    ontopin.PinStore(catalog_from(MODEL), backend=store._backend).retract(
        "Person/ann", strict=False
    )
    assert [change.element_count for change in store.schema_diff()] == [0]


def test_a_tightening_holds_from_the_next_pin():
    assert "at most 80" in refusal(
        changed("120", "80"), {"type": "Person", "id": "cy", "properties": {"age": 90}}
    )


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (":Person pin:objectType 'human' .", "object type was person and is now human"),
        (":Person owl:hasKey ( :age ) .", "key was none"),
        (
            ":Being a gufo:Kind . :Person rdfs:subClassOf :Being .",
            "object type was person and is now being",
        ),
        (":member pin:name 'fellow' .", 'role "member" is gone'),
        (":member pin:ordered true .", "pin:ordered"),
    ],
)
def test_the_store_refuses_a_catalog_that_breaks_the_identity_of_what_it_holds(new, message):
    store = changed(new=new)
    gravest = store.schema_diff()[0]
    assert (gravest.impact, gravest.element_count > 0) == ("identity-breaking", True)
    with pytest.raises(ontopin.ModelError, match=message):
        store.pin_object({"type": "Unused", "id": "x"})


@pytest.mark.parametrize(
    "use",
    [
        lambda store: store.pin_graph([]),
        lambda store: store.snapshot(),
        lambda store: store.get_live("urn:test:Person/person/ann"),
        lambda store: store.log(),
        lambda store: store.changes(1),
        lambda store: store.sparql("ASK {}"),
        lambda store: store.verify(),
        lambda store: store.rebuild(),
        lambda store: store.export_bundle("never-written.jsonl"),
        lambda store: store.repair.audit(),
    ],
)
def test_another_namespaces_store_is_neither_read_nor_written(use):
    with ontopin.PinStore(backend=filled(MemoryBackend())._backend) as store:
        with pytest.raises(ontopin.ModelError, match="the store's namespace is urn:test"):
            use(store)
        assert "the namespace is now urn:agentarmy:mc" in {c.message for c in store.schema_diff()}


def test_models_that_disagree_on_a_class_cannot_both_pin_it(new_backend):
    backend = new_backend()
    one, other = (
        ontopin.PinStore(
            catalog_from(f':Person a gufo:Kind . :Org a gufo:Kind ; pin:objectType "{name}" .'),
            backend=backend,
        )
        for name in ("org", "company")
    )
    one.pin_object({"type": "Org", "id": "g"})
    with pytest.raises(ontopin.ModelError, match="its object type was org and is now company"):
        other.pin_object({"type": "Org", "id": "g"})
    assert len(list(one.snapshot("Org"))) == 1


def test_a_class_that_nothing_is_pinned_as_may_change_freely():
    store = changed(new=":Unused pin:objectType 'spare' .")
    assert [(change.impact, change.element_count) for change in store.schema_diff()] == [
        ("identity-breaking", 0)
    ]
    assert store.pin_object({"type": "Unused", "id": "x"}).object_type == "spare"


def test_a_column_can_take_a_type_that_its_stored_values_do_not_fit(new_database, tmp_path):
    endpoint = new_database()
    (script := tmp_path / "level.py").write_text("def migrate(r): r['properties']['level'] = 4")
    for number, (declared, value) in enumerate([("", "text"), ("a owl:FunctionalProperty ;", 5)]):
        datatype = "xsd:decimal" if declared else "xsd:string"
        model = (
            f":Gauge a gufo:Kind . :level {declared} rdfs:domain :Gauge ; rdfs:range {datatype} ."
        )
        with ontopin.PinStore(catalog_from(model), backend=ArcadeBackend(endpoint)) as store:
            if declared:
                store.migrate(script)
            store.pin_object({"type": "Gauge", "id": number, "properties": {"level": value}})
            store.end("Gauge/0", f"{2030 - number}-01-01")
            assert store.verify().ok


def test_old_versions_read_back_under_their_own_catalog(new_backend):
    with changed("xsd:integer", "xsd:double", new_backend()) as store:
        store.migrate()
        store.pin_object({"type": "Person", "id": "ann", "properties": {"age": 30.5}})
        old, _, new = store.history("Person/ann")
        assert (old.properties, new.properties) == ({"age": 30}, {"age": "30.5"})
        assert old.schema_version == catalog_from(MODEL).schema_version != new.schema_version
        assert (
            store._ledger.catalog_version(old.schema_version).document
            == catalog_from(MODEL).document
        )


COUPLES = """
:Person a gufo:Kind . :Club a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:Adult a gufo:Phase ; rdfs:subClassOf :Person . :Young a gufo:Phase ; rdfs:subClassOf :Person .
:Member a gufo:Role ; rdfs:subClassOf :Person .
:member rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Club ; rdfs:range :Member .
"""


@pytest.mark.parametrize("is_written_since", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Role ; rdfs:subClassOf :Person", "Role ; rdfs:subClassOf :Adult", "ancestors"),
        (
            "Role ; rdfs:subClassOf :Person",
            "Role ; rdfs:subClassOf :Person, "
            "[ owl:onProperty [ owl:inverseOf :member ] ; owl:maxCardinality 1 ]",
            "restrictions on values and inverses",
        ),
        (":Young a gufo:Phase", ":Young a gufo:SubKind", "stereotype"),
        (":Person a gufo:Kind", ":Person a gufo:Kind ; owl:unionOf ( :Adult :Young )", "asks more"),
    ],
)
def test_the_diff_names_each_element_that_validate_would_fault(old, new, message, is_written_since):
    store = ontopin.PinStore(catalog_from(COUPLES))
    lives = [element("Young", "ann", 1980), element("Adult", "ann", 1998), element("Person", "bob")]
    clubs = [relator("Club", id, 2000, member=["ann", "bob"]) for id in "cd"]
    store.pin_graph([*lives, *clubs])
    store = ontopin.PinStore(catalog_from(COUPLES.replace(old, new)), backend=store._backend)
    if is_written_since:
        store.pin_graph([element("Adult", "cy")])
    (change,) = (change for change in store.schema_diff() if change.element_count)
    assert change.impact == "tightening"
    assert message in change.message
    named = {line.partition(":")[0] for line in change.elements}
    assert named == {violation.name for violation in store.validate()}


def test_a_violation_that_the_old_model_had_too_is_not_put_down_to_the_change():
    store = ontopin.PinStore(catalog_from(COUPLES))
    club = relator("Club", "c", 2000, member=["ann", "bob"])
    store.pin_graph([element("Person", "ann", 2005), element("Person", "bob"), club], strict=False)
    changed = COUPLES.replace(":Young a gufo:Phase", ":Young a gufo:SubKind")
    store = ontopin.PinStore(catalog_from(changed), backend=store._backend)
    assert list(store.validate())
    assert [change.element_count for change in store.schema_diff()] == [0]
