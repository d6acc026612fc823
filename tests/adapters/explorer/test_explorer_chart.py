"""A chart's axes hold whatever numbers and times a query returns."""

from decimal import Decimal
from itertools import pairwise

import hypothesis
from hypothesis import strategies

from ontopin.adapters.explorer.drawings.chart import chart_of
from ontopin.adapters.explorer.drawings.number_axis import NumberAxis, number_text
from ontopin.adapters.explorer.drawings.time_axis import TimeAxis
from ontopin.adapters.sparql.span import FIRST_DAY, LAST_MOMENT, Span
from ontopin.ontology.terms import Literal
from ontopin.ontology.vocabulary import XSD
from ontopin.pinning.ledger.entries import FUTURE, PAST

ALWAYS = Span(PAST, FUTURE, None)
NUMBERS = strategies.integers() | strategies.floats(allow_nan=False, allow_infinity=False)


@hypothesis.given(strategies.sets(NUMBERS.map(lambda n: Decimal(str(n))), min_size=1, max_size=3))
@hypothesis.example({Decimal(0)})
@hypothesis.example({Decimal(10**30), Decimal(10**30 + 1)})
def test_number_axis_has_a_few_different_labels_around_the_numbers(numbers):
    axis = NumberAxis.around(numbers)
    assert 2 <= len(set(map(number_text, axis.levels))) == len(axis.levels) <= 8
    assert all(0 <= axis.y(number) <= 100 for number in numbers)


@hypothesis.given(strategies.integers(FIRST_DAY, LAST_MOMENT), strategies.floats(0, 18))
def test_time_axis_has_labels_that_keep_apart(start, magnitude):
    end = min(start + int(10**magnitude), LAST_MOMENT)
    ticks = TimeAxis.around({start, end}, ALWAYS, 0).ticks()
    assert ticks
    assert all(b - a > 1.1 * len(label) for (a, label), (b, _) in pairwise(ticks))


def path_of(*held):
    def year(number):
        return Literal(f"{number}-01-01T00:00:00Z", XSD.dateTime)

    rows = [
        {"n": Literal(n, XSD.double), "valid_from": year(start), "valid_to": year(end)}
        for n, start, end in held
    ]
    (plot,) = chart_of(["n", *ALWAYS.columns], rows, (), ALWAYS, 0).plots
    (line,) = plot.lines
    return "".join(filter(str.isalpha, line.path))


def test_line_has_a_riser_only_where_one_number_plainly_follows_another():
    assert path_of(("1", 2001, 2002), ("2", 2002, 2003)) == "MHVH"
    assert path_of(("1", 2001, 2002), ("1.0", 2002, 2003)) == "MH"
    assert path_of(("1", 2001, 2002), ("NaN", 2002, 2003), ("2", 2003, 2004)) == "MHMH"
    assert path_of(("1", 2001, 2002), ("2", 2002, 2003), ("3", 2002, 2003)) == "MHMHMH"
