"""The generated pydantic models."""

import inspect
import json
import random
import re
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pydantic
import pytest

from support.made_up import EX, HOSTILE, NASTY_TEXT, STAFF, generated, imported

USAGE = """
from datetime import date
from decimal import Decimal

from staff import Employee, Employment, Organization, Person, Report

dana: Person = Employee(id="dana", name="Dana", valid_from=date(2020, 1, 6))
name: str = dana.name
Employment(employee="dana", employer=Organization(id="globex"), salary=Decimal("52000.50"))
Person(id="dana")  # wrong
Person(id="dana", name="Dana", nmae="Dana")  # wrong
Report(id="r", status="lost")  # wrong
dana.name = "Other"  # wrong
"""
CONSTRAINTS = [
    "sh:minCount 1",
    "sh:maxCount 1",
    "sh:maxCount 0",
    "sh:minCount 1 ; sh:maxCount 1",
    "sh:datatype xsd:string",
    "sh:datatype xsd:integer ; sh:minInclusive 3",
    "sh:datatype xsd:date",
    "sh:datatype xsd:dateTime",
    "sh:datatype xsd:double",
    'sh:in ( "a" "b" )',
    'sh:in ( "a" )',
    "sh:in ( 1 2 )",
    "sh:class :C0",
]


def tangled(seed, size=120):
    """Classes with any parents, which constrain a few properties in any way."""
    chance = random.Random(seed)
    lines = []
    for n in range(size):
        parents = chance.sample(range(max(0, n - 25), n + 1), min(n, chance.randint(0, 3)))
        lines.append(f":C{n} a owl:Class .")
        lines += [f":C{n} rdfs:subClassOf :C{parent} ." for parent in parents]
        if chance.random() < 0.4:
            shape = f"sh:path :p{chance.randrange(6)} ; {chance.choice(CONSTRAINTS)}"
            lines.append(f":S{n} sh:targetClass :C{n} ; sh:property [ {shape} ] .")
        if chance.random() < 0.05:
            lines.append(f':C{n} pin:initialState "s{n % 2}" .')
    return "\n".join(lines)


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    return imported(generated(tmp_path_factory.mktemp("staff"), STAFF)["models.py"])


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return imported(generated(tmp_path_factory.mktemp("hostile"), HOSTILE)["models.py"])


def test_model_becomes_a_record(staff):
    dana = staff.Person(id="dana", name="Dana", valid_from=date(2020, 1, 6))
    assert dana.to_record() == {
        "type": EX + "Person",
        "id": "dana",
        "valid_from": date(2020, 1, 6),
        "properties": {"name": "Dana"},
    }


def test_participant_may_be_a_model(staff):
    job = staff.Employment(employee="dana", employer=staff.Employer(id="globex"), salary="0.10")
    assert job.to_record() == {
        "type": EX + "Employment",
        "roles": {"employee": "dana", "employer": "organization/globex"},
        "properties": {"salary": Decimal("0.10")},
    }


def test_iri_other_types_and_undeclared_properties_reach_the_record(staff):
    agent = staff.Agent(iri="urn:a", other_types="Person", other_properties={"urn:p": 1})
    assert agent.to_record() == {
        "type": [EX + "Agent", "Person"],
        "@id": "urn:a",
        "properties": {"urn:p": 1},
    }


def test_model_is_frozen(staff):
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        staff.Person(id="dana", name="Dana").name = "Other"


def test_model_survives_json(staff):
    report = staff.Report(id="r", created="2024-03-01T09:30:00Z", due="2024-03-01", tag=["a", "b"])
    assert staff.Report.model_validate_json(report.model_dump_json()) == report


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("Person", {"id": "a", "name": "A", "nmae": "A"}, "Extra inputs"),
        ("Person", {"name": "A"}, "needs an id or an iri"),
        ("Person", {"id": "a", "iri": "urn:a", "name": "A"}, "not both"),
        ("Person", {"id": "a", "name": "A", "valid_from": "2020"}, "isoformat"),
        ("Person", {"id": "a", "name": "A", "valid_from": 2020}, "give a date"),
        ("Page", {"id": "a", "number": 1}, "derives its id"),
        ("Agent", {"id": "a"}, "no ids of its own"),
    ],
)
def test_mistake_is_refused_when_the_model_is_built(staff, name, values, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        getattr(staff, name)(**values)


def test_model_with_a_derived_identity_is_no_reference(staff):
    with pytest.raises(pydantic.ValidationError, match="pin it, and give the result"):
        staff.Report(id="r", owner=staff.Page(number=1))


def test_docstring_comes_from_the_ontology(staff):
    assert inspect.getdoc(staff.Person).startswith("A human being.")


def test_labels_comments_and_choices_stay_text(hostile):
    assert inspect.getdoc(hostile.M_Thing).count(NASTY_TEXT) == 2
    thing = hostile.M_Thing(id="a", state=NASTY_TEXT, pick=NASTY_TEXT, like=NASTY_TEXT)
    assert thing.to_record()["properties"] == {"like": NASTY_TEXT, "pick": NASTY_TEXT}


def test_names_change_only_as_far_as_python_needs(tmp_path):
    entries = json.loads(generated(tmp_path, HOSTILE)["stereotypes.json"])
    names = {iri.removeprefix(EX): entry["model"] for iri, entry in entries.items()}
    expected = {
        "3DModel": "Class3DModel",
        "yield": "Yield",
        "None": "None_",
        "Event": "Event",
        "Field": "Field",
        "A_FP": "A_FP",
        "A-FP": "M_A_FP",
        "Café": "Café",
        "https://example.org/other#Thing": "Other_Thing",
    }
    assert {name: names[name] for name in expected} == expected
    assert len(set(names.values())) == len(names)


def test_renamed_attribute_keeps_its_key_in_the_record(hostile):
    thing = hostile.M_Thing(id="a", id_=7, yield_="x", m_date=date(2020, 1, 6))
    assert thing.to_record()["properties"] == {"id": 7, "yield": "x", EX + "date": date(2020, 1, 6)}


def test_diamond_and_cycle_keep_their_ancestors(hostile):
    assert hostile.Both.__bases__ == (hostile.Left, hostile.Right)
    assert issubclass(hostile.Hen, hostile.M_Thing)
    assert issubclass(hostile.Egg, hostile.M_Thing)


def test_subclass_may_require_what_its_parent_leaves_optional(tmp_path):
    shape = ":S sh:targetClass :Employer ; sh:property [ sh:path :name ; sh:minCount 1 ] ."
    models = imported(generated(tmp_path, STAFF + shape)["models.py"])
    assert isinstance(models.Employer(id="a", name="A"), models.Organization)
    with pytest.raises(pydantic.ValidationError, match="Field required"):
        models.Employer(id="a")


def test_inheritance_changes_no_field(tmp_path, monkeypatch):
    def fields(output):
        models = imported(output["models.py"])
        return [
            {name: (repr(field), field.is_required()) for name, field in model.model_fields.items()}
            for model in (getattr(models, f"C{n}") for n in range(120))
        ]

    def comparable(found):
        return re.sub(r"0x[0-9a-f]+", "", json.dumps(found, sort_keys=True))

    inherited = fields(generated(tmp_path, tangled(1)))
    monkeypatch.setattr("ontopin.codegen.python_models._Hierarchy._ancestors", lambda *_: [])
    assert comparable(inherited) == comparable(fields(generated(tmp_path, tangled(1))))


@pytest.mark.slow
def test_pyright_passes_the_models_and_catches_their_misuse(tmp_path):
    sources = {"staff": STAFF, "hostile": HOSTILE, "tangled": tangled(2)}
    for name, model in sources.items():
        output = generated(tmp_path, model)
        (tmp_path / f"{name}.py").write_text(output["models.py"], encoding="utf-8")
        (tmp_path / f"{name}_map.py").write_text(output["stereotypes.py"], encoding="utf-8")
    (tmp_path / "usage.py").write_text(USAGE)
    (tmp_path / "pyrightconfig.json").write_text('{"typeCheckingMode": "strict"}')
    command = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable]
    report = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    found = report["generalDiagnostics"]
    assert [fault for fault in found if not fault["file"].endswith("usage.py")] == []
    wrong = {n for n, line in enumerate(USAGE.split("\n")) if line.endswith("# wrong")}
    assert {fault["range"]["start"]["line"] for fault in found} == wrong
