"""Computes each agent's figures, for coaching. Nothing here orders agents by score."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from bot.core.follow_ups import owed_after
from bot.core.grade import Grade
from bot.core.periods import Period
from bot.core.wording import GOOD
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE, Estimate, total
from bot.store import follow_ups, score_sums
from bot.store.database import Store
from bot.store.score_sums import Scope, Sums


class AgentFigures(Estimate):
    """One agent's figures. There is no mean with too few grades, and no `weakest` if no criterion is under 8."""

    agent: str
    facts_checked: int
    open_items: int
    weakest: str | None = None
    weakest_mean: float | None = None


def _figures(agent: str, sums: Sums, criteria: Mapping[str, Sums], checked: int, open_items: int) -> AgentFigures:
    means = {name: part.total / part.size for name, part in criteria.items() if part.size >= FEWEST_FOR_AN_AVERAGE}
    weakest = min((name for name in means if means[name] < GOOD), key=means.__getitem__, default=None)
    estimate = Estimate.of(sums) if sums.size >= FEWEST_FOR_AN_AVERAGE else Estimate(count=sums.size)
    return AgentFigures(
        **estimate.model_dump(),
        agent=agent,
        facts_checked=checked,
        open_items=open_items,
        weakest=weakest,
        weakest_mean=means.get(weakest or ""),
    )


def team_figures(store: Store, period: Period) -> tuple[list[AgentFigures], bool]:
    """Return each agent's figures from the database, and whether they mix rubrics or judges.

    Open follow-ups are as of now, and an agent who has some is listed even with no grades in the period.
    """
    scope = Scope(period.start, period.end)
    setups = frozenset(part.setup_id for part in score_sums.slices(store, scope))
    names = list(dict.fromkeys(name for setup in score_sums.setups(store, setups).values() for name in setup.criteria))
    graded = score_sums.by_agent(store, scope, names)
    owing = Counter(item.agent for item in follow_ups.still_open(store) if item.agent)
    no_grades = score_sums.AgentSums(Sums(), {}, 0)
    rows = [_figures(agent, *graded.get(agent, no_grades), owing[agent]) for agent in graded.keys() | owing.keys()]
    return rows, len(setups) > 1


class TeamInFile:
    """Collects each agent's figures during a run over a file. An open item is whatever a reply leaves owed."""

    def __init__(self) -> None:
        # By agent and then by criterion, with the overall score under None.
        self._sums: dict[str, dict[str | None, Sums]] = defaultdict(lambda: defaultdict(Sums))
        self._checked: Counter[str] = Counter()
        self._owing: Counter[str] = Counter()

    def add(self, agent: str, grade: Grade) -> None:
        sums = self._sums[agent]
        for name, score in [(None, grade.overall_score), *grade.scores.items()]:
            if score is not None:
                sums[name] = total([sums[name], Sums.of([score])])
        self._checked[agent] += grade.facts_checked
        self._owing[agent] += len(owed_after(grade))

    def in_name_order(self) -> list[AgentFigures]:
        rows = []
        for agent in sorted(self._sums, key=str.casefold):
            sums = self._sums[agent]
            criteria = {name: part for name, part in sums.items() if name}
            rows.append(_figures(agent, sums[None], criteria, self._checked[agent], self._owing[agent]))
        return rows
