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
    ],
)
def test_what_is_unclear_is_refused(text):
    with pytest.raises(OcccamError, match="write it"):
        times.parse_time(text, end_of_day=True, now=NOW)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"0159:-/.+ TZhm", "2026", "99", "mon", "may", "pm"])))
def test_any_text_is_a_time_that_can_be_shown_or_a_clear_error(parts):
    with suppress(OcccamError):
        assert times.iso(times.parse_time("".join(parts), now=NOW))


@given(st.integers(1_700_000_000, 1_900_000_000) | st.integers(1_792_884_000, 1_792_896_000))
def test_a_time_that_was_shown_can_be_typed(seconds):
    assert times.parse_time(times.iso(seconds)) == seconds


def test_durations():
    assert [times.parse_duration(text) for text in ("90s", "10 Min", "1h30m")] == [90, 600, 5400]
    for text in ("0s", "-5m", "soon", "", "nan", "10"):
        with pytest.raises(OcccamError):
            times.parse_duration(text)
    spelt = [times.spell_duration(seconds) for seconds in (0, 59.7, 3599, 11100)]
    assert spelt == ["0 s", "1 min", "1 h 00 min", "3 h 05 min"]
