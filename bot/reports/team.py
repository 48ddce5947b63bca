"""Each agent's figures side by side, for coaching. Nothing here orders them by score."""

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
    """With too few grades for an average, there is no mean. `weakest` is None if no criterion is under 8."""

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


def team_in_log(store: Store, period: Period) -> tuple[list[AgentFigures], bool]:
    """Also those who have only open items, which are as of now; and whether rubrics or judges are mixed."""
    scope = Scope(period.start, period.end)
    setups = frozenset(part.setup_id for part in score_sums.slices(store, scope))
    names = list(dict.fromkeys(name for setup in score_sums.setups(store, setups).values() for name in setup.criteria))
    graded = score_sums.by_agent(store, scope, names)
    owing = Counter(item.agent for item in follow_ups.still_open(store) if item.agent)
    nothing = score_sums.AgentSums(Sums(), {}, 0)
    rows = [_figures(agent, *graded.get(agent, nothing), owing[agent]) for agent in graded.keys() | owing.keys()]
    return rows, len(setups) > 1


class TeamInFile:
    """The same from a run over a file, where an open item is whatever a reply leaves owed."""

    def __init__(self) -> None:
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
        return [
            _figures(
                agent,
                sums[None],
                {name: part for name, part in sums.items() if name},
                self._checked[agent],
                self._owing[agent],
            )
            for agent, sums in sorted(self._sums.items(), key=lambda pair: pair[0].casefold())
        ]
