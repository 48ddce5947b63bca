"""Computes one agent's progress over the last eight weeks."""

from bot.core.periods import Period
from bot.core.wording import GOOD
from bot.reports.digest import weakest_first
from bot.reports.examples import Example, examples
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE, Estimate
from bot.reports.trend import TrendPoint, trend_points, trend_weeks
from bot.store import score_sums
from bot.store.database import Store
from bot.store.scope import Scope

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
    weekly = {week: score_sums.totals(store, Scope.of(week, agent)) for week in trend_weeks(this_week)}
    scope = Scope(next(iter(weekly)).start, this_week.end, agent)
    setups = {setup for week in weekly.values() for setup in week.setups}
    totals = score_sums.totals(store, scope, score_sums.criteria_of(store, setups))
    recent = examples(store, score_sums.latest(store, Scope(since=0, agent=agent), _RECENT_GRADES))
    if totals.overall.size < FEWEST_FOR_AN_AVERAGE:
        return Progress(count=totals.overall.size, recent=recent)

    criteria = {name: Estimate.of(sums) for name, sums in totals.criteria.items() if sums.size >= FEWEST_FOR_AN_AVERAGE}
    ranked = weakest_first(criteria)
    misses = score_sums.count_under(store, scope, ranked[0], GOOD) if ranked else 0
    gap = ranked[0] if misses >= 2 else None
    return Progress(
        **Estimate.of(totals.overall).model_dump(),
        recent=recent,
        trend=trend_points(store, weekly, agent),
        criteria=criteria,
        strengths=[name for name in reversed(ranked) if name != gap and (criteria[name].mean or 0) >= GOOD][:2],
        gap=gap,
        gap_count=misses,
        mixes_setups=len(setups) > 1,
        checked=Estimate.of(totals.checked),
        unchecked=Estimate.of(totals.unchecked),
    )
