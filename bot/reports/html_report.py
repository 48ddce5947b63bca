"""A run as one self-contained page: the distribution, then the worst replies first."""

import heapq
from collections import Counter
from html import escape

from bot.core import wording
from bot.core.case import Case
from bot.core.grade import Grade
from bot.core.rubric import Rubric
from bot.core.text import shorten
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE
from bot.reports.team import AgentFigures, TeamInFile

MOST_REPLIES = 1000
_LONGEST_TEXT = 4000
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Reply grades</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; color: #1d1c1d }
p, td { white-space: pre-wrap; overflow-wrap: anywhere } p { margin: .4rem 0 } h3 { margin: 0 }
th, td { text-align: left; vertical-align: top; padding: .1rem .7rem .1rem 0 } th { white-space: nowrap }
article { border: 1px solid #ddd; border-radius: 8px; padding: .9rem; margin: .9rem 0 }
.bar { display: inline-block; height: .9rem; margin-right: .5rem; background: #1264a3; vertical-align: middle }
.critical { color: #b3261e; font-weight: 600 } small { color: #616061; font-weight: 400 }
</style>
"""


def _paragraph(label: str, text: str | None) -> str:
    return f"<p><b>{label}:</b> {escape(shorten(text, _LONGEST_TEXT))}</p>" if text else ""


def _article(grade: Grade, case: Case | None, rubric: Rubric) -> str:
    warning = wording.critical_warning(grade, rubric)
    criteria = "".join(
        f"<tr><th>{escape(wording.title(name))}"
        f"<th>{'–' if result.score is None else wording.score_label(result.score, rubric.criteria[name])}"
        f"<td>{escape(result.feedback)}"
        for name, result in grade.detailed_scores.items()
    )
    labels = " · ".join(filter(None, [grade.id, case.agent if case else None]))
    contradicted = [claim for claim in grade.evidence.claims if claim.status == "contradicted"]
    return "".join(
        [
            f"<article><h3>{escape(wording.headline(grade, rubric))} <small>{escape(labels)}</small></h3>",
            f'<p class="critical">{escape(warning)}</p>' if warning else "",
            _paragraph("Customer", case.customer_query if case else None),
            _paragraph("Reply", case.reply if case else None),
            _paragraph("Why", grade.reason),
            f"<table>{criteria}</table>",
            *(_paragraph("Contradicted", f"“{c.quote}”. {c.source_title}: “{c.source_quote}”") for c in contradicted),
            _paragraph("A better reply", grade.suggested_reply),
            "</article>\n",
        ]
    )


def _team(rows: list[AgentFigures]) -> str:
    def cells(row: AgentFigures) -> list[str]:
        mean = "too few" if row.mean is None else f"{row.mean:.1f} ±{row.margin or 0:.1f}"
        weakest = f"{row.weakest} {row.weakest_mean:.1f}" if row.weakest else "–"
        return [row.agent, f"{row.count:,}", f"{row.facts_checked:,}", mean, weakest, f"{row.open_items:,}"]

    head = "<th>".join(["<tr>", "Agent", "Replies", "Facts checked", "Mean", "Weakest criterion", "Open items"])
    body = "".join("<td>".join(["<tr>", *map(escape, cells(row))]) + "\n" for row in rows)
    return (
        f"<h2>The team</h2><table>{head}{body}</table><p><small>In name order. ± is the 95% interval, and a mean needs "
        f"{FEWEST_FOR_AN_AVERAGE} replies. An open item is a critical answer, a missed question or a promise."
        "</small></p>"
    )


class HtmlReport:
    """Keeps only the replies that it will show, so a run of any size fits in memory."""

    def __init__(self, rubric: Rubric, *, by_agent: bool) -> None:
        self._rubric, self._by_agent, self._team = rubric, by_agent, TeamInFile()
        self._bands: Counter[int] = Counter()
        self._worst: list[tuple[float, int, str]] = []
        self._unscored: list[str] = []
        self._count = 0

    def add(self, grade: Grade, case: Case | None) -> None:
        self._count += 1
        if self._by_agent and case and case.agent:
            self._team.add(case.agent, grade)
        if grade.overall_score is None:
            if len(self._unscored) < MOST_REPLIES:
                self._unscored.append(_article(grade, case, self._rubric))
            return
        self._bands[min(9, int(grade.overall_score))] += 1
        keep = heapq.heappush if len(self._worst) < MOST_REPLIES else heapq.heappushpop
        keep(self._worst, (-grade.overall_score, -self._count, _article(grade, case, self._rubric)))

    def page(self, tally: str) -> str:
        tallest, graded = max(self._bands.values(), default=1), self._bands.total()
        bands = "".join(
            f'<tr><th>{band} to {band + 1}<td><span class="bar" '
            f'style="width:{20 * self._bands[band] / tallest:.1f}rem"></span>{self._bands[band]:,}\n'
            for band in range(10)
        )
        shown = len(self._worst) + len(self._unscored)
        return "".join(
            [
                f"{_HEAD}<h1>Reply grades</h1><p>{escape(tally)}</p>",
                f"<h2>Overall scores</h2><table>{bands}</table>" if graded else "",
                _team(agents) if (agents := self._team.in_name_order()) else "",
                f"<p>{shown:,} of {self._count:,} replies are shown; CSV or XLSX holds all.</p>"
                * (shown < self._count),
                "<h2>Worst first</h2>" * bool(graded),
                *(article for *_, article in sorted(self._worst, reverse=True)),
                "<h2>Not scored</h2>" * bool(self._unscored),
                *self._unscored,
            ]
        )
