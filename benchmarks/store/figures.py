"""What is measured, and in which unit."""

from collections.abc import Iterator
from enum import Enum


class Unit(Enum):
    RATE = "records a second"
    TIME = "seconds"
    SIZE = "bytes"

    def shown(self, value: float) -> str:
        if self is Unit.RATE:
            return f"{value:,.0f}/s"
        if self is Unit.SIZE:
            return f"{value / 1e6:,.0f} MB" if value >= 1e7 else f"{value / 1e6:.1f} MB"
        return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


class Measure(Enum):
    RECORD = "Record, with the live graph or index", Unit.RATE
    RECORD_DEFERRED = "Record, leaving the graph or index for later", Unit.RATE
    CATCH_UP = "Build that graph or index", Unit.TIME
    PIN_AGAIN = "The same input again, by `pin`", Unit.RATE
    FIRST_SYNC = "The same input as a feed's first extract", Unit.RATE
    SYNC_AGAIN = "The same input again, by `sync`", Unit.RATE
    SMALL_SYNC = "A sync of 1,000 rows", Unit.TIME
    CHANGE = "Change a tenth", Unit.RATE
    FIRST_QUERY = "The first query about the state", Unit.TIME
    EARLIER_QUERY = "The same at an earlier commit", Unit.TIME
    PROVENANCE_QUERY = "The first provenance query, about every report", Unit.TIME
    SELECTIVE_QUERY = "The first provenance query, about one report", Unit.TIME
    QUERY_BY_VALUE = "The same, if the report is found by its code", Unit.TIME
    QUERY_BY_VALUE_MEMORY = "Python's peak memory in that query", Unit.SIZE
    QUERY_OVER_TIME = "A query over time", Unit.TIME
    FIRST_SEARCH = "`serve` started for the first time, until search works", Unit.TIME
    SEARCH_AFTER_RESTART = "`serve` restarted, until search works", Unit.TIME
    QUERY_CACHE = "The caches on disk after the first query", Unit.SIZE
    POINT_READ = "A point read", Unit.TIME
    GET_COMMAND = "`ontopin get`, as a command", Unit.TIME
    PAST_SNAPSHOT = "A past snapshot", Unit.TIME
    WRITE_MEMORY = "Python's peak memory while writing", Unit.SIZE
    SYNC_MEMORY = "Python's peak memory in a feed's first extract", Unit.SIZE
    QUERY_MEMORY = "Python's peak memory in the first query", Unit.SIZE
    SERVER_MEMORY = "The server's peak memory", Unit.SIZE
    DISK = "The database on disk", Unit.SIZE

    def __init__(self, label: str, unit: Unit) -> None:
        self.label = label
        self.unit = unit


Figures = Iterator[tuple[Measure, float]]
"""What one run of a contender yields, each figure as soon as it is known."""

Samples = dict[Measure, list[float]]
"""The figures of all of a contender's runs."""
