"""The command line's own behaviour: projects, output, and exit statuses."""

import json
import subprocess
import sys

import pytest

import ontopin
from ontopin.adapters.project.project import Project
from support import STAFF, day, employment, organization, person
from support.manual import blocks

ELEMENT_FIELDS = {
    "iri",
    "ontology_iri",
    "identity_hash",
    "content_hash",
    "version",
    "commit",
    "operation",
    "kind",
    "object_type",
    "object_id",
    "ontology_concept",
    "ufo_stereotype",
    "types",
    "state",
    "valid_from",
    "valid_to",
    "recorded_at",
    "superseded_at",
    "canonical_payload",
    "roles",
    "derived_from",
    "provenance",
    "origin",
    "rule_version",
    "schema_version",
}


@pytest.fixture
def pinned(project):
    with ontopin.open(project) as store:
        store.pin_graph(
            [person(valid_from="2020-01-01"), organization(), employment(id="e", salary=5)]
        )
        store.pin_object(person(name="Dana [red]B\x1b[2J", valid_from="2022-01-01"))
    return project


def test_the_demo_can_be_run_twice(tmp_path, cli, outside_database):
    first, second = (cli("demo", tmp_path / "demo").stdout for _ in range(2))
    assert "as we knew it at commit 2?  Keep drafts for 30 days" in first
    assert "as we knew it at commit 3?  Keep drafts for 90 days" in first
    assert "failed  holds    inspector  inspector.csv:4" in first
    assert first.partition("\n2. ")[2] == second.partition("\n2. ")[2]
    assert len(cli.lines("log", "--project", tmp_path / "demo")) == 8
    cli("generate", "--check", "--project", tmp_path / "demo")
    (shown,) = blocks("README.md", "text")
    assert shown in first


def test_the_demo_keeps_out_of_a_project_of_your_own(staff_folder, cli):
    assert "a project of your own" in cli("demo", staff_folder, status=1).stderr


def test_init_starts_from_the_bundled_model(tmp_path, cli):
    cli("init", tmp_path / "p")
    assert (
        Project(tmp_path / "p").model.catalog.schema_version
        == ontopin.PinStore().catalog.schema_version
    )
    assert "already a project" in cli("init", tmp_path / "p", status=1).stderr


def test_one_model_gets_one_namespace_in_any_folder(tmp_path, cli):
    for name in "ab":
        cli("init", tmp_path / name, "--ontology", STAFF / "staff.ttl")
    assert {Project(tmp_path / name).config.namespace for name in "ab"} == {
        "urn:ontopin:example.org:staff"
    }


def test_init_keeps_two_files_of_one_name(tmp_path, cli):
    for name in "AB":
        (tmp_path / name).mkdir()
        (tmp_path / name / "gufo.ttl").write_text(
            f"<urn:x#{name}> a <http://purl.org/nemo/gufo#Kind> ."
        )
    cli(
        "init",
        tmp_path / "p",
        "--ontology",
        tmp_path / "A/gufo.ttl",
        "--ontology",
        tmp_path / "B/gufo.ttl",
    )
    assert len(Project(tmp_path / "p").model.catalog.domain_concepts) == 2


def test_init_with_a_broken_file_makes_nothing(tmp_path, cli):
    (tmp_path / "bad.ttl").write_text("\n<urn:a> <urn:b> .")
    assert (
        "bad.ttl:2: "
        in cli("init", tmp_path / "p", "--ontology", tmp_path / "bad.ttl", status=1).stderr
    )
    assert not (tmp_path / "p").exists()


def test_the_project_is_found_from_below_or_by_its_option(pinned, cli, monkeypatch, tmp_path):
    monkeypatch.chdir(pinned / "shapes")
    expected = cli.json("get", "Person/dana")
    monkeypatch.chdir(tmp_path)
    assert cli.json("get", "Person/dana", "--project", pinned) == expected
    assert cli.json("--project", pinned, "get", "Person/dana") == expected
    assert "ontopin init" in cli("get", "Person/dana", status=1).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('namspace = "urn:x"', 'Did you mean "namespace"?'),
        ("namespace = 7", "must be text"),
        ("namespace", "line 1"),
        ("", 'namespace is missing. For example: namespace = "urn:acme:staff"'),
        ('namespace = "urn:x"\nontology = "a.ttl"', "ontology must be a list of paths"),
        ('namespace = "urn:x"\nshapes = ["gone"]', "gone, which does not exist"),
        ('namespace = "urn:x"\ncheck = 1', "check must be a table"),
        ('namespace = "urn:x"\n[check]\nmissing-nature = "fatal"', 'nature cannot be "fatal"'),
        ('namespace = "urn:x"\nhindsight = 1', "[hindsight]: this must be a table"),
        (
            'namespace = "urn:x"\n[hindsight.types.Person]\ntxt = "name"',
            '[hindsight.types.Person]: there is no setting "txt". Did you mean "text"?',
        ),
        ('namespace = "my things"', "is not an IRI"),
    ],
)
def test_a_bad_config_says_what_to_mend(staff_folder, cli, text, message):
    (staff_folder / "ontopin.toml").write_text(text + "\n")
    assert message in cli("generate", status=1).stderr


def test_the_cached_catalog_follows_the_files(staff_folder):
    before = Project(staff_folder).model.catalog
    assert Project(staff_folder).model.catalog.document == before.document
    with (staff_folder / "ontology" / "staff.ttl").open("a") as ontology:
        ontology.write(":Desk a gufo:Kind .")
    assert Project(staff_folder).model.catalog.classes_named("Desk")
    (staff_folder / ".ontopin" / "catalog.json").write_text("[1")
    assert Project(staff_folder).model.catalog.classes_named("Desk")


def test_get_reads_both_times(pinned, cli):
    def name(*options):
        return json.loads(cli.json("get", "Person/dana", *options)["canonical_payload"])["name"]

    assert name("--valid-at", "2021-01-01") == name("--known-at", 1) == "Dana"
    assert name().startswith("Dana [red]B")


def test_json_has_the_documented_fields(pinned, cli):
    assert [set(line) for line in cli.lines("history", "Person/dana")] == [ELEMENT_FIELDS] * 2
    believed = (
        cli.json("get", "Employment/e"),
        *cli.lines("timeline", "Person/dana"),
        *cli.lines("snapshot"),
    )
    assert [set(line) for line in believed] == [
        ELEMENT_FIELDS | {"believed_from", "believed_to"}
    ] * 6


@pytest.mark.parametrize(
    "command", ["get Person/dana", "history Person/dana", "timeline Person/dana", "snapshot"]
)
def test_a_table_shows_users_text_as_text(pinned, cli, command):
    printed = cli(*command.split()).stdout
    assert "Dana [red]B\\" in printed
    assert "\x1b" not in printed


def test_a_table_shows_tagged_and_typed_values_plainly(pinned, cli):
    values = {"name": "Lee", "rdfs:label": {"@value": "Li", "@language": "fr"}, "urn:height": 1.8}
    with ontopin.open(pinned) as store:
        store.pin_object(person("lee") | {"properties": values})
    assert "label: Li @fr; name: Lee; height: 1.8 (decimal)" in cli("timeline", "Person/lee").stdout


def test_end_and_retract_give_the_counts_of_pin(pinned, cli):
    counts = {"created": 0, "updated": 1, "unchanged": 0, "rejected": 0}
    assert cli.json("end", "Employment/e", "--at", "2024-01-01", "--agent", "hr") == counts | {
        "commit": 3
    }
    retracted = cli.json("retract", "Organization/globex", "--no-strict")
    assert [warning["code"] for warning in retracted.pop("warnings")] == ["dependence"]
    assert retracted == counts | {"commit": 4}
    assert [(c["commit"], c["provenance"]["activity"]) for c in cli.lines("log", "--after", 2)] == [
        (3, "end"),
        (4, "retract"),
    ]
    assert [v["operation"] for v in cli.lines("log", "--after", 2, "--changes")] == [
        "end",
        "retract",
    ]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("get Person/nobody", 1, 'nothing is pinned as "Person/nobody"'),
        ("get Persn/dana", 1, 'Did you mean "Person"?'),
        ("get dana", 1, "Write Type/id"),
        ("get Person/dana --valid-at 2019-01-01", 1, "did not hold until 2020-01-01"),
        ("get Person/dana --valid-at 2021-01-01T09:00", 1, "without an offset"),
        ("get Person/dana --known-at 9", 1, "there is no commit 9. The last is 2."),
        ("snapshot --type Persn", 1, 'Did you mean "Person"?'),
        ("end Person/dana", 2, "--at"),
    ],
)
def test_an_error_goes_to_stderr_with_its_status(pinned, cli, command, status, message):
    result = cli(*command.split(), status=status)
    assert (result.stdout, message in result.stderr) == ("", True)


def test_schema_diff_lists_what_would_fail_and_exits_1_if_identity_breaks(pinned, cli):
    shapes, ontology = pinned / "shapes" / "staff.shapes.ttl", pinned / "ontology" / "staff.ttl"
    shapes.write_text(
        shapes.read_text().replace(
            "sh:minInclusive 0 ; sh:maxCount 1 ] .", "sh:minInclusive 9 ; sh:maxCount 1 ] ."
        )
    )
    change = cli.json("schema", "diff")
    assert (change["impact"], change["element_count"]) == ("tightening", 1)
    ontology.write_text(
        ontology.read_text() + ':Person <urn:ontopin:vocabulary#objectType> "human" .'
    )
    assert "person/dana" in cli("schema", "diff", status=1).stdout


def test_the_memory_backend_starts_no_server(staff_folder, cli, monkeypatch):
    monkeypatch.setenv("PIN_BACKEND", "memory")
    assert cli.lines("snapshot") == []
    assert not (staff_folder / ".ontopin" / "arcadedb").exists()


def test_get_loads_no_heavy_library(pinned):
    script = (
        "import sys; from ontopin.adapters.cli import app; "
        "app(['get', 'Person/dana', '--json'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"rdflib", "pyshacl", "pyoxigraph", "jinja2", "fastapi", "pyarrow", "jpype"}.isdisjoint(
        loaded
    )


@pytest.mark.parametrize(
    "command", [["get", "Person/dana"], ["snapshot"], ["end", "Person/dana", "--at", "2030-01-01"]]
)
def test_a_logged_warning_is_said_once(project, cli, command):
    with ontopin.open(clock=lambda: day("2099-01-01")) as store:
        store.pin_object(person(valid_from="2020-01-01"))
    (line,) = cli(*command).stderr.splitlines()
    assert line.startswith("warning: ")
    assert "2099" in line
