"""Draws one agent's progress: their means, strengths, trend and recent grades."""

from datetime import datetime
from zoneinfo import ZoneInfo

from bot.core import Json
from bot.core.text import counted
from bot.reports.examples import Example
from bot.reports.progress import Progress
from bot.slack.cards import score_lines
from bot.slack.cards.blocks import Card, Sees, Shown, button, context, header, link, place, safe, section
from bot.slack.cards.grade import Action


def _recent_grade(example: Example, sees: Sees, zone: ZoneInfo) -> Json:
    when = score_lines.day(datetime.fromtimestamp(example.replied_at or 0, zone).date())
    advice = f"Improve {safe(example.criterion)}" if example.criterion else ""
    if advice and example.feedback and sees(Shown.QUOTATION, example.channel):
        advice += f": {safe(example.feedback, 160)}"
    mark = "⚠️ " if example.critical else ""
    return section(
        f"{mark}*{example.overall_score:.1f}* · {link(example.permalink, when)}"
        f" in {place(example.channel, example.thread)}",
        advice,
        accessory=button("Open", Action.OPEN, example.handle),
    )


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
