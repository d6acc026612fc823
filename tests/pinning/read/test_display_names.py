"""People read a relator's id or participants, and can type them back."""

import re

import pytest

import ontopin
from ontopin.adapters.cli.options import display_names
from support import catalog_from, employment, organization, person, refusal
from support.questions import MODEL

NAME = "employment(person/dana, organization/globex)"
DIGEST = re.compile("[0-9a-f]{64}")
AUDITS = """
:Audit a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:audited rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Audit ; rdfs:range :Employment .
:auditor rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Audit ; rdfs:range :Person .
"""


def queue(*waiting):
    return {"type": "Queue", "roles": {"waiting": list(waiting)}}


@pytest.fixture
def people(new_backend):
    with ontopin.PinStore(catalog_from(MODEL + AUDITS), backend=new_backend()) as store:
        store.pin_graph([*map(person, ["dana", "a, b)", *"cdefg"]), organization()])
        yield store


def test_a_relator_is_found_by_the_name_that_it_is_shown_under(people):
    job = people.pin_object(employment()).ontology_iri
    audit = {"type": "Audit", "roles": {"audited": job, "auditor": "c"}}
    for record, name in [
        (employment(), NAME),
        (employment(id="job"), "employment/job"),
        (employment("a, b)"), "employment(person/a, b), organization/globex)"),
        (queue(*"gfedc"), "queue(person/g, person/f, person/e, person/d, and 1 more)"),
        (audit, f"audit({NAME}, person/c)"),
    ]:
        iri = people.pin_object(record).ontology_iri
        assert display_names(people)(iri) == name
        assert people.get(name).ontology_iri == iri


def test_a_name_that_fits_two_relators_or_none_is_refused(people):
    people.pin_graph([queue(*"cdef", "g"), queue(*"cdef", "dana")])
    with pytest.raises(ontopin.InputError, match="Write the IRI of the one"):
        people.retract("queue(person/c, person/d, person/e, person/f, and 1 more)")
    with pytest.raises(ontopin.NotFoundError, match="no relator is named"):
        people.get(NAME)


def test_a_refusal_names_the_relator_that_a_record_needs(people):
    job = people.pin_object(employment()).ontology_iri
    people.retract(NAME)
    audit = {"type": "Audit", "roles": {"audited": job, "auditor": "c"}}
    assert f"{NAME} was retracted" in refusal(people, audit)


def test_no_command_names_a_relator_by_its_digest(project, cli):
    with ontopin.open() as store:
        store.pin_graph([person(), organization(), employment(valid_from="2020-01-01")])
    cli("end", NAME, "--at", "2030-01-01")
    for command in ["snapshot"], ["log", "--changes"], ["diff", 1, 2], ["lineage", "Person/dana"]:
        printed = cli(*command).stdout
        assert NAME in printed
        assert not DIGEST.search(printed)
    assert cli("end", NAME, "--at", "2010-01-01", status=1).stderr.startswith(f"{NAME}: ")


def test_a_link_to_a_relator_is_shown_by_its_name(project, cli):
    with (project / "ontology" / "staff.ttl").open("a") as ontology:
        ontology.write(":firstJob a owl:ObjectProperty ; rdfs:range :Employment .")
    with ontopin.open() as store:
        store.pin_graph([person(), organization(), employment(id="job")])
        store.pin_object(person() | {"properties": {"name": "Dana", "first_job": "Employment/job"}})
    for command in "get", "history", "timeline":
        assert re.search("first_job:? +employment/job", cli(command, "Person/dana").stdout)
