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
    ("text", "hint"),
    [
        ("9-17", "Write days"),
        *((f"Mon {hours}", "afternoon") for hours in ("9-5", "12-8", "1pm-9")),
        ("Mon 9-25", "Write days"),
        ("Mon 9-17 Mars", "time zone"),
    ],
)
def test_hours_that_are_unclear_are_refused(text, hint):
    with pytest.raises(InputError, match=hint):
        WorkingHours.parse(text, BERLIN)
