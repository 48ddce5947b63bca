"""The card for one grade."""

from enum import StrEnum

from bot.core import summary
from bot.core.grade import Grade
from bot.core.records import LoggedGrade
from bot.core.rubric import Rubric
from bot.core.text import counted
from bot.core.verdict import CriterionScore
from bot.slack.audience import Diversion
from bot.slack.cards.blocks import Card, actions, button, context, link, safe, section
from bot.slack.cards.evidence import worst_finding
from bot.threads.text import Json

# Slack refuses a message near 13,000 characters in all, however valid each block is.
_FEEDBACK_BUDGET = 3600
_LONGEST_FEEDBACK = 700


class Action(StrEnum):
    DETAILS = "details"


def _criterion(name: str, result: CriterionScore, weight: float, room: int) -> Json:
    label = f"*{safe(summary.title(name))}*"
    if result.score is None:
        return section(f"{label}  cannot be assessed", safe(result.feedback, room))
    score = f"{summary.bar(result.score)}  *{summary.points(result.score)}*  ×{weight:g}"
    return section(f"{label}  {score}", safe(result.feedback, room))


def score_blocks(grade: Grade, rubric: Rubric) -> list[Json]:
    """The headline, then each criterion, then the one thing to improve."""
    warning = summary.warning(grade)
    blocks = [
        section(
            warning and f":warning: *{safe(warning)}*",
            f"*{summary.headline(grade, rubric)}*",
            grade.reason and safe(grade.reason),
        )
    ]
    if grade.status != "graded":
        return blocks
    if summary.facts_unchecked(grade, rubric):
        blocks.append(context(summary.FACTS_REMEDY))
    blocks += worst_finding(grade)
    room = min(_LONGEST_FEEDBACK, _FEEDBACK_BUDGET // len(grade.detailed_scores))
    blocks += [_criterion(name, r, rubric.criteria[name].weight, room) for name, r in grade.detailed_scores.items()]
    if weakest := summary.to_improve(grade, rubric):
        blocks.append(section(f":dart: *Improve first: {safe(weakest)}.* {safe(summary.advice(grade, weakest), 500)}"))
    else:
        blocks.append(section(":white_check_mark: *Nothing to improve first:* no score is under 8."))
    return blocks


def grade_card(logged: LoggedGrade, diversion: str | None = None) -> Card:
    grade, reply = logged.grade, logged.reply
    blocks = score_blocks(grade, logged.rubric)
    graded = "this reply" if reply.message_count == 1 else f"{counted(reply.message_count, 'message')}, from this one"
    provenance = [
        f"Graded {link(reply.permalink, graded)}" if reply.channel else "Graded pasted text",
        logged.requester and f"asked by <@{logged.requester}>",
    ]
    blocks.append(
        context(
            *(f":information_source: {safe(note)}" for note in grade.notes),
            diversion and f":lock: Sent privately because {Diversion(diversion).explanation}",
            " · ".join(filter(None, provenance)),
            safe(summary.stamp(grade)),
        )
    )
    if grade.status == "graded":
        blocks.append(actions(button("Details", Action.DETAILS, logged.id)))
    headline = summary.headline(grade, logged.rubric)
    return Card(safe(" ".join(filter(None, [summary.warning(grade), f"Reply graded: {headline}"]))), blocks)
