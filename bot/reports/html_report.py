"""Renders a run's grades as one self-contained HTML page: the distribution, then the worst replies first."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bot.core import wording
from bot.core.follow_ups import owed_after
from bot.core.grade import Grade
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.core.text import shorten
from bot.core.totals import Totals
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE
from bot.reports.team import agent_figures

_MOST_REPLIES = 1000
_LONGEST_TEXT = 4000


def html_report(results: Iterable[tuple[Task, Grade]], rubric: Rubric, tally: object, *, by_agent: bool) -> str:
    """Render the page. Only the replies that it will show are kept, so any run fits in memory.

    `tally` is the run's summary. It is turned into text only after the last result, when it is complete.
    """
    templates = Environment(loader=PackageLoader("bot.reports"), autoescape=True, undefined=StrictUndefined)
    templates.globals.update(wording=wording, rubric=rubric)
    templates.filters["shorten"] = lambda text: shorten(text, _LONGEST_TEXT)
    reply_template = templates.get_template("reply.html")
    team: dict[str, Totals] = defaultdict(Totals)
    open_items: Counter[str] = Counter()
    bands: Counter[int] = Counter()
    unscored: list[Markup] = []
    # A heap whose first entry is the best and latest reply, which is the one to drop when it is full.
    worst: list[tuple[float, int, Markup]] = []
    count = 0
    for count, (task, grade) in enumerate(results, 1):
        case = task.valid_case
        if by_agent and case and case.agent:
            team[case.agent].add(grade)
            open_items[case.agent] += len(owed_after(grade))
        # Rendered at once, since its shortened text takes far less memory than its case.
        reply = Markup(reply_template.render(grade=grade, case=case))
        if grade.overall_score is not None:
            bands[min(9, int(grade.overall_score))] += 1
            heapq.heappush(worst, (-grade.overall_score, -count, reply))
            if len(worst) > _MOST_REPLIES:
                heapq.heappop(worst)
        elif len(unscored) < _MOST_REPLIES:
            unscored.append(reply)
    return templates.get_template("report.html").render(
        tally=str(tally),
        count=count,
        bands=bands,
        team=[agent_figures(agent, team[agent], open_items[agent]) for agent in sorted(team, key=str.casefold)],
        fewest_for_a_mean=FEWEST_FOR_AN_AVERAGE,
        worst=[reply for _, _, reply in sorted(worst, reverse=True)],
        unscored=unscored,
    )
