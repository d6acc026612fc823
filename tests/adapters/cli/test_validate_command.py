"""`validate` on the command line, and `strict` as a project's setting."""

import json

import rdflib
from rdflib import RDF, SH

from support import employment, organization, person

RECORDS = [person(valid_from="2000-01-01", valid_to="2020-01-01"), organization()]
LATE = employment(id="job", valid_from="2010-01-01")


def pin(cli, *records, options=(), status=0):
    lines = "\n".join(map(json.dumps, records))
    return cli("pin", "-", "--format", "jsonl", *options, input=lines, status=status)


def test_violations_are_lines_and_an_error_exits_with_1(project, cli):
    pin(cli, *RECORDS, LATE, options=["--no-strict"])
    first, second = cli.lines("validate", status=1)
    assert (first["rule"], first["severity"], first["name"]) == (
        "dependence",
        "error",
        "employment/job",
    )
    assert (first["valid_from"], first["valid_to"]) == ("2020-01-01T00:00:00Z", None)
    assert first["others"] == ["urn:test:Person/person/dana"]
    assert second["component"] == "Class"
    assert cli.lines("validate", "--valid-at", "2015-01-01") == []
    assert cli.lines("validate", "--known-at", "0") == []


def test_the_report_is_shacls(project, cli):
    def report(status):
        printed = cli("validate", "--format", "turtle", status=status).stdout
        graph = rdflib.Graph().parse(data=printed)
        node = graph.value(None, RDF.type, SH.ValidationReport)
        results = graph.objects(node, SH.result)
        components = {graph.value(result, SH.sourceConstraintComponent) for result in results}
        return graph.value(node, SH.conforms).toPython(), components

    pin(cli, *RECORDS)
    assert report(0) == (True, set())
    pin(cli, LATE, options=["--no-strict"])
    own = rdflib.URIRef("urn:ontopin:vocabulary#dependence")
    assert report(1) == (False, {own, SH.ClassConstraintComponent})


def test_a_project_can_be_strict_and_one_write_can_opt_out(project, cli):
    settings = project / "ontopin.toml"
    settings.write_text("strict = true\n" + settings.read_text())
    assert "does not exist" in pin(cli, *RECORDS, LATE, status=1).stderr
    assert "warning: " in pin(cli, *RECORDS, LATE, options=["--no-strict"]).stderr
