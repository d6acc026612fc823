"""Points in time: reading them, and their one written form."""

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
        return _in_utc(value, zone)
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    raise ValueError(_not_a_time(value))


def instant_text(value: object, zone: tzinfo | None = None) -> str:
    """RFC 3339 in UTC with no trailing zeros. Digits below the microsecond are kept."""
    moment, finer = (
        _parse(value, zone) if isinstance(value, str) else (read_instant(value, zone), "")
    )
    seconds = moment.isoformat()[:19]
    if not (moment.microsecond or finer):
        return seconds + "Z"
    return f"{seconds}.{(f'{moment.microsecond:06}' + finer).rstrip('0')}Z"


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + timedelta(0, 0, micros)


def _parse(text: str, zone: tzinfo | None) -> tuple[datetime, str]:
    match = _ISO.fullmatch(text.strip())
    if match is None or (match[3] and len(match[2]) < len("00:00:00")):
        raise ValueError(_not_a_time(text))
    day, clock, fraction, offset = match.groups("")
    if not clock:
        clock, offset = "00:00", offset or "Z"
    try:
        moment = datetime.fromisoformat(
            f"{day}T{clock}{'.' * bool(fraction)}{fraction[:6]}{offset.upper()}"
        )
    except ValueError as error:
        raise ValueError(f"{quoted(text)} is not on the calendar: {error}.") from error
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
            raise ValueError(
                f"{written} is skipped or repeated when the clocks change in {zone}. "
                "Add its offset."
            )
    try:
        return moment.astimezone(UTC)
    except OverflowError as error:
        raise ValueError(f"{quoted(moment)} is outside the years 1 to 9999 in UTC.") from error


def _not_a_time(value: object) -> str:
    return f"{quoted(value)} is not a date or time. Write 2024-03-01 or 2024-03-01T09:30:00Z."
