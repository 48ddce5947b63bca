"""Computes one agent's progress over the last eight weeks."""

import math

from bot.core.periods import Period
from bot.core.wording import GOOD
from bot.reports.digest import criterion_estimates, weakest_first
from bot.reports.examples import Example, examples
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE, Estimate, total
from bot.reports.trend import TrendPoint, trend_points, weekly_totals
from bot.store import score_sums
from bot.store.database import Store
from bot.store.score_sums import Scope

_RECENT_GRADES = 8


class Progress(Estimate):
    """One agent's figures. With too few grades for an average, only `count` and `recent` are filled."""

    recent: list[Example]
    trend: list[TrendPoint] = []
    criteria: dict[str, Estimate] = {}
    strengths: list[str] = []
    # The weakest criterion, if it was under a good score more than once, and how often it was.
    gap: str | None = None
    gap_count: int = 0
    mixes_setups: bool = False
    checked: Estimate = Estimate(count=0)
    unchecked: Estimate = Estimate(count=0)


def build_progress(store: Store, agent: str, this_week: Period) -> Progress:
    weekly = weekly_totals(store, this_week, agent)
    sums = total(totals.sums for totals in weekly.values())
    recent = examples(store, score_sums.latest(store, Scope(0, math.inf, agent), _RECENT_GRADES))
    if sums.size < FEWEST_FOR_AN_AVERAGE:
        return Progress(count=sums.size, recent=recent)

    scope = Scope(next(iter(weekly)).start, this_week.end, agent)
    setups = score_sums.setups(store, frozenset().union(*(totals.setups for totals in weekly.values())))
    estimates = criterion_estimates(store, scope, setups.values())
    criteria = {name: estimate for name, estimate in estimates.items() if estimate.count >= FEWEST_FOR_AN_AVERAGE}
    ranked = weakest_first(criteria)
    misses = score_sums.count_under(store, scope, ranked[0], GOOD) if ranked else 0
    gap = ranked[0] if misses >= 2 else None
    return Progress(
        **Estimate.of(sums).model_dump(),
        recent=recent,
        trend=trend_points(store, weekly, agent),
        criteria=criteria,
        strengths=[name for name in reversed(ranked) if name != gap and (criteria[name].mean or 0) >= GOOD][:2],
        gap=gap,
        gap_count=misses,
        mixes_setups=len(setups) > 1,
        checked=Estimate.of(total(totals.checked for totals in weekly.values())),
        unchecked=Estimate.of(total(totals.unchecked for totals in weekly.values())),
    )
