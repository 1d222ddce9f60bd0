from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occcam.core import times
from occcam.core.errors import OcccamError

NOW = datetime.fromisoformat("2026-10-26T15:00+01:00").timestamp()  # a Monday


@pytest.mark.parametrize(
    ("spellings", "meant"),
    [
        ("now|0s", "2026-10-26T15:00+01:00"),
        ("2h|2H|2 hours ago|-2h|120 min|1h60m|13:00|1pm|today 13:00", "2026-10-26T13:00+01:00"),
        ("1.5h|1,5 h|1h 30m|today at 1:30 PM", "2026-10-26T13:30+01:00"),
        ("an hour ago|2026-10-26T13:00:00Z|2026-10-26 08:00-05:00", "2026-10-26T14:00+01:00"),
        ("2d|48h", "2026-10-24T16:00+02:00"),
        ("today|Monday|mon", "2026-10-26T00:00+01:00"),
        ("yesterday| Yesterday |sunday|2026-10-25|2026/10/25|20261025", "2026-10-25T00:00+02:00"),
        ("25.10.2026|25/10/2026|10/25/2026|25 Oct|October 25, 2026", "2026-10-25T00:00+02:00"),
        ("Sun 25 Oct 2026|25th of October|2026.10.25", "2026-10-25T00:00+02:00"),
        ("yesterday 9:00|yesterday 9am|2026-10-25 09:00 CET", "2026-10-25T09:00+01:00"),
        ("this week|This Week|this monday|midnight|at midnight", "2026-10-26T00:00+01:00"),
        ("this month", "2026-10-01T00:00+02:00"),
        ("previous month|the previous month", "2026-09-01T00:00+02:00"),
        ("this year", "2026-01-01T00:00+01:00"),
        ("noon|midday|12 noon|today at noon|noon today|13:00 UTC+2", "2026-10-26T12:00+01:00"),
        ("5 pm yesterday|5PM Sunday|at 5 p.m. on Sunday|17:00 yesterday", "2026-10-25T17:00+01:00"),
        ("Sunday, 5pm|5pm 25 Oct|1 day ago at 5pm|5.00pm last sunday", "2026-10-25T17:00+01:00"),
        ("17:00 2026-10-25|yesterday 16:00 UTC|5:00 pm, October 25", "2026-10-25T17:00+01:00"),
        ("5.30pm the day before yesterday|saturday 17:30 CEST", "2026-10-24T17:30+02:00"),
        ("1mo|1 Month|1mon|last month|last 30 days|the past 30 days", "2026-09-26T16:00+02:00"),
        ("90m|90 MIN|1H30M|89M60S", "2026-10-26T13:30+01:00"),
        ("last monday", "2026-10-19T00:00+02:00"),
        ("last week|1w|a week ago", "2026-10-19T16:00+02:00"),
        ("28 Dec", "2025-12-28T00:00+01:00"),
        ("2026-01-02|2 Jan 2026|jan 2|2026-1-2", "2026-01-02T00:00+01:00"),
    ],
)
def test_what_people_type(spellings, meant):
    for text in spellings.split("|"):
        assert times.parse_time(text, now=NOW) == datetime.fromisoformat(meant).timestamp(), text


def test_a_day_is_included_whole_even_with_25_hours():
    start, end = (times.parse_time("yesterday", end_of_day=end, now=NOW) for end in (False, True))
    assert end - start == 25 * 3600
    assert times.parse_time("2026-10-25T00:00", end_of_day=True, now=NOW) == start


@pytest.mark.parametrize(
    "text",
    [
        *("", "soon", "5", "2026", "2026-10", "october", "2026-02-30", "25:00", "2 fortnights"),
        *("01/02/2026", "1.2.2026", "9:00 XYZ", "9" * 5000, "last", "next friday", "yesterday 9"),
        *("1066-10-14", "9999-12-31", "2026-13-01", "26-10-25"),
        *("1.000h", "1,000 min", "P1M", "yesterday 5h", "friday 9", "next mon", "yesterday 3 Oct"),
    ],
)
def test_what_is_unclear_is_refused(text):
    with pytest.raises(OcccamError, match="write it"):
        times.parse_time(text, end_of_day=True, now=NOW)


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("1M", "1mo", "1m"),
        ("6 M ago", "6mo", "6m"),
        ("last 3M", "3mo", "3m"),
        ("1y6m", "1y6mo", "1y6min"),
        ("1m 15d", "1mo 15d", "1min 15d"),
        ("1h30", "1h30m", "1:30"),
        ("01/02/2026", "2026-02-01", "2026-01-02"),
        ("1/12", "2025-12-01", "2026-01-12"),
        ("midnight yesterday", "'2026-10-25 00:00'", "'2026-10-26 00:00'"),
        ("3 Oct midnight", "'2026-10-03 00:00'", "'2026-10-04 00:00'"),
        ("yesterday 2:30", "2026-10-25T02:30:00.000+02:00", "2026-10-25T02:30:00.000+01:00"),
    ],
)
def test_two_readings_are_both_offered_and_both_can_be_typed(text, one, other):
    with pytest.raises(OcccamError) as refusal:
        times.parse_time(text, now=NOW)
    assert str(refusal.value).endswith(f"write it as {one} or {other}")
    assert len({times.parse_time(each.strip("'"), now=NOW) for each in (one, other)}) == 2


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("this week", "2026-11-02"),
        ("this month", "2026-11-01"),
        ("this year", "2027-01-01"),
        ("previous week", "2026-10-26"),
    ],
)
def test_a_week_month_or_year_is_included_whole(text, end):
    assert times.parse_time(text, end_of_day=True, now=NOW) == times.parse_time(end)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"0159:-/.+ TZhmMy", "2026", "99", "mon", "may", "pm", "noon"])))
def test_any_text_is_a_time_that_can_be_shown_or_a_clear_error(parts):
    with suppress(OcccamError):
        assert times.iso(times.parse_time("".join(parts), now=NOW))


@given(st.integers(1_700_000_000, 1_900_000_000) | st.integers(1_792_884_000, 1_792_896_000))
def test_a_time_that_was_shown_can_be_typed(seconds):
    assert times.parse_time(times.iso(seconds)) == seconds


def test_durations():
    assert [times.parse_duration(text) for text in ("90s", "10 Min", "1h30m")] == [90, 600, 5400]
    for text in ("0s", "-5m", "soon", "", "nan", "10", "1M"):
        with pytest.raises(OcccamError):
            times.parse_duration(text)
    spelt = [times.spell_duration(seconds) for seconds in (0, 59.7, 3599, 11100)]
    assert spelt == ["0 s", "1 min", "1 h 00 min", "3 h 05 min"]
