from datetime import time
from zoneinfo import ZoneInfo

import pytest

from bot.core.errors import InputError
from bot.core.periods import Period, Schedule
from tests.fakes.history import utc

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "weekday", "at"),
    [
        ("Monday 9am", 0, time(9)),
        ("mon 9:00", 0, time(9)),
        ("every Tuesday at 12am", 1, time(0)),
        ("Thurs 12.30 p.m.", 3, time(12, 30)),
        ("SUN  23:59", 6, time(23, 59)),
    ],
)
def test_schedules_as_people_write_them(text, weekday, at):
    assert Schedule.parse(text) == Schedule(weekday, at)


@pytest.mark.parametrize("text", ["mon", "09:00", "mon 25:00", "mon 13pm", "someday 9am", "0 9 * * 1"])
def test_an_unreadable_schedule_shows_the_valid_forms(text):
    with pytest.raises(ValueError, match="Monday 9am"):
        Schedule.parse(text)


def test_weeks_with_a_clock_change_are_an_hour_off():
    spring, autumn = Period.parse("2026-W13", BERLIN), Period.parse("2026-w43", BERLIN)
    assert [(week.end - week.start) / 3600 for week in (spring, autumn)] == [167, 169]


def test_only_some_years_have_a_week_53():
    assert Period.parse("2026-W53", BERLIN).shifted(1).name == "2027-W01"
    with pytest.raises(InputError, match="2026-W51"):
        Period.parse("2025-W53", BERLIN)


@pytest.mark.parametrize("text", ["mon 00:00", "mon 09:00", "sun 02:30"])
def test_hour_by_hour_each_week_falls_due_once_and_in_order(text):
    start = utc(2026, 1, 12, 12).timestamp()
    due = [Schedule.parse(text).latest_due(start + hour * 3600, BERLIN).name for hour in range(24 * 7 * 54)]
    assert due == sorted(due)
    assert {f"2026-W{number:02}" for number in range(2, 54)} | {"2027-W01"} <= set(due)
