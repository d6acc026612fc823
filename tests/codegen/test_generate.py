"""What holds for all the generated files, and for the stereotype map and the reference."""

import json
import os
import random
import re
import subprocess
import sys
from collections import Counter

import jsonschema_rs
import pytest
import rdflib
from markdown_it import MarkdownIt

from ontopin.codegen.files import generate
from ontopin.shapes.loading import load_catalog
from support.corpus import CORPUS, SLUGS, files, needs_corpus
from support.made_up import EX, HOSTILE, NASTY_TEXT, PREFIXES, STAFF, generated, imported, written

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PRINT_GENERATED = """
import json, sys
from ontopin.codegen.files import generate
from ontopin.shapes.loading import load_catalog
print(json.dumps([generate(load_catalog(path, namespace="urn:else")) for path in sys.argv[1:]]))
"""


def diagrams(page):
    return [token.content for token in MARKDOWN.parse(page) if token.info == "mermaid"]


def test_output_is_the_same_whatever_the_order_blank_nodes_seed_line_ends_or_folder(tmp_path):
    paths, expected = [], []
    for number, model in enumerate([STAFF, HOSTILE]):
        expected.append(generated(tmp_path, model))
        graph = rdflib.Graph().parse(data=PREFIXES + model, format="turtle")
        lines = graph.serialize(format="nt").split("\n")
        random.Random(number).shuffle(lines)
        paths.append(tmp_path / f"shuffled-{number}.nt")
        paths[-1].write_text("\n".join(lines), encoding="utf-8", newline="\r\n")
    for seed in "1", "2":
        printed = subprocess.check_output(
            [sys.executable, "-c", PRINT_GENERATED, *paths],
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=tmp_path,
        )
        assert json.loads(printed) == expected


def test_stereotype_map_has_both_axes_and_the_identity(tmp_path):
    entries = json.loads(generated(tmp_path, STAFF)["stereotypes.json"])
    assert entries[EX + "Employee"] == {
        "stereotype": "Role",
        "nature": "Object",
        "asserted": ["Role"],
        "kind": "endurant",
        "ontology_concept": "Person",
        "object_type": "person",
        "vertex_type": "Person",
        "model": "Employee",
    }
    assert entries[EX + "Employment"]["kind"] == "relator"
    assert entries[EX + "Agent"]["object_type"] is None
    assert all(iri.startswith(EX) for iri in entries)


def test_python_stereotype_map_says_what_the_json_says(tmp_path):
    output = generated(tmp_path, HOSTILE)
    entries = imported(output["stereotypes.py"]).STEREOTYPES
    as_json = json.dumps({iri: entry._asdict() for iri, entry in entries.items()})
    assert json.loads(as_json) == json.loads(output["stereotypes.json"])


def test_empty_model_generates(tmp_path):
    output = generate(load_catalog(written(tmp_path, "")))
    assert imported(output["stereotypes.py"]).STEREOTYPES == {}
    assert not [name for name in vars(imported(output["models.py"])) if name[0].isupper()]


def test_labels_and_comments_stay_text_in_markdown(tmp_path):
    tokens = MARKDOWN.parse(generated(tmp_path, HOSTILE)["reference.md"])
    inlines = [token.children for token in tokens if token.type == "inline"]
    shown = " ".join(NASTY_TEXT.replace("\x00", " ").split())
    texts = ["".join(child.content for child in children) for children in inlines]
    # The class's comment, its label, and a property's comment in a table's cell.
    assert [text for text in texts if text.endswith(shown)] == [shown, shown, f"Label: {shown}"]
    kinds = {child.type for children in inlines for child in children}
    assert kinds == {"text", "softbreak", "code_inline", "link_open", "link_close"}


@pytest.mark.parametrize(
    "text", ["# a", "- a", "+ a", "1. a", "1) a", "> a", "---", "_a_", "~~a~~"]
)
def test_comment_cannot_start_a_markdown_block(tmp_path, text):
    page = generated(tmp_path, f':A a gufo:Kind ; rdfs:comment "{text}" .')["reference.md"]
    assert f"<p>{text.replace('>', '&gt;')}</p>" in MARKDOWN.render(page)


def test_labels_stay_text_in_mermaid(tmp_path):
    label = r"(?:[\w.-]|#\d+;)+"
    statement = re.compile(
        rf'classDiagram|stateDiagram-v2|class n\d+\["{label}"\]|<<\w+>> n\d+'
        rf'|state "{label}" as s\d+'
        rf'|(?:[ns]\d+|\[\*\]) (?:<\|--|-->)(?: "[\d.*]+")? [ns]\d+(?: : {label})?'
    )
    found = diagrams(generated(tmp_path, HOSTILE)["reference.md"])
    lines = [line.strip() for diagram in found for line in diagram.splitlines()]
    assert "stateDiagram-v2" in lines
    assert [line for line in lines if not statement.fullmatch(line)] == []


def test_wide_hierarchy_is_drawn_whole_in_small_diagrams(tmp_path):
    model = ":Top a gufo:Kind ." + "".join(f":C{n} rdfs:subClassOf :Top ." for n in range(100))
    found = diagrams(generated(tmp_path, model)["reference.md"])
    assert max(diagram.count("class n") for diagram in found) <= 9
    assert sum(diagram.count("<|--") for diagram in found) == 100


def test_every_link_of_the_reference_leads_to_the_heading_that_it_names(tmp_path):
    page = MARKDOWN.render(generated(tmp_path, HOSTILE)["reference.md"])
    seen, anchors = Counter(), {}
    for heading in re.findall(r"<h\d>(.*)</h", page):
        slug = heading.lower().replace(" ", "-")
        anchors[MARKDOWN.normalizeLink(f"{slug}-{seen[slug]}" if seen[slug] else slug)] = heading
        seen[slug] += 1
    links = re.findall(r'<a href="#(.*?)">(.*?)</a>', page)
    assert links
    assert [(anchor, anchors.get(anchor)) for anchor, _ in links] == links


def test_reference_describes_a_property_once_where_it_is_declared(tmp_path):
    page = generated(tmp_path, STAFF)["reference.md"]
    sections = dict(section.split("\n", 1) for section in page.split("\n## "))
    assert "| `name` | string | 1 |" in sections["Person"]
    assert "`name`" not in sections["Employee"]
    assert "| `employee` | [Employee](#employee) | 1 |" in sections["Employment"]


@needs_corpus
@pytest.mark.parametrize("slug", SLUGS)
def test_real_ontology_generates_imports_and_has_its_asserted_stereotypes(slug):
    output = generate(load_catalog(*files(slug)))
    entries = json.loads(output["stereotypes.json"])
    expected = json.loads((CORPUS / slug / "asserted-stereotypes.json").read_bytes())
    assert {iri: entries[iri]["asserted"] for iri in expected} == expected
    assert all(entries[iri]["stereotype"] in given for iri, given in expected.items() if given)
    models = imported(output["models.py"])
    assert all(getattr(models, entry["model"])._type == iri for iri, entry in entries.items())
    assert jsonschema_rs.meta.is_valid(json.loads(output["records.schema.json"]))


def test_reference_gives_disjointness_derivations_enumerations_and_opposite_ends(tmp_path):
    model = """
    :Person a gufo:Kind . :Firm a gufo:Kind ; owl:disjointWith :Person .
    :Spouse a gufo:Role ; rdfs:subClassOf :Person ,
        [ owl:onProperty [ owl:inverseOf :spouse ] ; owl:someValuesFrom :Marriage ] ,
        [ owl:onProperty [ owl:inverseOf :spouse ] ; owl:onClass :Marriage ;
          owl:maxQualifiedCardinality 2 ] ,
        [ owl:onProperty :marriedTo ; owl:minCardinality 1 ] .
    :Marriage a gufo:Kind ; rdfs:subClassOf gufo:Relator .
    :spouse rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Marriage ; rdfs:range :Spouse .
    :marriedTo rdfs:domain :Spouse ; rdfs:range :Spouse ; gufo:isDerivedFrom :Marriage ;
        pin:closed true .
    :Rite a owl:Class ; owl:oneOf ( :civil :church ) .
    :rite rdfs:domain :Marriage ; rdfs:range :Rite .
    :size rdfs:domain :Firm ; rdfs:range [ a rdfs:Datatype ; owl:oneOf ( "big" "small" ) ] .
    """
    page = generated(tmp_path, model)["reference.md"]
    section = {text.partition("\n")[0]: text for text in page.split("\n## ")}
    assert "- Disjoint with: [Firm](#firm)" in section["Person"]
    assert "- Derived from it: `married_to`" in section["Marriage"]
    assert "derived from [Marriage](#marriage) | 1..\\* |" in section["Spouse"]
    assert "| `spouse` | [Marriage](#marriage) | 1..2 |" in section["Spouse"]
    assert "- Values: `church`, `civil`" in section["Rite"]
    assert "one of `church`, `civil`" in section["Marriage"]
    assert "one of `big`, `small`" in section["Firm"]
