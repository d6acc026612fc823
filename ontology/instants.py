"""Reading instants, and writing them in canonical form."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo

from .errors import BadValueError
from .names import quoted

NO_OFFSET = "no-offset"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d(?::\d\d)?)(?:[.,](\d+))?)? ?([Zz]|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII,
)


def read_instant(value: object, zone: tzinfo | None = None) -> datetime:
    """A date or time as a UTC datetime. `zone` is for a time of day that has no offset."""
    if isinstance(value, str):
        return _parse(value, zone)[0]
    if isinstance(value, datetime):
        if value != value:  # pandas' NaT is a datetime that equals nothing.
            raise _not_a_time(value)
        return _in_utc(value, zone)
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    raise _not_a_time(value)


def instant_text(value: object, zone: tzinfo | None = None) -> str:
    """RFC 3339 in UTC with no trailing zeros. Digits below the microsecond are kept."""
    moment, finer = (
        _parse(value, zone) if isinstance(value, str) else (read_instant(value, zone), "")
    )
    seconds = moment.isoformat()[:19]
    if not (moment.microsecond or finer):
        return seconds + "Z"
    return f"{seconds}.{(f'{moment.microsecond:06}' + finer).rstrip('0')}Z"


def shortest_instant_text(moment: datetime) -> str:
    """Midnight in UTC is written as its date, which reads back as the same moment."""
    return instant_text(moment).removesuffix("T00:00:00Z")


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + timedelta(0, 0, micros)


def _parse(text: str, zone: tzinfo | None) -> tuple[datetime, str]:
    match = _ISO.fullmatch(text.strip())
    if match is None or (match[3] and len(match[2]) < len("00:00:00")):
        raise _not_a_time(text)
    day, clock, fraction, offset = match.groups("")
    if not clock:
        clock, offset = "00:00", offset or "Z"
    # 24:00:00 is the end of a day, which is the start of the next.
    ends_the_day = clock in ("24:00", "24:00:00") and not fraction.strip("0")
    if ends_the_day:
        clock = "00:00:00"
    micros = f".{fraction[:6]}" if fraction else ""
    try:
        moment = datetime.fromisoformat(f"{day}T{clock}{micros}{offset.upper()}")
        if ends_the_day:
            moment += timedelta(days=1)
    except (ValueError, OverflowError) as error:
        raise BadValueError(
            f"{quoted(text)} is not on the calendar: {error}.", code="bad-time"
        ) from error
    return _in_utc(moment, zone), fraction[6:].rstrip("0")


def _in_utc(moment: datetime, zone: tzinfo | None) -> datetime:
    if moment.tzinfo is UTC:
        return moment
    if moment.utcoffset() is None:
        written = quoted(moment.isoformat())
        if zone is None:
            raise BadValueError(
                f"{written} is a time of day without an offset.",
                hint="Add Z or one such as +01:00, or name the zone with --timezone.",
                code=NO_OFFSET,
            )
        moment = moment.replace(tzinfo=zone)
        if moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset():
            raise BadValueError(
                f"{written} is skipped or repeated when the clocks change in {zone}.",
                hint="Add its offset.",
                code="ambiguous-time",
            )
    try:
        return moment.astimezone(UTC)
    except OverflowError as error:
        raise BadValueError(
            f"{quoted(moment)} is outside the years 1 to 9999 in UTC.", code="bad-time"
        ) from error


def _not_a_time(value: object) -> BadValueError:
    return BadValueError(
        f"{quoted(value)} is not a date or time.",
        hint="Write 2024-03-01 or 2024-03-01T09:30:00Z.",
        code="bad-time",
    )
