"""Weeks, months and quarters in a time zone, and when a week's digest is due."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Literal, Self, cast, get_args
from zoneinfo import ZoneInfo, available_timezones

from bot.core.errors import InputError
from bot.core.text import counted

Length = Literal["week", "month", "quarter"]

_MONTHS = {"month": 1, "quarter": 3}
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ZONE_NAMES = {
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cst cdt central",
    "America/Denver": "mt mst mdt mountain",
    "America/Los_Angeles": "pt pst pdt pacific",
    "Europe/London": "uk bst",
    "Europe/Berlin": "cet cest",
    "Europe/Athens": "eet eest",
    "Europe/Lisbon": "wet west",
    "Europe/Moscow": "msk",
    "Africa/Johannesburg": "sast",
    "America/Sao_Paulo": "brt",
    "Asia/Kolkata": "india utc+530 gmt+530",
    "Asia/Hong_Kong": "hkt",
    "Asia/Seoul": "kst",
    "Pacific/Auckland": "nzt nzst nzdt",
    "Asia/Singapore": "sgt",
    "Asia/Tokyo": "jst",
    "Australia/Sydney": "aet aest aedt",
}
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


def typed_zone(text: str, usual: ZoneInfo) -> ZoneInfo:
    """Read a time zone as people name it. An abbreviation means its place all year round, and the `usual` one first."""
    name = re.sub(r" (?:standard |daylight )?time$", "", text.strip().lower())
    name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().replace("5:30", "530")
    if name in ((usual.tzname(datetime(2026, month, 1, tzinfo=usual)) or "").lower() for month in (1, 7)):
        return usual
    if offset := re.fullmatch(r"(?:utc|gmt) ?([+-]\d\d?)(?::?00)?", name):
        name = f"Etc/GMT{-int(offset[1]):+}"
    name = next((zone for zone, names in _ZONE_NAMES.items() if name in names.split()), name)
    with suppress(ValueError):
        return time_zone(name)
    # Brazil/East and the like name no city.
    city = re.compile(rf"(?:Africa|America|Asia|Australia|Europe|Pacific)/{re.escape(name.replace(' ', '_'))}", re.I)
    if cities := sorted(filter(city.fullmatch, available_timezones())):
        return ZoneInfo(cities[0])
    raise InputError(f"“{text[:60]}” is no day or time zone that I know; name a zone as in Asia/Kolkata, London or PT.")


def start_of(day: date, zone: ZoneInfo) -> float:
    return datetime.combine(day, time.min, zone).timestamp()


@dataclass(frozen=True)
class Period:
    """The calendar week, month or quarter that begins on the day `first`, or else a number of days from then."""

    length: Length | int
    first: date
    zone: ZoneInfo

    @classmethod
    def last_days(cls, days: int, now: float, zone: ZoneInfo) -> Self:
        """Return the days up to and including today."""
        return cls(days, datetime.fromtimestamp(now, zone).date() - timedelta(days - 1), zone)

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
        """Return the period that words such as `last month`, `november` or `14 days` name, or None."""
        name = " ".join(word for word in words if word not in ("the", "this", "last", "past"))
        if name in get_args(Length) or (not name and "last" in words):
            return cls.containing(cast(Length, name or "week"), now, zone).shifted(-1 if "last" in words else 0)
        if days := re.fullmatch(r"([1-9]\d{0,2}) ?d(?:ays?)?", name):
            return cls.last_days(int(days[1]), now, zone)
        this_month = cls.containing("month", now, zone)
        for month in map(this_month.shifted, range(-("last" in words), -120, -1)):
            if name in (f"{month.first:{form}}".lower() for form in ("%B", "%b", "%B %Y", "%b %Y", "%Y-%m")):
                return month
        return None

    def shifted(self, periods: int) -> Self:
        if self.length == "week" or isinstance(self.length, int):
            return replace(self, first=self.first + periods * timedelta(7 if self.length == "week" else self.length))
        years, month = divmod(self.first.month - 1 + periods * _MONTHS[self.length], 12)
        return replace(self, first=date(self.first.year + years, month + 1, 1))

    @property
    def start(self) -> float:
        return start_of(self.first, self.zone)

    @property
    def end(self) -> float:
        return self.shifted(1).start

    @property
    def last(self) -> date:
        return self.shifted(1).first - timedelta(1)

    @property
    def name(self) -> str:
        """The ISO week in which it begins, as `parse` reads it."""
        return f"{self.first:%G-W%V}"

    @property
    def in_words(self) -> str:
        if isinstance(self.length, int):
            return f"the {counted(self.length, 'day')} to {self.last.day} {self.last:%b %Y}"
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
