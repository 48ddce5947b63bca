"""Renders a run's grades as one self-contained HTML page: the distribution, then the worst replies first."""

import heapq
from collections import Counter, defaultdict

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bot.core import wording
from bot.core.case import Case
from bot.core.follow_ups import owed_after
from bot.core.grade import Grade
from bot.core.rubric import Rubric
from bot.core.text import shorten
from bot.core.totals import Totals
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE
from bot.reports.team import agent_figures

_MOST_REPLIES = 1000
_LONGEST_TEXT = 4000


class HtmlReport:
    """Collects a run's grades for the page. It keeps only those that it will show, so any run fits in memory."""

    def __init__(self, rubric: Rubric, *, by_agent: bool) -> None:
        self._by_agent = by_agent
        self._team: dict[str, Totals] = defaultdict(Totals)
        self._open_items: Counter[str] = Counter()
        self._count = 0
        self._bands: Counter[int] = Counter()
        self._unscored: list[Markup] = []
        # A heap whose first entry is the best and latest reply, which is the one to drop when it is full.
        self._worst: list[tuple[float, int, Markup]] = []
        templates = Environment(loader=PackageLoader("bot.reports"), autoescape=True, undefined=StrictUndefined)
        templates.globals.update(wording=wording, rubric=rubric)
        templates.filters["shorten"] = lambda text: shorten(text, _LONGEST_TEXT)
        self._reply_template = templates.get_template("reply.html")
        self._page_template = templates.get_template("report.html")

    def add(self, grade: Grade, case: Case | None) -> None:
        self._count += 1
        if self._by_agent and case and case.agent:
            self._team[case.agent].add(grade)
            self._open_items[case.agent] += len(owed_after(grade))
        if grade.overall_score is None:
            if len(self._unscored) < _MOST_REPLIES:
                self._unscored.append(self._render(grade, case))
            return
        self._bands[min(9, int(grade.overall_score))] += 1
        heapq.heappush(self._worst, (-grade.overall_score, -self._count, self._render(grade, case)))
        if len(self._worst) > _MOST_REPLIES:
            heapq.heappop(self._worst)

    def _render(self, grade: Grade, case: Case | None) -> Markup:
        """Render a reply at once, since its shortened text takes far less memory than its case."""
        return Markup(self._reply_template.render(grade=grade, case=case))

    def page(self, tally: str) -> str:
        """Render the whole page. `tally` is the run's summary, which goes at the top."""
        agents = sorted(self._team, key=str.casefold)
        return self._page_template.render(
            tally=tally,
            count=self._count,
            bands=self._bands,
            team=[agent_figures(agent, self._team[agent], self._open_items[agent]) for agent in agents],
            fewest_for_a_mean=FEWEST_FOR_AN_AVERAGE,
            worst=[reply for _, _, reply in sorted(self._worst, reverse=True)],
            unscored=self._unscored,
        )
