"""`ontopin check`, and what `generate` does about its errors."""

import pytest

from support import ROOT, ontopin_process
from support.made_up import EX, STAFF, STAFF_PATHS, written

BOSS = ":Boss a gufo:Kind ; rdfs:subClassOf :Person .\n:Rock a gufo:Kind .\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "ontology").mkdir()
    (tmp_path / "ontopin.toml").write_text('namespace = "urn:test"\n')
    written(tmp_path / "ontology", STAFF + STAFF_PATHS)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_sound_model_exits_0(cli, folder):
    assert cli("check").stdout == "Checked 8 classes: 0 errors, 0 warnings.\n"
    assert cli.lines("check") == []


def test_errors_exit_1_and_are_printed_last(cli, folder):
    written(folder / "ontology", BOSS, "more.ttl")
    warning, error, summary = cli("check", status=1).stdout.splitlines()
    assert warning.startswith("ontology/more.ttl:2: warning: The Kind Rock")
    assert error.startswith("ontology/more.ttl:1: error: The Kind Boss")
    assert summary == "Checked 10 classes: 1 error, 1 warning."


def test_json_has_a_line_for_each_finding(cli, folder):
    written(folder / "ontology", BOSS, "more.ttl")
    first, _ = cli.lines("check", status=1)
    assert first.pop("message").startswith("The Kind Boss")
    assert first == {
        "rule": "kind-under-sortal",
        "severity": "error",
        "subject": EX + "Boss",
        "file": "ontology/more.ttl",
        "line": 1,
    }


def test_severity_from_the_project_decides_the_exit_status(cli, folder):
    written(folder / "ontology", BOSS, "more.ttl")
    with (folder / "ontopin.toml").open("a") as config:
        config.write('[check]\nkind-under-sortal = "warning"\nmissing-nature = "off"\n')
    assert cli("check").stdout.endswith("0 errors, 1 warning.\n")


def test_file_of_a_project_stands_for_its_whole_model(cli, folder, monkeypatch):
    written(folder / "ontology", BOSS, "more.ttl")
    monkeypatch.chdir(folder.parent)
    printed = cli("check", f"{folder.name}/ontology/more.ttl", status=1).stdout
    assert f"{folder.name}/ontology/more.ttl:1: error: The Kind Boss" in printed
    assert printed.endswith("Checked 10 classes: 1 error, 1 warning.\n")


def test_files_outside_a_project_make_one_model(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path, ":Person a gufo:Kind ; rdfs:subClassOf gufo:Object .", "a.ttl")
    written(tmp_path, ":name rdfs:domain :Persn .", "b.ttl")
    cli("check", "a.ttl")
    (finding,) = cli.lines("check", "a.ttl", "b.ttl", status=1)
    assert (finding["file"], finding["rule"]) == ("b.ttl", "misspelt-term")
    assert finding["message"].endswith('Did you mean "Person"?')
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.ttl", "b.ttl"]


def test_named_project_takes_other_files_as_additions(cli, folder):
    written(folder, BOSS, "draft.ttl")
    assert "The Kind Boss" in cli("check", "draft.ttl", "--project", folder, status=1).stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.json", '{"type": "Project", "model": {"type": "Package"}}'),
        ("m.tonto", "package staff\nkind Person"),
        ("m.ttl", "<urn:person> a <https://w3id.org/ontouml#Class> ."),
        ("m.ttl", ""),
    ],
)
def test_model_that_is_not_gufo_is_told_to_export_it(folder, name, text):
    (folder / name).write_text(text)
    result = ontopin_process("check", name)
    assert result.returncode != 0
    assert "Export an OntoUML model to JSON" in result.stdout + result.stderr


def test_generate_goes_on_despite_errors_and_says_so_in_one_line(cli, folder):
    written(folder / "ontology", BOSS, "more.ttl")
    (remark,) = cli("generate").stderr.splitlines()
    assert "1 error" in remark
    assert "class Boss(Person" in (folder / "generated" / "models.py").read_text(encoding="utf-8")


def test_generate_check_shows_drift_and_writes_nothing(cli, folder):
    cli("generate")
    cli("generate", "--check")
    before = {path: path.read_bytes() for path in (folder / "generated").iterdir()}
    written(folder / "ontology", ":Robot a gufo:Kind ; rdfs:subClassOf gufo:Object .", "more.ttl")
    printed = cli("generate", "--check", status=1).stdout
    assert "generated/models.py has drifted" in printed
    assert "+class Robot(" in printed
    assert {path: path.read_bytes() for path in (folder / "generated").iterdir()} == before


def test_generate_check_fails_before_the_first_generate(cli, folder):
    assert "generated/models.py is missing" in cli("generate", "--check", status=1).stdout
    assert not (folder / "generated").exists()


def test_generated_files_of_the_bundled_model_are_current(cli):
    cli("generate", "--check", "--project", ROOT / "examples" / "middle-core")


def test_a_reversed_derivation_is_the_wrong_way_round(cli, folder):
    reversed = ":worksAt a owl:ObjectProperty . :Person gufo:isDerivedFrom :worksAt ."
    written(folder / "ontology", reversed, "more.ttl")
    (finding,) = cli.lines("check", status=1)
    assert "the wrong way round: write worksAt gufo:isDerivedFrom Person." in finding["message"]
