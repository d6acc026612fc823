"""Which model a read uses: that of the commit that it asks about, or else the one in force."""

import io
import random
from contextlib import ExitStack

import pytest

import ontopin
from ontopin.adapters.memory.backend import MemoryBackend
from ontopin.pinning.ledger.batching import batches
from support import NAMESPACE, PREFIXES, ROOT, Clock, catalog_from
from support.frozen import frozen_store
from support.serving import hash_of, remote

TEST = "https://example.org/test#"
MODEL = """
<https://example.org/test> a owl:Ontology ; owl:versionInfo "1.0" .
:Person a gufo:Kind ; rdfs:label "a person" . :Firm a gufo:Kind .
:Employee a gufo:Role ; rdfs:subClassOf :Person .
:Contractor a gufo:Role ; rdfs:subClassOf :Person .
:Job a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:worker rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job ; rdfs:range :Person .
:firm rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job ; rdfs:range :Firm .
:grade rdfs:domain :Person ; rdfs:range xsd:string .
:knows a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Person .
"""
SUBCLASS = ":Contractor rdfs:subClassOf :Employee ."
EMPLOYEES = "SELECT (COUNT(?x) AS ?n) { ?x a :Employee }"
POSITIVE = "SELECT (COUNT(?x) AS ?n) { [] :grade ?x FILTER(?x > 0) }"
LABEL = "SELECT ?label { GRAPH pin:model { :Person rdfs:label ?label } }"


def someone(type, id, **properties):
    return {"type": type, "id": id, "properties": properties}


def retyped(model):
    return model.replace("xsd:string", "xsd:integer")


def renamed(model, old, new):
    return model.replace(old, new) + f"{new} pin:formerly {old} ."


def column(store, query, **options):
    terms = (term for row in store.sparql(query, **options).rows for term in row.values())
    return sorted(term if isinstance(term, str) else term.lexical for term in terms)


class Files:
    """Calling it opens the one store with other model files."""

    def __init__(self, backend, cache_folder):
        self.clock = Clock()
        self._given = {"backend": backend, "clock": self.clock, "cache_folder": cache_folder}
        self.opened = ExitStack()

    def __call__(self, model):
        store = ontopin.PinStore(catalog_from(model), strict=False, **self._given)
        return self.opened.enter_context(store)


@pytest.fixture
def empty(tmp_path):
    files = Files(MemoryBackend(), tmp_path)
    with files.opened:
        yield files


@pytest.fixture
def under(empty):
    people = [("Employee", "ann"), ("Contractor", "bo"), ("Person", "cy")]
    empty(MODEL).pin_graph([someone(*who, grade=str(n)) for n, who in enumerate(people, 1)])
    return empty


def test_an_edit_of_the_files_changes_no_answer_about_a_commit_even_the_last(under):
    store = under(MODEL.replace("a person", "a human") + SUBCLASS)
    for _ in "before and after the store's model changes":
        assert (column(store, EMPLOYEES, known_at=1), column(store, LABEL, known_at=1)) == (
            ["1"],
            ["a person"],
        )
        for options in {}, {"known_at": 1, "model": "today"}:
            assert column(store, EMPLOYEES, **options) == ["2"]
            assert len(list(store.snapshot("Employee", **options))) == 2
        if store.migrate().commit is None:
            break
    assert column(store, LABEL, known_at=2) == ["a human"]
    assert [len(list(store.diff(0, end, type="Employee"))) for end in (1, 2)] == [1, 2]
    assert len(list(store.diff(0, 1, type="Employee", model="today"))) == 2


def test_a_new_datatype_is_not_in_force_until_migrate(under, caplog):
    store = under(renamed(retyped(MODEL), ":Person", ":Human") + SUBCLASS)
    with pytest.raises(ontopin.ModelError, match="migrate"):
        store.pin_object(someone("Human", "di", grade=4))
    assert (column(store, POSITIVE), column(store, EMPLOYEES)) == (["0"], ["1"])
    assert column(store, EMPLOYEES, model="today") == ["1"]
    assert list(store.validate()) == []
    assert len(column(store, "SELECT * { ?x a :Human }")) == len(list(store.snapshot("Human"))) == 3
    assert store.get("Human/cy").properties == {"grade": "3"}
    assert caplog.text.count("the store's last model") == 1

    store.migrate()
    assert (column(store, POSITIVE), column(store, EMPLOYEES)) == (["3"], ["2"])
    assert column(store, POSITIVE, known_at=1) == ["0"]
    assert list(under(MODEL).validate()) == []


def test_a_reader_that_stays_open_finds_out_that_its_model_came_into_force(under, tmp_path):
    split = MODEL.replace(":Firm", ":Shop")
    under(MODEL).pin_object(someone("Firm", "acme"))
    reader = under(split)
    assert reader.get("Firm/acme").object_type == "firm"
    script = tmp_path / "split.py"
    script.write_text("def migrate(r):\n    r['type'] = r['type'].replace('Firm', 'Shop')")
    under(split).migrate(script)
    assert reader.get("Shop/acme").object_type == "shop"
    assert reader.get("Firm/acme", known_at=2).object_type == "firm"


def test_a_renamed_term_is_accepted_in_both_spellings_and_answered_in_that_of_its_time(under):
    model = renamed(renamed(MODEL, ":Employee", ":Staff"), ":grade", ":rank")
    store = under(model)
    store.migrate()
    for known_at, name in (1, "Employee"), (2, "Staff"), (None, "Staff"):
        for type, prop in ("Employee", "grade"), ("Staff", "rank"):
            query = f"SELECT ?t ?g {{ VALUES ?t {{ :{type} }} [] a ?t ; :{prop} ?g }}"
            assert column(store, query, known_at=known_at) == ["1", TEST + name]
            assert len(list(store.snapshot(type, known_at=known_at))) == 1
            assert TEST + name in store.get(f"{type}/ann", known_at=known_at).types
    export = store.sparql("CONSTRUCT { ?x a :Employee } { ?x a :Staff }")
    assert [type for _, _, type in export.triples] == [TEST + "Employee"]
    assert column(store, "SELECT ?g { ?x a :Employee GRAPH ?v { ?x :grade ?g } }") == ["1"]


def test_a_name_that_is_used_again_keeps_the_meaning_that_it_had(under):
    without = MODEL.replace(":Contractor a gufo:Role ; rdfs:subClassOf :Person .", "")
    store = under(renamed(without, ":Employee", ":Contractor"))
    assert [e.object_id for e in store.snapshot("Contractor", known_at=1)] == ["bo"]


def test_a_prefix_means_what_it_meant_and_a_later_one_is_accepted(under):
    moved = f"@prefix : <urn:new#> . @prefix new: <urn:new#> . : pin:formerly <{TEST}> ."
    store = under(moved + MODEL)
    for type in ":Employee", "new:Employee", "<urn:new#Employee>":
        query = f"SELECT ?t {{ ?x a {type}, ?t FILTER(?t = {type}) }}"
        assert column(store, query, known_at=1) == [TEST + "Employee"]
    assert len(list(store.snapshot("new:Employee", known_at=1))) == 1


def test_log_and_schema_diff_show_where_and_how_the_model_changed(under):
    second = MODEL.replace('"1.0"', '"2.0" ; owl:versionIRI <urn:v2>') + SUBCLASS
    for model in MODEL, second, second, second + ':Firm rdfs:seeAlso "words" .', second:
        store = under(model)
        store.pin_object(someone("Firm", f"f{len(list(store.log()))}"))
    log = list(store.log())
    assert [commit.commit for commit in log if commit.changes_model] == [3, 5, 6]
    assert [str(commit.ontology_versions[0]) for commit in log[1:3]] == ["1.0", "2.0 urn:v2"]
    assert list(store.log(2)) == log[2:]
    # A source is stored once, and a commit that keeps the model says nothing of it.
    assert [commit.mark_count for commit in log] == [2, 0, 2, 0, 2, 1]

    def changes(*commits):
        return [change.message for change in store.schema_diff(*commits)]

    assert changes(1, 2) == changes(3) == []
    assert changes(2, 3) == ["its ancestors have changed", "its version was 1.0 and is 2.0 urn:v2"]
    assert changes(4, 5) == ["the files differ, but in nothing that a record is checked against"]
    store.revert(5)
    assert column(store, LABEL, known_at=5) == ["a person"]


def test_reverting_a_migration_leaves_the_model_that_was_in_force_before_it(under):
    under(MODEL + SUBCLASS).pin_object(someone("Firm", "acme"))
    store = under(retyped(MODEL) + SUBCLASS)
    reverting = store.revert(store.migrate().commit).commit
    for known_at in None, reverting:
        assert column(store, POSITIVE, known_at=known_at) == ["0"]
        assert column(store, EMPLOYEES, known_at=known_at) == ["2"]


def test_a_reference_names_what_it_named_then(under):
    store = under(MODEL)
    store.pin_object(someone("Firm", "acme"))
    jobs = [
        {"type": "Job", "id": "j", "roles": {"worker": w, "firm": "acme"}} for w in ("ann", "bo")
    ]
    first = store.pin_object(jobs[0])
    store.pin_object(jobs[1])
    assert store.history("Job/j", known_at=first.commit) == [first]

    matched = store.sync("crm", [someone("Person", "c1", grade="1")], match="grade").commit
    for home in "Person/bo", None:
        store.match("crm", "c1", home, none=home is None)
        for reference in "crm:c1", "Person/crm:c1":
            assert store.get(reference, known_at=matched).object_id == "ann"


def test_a_source_that_was_edited_in_the_store_gives_no_answer(under):
    store = under(MODEL + SUBCLASS)
    for marks in store._backend.ledger._marks.values():
        marks[:] = [m._replace(value=m.value[:-9]) if "source" in m.topic else m for m in marks]
    with pytest.raises(ontopin.BackendError, match="verify"):
        store.sparql(LABEL, known_at=1)


EDITS = [
    lambda model: model + SUBCLASS,
    lambda model: model.replace("a person", "a human"),
    lambda model: model + ":knows a owl:SymmetricProperty .",
    lambda model: (
        model + ":worksFor a gufo:MaterialRelationshipType ; gufo:isDerivedFrom :Job ;"
        " rdfs:domain :Person ; rdfs:range :Firm ."
    ),
    lambda model: model + ":S sh:targetClass :Firm ; sh:not [ sh:class :Firm ] .",
    lambda model: model + ":grade a owl:InverseFunctionalProperty .",
    lambda model: renamed(model, ":Job", ":Post") if ":worksFor" in model else model,
    lambda model: renamed(model, ":worker", ":hand"),
    retyped,
]
QUERIES = [
    "SELECT * { ?s ?p ?o }",
    "SELECT * { GRAPH pin:model { ?s ?p ?o } FILTER(isIRI(?s) && !isBlank(?o)) }",
]


def answers(store, **known):
    """What every verb that reads says."""
    at = {"valid_at": "2025-06-01", **known}
    turtle = io.BytesIO()
    store.write_snapshot(turtle, "turtle", **at)
    found = [sorted(map(repr, store.sparql(query, **at).rows)) for query in QUERIES]
    found += [
        sorted(map(repr, store.sparql("SELECT * { ?x a :Employee }", all_time=True, **known).rows)),
        list(store.snapshot("Employee", all_time=True, **known)),
        list(store.validate(**known)),
        store.conflicts(**at),
        turtle.getvalue(),
    ]
    for element in store.snapshot(**at):
        name = element.ontology_iri
        found += store.get(name, **at), store.history(name, **known), store.blame(name, **at)
    return found


def write_something(store, rng):
    def row(id):
        grade = rng.randrange(3)
        is_text = "string" in str(store.catalog.properties[TEST + "grade"].ranges)
        type = rng.choice(["Person", "Employee", "Contractor"])
        return someone(type, id, grade=str(grade) if is_text else grade, knows="p0")

    since = f"202{rng.randrange(6)}-01-01"
    for feed in rng.sample(["hr", "crm"], rng.randrange(1, 3)):
        store.sync(feed, [row(f"p{n}") for n in range(1, rng.randrange(2, 4))], max_ended=9)
    who = f"p{rng.randrange(1, 5)}"
    job = {"type": "Job", "roles": {"worker": who, "firm": "acme"}}
    pinned = store.pin_graph([row(who) | {"valid_from": since}, job | {"valid_from": since}])
    if pinned.commit and rng.random() < 0.3:
        store.revert(pinned.commit)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_every_answer_can_be_had_again(new_backend, tmp_path, seed):
    under, rng, model = Files(new_backend(), tmp_path), random.Random(seed), MODEL
    with under.opened:
        under(model).pin_graph([someone("Person", "p0"), someone("Firm", "acme")])
        under(model).prefer("hr", "crm")
        recorded = {2: answers(under(model))}
        for edits in batches(rng.sample(EDITS, len(EDITS)), 3):
            for edit in edits:
                model = edit(model)
            store = under(model)
            last = max(recorded)
            assert answers(store, known_at=last) == recorded[last]
            under.clock.advance(days=1)
            if retyped in edits or rng.random() < 0.5:
                store.migrate()
            write_something(store, rng)
            recorded[list(store.log())[-1].commit] = answers(store)

        store.export_bundle(tmp_path / "bundle.jsonl")
        with ontopin.PinStore(catalog_from(""), clock=under.clock) as restored:
            restored.import_bundle(tmp_path / "bundle.jsonl")
            assert answers(restored) == recorded[max(recorded)]
            for commit, expected in recorded.items():
                assert answers(store, known_at=commit) == expected
                assert answers(restored, known_at=commit) == expected


@pytest.mark.parametrize("format", [1, 2])
def test_a_commit_of_an_earlier_release_has_its_catalog_but_no_triples(format, tmp_path, caplog):
    with frozen_store(tmp_path, format, "bundle") as frozen:
        model = (ROOT / "tests" / f"format-{format}" / "library.ttl").read_text()
        model += (
            ":Person rdfs:subClassOf :Agent . :Agent a gufo:Category ; owl:equivalentClass :A ."
        )
        (file := tmp_path / "today.ttl").write_text(PREFIXES + model)
        catalog = ontopin.load_catalog(file, namespace="urn:library")
        with ontopin.PinStore(catalog, backend=frozen._backend) as store:
            store.migrate()
            assert column(store, "SELECT * { ?x a :Agent }", known_at=3) == []
            assert ("goes without some of those on" in caplog.text) == (format == 1)
            assert column(store, "SELECT * { ?x a :Agent }", known_at=3, model="today")
            for graph in "?g { ?x :name ?n }", "?g { ?x ?p ?n } ?g a prov:Entity":
                assert "Dana" in column(store, f"SELECT ?n {{ GRAPH {graph} }}", known_at=3)
            for rest in "{ GRAPH pin:model {?s ?p ?o} }", "{ GRAPH ?g {?s ?p ?o} }":
                with pytest.raises(ontopin.InputError, match="--model today"):
                    store.sparql(f"ASK {rest}", known_at=3)
            with pytest.raises(ontopin.InputError, match="--model today"):
                store.sparql("ASK FROM pin:model { ?s ?p ?o }", known_at=3)


def test_a_project_with_no_model_files_restores_a_bundle_and_answers(
    under, cli, tmp_path, monkeypatch, outside_database
):
    store = under(
        MODEL.replace("1.0", "1.1") + SUBCLASS + ":S sh:targetClass :Contractor ; sh:in () ."
    )
    store.migrate()
    store.export_bundle(tmp_path / "bundle.jsonl")
    (tmp_path / "ontopin.toml").write_text(f'namespace = "{NAMESPACE}"')
    monkeypatch.chdir(tmp_path)
    cli("import", "bundle.jsonl")

    for options, count in ((), "2"), (("--known-at", 1), "1"):
        printed = cli("sparql", EMPLOYEES, *options)
        assert (printed.stdout.split(), printed.stderr) == (["n", count], "")
    assert cli("sparql", EMPLOYEES, "--known-at", 1, "--model", "today").stdout.split()[1] == "2"
    assert cli.json("get", "Contractor/bo")["object_id"] == "bo"
    assert "person/bo" in cli("validate", status=1).stdout
    cli("validate", "--known-at", 1)
    assert "new model 1.1" in cli("log", "--after", 1).stdout
    assert "its version was 1.0 and is 1.1" in cli("schema", "diff", 1, 2).stdout
    (tmp_path / "di.jsonl").write_text('{"type": "Person", "id": "di"}')
    for write in ("pin", "di.jsonl"), ("retract", "Person/cy"), ("migrate", "--back"):
        result = cli(*write, status=None)
        assert "ontology folder" in result.stderr, write


def test_http_a_remote_store_and_the_explorer_use_the_same_models(under, serve):
    web = serve(
        under(MODEL + SUBCLASS + ":Robot a gufo:Kind . :S sh:targetClass :Firm ; sh:in () .")
    )
    under(MODEL).pin_object(someone("Firm", "acme"))
    bo = hash_of(f"{NAMESPACE}:Person/person/bo")
    for asked, is_today in ({}, 1), ({"known_at": 2}, 0), ({"known_at": 2, "model": "today"}, 1):

        def get(path, asked=asked, **more):
            return web.get(path, params=asked | more).raise_for_status()

        count = get("/sparql", query=EMPLOYEES).json()["results"]["bindings"][0]["n"]["value"]
        assert count == str(1 + is_today)
        page = get("/pins", type="Employee", limit=1)
        rest = web.get(page.links["next"]["url"]).json() if page.links else []
        assert len(rest) == len(get("/validate").json()) == is_today
        with remote(web) as store:
            assert len(list(store.snapshot("Employee", **asked))) == 1 + is_today
        assert ("Robot" in get("/catalog").text) == is_today
        assert ("Robot" in get("/explore/model").text) == is_today
        assert (bo in get("/explore/elements", type="Employee").text) == is_today
        assert ("acme" in get("/explore/violations").text) == is_today
        listed = get("/explore/sparql", query="SELECT * { ?x a :Employee }").text
        assert (bo in listed) == is_today
        assert ('id="other-model"' in listed) == bool(asked)
        assert ">1.0<" in get("/explore/commits/2").text
    for path in "/", "/pins", "/sparql?query=ASK{}&":
        assert web.get(f"{path}{'' if '?' in path else '?'}model=tomorrow").status_code == 400
