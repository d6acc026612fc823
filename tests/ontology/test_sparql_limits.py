"""No limit of the engine turns into an unbound value or a dropped row."""

import random
from collections import Counter
from decimal import ROUND_DOWN, ROUND_FLOOR, Context, Decimal, localcontext

import pyoxigraph as ox
import pytest

from ontopin import InputError
from ontopin.ontology.names import local_name
from ontopin.ontology.sparql.mending import mended
from ontopin.ontology.sparql.parsing import parse
from ontopin.ontology.sparql.running import run
from ontopin.ontology.vocabulary import PREFIXES
from support.speed import examples

NAMES = PREFIXES | {"": "urn:x#"}
DATA = "@prefix : <urn:x#> . :a :p :b ; :q :b ; :n 1 . :b :p :c . :g { :a :p :z } :h { :y :p :z }"
DAY, NOON = '"2020-01-31"^^xsd:date', '"2020-01-31T12:00:00Z"^^xsd:dateTime'


def days(count):
    return f'"P{count}D"^^xsd:dayTimeDuration'


def ask(query):
    store = ox.Store()
    store.load(DATA, ox.RdfFormat.TRIG)
    return run(store, mended(parse(query, NAMES)), lambda rows: [tuple(row) for row in rows])


def value(expression, where=""):
    ((found,),) = ask(f"SELECT ({expression} AS ?v) {{ {where} }}")
    return found


def shown(term):
    return None if term is None else f"{term.value} {local_name(term.datatype.value)}"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("?p / 12 * 1.03", "4291.666666666666666666 decimal"),
        ("1000 / (?p / 150000)", "3000.000000000000003 decimal"),
        ("0 / 1.5", "0 decimal"),
        ("ROUND(?p / 12 * 1.03 * 100) / 100", "4291.67 decimal"),
        ("IF(?p > 0, ?p / 12 * 1.03, 0) > 4291", "true boolean"),
        ("?p / 12 * 1.03 * 2e0", "8583.333333333334 double"),
        ("9223372036854775807 + 1", "9223372036854775808 decimal"),
        ("ABS(-9223372036854775807 - 1)", "9223372036854775808 decimal"),
        ("?p * 10000000000000000", "500000000000000000000 double"),
        ("0.0000000001 * 0.0000000001", "0.00000000000000000001 double"),
        ("xsd:integer(1e19)", "10000000000000000000 decimal"),
        ('xsd:decimal("0.12345678901234567891")', "0.123456789012345679 decimal"),
        ('xsd:double(" 1.5 ")', "1.5 double"),
        ('STRDT("99999999999999999999", xsd:integer) > 1', "true boolean"),
        (f"{DAY} + {days(30)}", "2020-03-01 date"),
        (f"{days(30)} + {NOON}", "2020-03-01T12:00:00Z dateTime"),
        (f'{DAY} + "P1M"^^xsd:yearMonthDuration', "2020-02-29 date"),
        (f"{DAY} + {days(15)} * 2", "2020-03-01 date"),
        (f"{days(3)} / 2", "P1DT12H dayTimeDuration"),
        (f'("2020-04-04"^^xsd:date - {DAY}) / {days(1)}', "64 decimal"),
        (f'{NOON} > "2020-01-31T11:00:00"^^xsd:dateTime', "true boolean"),
        (f"xsd:date({NOON}) = {DAY}", "true boolean"),
        (f"xsd:date({NOON}) NOT IN (1, {DAY})", "false boolean"),
        ("false < true", "true boolean"),
        ("?unbound IN ()", "false boolean"),
        (r'REGEX("abc", "^\\w{1,20}$")', "true boolean"),
        (r'REGEX("a c", "^\\w{1,20}$")', "false boolean"),
        (r'REGEX("abc"@en, CONCAT("^\\w{1,", "20}$"))', "true boolean"),
        (r'REGEX("abab", "^(ab)\\1$")', "true boolean"),
        (r'REGEX("a", "^[a-z-[aeiou]]$")', "false boolean"),
        (r'REGEX("a", "\\p{IsBasicLatin}")', "true boolean"),
        (r'REGEX("a\r", "^a.$")', "false boolean"),
        (r'REPLACE("abc", "^\\w{1,20}$", "[$0]")', "[abc] string"),
        (r'REPLACE("abc", "(b)", "$1x$12\\$")', "abxb2$c string"),
        (r'REPLACE("a.c", ".", "$", "q")', "a$c string"),
    ],
)
def test_an_expression_past_a_limit_of_the_engine_has_its_value(expression, expected):
    assert shown(value(expression, "BIND(50000 AS ?p)")) == expected


@pytest.mark.parametrize(
    "expression",
    [
        "1 / 0",
        "1 / 3 * 1.03 / 0.0",
        '"1" + 1',
        "?unbound * 1.03",
        ":a * 2",
        '"x"^^xsd:integer + 1',
        'xsd:integer("1.5")',
        'xsd:decimal("INF"^^xsd:double)',
        f"{DAY} + 1",
        f"{DAY} + {DAY}",
        f"{DAY} < {NOON}",
        f'"2020-02-30"^^xsd:date + {days(1)}',
        f'{days(30)} < "P1M"^^xsd:duration',
        'REGEX(1, "1")',
        'REGEX("a", "(")',
        'REPLACE("a", "a", "$")',
    ],
)
def test_a_type_error_leaves_the_value_unbound_and_drops_the_row(expression):
    assert value(expression) is None
    assert value(f"COALESCE({expression}, 7)").value == "7"
    assert ask(f"SELECT * {{ FILTER({expression}) }}") == []


@pytest.mark.parametrize(
    "expression",
    [
        f"{DAY} + {days(10**30)}",
        f"{days(1)} * 1e30",
        'REGEX("a", "a{99999999999}")',
        "DATATYPE(1) = xsd:int",
    ],
)
def test_what_cannot_be_computed_is_an_error_that_names_the_expression(expression):
    with pytest.raises(InputError) as raised:
        ask(f"SELECT * {{ FILTER(COALESCE({expression}, true)) }}")
    assert str(raised.value).startswith(f"{expression} cannot be computed")


@pytest.mark.parametrize("name", "adfmpz")
def test_a_duration_is_added_whatever_the_variables_are_called(name):
    where = f"VALUES (?{name} ?length) {{ ({NOON} {days(1)}) }}"
    assert value(f"?{name} + ?length", where).value == "2020-02-01T12:00:00Z"


@pytest.mark.parametrize(
    ("aggregate", "values", "expected"),
    [
        ("AVG(?x) * 1.05", "100 100 101", "105.35 decimal"),
        ("SUM(?x)", "9223372036854775807 1", "9223372036854775808 decimal"),
        ("SUM(?x)", "9223372036854775807 1 -2", "9223372036854775806 integer"),
        ("SUM(DISTINCT ?x)", "9223372036854775807 1 1", "9223372036854775808 decimal"),
        ("SUM(?x / 12 * 1.03)", "50000 50000", "8583.333333333333333332 decimal"),
        ("SUM(?x)", "9223372036854775807 1 1e0", "9223372036854776000 double"),
        ("AVG(?x)", "9223372036854775807 1", "4611686018427387904 decimal"),
        ("AVG(?x)", f"{days(1)} {days(2)}", "P1DT12H dayTimeDuration"),
        ("SUM(?x)", "", "0 integer"),
        ("SUM(?x)", "1 UNDEF", None),
        ("SUM(?x)", '1 "1" 1', None),
        ("AVG(?x)", f"1 {days(1)}", None),
        ("GROUP_CONCAT(?x)", "1 1", "1 1 string"),
    ],
)
def test_an_aggregate_has_its_value(aggregate, values, expected):
    assert shown(value(aggregate, f"VALUES ?x {{ {values} }}")) == expected


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (":loose :p* ?o", ["loose"]),
        ("?s :p? :loose", ["loose"]),
        (":loose ^(:p*)+ ?o", ["loose"]),
        (":loose :p* :loose", [""]),
        (":loose :p* :a", []),
        (":loose :p+ ?o", []),
        (":a :p* ?o", ["a", "b", "c"]),
        (":a :p* [ :p ?o ]", ["b", "c"]),
        ("VALUES ?s { :loose } ?s :p* ?o", []),
        ("GRAPH ?g { :a :p* ?o }", ["g a", "g z", "h a"]),
        ("GRAPH :absent { :a :p* ?o }", []),
        (":a :p|:q ?o", ["b", "b"]),
        ("[] (:p|:q)/:p ?o", ["c", "c"]),
        (":a (:p|:q)+ ?o", ["b", "c"]),
        ("?s :n ?n FILTER NOT EXISTS { :b :p* ?s }", ["1 a"]),
    ],
)
def test_a_path_gives_the_rows_that_the_standard_says(pattern, expected):
    rows = ask(f"SELECT * {{ {pattern} }}")
    found = (" ".join(term.value.removeprefix("urn:x#") for term in row) for row in rows)
    assert Counter(found) == Counter(expected)


def test_a_subquery_that_the_engine_would_ask_of_all_graphs_at_once_is_refused():
    with pytest.raises(InputError, match="Put the GRAPH inside"):
        ask("SELECT * { GRAPH ?g { SELECT (COUNT(*) AS ?n) { ?s ?p ?o } } }")


def test_deeply_nested_calculations_do_not_multiply_the_text():
    expression = "IF(true, 1 + " * 60 + "0" + ", 0)" * 60
    assert len(mended(parse(f"ASK {{ FILTER({expression}) }}", NAMES)).text) < 50_000
    assert value(expression).value == "60"


def test_a_long_list_of_times_is_searched():
    members = ", ".join(f'"{year}-01-31"^^xsd:date' for year in range(1500, 2500))
    assert value(f"?day IN ({members})", f"BIND({DAY} AS ?day)").value == "true"


def as_the_manual_rounds(number):
    """Past the engine's size a number is a double, and so is a small one with over 18 places."""
    if abs(number) < Decimal("1.7e20"):
        rounded = number.quantize(Decimal("1e-18"), rounding="ROUND_HALF_EVEN")
        if rounded == number or abs(number) >= Decimal("0.0001"):
            return rounded
    return float(number)


def calculated(sign, a, b):
    if isinstance(a, float) or isinstance(b, float):
        raise OverflowError
    if sign == "/":
        return as_the_manual_rounds((a / b).quantize(Decimal("1e-18"), ROUND_DOWN))
    return as_the_manual_rounds(a + b if sign == "+" else a - b if sign == "-" else a * b)


def random_expression(rng, depth):
    """Its text and its value. `OverflowError` means that a double is used in a further step."""
    if depth == 0 or rng.random() < 0.15:
        digits = rng.randrange(10 ** rng.choice([1, 1, 2, 5, 5, 12, 19])) * rng.choice([1, 1, -1])
        number = Decimal(digits).scaleb(-rng.choice([0, 0, 1, 2, 9, 18]))
        return f"({number:f})", number
    left, a = random_expression(rng, depth - 1)
    if rng.random() < 0.15 and not isinstance(a, float):
        name = rng.choice(["ABS", "FLOOR", "ROUND", "-"])
        whole = (a + Decimal("0.5") * (name == "ROUND")).to_integral_value(ROUND_FLOOR)
        return f"{name}({left})", {"ABS": abs(a), "-": -a}.get(name, whole)
    sign, (right, b) = rng.choice("+-**//"), random_expression(rng, depth - 1)
    return f"({left} {sign} {right})", calculated(sign, a, b)


def test_random_calculations_agree_with_pythons_decimal():
    rng, past_the_engine = random.Random(29), 0
    for _ in range(examples(1_500)):
        try:
            with localcontext(Context(prec=120)):
                text, expected = random_expression(rng, rng.randrange(1, 4))
        except (ArithmeticError, OverflowError):
            continue
        assert type(expected)(value(text).value) == expected, text
        past_the_engine += next(ox.Store().query(f"SELECT ({text} AS ?v) {{}}"))[0] is None
    assert past_the_engine > 50
