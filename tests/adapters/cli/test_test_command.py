"""`ontopin test`."""

import json
import re
import shutil
from pathlib import Path

import pytest

from ontopin.adapters.model_tests.suite import RULES
from support import ROOT
from support.manual import page, run_page

LIBRARY = ROOT / "examples" / "library"
WHO = "SELECT ?who { ?who :borrows [] }"


@pytest.fixture
def run(tmp_path, monkeypatch, cli):
    """Runs these files as tests, beside the valid ones of the library example."""
    ignored = shutil.ignore_patterns("invalid", "questions", ".ontopin")
    shutil.copytree(LIBRARY, tmp_path, ignore=ignored, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ARCADEDB_URL", "not an address")

    def run(files, *options):
        for name, text in files.items():
            (path := Path("tests", name)).parent.mkdir(exist_ok=True)
            path.write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
        result = cli("test", "--json", *options, status=None)
        lines = [json.loads(line) for line in result.stdout.splitlines()]
        assert all(list(line) == ["name", "ok", "message"] for line in lines)
        assert lines
        assert result.exit_code == (not all(line["ok"] for line in lines))
        return {line["name"]: (line["ok"], line["message"]) for line in lines}

    return run


def loan(start):
    return {
        "type": "Loan",
        "id": "x",
        "roles": {"borrower": "bob", "book": "emma"},
        "valid_from": start,
    }


@pytest.mark.parametrize("name", ["library", "staff", "middle-core"])
def test_the_examples_pass_their_tests(cli, name):
    lines = cli.lines("test", "--project", ROOT / "examples" / name)
    assert {line["name"].partition("/")[0] for line in lines} == {"valid", "invalid", "questions"}


def test_init_writes_tests_that_pass_and_leaves_a_users_own_alone(cli, tmp_path):
    cli("init", tmp_path / "a")
    assert cli("test", "--project", tmp_path / "a").stdout.endswith("Ran 3 tests: 0 failed.\n")
    (tmp_path / "b" / "tests" / "valid").mkdir(parents=True)
    cli("init", tmp_path / "b")
    assert "has no tests" in cli("test", "--project", tmp_path / "b", status=1).stderr


def test_the_page_on_testing(staff_folder, cli):
    assert run_page("docs/testing.md", cli) == 1


def test_the_page_on_ontouml(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    shutil.copy(LIBRARY / "ontology" / "library.json", tmp_path)
    assert run_page("docs/ontouml.md", cli) == 3


def test_every_rule_in_the_manual_can_start_a_name():
    tables = page("docs/conformance.md").partition("## The rules")[2].partition("\n## ")[0]
    tables += page("docs/testing.md").partition("| Rule |")[2].partition("\n\n")[0]
    cells = re.findall(r"^\| (`.*?`) \|", tables, re.MULTILINE)
    assert {name for cell in cells for name in re.findall(r"`(.*?)`", cell)} == set(RULES)


def test_an_invalid_file_must_be_refused_by_its_own_rule(run):
    book = {"type": "Book", "id": "x"}
    files = {
        "invalid/cardinality.json": loan("2024-01-09"),
        "invalid/a-free-book.json": loan("2025-01-01"),
        "invalid/overlap.json": loan("2024-01-09"),
        "invalid/One_of two.json": loan("2024-01-09"),
        "invalid/cardinality-titles.json": book | {"properties": {"title": ["A", "B"]}},
        "invalid/unknown-property.json": book | {"properties": {"title": "A", "age": 1}},
        "invalid/disjoint.json": book | {"type": ["Book", "Person"]},
        "invalid/ranger.json": loan("2024-01-09"),
        "invalid/typo.jsonl": '{"type": "Loan"\n',
        "invalid/words.txt": "What is this?",
        "invalid/README.md": "Notes",
    }
    found = run(files)
    passed = {Path(name).stem for name, (ok, _) in found.items() if ok}
    named = {"cardinality", "cardinality-titles", "unknown-property", "disjoint"}
    assert passed == {"valid", "overlap", "ranger", *named}
    assert len(found) == 11
    assert found["invalid/a-free-book.json"][1] == "it was accepted."
    assert "but not by one-of" in found["invalid/One_of two.json"][1]


def test_an_invalid_file_leaves_nothing_behind(run):
    question = {"questions/q.rq": "ASK { FILTER NOT EXISTS { [] :borrows [] } }"}
    assert run({"invalid/sound.json": loan("2025-01-01"), **question})["questions/q.rq"][0]


def test_a_contradiction_fails_the_valid_files_whatever_the_project_says(run):
    with Path("ontopin.toml").open("a") as config:
        config.write("strict = false\n")
    found = run({"valid/more.json": loan("2024-01-09"), "questions/q.rq": "ASK {}"})
    assert not found["valid"][0]
    assert "at most 1 Loan" in found["valid"][1]
    assert found["questions/q.rq"] == (False, "not run, because the valid files do not load.")


def test_incomplete_data_is_refused_only_under_strict(run):
    idle = {"type": "Borrower", "id": "cy", "properties": {"name": "Cy"}}
    name = "invalid/cardinality-no-loan.json"
    ok, message = run({name: idle})[name]
    assert not ok
    assert "--strict" in message
    assert run({}, "--strict")[name][0]
    ok, message = run({"valid/idle.json": idle})["valid"]
    assert ok
    assert "warning: " in message
    assert not run({}, "--strict")["valid"][0]


def test_questions(run):
    right = {
        "now": ("ASK { [] :title 'Emma' }", None),
        "then": (f"# --valid-at 2024-01-10\n{WHO}", "\ufeff?who\r\nperson/ann\r\n\r\n"),
        "nobody": (WHO, "who\n"),
        "times": (WHO, "valid_at,who\n2024-02-01,Person/bob\n2024-01-31T23:00:00Z,Person/ann"),
        "monthly": (
            f"# --every month --from=2024-02-01\n# --to 2024-05-01\n{WHO}",
            "who,valid_at\nPerson/bob,2024-02-01",
        ),
        "while": ("ASK { [] a :Borrower }", "valid_from,valid_to\n2024-01-08,2024-03-01"),
        "values": (
            "SELECT * { VALUES (?n ?c ?t ?u) { (1.5 :Book '=a,b' UNDEF) (2 gufo:Kind '' true) } }",
            'n,c,t,u\n1.50,https://example.org/library#Book,"\'=a,b",\n2,gufo:Kind,,true',
        ),
    }
    wrong = {
        "false": ("ASK { [] :title 'Ulysses' }", None, "the answer is false"),
        "twice": ("SELECT ?t { [] a :Person . [] :title ?t }", "t\nEmma", "unexpected: Emma"),
        "text": ("SELECT * { VALUES ?v { '1.5' 2.0 } }", "v\n1.50\n2", "missing:    1.50"),
        "other": (f"# --valid-at 2024-01-10\n{WHO}", "who\nPerson/bob", "unexpected: person/ann"),
        "columns": (WHO, "whom\n", "has the columns whom"),
        "unanswered": ("SELECT ?t { [] :title ?t }", None, "t\nEmma"),
        "ragged": (WHO, "who\na,b", "ragged.csv:2"),
        "option": (f"# --valid-on 2024-01-10\n{WHO}", "who", "--valid-at TIME"),
        "time": (WHO, "who,valid_at\na,soon", "not a date"),
        "syntax": ("SELECT {", "a", ""),
        "graph": ("CONSTRUCT WHERE { ?a :title ?b }", None, "an ASK or a SELECT"),
    }
    files = {"questions/orphan.csv": "a"}
    for name, (query, answer, *_) in (right | wrong).items():
        files[f"questions/{name}.rq"] = query
        files |= {f"questions/{name}.csv": answer} if answer else {}
    found = run(files)
    for name in right:
        assert found[f"questions/{name}.rq"][0], (name, found[f"questions/{name}.rq"])
    for name, (*_, words) in wrong.items():
        ok, message = found[f"questions/{name}.rq"]
        assert not ok, name
        assert words in message
    assert not found["questions/orphan.csv"][0]
