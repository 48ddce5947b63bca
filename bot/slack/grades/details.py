"""The Details button, and who may open a grade at all."""

from slack_bolt import App

from bot.core import Json, wording
from bot.core.errors import InputError
from bot.core.logged_grade import LoggedGrade
from bot.grading.replies import earlier_additions
from bot.slack.blocks import Card, Shown, divider, quoted, section
from bot.slack.bot import Asker, Bot
from bot.slack.grades.card import Action, beside_blocks, grade_card
from bot.slack.grades.evidence import evidence_blocks
from bot.slack.interaction.forms import FormToOpen, opens_form
from bot.slack.interaction.inputs import modal
from bot.slack.interaction.listeners import after_ack, clicked_id, for_colleagues
from bot.slack.interaction.visibility import Viewer
from bot.slack.source import agent_of
from bot.store import deliveries, grades


def clicked_grade(bot: Bot, asker: Asker, body: Json, *, quotes: bool = True) -> LoggedGrade:
    """Return the grade behind a button, if this person may see it and, with `quotes`, its conversation's words."""
    logged = grades.load(bot.store, clicked_id(bot, body, "grades") or 0)
    if logged is None:
        raise InputError("That grade is no longer in the database, so this button does nothing.")
    holders = [card.destination for card in deliveries.of_reply(bot.store, logged.reply_id)]
    # A card that is in the channel is everyone's there, whatever has been chosen for later ones.
    is_theirs = asker.user in (logged.reply.agent, logged.requester, *holders) or asker.channel in holders
    viewer = Viewer(bot, asker.user, asker.channel)
    if not (is_theirs or viewer.may_see(Shown.SCORE, logged.reply.source)):
        is_theirs = agent_of(bot, logged) == asker.user
    for shown in (Shown.SCORE, Shown.QUOTATION) if quotes else (Shown.SCORE,):
        viewer.require(shown, logged.reply.source, is_theirs=is_theirs)
    if logged.counts and not logged.is_current:
        raise InputError("That reply has been graded again since; use the buttons on its newest card.")
    return logged


def _evidence(bot: Bot, logged: LoggedGrade) -> list[Json]:
    evidence = evidence_blocks(logged.final) if logged.has_text else [section(grades.TEXT_REMOVED)]
    return [*evidence, *background_blocks(bot, logged)]


def background_blocks(bot: Bot, logged: LoggedGrade) -> list[Json]:
    """Draw what a reviewer should weigh besides the grade: what its requester added, and the grades beside it."""
    added = earlier_additions(bot.store, logged)
    parts = {"Question": added.question, "Context": added.context, "Expected answer": added.expected_answer}
    blocks = [section(f"*{part}, added by the requester*", quoted(text, 600)) for part, text in parts.items() if text]
    return blocks + beside_blocks(grades.beside(bot.store, logged) if logged.is_current else [])


def _private_note(bot: Bot, asker: Asker, logged: LoggedGrade) -> list[Json]:
    ruling = logged.review.ruling
    if not (ruling and ruling.note) or ruling.shows_note:
        return []
    may_read = bot.directory.person(asker.user).is_reviewer or agent_of(bot, logged) == asker.user
    return [section(":lock: *The reviewer's note to the agent*", quoted(ruling.note, 2000))] if may_read else []


def _show_details(bot: Bot, asker: Asker, body: Json) -> None:
    logged = clicked_grade(bot, asker, body)
    title = f"Evidence for the judge's {wording.headline(logged.grade, logged.rubric)}"
    if logged.final.scores != logged.grade.scores:
        title = f"Evidence that still stands after the ruling: {wording.headline(logged.final, logged.rubric)}"
    bot.tell(asker, Card(title, [section(f"*{title}*"), *_private_note(bot, asker, logged), *_evidence(bot, logged)]))


def _open(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    """Show the whole card in a window, for a grade that has no card in its thread."""
    logged = clicked_grade(bot, asker, body)
    blocks = grade_card(logged, with_details=False).blocks
    return FormToOpen(modal("Grade", [*blocks, *_private_note(bot, asker, logged), divider(), *_evidence(bot, logged)]))


def register(app: App, bot: Bot) -> None:
    app.action(Action.DETAILS)(after_ack(bot, for_colleagues(_show_details)))
    app.action(Action.OPEN)(after_ack(bot, opens_form(_open)))
