"""Weeks, months and quarters in a time zone, and when a week's digest is due."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Literal, Self, cast, get_args
from zoneinfo import ZoneInfo, available_timezones

from bot.core.errors import InputError

Length = Literal["week", "month", "quarter"]

_MONTHS = {"month": 1, "quarter": 3}
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SCHEDULE = re.compile(r"(?:every )?([a-z]{3,}?)s?[.,]? (?:at )?(\d{1,2})(?:[:.](\d\d))?(?::00)? ?([ap])?(?:\.?m\.?)?")


@cache
def time_zone(name: str) -> ZoneInfo:
    """Look up an IANA time zone, in any letter case. Raises ValueError if there is none of that name."""
    wanted = name.lower().replace(" ", "_")
    if wanted == "utc":
        return ZoneInfo("UTC")
    for candidate in available_timezones():
        if candidate.lower() == wanted:
            return ZoneInfo(candidate)
    raise ValueError("should be an IANA time zone such as UTC, Europe/Berlin or Asia/Shanghai")


def start_of(day: date, zone: ZoneInfo) -> float:
    return datetime.combine(day, time.min, zone).timestamp()


@dataclass(frozen=True)
class Period:
    """The calendar week, month or quarter that begins on the day `first`."""

    length: Length
    first: date
    zone: ZoneInfo

    @classmethod
    def containing(cls, length: Length, moment: float, zone: ZoneInfo) -> Self:
        day = datetime.fromtimestamp(moment, zone).date()
        if length == "week":
            return cls(length, day - timedelta(day.weekday()), zone)
        return cls(length, date(day.year, day.month - (day.month - 1) % _MONTHS[length], 1), zone)

    @classmethod
    def parse(cls, iso_week: str, zone: ZoneInfo) -> Self:
        with suppress(ValueError):
            if parts := re.fullmatch(r"([12]\d{3})-?W(\d{1,2})", iso_week.strip().upper()):
                return cls("week", date.fromisocalendar(int(parts[1]), int(parts[2]), 1), zone)
        raise InputError(f"There is no week {iso_week}; write an ISO week such as 2026-W51.")

    @classmethod
    def named(cls, words: list[str], now: float, zone: ZoneInfo) -> Self | None:
        """Return the period named by words such as `last month`, or None if they name none. No words mean this week."""
        lengths = [word for word in words if word not in ("this", "last")] or ["week"]
        if len(lengths) > 1 or lengths[0] not in get_args(Length):
            return None
        return cls.containing(cast(Length, lengths[0]), now, zone).shifted(-1 if "last" in words else 0)

    def shifted(self, periods: int) -> Self:
        if self.length == "week":
            return replace(self, first=self.first + timedelta(weeks=periods))
        years, month = divmod(self.first.month - 1 + periods * _MONTHS[self.length], 12)
        return replace(self, first=date(self.first.year + years, month + 1, 1))

    @property
    def start(self) -> float:
        return start_of(self.first, self.zone)

    @property
    def end(self) -> float:
        return self.shifted(1).start

    @property
    def name(self) -> str:
        """The ISO week in which it begins, as `parse` reads it."""
        return f"{self.first:%G-W%V}"

    @property
    def in_words(self) -> str:
        return {
            "week": f"the week of {self.first.day} {self.first:%b %Y}",
            "month": f"{self.first:%B %Y}",
            "quarter": f"Q{(self.first.month + 2) // 3} {self.first.year}",
        }[self.length]


@dataclass(frozen=True)
class Schedule:
    """The day and time at which the weekly digest is due. Monday is 0."""

    weekday: int
    at: time

    @classmethod
    def parse(cls, text: str) -> Self:
        if parts := _SCHEDULE.fullmatch(" ".join(text.lower().split())):
            days = [number for number, day in enumerate(DAYS) if day.startswith(parts[1])]
            hour, minute = int(parts[2]), int(parts[3] or 0)
            am_or_pm = parts[4]
            is_valid_hour = 1 <= hour <= 12 if am_or_pm else hour < 24
            if days and minute < 60 and is_valid_hour:
                if am_or_pm:
                    hour = hour % 12 + (12 if am_or_pm == "p" else 0)
                return cls(days[0], time(hour, minute))
        raise ValueError("should be a day and a time, such as `mon 09:00`, `Monday 9am` or `fri 4:30pm`")

    def latest_due(self, now: float, zone: ZoneInfo) -> Period:
        """Return the latest week whose digest should be out by now."""
        week = Period.containing("week", now, zone)
        # A time that a clock change skips falls just after it; one that it repeats, at its first occurrence.
        due = datetime.combine(week.first + timedelta(self.weekday), self.at, zone).timestamp()
        return week.shifted(-1 if now >= due else -2)
