"""IRIs and hashes. The golden values here are rule version 1, and may never change."""

import hashlib
import json
import unicodedata

import pydantic
import pytest
import rfc8785

import ontopin
from ontopin.ontology.names import kebab_case, snake_case
from support import NAMESPACE, catalog_from, employment, organization, person, refusal

MODEL = """
:Agent a gufo:Category ; rdfs:subClassOf gufo:Object .
:Person a gufo:Kind ; rdfs:subClassOf :Agent .
:Robot a gufo:Kind ; rdfs:subClassOf :Agent .
:Adult a gufo:Phase ; rdfs:subClassOf :Person .
:Senior a gufo:Phase ; rdfs:subClassOf :Adult .
:Match rdfs:subClassOf gufo:Event .
:Final rdfs:subClassOf :Match .
:Party rdfs:subClassOf gufo:Event .
:VictoryParty rdfs:subClassOf :Match, :Party .
:Team rdfs:subClassOf gufo:Relator .
:member rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Team ; rdfs:range :Agent .
:Queue rdfs:subClassOf gufo:Relator .
:waiting rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Queue ; rdfs:range :Person ;
    pin:ordered true .
:Snippet a gufo:Kind ; owl:hasKey ( :text ) .
:text rdfs:domain :Snippet ; rdfs:range xsd:string .
:tag rdfs:domain :Person ; rdfs:range xsd:string .
"""

LOOKALIKES = [
    ("git branch -d", "git branch -D"),
    ("/srv/Alpha", "/srv/alpha"),
    ("if x:\n  go()", "if x:\n    go()"),
    (unicodedata.normalize("NFC", "café"), unicodedata.normalize("NFD", "café")),
    ("a", "a "),
]


@pytest.fixture
def store():
    made = ontopin.PinStore(catalog_from(MODEL))
    made.pin_graph([{"type": "Person", "id": name} for name in "abc"])
    return made


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_golden_object(memory_store):
    pinned = memory_store.pin_object(person("d/ä na", valid_from="2020-01-06"))
    assert pinned.ontology_iri == "urn:test:Person/person/d%2F%C3%A4%20na"
    assert pinned.identity_hash == sha256(b"urn:test:Person/person/d%2F%C3%A4%20na")
    assert pinned.iri == f"urn:test:entry:{pinned.identity_hash}/1"
    assert pinned.canonical_payload == '{"name":"Dana"}'
    hashed = {
        "identity_hash": pinned.identity_hash,
        "operation": "assert",
        "types": ["https://example.org/staff#Person"],
        "state": None,
        "roles": [],
        "valid_from": "2020-01-06T00:00:00Z",
        "valid_to": None,
        "payload_sha256": sha256(b'{"name":"Dana"}'),
    }
    assert (
        pinned.content_hash
        == sha256(rfc8785.dumps(hashed))
        == "d024d69e1c27a34354974235713b62f2910a817cd487ed20220292e8993b75ed"
    )


def test_golden_relator(memory_store):
    dana, globex = map(memory_store.pin_object, (person(), organization()))
    pinned = memory_store.pin_relator(employment(salary="52000.50"))
    roles = [["employee", 0, dana.identity_hash], ["employer", 0, globex.identity_hash]]
    digest = sha256(rfc8785.dumps({"id": None, "roles": roles}))
    assert pinned.ontology_iri == f"urn:test:relator:employment/{digest}"
    assert pinned.content_hash == "ec360f900a8b3090bb4e501143f3bc19480671a655e9622881ed9b797092436d"


@pytest.mark.parametrize(
    ("name", "snake"),
    [
        ("hasBeginPointInXSDDate", "has_begin_point_in_xsd_date"),
        ("HTTPRequest", "http_request"),
        ("3DModel", "3d_model"),
        ("sha256Hash", "sha256_hash"),
        ("Side_Car", "side_car"),
        ("A-FP", "a_fp"),
        ("_leading", "leading"),
        ("FinanciëleÉtat", "financiële_état"),
    ],
)
def test_golden_names(name, snake):
    assert (snake_case(name), kebab_case(name)) == (snake, snake.replace("_", "-"))


def test_identity_survives_a_change_and_content_does_not(memory_store):
    records = (
        person(valid_from="2020-01-01"),
        person(name="D", valid_from="2020-01-01"),
        person(name="D", valid_from="2019-01-01"),
    )
    versions = [memory_store.pin_object(record) for record in records]
    assert len({version.identity_hash for version in versions}) == 1
    assert len({version.content_hash for version in versions}) == 3


def test_provenance_and_recording_time_are_not_content(memory_store):
    elsewhere = ontopin.PinStore(memory_store.catalog, agent="someone else")
    assert (
        elsewhere.pin_object(person()).content_hash
        == memory_store.pin_object(person()).content_hash
    )


def test_order_and_repeats_change_nothing(store):
    first = {
        "type": ["Person", "Adult"],
        "id": "x",
        "properties": {"tag": ["p", "q"], "rdfs:label": "X"},
    }
    again = {
        "properties": {"rdfs:label": ["X"], ":tag": ["q", "p", "q", None]},
        "id": "x",
        "type": "Adult",
    }
    assert store.pin_object(first) == store.pin_object(again)


@pytest.mark.parametrize("nothing", [None, [], [None]])
def test_null_and_empty_are_absent(store, nothing):
    assert (
        store.pin_graph([{"type": "Person", "id": "a", "properties": {"tag": nothing}}]).unchanged
        == 1
    )


def test_participant_order_changes_nothing(store):
    teams = [
        store.pin_relator({"type": "Team", "roles": {"member": list(order)}})
        for order in ("abc", "cab")
    ]
    assert teams[0] == teams[1]


def test_order_counts_in_an_ordered_role(store):
    queues = [
        store.pin_relator({"type": "Queue", "roles": {"waiting": list(o)}}) for o in ("aba", "baa")
    ]
    assert queues[0].identity_hash != queues[1].identity_hash
    assert [role.participant[-1] for role in queues[0].roles] == list("aba")


def test_an_id_tells_two_relators_of_the_same_parties_apart(memory_store):
    memory_store.pin_graph(
        [person(), organization(), employment(id="first"), employment(id="second", salary=2)]
    )
    assert memory_store.get("Employment/second").properties == {"salary": "2"}
    assert memory_store.get("Employment/first").properties == {}


@pytest.mark.parametrize("pair", LOOKALIKES)
def test_lookalike_texts_stay_distinct(store, pair):
    by_key = [store.pin_object({"type": "Snippet", "properties": {"text": text}}) for text in pair]
    by_id = [store.pin_object({"type": "Robot", "id": text}) for text in pair]
    assert len({element.identity_hash for element in by_key + by_id}) == 4
    assert tuple(store.get(element.ontology_iri).properties["text"] for element in by_key) == pair


def test_a_key_gives_the_id(store):
    assert store.pin_object({"type": "Snippet", "properties": {"text": "x"}}).object_id == sha256(
        b'{"text":"x"}'
    )


def test_identity_follows_the_kind(store):
    senior = store.pin_object({"type": "Senior", "id": "a"})
    assert (senior.ontology_iri, senior.version) == ("urn:test:Person/person/a", 2)
    assert (senior.ontology_concept, senior.ufo_stereotype) == ("Person", "Kind")
    assert senior.types == ("https://example.org/test#Person", "https://example.org/test#Senior")


def test_an_event_follows_its_topmost_ancestor(store):
    final = store.pin_object({"type": "Final", "id": "2026"})
    assert (final.ontology_iri, final.kind) == ("urn:test:event:match/2026", "perdurant")


@pytest.mark.parametrize(
    ("type", "advice"),
    [
        ("Agent", "supplies no identity"),
        ("VictoryParty", "pin:objectType"),
        ("gufo:Object", "supplies no identity"),
    ],
)
def test_a_class_without_one_identity_needs_an_iri(store, type, advice):
    assert advice in refusal(store, {"type": type, "id": "x"})
    assert (
        store.pin_object({"type": type, "@id": "https://example.org/x"}).ontology_iri
        == "https://example.org/x"
    )


def test_an_element_never_changes_its_kind(store):
    store.pin_object({"type": "Person", "@id": "https://example.org/x"})
    assert "never changes its Kind" in refusal(
        store, {"type": "Robot", "@id": "https://example.org/x"}
    )


@pytest.mark.parametrize("order", [1, -1])
def test_an_element_may_gain_a_kind_but_only_one(store, order):
    def at(year, type):
        return {"@id": "urn:x", "type": type, "valid_from": f"{year}-01-01"}

    records = [at(2019, "Agent"), at(2020, "Person")][::order]
    assert "never changes its Kind" in refusal(store, *records, at(2021, "Robot"))
    assert store.pin_graph(records).created == store.pin_graph(records).unchanged == 1
    assert "never changes its Kind" in refusal(store, at(2021, "Agent"))


def test_a_derived_iri_cannot_be_given_to_other_participants_or_key_values(store):
    for record, other in (
        ({"type": "Team", "roles": {"member": "a"}}, {"roles": {"member": "b"}}),
        ({"type": "Snippet", "properties": {"text": "x"}}, {"properties": {"text": "y"}}),
    ):
        record["@id"] = store.pin_object(record).ontology_iri
        assert store.pin_graph([record]).unchanged == 1
        assert "was derived from other" in refusal(store, record | other)


def test_an_iri_in_the_namespace_is_accepted_only_once_pinned(store):
    assert "is not pinned" in refusal(store, {"type": "Person", "@id": "urn:test:Person/person/z"})
    assert store.pin_object({"type": "Adult", "@id": "urn:test:Person/person/a"}).object_id == "a"


@pytest.mark.parametrize("derived", ["identity_hash", "content_hash", "ontology_iri", "iri"])
def test_a_record_cannot_supply_what_is_derived_even_if_right(memory_store, derived):
    dump = memory_store.pin_object(person()).model_dump()
    assert f'"{derived}" is derived' in refusal(memory_store, person(**{derived: dump[derived]}))


def test_a_keyed_record_cannot_supply_its_id_even_if_right(store):
    record = {"type": "Snippet", "properties": {"text": "x"}}
    assert "is derived from text" in refusal(
        store, record | {"id": store.pin_object(record).object_id}
    )


@pytest.mark.parametrize("derived", ["identity_hash", "content_hash", "iri"])
def test_a_model_cannot_be_given_what_is_derived_even_if_right(memory_store, derived):
    pinned = memory_store.pin_object(person())
    assert ontopin.PinnedElement(**dict(pinned)) == pinned
    with pytest.raises(pydantic.ValidationError, match=derived):
        ontopin.PinnedElement(**dict(pinned), **{derived: pinned.model_dump()[derived]})


def test_a_dump_reads_back(memory_store):
    memory_store.pin_graph([person(), organization(), employment(id="e", valid_from="2020-01-01")])
    for element in memory_store.get("Employment/e"), memory_store.history("Employment/e")[0]:
        assert ontopin.PinnedElement.from_dump(json.loads(element.model_dump_json())) == element


@pytest.mark.parametrize(
    "edit",
    [
        {"canonical_payload": "{}"},
        {"valid_to": "2030-01-01T00:00:00Z"},
        {"version": 2},
        {"ontology_iri": "urn:x"},
    ],
)
def test_an_edited_dump_is_refused(memory_store, edit):
    with pytest.raises(ontopin.InputError, match="was edited"):
        ontopin.PinnedElement.from_dump(memory_store.pin_object(person()).model_dump() | edit)


def team(store, namespace=NAMESPACE, **more):
    members = ontopin.RoleBinding.of(
        "member", *(store.get(f"Person/{name}").ontology_iri for name in "ba")
    )
    return ontopin.RelatorInstance(namespace=namespace, object_type="team", roles=members, **more)


def test_a_relator_instance_knows_its_identity_before_it_is_pinned(store):
    assert store.pin_relator(team(store)).identity_hash == team(store).model_dump()["identity_hash"]


def test_a_relator_instance_cannot_be_given_its_identity(store):
    with pytest.raises(pydantic.ValidationError, match="identity_hash"):
        team(store, identity_hash=team(store).identity_hash)


def test_a_relator_instance_with_a_wrong_idea_of_its_identity_is_refused(store):
    assert "calls itself urn:other:" in refusal(store, team(store, namespace="urn:other"))
