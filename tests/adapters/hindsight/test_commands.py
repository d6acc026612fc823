"""The `hindsight` commands, and the manual's examples."""

import re
import subprocess
import sys
import tomllib

import pytest

import ontopin
from ontopin.adapters.hindsight.recipes import read_recipes
from ontopin.adapters.project.config import HindsightTable
from support.hindsight_server import TOKEN, decision, point_at, serving
from support.manual import blocks, run_page


@pytest.fixture
def server(cli, outside_database, tmp_path, monkeypatch):
    """The working folder is an empty project of the bundled model."""
    cli("init", tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    with serving() as fake:
        point_at(fake, tmp_path, monkeypatch)
        yield fake


def pin(*records):
    with ontopin.open() as store:
        store.pin_graph(records)


def test_manuals_examples_do_as_it_says(cli, server):
    cli("demo", ".")
    assert run_page("docs/hindsight.md", cli) == 3


def test_manual_shows_the_default_configuration():
    catalog = ontopin.PinStore().catalog
    (shown,) = map(tomllib.loads, blocks("docs/hindsight.md", "toml"))
    table = HindsightTable(**shown["hindsight"])
    assert read_recipes(table, catalog) == read_recipes(HindsightTable(), catalog)


def test_commands_follow_ontopin_toml_and_give_json(cli, server, tmp_path):
    with (tmp_path / "project" / "ontopin.toml").open("a") as config:
        config.write('[hindsight.types.DecisionRecord]\ntext = "rationale"\nabout = false\n')
        config.write('metadata = "decision"\n')
    pin(decision("a", "x=1", "First"), decision("b", "x=2", "Second"))
    assert cli.json("hindsight", "sync") == {"sent": 2, "deleted": 0, "refused": [], "commit": 1}
    found = cli.json("hindsight", "recall", "why", "--tag=life-context", "--where=decision=x=2")
    assert (found["text"], found["status"]) == ("Second", "current")
    assert found["elements"] == [cli.json("get", "DecisionRecord/b")["ontology_iri"]]


def test_stale_memory_is_counted_or_shown_as_plain_text(cli, server):
    pin(decision(text="Old\x1b[2J"))
    cli("hindsight", "sync")
    cli("retract", "DecisionRecord/drafts")
    hidden = cli("hindsight", "recall", "drafts", "--json")
    assert (hidden.stdout, "1 stale" in hidden.stderr) == ("", True)
    shown = cli("hindsight", "recall", "drafts", "--stale").stdout
    assert shown.splitlines()[1].split() == ["retracted", "decision-record/drafts", r"Old\x1b[2J"]


def test_refused_text_is_named_and_exits_1(cli, server):
    pin(decision("good"), decision("bad", "poison"))
    server.fails_on = "poison"
    result = cli("hindsight", "sync", status=1)
    assert re.match("decision-record/bad: .*the LLM declined.\n", result.stderr)
    assert result.stdout.startswith("1 sent, 0 deleted, 1 refused")


def test_outage_exits_3_with_one_line_and_stops_nothing_else(cli, server, monkeypatch):
    with serving() as gone:
        monkeypatch.setenv("HINDSIGHT_URL", gone.url)
    pin(decision())
    for command in ["sync"], ["recall", "drafts", "--about", "DecisionRecord/drafts"]:
        (line,) = cli("hindsight", *command, status=3).stderr.splitlines()
        assert line.startswith(f"cannot reach Hindsight at {gone.url}")
    assert cli.json("get", "DecisionRecord/drafts")["version"] == 1


def test_wrong_token_exits_3_without_showing_it(cli, server):
    server.token = "another"
    said = cli("hindsight", "sync", status=3).output
    assert "unauthorized" in said
    assert TOKEN not in said


def test_where_without_a_value_is_wrong_usage(cli):
    assert "KEY=VALUE" in cli("hindsight", "recall", "why", "--where", "size", status=2).stderr


def test_pinning_and_the_command_line_do_not_load_the_adapter():
    code = f"""
import sys, ontopin, ontopin.adapters.cli
store = ontopin.PinStore()
store.get(store.pin_object({decision()}).iri)
print([name for name in sys.modules if "hindsight" in name])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
