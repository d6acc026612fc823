"""The figures and their ratios, as Markdown tables."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from figures import Measure, Samples, Unit
from project import RELEASE

CHECKOUT_NAME, RELEASE_NAME, FLUREE_NAME = "This checkout", f"Release {RELEASE}", "Fluree"

Row = Sequence[str]


class Comparison(NamedTuple):
    ours: Measure
    contender: str
    theirs: Measure
    note: str = ""
    target: float | None = None
    """The least ratio that is aimed at, with 100,000 reports."""


def _with_release(*measures: Measure, target: float | None = None) -> list[Comparison]:
    return [Comparison(measure, RELEASE_NAME, measure, target=target) for measure in measures]


_COMPARISONS = [
    *_with_release(Measure.FIRST_QUERY, target=3),
    *_with_release(Measure.EARLIER_QUERY, target=2),
    *_with_release(Measure.PROVENANCE_QUERY, Measure.SELECTIVE_QUERY, target=5),
    *_with_release(Measure.QUERY_OVER_TIME, target=3),
    *_with_release(Measure.SEARCH_AFTER_RESTART, target=10),
    *_with_release(Measure.RECORD, target=1.25),
    Comparison(Measure.RECORD, FLUREE_NAME, Measure.RECORD, ", with its indexing", 1),
    Comparison(Measure.RECORD, FLUREE_NAME, Measure.RECORD_DEFERRED, ", without its indexing"),
    Comparison(
        Measure.RECORD_DEFERRED,
        FLUREE_NAME,
        Measure.RECORD_DEFERRED,
        ", without its indexing",
        0.85,
    ),
    *_with_release(Measure.PIN_AGAIN, Measure.CHANGE, Measure.POINT_READ, target=0.9),
    Comparison(Measure.SYNC_AGAIN, RELEASE_NAME, Measure.PIN_AGAIN, ", by `pin`"),
    *_with_release(
        Measure.FIRST_SEARCH,
        Measure.QUERY_CACHE,
        Measure.GET_COMMAND,
        Measure.PAST_SNAPSHOT,
        Measure.WRITE_MEMORY,
        Measure.QUERY_MEMORY,
        Measure.SERVER_MEMORY,
        Measure.DISK,
    ),
]


def print_figures(columns: Mapping[str, Samples]) -> None:
    rows = (
        [measure.label, *(_cell(measure, samples) for samples in columns.values())]
        for measure in Measure
        if any(measure in samples for samples in columns.values())
    )
    _print_table(["Measure", *columns], rows)


def print_ratios(contenders: Mapping[str, Samples]) -> None:
    """Only of what both sides have run."""
    if rows := list(_ratio_rows(contenders)):
        header = [CHECKOUT_NAME, "Against", "Ratio of the medians", "Run by run", "Target"]
        _print_table(header, rows)


def print_growth(small: Samples, large: Samples) -> None:
    def growth(measure: Measure) -> str:
        ratio = statistics.median(large[measure]) / statistics.median(small[measure])
        cost_ratio = 1 / ratio if measure.unit is Unit.RATE else ratio
        return f"{cost_ratio:.2f} times as long"

    rows = [
        ["Recording one record", growth(Measure.RECORD)],
        [Measure.POINT_READ.label, growth(Measure.POINT_READ)],
        [Measure.SELECTIVE_QUERY.label, growth(Measure.SELECTIVE_QUERY)],
        [Measure.SMALL_SYNC.label, growth(Measure.SMALL_SYNC)],
    ]
    _print_table(["Work", "In ten times the store, it takes"], rows)


def _cell(measure: Measure, samples: Samples) -> str:
    if measure not in samples:
        return ""
    values, shown = samples[measure], measure.unit.shown
    median = shown(statistics.median(values))
    return f"{median} ({_spread(values, shown)})" if len(values) > 1 else median


def _ratio_rows(contenders: Mapping[str, Samples]) -> Iterator[Row]:
    for comparison in _COMPARISONS:
        ours = contenders.get(CHECKOUT_NAME, {}).get(comparison.ours)
        theirs = contenders.get(comparison.contender, {}).get(comparison.theirs)
        if ours and theirs:
            unit, target = comparison.ours.unit, comparison.target
            overall = _ratio(unit, statistics.median(ours), statistics.median(theirs))
            by_run = [_ratio(unit, *pair) for pair in zip(ours, theirs, strict=True)]
            yield [
                comparison.ours.label,
                comparison.contender + comparison.note,
                f"{overall:.2f} times as {'large' if unit is Unit.SIZE else 'fast'}",
                _spread(by_run, "{:.2f}".format),
                f"{target:g}, {'met' if overall >= target else 'missed'}" if target else "",
            ]


def _ratio(unit: Unit, ours: float, theirs: float) -> float:
    """How many times as fast, or as large, ours is."""
    return theirs / ours if unit is Unit.TIME else ours / theirs


def _spread(values: Sequence[float], shown: Callable[[float], str]) -> str:
    least, most = shown(min(values)), shown(max(values))
    return least if least == most else f"{least} to {most}"


def _print_table(header: Row, rows: Iterable[Row]) -> None:
    print()
    for row in header, ["---"] * len(header), *rows:
        print(f"| {' | '.join(row)} |")
