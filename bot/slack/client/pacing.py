"""Keeping calls within Slack's rate limits, with people's requests ahead of background work."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto

from bot.jobs.job import MustWait

_POST = "chat.postMessage"
# Calls a minute: Slack's tiers 2, 3 and 4. A method that is not listed is in tier 3.
_TIER_2, _TIER_3, _TIER_4 = 20, 50, 100
_TIERS = dict.fromkeys(("users.list", "conversations.list", "usergroups.list", "usergroups.users.list"), _TIER_2)
_TIERS |= dict.fromkeys(("users.info", "conversations.members", "chat.postEphemeral", "auth.test"), _TIER_4)
_TIERS |= dict.fromkeys(("views.open", "views.push", "views.update", "views.publish"), _TIER_4)
_BACKGROUND_SHARE = 0.6
_YIELDS_AFTER_SECONDS = 1.5
# A channel is held to one post a second for this many times as long as Slack asked us to wait.
_CAUTION = 60
_UNTIL_WOKEN = 0.2


class Urgency(Enum):
    """How the calls of the current thread take their turns."""

    # Someone is waiting for the result, so these calls go first.
    PERSON = auto()
    # For a person too, but it raises MustWait in place of waiting, so that its worker can take another job.
    YIELDING = auto()
    # Nobody is waiting, so these calls use only a share of the allowance.
    BACKGROUND = auto()
    # Any call raises MustWait: there is a form to open first.
    OFFLINE = auto()


_urgency = ContextVar("urgency", default=Urgency.PERSON)


def current_urgency() -> Urgency:
    return _urgency.get()


@contextmanager
def with_urgency(urgency: Urgency) -> Iterator[None]:
    token = _urgency.set(urgency)
    try:
        yield
    finally:
        _urgency.reset(token)


def lane_of(method: str, channel: str | None = None) -> str:
    """Name the rate limit that a call counts against. Slack counts posts by channel, and other calls by method."""
    return f"{method} {channel}" if method == _POST else method


@dataclass
class _Lane:
    """One rate limit, of `allowance` calls in `seconds`, and its recent use. Times are monotonic."""

    allowance: int
    seconds: float
    sent: deque[float] = field(default_factory=deque)
    # Turns that are being held now.
    turns_taken: int = 0
    people_waiting: int = 0
    # After Slack asks for a wait, the lane is closed for that long, and its posts are spaced out for longer.
    closed_until: float = 0
    spaced_until: float = 0

    def is_spare(self, now: float) -> bool:
        """Say whether a background call now would leave enough of the allowance for people's calls."""
        while self.sent and self.sent[0] <= now - self.seconds:
            self.sent.popleft()
        share = max(1, int(self.allowance * _BACKGROUND_SHARE))
        return now >= self.closed_until and not self.people_waiting and len(self.sent) + self.turns_taken < share

    def wait(self, now: float, *, in_background: bool) -> float:
        """Return the least number of seconds until the next turn."""
        if self.is_spare(now):
            return 0
        wait = self.closed_until - now
        if now < self.spaced_until and self.sent:
            wait = max(wait, self.sent[-1] + self.seconds - now)
        # Slack's allowances are floors, and it lets bursts through. Past one, people go on, but one call at a time.
        is_past_allowance = len(self.sent) + self.turns_taken >= self.allowance
        return max(wait, _UNTIL_WOKEN if in_background or (is_past_allowance and self.turns_taken) else 0)


class Pacer:
    """Gives threads their turns to call Slack, lane by lane."""

    def __init__(self) -> None:
        self._lanes: dict[str, _Lane] = {}
        self._changed = threading.Condition()
        self._stopping = False

    def _lane(self, name: str) -> _Lane:
        if name not in self._lanes:
            self._lanes[name] = _Lane(1, 1) if name.startswith(_POST) else _Lane(_TIERS.get(name, _TIER_3), 60)
        return self._lanes[name]

    @contextmanager
    def turn(self, name: str) -> Iterator[Callable[[], None]]:
        """Wait for a turn in a lane, and yield a function to call on sending. An unused turn costs nothing."""
        with self._changed:
            lane = self._lane(name)
            self._await_turn(name, lane)
            lane.turns_taken += 1

        def spend() -> None:
            with self._changed:
                lane.sent.append(time.monotonic())

        try:
            yield spend
        finally:
            with self._changed:
                lane.turns_taken -= 1
                self._changed.notify_all()

    def _await_turn(self, name: str, lane: _Lane) -> None:
        urgency = current_urgency()
        started = time.monotonic()
        in_background = urgency is Urgency.BACKGROUND
        yields = urgency is Urgency.YIELDING
        is_congested = lane.people_waiting > 0 and started < lane.spaced_until
        if urgency is Urgency.OFFLINE or (yields and is_congested):
            raise MustWait(name)
        people = 0 if in_background else 1
        while True:
            now = time.monotonic()
            wait = lane.wait(now, in_background=in_background)
            if not wait:
                return
            is_too_long = now + wait - started > _YIELDS_AFTER_SECONDS
            if yields and is_too_long:
                raise MustWait(name)
            if self._stopping and (in_background or is_too_long):
                raise MustWait(name)
            lane.people_waiting += people
            self._changed.wait(wait)
            lane.people_waiting -= people

    def close_lane(self, name: str, seconds: float) -> None:
        """Close a lane for as long as Slack asked when it answered 429."""
        with self._changed:
            lane = self._lane(name)
            now = time.monotonic()
            lane.closed_until = max(lane.closed_until, now + seconds)
            if name.startswith(_POST):
                lane.spaced_until = max(lane.spaced_until, now + seconds * _CAUTION)

    def is_spare(self, name: str) -> bool:
        """Say whether a lane has room for a call that nobody is waiting for."""
        with self._changed:
            return self._lane(name).is_spare(time.monotonic())

    def closed_lanes(self) -> list[str]:
        """Return the lanes in which a yielding caller would get no turn now."""
        with self._changed:
            now = time.monotonic()
            return [
                name
                for name, lane in self._lanes.items()
                if lane.closed_until - now > 1 or lane.people_waiting or (lane.turns_taken and now < lane.spaced_until)
            ]

    def stop(self) -> None:
        """End every long wait with MustWait, for a shutdown."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
