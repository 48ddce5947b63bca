"""A channel's working hours, and time counted within them."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import count, takewhile
from typing import Self
from zoneinfo import ZoneInfo

from bot.core.errors import InputError
from bot.core.periods import DAYS, time_zone

USUAL_HOURS = "Mon-Fri 9am-5pm"
_TIME = r"(\d{1,2})(?:[:.](\d\d))? ?([ap])?(?:\.?m\.?)?"
_HOURS = re.compile(rf"([a-z][a-z,& -]*?),? {_TIME}-{_TIME}(?:,? (\S.*))?")
_FORMAT = "Write days, hours and, if you like, a time zone: Mon-Fri 9:00-17:30 Europe/Berlin. Or write 24/7."


def _weekday(word: str) -> int:
    days = [number for number, day in enumerate(DAYS) if word and day.startswith(word)]
    if len(days) != 1:
        raise InputError(_FORMAT)
    return days[0]


def _days(text: str) -> Iterator[int]:
    for part in filter(None, re.split(r"[,& ]|\band\b", text)):
        first, _, last = part.partition("-")
        start, end = _weekday(first), _weekday(last or first)
        yield from ((start + step) % 7 for step in range((end - start) % 7 + 1))


def _minutes(hour: str, minute: str | None, half: str | None) -> int:
    """Convert a time of day to minutes from midnight. `half` is "a" for am, "p" for pm, or None."""
    hours = int(hour)
    if half:
        hours = hours % 12 + (12 if half == "p" else 0)
    minutes = hours * 60 + int(minute or 0)
    if minutes > 24 * 60 or int(minute or 0) > 59 or (half and int(hour) > 12):
        raise InputError(_FORMAT)
    return minutes


@dataclass(frozen=True)
class WorkingHours:
    """The days and hours in which a team works.

    `opens` and `closes` are minutes from the midnight that starts a working day. A night shift closes past 1,440.
    """

    days: frozenset[int]
    opens: int
    closes: int
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str, zone: ZoneInfo) -> Self:
        """Read text such as `Mon-Fri 9am-5pm`, or raise InputError. `zone` applies unless the text names one."""
        text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
        parts = _HOURS.fullmatch(re.sub(r" ?[-–—] ?| to ", "-", text.replace("24/7", "mon-sun 0:00-24:00"))[:200])
        if not parts:
            raise InputError(_FORMAT)
        days, open_hour, open_minute, open_half, close_hour, close_minute, close_half, zone_name = parts.groups()
        opens = _minutes(open_hour, open_minute, open_half)
        closes = _minutes(close_hour, close_minute, close_half)
        start_is_ambiguous = not (open_half or open_hour.startswith("0"))
        if close_half == "p" and start_is_ambiguous and opens + 12 * 60 < closes:
            opens += 12 * 60  # As in 1-5pm.
        end_is_ambiguous = not (close_half or close_hour.startswith("0") or int(open_hour) > 12)
        if closes <= opens and end_is_ambiguous:
            raise InputError("Is the end in the afternoon? Write it as 17:00 or 5pm, or as 05:00 for the morning.")
        try:
            zone = time_zone(zone_name) if zone_name else zone
        except ValueError as error:
            raise InputError(f"The time zone {error}.") from None
        return cls(frozenset(_days(days)), opens, closes if closes > opens else closes + 24 * 60, zone)

    def _shifts(self, since: float) -> Iterator[tuple[float, float]]:
        """Yield the start and end of every shift from `since` on, endlessly.

        Hours are by the clock, so a shift may be an hour longer or shorter when the clocks change.
        """
        first = datetime.fromtimestamp(since, self.zone).date() - timedelta(1)
        for days_ahead in count():
            day = first + timedelta(days_ahead)
            midnight = datetime.combine(day, time.min, self.zone)
            start, end = ((midnight + timedelta(minutes=offset)).timestamp() for offset in (self.opens, self.closes))
            if day.weekday() in self.days and end > since:
                yield max(start, since), end

    def between(self, start: float, end: float) -> float:
        """Return the working seconds between two moments."""
        shifts = takewhile(lambda shift: shift[0] < end, self._shifts(start))
        return sum(min(closes, end) - opens for opens, closes in shifts)

    def are_open(self, moment: float) -> bool:
        return next(self._shifts(moment))[0] == moment
