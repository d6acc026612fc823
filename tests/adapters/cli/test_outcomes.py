"""With `--json`, every way in which a command ends gives one object."""

import json
import socket
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import ontopin
from ontopin.adapters.cli import app
from support import day, person


@pytest.fixture
def in_memory(staff_folder, monkeypatch):
    monkeypatch.setenv("PIN_BACKEND", "memory")


def every_command(command, words=()):
    if not hasattr(command, "commands"):
        yield words, command
    for name, below in getattr(command, "commands", {}).items():
        yield from every_command(below, (*words, name))


def test_every_command_takes_json_and_reports_wrong_usage_in_it(cli):
    for words, command in every_command(get_command(app)):
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert "--json" in flags or words in [("demo",), ("serve",)]
        failure = cli.json(*words, "--no-such-flag", status=2)
        assert (failure["code"], " ".join(words) in failure["hint"]) == ("usage", True)


@pytest.mark.parametrize(
    ("command", "status", "code"),
    [
        ("pni", 2, "usage"),
        ("--no-such-flag get", 2, "usage"),
        ("pin - --map name", 2, "usage"),
        ("pin missing.csv", 1, "unreadable-file"),
        ("pin missing\udc80.csv", 1, "unreadable-file"),
        ("sparql missing.rq", 1, "system-error"),
        ("get Person/nobody", 1, "not-found"),
        ("snapshot --type Persn", 1, "unknown-type"),
        ("feeds --project nowhere", 1, "no-project"),
        ("generate --check", 1, "drifted"),
    ],
)
def test_a_failure_has_its_code_hint_and_faults(in_memory, cli, command, status, code):
    failure = cli.json(*command.split(), status=status)
    assert (failure["ok"], failure["code"], failure["faults"]) == (False, code, [])
    assert failure["detail"]
    assert "hint" in failure


def test_an_unreachable_database_is_a_failure_too(staff_folder, cli, monkeypatch):
    Path("password").write_text("secret")
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ARCADEDB_URL", f"http://127.0.0.1:{never_listening.getsockname()[1]}")
        monkeypatch.setenv("ARCADEDB_PASSWORD_FILE", "password")
        assert cli.json("log", status=3)["code"] == "unreachable"


def test_a_refused_sync_says_why_and_gives_no_counts(project, cli):
    with ontopin.open() as store:
        store.sync("hr", [person(f"p{n}") for n in range(12)], as_of="2024-01-01")
    failure = cli.json("sync", "hr", "-", input=json.dumps(person("p0")), status=1)
    assert (failure["code"], failure["commit"], "ended" in failure) == ("refused", None, False)
    assert "--max-ended" in failure["hint"]
    assert failure["faults"][0]["hint"] == failure["hint"]


def test_warnings_come_with_a_result_or_a_failure_and_never_among_lines(project, cli):
    with ontopin.open(clock=lambda: day("2099-01-01")) as store:
        store.pin_object(person(valid_from="2020-01-01"))
    element = cli.json("get", "Person/dana")
    for printed in element, cli.json("sparql", "ASK {}"), cli.json("get", "Person/eve", status=1):
        (warning,) = printed["warnings"]
        assert "2099" in warning["message"]
    listed = cli("snapshot", "--json")
    assert json.loads(listed.stdout)["object_id"] == "dana"
    assert json.loads(listed.stderr.splitlines()[-1]) == {"warnings": element["warnings"]}
    assert cli.json("pin", "-", input=json.dumps(element))["unchanged"] == 1


def test_findings_have_standard_output_and_their_failure_is_beside_them(in_memory, cli):
    Path("tests/valid").mkdir(parents=True, exist_ok=True)
    Path("tests/valid/nameless.jsonl").write_text('{"type": "Person", "id": "ann"}')
    printed = cli("test", "--json", status=1)
    assert all("name" in json.loads(line) for line in printed.stdout.splitlines())
    failure = json.loads(printed.stderr.splitlines()[-1])
    assert (failure["ok"], failure["code"]) == (False, "findings")


def test_a_loads_warning_keeps_its_code(in_memory, cli):
    options = "--format", "csv", "--type", "Person", "--map", "Desk="
    (warning,) = cli.json("pin", "-", *options, input="id,name\n1,Ann\n")["warnings"]
    assert warning["code"] == "missing-column"


def test_a_bug_gives_an_object_and_still_raises(in_memory, monkeypatch):
    monkeypatch.setattr(ontopin.PinStore, "feeds", lambda _: 1 / 0)
    result = CliRunner().invoke(app, ["feeds", "--json"])
    assert isinstance(result.exception, ZeroDivisionError)
    assert json.loads(result.stdout)["code"] == "internal"


def test_init_and_generate_have_results(tmp_path, cli):
    assert cli.json("init", tmp_path, "--namespace", "urn:x")["namespace"] == "urn:x"
    assert len(cli.json("generate", "--project", tmp_path)["written"]) > 1
    assert cli.json("generate", "--check", "--project", tmp_path) == {"drifted": []}
