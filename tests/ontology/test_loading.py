"""Ontology files in every syntax, as tools and people really save them."""

import socket

import pytest
import rdflib

from ontopin.ontology.errors import ModelError
from ontopin.shapes.loading import load_catalog, read_model
from support.made_up import EX, PREFIXES, STAFF

TURTLE = PREFIXES + STAFF
XML = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
  <owl:Class rdf:about="https://example.org/m#A">
    <rdfs:label>Café</rdfs:label>
  </owl:Class>
</rdf:RDF>
"""


def saved(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def refusal(folder, name, text, encoding="utf-8"):
    with pytest.raises(ModelError) as raised:
        read_model([saved(folder, name, text, encoding)], folder)
    return str(raised.value)


def with_doctype(declarations, body):
    return f'<?xml version="1.0"?>\n<!DOCTYPE rdf:RDF [\n{declarations}\n]>\n{body}'


@pytest.mark.parametrize("as_on_windows", [False, True])
@pytest.mark.parametrize(
    ("name", "syntax"),
    [
        ("m.ttl", "turtle"),
        ("m.nt", "nt"),
        ("m.trig", "trig"),
        ("m.jsonld", "json-ld"),
        ("m.rdf", "xml"),
        ("m.owl", "xml"),
        ("m.owl", "turtle"),
        ("M.OWL", "nt"),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_syntax_gives_the_same_catalog(tmp_path, name, syntax, as_on_windows):
    text = rdflib.Graph().parse(data=TURTLE, format="turtle").serialize(format=syntax)
    if as_on_windows:
        text = "\ufeff" + text.replace("\n", "\r\n")
    expected = load_catalog(saved(tmp_path, "plain.ttl", TURTLE))
    assert load_catalog(saved(tmp_path, name, text)).document == expected.document


def test_several_files_make_one_model_in_any_order(tmp_path):
    ontology, shapes = STAFF.split(":PersonShape")
    first = saved(tmp_path, "a.ttl", PREFIXES + ontology)
    second = saved(tmp_path, "b.ttl", f"{PREFIXES}:PersonShape{shapes}")
    whole = load_catalog(saved(tmp_path, "whole.ttl", TURTLE))
    assert load_catalog(first, second).document == whole.document
    assert load_catalog(second, first).document == whole.document


def test_blank_nodes_of_two_files_stay_apart(tmp_path):
    paths = [saved(tmp_path, f"{n}.nt", f'_:b <urn:p> "{n}" .\n') for n in range(2)]
    assert len(read_model(paths).subjects("urn:p")) == 2


@pytest.mark.parametrize(
    ("name", "text", "start"),
    [
        ("m.ttl", PREFIXES + "\n:A a :B .\n:C a .\n:D a :E .\n", "m.ttl:3: syntax error"),
        ("m.ttl", "\n\nx:A a x:B .\n", "m.ttl:3: syntax error: The prefix x:"),
        ("m.ttl", "<urn:a> a <urn:b> .\n<urn:c> a <urn:d>\n", "m.ttl:2: syntax error"),
        ("m.ttl", "\n<urn:a> a <urn:b ;\n  a <urn:c> .\n", "m.ttl:2: syntax error: the IRI"),
        ("m.owl", "\n\n<urn:a> a .\n", "m.owl:3: syntax error"),
        ("m.nt", "<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> .\n", "m.nt:2: syntax error"),
        ("m.trig", "<urn:g> {\n<urn:a> a .\n}\n", "m.trig:2: syntax error"),
        ("m.jsonld", '{"@id": "urn:a",\n\n"x" 1}\n', "m.jsonld:3: syntax error"),
        ("m.rdf", XML.replace("</owl:Class>", "</owl:Clas>"), "m.rdf:5: syntax error"),
        ("m.rdf", XML.removesuffix("\n</rdf:RDF>\n"), "m.rdf:5: syntax error: the file ends"),
    ],
    ids=lambda value: value[:30],
)
def test_syntax_error_gives_file_and_line(tmp_path, name, text, start):
    assert refusal(tmp_path, name, text).startswith(start)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            '<?xml version="1.0"?>\n<Ontology xmlns="http://www.w3.org/2002/07/owl#">'
            '<Declaration><Class IRI="#A"/></Declaration></Ontology>',
            "OWL/XML, which is not RDF. In Protégé, use File > Save as",
        ),
        ("Prefix(:=<urn:m#>)\nOntology(<urn:m>)", "functional or Manchester syntax"),
        ("Prefix: : <urn:m#>\nOntology: <urn:m>", "functional or Manchester syntax"),
        ('<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"></html>', "a web page"),
    ],
)
def test_owl_file_that_is_not_rdf_is_named_for_what_it_is(tmp_path, text, cause):
    assert cause in refusal(tmp_path, "m.owl", text)


@pytest.mark.parametrize("context", ['"URL"', '{"@version": 1.1, "@import": "URL"}'])
def test_remote_context_is_refused_and_not_fetched(tmp_path, context):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        context = context.replace("URL", f"http://127.0.0.1:{server.getsockname()[1]}/c")
        message = refusal(tmp_path, "m.jsonld", f'{{"@context": {context}, "name": "x"}}')
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "a remote JSON-LD context is never fetched" in message


@pytest.mark.parametrize("quote", "\"'")
def test_entities_may_shorten_iris(tmp_path, quote):
    entities = '<!ENTITY site "https://example.org/"> <!ENTITY m "&site;m#">'.replace('"', quote)
    text = with_doctype(entities, XML.replace(EX, "&m;"))
    model = read_model([saved(tmp_path, "m.owl", text)], tmp_path)
    assert model.place_of(EX + "A") == ("m.owl", 7)


BOMB = '<!ENTITY e0 "0123456789">' + "".join(
    f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 8)
)


def test_entity_bomb_is_refused_where_it_is_declared(tmp_path):
    message = refusal(tmp_path, "m.rdf", with_doctype(BOMB, XML.replace("Café", "&e7;")))
    assert message.startswith("m.rdf:3: the entity e2 is not plain text of at most 1,000")


def test_entity_in_a_comment_is_not_declared(tmp_path):
    text = with_doctype(f"<!-- {BOMB} -->", XML.replace("Café", "&e7;"))
    assert "undefined entity" in refusal(tmp_path, "m.rdf", text)


def test_external_entity_is_not_read(tmp_path):
    text = with_doctype('<!ENTITY e SYSTEM "other.txt">', XML.replace("Café", "&e;"))
    assert "the entity e is external" in refusal(tmp_path, "m.rdf", text)


def test_deeply_nested_json_is_refused(tmp_path):
    assert "depth limit" in refusal(tmp_path, "m.jsonld", '{"urn:p":' * 5000 + "1" + "}" * 5000)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_other_encoding_is_named(tmp_path, encoding):
    assert refusal(tmp_path, "m.rdf", XML, encoding).endswith("Save it as UTF-8.")


def test_unknown_ending_lists_the_known_ones(tmp_path):
    assert "must end in one of .ttl" in refusal(tmp_path, "m.txt", TURTLE)


def test_subject_is_placed_on_the_line_where_it_is_written(tmp_path):
    text = '\n:A a :B . # one\n\n# two\n:C\n  :p [\n  :q 1 ] .\n  :D :p """x\ny""" .\n'
    model = read_model([saved(tmp_path, "m.ttl", PREFIXES + text)])
    assert [model.place_of(EX + name)[1] for name in "ACD"] == [2, 5, 8]


def test_json_ld_gives_the_file_and_no_line(tmp_path):
    path = saved(tmp_path, "m.jsonld", '{"@id": "urn:a",\n"@type": "urn:B"\n}')
    assert read_model([path], tmp_path).place_of("urn:a") == ("m.jsonld", None)
