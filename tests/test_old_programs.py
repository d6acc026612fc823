"""What a user of 0.2.0 wrote from its manual gives the same answers after the changelog's steps.

The store is the one that 0.2.0 wrote, and every expected value is what 0.2.0 gave. Change a call
here only as a step under "Upgrading" in CHANGELOG.md says.
"""

import importlib
import sys
from decimal import Decimal
from pathlib import Path

import pytest

import ontopin
from support.frozen import frozen_project

UPGRADE = ["generate", "check", "validate", "db catch-up"]
WHO_SAID = """SELECT ?name ?agent {
    ?who :name ?name ; pin:believedVersion/prov:wasAttributedTo/rdfs:label ?agent .
    ?who a :Borrower }"""


def nightly_commands(cli):
    Path("members.csv").write_text("Member no,Name,Desk\nann,Anna,3F\n007,Emil,2A\n")
    load = "sync", "members", "members.csv", "--type", "Person", "--as-of", "2025-06-01"
    synced = cli(*load, "--map", "Member no=id", "--map", "Desk=", "--agent", "hr")
    assert synced.stdout == "elements: 1 created, 1 updated, 0 unchanged, 0 ended; commit 13\n"
    assert cli("get", "Person/bo", status=1).stderr == "Person/bo ended at 2025-01-01T00:00:00Z.\n"
    said = [(each["value"], each["commit"]) for each in cli.lines("blame", "Person/ann")]
    assert said == [("ann@example.org", 6), ("Anna", 13)]

    assert cli.json("revert", 13)["commit"] == 14
    assert cli.json("get", "Person/ann")["canonical_payload"].endswith('"name":"Ann"}')
    cli("erase", "Person/kim", "--reason", "Request 114", "--yes")
    assert cli.json("get", "Person/kim", "--known-at", 2)["erasure"]["reason"] == "Request 114"
    assert cli.json("export", "backup.jsonl.gz")["head"] == 15
    assert cli.json("import", "backup.jsonl.gz")["added"] == 0


def python_program():
    models = importlib.import_module("generated.models")
    with ontopin.open(".", agent="hr") as store:
        noted = store.verify().head_hash
        (book,) = store.snapshot("Book")
        assert models.Book.from_element(book).price == Decimal("12.5")

        dana = {"type": "Person", "id": "dana", "valid_from": "2020-01-01"}
        typo = store.pin_object(dana | {"properties": {"name": "Dina"}})
        fixed = models.Person(id="dana", name="Dana", valid_from="2020-01-01")
        store.pin_object(fixed, agent="audit")
        then = store.get("Person/dana", valid_at="2021-01-01", known_at=typo.commit)
        assert then.properties == {"name": "Dina"}
        with pytest.raises(ontopin.RefusedError) as refused:
            store.pin_graph([{"type": "Book", "id": "b", "properties": {"pages": "many"}}])
        assert refused.value.faults[0].field == "pages"

        (row,) = store.sparql(WHO_SAID, all_time=True).to_arrow().to_pylist()
        assert (row["name"], row["agent"], row["valid_to"].month) == ("Dana", "audit", 2)
        commits = [commit.commit for commit in store.log(after=14)]
        changes = [(e.operation, e.object_id) for n in commits for e in store.changes(n)]
        assert changes == [("retract", "kim"), ("assert", "dana"), ("assert", "dana")]
        assert store.verify(head=noted).ok


@pytest.mark.slow
def test_commands_and_a_program_of_the_last_release_go_on_in_its_store(tmp_path, cli, monkeypatch):
    with frozen_project(tmp_path, 2):
        monkeypatch.chdir(tmp_path)
        monkeypatch.syspath_prepend(tmp_path)
        for module in "generated", "generated.models":  # Other tests generate other models.
            monkeypatch.setitem(sys.modules, module, None)
            del sys.modules[module]
        for step in UPGRADE:
            cli(*step.split())
        nightly_commands(cli)
        python_program()
