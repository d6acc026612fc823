"""`verify` and `db rebuild`, against a real ArcadeDB that is tampered with in plain SQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.inspection import ArcadeInspector
from support import catalog_from, employment, organization, person, report, staff_catalog
from support.runs import rival

DANA = "urn:test:Person/person/dana"
LEE = "urn:test:Person/person/lee"
GLOBEX = "urn:test:Organization/organization/globex"
REPORT = "urn:test:Report/report/r1"
GONE = "urn:test:Person/person/gone"
FORGED = "urn:test:Person/person/forged"


def fill(store):
    """Six commits. Returns the IRI of the employment."""
    store.pin_graph([person(), person("lee", "Lee"), person("gone", "Gone"), organization()])
    store.pin_graph([employment(salary="10.5", id="job"), report() | {"derived_from": [LEE]}])
    store.pin_object(person(name="Dana B", valid_from="2020-01-01"))
    store.pin_object(person(name="Dana C", valid_from="2022-01-01"))
    store.retract("Person/gone")
    store.end("Person/lee", "2024-01-01")
    return store.get("Employment/job").ontology_iri


class Vandal:
    def __init__(self, store, is_filled=False):
        self.store = store
        self.client = store._backend.client
        self.job = None if is_filled else fill(store)
        self._result = None

    def sql(self, text, **parameters):
        self.client.command("sqlscript", text, parameters)

    def rows(self, type_name, where):
        found = self.client.query(f"SELECT FROM {type_name} WHERE {where}")
        assert found
        return [{k: v for k, v in row.items() if not k.startswith("@")} for row in found]

    def insert(self, type_name, row):
        self.sql(f"INSERT INTO {type_name} CONTENT :row", row=row)

    def edit(self, type_name, where, **changes):
        """Ledger properties are read-only, but a row can be deleted and put back otherwise."""
        (row,) = self.rows(type_name, where)
        self.sql(f"DELETE FROM {type_name} WHERE {where}")
        self.insert(type_name, {k: v for k, v in (row | changes).items() if v is not None})

    def edit_entry(self, iri, version=1, /, **changes):
        self.edit("PinLedgerEntry", f"ontology_iri = '{iri}' AND version = {version}", **changes)

    def link(self, edge, source, target, fields):
        vertex = "(SELECT FROM OntologyElement WHERE ontology_iri = '{}')".format
        self.sql(f"CREATE EDGE {edge} FROM {vertex(source)} TO {vertex(target)} SET {fields}")

    @contextmanager
    def untyped(self, name, sql_type):
        self.sql(f"DROP PROPERTY PinLedgerEntry.{name}")
        try:
            yield
        finally:
            self.sql("DELETE FROM PinLedgerEntry")
            self.sql(f"CREATE PROPERTY PinLedgerEntry.{name} {sql_type} (READONLY true)")

    def found(self, check, commit, element):
        self._result = self._result or self.store.verify()
        return messages(self._result, check, commit, element)


def messages(result, *wanted):
    """Those of one check on one commit and element, of which there must be some."""
    found = [p.message for p in result.problems if (p.check, p.commit, p.element) == wanted]
    assert found, result.problems
    assert not result.ok
    return " | ".join(found)


@pytest.fixture
def vandal(arcade_store):
    return Vandal(arcade_store)


def test_untouched_store_verifies_to_its_head_hash(store):
    fill(store)
    result = store.verify()
    assert result.problems == ()
    assert (result.ok, result.head, result.entries, result.elements) == (True, 6, 10, 6)
    assert result.head_hash == list(store.log())[-1].commit_hash


def test_empty_store_verifies(store):
    result = store.verify()
    assert (result.ok, result.head, result.head_hash) == (True, 0, None)


def test_damage_is_found_while_a_writer_never_rests(vandal, monkeypatch):
    vandal.sql(f"DELETE FROM OntologyElement WHERE ontology_iri = '{REPORT}'")
    monkeypatch.setattr(ArcadeInspector, "pause", lambda _: vandal.store.catch_up())
    assert "has no live vertex" in vandal.found("vertex", 2, REPORT)


ENTRY_EDITS = [
    ({"canonical_payload": '{"name":"Initech"}'}, "payload"),
    ({"valid_from": 5}, "valid time"),
    ({"valid_to": 5}, "valid time"),
    ({"types": ["https://example.org/staff#Employer"]}, "types"),
    ({"operation": "end"}, "operation"),
    ({"object_type": "person"}, "object_type"),
    ({"recorded_at": 5}, "recorded_at"),
    ({"superseded_at": 5}, "superseded_at"),
    ({"derived_from": ["urn:elsewhere"]}, "derived_from"),
    ({"origin": "{}"}, "origin"),
    ({"rule_version": 2}, "rule 2"),
    ({"canonical_payload": None}, "payload is missing"),
    ({"canonical_payload": "{"}, "payload"),
    ({"roles": "[{"}, "roles is missing or damaged"),
    ({"types": [1, None]}, "types is missing or damaged"),
    ({"version": None}, "version is missing"),
    ({"identity_hash": None}, "identity_hash"),
    ({"valid_from": 2**62}, "calendar"),
    ({"valid_from": 9, "valid_to": 1}, "empty"),
]


@contextmanager
def shared_vandal(databases):
    endpoint = databases.take()
    with ontopin.PinStore(staff_catalog(), backend=ArcadeBackend(endpoint)) as store:
        yield Vandal(store)
    databases.give_back(endpoint)


@pytest.fixture(scope="module")
def edited_entries(databases):
    """From commit 7 on, each commit has two entries, and one of the edits."""
    with shared_vandal(databases) as vandal:
        for n in range(len(ENTRY_EDITS)):
            vandal.store.pin_graph([organization(f"edited{n}"), organization(f"bystander{n}")])
        for n, (changes, _) in enumerate(ENTRY_EDITS):
            vandal.edit_entry(GLOBEX.replace("globex", f"edited{n}"), **changes)
        return vandal.store.verify()


@pytest.mark.parametrize("n", range(len(ENTRY_EDITS)), ids=[",".join(e) for e, _ in ENTRY_EDITS])
def test_edited_entry_is_named_with_its_commit(edited_entries, n):
    said = messages(edited_entries, "entry", 7 + n, GLOBEX.replace("globex", f"edited{n}"))
    assert ENTRY_EDITS[n][1] in said


def test_entries_beside_an_edited_one_are_not_blamed(edited_entries):
    assert [p for p in edited_entries.problems if "bystander" in (p.element or "")] == []


def test_edited_roles_are_named(vandal):
    (row,) = vandal.rows("PinLedgerEntry", "kind = 'relator'")
    vandal.edit_entry(vandal.job, roles=row["roles"].replace("dana", "lee"))
    assert "roles" in vandal.found("entry", 2, vandal.job)


def test_derivation_from_another_version_is_named(vandal):
    (row,) = vandal.rows("PinLedgerEntry", "object_type = 'report'")
    vandal.edit_entry(REPORT, derived_from=[row["derived_from"][0][:-1] + "2"])
    assert "derived_from" in vandal.found("entry", 2, REPORT)


def test_value_of_another_type_is_named(vandal):
    with vandal.untyped("types", "LIST"):
        vandal.edit_entry(GLOBEX, types=7)
        assert "types is missing or damaged" in vandal.found("entry", 1, GLOBEX)


def test_cleared_superseded_at_is_named(vandal):
    vandal.sql("UPDATE PinLedgerEntry SET superseded_at = null")
    assert "superseded_at of version 2" in vandal.found("entry", 3, DANA)


@pytest.mark.parametrize(
    ("changes", "said"),
    [({"agent": "mallory"}, "agent"), ({"recorded_at": 7}, "time"), ({"sources": "["}, "damaged")],
    ids=["agent", "time", "sources"],
)
def test_edited_commit_is_named_with_its_element(vandal, changes, said):
    vandal.edit("ProvenanceVertex", "commit_number = 6", **changes)
    assert said in vandal.found("commit", 6, LEE)


def test_commit_that_was_sealed_again_breaks_the_link_after_it(vandal):
    (commit,) = vandal.store.log(2, limit=1)
    stamp = commit.provenance.model_copy(update={"agent": "mallory"})
    forged = commit.model_copy(update={"provenance": stamp}).sealed()
    vandal.edit(
        "ProvenanceVertex", "commit_number = 3", agent="mallory", commit_hash=forged.commit_hash
    )
    assert "does not follow from commit 3" in vandal.found("commit", 4, DANA)


def test_deleted_entry_in_mid_history_is_named(vandal):
    vandal.sql("DELETE FROM PinLedgerEntry WHERE commit_number = 3")
    assert "recorded 1 entries and has 0" in vandal.found("commit", 3, None)
    assert "version 2 is missing" in vandal.found("entry", 4, DANA)


def test_deleted_only_entry_is_named_by_its_vertex(vandal):
    vandal.sql(f"DELETE FROM PinLedgerEntry WHERE ontology_iri = '{GLOBEX}'")
    assert "recorded 4 entries and has 3" in vandal.found("commit", 1, None)
    assert "no entry in the ledger" in vandal.found("vertex", 1, GLOBEX)


@pytest.mark.parametrize(("commit", "said"), [(1, "inserted"), (99, "the chain lacks")])
def test_inserted_entry_with_true_hashes_is_named(vandal, new_database, clock, commit, said):
    forger = ontopin.PinStore(staff_catalog(), backend=ArcadeBackend(new_database()), clock=clock)
    with forger:
        forger.pin_object(person("forged"))
        (row,) = forger._backend.client.query("SELECT FROM PinLedgerEntry")
    row = {name: value for name, value in row.items() if not name.startswith("@")}
    vandal.insert("PinLedgerEntry", row | {"commit_number": commit})
    assert said in vandal.found("entry", commit, FORGED)


def test_blank_rows_are_reported(vandal):
    for type_name in "PinLedgerEntry", "ProvenanceVertex", "Person":
        vandal.insert(type_name, {"state": "x"})
    for check in "entry", "commit", "vertex":
        assert "has no valid" in vandal.found(check, None, None)


def test_deleted_commit_is_named_with_its_element(vandal):
    vandal.sql("DELETE FROM ProvenanceVertex WHERE commit_number = 3")
    assert "missing" in vandal.found("commit", 3, None)
    assert "the chain lacks" in vandal.found("entry", 3, DANA)


def test_inserted_commit_is_named(vandal):
    (row,) = vandal.rows("ProvenanceVertex", "commit_number = 6")
    vandal.insert("ProvenanceVertex", row | {"commit_number": 7})
    vandal.sql("UPDATE PinRun SET published = 7")
    assert "does not follow" in vandal.found("commit", 7, None)


@pytest.mark.parametrize("document", ["{}", None])
def test_edited_catalog_is_named(vandal, document):
    vandal.edit("PinCatalog", "true", catalog_json=document)
    assert "missing or was edited" in vandal.found("catalog", 1, None)


def test_history_cut_short_is_caught_only_by_a_noted_head(vandal):
    noted = vandal.store.verify().head_hash
    vandal.sql(
        "DELETE FROM PinLedgerEntry WHERE commit_number = 6;"
        "DELETE FROM ProvenanceVertex WHERE commit_number = 6;"
        f"UPDATE PinLedgerEntry SET superseded_at = null WHERE ontology_iri = '{LEE}'"
    )
    vandal.store.rebuild()
    assert vandal.store.verify().ok
    assert [problem.check for problem in vandal.store.verify(noted).problems] == ["head"]


def test_noted_head_passes_after_later_commits(memory_store):
    memory_store.pin_object(person())
    noted = memory_store.verify().head_hash
    memory_store.pin_object(organization())
    assert memory_store.verify(f" {noted.upper()}\n").ok


def test_head_that_is_no_hash_is_refused(memory_store):
    with pytest.raises(ontopin.InputError, match="not a commit hash"):
        memory_store.verify("abc123")


VERTEX_EDITS = [
    ("UPDATE Report SET title = 'Forged' WHERE {}", "in title"),
    ("UPDATE Report REMOVE title WHERE {}", "in title"),
    ("UPDATE Report SET is_approved = true WHERE {}", "in is_approved"),
    ("UPDATE Report SET valid_to = 5 WHERE {}", "in valid_to"),
    ("UPDATE Report SET canonical_payload = '[' WHERE {}", "in canonical_payload"),
    ("UPDATE Report SET score = 1.51, size = 4 WHERE {}", "in score, size"),
    ("UPDATE Report SET created = '2024-01-01 00:00:01' WHERE {}", "in created"),
    ("DELETE FROM Report WHERE {}", "no live vertex"),
    ("DELETE FROM WAS_GENERATED_BY WHERE @out.{}", "in WAS_GENERATED_BY"),
]


@pytest.fixture(scope="module")
def edited_vertices(databases):
    """What is found before a rebuild, and after."""
    with shared_vandal(databases) as vandal:
        vandal.store.pin_graph(report(f"r1-{n}") for n in range(len(VERTEX_EDITS)))
        for n, (sql, _) in enumerate(VERTEX_EDITS):
            vandal.sql(sql.format(f"object_id = 'r1-{n}'"))
        for iri in GONE, FORGED:
            vandal.insert("Person", {"ontology_iri": iri})
        before = vandal.store.verify()
        vandal.store.rebuild()
        return before, vandal.store.verify()


@pytest.mark.parametrize("n", range(len(VERTEX_EDITS)), ids=[said for _, said in VERTEX_EDITS])
def test_wrong_vertex_is_named(edited_vertices, n):
    assert VERTEX_EDITS[n][1] in messages(edited_vertices[0], "vertex", 7, f"{REPORT}-{n}")


def test_extra_vertex_is_named(edited_vertices):
    assert "at no time" in messages(edited_vertices[0], "vertex", 5, GONE)
    assert "no entry" in messages(edited_vertices[0], "vertex", None, FORGED)


def test_rebuild_mends_every_wrong_vertex(edited_vertices):
    before, after = edited_vertices
    assert (before.problem_count, after.problems) == (len(VERTEX_EDITS) + 2, ())


def test_vertex_of_another_database_type_is_named(vandal):
    (row,) = vandal.rows("Organization", "true")
    vandal.sql("DELETE FROM Organization")
    vandal.insert("Person", row)
    assert "@type" in vandal.found("vertex", 1, GLOBEX)


def test_missing_edge_is_named(vandal):
    vandal.sql("DELETE FROM RELATES_TO")
    assert vandal.found("edge", 2, REPORT) == f"its edge owner to {DANA} is missing"


@pytest.mark.parametrize("target", [LEE, DANA], ids=["new", "doubled"])
def test_extra_edge_is_named(vandal, target):
    vandal.link("BINDS_ROLE", vandal.job, target, "role_name = 'employee', ordinal = 0")
    said = vandal.found("edge", 2, vandal.job)
    assert said == f"its edge employee[0] to {target} is not in the ledger"


def test_renamed_edge_is_named_and_a_rebuild_mends_it(vandal):
    vandal.sql("UPDATE BINDS_ROLE SET role_name = 'boss' WHERE role_name = 'employer'")
    assert f"boss[0] to {GLOBEX} is not in the ledger" in vandal.found("edge", 2, vandal.job)
    vandal.store.rebuild()
    assert vandal.store.verify().problems == ()


def test_damaged_ledger_is_neither_rebuilt_from_nor_exported(vandal, tmp_path):
    vandal.edit_entry(GLOBEX, canonical_payload='{"name":"Initech"}')
    with pytest.raises(ontopin.InputError, match=f"commit 1: {GLOBEX}"):
        vandal.store.rebuild()
    assert vandal.rows("Organization", "name = 'Globex'")
    backup = tmp_path / "backup.jsonl"
    backup.write_text("the last good one")
    with pytest.raises(ontopin.InputError, match=f"commit 1: {GLOBEX}"):
        vandal.store.export_bundle(backup)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the last good one"]


def gauges(**datatypes):
    shapes = ", ".join(
        f"[ sh:path :{name} ; sh:datatype xsd:{t} ]" for name, t in datatypes.items()
    )
    return catalog_from(f"""
        :Gauge a owl:Class, gufo:Kind ; rdfs:subClassOf gufo:Object .
        :Shape a sh:NodeShape ; sh:targetClass :Gauge ; sh:property {shapes} .""")


def test_columns_written_under_other_catalogs_are_no_fault(new_database):
    one = "; sh:maxCount 1"
    values = {"a": "1.25", "b": "2020-01-02T03:04:05.5Z", "c": "2020-01-02", "d": 2**60, "e": "1e9"}
    first = {"a": "decimal", "b": "dateTime", "c": "date", "d": "integer", "e": "double"}
    catalogs = [
        gauges(**{name: f"{datatype} {one}" for name, datatype in first.items()}),
        gauges(**first),
        gauges(z="string"),
        gauges(a=f"string {one}", b=f"string {one}", z="string"),
    ]
    endpoint = new_database()
    stores = [ontopin.PinStore(c, backend=ArcadeBackend(endpoint)) for c in catalogs]
    for number, store in enumerate(stores[:2]):
        for id in f"kept{number}", f"ended{number}":
            store.pin_object({"type": "Gauge", "id": id, "properties": values})
    for number in 0, 1:
        stores[2].end(f"Gauge/ended{number}", "2030-01-01")
    assert [store.verify().problems for store in stores] == [()] * 4
    stores[3].rebuild()
    assert stores[3].verify().problems == ()
    for store in stores:
        store.close()


def test_text_that_looks_like_other_values_is_no_fault(new_database):
    texts = ["2020-01-02T03:04:05", "2020-01-02 03:04:05.5", "2020-01-02T03:04:05+02:00"]
    texts += ["2020-01-02T03:04:05Z", "2020-01-02", "#1:0", "007", "true", "[1]", ""]
    catalog = gauges(one="string ; sh:maxCount 1", many="string")
    with ontopin.PinStore(catalog, backend=ArcadeBackend(new_database())) as store:
        store.pin_graph(
            {"type": "Gauge", "id": str(n), "properties": {"one": text, "many": [text]}}
            for n, text in enumerate(texts)
        )
        assert store.verify().problems == ()


def test_writers_cause_no_false_alarm(store):
    fill(store)

    def write():
        for n in range(6):
            records = [person(name=f"Dana {n}"), person(f"p{n}"), employment(f"p{n}")]
            store.pin_graph([*records, report(size=n, owner=f"p{n}")])
            store.retract(f"Person/p{n}", strict=False)

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        results = [store.verify()]
        while not writing.done():
            results.append(store.verify())
        writing.result()
    assert [result.problems for result in results] == [()] * len(results)


@pytest.mark.parametrize("defer_graph", [False, True])
def test_a_write_waits_for_a_rebuild(store, monkeypatch, defer_graph):
    fill(store)
    change, records = store._backend.graph.change, [person("new"), report(owner="new")]
    with rival(lambda: store.pin_graph(records, defer_graph=defer_graph)) as start:
        monkeypatch.setattr(store._backend.graph, "change", lambda *a: (change(*a), start()))
        assert store.rebuild().model_dump() == {"vertices": 5, "commit": 6}
    result = store.verify()
    assert (result.problems, result.head, result.graph_lag) == ((), 7, int(defer_graph))


def test_a_commit_that_is_kept_from_readers_by_no_run_is_found(vandal):
    vandal.sql("UPDATE PinRun SET published = 5")
    assert "readers do not see it" in messages(vandal.store.verify(), "commit", 6, None)
    vandal.store.catch_up()
    assert (vandal.store.verify().problems, vandal.store.verify().head) == ((), 6)


def test_a_store_that_has_lost_its_row_of_published_commits_says_how_to_mend_that(vandal):
    vandal.sql("DELETE FROM PinRun; DELETE FROM PinLease")
    with pytest.raises(ontopin.BackendError, match="Run `ontopin db rebuild`"):
        vandal.store.log()
    vandal.store.rebuild()
    assert len(list(vandal.store.log())) == 6


def test_command_names_the_damage_and_exits_1_until_a_rebuild(project, cli):
    with ontopin.open(project) as store:
        vandal = Vandal(store)
        head = store.verify().head_hash
        assert f"Head hash: {head}" in cli("verify", "--head", head).stdout
        vandal.sql("UPDATE Organization SET name = 'Initech'")
    printed = cli("verify", status=1)
    assert f"commit 1: {GLOBEX}: its live vertex differs from version 1 in name" in printed.stdout
    assert "db rebuild" in printed.stderr
    (problem,) = cli.json("verify", status=1)["problems"]
    assert (problem["check"], problem["commit"], problem["element"]) == ("vertex", 1, GLOBEX)
    assert cli.json("db", "rebuild") == {"vertices": 5, "commit": 6}
    assert cli.json("verify")["ok"] is True
    cli("verify", "--head", "0" * 64, status=1)


@pytest.mark.parametrize(
    ("type_name", "where", "changes", "check", "said"),
    [
        ("PinLedgerMark", "topic = 'feed:hr'", {"mark_value": "dropped"}, "mark", "not those"),
        ("PinLedgerMark", "topic = 'feed:hr'", {"at_time": 5}, "mark", "not those"),
        ("PinLedgerMark", "topic = 'extract'", {"topic": None}, "mark", "damaged"),
        ("PinLedgerMark", "topic = 'extract'", {"commit_number": 9}, "mark", "4 marks and has 3"),
        ("ProvenanceVertex", "commit_number = 1", {"feed": "it"}, "commit", "sealed"),
        ("ProvenanceVertex", "commit_number = 1", {"finishes_run": False}, "commit", "sealed"),
    ],
)
def test_an_edited_mark_run_or_extract_is_found(
    arcade_store, type_name, where, changes, check, said
):
    arcade_store.sync("hr", [person()])
    Vandal(arcade_store, is_filled=True).edit(type_name, where, **changes)
    problems = arcade_store.verify().problems
    assert any((p.check, p.commit) == (check, 1) and said in p.message for p in problems), problems
