"""`ontopin pin`: what it prints, and its exit status."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ontopin.adapters.cli.progress import Follower
from support import employment, organization, person

DANA = json.dumps(person()) + "\n"


@pytest.fixture
def in_memory(staff_folder, monkeypatch):
    monkeypatch.setenv("PIN_BACKEND", "memory")


def saved(name, *records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def counts(created=0, updated=0, unchanged=0, rejected=0, commit=None):
    return locals()


def test_several_files_are_one_run_and_running_it_again_writes_nothing(project, cli):
    files = saved("jobs.jsonl", employment()), saved("parties.jsonl", person(), organization())
    assert cli.json("pin", *files, "--batch-size", 2) == counts(created=3, commit=2)
    assert (
        cli("pin", *files).output
        == "elements: 0 created, 0 updated, 3 unchanged; nothing written\n"
    )


def test_standard_input_is_json_lines_and_its_hash_is_kept(project, cli):
    cli("pin", "-", "--agent", "hr", "--source", "urn:hr", input=DANA)
    provenance = cli.json("get", "Person/dana")["provenance"]
    assert provenance["agent"] == "hr"
    assert provenance["sources"] == [
        {"iri": "urn:ontopin:stdin", "sha256": hashlib.sha256(DANA.encode()).hexdigest()},
        {"iri": "urn:hr", "sha256": None},
    ]


def test_the_options_for_tables_reach_the_reader(project, cli):
    table = "No;Who;Since;Note\n007;Zoë;03/04/2024 09:00;x\n".encode("cp1252")
    options = "--format csv --type Person --encoding cp1252 --date-format DD/MM/YYYY --timezone "
    options += "+02:00 --map No=id --map Who=name --map Since=valid_from --map Note="
    cli("pin", "-", *options.split(), input=table)
    element = cli.json("get", "Person/007")
    assert element["valid_from"] == "2024-04-03T07:00:00Z"
    assert element["canonical_payload"] == '{"name":"Zoë"}'


def test_one_bad_record_stores_nothing_and_gives_the_faults(project, cli):
    file = saved("a.jsonl", person(), person("eve", None), {"type": "Persn", "id": "x"})
    result = cli("pin", file, "--json", status=1)
    printed = json.loads(result.stdout)
    assert printed.items() >= {"code": "refused", "rejected": 2, "commit": None}.items()
    assert [fault["line"] for fault in printed["faults"]] == [2, 3]
    assert "created" not in printed
    first, second, last = result.stderr.splitlines()
    assert first.startswith("a.jsonl:2: ")
    assert second == 'a.jsonl:3: the ontology has no type "Persn". Did you mean "Person"?'
    assert last.startswith("2 records were refused. Nothing was committed.")
    assert cli.lines("snapshot") == []


def test_with_rejects_the_rest_is_pinned_and_the_status_is_still_1(in_memory, cli):
    file = saved("a.jsonl", person(), person("eve", None))
    result = cli("pin", file, "--rejects", "r.jsonl", "--json", status=1)
    printed = json.loads(result.stdout)
    assert printed.items() >= counts(created=1, rejected=1, commit=1).items()
    assert (printed["code"], printed["faults"][0]["line"]) == ("partial", 2)
    assert "a.jsonl:2: " in result.stderr
    assert json.loads(Path("r.jsonl").read_text())["id"] == "eve"


def test_a_dry_run_counts_and_stores_nothing(project, cli):
    assert cli.json("pin", "-", "--dry-run", input=DANA) == counts(created=1)
    assert cli.lines("snapshot") == []


def test_a_retracted_element_comes_back_only_with_revive(project, cli):
    cli("pin", "-", input=DANA)
    cli("retract", "Person/dana")
    cli("pin", "-", input=DANA, status=1)
    assert cli.json("pin", "-", "--revive", input=DANA) == counts(updated=1, commit=3)


@pytest.mark.parametrize("option", [("--map", "name"), ("--batch-size", "0")])
def test_wrong_usage_has_status_2(in_memory, cli, option):
    assert option[0] in cli("pin", "-", *option, status=2).stderr


@pytest.mark.parametrize(
    ("created", "said", "again"),
    [
        (2, "Nothing was committed.", {"created": 6, "commit": 1}),
        (6, "The whole run was stored: 6 created", {"unchanged": 6}),
    ],
)
def test_ctrl_c_says_whether_the_run_was_stored(project, cli, monkeypatch, created, said, again):
    follow = Follower.__call__

    def interrupt(self, progress):
        follow(self, progress)
        if progress.result.created == created:
            raise KeyboardInterrupt

    file = saved("a.jsonl", *(person(f"p{n}") for n in range(6)))
    with monkeypatch.context() as patch:
        patch.setattr(Follower, "__call__", interrupt)
        result = cli("pin", file, "--batch-size", 2, "--json", status=130)
    assert result.stderr.startswith(f"Interrupted. {said}")
    printed = json.loads(result.stdout)
    assert (printed["code"], "commit" in printed) == ("interrupted", "commit" not in again)
    assert cli.json("pin", file) == counts(**again)


def test_a_terminal_gets_a_bar_with_the_rate(in_memory):
    leader, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "ontopin", "pin", saved("a.jsonl", person())]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    printed = subprocess.check_output(command, stderr=terminal, env=environment, timeout=120)
    os.set_blocking(leader, False)
    shown = b""
    with os.fdopen(leader, "rb", 0) as screen, os.fdopen(terminal, "wb"):
        while piece := screen.read(2**16):
            shown += piece
    assert b"1 of 1 records, " in shown
    assert b"/s" in shown
    assert printed == b"elements: 1 created, 0 updated, 0 unchanged; commit 1\n"
