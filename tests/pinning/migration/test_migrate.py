"""Bringing stored elements up to a changed model, with the history intact."""

from pathlib import Path

import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.cli.reading import members
from ontopin.adapters.memory.backend import MemoryBackend
from ontopin.pinning.migration import migrating
from ontopin.pinning.read.display_names import DisplayNames
from support import PREFIXES, Clock, catalog_from, day, refusal
from support.runs import after_commits, cut_short_in_format_2, rival

MODEL = """
:Person a gufo:Kind . :Firm a gufo:Kind .
:Worker a gufo:Role ; rdfs:subClassOf :Person .
:name a owl:FunctionalProperty ; rdfs:domain :Person ; rdfs:range xsd:string .
:born a owl:FunctionalProperty ; rdfs:domain :Person ; rdfs:range xsd:string .
:friend a owl:ObjectProperty ; rdfs:domain :Person .
:Mood a owl:Class . :calm a :Mood .
:mood a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Mood .
:Badge a gufo:Kind ; owl:hasKey ( :code :level ) .
:code rdfs:domain :Badge ; rdfs:range xsd:string .
:level a owl:ObjectProperty ; rdfs:domain :Badge ; rdfs:range :Mood .
:Job a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:employee rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job ; rdfs:range :Worker .
:employer rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job .
:Review a gufo:Kind ; rdfs:subClassOf gufo:Relator ,
    [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Job ] ,
    [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Person ] .
"""
OLD = "https://example.org/test#"


def person(id, name, born="1980", since=None, **more):
    properties = {"name": name, "born": born, **more}
    return {"type": "Person", "id": id, "properties": properties, "valid_from": since}


RECORDS = [
    person("ann", "Ann", since="2020-01-01", friend="Firm/acme", mood="calm"),
    person("ann", "Anna", since="2022-01-01", friend="Firm/acme", mood="calm"),
    person("bob", "Bob", "1975"),
    {"type": "Firm", "id": "acme"},
    {"type": "Firm", "id": "red-cross"},
    {"type": "Badge", "properties": {"code": "b1", "level": "calm"}},
    {"type": "Job", "id": "j", "roles": {"employee": "bob", "employer": "Firm/acme"}},
    {"type": "Review", "id": "r", "roles": {"job": "Job/j", "person": "bob"}},
]


def renamed(old, new, model=MODEL):
    return f"{model.replace(f':{old} ', f':{new} ')} :{new} pin:formerly :{old} ."


def retyped(datatype):
    start = ":born a owl:FunctionalProperty ; rdfs:domain :Person ; rdfs:range "
    return MODEL.replace(f"{start}xsd:string", start + datatype)


NEW_PREFIX = f"@prefix : <https://new.example/> . : pin:formerly <{OLD}> . {MODEL}"
CHANGES = {
    "class": renamed("Person", "Human"),
    "relator": renamed("Job", "Post"),
    "role": renamed("employee", "worker"),
    "property": renamed("name", "label"),
    "key": renamed("code", "serial"),
    "individual": renamed("calm", "serene"),
    "prefix": NEW_PREFIX,
    "prefix and class": renamed("Person", "Human", NEW_PREFIX),
    "datatype": retyped("xsd:gYear"),
}
SPLIT = MODEL.replace(":Firm a gufo:Kind .", ":Company a gufo:Kind . :Charity a gufo:Kind .")
SPLITTING = """
def migrate(record):
    if record["type"] == "Firm":
        record["type"] = "Charity" if record["id"] == "red-cross" else "Company"
"""


class Stores:
    """One database, opened under one model after another."""

    def __init__(self, backend, folder):
        self.backend, self.folder, self.clock = backend, folder, Clock()

    def __call__(self, model=MODEL, **options):
        catalog = catalog_from(model)
        return ontopin.PinStore(catalog, backend=self.backend, clock=self.clock, **options)

    def script(self, text):
        path = Path(self.folder, "change.py")
        path.write_text(text, encoding="utf-8")
        return path


@pytest.fixture
def empty(tmp_path):
    return Stores(MemoryBackend(), tmp_path)


@pytest.fixture
def stores(empty):
    empty().pin_graph(RECORDS)
    return empty


@pytest.fixture
def on_each_backend(new_backend, tmp_path):
    made = Stores(new_backend(), tmp_path)
    made().pin_graph(RECORDS)
    yield made
    made.backend.close()


def everything(store, *left_out, **point):
    elements = store.snapshot(all_time=True, **point)
    return [element.model_dump(exclude={*left_out}) for element in elements]


def beliefs(store):
    of_versions = "iri", "version", "commit", "recorded_at", "provenance", "content_hash"
    return everything(store, *of_versions, "valid_from", "valid_to", "superseded_at")


def counts(result):
    return result.created, result.updated


def answers(store, query, **point):
    result = store.sparql(f"PREFIX : <{OLD}> {query}", **point)
    return sorted(tuple(term.lexical for term in row.values()) for row in result.rows)


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_migrated_and_undone_with_earlier_times_unchanged(on_each_backend, change):
    old, new = on_each_backend(), on_each_backend(CHANGES[change])
    before, believed = everything(old), beliefs(old)
    assert {c.impact for c in new.schema_diff()} == {"migration"}
    assert list(new.validate()) == []

    result = new.migrate()
    assert result.updated
    assert (result.created, result.warnings) == (0, ())
    assert everything(new, known_at=1) == before
    assert [e["ontology_iri"] for e in everything(new)] == [e["ontology_iri"] for e in before]
    assert (new.schema_diff(), list(new.validate()), new.verify().ok) == ([], [], True)
    assert new.migrate().commit is None
    assert new.pin_graph(RECORDS).commit is None
    assert {b.commit for ref in ("Person/ann", "Job/j") for b in new.blame(ref)} <= {1}

    new.revert(result.commit)
    assert beliefs(new) == believed
    assert new.verify().ok
    assert new.migrate().updated == result.updated


@pytest.mark.parametrize("change", [change for change in CHANGES if change != "datatype"])
def test_a_reload_before_the_migration_finds_the_same_elements(stores, change):
    new = stores(CHANGES[change])
    reloaded = new.pin_graph(RECORDS)
    assert reloaded.created == 0
    new.migrate()
    assert new.schema_diff() == []
    assert [
        e.properties[k]
        for e in new.timeline("Person/ann")
        for k in e.properties
        if "An" in e.properties[k]
    ] == ["Ann", "Anna"]


@pytest.mark.parametrize("datatype", ["xsd:integer", "xsd:date"])
def test_a_new_datatype_is_not_in_force_until_it_is_migrated(stores, datatype):
    new = stores(retyped(datatype), strict=False)
    for write in (
        lambda: new.pin_graph([{"type": "Firm", "id": "x"}]),
        lambda: new.sync("firms", [{"type": "Firm", "id": "x"}]),
        lambda: new.end("Firm/red-cross", "2024-01-01"),
    ):
        with pytest.raises(ontopin.ModelError, match=r"born: it now takes.*`ontopin migrate`"):
            write()
    assert stores().pin_graph([person("cy", "Cy")]).commit == 2


def test_a_query_counts_old_and_new_values_once_the_datatype_is_in_force(stores):
    new = stores(retyped("xsd:integer"))
    first = new.migrate()
    new.revert(first.commit)
    with pytest.raises(ontopin.ModelError, match="`ontopin migrate`"):
        new.pin_graph([person("cy", "Cy", 1990)])
    new.migrate()
    new.pin_graph([person("cy", "Cy", 1990)])
    with new:
        assert len(answers(new, "SELECT ?year { ?p :born ?year FILTER(?year > 0) }")) == 3


def test_a_new_datatype_that_no_believed_value_has_needs_no_migration(empty):
    empty().pin_graph([person("cy", "Cy")])
    empty().retract("Person/cy")
    assert empty(retyped("xsd:integer")).pin_graph([person("di", "Di", 1990)]).created == 1


def test_two_renames_in_turn_keep_the_first_identity(stores):
    stores(CHANGES["class"]).migrate()
    again = stores(
        renamed("Human", "Being", CHANGES["class"]).replace(
            ":Being pin:formerly :Person", ":Human pin:formerly :Person"
        )
    )
    again.migrate()
    bob = again.get("Being/bob")
    assert (bob.ontology_iri, bob.object_type) == ("urn:test:Person/person/bob", "being")
    assert again.get("human/bob") == again.get("person/bob") == bob


def test_dropping_the_declaration_of_a_rename_is_refused(stores):
    stores(CHANGES["class"]).migrate()
    with pytest.raises(ontopin.ModelError, match="object type was person and is now human"):
        stores(MODEL.replace(":Person ", ":Human ")).pin_graph([{"type": "Firm", "id": "x"}])


def test_queries_by_the_new_names_are_right_before_and_after(stores):
    model = renamed("name", "label", renamed("Worker", "Staff", CHANGES["class"]))
    query = "SELECT ?n { ?p a :Human, :Staff ; :label ?n }"
    with stores(model) as new:
        assert answers(new, query) == [("Bob",)]
        assert len(list(new.snapshot("Human"))) == 2
        new.migrate()
        assert answers(new, query) == answers(new, query, known_at=1) == [("Bob",)]
        former = "SELECT ?n { ?p a :Person ; :name ?n }"
        assert answers(new, former, known_at=1) == [("Anna",), ("Bob",)]
        assert len(list(new.snapshot("Human", known_at=1))) == 2


def test_validate_holds_unmigrated_values_to_the_shapes_of_their_new_names(stores):
    shape = (
        ":S sh:targetClass :Human ; sh:property [ sh:path :label ; sh:minCount 1 ; "
        "sh:minLength 4 ] ."
    )
    new = stores(renamed("name", "label", CHANGES["class"]) + shape)
    assert sorted(v.element.rpartition("/")[2] for v in new.validate()) == ["ann", "bob"]
    assert all("4" in violation.message for violation in new.validate())


def test_values_that_cannot_be_converted_are_listed_and_nothing_is_written(stores):
    stores().pin_graph([person("cy", "Cy", "2013 (1980)"), person("di", "Di", "soon")])
    new = stores(CHANGES["datatype"])
    with pytest.raises(ontopin.RefusedError) as refused:
        new.migrate()
    assert 'person/cy: Person "born": "2013 (1980)" is not an xsd:gYear' in str(refused.value)
    assert "person/di" in str(refused.value)
    assert len(list(new.log())) == 2

    mending = (
        "def migrate(r):\n  p = r['properties']\n"
        "  if 'born' in p: p['born'] = p['born'][:4].replace('soon', '2030')"
    )
    assert new.migrate(stores.script(mending)).updated == 4
    assert {(b.name, b.commit) for b in new.blame("Person/cy")} == {("name", 2), ("born", 3)}


def test_a_property_that_is_gone_is_not_dropped_unasked(stores):
    with pytest.raises(ontopin.RefusedError, match='no longer has the property "name"'):
        stores(MODEL.replace(":name ", ":label ")).migrate()


def test_typed_columns_and_subtypes_follow(new_database, tmp_path):
    stores = Stores(ArcadeBackend(new_database()), tmp_path)
    stores().pin_graph(RECORDS)
    model = renamed("name", "label", renamed("Person", "Human", retyped("xsd:integer")))
    with stores(model) as new:
        new.migrate()
        query = stores.backend.client.query
        sql = "SELECT label, born, name, in('BINDS_ROLE').size() AS bound FROM Human ORDER BY born"
        assert [
            {k: v for k, v in row.items() if v is not None and k[0] != "@"} for row in query(sql)
        ] == [
            {"label": "Bob", "born": 1975, "bound": 2},
            {"label": "Anna", "born": 1980, "bound": 0},
        ]
        assert query("SELECT FROM Person") == []
        assert new.verify().ok


def test_a_kind_is_split_and_all_that_refers_to_it_follows(on_each_backend):
    stores = on_each_backend
    before, believed, new = everything(stores()), beliefs(stores()), stores(SPLIT)
    script = stores.script(SPLITTING)
    with pytest.raises(ontopin.RefusedError, match="its class Firm is gone"):
        new.migrate()
    rehearsed = new.migrate(script, dry_run=True)
    result = new.migrate(script, strict=True)
    assert counts(result) == counts(rehearsed) == (4, 5)

    acme = new.get("Company/acme")
    assert acme.derived_from == (new.history("urn:test:Firm/firm/acme")[0].iri,)
    assert new.get("Person/ann").properties["friend"] == acme.ontology_iri
    job, review = new.get("Job/j"), new.get("Review/r")
    assert acme.ontology_iri in [role.participant for role in job.roles]
    assert job.ontology_iri in [role.participant for role in review.roles]
    for reference in "urn:test:Firm/firm/acme", "Firm/acme", "firm/acme":
        with pytest.raises(ontopin.NotFoundError, match="moved to urn:test:Company/company/acme"):
            new.get(reference)
    assert {(b.name, b.commit) for b in new.blame("Job/j")} == {("employee", 1), ("employer", 2)}
    assert everything(new, known_at=1) == before
    assert (new.schema_diff(), list(new.validate()), new.verify().ok) == ([], [], True)
    assert new.migrate(script).commit is None
    reloaded = {"type": "Job", "id": "j", "roles": {"employee": "bob", "employer": "Company/acme"}}
    assert new.pin_graph([reloaded]).unchanged == 1

    stores().revert(result.commit)
    assert beliefs(stores()) == believed
    assert new.verify().ok
    assert counts(new.migrate(script)) == (4, 5)


@pytest.mark.parametrize("commits_landed", range(1, 9))
def test_a_migration_that_format_2_cut_short_finishes_when_run_again(
    stores, monkeypatch, commits_landed
):
    script = stores.script(
        SPLITTING
        + "    if record['type'] == 'Person':\n        record['properties']['name'] += '!'\n"
    )
    whole = Stores(MemoryBackend(), stores.folder)
    whole().pin_graph(RECORDS)
    whole(SPLIT).migrate(script)

    with monkeypatch.context() as patched, cut_short_in_format_2(commits_landed):
        patched.setattr(migrating._Migration, "batch_size", 1)
        stores(SPLIT).migrate(script)
    assert "has not finished" in refusal(stores(SPLIT), person("cy", "Cy"), strict=False)
    stores(SPLIT).migrate(script)
    assert beliefs(stores(SPLIT)) == beliefs(whole(SPLIT))


def test_a_script_sees_neither_its_own_output_nor_what_came_after_it(stores):
    script = stores.script(
        "def migrate(r):\n  if r['type'] == 'Person': r['properties']['name'] += '!'"
    )
    store = stores()
    store.migrate(script)
    store.pin_graph([person("cy", "Cy")])
    assert store.migrate(script).commit is None
    assert sorted(e.properties["name"] for e in store.snapshot("Person")) == ["Anna!", "Bob!", "Cy"]


def test_many_records_may_give_the_same_new_element(stores):
    script = stores.script(
        "def migrate(r):\n  yield r\n  if r['type'] == 'Person':\n"
        "    yield {'type': 'Firm', 'id': r['properties']['born']}\n"
        "    yield {'type': 'Firm', 'id': 'all'}"
    )
    assert stores().migrate(script).created == 3
    assert len(stores().timeline("Firm/all")) == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", r"change.py:2: it failed on \w+.*ZeroDivisionError"),
        ("return (", "change.py:2: it cannot be run"),
        ("return 'text'", "something other than records"),
        ("r['properties']['nmae'] = 1", 'person/bob: Person has no property "nmae"'),
        ("if r['type'] == 'Person': r['id'] = 'one'", "two sets of values"),
        ("if r['type'] == 'Person': r['id'] = r['properties']['name']", "different elements"),
        (
            "if r['type'] == 'Person': r['id'] = {'ann': 'bob', 'bob': 'cy'}[r['id']]",
            "itself moved",
        ),
    ],
)
def test_a_faulty_script_is_told_and_writes_nothing(stores, body, message):
    with pytest.raises(ontopin.OntopinError, match=message):
        stores().migrate(stores.script(f"def migrate(r):\n  {body}"))
    assert len(list(stores().log())) == 1


def test_another_object_type_moves_the_elements_and_their_transitions(empty):
    model = (
        ':T a gufo:Kind ; pin:initialState "a" ; '
        'pin:transition [ pin:trigger "go" ; pin:fromState "a" ; pin:toState "b" ] .'
    )
    step = {"type": "Transition", "properties": {"subject": "T/1", "trigger": "go"}}
    records = [{"type": "T", "id": "1"}, step]
    empty(model).pin_graph(records)
    new = empty(model + ':T pin:objectType "ticket" .')
    assert counts(new.migrate()) == (2, 2)
    assert new.pin_graph(records).commit is None


@pytest.mark.parametrize("moves", [False, True])
def test_confirmations_still_stop_a_backfill(empty, moves):
    empty().pin_graph([person("cy", "Cy", since=since) for since in ("2020-01-01", "2024-01-01")])
    new = empty(CHANGES["property"])
    new.migrate(empty.script("def migrate(r): r['id'] = 'di'") if moves else None)
    id = "di" if moves else "cy"
    new.pin_graph([person(id, "Late", since="2022-01-01")])
    assert [e.properties["label"] for e in new.timeline(f"Person/{id}")] == ["Cy", "Late", "Cy"]


@pytest.mark.parametrize("is_migrated", [False, True])
def test_a_patch_feed_still_withdraws_a_property_that_was_renamed(stores, is_migrated):
    rows = [{"type": "Person", "id": "bob", "properties": {"name": "Robert"}}]
    stores().sync("names", rows, patch=True, as_of="2024-01-01")
    new = stores(CHANGES["property"])
    if is_migrated:
        new.migrate()
    new.sync("names", [], patch=True, as_of="2025-01-01", max_ended=1)
    assert new.get("Person/bob").properties == {"born": "1975", "label": "Bob"}


def test_an_extract_can_still_be_replaced_after_a_migration(empty):
    empty().sync("hr", [person(id, "P") for id in "abc"], as_of="2024-01-01")
    new = empty(CHANGES["property"])
    new.migrate()
    new.sync("hr", [person(id, "P") for id in "ab"], as_of="2024-01-01")
    assert new.timeline("Person/c") == []


@pytest.mark.parametrize("is_reverted", [False, True])
def test_a_feed_holds_the_successors_of_its_elements(empty, is_reverted):
    empty().sync("firms", [{"type": "Firm", "id": id} for id in "abc"], as_of="2024-01-01")
    store, kind = empty(SPLIT), "Company"
    result = store.migrate(empty.script(SPLITTING))
    assert [warning.code for warning in result.warnings] == ["feed-moved"]
    if is_reverted:
        store, kind = empty(), "Firm"
        store.revert(result.commit)
        store.migrate(back=True)
    synced = store.sync("firms", [{"type": kind, "id": id} for id in "ab"], as_of="2025-01-01")
    assert (synced.unchanged, synced.ended) == (2, 1)
    assert store.timeline(f"{kind}/c")[-1].believed_to == day("2025-01-01")


def test_a_dry_run_leaves_no_move_behind(stores):
    store = stores()
    moving = "def migrate(r):\n  if r.get('id') == '{}': r['id'] = 'new'"
    store.migrate(stores.script(moving.format("acme")), dry_run=True)
    assert counts(store.migrate(stores.script(moving.format("red-cross")))) == (1, 1)


def test_the_old_id_of_an_element_that_moved_cannot_be_pinned(stores):
    stores().migrate(stores.script("def migrate(r):\n  if r.get('id') == 'bob': r['id'] = 'rob'"))
    assert "was moved to urn:test:Person/person/rob" in refusal(stores(), person("bob", "Bob"))


def test_an_element_can_move_again_and_each_old_id_names_the_next(stores):
    for old, new in ("bob", "rob"), ("rob", "bert"):
        script = stores.script(f"def migrate(r):\n  if r.get('id') == '{old}': r['id'] = '{new}'")
        stores().migrate(script, again=True)
    assert stores().get("Person/bert").properties["name"] == "Bob"
    for old, move in ("bob", "rob in commit 2"), ("rob", "bert in commit 3"):
        with pytest.raises(ontopin.NotFoundError, match=f"was moved to urn:.*person/{move}"):
            stores().get(f"Person/{old}")


def test_erased_values_come_back_neither_by_migration_nor_under_new_names(stores):
    stores().erase("Person/bob", "a request", version=1)
    new = stores(renamed("name", "label", retyped("xsd:integer")))
    assert new.migrate().updated == 1
    assert len(new.history("Person/bob")) == 1
    assert "which were erased" in refusal(new, person("bob", "Bob", "1975"))


def test_erasing_a_successor_erases_the_element_that_it_was_made_from(stores):
    stores().migrate(stores.script("def migrate(r):\n  if r.get('id') == 'bob': r['id'] = 'rob'"))
    erasure = stores().erase("Person/rob", "a request", dry_run=True)
    assert (erasure.also, erasure.warnings) == (("urn:test:Person/person/bob",), ())


def test_a_table_may_keep_its_former_column_names(stores):
    table = stores.folder / "people.csv"
    table.write_text("id,Name,born\nbob,Bob,1975\n", encoding="utf-8")
    new = stores(renamed("name", "label", CHANGES["class"]))
    new.migrate()
    assert new.pin(table, type="Person").unchanged == 1


@pytest.mark.parametrize("gone", ["Person", "Job", "employee", "name", "code"])
def test_a_store_can_be_read_and_validated_under_a_rename_that_is_not_declared(stores, gone):
    with stores(MODEL.replace(f":{gone} ", ":other ")) as new:
        assert all(violation.message for violation in new.validate())
        assert len(new.sparql("SELECT ?x { ?x pin:believedVersion ?v }").rows) == 7
        assert any(change.element_count for change in new.schema_diff())


def test_a_migration_takes_in_the_write_that_it_waited_for(stores):
    new = stores(CHANGES["property"])
    with rival(new.migrate) as start, after_commits(1, start):
        stores().pin_graph([person("bob", "Rival", since="2024-01-01")])
    assert [e.properties["label"] for e in new.timeline("Person/bob")] == ["Bob", "Rival"]


def test_schema_diff_knows_what_is_unmigrated_many_commits_later(stores):
    new = stores(CHANGES["property"])
    for id in "xyz":
        new.pin_graph([{"type": "Firm", "id": id}])
    (change,) = new.schema_diff()
    assert (change.subject, change.message) == (f"{OLD}label", "it was named name")
    assert change.elements == ("person/ann", "person/bob")


def test_schema_diff_knows_what_would_fail_many_commits_later(stores):
    new = stores(
        MODEL + ":S sh:targetClass :Person ; sh:property [ sh:path :name ; sh:minLength 4 ] ."
    )
    new.pin_graph([{"type": "Firm", "id": "x"}])
    (change,) = new.schema_diff()
    assert (change.subject, change.element_count) == (f"{OLD}Person", 2)
    assert len({violation.element for violation in new.validate()}) == 2


@pytest.mark.parametrize("change", ["class", "relator", "role", "property", "prefix"])
def test_schema_diff_suggests_the_declaration_that_mends_a_rename(stores, change):
    undeclared = CHANGES[change].replace("pin:formerly", "rdfs:seeAlso")
    suggestions = {c.suggestion for c in stores(undeclared).schema_diff() if c.element_count}
    (suggestion,) = suggestions - {None}
    assert {c.impact for c in stores(undeclared + suggestion).schema_diff()} == {"migration"}


def test_a_change_is_reported_once(stores):
    changes = stores(
        MODEL + ":age rdfs:domain :Person . :note a owl:DatatypeProperty ."
    ).schema_diff()
    assert [(c.subject, c.message) for c in changes] == [
        (f"{OLD}Person", 'the optional property "age" is new'),
        (f"{OLD}note", 'the optional property "note" is new'),
    ]


def test_a_writer_whose_model_the_store_has_left_is_refused_until_it_goes_back(on_each_backend):
    old = on_each_backend()
    new = on_each_backend(
        MODEL + ":S sh:targetClass :Person ; sh:property [ sh:path :name ; sh:minCount 1 ] ."
    )

    def firm(id):
        return {"type": "Firm", "id": id}

    assert old.pin_graph([firm("a")]).warnings == new.pin_graph([firm("b")]).warnings == ()
    assert "migrate --back" in refusal(old, firm("c"), strict=False)
    with pytest.raises(ontopin.RefusedError, match="has left this model"):
        old.erase("Firm/a", "a request")
    with pytest.raises(ontopin.ModelError, match="migrate --back"):
        old.migrate()
    assert old.migrate(back=True).commit
    assert old.pin_graph([firm("c")]).created == 1
    assert "has left this model" in refusal(new, firm("d"))


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (":Firm pin:formerly :Person .", "still declares"),
        (":Firm pin:formerly :A, :B .", "more than one"),
        (":Firm pin:formerly :A . :Person pin:formerly :A .", "both"),
        (":Firm pin:formerly 'Org' .", "does not join two IRIs"),
        (":A pin:formerly :B . :B pin:formerly :A .", "back to itself"),
        (":Frim pin:formerly :Org .", "says nothing else"),
        (":Firm pin:formerly gufo:Object .", "not the model's own"),
    ],
)
def test_a_rename_that_makes_no_sense_is_refused(declared, message):
    with pytest.raises(ontopin.ModelError, match=message):
        catalog_from(MODEL + declared)


def test_the_default_namespace_survives_a_new_prefix(tmp_path):
    def namespace(model):
        (tmp_path / "model.ttl").write_text(PREFIXES + model, encoding="utf-8")
        return ontopin.load_catalog(tmp_path / "model.ttl").namespace

    by_ontology = "<https://new.example> a owl:Ontology ; pin:formerly <{}> ."
    assert namespace(NEW_PREFIX) == namespace(MODEL)
    assert namespace(
        f"@prefix : <https://new.example/> . {by_ontology.format(OLD)} {MODEL}"
    ) == namespace(MODEL)


def test_get_shows_no_iri_for_a_role_whose_new_name_a_property_has(empty):
    model = MODEL + ":client a owl:DatatypeProperty ; rdfs:domain :Review ."
    empty(model).pin_graph(RECORDS)
    new = empty(renamed("Person", "Client", model))
    renaming = "if r['type'] == 'Review': r['roles']['Client'] = r['roles'].pop('person')"
    new.migrate(empty.script(f"def migrate(r):\n  {renaming}"))
    shown = members(new.get("Review/r"), DisplayNames(new._ledger))
    assert dict(shown) == {"Client": "person/bob", "job": "job/j"}


def test_a_successor_is_no_stale_derivation(stores):
    with stores(SPLIT) as new:
        new.migrate(stores.script(SPLITTING))
        assert new.sparql("stale-derivations").rows == []
        assert new.sparql("ASK { ?successor prov:wasDerivedFrom ?old }").boolean


@pytest.mark.parametrize("reference", ["Company/acme", "Person/bob"])
def test_lineage_calls_the_source_of_a_migrated_version_migrated(stores, reference):
    store = stores(renamed("name", "label", SPLIT))
    store.migrate(stores.script(SPLITTING))
    steps = store.lineage(reference).steps
    sources = [s for s in steps if (s.depth, s.direction, s.kind) == (1, "upstream", "version")]
    assert [step.status for step in sources] == ["migrated"]


def test_a_replaced_extract_gives_way_to_an_earlier_one_across_a_migration(empty):
    empty().sync("hr", [person("ann", "Ann")], as_of="2020-01-01")
    empty().sync("hr", [person("ann", "Wrong", since="2010-01-01")], as_of="2022-01-01")
    store = empty(renamed("name", "label"))
    store.migrate()
    assert store.sync("hr", [], as_of="2022-01-01", max_ended=1).warnings == ()
    found = [(s.properties["label"], s.believed_from) for s in store.timeline("Person/ann")]
    assert found == [("Ann", day("2020-01-01"))]
