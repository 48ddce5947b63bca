"""Computes each agent's figures, for coaching. Nothing here orders agents by score."""

from collections import Counter

from bot.core.follow_ups import REVIEWERS
from bot.core.periods import Period
from bot.core.totals import Totals
from bot.core.wording import GOOD
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE, Estimate
from bot.store import follow_ups, score_sums
from bot.store.database import Store
from bot.store.scope import Scope


class AgentFigures(Estimate):
    """One agent's figures. There is no mean with too few grades, and no `weakest` if no criterion is under 8."""

    agent: str
    facts_checked: int
    open_items: int
    critical: int = 0
    weakest: str | None = None
    weakest_mean: float | None = None


def agent_figures(agent: str, totals: Totals, open_items: int) -> AgentFigures:
    means = {name: sums.mean for name, sums in totals.criteria.items() if sums.size >= FEWEST_FOR_AN_AVERAGE}
    weakest = min((name for name in means if means[name] < GOOD), key=means.__getitem__, default=None)
    count = totals.overall.size
    estimate = Estimate.of(totals.overall) if count >= FEWEST_FOR_AN_AVERAGE else Estimate(count=count)
    return AgentFigures(
        **estimate.model_dump(),
        agent=agent,
        facts_checked=totals.checked.size,
        open_items=open_items,
        critical=totals.critical,
        weakest=weakest,
        weakest_mean=means.get(weakest or ""),
    )


def team_figures(store: Store, period: Period) -> tuple[list[AgentFigures], bool]:
    """Return each agent's figures from the database, and whether they mix rubrics or judges.

    Open follow-ups are as of now, and an agent who has some is listed even with no grades in the period.
    """
    scope = Scope.of(period)
    setups = score_sums.totals(store, scope).setups
    by_agent = score_sums.totals_by(store, scope, ["agent"], score_sums.criteria_of(store, setups))
    graded = {agent: totals for (agent,), totals in by_agent.items() if agent}
    owing = Counter(item.agent for item in follow_ups.still_open(store) if item.agent and item.agent != REVIEWERS)
    rows = [agent_figures(agent, graded.get(agent, Totals()), owing[agent]) for agent in graded.keys() | owing.keys()]
    return rows, len(setups) > 1
