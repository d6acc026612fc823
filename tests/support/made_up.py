"""Small made-up models for the tests of `check` and `generate`."""

import re
import sys
import types
from itertools import count

from ontopin.codegen.files import generate
from ontopin.shapes.loading import catalog_of, read_model

EX = "https://example.org/m#"
PREFIXES = (
    f"@prefix : <{EX}> . @prefix other: <https://example.org/other#> . "
    "@prefix gufo: <http://purl.org/nemo/gufo#> . @prefix pin: <urn:ontopin:vocabulary#> . "
    "@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix sh: <http://www.w3.org/ns/shacl#> . "
    "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . "
    "@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . "
)
"""On one line, so that a model's lines keep their numbers."""

STAFF = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:Object ; rdfs:comment "A human being." .
:Organization a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Employee a gufo:Role ; rdfs:subClassOf :Person .
:Employer a gufo:Role ; rdfs:subClassOf :Organization .
:Employment a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:Report a gufo:Kind ; rdfs:subClassOf gufo:Object ; pin:initialState "draft" ;
    pin:transition [ pin:trigger "file" ; pin:fromState "draft" ; pin:toState "filed" ] .
:Page a gufo:Kind ; rdfs:subClassOf gufo:Object ; owl:hasKey ( :number ) .
:Agent a gufo:Category ; rdfs:subClassOf gufo:Object .
:employee rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Employment ; rdfs:range :Employee .
:employer rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Employment ; rdfs:range :Employer .
:salary rdfs:domain :Employment ; rdfs:range xsd:decimal .
:name rdfs:domain [ owl:unionOf ( :Person :Organization ) ] ; rdfs:range xsd:string .
:number rdfs:domain :Page ; rdfs:range xsd:positiveInteger .
:PersonShape sh:targetClass :Person ; sh:property
    [ sh:path :name ; sh:datatype xsd:string ; sh:minCount 1 ; sh:maxCount 1 ] .
:EmploymentShape sh:targetClass :Employment ; sh:property
    [ sh:path :employee ; sh:minCount 1 ; sh:maxCount 1 ] ,
    [ sh:path :employer ; sh:minCount 1 ; sh:maxCount 1 ] ,
    [ sh:path :salary ; sh:minInclusive 0 ; sh:maxCount 1 ] .
:ReportShape sh:targetClass :Report ; sh:property
    [ sh:path :code ; sh:datatype xsd:string ; sh:pattern "^[A-Z]{2}-\\\\d+$" ; sh:maxCount 1 ] ,
    [ sh:path :word ; sh:datatype xsd:string ; sh:pattern "a\\\\w" ; sh:flags "i" ] ,
    [ sh:path :status ; sh:in ( "open" "closed" ) ; sh:maxCount 1 ] ,
    [ sh:path :title ; sh:datatype xsd:string ; sh:minLength 2 ; sh:maxLength 4 ] ,
    [ sh:path :pageCount ; sh:datatype xsd:integer ; sh:minExclusive 0.5 ; sh:maxExclusive 9 ] ,
    [ sh:path :score ; sh:datatype xsd:double ; sh:maxInclusive 1 ] ,
    [ sh:path :tag ; sh:datatype xsd:string ; sh:maxCount 2 ] ,
    [ sh:path :created ; sh:datatype xsd:dateTime ; sh:maxCount 1 ] ,
    [ sh:path :due ; sh:datatype xsd:date ; sh:maxCount 1 ] ,
    [ sh:path :public ; sh:datatype xsd:boolean ; sh:maxCount 1 ] ,
    [ sh:path :owner ; sh:class :Person ; sh:maxCount 1 ] ,
    [ sh:path :advice ; sh:datatype xsd:integer ; sh:minCount 1 ; sh:severity sh:Warning ] .
"""

STAFF_PATHS = "".join(
    f":{name} rdfs:domain :Report . "
    for name in re.findall(r"sh:path :(\w+)", STAFF.partition(":ReportShape")[2])
)
"""Declares the properties that STAFF has only in its shapes."""

NASTY_TEXT = (
    "say \"\"\" and ''' \\N{x} \\\n```mermaid\n# A | b <script>alert(1)</script> &amp; `c` "
    '[d](e) *f* {{ g }} %%{init}%% --> "]; click n0 direction LR\x00\u2028\r ends in "'
)
_NASTY = '"' + "".join(f"\\u{ord(character):04x}" for character in NASTY_TEXT) + '"'

CLASS_NAMES = [
    *["3DModel", "yield", "date", "Event", "Role", "None", "ValueError", "Field", "Decimal"],
    *["A-FP", "A_FP", "_Private", "Café", "Cafe\u0301", "Descri\ufffd\ufffdo", "ﬁle", "file"],
    *["Car_SideCar", "Car_Side_Car", "CreditAccount", "creditAccount", "5.lI7x", "Classes"],
    *["Select", "HyperNode", "_Element", "typing", "str", "日本", "a'b", "x" * 200, "-"],
]
PROPERTY_NAMES = [
    *["date", "object", "validFrom", "id", "iri", "state", "class", "yield", "3d", "str", "self"],
    *["datetime", "decimal", "typing", "pydantic", "copy", "json", "schema", "register", "list"],
    *["modelConfig", "model_name", "toRecord", "naïve", "first-name", "firstName", "ﬁn", "fin"],
    *["select", "version", "ontologyIri", "type", "roles", "_", "property"],
]
_RANGES = ["xsd:date", "xsd:string", "xsd:decimal", "xsd:integer", ":Thing", "xsd:double"]
HOSTILE = "\n".join(
    [
        *(f"<{EX}{name}> a gufo:Kind ; rdfs:subClassOf :Any ." for name in CLASS_NAMES),
        *(
            f"<{EX}{name}> rdfs:domain :Thing ; rdfs:range {_RANGES[n % len(_RANGES)]} ."
            for n, name in enumerate(PROPERTY_NAMES)
        ),
        f"""
        :Any a gufo:Category ; rdfs:subClassOf gufo:Object .
        :Thing a gufo:Kind ; rdfs:label {_NASTY} ; rdfs:comment {_NASTY} ;
            pin:initialState {_NASTY} ;
            pin:transition [ pin:trigger {_NASTY} ; pin:fromState {_NASTY} ; pin:toState "end" ] .
        :note rdfs:comment {_NASTY} ; rdfs:range xsd:string .
        :ThingShape sh:targetClass :Thing ; sh:property [ sh:path :pick ; sh:in ( {_NASTY} "b" ) ] ,
            [ sh:path :like ; sh:datatype xsd:string ; sh:pattern {_NASTY} ; sh:flags "q" ] .
        other:Thing a gufo:Kind ; pin:objectType "other-thing" .
        other:date rdfs:domain :Thing .
        :Left rdfs:subClassOf :Thing . :Right rdfs:subClassOf :Thing .
        :Both rdfs:subClassOf :Left, :Right, :Thing .
        :Hen rdfs:subClassOf :Egg, :Thing . :Egg rdfs:subClassOf :Hen .
        :Bond a gufo:Kind ; rdfs:subClassOf gufo:Relator,
            [ owl:onProperty gufo:mediates ; owl:someValuesFrom :yield ] ,
            [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Thing ] ,
            [ owl:onProperty gufo:mediates ; owl:someValuesFrom other:Thing ] .
        """,
    ]
)

_modules = count()


def written(folder, turtle, name="model.ttl"):
    path = folder / name
    path.write_text(PREFIXES + turtle, encoding="utf-8")
    return path


def loaded(folder, turtle):
    """The catalog and the triples."""
    model = read_model([written(folder, turtle)], folder)
    return catalog_of(model, "urn:test"), model


def generated(folder, turtle):
    return generate(loaded(folder, turtle)[0])


def imported(source):
    module = types.ModuleType(f"generated_{next(_modules)}")
    sys.modules[module.__name__] = module
    exec(compile(source, module.__name__, "exec"), module.__dict__)
    return module
