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
    if len(found := [number for number, day in enumerate(DAYS) if word and day.startswith(word)]) != 1:
        raise InputError(_FORMAT)
    return found[0]


def _days(text: str) -> Iterator[int]:
    for part in filter(None, re.split(r"[,& ]|\band\b", text)):
        first, _, last = part.partition("-")
        start, end = _weekday(first), _weekday(last or first)
        yield from ((start + step) % 7 for step in range((end - start) % 7 + 1))


def _minutes(hour: str, minute: str | None, half: str | None) -> int:
    minutes = (int(hour) % 12 + 12 * (half == "p") if half else int(hour)) * 60 + int(minute or 0)
    if minutes > 24 * 60 or int(minute or 0) > 59 or (half and int(hour) > 12):
        raise InputError(_FORMAT)
    return minutes


@dataclass(frozen=True)
class WorkingHours:
    """`opens` and `closes` are minutes from the midnight that starts a working day. A night shift closes past 1,440."""

    days: frozenset[int]
    opens: int
    closes: int
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str, zone: ZoneInfo) -> Self:
        """`zone` applies unless the text names one."""
        text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
        parts = _HOURS.fullmatch(re.sub(r" ?[-–—] ?| to ", "-", text.replace("24/7", "mon-sun 0:00-24:00"))[:200])
        if not parts:
            raise InputError(_FORMAT)
        opens, closes = _minutes(*parts.group(2, 3, 4)), _minutes(*parts.group(5, 6, 7))
        if parts[7] == "p" and not (parts[4] or parts[2].startswith("0")) and opens + 12 * 60 < closes:
            opens += 12 * 60  # As in 1-5pm.
        if closes <= opens and not (parts[7] or parts[5].startswith("0") or int(parts[2]) > 12):
            raise InputError("Is the end in the afternoon? Write it as 17:00 or 5pm, or as 05:00 for the morning.")
        try:
            zone = time_zone(parts[8]) if parts[8] else zone
        except ValueError as error:
            raise InputError(f"The time zone {error}.") from None
        return cls(frozenset(_days(parts[1])), opens, closes if closes > opens else closes + 24 * 60, zone)

    def _shifts(self, since: float) -> Iterator[tuple[float, float]]:
        """All working time from that moment on. Hours are by the clock, so a day may be an hour longer or shorter."""
        first = datetime.fromtimestamp(since, self.zone).date() - timedelta(1)
        for day in (first + timedelta(ahead) for ahead in count()):
            midnight = datetime.combine(day, time.min, self.zone)
            start, end = ((midnight + timedelta(minutes=at)).timestamp() for at in (self.opens, self.closes))
            if day.weekday() in self.days and end > since:
                yield max(start, since), end

    def between(self, start: float, end: float) -> float:
        """In seconds."""
        shifts = takewhile(lambda shift: shift[0] < end, self._shifts(start))
        return sum(min(closes, end) - opens for opens, closes in shifts)

    def are_open(self, moment: float) -> bool:
        return next(self._shifts(moment))[0] == moment
