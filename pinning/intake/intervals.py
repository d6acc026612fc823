"""A record's valid time: from its own bounds, or else from gUFO's begin and end points."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError, explained
from ...ontology.instants import read_instant, to_micros
from ...ontology.layout import Layout
from ...ontology.terms import Literal, Value
from ...ontology.vocabulary import GUFO, XSD
from ..ledger.entries import FIRST_DAY_ENDS, LAST_DAY_BEGINS, PAST, time_text
from ..ledger.points import BEGIN_POINTS, DAY_MICROS, END_POINTS, positions

_SECOND_MICROS = 10**6


class PointProperties:
    """The properties of one catalog that give an element's begin and end, the most exact first."""

    def __init__(self, catalog: Catalog) -> None:
        self.begin, self.end = (
            [p.iri for point in points for p in catalog.properties.values() if p.is_under(point)]
            for points in (BEGIN_POINTS, END_POINTS)
        )


class ValidTime:
    """A record's `start` and `end`: `None` if missing or bad, or for an end on 9999-12-31."""

    def __init__(
        self,
        record: Mapping[str, Any],
        values: Mapping[str, Sequence[Value]],
        layout: Layout,
        points: PointProperties,
        zone: tzinfo | None,
        is_end_inclusive: bool = False,
    ) -> None:
        self.problems: list[tuple[str, BadValueError]] = []
        self._record = record
        self._zone = zone
        # An event or situation stays true once it is over, so its end point sets no valid_to.
        stays_true = layout.kind == "perdurant" or GUFO.Situation in layout.ancestry
        start, end = record.get("valid_from"), record.get("valid_to")
        last_point = None
        if start is None and (first_point := self._point(values, points.begin, "valid_from")):
            start = first_point.lexical
        if end is None and not stays_true:
            last_point = self._point(values, points.end, "valid_to")
            end = last_point and last_point.lexical
        self.start = None if start is None else self._bound("valid_from", start)
        self.end = None if end is None else self._bound("valid_to", end)
        if is_end_inclusive and self.end is not None:
            self.end = _moment_after(end, None if self.start in (None, PAST) else start, zone)
        if self.start is None or self.end is None:
            return
        # An element that began and ended on the same date existed on that day.
        is_end_a_date = last_point is not None and last_point.datatype == XSD.date
        if is_end_a_date and self.end <= self.start < self.end + DAY_MICROS:
            self.end += DAY_MICROS
        if self.end <= self.start:
            hint = "valid_to is the first moment when it no longer holds, so it must be later."
            if is_end_inclusive:
                hint = "valid_to must not be before valid_from."
            elif self.end == self.start:
                hint += " If a file gives the last day on which it holds, add --inclusive-end."
            error = BadValueError(
                f"the interval from {time_text(self.start)} to {time_text(self.end)} is empty.",
                hint=hint,
                code="empty-interval",
            )
            self.problems.append(("valid_to", error))

    def _point(
        self, values: Mapping[str, Sequence[Value]], properties: Sequence[str], key: str
    ) -> Literal | None:
        given = [value for iri in properties if iri in values for value in values[iri]]
        found = next((position for value in given for position in positions(value)), None)
        # A stored element that is pinned back has the key, with null for no bound.
        if given and found is None and key not in self._record:
            unbounded = date.min if key == "valid_from" else date.max
            error = BadValueError(
                "its time:Instant has no time:inXSDDateTimeStamp or time:inXSDDate here, so its "
                f"{key} is unknown.",
                hint=f"Give the instant one, or give the record a {key}: {unbounded} for no bound.",
                code="undated-instant",
            )
            self.problems.append((key, error))
        return found

    def _bound(self, key: str, written: object) -> int | None:
        read = read_start if key == "valid_from" else read_end
        try:
            return read(written, self._zone)
        except ValueError as error:
            self.problems.append((key, explained(error, key)))
            return None


def read_start(written: object, zone: tzinfo | None) -> int:
    if _is_on(written, date.min):
        return PAST
    start = to_micros(read_instant(written, zone))
    return PAST if start < FIRST_DAY_ENDS else start


def read_end(written: object, zone: tzinfo | None) -> int | None:
    if _is_on(written, date.max):
        return None
    end = to_micros(read_instant(written, zone))
    return None if end >= LAST_DAY_BEGINS else end


def _moment_after(last: object, start: object, zone: tzinfo | None) -> int | None:
    """The first moment after an inclusive end: the next day, second or fraction of a second.

    Typed sources give a date as its midnight, so midnight means a day unless the start has a time.
    """
    midnight = _as_midnight(last, zone)
    if midnight and (_is_date(last) or start is None or _as_midnight(start, zone)):
        end = to_micros(midnight + timedelta(days=1))
    else:
        end = to_micros(read_instant(last, zone))
        fraction = end % _SECOND_MICROS
        # SQL Server's last moment of a second is .997.
        if fraction == 0 or fraction >= 997_000:
            end += _SECOND_MICROS - fraction
        else:
            end += 1 if fraction % 1_000 else 1_000
    return None if end >= LAST_DAY_BEGINS else end


def _is_date(written: object) -> bool:
    if isinstance(written, str):
        return not any(mark in written.strip() for mark in "Tt ")
    return not isinstance(written, datetime)


def _as_midnight(written: object, zone: tzinfo | None) -> datetime | None:
    """The time as a midnight, if it is one in `zone`, in its own time zone, or in UTC."""
    moment = read_instant(written, zone)
    if _is_date(written):
        return moment
    own = written.tzinfo if isinstance(written, datetime) else None
    with suppress(ValueError):
        own = own or datetime.fromisoformat(str(written).strip()).tzinfo
    with suppress(OverflowError):
        for clock in filter(None, (zone, own, UTC)):
            if (local := moment.astimezone(clock)).time() == time():
                return local
    return None


def _is_on(written: object, day: date) -> bool:
    """True if the time is written on this day. Converting year 1 or 9999 to UTC could overflow."""
    text = written.isoformat() if isinstance(written, date) else written
    if not isinstance(text, str) or not text.lstrip().startswith(day.isoformat()):
        return False
    read_instant(f"2000-01-01{text.lstrip().removeprefix(day.isoformat())}", UTC)
    return True
