"""OntoUML exports in a project, through the commands."""

import json
import runpy
from pathlib import Path

import pytest

import ontopin
from support import SHARED
from support.diagrams import cls, exported

EXPORTS = SHARED / "ontouml"
needs_exports = pytest.mark.skipif(not EXPORTS.is_dir(), reason="needs ../shared/ontouml")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@needs_exports
@pytest.mark.parametrize("export", sorted(EXPORTS.glob("*.json")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_real_export_generates_and_loads_again(cli, export):
    encoding = ["--encoding", "cp1252"] if export.stem.startswith("duarte") else []
    cli("init", ".", "--ontology", str(export), *encoding)
    cli("generate")
    models = runpy.run_path("generated/models.py")
    stereotypes = json.loads(Path("generated/stereotypes.json").read_text(encoding="utf-8"))
    assert len(models) > len(stereotypes) > 0
    catalog = ontopin.load_catalog(export, encoding=encoding[1] if encoding else None)
    assert ontopin.load_catalog("generated/ontology.ttl").document == catalog.document
    cli("test")


@needs_exports
def test_an_account_of_the_bank_model_is_pinned_and_queried():
    account = {"type": "Account", "id": "1", "roles": {"holder": "ann", "bank": "first"}}
    with ontopin.PinStore(ontopin.load_catalog(EXPORTS / "bank-model.json"), strict=True) as store:
        store.pin_graph([{"type": "Person", "id": "ann"}, {"type": "Bank", "id": "first"}, account])
        query = "SELECT ?who ?bank { [] a :Account ; :holder ?who . ?who a :Client ; :has ?bank }"
        ann, bank = (store.get(name).ontology_iri for name in ("Person/ann", "Bank/first"))
        assert store.sparql(query).rows == [{"who": ann, "bank": bank}]


def test_another_encoding_is_refused_until_it_is_named(cli):
    exported(Path("m.json"), cls("Mecânica", "kind"), encoding="cp1252")
    assert "--encoding cp1252" in cli("init", ".", "--ontology", "m.json", status=1).stderr
    assert "no encoding" in cli("check", "m.json", "--encoding", "cp0", status=1).stderr
    assert "Checked 1 class" in cli("check", "m.json", "--encoding", "cp1252").stdout
    cli("init", ".", "--ontology", "m.json", "--encoding", "cp1252")
    cli("generate")
    assert ":Mecânica a" in Path("generated/ontology.ttl").read_text(encoding="utf-8")
    Path("ontopin.toml").write_text('namespace = "urn:x"')
    assert 'encoding = "cp1252" at the top of ontopin.toml' in cli("check", status=1).stderr


def test_iris_outlast_a_new_name_for_the_project(cli):
    cli("init", ".", "--ontology", str(exported(Path("m.json"), cls("Cat", "kind"))))
    cli("generate")
    before = Path("generated/stereotypes.json").read_bytes()
    exported(Path("ontology/m.json"), cls("Cat", "kind"), name="Second draft", encoding="utf-8-sig")
    assert "ontology.ttl has drifted" in cli("generate", "--check", status=1).stdout
    cli("generate")
    assert Path("generated/stereotypes.json").read_bytes() == before


def test_turtle_beside_an_export_adds_to_it_and_other_json_is_left_alone(cli):
    cli("init", ".", "--ontology", str(exported(Path("m.json"), cls("Cat", "subkind"))))
    Path("ontology/package.json").write_text('{"name": "cats"}')
    Path("ontology/a.ttl").write_text(
        "@prefix : <https://ontouml.example/test#> . @prefix gufo: <http://purl.org/nemo/gufo#> ."
        ":Cat <urn:ontopin:vocabulary#formerly> :Kitten ."
    )
    error = next(line for line in cli.lines("check", status=1) if line["rule"] == "missing-kind")
    assert error["file"] == "ontology/m.json"
    assert '"id" : "Cat"' in Path(error["file"]).read_text().splitlines()[error["line"] - 1]
    assert "https://ontouml.example/test#Cat" in ontopin.load_catalog(
        "ontology/a.ttl", "ontology/m.json"
    ).classes_named("Kitten")


def test_two_exports_do_not_merge_their_classes(cli):
    for name in "a.json", "b.json":
        exported(Path(name), cls("Cat", "kind"))
    assert "both have the class Cat" in cli("check", "a.json", "b.json", status=1).stderr
    exported(Path("b.json"), cls("Cat", "kind"), name="Other")
    assert "Checked 2 classes" in cli("check", "a.json", "b.json").stdout


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"type": "Project",\n "model": {', "m.json:2: syntax error"),
        ("[1]", "not an OntoUML export"),
        ('{"type": "Project", "id": "p", "elements": []}', "version 1 of OntoUML's schema"),
        ('{"type": "Package", "id": "p", "contents": [{"type": "Class"}]}', "contents.0.id"),
    ],
)
def test_a_damaged_export_is_refused(cli, text, problem):
    Path("m.json").write_text(text)
    assert problem in cli("init", ".", "--ontology", "m.json", status=1).stderr
    assert not Path("ontopin.toml").exists()
