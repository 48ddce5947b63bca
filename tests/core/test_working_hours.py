from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from bot.core.errors import InputError
from bot.core.working_hours import WorkingHours

BERLIN = ZoneInfo("Europe/Berlin")


def moment(text):
    return datetime.fromisoformat(f"2026-{text}").replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "start", "end", "hours"),
    [
        ("Mon-Fri 9:00-17:30 UTC", "11-06 17:00", "11-09 10:00", 1.5),
        ("Monday to Friday, 9am – 5pm", "11-02 00:00", "11-02 09:00", 1),
        ("mon, wed and fri 9-12 utc", "11-02 00:00", "11-09 00:00", 9),
        ("Sun-Thu 22:00-06:00 UTC", "11-06 00:00", "11-08 23:00", 7),
        ("24/7", "10-24 22:00", "10-25 23:00", 25),
        ("Ｍｏｎ-Ｆｒｉ ９：００-１８：００ Asia/Shanghai", "11-02 00:00", "11-02 03:00", 2),
        ("Mon-Fri 1-5pm UTC", "11-02 00:00", "11-03 00:00", 4),
        ("Mon-Fri 9-5pm UTC", "11-02 00:00", "11-03 00:00", 8),
        ("Mon-Fri 9-17", "11-07 09:00", "11-08 16:00", 0),
    ],
)
def test_only_working_time_is_counted(text, start, end, hours):
    assert WorkingHours.parse(text, BERLIN).between(moment(start), moment(end)) == hours * 3600


@pytest.mark.parametrize(
    ("text", "read_as"),
    [
        ("9-17", "Mon-Fri 09:00-17:00 Europe/Berlin"),
        ("Mon 9-5", "Mon 09:00-17:00 Europe/Berlin"),
        ("Mon 12-8", "Mon 12:00-20:00 Europe/Berlin"),
        ("Mon 1pm-9", "Mon 13:00-21:00 Europe/Berlin"),
        ("9am-5pm EST", "Mon-Fri 09:00-17:00 America/New_York"),
        ("9 a.m. to 5 p.m. (Pacific Time)", "Mon-Fri 09:00-17:00 America/Los_Angeles"),
        ("9am-midnight", "Mon-Fri 09:00-00:00 Europe/Berlin"),
        ("noon till 8pm daily", "Mon-Sun 12:00-20:00 Europe/Berlin"),
        ("9-12, 13-17", "Mon-Fri 09:00-12:00, 13:00-17:00 Europe/Berlin"),
        ("M-F 9-12 and 1-5 london", "Mon-Fri 09:00-12:00, 13:00-17:00 Europe/London"),
        ("Mon-Thu: 8h30-17h; Fri: 0830-1300", "Mon-Thu 08:30-17:00; Fri 08:30-13:00 Europe/Berlin"),
        ("9-6 weekdays, 10-2 Saturdays UTC+3", "Mon-Fri 09:00-18:00; Sat 10:00-14:00 UTC+3"),
        ("Mon/Wed 22-6 CEST", "Mon 22:00-06:00; Wed 22:00-06:00 Europe/Berlin"),
        ("Sat-Wed 9pm-5", "Mon-Wed 21:00-05:00; Sat-Sun 21:00-05:00 Europe/Berlin"),
        ("24x5", "Mon-Fri all day Europe/Berlin"),
        ("Mon-Fri 9-5, Fri 9-1", "Mon-Thu 09:00-17:00; Fri 09:00-13:00 Europe/Berlin"),
        ("2-10 São Paulo", "Mon-Fri 14:00-22:00 America/Sao_Paulo"),
        ("8-9 UTC+5:30", "Mon-Fri 08:00-21:00 Asia/Kolkata"),
        ("9-5 WEST", "Mon-Fri 09:00-17:00 Europe/Lisbon"),
    ],
)
def test_hours_are_read_as_people_type_them(text, read_as):
    hours = WorkingHours.parse(text, BERLIN)
    assert str(hours) == read_as
    assert WorkingHours.parse(read_as, ZoneInfo("UTC")) == hours


def test_an_abbreviation_follows_the_clocks_and_means_the_teams_own_zone_first():
    eastern = WorkingHours.parse("9am-5pm EST", BERLIN)
    assert [eastern.first_open(moment(f"{day} 00:00")) for day in ("07-06", "12-07")] == [
        moment("07-06 13:00"),
        moment("12-07 14:00"),
    ]
    assert WorkingHours.parse("9-18 CST", ZoneInfo("Asia/Shanghai")).zone.key == "Asia/Shanghai"


def test_shifts_that_overlap_are_counted_once():
    hours = WorkingHours.parse("Mon 09:00-13:00, 12:00-17:00 UTC", BERLIN)
    assert hours.between(moment("11-02 00:00"), moment("11-03 00:00")) == 8 * 3600


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        *((text, "Write hours") for text in ("Mon 9-25", "whenever", "Mon-Fri", "Mon 9-17 Tue")),
        *(
            (text, "time zone")
            for text in ("Mon 9-17 Mars", "9-17 IST", "9-17 except Fri", "9-5 East", "9-5 EST, 9-5 PST")
        ),
        ("Mon-Fri 9-18 (12-13)", "either side of a break"),
    ],
)
def test_hours_that_are_unclear_are_refused(text, hint):
    with pytest.raises(InputError, match=hint):
        WorkingHours.parse(text, BERLIN)
