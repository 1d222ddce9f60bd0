"""Times and durations as people type and read them. Inside, both are seconds."""

import re
import time
import warnings
from datetime import date, datetime, timedelta

from occcam.core.errors import OcccamError

DAY = 86400
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
    **dict.fromkeys(("mo", "month", "months"), 30 * DAY),
    **dict.fromkeys(("y", "year", "years"), 365 * DAY),
}
_AMOUNT = re.compile(r"(\d{1,9}(?:[.,]\d{1,2})?|an? ) ?([a-z]+) ?")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# A bare number could be a day, a year or an hour; in 26-10-25 the year could be at either end.
_UNCLEAR = re.compile(r"-?[\d.]{0,7}|\d\d?([-/])\d\d?\1\d\d( .*)?")
_LONGEST_TEXT = 100


def iso(seconds: float) -> str:
    """ISO 8601 in the local zone, with the offset that was in force at that time."""
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="milliseconds")


def local(seconds: float, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(pattern, time.localtime(seconds))


def midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day).timestamp()


def spell_duration(seconds: float) -> str:
    """Such as `40 s`, `12 min` or `3 h 05 min`."""
    if round(seconds) < 60:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def parse_duration(text: str) -> float:
    """The seconds in `90s`, `10 min` or `1h30m`."""
    seconds = _duration(" ".join(text.lower().split()))
    if not seconds:
        raise OcccamError(f"{text[:40]!r} is not a duration; write it like 90s, 10m or 1h30m")
    return seconds


def parse_time(text: str, *, end_of_day: bool = False, now: float | None = None) -> float:
    """The moment meant by `2h`, `yesterday`, `monday 9:00`, `2027-01-31` and the like.

    A day without an hour means its start, or with `end_of_day` its end.
    """
    now = time.time() if now is None else now
    words = " ".join(text.lower().split())
    if words == "now":
        return now
    if (ago := _duration(re.sub("^-| ago$", "", words).replace("last ", "a "))) is not None:
        return max(now - ago, 0)
    try:
        moment, whole_day = _calendar_time(words, date.fromtimestamp(now))
        return (moment + timedelta(days=whole_day and end_of_day)).timestamp()
    except (ValueError, ArithmeticError, Warning):
        raise OcccamError(
            f"{text[:40]!r} is not a time; write it like 2h, yesterday, 14:30 or 2027-01-31"
        ) from None


def _duration(words: str) -> float | None:
    if not words or len(words) > _LONGEST_TEXT or _AMOUNT.sub("", words):
        return None
    parts = _AMOUNT.findall(words)
    if any(unit not in _UNITS for _, unit in parts):
        return None
    return sum(
        (1 if amount[0] == "a" else float(amount.replace(",", "."))) * _UNITS[unit]
        for amount, unit in parts
    )


def _calendar_time(words: str, today: date) -> tuple[datetime, bool]:
    """The moment, and whether it was given without an hour."""
    first, _, rest = words.removeprefix("last ").partition(" ")
    days_back = {"today": 0, "yesterday": 1, "tomorrow": -1}
    for number, weekday in enumerate(_WEEKDAYS):
        back = (today.weekday() - number) % 7 or 7 * words.startswith("last ")
        days_back |= {weekday: back, weekday[:3]: back}
    if first in days_back:
        words = f"{today - timedelta(days_back[first])} {rest}" if _is_hour(rest) else rest
    if len(words) > _LONGEST_TEXT or _UNCLEAR.fullmatch(words):
        raise ValueError(words)

    start = datetime(today.year, today.month, today.day)
    moment = _read(words, start)
    if not 1970 <= moment.year < 9000:
        raise ValueError(words)
    if not re.match(r"\d{4}", words) and moment != _read(words, start, dayfirst=True):
        raise OcccamError(f"{words!r} could be day first or month first; write it as YYYY-MM-DD")
    # A field was typed if it comes out the same under different defaults.
    one, other = _read(words, datetime(2000, 1, 1, 0)), _read(words, datetime(2004, 3, 3, 3))
    if one.month == other.month and one.day != other.day:
        raise OcccamError(f"{words!r} names no day; write it as YYYY-MM-DD")
    if one.year != other.year and moment.date() > today:  # `28 Dec`, typed in January
        moment = moment.replace(year=moment.year - 1)
    return moment, one.hour != other.hour


def _is_hour(words: str) -> bool:
    return re.fullmatch(r"(at )?([\d:]+ ?([ap]m)?)?", words) is not None


def _read(words: str, default: datetime, *, dayfirst: bool = False) -> datetime:
    from dateutil import parser

    with warnings.catch_warnings(action="error"):  # an unknown zone would be dropped with a warning
        moment: datetime = parser.parse(words.upper(), default=default, dayfirst=dayfirst)
    return moment
