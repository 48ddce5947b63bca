"""`/grade team`, which lists agents in name order and never by score."""

import math
import re
from collections.abc import Sequence
from typing import get_args

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.core.periods import Length, Period
from bot.core.text import counted
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE
from bot.reports.team import AgentFigures, team_figures
from bot.slack.blocks import Card, actions, button, context, header, safe, section
from bot.slack.bot import Asker, Bot
from bot.slack.interaction.arguments import period_asked, read_arguments
from bot.slack.interaction.listeners import after_ack
from bot.slack.reports.progress import TEAM_ONLY
from bot.slack.source import names_of

SHOW = "team_view"
_PAGE_SIZE = 30


def _agent(name: str, row: AgentFigures) -> Json:
    size = f"{counted(row.count, 'reply', 'replies')}, {row.facts_checked:,} with facts checked"
    parts = [size if row.count else "no grades"]
    if row.mean is not None:
        parts.append(f"mean *{row}*")
    elif row.count:
        parts.append("too few to average")
    if row.critical:
        parts.append(f"⚠️ {row.critical:,} critical")
    if row.weakest:
        parts.append(f"weakest: {safe(row.weakest)} {row.weakest_mean:.1f}")
    if row.open_items:
        parts.append(counted(row.open_items, "open follow-up"))
    return section(f"*{safe(name, 100)}*", " · ".join(parts))


def team_card(
    rows: Sequence[tuple[str, AgentFigures]], period: Period, asked: str, page: int, *, is_mixed: bool
) -> Card:
    """Draw one page of the team's figures, counting from 1. `asked` is the period as the reviewer named it."""
    title = f"The team, {period.in_words}"
    page = min(page, math.ceil(len(rows) / _PAGE_SIZE) or 1)
    shown = [_agent(name, row) for name, row in rows[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]]
    choices = {f"This {length}": length for length in get_args(Length)}
    if len(rows) > page * _PAGE_SIZE:
        choices["Next page"] = f"{asked} {page + 1}"
    small_print = context(
        f"In name order. ± or [a–b] is the 95% interval, and a mean needs {FEWEST_FOR_AN_AVERAGE} replies. "
        "Where intervals overlap, a difference may be chance. Follow-ups are as of now.",
        "These means mix rubrics or judges." if is_mixed else None,
        f"`/grade team last {period.length}` shows the one before."
        if period.length in get_args(Length) and "last" not in asked
        else None,
    )
    # Slack wants each button in a block to have an action of its own.
    buttons = [button(label, f"{SHOW}:{number}", words) for number, (label, words) in enumerate(choices.items())]
    return Card(
        title, [header(title), *(shown or [section("No replies were graded.")]), small_print, actions(*buttons)]
    )


def _show(bot: Bot, asker: Asker, text: str) -> None:
    bot.directory.require_reviewer(asker.user)
    if bot.settings.team_only:
        raise InputError(TEAM_ONLY)
    words, _, _, page = read_arguments(bot, text, "words", "page")
    period = period_asked(bot, words)
    rows, is_mixed = team_figures(bot.store, period)
    names = names_of(bot.directory, bot.store, [row.agent for row in rows])
    named = sorted(((names[row.agent], row) for row in rows), key=lambda pair: (pair[0].casefold(), pair[1].agent))
    bot.tell(asker, team_card(named, period, " ".join(words), page, is_mixed=is_mixed))


def show(bot: Bot, asker: Asker, body: Json) -> None:
    _show(bot, asker, body["text"])


def _show_clicked(bot: Bot, asker: Asker, body: Json) -> None:
    _show(bot, asker, f"team {body['actions'][0].get('value')}")


def register(app: App, bot: Bot) -> None:
    app.action(re.compile(f"^{SHOW}:"))(after_ack(bot, _show_clicked))
