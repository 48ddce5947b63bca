"""Grades as the terminal shows them."""

import re

from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from bot.core import summary
from bot.core.case import Case
from bot.core.grade import Grade
from bot.core.rubric import Rubric
from bot.core.text import shorten

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def text(words: str, style: str = "") -> Text:
    """Users' words, with no say over the terminal."""
    return Text(_CONTROL.sub("", words), style=style)


def _colour(score: float) -> str:
    return "green" if score >= 7.5 else "yellow" if score > 4 else "red"


def _criteria(grade: Grade) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True, style="bold")
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, justify="right")
    table.add_column(overflow="fold")
    for name, result in grade.detailed_scores.items():
        bar = Text("unassessed") if result.score is None else Text(summary.bar(result.score), _colour(result.score))
        score = "" if result.score is None else summary.points(result.score)
        table.add_row(text(summary.title(name)), bar, score, text(result.feedback))
    return table


def card(grade: Grade, rubric: Rubric, case: Case | None, *, whole_reply: bool = False) -> Panel:
    parts: list[RenderableType] = []
    if warning := summary.warning(grade):
        parts.append(text(warning, "bold red"))
    parts.append(text("Not graded" if grade.status == "failed" else summary.headline(grade, rubric), "bold"))
    if case:
        parts.append(text("Customer: " + shorten(" ".join(case.customer_query.split()), 240), "dim"))
        reply = case.reply if whole_reply else shorten(" ".join(case.reply.split()), 240)
        parts.append(text(f"Reply: {reply}", "dim"))
    if grade.reason:
        parts.append(text(grade.reason))
    else:
        parts.append(_criteria(grade))
    if weakest := summary.to_improve(grade, rubric):
        parts.append(text(f"Improve first: {weakest}", "bold"))
    parts += [text(note, "dim") for note in grade.notes]
    return Panel(Group(*parts), title=text(grade.id or ""), title_align="left")
