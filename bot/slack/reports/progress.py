"""`/grade me` and `/grade stats`: one agent's progress, shown to that agent or to a reviewer."""

from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from bot.core import Json
from bot.core.errors import InputError
from bot.core.periods import Period
from bot.core.text import counted
from bot.reports.examples import Example
from bot.reports.progress import Progress, build_progress
from bot.slack.blocks import Card, Sees, Shown, button, context, header, safe, section
from bot.slack.bot import Asker, Bot
from bot.slack.grades.card import Action
from bot.slack.interaction.arguments import period_asked, read_arguments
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


def _overview(progress: Progress, when: str) -> list[Json]:
    grades = f"{counted(progress.count, 'grade')} in {when}"
    critical = f"⚠️ {counted(progress.critical, 'critical reply', 'critical replies')}" if progress.critical else None
    if progress.mean is None:
        return [section(f"{grades}: too few for an average, which needs five.", critical)]
    gap = "No recurring gap."
    if progress.gap:
        gap = (
            f"🎯 *Recurring gap:* {safe(progress.gap)}, under 8 in {progress.gap_count:,}"
            f" of {progress.criteria[progress.gap].count:,} replies"
        )
    return [
        section(
            f"*{progress}* out of 10, from {grades}",
            critical,
            score_lines.facts_line(progress.checked, progress.unchecked, averages_of_few=False),
            f"💪 *Strengths:* {safe(' and '.join(progress.strengths))}" if progress.strengths else None,
            gap,
        ),
        section("*By criterion*", *score_lines.criterion_lines(progress.criteria)),
        section("*By week*", *score_lines.trend_lines(progress.trend)),
        context(
            "These means mix rubrics or judges." if progress.mixes_setups else None,
            "± or [a–b] is the 95% interval; (n) is the number of replies.",
        ),
    ]


def progress_card(progress: Progress, title: str, sees: Sees, zone: ZoneInfo, period: Period | None = None) -> Card:
    """Draw an agent's progress. It lists only the grades that its reader may see."""
    when = period.in_words if period else "the last eight weeks"
    if not progress.recent:
        none = (
            f"No graded replies in {when}." if period else "No graded replies yet. Pick *Grade reply* on one to start."
        )
        return Card(safe(title), [header(title), section(none)])
    recent = [_recent_grade(example, sees, zone) for example in progress.recent if sees(Shown.SCORE, example.channel)]
    if hidden := len(progress.recent) - len(recent):
        recent.append(context(f"{hidden} from channels that you cannot read, not shown."))
    return Card(safe(title), [header(title), *_overview(progress, when), section("*Recent grades*"), *recent])


def progress_of(bot: Bot, viewer: Viewer, agent: str, period: Period | None = None) -> Card:
    """Build the card of an agent's progress, listing only the grades that the viewer may see."""
    if bot.settings.team_only:
        return Card(TEAM_ONLY, [section(TEAM_ONLY)])
    progress = build_progress(bot.store, agent, bot.this_week, period)
    title = "Your replies" if viewer.id == agent else f"Replies by {bot.directory.person(agent).name or agent}"
    sees = partial(viewer.sees, is_theirs=viewer.id == agent)
    return progress_card(progress, title, sees, bot.zone, period)


def _show(bot: Bot, asker: Asker, agent: str, words: list[str]) -> None:
    period = period_asked(bot, words) if words else None
    bot.tell(asker, progress_of(bot, Viewer(bot, asker.user, of_many=True), agent, period))


def show_own(bot: Bot, asker: Asker, body: Json) -> None:
    _show(bot, asker, asker.user, read_arguments(bot, body["text"], "words").words)


def show_agent(bot: Bot, asker: Asker, body: Json) -> None:
    asked = read_arguments(bot, body["text"], "words", "person")
    if asked.person != asker.user:
        bot.directory.require_reviewer(asker.user)
    if not asked.person:
        raise InputError("Name the agent: type `/grade stats @`, and pick them from Slack's list.")
    _show(bot, asker, asked.person, asked.words)
