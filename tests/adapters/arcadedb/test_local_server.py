"""A project's own server, while its files are copied, replaced and deleted."""

import shutil

import httpx
import psutil
import pytest

import ontopin
from ontopin.adapters.arcadedb import server as local
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.project.project import Project
from support import ontopin_process, organization, person, staff_catalog
from support.waiting import wait_until

pytestmark = pytest.mark.slow


def servers_of(project):
    processes = psutil.process_iter(["name", "cmdline"])
    return [
        each
        for each in processes
        if each.info["name"] == "java" and str(project) in " ".join(each.info["cmdline"] or [])
    ]


def ids(store):
    return {element.object_id for element in store.snapshot()}


def replace_with(backup, folder):
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)


def test_an_open_store_follows_the_files_that_are_the_projects_now(staff_folder, monkeypatch):
    """One story, because each start of a server takes seconds."""
    monkeypatch.chdir(staff_folder.parent)
    server, backup = Project(staff_folder).local_server(), staff_folder.with_name("backup")
    with ontopin.open(staff_folder, agent="first") as store:
        store.pin_object(person("kept"))
        store.export_bundle("kept.bundle")
        server.stop()
        shutil.copytree(staff_folder, backup)
        store.pin_graph([person("discarded"), organization("discarded")])

        # With its supervisor gone, only the store can notice.
        supervisor = server.process().parent()
        supervisor.kill()
        replace_with(backup, staff_folder)
        assert ids(store) == {"kept"}
        store.pin_object(organization("new"))
        assert len(servers_of(staff_folder)) == 1
        server.stop()
        assert ids(store) == {"kept", "new"}
        assert store.verify().ok

        # A backup is copied over the running database, which mixes the two.
        shutil.copytree(backup, staff_folder, dirs_exist_ok=True)
        with pytest.raises(ontopin.BackendError, match="holds files of both"):
            store.pin_object(person("mixed"))

        # The ledger alone is deleted, and a bundle restored by another store.
        shutil.rmtree(staff_folder / ".ontopin" / "arcadedb" / "databases" / "ontopin")
        with ontopin.open(staff_folder) as other:
            assert other.import_bundle("kept.bundle").mode == "restore"
        store.pin_object(organization("newer"), agent="second")
        assert [commit.provenance.agent for commit in store.log()] == ["first", "second"]
        assert ids(store) == {"kept", "newer"}
        assert store.verify().ok

        # The whole project is deleted. Its server ends, and nothing is written in its place.
        shutil.rmtree(staff_folder)
        wait_until(lambda: not servers_of(staff_folder))
        with pytest.raises(ontopin.BackendError, match="moved or deleted"):
            store.pin_object(person("homeless"))
        assert not staff_folder.exists()


def test_a_commit_is_not_acknowledged_if_the_ledger_is_deleted_as_it_lands(
    staff_folder, monkeypatch
):
    ledger = staff_folder / ".ontopin" / "arcadedb"
    with ontopin.open(staff_folder) as store:
        store.log()
        http = store._backend.client._connect().http
        post = http.post

        def post_then_delete(url, content, timeout):
            response = post(url, content=content, timeout=timeout)
            if b"CREATE (:ProvenanceVertex" in content:
                shutil.rmtree(ledger)
            return response

        monkeypatch.setattr(http, "post", post_then_delete)
        with pytest.raises(ontopin.BackendError, match="or the store was replaced"):
            store.pin_graph([person()])
        assert ids(store) == set()
        assert store.pin_graph([person()]).created == 1
        assert ids(store) == {"dana"}
        assert store.verify().ok


def test_a_write_goes_on_if_the_server_dies_before_it_stores_the_commit(staff_folder, monkeypatch):
    with ontopin.open(staff_folder) as store:
        store.pin_object(person("lee"))
        http = store._backend.client._connect().http
        post = http.post

        def die_over_the_commit(url, content, timeout):
            if b"CREATE (:ProvenanceVertex" not in content:
                return post(url, content=content, timeout=timeout)
            Project(staff_folder).local_server().process().kill()
            wait_until(lambda: not servers_of(staff_folder))
            raise httpx.ReadError("connection reset")

        monkeypatch.setattr(http, "post", die_over_the_commit)
        assert store.pin_graph([person()]).commit == 2
        assert ids(store) == {"lee", "dana"}
        assert store.verify().ok


def test_a_seal_does_not_survive_being_overwritten_by_its_own_copy(staff_folder):
    server = Project(staff_folder).local_server()
    endpoint = server.reach()
    (seal,) = staff_folder.rglob("server.seal")
    assert server.is_current(endpoint)
    shutil.copy2(shutil.copy2(seal, staff_folder), seal)
    assert not server.is_current(endpoint)
    wait_until(lambda: not servers_of(staff_folder))


def test_a_server_is_stopped_in_order_with_no_signal(tmp_path, monkeypatch):
    """On Windows a signal is a kill, which leaves the write-ahead log."""
    monkeypatch.setattr(psutil.Process, "terminate", psutil.Process.kill)
    server = local.LocalServer(tmp_path, idle_seconds=600, memory="256m")
    try:
        with ontopin.PinStore(staff_catalog(), backend=ArcadeBackend(server)) as store:
            store.pin_object(person())
            assert any(tmp_path.rglob("*.wal"))
    finally:
        server.stop()
    assert not any(tmp_path.rglob("*.wal"))


def test_a_path_with_an_accent_works_in_the_c_locale(staff_folder, monkeypatch):
    folder = shutil.copytree(staff_folder, staff_folder.with_name("équipe"))
    monkeypatch.setenv("LC_ALL", "C")
    try:
        started = ontopin_process("db", "start", "--project", folder)
        assert started.returncode == 0, started.stderr
        assert (folder / ".ontopin/arcadedb/databases/ontopin/schema.json").exists()
    finally:
        assert Project(folder).local_server().stop()


def test_a_heap_that_runs_out_names_its_setting(staff_folder, monkeypatch):
    monkeypatch.setenv("ONTOPIN_DB_MEMORY", "48m")
    heavy = [person(number, "x" * 3_000_000) for number in range(5)]
    with ontopin.open(staff_folder) as store:
        with pytest.raises(ontopin.BackendError, match="ONTOPIN_DB_MEMORY to more than 48m"):
            store.pin_graph(heavy)
        assert ids(store) == set()


def test_without_the_wheel_the_error_says_what_else_works(staff_folder, cli, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _name: None)
    with pytest.raises(ontopin.BackendError, match="set ARCADEDB_URL, or PIN_BACKEND=memory"):
        local.LocalServer(staff_folder / ".ontopin", 1, "1g").reach()
