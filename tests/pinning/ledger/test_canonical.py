"""Canonical JSON, and the canonical form of each typed value."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from ontopin.ontology.literals import double_text, reader
from ontopin.ontology.vocabulary import XSD
from ontopin.pinning.ledger.canonical import MAX_SAFE_INTEGER, canonical_json
from support import SHARED, needs_shared

# Keys from both sides of the surrogates are where code point order and UTF-16 order differ.
keys = st.text() | st.text("a\ue000\uffff\U00010000\U0001f600", max_size=3)
payloads = st.recursive(
    st.none() | st.booleans() | st.integers(-MAX_SAFE_INTEGER, MAX_SAFE_INTEGER) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


@given(payloads)
def test_canonical_json_agrees_with_rfc8785(payload):
    assert canonical_json(payload) == rfc8785.dumps(payload)


@given(st.floats(allow_nan=False, allow_infinity=False).filter(bool))
def test_a_double_is_written_as_rfc8785_writes_it(number):
    assert double_text(number).encode() == rfc8785.dumps(number)


@needs_shared
@pytest.mark.parametrize("name", ["arrays", "french", "unicode", "weird"])
def test_the_rfc_examples_without_floats(name):
    suite = SHARED / "suites" / "jcs"
    value = json.loads((suite / "input" / f"{name}.json").read_bytes())
    assert canonical_json(value) == (suite / "output" / f"{name}.json").read_bytes()


@pytest.mark.parametrize(
    ("datatype", "forms", "canonical"),
    [
        (
            "decimal",
            ["52000.50", " +52000.5 ", "5.20005E4", 52000.5, Decimal("52000.500")],
            "52000.5",
        ),
        ("decimal", ["-0.0", 0, "0e10"], "0"),
        ("decimal", ["1e3", 1000, "1000.00"], "1000"),
        (
            "decimal",
            ["0.12345678901234567890123456789012345"],
            "0.12345678901234567890123456789012345",
        ),
        ("integer", ["007", 7, "+7", 7.0, Decimal("7.00")], "7"),
        ("integer", [10**30, "1" + "0" * 30], "1" + "0" * 30),
        ("double", ["22.0", 22, "2.2E1"], "22"),
        ("double", ["0.1234567890123456", 0.1234567890123456], "0.1234567890123456"),
        ("double", ["INF", float("inf")], "INF"),
        ("time", ["09:30:00Z", "09:30:00.000+00:00", "10:30:00+01:00"], "09:30:00Z"),
        ("time", ["09:30:00.50"], "09:30:00.5"),
        ("duration", ["PT60M", "PT1H", "P0DT3600.0S"], "PT1H"),
        ("duration", ["-P13MT25H0.50S"], "-P1Y1M1DT1H0.5S"),
        ("duration", ["P0Y", "-PT0S"], "PT0S"),
        ("hexBinary", ["0f", "0F"], "0F"),
        ("gYear", ["2024+00:00", "2024Z"], "2024Z"),
        ("boolean", [True, "TRUE", "1", " true "], "true"),
        ("date", ["2024-03-01", date(2024, 3, 1)], "2024-03-01"),
        (
            "dateTime",
            [
                "2024-03-01T09:30:00+01:00",
                "2024-03-01 08:30Z",
                "2024-03-01T08:30:00.000Z",
                datetime(2024, 3, 1, 8, 30, tzinfo=UTC),
            ],
            "2024-03-01T08:30:00Z",
        ),
        ("dateTime", ["2024-03-01T08:30:00.123456780Z"], "2024-03-01T08:30:00.12345678Z"),
        ("dateTime", ["0001-01-01"], "0001-01-01T00:00:00Z"),
    ],
)
def test_a_typed_value_has_one_form(datatype, forms, canonical):
    assert {reader(XSD[datatype])(form, None) for form in forms} == {canonical}


@pytest.mark.parametrize(
    ("datatype", "value", "complaint"),
    [
        ("decimal", "1,234", "is not a number"),
        ("decimal", True, "is not a number"),
        ("decimal", float("nan"), "is not a number"),
        ("decimal", "1e999999999999999999999999", "limit of 1,000 digits"),
        ("integer", "1e999999999", "limit of 1,000 digits"),
        ("integer", "1.5", "not a whole number"),
        ("integer", "1_000", "is not a number"),
        ("byte", 128, "outside the range of xsd:byte"),
        ("double", "1e400", "too large for a double"),
        ("boolean", "maybe", "not true or false"),
        ("string", 7, "Put it in quotes"),
        ("date", "2023-02-29", "not on the calendar"),
        ("dateTime", "2024-03-01T09:30:00", "without an offset"),
        ("dateTime", "0001-01-01T00:00:00+01:00", "outside the years"),
        ("date", "2020-01-01+99:99", "is not a date"),
        ("gYear", "24", "not an xsd:gYear"),
    ],
)
def test_a_value_that_does_not_fit_says_why(datatype, value, complaint):
    with pytest.raises(ValueError, match=complaint):
        reader(XSD[datatype])(value, None)


def test_a_zone_settles_a_time_without_an_offset():
    assert (
        reader(XSD.dateTime)("2024-07-01T12:00", ZoneInfo("Europe/Paris")) == "2024-07-01T10:00:00Z"
    )


@pytest.mark.parametrize("time", ["2024-03-31T02:30", "2024-10-27T02:30"])
def test_a_zone_cannot_settle_a_time_when_the_clocks_change(time):
    with pytest.raises(ValueError, match="skipped or repeated"):
        reader(XSD.dateTime)(time, ZoneInfo("Europe/Paris"))
