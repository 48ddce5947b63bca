"""A channel's working hours, as people type them, and time counted within them."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import lru_cache
from itertools import count, groupby, takewhile
from zoneinfo import ZoneInfo

from bot.core.errors import InputError
from bot.core.periods import DAYS, typed_zone

USUAL_HOURS = "Mon-Fri 9am-5pm"
_DAY = 24 * 60
_NOON = 12 * 60
_TIME = r"(\d{1,2})(?:[:.h]?(\d\d))?h? ?(?:([ap])(?:\.?m\b\.?|\b))?"
_HOURS = re.compile(rf"(?<![\d+]){_TIME}-{_TIME}")
_SPELLINGS = {
    r"24 ?[/x×] ?7": "mon-sun 0:00-24:00",
    r"24 ?[/x×] ?5": "mon-fri 0:00-24:00",
    r"all day|24 ?(?:hours|h\b)": "0:00-24:00",
    r"(?:12 ?)?midnight": "12am",
    r"(?:12 ?)?(?:noon|midday)": "12pm",
    r"(?:week|work|working |business )days": "mon-fri",
    r"weekends?": "sat-sun",
    r"daily|every ?day": "mon-sun",
    r"\b(?:from|on)\b|[()]": " ",
    r" *[-–—~] *| (?:to|till?|until|through|thru) ": "-",
}
_BETWEEN_DAYS = re.compile(r"(?:[,;:&. ]|\band\b)+")
_FORMAT = "Write hours with, if you like, days and a time zone: 9am-5pm, or Mon-Fri 9-12, 13-17:30 Europe/Berlin."


def _weekday(word: str) -> int | None:
    days = [number for number, day in enumerate(DAYS) if word and f"{day}s".startswith(word.replace("weds", "wed"))]
    return days[0] if len(days) == 1 else None


def _days_and_rest(text: str) -> tuple[list[int], list[str]]:
    """Return the weekdays that some text names, and its other words."""
    days, rest = [], []
    for word in filter(None, _BETWEEN_DAYS.split(re.sub(r"(?<=\d):(?=\d)", "", text).replace(".-", "-"))):
        first, _, last = word.partition("-")
        start, end = _weekday(first), _weekday(last or first)
        if start is not None and end is not None:
            days += [(start + step) % 7 for step in range((end - start) % 7 + 1)]
        elif None not in (listed := list(map(_weekday, word.split("/")))):
            days += [day for day in listed if day is not None]
        else:
            rest.append(word)
    return days, rest


def _minutes(hour: str, minute: str | None, half: str | None) -> int:
    """Convert a time of day to minutes from midnight. `half` is "a" for am, "p" for pm, or None."""
    minutes = (int(hour) % 12 + 12 * (half == "p") if half else int(hour)) * 60 + int(minute or 0)
    if minutes > _DAY or int(minute or 0) > 59 or (half and int(hour) > 12):
        raise InputError(_FORMAT)
    return minutes


def _shift(hours: re.Match[str], last_closed: int, *, is_only: bool) -> tuple[int, int]:
    """Return when a shift opens and closes. An hour that could be am or pm is taken for the next that fits."""
    open_hour, open_minute, open_half, close_hour, close_minute, close_half = parts = hours.groups()
    opens, closes = _minutes(*parts[:3]), _minutes(*parts[3:])
    is_bare = not (open_minute or open_half or close_minute or close_half or open_hour.startswith("0"))
    # Few teams start before five in the morning, as in 2-10, or work one hour a day, as in 8-9.
    if is_bare and 0 < opens < 5 * 60 and opens < closes < _NOON:
        return opens + _NOON, closes + _NOON
    if is_bare and is_only and closes - opens == 60 and closes < _NOON:
        return opens, closes + _NOON
    could_open_later = not (open_half or open_hour.startswith("0")) and opens < _NOON
    if could_open_later and (opens < last_closed or (close_half == "p" and opens + _NOON < closes)):
        opens += _NOON
    if not (close_half or close_hour.startswith("0")) and closes <= opens < closes + _NOON and int(open_hour) <= 12:
        closes += _NOON
    return opens, closes if closes > opens else closes + _DAY


@dataclass(frozen=True)
class WorkingHours:
    """`shifts` has those of each weekday, in minutes from its midnight. A night shift closes past 1,440."""

    shifts: tuple[tuple[tuple[int, int], ...], ...]
    zone: ZoneInfo

    @staticmethod
    @lru_cache(256)
    def parse(text: str, zone: ZoneInfo) -> "WorkingHours":
        """Read text such as `Mon-Fri 9am-5pm`, or raise InputError. `zone` applies unless the text names one."""
        text = " ".join(unicodedata.normalize("NFKC", text).lower().split())[:200]
        for spelling, meaning in _SPELLINGS.items():
            text = re.sub(spelling, meaning, text)
        found = list(_HOURS.finditer(text))
        if not found:
            raise InputError(_FORMAT)
        edges = [0, *(edge for hours in found for edge in hours.span()), len(text)]
        gaps = [_days_and_rest(text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
        zones = {typed_zone(" ".join(rest), zone) for _, rest in gaps if rest} or {zone}
        if len(zones) > 1:
            raise InputError("Name one time zone, and give all the hours in it.")
        # Days stand before their hours, or else all of them after.
        named = [days for days, _ in gaps]
        if named[0] and named[-1]:
            raise InputError(_FORMAT)
        if named[-1]:
            named = [next(filter(None, named[number:])) for number in range(1, len(named))]
        by_day: list[list[tuple[int, int]]] = [[] for _ in DAYS]
        days, last_closed = list(range(5)), 0
        for hours, own_days in zip(found, named, strict=False):
            if own_days and own_days != days:
                days, last_closed = own_days, 0
            opens, closes = shift = _shift(hours, last_closed, is_only=len(found) == 1)
            for day in days:
                overlapped = [other for other in by_day[day] if other[0] < closes and opens < other[1]]
                if last_closed and any(other[0] < opens and closes < other[1] for other in overlapped):
                    raise InputError("Give the hours on either side of a break, as in 9-12, 13-18.")
                # As in Mon-Fri 9-5, Fri 9-1, a day that is named again has other hours.
                by_day[day] = [shift] if overlapped and not last_closed else [*by_day[day], shift]
            last_closed = closes
        return WorkingHours(tuple(tuple(sorted(set(shifts))) for shifts in by_day), zones.pop())

    def __str__(self) -> str:
        parts = []
        for shifts, run in groupby(range(7), key=self.shifts.__getitem__):
            names = [DAYS[day][:3].title() for day in run]
            hours = ", ".join("-".join(f"{m % _DAY // 60:02}:{m % 60:02}" for m in shift) for shift in shifts)
            hours = hours.replace("00:00-00:00", "all day")
            parts += [f"{'-'.join(dict.fromkeys([names[0], names[-1]]))} {hours}"] if shifts else []
        # The sign in a name such as Etc/GMT-2 is the opposite of the usual one.
        zone = re.sub(r"Etc/GMT([+-]\d+)", lambda offset: f"UTC{-int(offset[1]):+}", str(self.zone))
        return f"{'; '.join(parts)} {zone}"

    def _shifts(self, since: float) -> Iterator[tuple[float, float]]:
        """Yield the start and end of every shift from `since` on, endlessly, and no moment twice.

        Hours are by the clock, so a shift may be an hour longer or shorter when the clocks change.
        """
        first = datetime.fromtimestamp(since, self.zone).date() - timedelta(1)
        for days_ahead in count():
            day = first + timedelta(days_ahead)
            midnight = datetime.combine(day, time.min, self.zone)
            for shift in self.shifts[day.weekday()]:
                start, end = ((midnight + timedelta(minutes=offset)).timestamp() for offset in shift)
                if end > since:
                    yield max(start, since), end
                    since = end

    def between(self, start: float, end: float) -> float:
        """Return the working seconds between two moments."""
        shifts = takewhile(lambda shift: shift[0] < end, self._shifts(start))
        return sum(min(closes, end) - opens for opens, closes in shifts)

    def first_open(self, moment: float) -> float:
        """Return that moment if it is in working hours, or else the start of the next shift."""
        return next(self._shifts(moment))[0]

    def are_open(self, moment: float) -> bool:
        return self.first_open(moment) == moment
