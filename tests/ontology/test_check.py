"""Each rule of `check`, on a model that breaks it and on the same model mended."""

import re
from pathlib import Path

import pytest
import rdflib

from ontopin.ontology.check.conversion import CONVERSION_RULES
from ontopin.ontology.errors import ModelError
from ontopin.shapes.check.rules import RULES, check
from ontopin.shapes.loading import BUNDLED_ONTOLOGY, BUNDLED_SHAPES, catalog_of, read_model
from support.corpus import SLUGS, files, needs_corpus
from support.made_up import EX, STAFF, STAFF_PATHS, loaded

BASE = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Firm a gufo:Kind ; rdfs:subClassOf gufo:Object ; owl:disjointWith :Person .
:Worker a gufo:Role ; rdfs:subClassOf :Person .
:Job a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:Party a gufo:EventType ; rdfs:subClassOf gufo:Event .
:worker rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job ; rdfs:range :Worker .
:firm rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job ; rdfs:range :Firm .
:age a owl:DatatypeProperty, owl:FunctionalProperty ; rdfs:domain :Person ; rdfs:range xsd:integer .
:likes a owl:ObjectProperty ; rdfs:range :Person .
:Between rdfs:subClassOf :Worker .
"""
MEDIATES = "owl:onProperty gufo:mediates"
MEDIATED_BY = "owl:onProperty [ owl:inverseOf gufo:mediates ]"
LIKES = "owl:onProperty :likes"
SPECIES = ":A a :X ; rdfs:subClassOf :Person . :B a :X ; rdfs:subClassOf :Person ."

# The rule, a model in which `|` stands for the part that differs, that part broken, and mended.
CASES = [
    ("missing-kind", ":X a gufo:SubKind ; rdfs:subClassOf | .", "gufo:Object", ":Person"),
    ("kind-under-sortal", ":X a gufo:| ; rdfs:subClassOf :Between .", "Kind", "Role"),
    ("several-kinds", ":X a gufo:Role ; rdfs:subClassOf :Between | .", ", :Job", ""),
    ("rigid-under-anti-rigid", ":X a gufo:| ; rdfs:subClassOf :Between .", "SubKind", "Role"),
    ("rigid-under-anti-rigid", ":X a gufo:| ; rdfs:subClassOf :Between .", "Mixin", "Role"),
    ("non-sortal-under-sortal", ":X a gufo:| ; rdfs:subClassOf :Between .", "RoleMixin", "Role"),
    ("disjoint-natures", ":X rdfs:subClassOf :Between, gufo:| .", "Relator", "Collection"),
    ("disjoint-parents", ":X rdfs:subClassOf :Between | .", ", :Firm", ""),
    ("subclass-cycle", ":X rdfs:subClassOf :Y . :Y rdfs:subClassOf | .", ":X", ":Person"),
    ("several-stereotypes", ":X a gufo:Kind, gufo:| .", "Category", "Sortal"),
    ("stereotype-against-nature", ":X a gufo:| ; rdfs:subClassOf :Party .", "Kind", "EventType"),
    ("stereotype-against-nature", ":X a gufo:| ; rdfs:subClassOf :Firm .", "EventType", "SubKind"),
    (
        "instance-outside-base",
        ":T rdfs:subClassOf gufo:Type ; gufo:categorizes :Person . :X a :T ; rdfs:subClassOf | .",
        ":Firm",
        ":Between",
    ),
    (
        "partition-not-disjoint",
        f":X rdfs:subClassOf gufo:Type ; gufo:partitions :Person . {SPECIES} |",
        "",
        ":A owl:disjointWith :B .",
    ),
    ("missing-nature", ":X a gufo:Kind ; | .", "", "rdfs:subClassOf gufo:Object"),
    ("nature-as-stereotype", ":X a owl:Class ; | gufo:Object .", "a", "rdfs:subClassOf"),
    (
        "lone-phase",
        ":X a gufo:Phase ; rdfs:subClassOf :Person . :Y a gufo:| ; rdfs:subClassOf :Person .",
        "SubKind",
        "Phase",
    ),
    ("phase-under-role", ":X a gufo:Phase ; rdfs:subClassOf | .", ":Between", ":Person"),
    (
        "mediation-by-non-relator",
        ":X rdfs:subClassOf :Person, [ | ; owl:someValuesFrom :Job ] .",
        MEDIATES,
        MEDIATED_BY,
    ),
    (
        "mediation-by-non-relator",
        ":X rdfs:subPropertyOf :firm ; rdfs:domain | .",
        ":Person",
        ":Job",
    ),
    (
        "mediated-non-endurant",
        f":X rdfs:subClassOf :Job, [ {MEDIATES} ; owl:someValuesFrom | ] .",
        ":Party",
        ":Person",
    ),
    (
        "role-without-relator",
        ":X a gufo:Role ; rdfs:subClassOf :Firm | .",
        "",
        f", [ {MEDIATED_BY} ; owl:someValuesFrom :Job ]",
    ),
    (
        "aspect-without-bearer",
        ":X rdfs:subClassOf gufo:Quality | .",
        "",
        ", [ owl:onProperty gufo:inheresIn ; owl:someValuesFrom :Person ]",
    ),
    ("relator-without-mediation", ":X rdfs:subClassOf | .", "gufo:Relator", ":Job"),
    (
        "relator-with-one-participant",
        f":X rdfs:subClassOf gufo:Relator, [ {MEDIATES} ; owl:onClass :Person ; "
        "owl:minQualifiedCardinality | ] .",
        "1",
        "2",
    ),
    (
        "material-without-derivation",
        ":X a gufo:MaterialRelationshipType ; | .",
        "",
        "gufo:isDerivedFrom :Job",
    ),
    (
        "ambiguous-derivation",
        ":X a owl:ObjectProperty ; gufo:isDerivedFrom :Job ; rdfs:domain :Worker | .",
        "",
        "; pin:toRole :firm",
    ),
    ("unknown-gufo-term", ":X a gufo:| .", "Subkind", "SubKind"),
    ("unknown-gufo-term", ":X a <|://purl.org/nemo/gufo#Kind> .", "https", "http"),
    ("unknown-pin-term", ':X a gufo:Kind ; pin:| "x" .', "objecttype", "objectType"),
    ("unloaded-import", ":X owl:imports other: . |", "", "other: a owl:Ontology ."),
    ("unloaded-parent", ":X rdfs:subClassOf | .", ":Persn", ":Person"),
    ("shared-object-type", ":X a gufo:Kind . other:X a gufo:Kind ; | .", "", 'pin:objectType "y"'),
    (
        "ambiguous-identity",
        ":Y a gufo:EventType . :X rdfs:subClassOf :Y, :Party ; | .",
        "",
        'pin:objectType "x"',
    ),
    (
        "shared-property-name",
        ":X rdfs:subClassOf :Person . other:age rdfs:domain :X ; | .",
        "",
        'pin:name "years"',
    ),
    ("not-gufo", ":X a <|> .", "https://w3id.org/ontouml#Class", EX + "Person"),
    ("unknown-owl-term", ":X rdfs:range xsd:| .", "strng", "string"),
    ("unknown-owl-term", ":X |ClassOf :Person .", "owl:sub", "rdfs:sub"),
    ("unknown-owl-term", ":X rdfs:| :Person .", "subclassOf", "subClassOf"),
    ("unknown-owl-term", ':X rdfs:label "1"^^xsd:| .', "Integer", "integer"),
    ("unknown-owl-term", ":X rdfs:range <http://www.w3.org/2001/XMLSchema|date> .", "", "#"),
    ("misspelt-term", ":X rdfs:domain :| .", "Persn", "Person"),
    ("misspelt-term", ":X owl:disjointWith :| .", "Preson", "Person"),
    ("misspelt-term", ":X owl:hasKey ( :age :| ) .", "liks", "likes"),
    ("misspelt-term", ":X sh:property [ sh:path :| ] .", "Age", "age"),
    ("undeclared-term", ":X sh:property [ sh:path ( :likes | ) ] .", ":height", "other:height"),
    ("undeclared-term", ":X rdfs:range [ owl:unionOf ( :Person :| ) ] .", "Robot", "Firm"),
    *(
        ("malformed-axiom", f":X {axiom} .", broken, mended)
        for axiom, broken, mended in [
            ("owl:hasKey |", ":age", "( :age )"),
            ("owl:hasKey ( | )", '"age"', ":age"),
            ("rdfs:domain |", "( :Person :Firm )", "[ owl:unionOf ( :Person :Firm ) ]"),
            ("rdfs:range |", '"xsd:string"', "xsd:string"),
            ("rdfs:domain |", "xsd:string", ":Person"),
            ("rdfs:range |", ":age", ":Person"),
            ("sh:path |", ":Person", ":age"),
            ("sh:closed |", '"yes"', "true"),
            ("sh:or |", "[ sh:class :Firm ]", "( [ sh:class :Firm ] )"),
            ('sh:in ( "|"^^xsd:date )', "2023-02-29", "2024-02-29"),
            ("a owl:AllDisjointClasses ; |", "", "owl:members ( :Person :Job )"),
            ("rdfs:subClassOf [ owl:onProperty :age ; owl:maxCardinality | ]", "-1", "1"),
            ("rdfs:subClassOf [ owl:maxCardinality 1 ; | ]", "", "owl:onProperty :age"),
            ("rdfs:subClassOf [ owl:onProperty :age ; | ]", "", "owl:cardinality 1"),
            ("rdfs:subClassOf [ owl:onProperty :age ; owl:|ardinality 1 ]", "qualifiedC", "c"),
        ]
    ),
    ("disjoint-domains", ":X rdfs:domain :Person, | .", ":Firm", ":Worker"),
    ("disjoint-domains", ":X rdfs:range xsd:integer, xsd:| .", "date", "decimal"),
    *(
        ("outside-domain-or-range", f":X {axiom} .", broken, mended)
        for axiom, broken, mended in [
            ("rdfs:subPropertyOf gufo:participatedIn ; rdfs:domain |", ":Party", ":Person"),
            ("owl:inverseOf :likes ; rdfs:domain |", ":Firm", ":Worker"),
            ("a owl:SymmetricProperty ; rdfs:domain :Person ; rdfs:range |", ":Firm", ":Person"),
            (
                "rdfs:subClassOf :Party, [ owl:onProperty | ; owl:someValuesFrom :Person ]",
                "gufo:participatedIn",
                "[ owl:inverseOf gufo:participatedIn ]",
            ),
            ("rdfs:subClassOf | ; owl:hasKey ( :age )", ":Firm", ":Person"),
            ("a | ; gufo:participatedIn :gala", ":Party", ":Person"),
            ("rdfs:subClassOf | ; gufo:participatedIn :Party", ":Party", ":Person"),
        ]
    ),
    *(
        ("impossible-restriction", f":X rdfs:subClassOf :Person, {bounds} .", broken, mended)
        for bounds, broken, mended in [
            (f"[ {LIKES} ; owl:minCardinality 2 ; owl:maxCardinality | ]", "1", "2"),
            ("[ owl:onProperty :age ; owl:minCardinality | ]", "2", "1"),
            (
                f":Y, [ {LIKES} ; owl:someValuesFrom | ] . :Y rdfs:subClassOf "
                f"[ {LIKES} ; owl:maxQualifiedCardinality 0 ; owl:onClass :Worker ]",
                ":Between",
                ":Person",
            ),
            (
                f"[ {LIKES} ; owl:someValuesFrom :Person ], [ {LIKES} ; owl:allValuesFrom | ]",
                ":Firm",
                ":Worker",
            ),
        ]
    ),
    ("impossible-property", ":X a owl:SymmetricProperty, owl:|Property .", "Asymmetric", "Object"),
    ("impossible-property", ":X a owl:|Property ; rdfs:range xsd:date .", "Object", "Datatype"),
    ("impossible-property", ":X a owl:DatatypeProperty ; rdfs:subPropertyOf | .", ":likes", ":age"),
    (
        "disjoint-equivalents",
        ":X rdfs:subClassOf :Person ; owl:equivalentClass | .",
        ":Firm",
        ":Worker",
    ),
    *(
        ("impossible-constraint", f":X {constraint} .", broken, mended)
        for constraint, broken, mended in [
            ("sh:property [ sh:path :age ; sh:minCount 2 ; sh:maxCount | ]", "1", "2"),
            ("sh:not [ sh:minInclusive 5 ; sh:| 5 ]", "maxExclusive", "maxInclusive"),
            ("sh:minLength 3 ; sh:maxLength |", "2", "3"),
            ('sh:not [ sh:pattern "|" ]', "(", "a"),
            (
                "rdfs:range [ owl:onDatatype xsd:integer ; owl:withRestrictions "
                "( [ xsd:minInclusive 5 ] [ xsd:maxInclusive | ] ) ]",
                "4",
                "5",
            ),
        ]
    ),
    ("not-enforced", ":X owl:| :likes .", "propertyDisjointWith", "inverseOf"),
    ("shape-target-missing", ":X sh:targetClass | .", ":Persn", ":Person"),
    ("shape-class-missing", ":X sh:property [ sh:path :likes ; sh:class | ] .", ":No", ":Person"),
    ("unknown-shacl-term", ":X sh:property [ sh:path :age ; sh:| 1 ] .", "mincount", "minCount"),
    ("shape-not-run", ":X sh:targetClass :Person ; | .", "sh:rule [ a sh:TripleRule ]", ""),
    ("shape-cannot-run", ":X sh:targetClass :Person ; | .", 'sh:js [ sh:jsFunctionName "f" ]', ""),
    *(
        ("shape-cannot-run", f':X sh:targetClass :Person ; {use} [ sh:select "{query}" ] .', *parts)
        for use, query, *parts in [
            ("sh:sparql", "SELECT $this { $this :age ?a |", "", "}"),
            (
                "sh:sparql",
                "SELECT $this (COUNT(*) AS ?n) { $this :age ?a } |",
                "",
                "GROUP BY $this",
            ),
            ("sh:target", "SELECT ?this { ?this :age ?a FILTER |(?a) }", ":unknown", "BOUND"),
        ]
    ),
    *(
        ("shape-contradiction", f":X sh:targetClass {target} ; sh:property [ {shape} ] .", *parts)
        for target, shape, *parts in [
            (":Person", "sh:path :age ; sh:datatype xsd:|", "string", "int"),
            (":Person", "sh:path :age ; sh:minCount |", "2", "1"),
            (":Person", "sh:path :age ; |", "sh:class :Firm", "sh:nodeKind sh:Literal"),
            (
                ":Person",
                "sh:path :age ; sh:minInclusive 5 ] , [ sh:path :age ; sh:| 5",
                "maxExclusive",
                "maxInclusive",
            ),
            (":Person", "sh:path :age ; sh:datatype xsd:integer ; sh:in ( | )", '"1"', "1"),
            (
                ":Person",
                "sh:path :nick ; sh:minLength 3 ] , [ sh:path :nick ; sh:maxLength |",
                "2",
                "3",
            ),
            (":Person", "sh:path :likes ; sh:class |", ":Firm", ":Worker"),
            (":Person", "sh:path :likes ; |", "sh:datatype xsd:string", "sh:nodeKind sh:IRI"),
            ("|", "sh:path :age ; sh:minCount 1", ":Firm", ":Worker"),
        ]
    ),
]


def findings(folder, turtle, severities=None):
    return check(*loaded(folder, turtle), severities or {})


def findings_of(paths):
    model = read_model(paths)
    return check(catalog_of(model), model, {})


@pytest.mark.parametrize(("rule", "model", "broken", "mended"), CASES, ids=[c[0] for c in CASES])
def test_rule_finds_its_fault_and_accepts_the_mend(tmp_path, rule, model, broken, mended):
    def subjects(part):
        found = findings(tmp_path, BASE + model.replace("|", part))
        return [finding.subject for finding in found if finding.rule == rule]

    assert EX + "X" in subjects(broken)
    assert subjects(mended) == []


def test_every_rule_has_a_case():
    """Turtle cannot break the rules on OntoUML, whose cases are in tests/ontology/ontouml."""
    assert {case[0] for case in CASES} == {r.name for r in RULES if r not in CONVERSION_RULES}


def test_the_docs_list_every_rule_with_its_severity():
    page = (Path(__file__).parents[2] / "docs" / "checking.md").read_text(encoding="utf-8")
    listed = [
        (name, severity)
        for cells in re.findall(r"^\| \w+ \|( `.*|) \| (`.*) \|$", page, re.MULTILINE)
        for severity, cell in zip(("error", "warning"), cells, strict=True)
        for name in re.findall(r"`(.*?)`", cell)
    ]
    assert sorted(listed) == sorted((rule.name, rule.severity) for rule in RULES)


def test_sound_models_have_no_findings(tmp_path):
    assert findings(tmp_path, BASE) == []
    assert findings(tmp_path, STAFF + STAFF_PATHS) == []
    assert findings_of([BUNDLED_ONTOLOGY, BUNDLED_SHAPES]) == []


def test_finding_says_where_what_and_how_to_mend(tmp_path):
    model = BASE + "\n# A comment.\n:Boss\n    a gufo:Kind ;\n    rdfs:subClassOf :Person ."
    assert list(map(str, findings(tmp_path, model))) == [
        "model.ttl:14: error: The Kind Boss specialises the Kind Person, which has an identity "
        "already. Make it a SubKind, Phase or Role. [kind-under-sortal]"
    ]


def test_typo_in_a_nested_shape_has_its_own_line_and_a_suggestion(tmp_path):
    model = BASE + ":S sh:targetClass :Person ;\n sh:property [ sh:path :age ; sh:mincount 1 ] ."
    (finding,) = findings(tmp_path, model)
    assert (finding.subject, finding.line) == (EX + "S", 13)
    assert finding.message.endswith('Did you mean "minCount"?')


@pytest.mark.parametrize("vocabulary", ["SH", "RDF", "RDFS", "OWL"])
def test_every_term_of_the_languages_is_known(tmp_path, vocabulary):
    terms = ", ".join(f"<{term}>" for term in dir(getattr(rdflib, vocabulary)))
    assert findings(tmp_path, f"{BASE} :note :mentions {terms}, sh:in, sh:or, sh:class .") == []


@pytest.mark.parametrize("ending", ["#", "", "#/1.0.0"])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_gufo_needs_no_loading_however_its_import_is_spelt(tmp_path, scheme, ending):
    assert (
        findings(tmp_path, f"{BASE} : owl:imports <{scheme}://purl.org/nemo/gufo{ending}> .") == []
    )


@pytest.mark.parametrize(("level", "expected"), [("error", ["error"]), ("off", [])])
def test_severity_can_be_changed(tmp_path, level, expected):
    found = findings(tmp_path, ":X a gufo:Kind .", {"missing-nature": level})
    assert [finding.severity for finding in found] == expected


@pytest.mark.parametrize(
    ("severities", "message"),
    [
        ({"lone_phase": "off"}, 'no rule "lone_phase". Did you mean "lone-phase"'),
        ({"lone-phase": "ignore"}, 'Choose "error", "warning" or "off"'),
    ],
)
def test_wrong_setting_is_refused(tmp_path, severities, message):
    with pytest.raises(ModelError, match=message):
        findings(tmp_path, BASE, severities)


def errors_of(paths):
    found = findings_of(paths)
    return {(f.rule, f.subject.partition("#")[2], f.line) for f in found if f.severity == "error"}


@needs_corpus
def test_gufos_invalid_example_has_its_two_faults():
    assert errors_of(files("gufo-01-invalid")) == {
        ("kind-under-sortal", "Manager", 41),
        ("rigid-under-anti-rigid", "Manager", 41),
    }


@needs_corpus
@pytest.mark.parametrize("slug", [s for s in SLUGS if s.startswith("gufo") and "invalid" not in s])
def test_gufos_valid_examples_have_no_error(slug):
    assert errors_of(files(slug)) == set()


@needs_corpus
def test_every_term_of_gufo_itself_is_known():
    assert errors_of(files("_gufo", "reference")) == set()
