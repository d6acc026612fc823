"""A server that somebody else runs: its names, rights and limits, and databases that change."""

import json
from contextlib import closing
from dataclasses import replace
from itertools import count

import httpx
import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from support import NAMESPACE, catalog_from, employment, organization, person, staff_catalog

NUMBERS = count()
READ_AND_WRITE = ["createRecord", "readRecord", "updateRecord", "deleteRecord"]


class Administrator:
    def __init__(self, endpoint, folder):
        self._endpoint = endpoint
        self._folder = folder
        self.http = httpx.Client(
            base_url=f"{endpoint.url}/api/v1", auth=("root", endpoint.password()), trust_env=False
        )

    def run(self, command):
        self.http.post("/server", json={"command": command}).raise_for_status()

    def databases(self):
        return set(self.http.get("/databases").json()["result"])

    def set_group(self, name, *, limit=-1, access=("updateSchema",), records=READ_AND_WRITE):
        group = {
            "database": self._endpoint.database,
            "name": name,
            "resultSetLimit": limit,
            "readTimeout": -1,
            "access": access,
            "types": {"*": {"access": records}},
        }
        self.http.post("/server/groups", json=group).raise_for_status()

    def new_user(self, **group):
        """Its endpoint. It is alone in a group of its own name."""
        name = f"user{next(NUMBERS)}"
        self.set_group(name, **group)
        databases = {self._endpoint.database: [name]}
        user = {"name": name, "password": "long-enough", "databases": databases}
        self.run(f"create user {json.dumps(user)}")
        (self._folder / "password").write_text("long-enough")
        return replace(self._endpoint, user=name, password_file=self._folder / "password")


@pytest.fixture
def administrator(outside_database, tmp_path):
    made = Administrator(outside_database, tmp_path)
    with closing(made.http):
        yield made


def store_at(endpoint, **options):
    return ontopin.PinStore(staff_catalog(), backend=ArcadeBackend(endpoint), **options)


@pytest.mark.parametrize("limit", [1, 50, 120])
def test_a_result_that_the_server_cuts_is_refused(outside_database, administrator, limit):
    with store_at(outside_database) as store:
        store.pin_graph(map(person, range(300)))
    with store_at(administrator.new_user(limit=limit)) as store:
        for read in lambda: list(store.snapshot()), lambda: store.changes(1), store.verify:
            with pytest.raises(ontopin.BackendError, match=f"at {limit} rows.*resultSetLimit"):
                read()
    with store_at(outside_database) as store:
        assert len(list(store.snapshot())) == 300, "another user's limit is not ours"


def test_a_limit_that_is_set_while_a_store_is_open_is_noticed(administrator):
    user = administrator.new_user()
    with store_at(user) as store:
        store.pin_graph(map(person, range(30)))
        assert len(store.changes(1)) == 30
        administrator.set_group(user.user, limit=10)
        with pytest.raises(ontopin.BackendError, match="at 10 rows"):
            list(store.snapshot())


def test_a_limit_that_is_not_reached_changes_nothing(administrator):
    with store_at(administrator.new_user(limit=200)) as store:
        store.pin_graph(map(person, range(150)), batch_size=50)
        assert len(list(store.snapshot())) == 150
        assert [commit.commit for commit in store.log(after=1, limit=1)] == [2]
        assert store.verify().ok


def test_no_read_makes_a_database_or_passes_without_one(project, administrator, cli, monkeypatch):
    monkeypatch.setenv("ARCADEDB_DATABASE", "mistyped")
    (project / "people.jsonl").write_text(json.dumps(person()))
    for command in (
        "verify",
        "log",
        "snapshot",
        "get Person/dana",
        "sparql corrections",
        "schema diff",
        "export out.bundle",
        "db rebuild",
        "retract Person/dana",
        "pin people.jsonl --dry-run",
    ):
        said = cli(*command.split(), status=3).stderr
        assert "no store in a database named mistyped" in said, command
        assert "ontopin db start" in said
    assert "mistyped" not in administrator.databases()


def test_a_read_adds_no_types_to_somebody_elses_database(outside_database, administrator):
    administrator.run("create database theirs")
    with store_at(replace(outside_database, database="theirs")) as store:
        with pytest.raises(ontopin.BackendError, match="no store in a database named theirs"):
            store.verify()
        assert store._backend.client.query("SELECT FROM schema:types") == []


def test_db_start_makes_a_store_on_purpose(project, cli, monkeypatch):
    monkeypatch.setenv("ARCADEDB_DATABASE", "deliberate")
    cli("db", "start")
    assert cli.json("verify")["head"] == 0


def test_an_open_store_notices_that_a_backup_took_its_databases_place(
    outside_database, administrator, tmp_path
):
    endpoint = replace(outside_database, database="restored")
    with store_at(endpoint, agent="first") as store:
        store.pin_object(person())
        store.export_bundle(tmp_path / "backup")
        store.pin_object(organization(), agent="discarded")

        administrator.run("drop database restored")
        with pytest.raises(ontopin.BackendError, match="no store"):
            store.get("Person/dana")
        with store_at(endpoint) as other:
            other.import_bundle(tmp_path / "backup")
        assert store.pin_object(organization("initech"), agent="last").provenance.agent == "last"
        assert [commit.provenance.agent for commit in store.log()] == ["first", "last"]
        assert store.verify().ok


def test_a_missing_right_is_not_called_a_wrong_password(administrator):
    user = administrator.new_user(access=())
    catalog = catalog_from(":NeverSeen a gufo:Kind .")
    for endpoint in user, replace(user, database="forbidden"):
        with (
            ontopin.PinStore(catalog, backend=ArcadeBackend(endpoint)) as store,
            pytest.raises(ontopin.BackendError, match="lacks a right") as raised,
        ):
            store.pin_object({"type": "NeverSeen", "id": "x"})
        assert raised.value.code == "missing-right"
        assert "password" not in str(raised.value)


def test_a_reader_needs_only_to_read_records(project, administrator, cli, monkeypatch):
    with ontopin.open(project) as store:
        store.pin_graph([person(), organization(), employment()])
    reader = administrator.new_user(access=(), records=["readRecord"])
    monkeypatch.setenv("ARCADEDB_USER", reader.user)
    monkeypatch.setenv("ARCADEDB_PASSWORD_FILE", str(reader.password_file))
    for command in "get Person/dana", "log", "snapshot", "validate", "verify", "export out.bundle":
        cli(*command.split())
    cli("sparql", "ASK { ?s ?p ?o }")
    assert cli.json("db", "status")["running"]
    assert "lacks a right" in cli("retract", "Person/dana", "--no-strict", status=3).stderr


def use_every_right(endpoint, type_name):
    catalog = catalog_from(f":{type_name} a gufo:Kind .")
    with ontopin.PinStore(catalog, backend=ArcadeBackend(endpoint)) as store:
        store.pin_graph({"type": type_name, "id": name} for name in "ab")
        store.retract(f"{type_name}/a")
        store.erase(f"{type_name}/b", reason="asked")
        store.rebuild()
        return store.verify()


def test_a_writer_needs_the_rights_to_records_and_the_schema_and_no_more(administrator):
    assert use_every_right(administrator.new_user(), "Granted").ok


@pytest.mark.parametrize("lacking", READ_AND_WRITE)
def test_a_writer_needs_each_right_to_records(administrator, lacking):
    user = administrator.new_user(records=[right for right in READ_AND_WRITE if right != lacking])
    with pytest.raises(ontopin.BackendError, match="lacks a right"):
        use_every_right(user, "Granted")


def test_another_namespaces_store_is_neither_read_nor_rebuilt(project, cli):
    with ontopin.open(project) as store:
        store.pin_object(person())
    config = project / "ontopin.toml"
    config.write_text(config.read_text().replace(NAMESPACE, "urn:other"))
    for command in "snapshot", "log", "verify", "db rebuild", "export out", "sparql corrections":
        result = cli(*command.split(), status=None)
        assert result.exit_code != 0, command
        assert f"the store's namespace is {NAMESPACE}" in result.stderr
