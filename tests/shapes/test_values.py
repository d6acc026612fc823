"""Patterns, bounds and lexical spaces, whether they are compiled or run inside pySHACL."""

import jsonschema_rs
import orjson
import pydantic
import pytest

import ontopin
from ontopin.codegen.files import generate
from ontopin.ontology.literals import canonical
from ontopin.ontology.names import with_article
from ontopin.ontology.terms import Literal
from ontopin.ontology.vocabulary import XSD
from ontopin.shapes.ranges import range_complaint
from support import catalog_from, refusal
from support.made_up import imported

T = "https://example.org/test#"
THING = ":Thing a gufo:Kind . :Other a gufo:Kind . :p a rdf:Property . :q a rdf:Property . "
WAYS = {"directly": "{}", "in pySHACL": "sh:or ( [ {} ] )"}


def catalog_with(constraint, more=""):
    shape = f":Shape sh:targetClass :Thing ; sh:property [ sh:path :p ; {constraint} ] . "
    return catalog_from(THING + shape + more)


def thing(value, **more):
    return {"type": "Thing", "id": "x", "properties": {"p": value, **more}}


def is_accepted(catalog, value):
    return ontopin.PinStore(catalog).pin_graph([thing(value)], on_reject=bool).created == 1


def pattern_constraint(pattern, flags):
    return f'sh:pattern {orjson.dumps(pattern).decode()} ; sh:flags "{flags}"'


PATTERNS = [
    (r"^\p{Lu}\p{L}*$", "", "Émile", "émile"),
    (r"^[A-Z]{3}$", "", "ABC", "ABC\n"),
    (r"^[A-Z]{3}$", "m", "x\nABC\n", "ABCD"),
    (r"^[a-z-[aeiou]]+$", "", "xyz", "xaz"),
    (r"^[^a-z-[0-9]]$", "", "A", "1"),
    (r"^\w+$", "", "हिन्दी_1", "a b"),
    (r"^[\w-]+$", "", "a-b", "a.b"),
    (r"^\P{IsBasicLatin}$", "", "é", "e"),
    (r"^\i\c*$", "", "a-1", "1a"),
    (r"^a\sb$", "", "a b", "a\u00a0b"),
    (r"^a.b$", "", "a-b", "a\rb"),
    (r"^a.b$", "s", "a\nb", "ab"),
    (r"^# [a-f ]{2} $", "x", "#a ", "# aa"),
    (r"^a\p{Lu}", "i", "AB", "ab"),
    (r"a.$", "qi", "A.$", "ab"),
    (r"^(?=.*\d)[]$a-z\d]+$", "", "a]$1", "a1\n"),
    (r"(?is)^a.b$", "", "A\nB", "ab"),
]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("pattern", "flags", "good", "bad"), PATTERNS)
def test_pattern_is_read_as_xpath_reads_it(way, pattern, flags, good, bad):
    catalog = catalog_with(WAYS[way].format(pattern_constraint(pattern, flags)))
    assert (is_accepted(catalog, good), is_accepted(catalog, bad)) == (True, False)


@pytest.mark.parametrize(("pattern", "flags", "good", "bad"), PATTERNS)
def test_generated_files_read_a_pattern_as_the_store_does(pattern, flags, good, bad):
    files = generate(catalog_with(f"sh:datatype xsd:string ; {pattern_constraint(pattern, flags)}"))
    model = imported(files["models.py"]).Thing
    model(id="x", p=good)
    with pytest.raises(pydantic.ValidationError):
        model(id="x", p=bad)
    schema = jsonschema_rs.validator_for(orjson.loads(files["records.schema.json"]))
    assert schema.is_valid(thing(good))
    if not flags and "(?" not in pattern and "." not in pattern:
        assert not schema.is_valid(thing(bad))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("datatype", "bound", "within", "below"),
    [
        ("gYear", "2000", "2024", "1999"),
        ("gYear", "2000", "10000", "-2001"),
        ("gYearMonth", "2000-06", "2000-06Z", "2000-05"),
        ("gMonthDay", "--03-01", "--10-01", "--02-29"),
        ("gMonth", "--03", "--03", "--02"),
        ("gDay", "---10", "---31", "---09"),
        ("time", "09:00:00", "09:30:00Z", "09:30:00+01:00"),
        ("dateTime", "2020-01-01T00:00:00", "2020-01-01T24:00:00Z", "2020-01-01T13:59:59Z"),
        ("dayTimeDuration", "PT90M", "PT2H", "PT1H"),
        ("yearMonthDuration", "P1Y", "P13M", "-P2Y"),
        ("duration", "P1M", "P32D", "P30D"),
    ],
)
def test_bound_orders_every_datatype_of_time(way, datatype, bound, within, below):
    catalog = catalog_with(WAYS[way].format(f'sh:minInclusive "{bound}"^^xsd:{datatype}'))
    verdicts = [
        is_accepted(catalog, {"@value": v, "@type": XSD[datatype]}) for v in (within, below)
    ]
    assert verdicts == [True, False]


FORMS = [
    ("dayTimeDuration", "PT60M", "banana"),
    ("dayTimeDuration", "-P1DT1M", "P1M"),
    ("yearMonthDuration", "P13M", "P1D"),
    ("gYear", "0987", "02024"),
    ("gYear", "2024+14:00", "2024+14:30"),
    ("gMonth", "--12", "--13"),
    ("gMonthDay", "--02-29", "--04-31"),
    ("gDay", "---31", "31"),
    ("language", "pt-BR", "pt_BR"),
    ("token", "a b", "a  b"),
    ("normalizedString", " a ", "a\nb"),
    ("Name", "a:é", "1a"),
    ("NCName", "a.b", "a:b"),
    ("NMTOKENS", "1 2", "1,2"),
    ("QName", "a:b", "a:b:c"),
    ("base64Binary", "QQ==", "QQ="),
]


@pytest.mark.parametrize(("datatype", "good", "bad"), FORMS)
def test_datatype_is_held_to_its_lexical_space_and_kept_as_written(datatype, good, bad):
    assert canonical(Literal(good, XSD[datatype])).lexical == good
    by_shape = catalog_with(f"sh:datatype xsd:{datatype}")
    by_range = catalog_from(f"{THING} :p rdfs:range xsd:{datatype} .")
    for catalog in by_shape, by_range:
        assert is_accepted(catalog, good)
        assert f"an xsd:{datatype}, like" in refusal(ontopin.PinStore(catalog), thing(bad))


def test_end_of_a_day_is_the_start_of_the_next():
    end = Literal("2024-02-29T24:00:00+01:00", XSD.dateTime)
    assert canonical(end).lexical == "2024-02-29T23:00:00Z"
    assert canonical(Literal("24:00:00", XSD.time)).lexical == "00:00:00"
    for impossible in "2024-02-29T24:00:01Z", "9999-12-31T24:00:00Z":
        with pytest.raises(ValueError, match="not on the calendar"):
            canonical(Literal(impossible, XSD.dateTime))


@pytest.mark.parametrize(
    ("constraint", "value", "message"),
    [
        ("sh:not [ sh:datatype xsd:string ]", "a", '"a" must not have the datatype string.'),
        (
            "sh:or ( [ sh:minInclusive 5 ] [ sh:class :Other ] )",
            1,
            '"1" must be at least 5, or be a pinned Other.',
        ),
        ("sh:lessThan :q ; sh:message 'Swap them.'", 3, '"3" must be less than "q". Swap them.'),
        ("sh:languageIn ( 'en' 'de' )", "a", '"a" must be in one of the languages "en", "de".'),
        ("sh:pattern 'a', 'b'", "a", '"a" must match the pattern a and match the pattern b.'),
        (
            "sh:qualifiedValueShape [ sh:class :Other ] ; sh:qualifiedMinCount 1",
            1,
            "must have at least one value that would be a pinned Other.",
        ),
        (
            "sh:node [ sh:property [ sh:path :q ; sh:minCount 1 ] ]",
            {"@type": "Other"},
            'a nested value must have at least one value for "q".',
        ),
        (
            "sh:node :Named",
            {"@type": "Other"},
            'a nested value must conform to Named. The value needs a value for "q", and has none.',
        ),
    ],
)
def test_results_of_pyshacl_are_worded_as_compiled_ones_are(constraint, value, message):
    catalog = catalog_with(constraint, ":Named sh:property [ sh:path :q ; sh:minCount 1 ] .")
    assert (
        refusal(ontopin.PinStore(catalog), thing(value, q=2)) == f'record 1: Thing "p": {message}'
    )


@pytest.mark.parametrize(
    ("allowed", "value", "complaint"),
    [
        (":Age", Literal("5", XSD.integer), None),
        (":Age", Literal("5"), None),
        (":Age", Literal("-1", XSD.integer), "must be at least 0"),
        (":Age", Literal("old"), "must have the datatype integer"),
        ("[ owl:oneOf ( 1.50 2 ) ]", Literal("1.5"), None),
        ("[ owl:oneOf ( :a ) ]", T + "b", f'must be one of "{T}a"'),
        (
            "[ owl:unionOf ( :Age :Other ) ]",
            T + "b",
            "must have the datatype integer, or be an Other",
        ),
        (
            "[ owl:onDatatype xsd:string ; owl:withRestrictions ( [ xsd:pattern 'a|b' ] ) ]",
            Literal("ab"),
            "must match the pattern a|b",
        ),
    ],
)
def test_value_is_held_to_an_owl_range(allowed, value, complaint):
    catalog = catalog_from(
        f"""{THING} :p rdfs:range {allowed} . :Age a rdfs:Datatype ; owl:equivalentClass
        [ owl:onDatatype xsd:integer ; owl:withRestrictions ( [ xsd:minInclusive 0 ] ) ] ."""
    )
    value_sets = catalog.properties[T + "p"].value_sets
    assert range_complaint(value, value_sets, lambda _: False) == complaint


def test_article_goes_by_sound():
    for phrase in (
        *("a Person", "an Adult", "a User", "a University", "an Uncle", "an Hour", "a House"),
        *("an HTTPRequest", "a URL", "a European", "an UnknownCause", "an Élève", "an xsd:date"),
    ):
        assert with_article(phrase.partition(" ")[2]) == phrase
