"""When `erase` returns, the text is in no file of the project and in no running process's reads."""

import pytest

import ontopin
from ontopin.adapters.arcadedb import probing, wiping
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from support import catalog_from, files_with, person, staff_catalog
from support.drinks import MODEL, row
from support.frozen import FORMAT_1_HEAD, frozen_project
from support.manual import run_page
from support.serving import DANA

SHORT, LONG = "SHORT-SECRET-7f3a", "LONG-SECRET-91c2"
MENTIONS = "PinLedgerEntry[mentionsbyitem]"
PAYLOADS = "SELECT ?payload { [] pin:payload ?payload }"


@pytest.mark.slow
def test_no_file_of_a_released_store_keeps_a_short_or_a_long_secret(tmp_path, cli, monkeypatch):
    with frozen_project(tmp_path / "library") as folder, ontopin.open(folder) as running:
        monkeypatch.chdir(folder)
        running._backend.client.command("sql", "CREATE INDEX ON Person (name) NOTUNIQUE")
        # A long value that gives way to a short one leaves its tail in the database's pages.
        running.pin_graph([person("new", f"{LONG} " * 12_000), person("brief", SHORT)])
        running.pin_object(person("new", "Clean"))
        script = tmp_path / "move.py"
        script.write_text("def migrate(r):\n    if r.get('id') == 'brief': r['id'] = 'moved'")
        running.revert(running.migrate(script).commit)
        assert SHORT in repr(running.sparql(PAYLOADS).rows)
        assert files_with(folder, SHORT)
        assert files_with(folder, LONG)

        with monkeypatch.context() as patch:
            patch.setattr(wiping, "wipe", interrupt)
            for reference in "Person/short", "Person/long", "Person/brief":
                cli("erase", reference, "--reason", "Leak", "--yes", status=130)
            cli("erase", "Person/new", "--version", 1, "--reason", "Leak", "--yes", status=130)
        assert "an erasure is not finished" in cli("verify", status=1).stdout
        # As if the server, too, had been killed, while it was making this index again.
        running._backend.client.command("sql", f"DROP INDEX `{MENTIONS}`")
        cli("erase", "Person/new", "--version", 1, "--reason", "Leak", "--yes")

        assert files_with(folder, SHORT, LONG) == []
        assert not any((folder / ".ontopin").glob("read-model/**/*.sst"))
        assert running.verify(FORMAT_1_HEAD).problems == ()
        assert MENTIONS in repr(running._backend.client.query("SELECT FROM schema:indexes"))
        assert "SECRET" not in repr(running.sparql(PAYLOADS, known_at=4).rows)
        assert running.get("Person/new").properties == {"name": "Clean"}
        running.export_bundle(folder / "bundle.jsonl")
        assert files_with(folder, SHORT, LONG) == []


def interrupt(*_):
    raise KeyboardInterrupt


def test_a_server_in_another_folder_drops_it_and_shows_the_erasure(new_database, serve, tmp_path):
    endpoint = new_database()
    with (
        ontopin.PinStore(staff_catalog(), backend=ArcadeBackend(endpoint)) as eraser,
        ontopin.PinStore(
            staff_catalog(), backend=ArcadeBackend(endpoint), cache_folder=tmp_path
        ) as served,
    ):
        client = serve(served)
        eraser.pin_object(person(name=SHORT))

        def pages():
            paths = f"/pins/{DANA}", f"/pins/{DANA}/history", f"/explore/elements/{DANA}"
            replies = [client.get(path, params={"known_at": 1}) for path in paths]
            query = "SELECT * { ?s ?p ?o }"
            replies.append(client.get("/sparql", params={"known_at": 1, "query": query}))
            return [reply.raise_for_status().text for reply in replies]

        assert all(SHORT in page for page in pages())
        before = set(tmp_path.rglob("*.sst"))
        eraser.erase("Person/dana", reason="Request <114>", agent="officer")

        for page in pages():
            assert SHORT not in page
            assert "officer" in page
            assert "114" in page
        assert before
        assert not before & set(tmp_path.rglob("*.sst"))
        assert "<114>" not in pages()[2]
        for path in "/", "/explore/elements", f"/explore/elements/{DANA}":
            assert SHORT not in client.get(path, follow_redirects=True).raise_for_status().text
        assert "erase" not in repr(client.get("/openapi.json").json()["paths"].keys())


def test_a_refused_erasure_leaves_nothing_for_verify_to_find(new_database, tmp_path):
    backend = ArcadeBackend(new_database(), state_folder=tmp_path)
    old, new = (
        ontopin.PinStore(catalog_from(model), backend=backend)
        for model in (MODEL, MODEL + ":Cup a gufo:Kind .")
    )
    with old, new:
        old.pin_object(row("tea"))
        new.migrate()
        with pytest.raises(ontopin.OntopinError, match="has left this model"):
            old.erase("Person/dana", "Leak")
        assert (list(tmp_path.glob("*.erasing")), new.verify().problems) == ([], ())


@pytest.mark.parametrize("version", ["26.9.1-SNAPSHOT", "26.10.2-SNAPSHOT", "25.12.10"])
def test_an_old_server_is_refused_before_anything_is_erased(arcade_store, monkeypatch, version):
    arcade_store.pin_object(person())
    probe = probing.probe
    monkeypatch.setattr(probing, "probe", lambda *given: probe(*given)._replace(version=version))
    with pytest.raises(ontopin.BackendError, match=f"needs ArcadeDB 26.10.2 .* is {version}"):
        arcade_store.erase("Person/dana", "Leak")
    assert (len(list(arcade_store.log())), arcade_store.verify().problems) == (1, ())


def test_a_payload_that_was_simply_removed_is_not_shown_as_erased(arcade_store):
    arcade_store.pin_object(person())
    arcade_store.erase("Person/dana", version=1, reason="Leak")
    arcade_store._backend.client.command("sql", "DELETE FROM PinLedgerMark")
    assert "no commit erased it" in str(arcade_store.verify().problems)
    with pytest.raises(ontopin.BackendError, match="no commit erased it"):
        arcade_store.get("Person/dana")


@pytest.mark.parametrize(("answer", "status"), [("", 1), ("n\n", 1), ("y\n", 0)])
def test_the_command_lists_and_asks_first(project, cli, answer, status):
    with ontopin.open() as store:
        store.pin_object(person())
        asked = cli("erase", "Person/dana", "--reason", "Leak", input=answer, status=status)
        assert "To erase: the values of person/dana in version 1" in asked.stderr
        assert (store.get_live("Person/dana") is None) == (status == 0)


def test_the_recipe_of_the_manual(project, cli):
    assert run_page("docs/erasure.md", cli) == 3
