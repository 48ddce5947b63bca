"""Computes eight weeks of mean scores, and the change from one week to the next."""

from collections import defaultdict
from datetime import date
from typing import Literal

from pydantic import BaseModel

from bot.core.periods import Period
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE, Estimate, differ
from bot.store import score_sums
from bot.store.database import Store
from bot.store.score_sums import Scope, Totals

_TREND_WEEKS = 8
_LARGEST_SHIFT_IN_SHARE = 0.25


class TrendPoint(Estimate):
    """One week's mean. `scores` lists the grades of a week that has too few for an average."""

    week: str
    monday: date
    setup_changed: bool
    scores: list[float] = []


class Change(BaseModel):
    """How a week's mean differs from that of the week before. `why` says why the two are not comparable."""

    direction: Literal["up", "down", "unclear", "not comparable"]
    difference: float
    previous: Estimate
    why: str | None = None


def weekly_totals(store: Store, last: Period, agent: str | None = None) -> dict[Period, Totals]:
    """Return the totals of the eight weeks that end with `last`, the oldest first."""
    weeks = [last.shifted(-back) for back in reversed(range(_TREND_WEEKS))]
    return {week: score_sums.totals(store, Scope(week.start, week.end, agent)) for week in weeks}


def _setup_changed(store: Store, before: Totals, now: Totals) -> bool:
    """Whether a channel's rubric or judge differs between two weeks. One that was quiet in either shows nothing."""
    if before.setups == now.setups:
        return False
    earlier: dict[str, set[int]] = defaultdict(set)
    later: dict[str, set[int]] = defaultdict(set)
    for by_channel, totals in ((earlier, before), (later, now)):
        for part in score_sums.slices(store, totals.scope):
            by_channel[part.channel].add(part.setup_id)
    in_both = earlier.keys() & later.keys()
    return before.setups.isdisjoint(now.setups) or any(earlier[channel] != later[channel] for channel in in_both)


def trend_points(store: Store, weekly: dict[Period, Totals], agent: str | None = None) -> list[TrendPoint]:
    """Return a point for each week, marking the weeks in which the rubric or judge changed."""
    trend = []
    previous: Totals | None = None
    for week, totals in weekly.items():
        is_too_few = 0 < totals.sums.size < FEWEST_FOR_AN_AVERAGE
        trend.append(
            TrendPoint(
                **Estimate.of(totals.sums).model_dump(),
                week=week.name,
                monday=week.first,
                setup_changed=bool(previous and totals.setups and _setup_changed(store, previous, totals)),
                scores=score_sums.overall_scores(store, Scope(week.start, week.end, agent)) if is_too_few else [],
            )
        )
        previous = totals if totals.setups else previous
    return trend


def change(before: Totals, now: Totals, *, setup_changed: bool) -> Change | None:
    """Compare two weeks' means, or return None if either week has no grades."""
    if not (before.sums.size and now.sums.size):
        return None
    difference = round(now.sums.total / now.sums.size - before.sums.total / before.sums.size, 6)
    result = Change(direction="unclear", difference=difference, previous=Estimate.of(before.sums))
    if setup_changed:
        result.why = "the rubric or judge changed"
    elif abs(before.hand_picked / before.sums.size - now.hand_picked / now.sums.size) > _LARGEST_SHIFT_IN_SHARE:
        result.why = "the share of hand-picked replies changed"
    elif abs(before.checked.size / before.sums.size - now.checked.size / now.sums.size) > _LARGEST_SHIFT_IN_SHARE:
        result.why = "the share of replies with facts checked changed"
    elif differ(before.sums, now.sums):
        result.direction = "up" if difference > 0 else "down"
    if result.why:
        result.direction = "not comparable"
    return result
