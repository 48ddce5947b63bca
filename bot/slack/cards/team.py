"""Draws `/grade team`, which lists agents in name order and never by score."""

import math
from collections.abc import Sequence
from typing import get_args

from bot.core import Json
from bot.core.periods import Length, Period
from bot.core.text import counted
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE
from bot.reports.team import AgentFigures
from bot.slack.cards import score_lines
from bot.slack.cards.blocks import Card, actions, button, context, header, safe, section

SHOW = "team_view"
_PAGE_SIZE = 30


def _agent(name: str, row: AgentFigures) -> Json:
    size = f"{counted(row.count, 'reply', 'replies')}, {row.facts_checked:,} with facts checked"
    parts = [size if row.count else "no grades"]
    if row.mean is not None:
        parts.append(f"mean *{score_lines.mean(row)}*")
    elif row.count:
        parts.append("too few to average")
    if row.weakest:
        parts.append(f"weakest: {safe(row.weakest)} {row.weakest_mean:.1f}")
    if row.open_items:
        parts.append(counted(row.open_items, "open follow-up"))
    return section(f"*{safe(name, 100)}*", " · ".join(parts))


def team_card(
    rows: Sequence[tuple[str, AgentFigures]], period: Period, asked: str, page: int, *, is_mixed: bool
) -> Card:
    """Draw one page of the team's figures, counting from 1. `asked` is the period as the reviewer named it."""
    title = f"The team, {period.name}"
    page = min(page, math.ceil(len(rows) / _PAGE_SIZE) or 1)
    shown = [_agent(name, row) for name, row in rows[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]]
    choices = {f"This {length}": length for length in get_args(Length)}
    if len(rows) > page * _PAGE_SIZE:
        choices["Next page"] = f"{asked} {page + 1}"
    small_print = context(
        f"In name order. ± is the 95% interval, and a mean needs {FEWEST_FOR_AN_AVERAGE} replies. "
        "Where intervals overlap, a difference may be chance. Follow-ups are as of now.",
        "These means mix rubrics or judges." if is_mixed else None,
        f"`/grade team last {period.length}` shows the one before." if "last" not in asked else None,
    )
    # Slack wants each button in a block to have an action of its own.
    buttons = [button(label, f"{SHOW}:{number}", words) for number, (label, words) in enumerate(choices.items())]
    return Card(
        title, [header(title), *(shown or [section("No replies were graded.")]), small_print, actions(*buttons)]
    )
