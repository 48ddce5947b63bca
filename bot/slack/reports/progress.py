"""`/grade me` and `/grade stats`: one agent's progress, shown to that agent or to a reviewer."""

import re
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from bot.core import Json
from bot.core.errors import InputError
from bot.core.text import counted
from bot.reports.examples import Example
from bot.reports.progress import Progress, build_progress
from bot.slack.blocks import Card, Sees, Shown, button, context, header, safe, section
from bot.slack.bot import Asker, Bot
from bot.slack.grades.card import Action
from bot.slack.interaction.visibility import Viewer
from bot.slack.reports import score_lines

TEAM_ONLY = "This bot is in team-only mode, and records no agent's identity; see `/grade digest`."


def _recent_grade(example: Example, sees: Sees, zone: ZoneInfo) -> Json:
    when = score_lines.day(datetime.fromtimestamp(example.replied_at or 0, zone).date())
    advice = f"Improve {safe(example.criterion)}" if example.criterion else ""
    if advice and example.feedback and sees(Shown.QUOTATION, example.channel):
        advice += f": {safe(example.feedback, 160)}"
    mark = "⚠️ " if example.critical else ""
    line = f"{mark}*{example.overall_score:.1f}* · {score_lines.linked(example, when)}"
    return section(line, advice, accessory=button("Open", Action.OPEN, example.handle))


def _overview(progress: Progress) -> list[Json]:
    grades = counted(progress.count, "grade")
    if progress.mean is None:
        return [section(f"{grades} in the last eight weeks: too few for an average, which needs five.")]
    gap = "No recurring gap."
    if progress.gap:
        gap = (
            f"🎯 *Recurring gap:* {safe(progress.gap)}, under 8 in {progress.gap_count:,}"
            f" of {progress.criteria[progress.gap].count:,} replies"
        )
    return [
        section(
            f"*{score_lines.mean(progress)}* out of 10, from {grades} in the last eight weeks",
            score_lines.facts_line(progress.checked, progress.unchecked, averages_of_few=False),
            f"💪 *Strengths:* {safe(' and '.join(progress.strengths))}" if progress.strengths else None,
            gap,
        ),
        section("*By criterion*", *score_lines.criterion_lines(progress.criteria)),
        section("*By week*", *score_lines.trend_lines(progress.trend, averages_of_few=False)),
        context(
            "These means mix rubrics or judges." if progress.mixes_setups else None,
            "± is the 95% interval; (n) is the number of replies.",
        ),
    ]


def progress_card(progress: Progress, title: str, sees: Sees, zone: ZoneInfo) -> Card:
    """Draw an agent's progress. It lists only the grades that its reader may see."""
    if not progress.recent:
        return Card(safe(title), [header(title), section("No graded replies yet. Pick *Grade reply* on one to start.")])
    recent = [_recent_grade(example, sees, zone) for example in progress.recent if sees(Shown.SCORE, example.channel)]
    if hidden := len(progress.recent) - len(recent):
        recent.append(context(f"{hidden} from channels that you cannot read, not shown."))
    return Card(safe(title), [header(title), *_overview(progress), section("*Recent grades*"), *recent])


def progress_of(bot: Bot, viewer: Viewer, agent: str) -> Card:
    """Build the card of an agent's progress, listing only the grades that the viewer may see."""
    if bot.settings.team_only:
        return Card(TEAM_ONLY, [section(TEAM_ONLY)])
    progress = build_progress(bot.store, agent, bot.this_week)
    title = "Your replies" if viewer.id == agent else f"Replies by {bot.directory.person(agent).name or agent}"
    sees = partial(viewer.sees, is_theirs=viewer.id == agent)
    return progress_card(progress, title, sees, bot.settings.zone)


def show_own(bot: Bot, asker: Asker, body: Json) -> None:
    bot.tell(asker, progress_of(bot, Viewer(bot, asker.user, of_many=True), asker.user))


def show_agent(bot: Bot, asker: Asker, body: Json) -> None:
    mention = re.search(r"<@(\w+)[|>]|\b([UW][A-Z0-9]{4,})\b", body["text"])
    agent = (mention[1] or mention[2]) if mention else None
    if agent != asker.user:
        bot.directory.require_reviewer(asker.user)
    if not agent:
        raise InputError("Name the agent: type `/grade stats @`, and pick them from Slack's list.")
    bot.tell(asker, progress_of(bot, Viewer(bot, asker.user, of_many=True), agent))
