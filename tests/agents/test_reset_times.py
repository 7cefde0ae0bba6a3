from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest.agents.reset_times import reset_time

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


NOW = at("2026-09-17 10:00:30")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("You've hit your session limit · resets 3am (America/Mexico_City)", "2026-09-18 09:00"),
        ("resets 5am (America/Mexico_City)", "2026-09-17 11:00"),
        ("resets 9:59pm (UTC)", "2026-09-17 21:59"),
        ("resets 12pm (UTC)", "2026-09-17 12:00"),
        ("resets 10am (UTC)", "2026-09-17 10:00"),
        ("resets Sep 20, 4pm (UTC)", "2026-09-20 16:00"),
        ("resets Jan 2 at 4pm (UTC)", "2027-01-02 16:00"),
        ("or try again at 10:01 AM.", "2026-09-18 08:01"),
        ("try again at 1:05\u202fPM", "2026-09-17 11:05"),
        ("try again at Sep 18th, 2026 12:04 AM.", "2026-09-17 22:04"),
        ("try again at Nov 1st, 2026 12:04 AM.", "2026-10-31 23:04"),
        ("try again in 2 days 3 hours 4 minutes.", "2026-09-19 13:04:30"),
        ("Your quota will reset after 1h2m3s.", "2026-09-17 11:02:33"),
        ("Please retry in 500ms", "2026-09-17 10:00:30.5"),
        ("You will regain access on 2026-10-01 at 00:00 UTC.", "2026-10-01 00:00"),
        ("resets at 2026-09-18T01:02:03+02:00", "2026-09-17 23:02:03"),
    ],
)
def test_a_reset_time_is_read(message, expected):
    assert reset_time(message, NOW, BERLIN) == at(expected)


def test_tomorrow_is_by_the_clock_when_the_clocks_change():
    assert reset_time("resets 9am", at("2026-10-24 12:00"), BERLIN) == at("2026-10-25 08:00")


@pytest.mark.parametrize(
    "message",
    ["", "try again later", "resets 13pm", "resets Feb 30, 1am", "resets 3am (Mars/Olympus)", "3am (Asia)"],
)
def test_what_names_no_real_time_gives_none(message):
    assert reset_time(message, NOW, BERLIN) is None


@given(st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)), st.times())
def test_a_time_of_day_is_its_next_occurrence(now, time):
    now = now.replace(tzinfo=UTC).timestamp()
    found = reset_time(f"try again at {time:%I:%M %p}", now, UTC)
    assert found % 86400 == time.hour * 3600 + time.minute * 60
    assert -120 <= found - now < 86400
