"""The Details button, and who may open a grade at all."""

from slack_bolt import App

from bot.core import Json, wording
from bot.core.errors import InputError
from bot.core.logged_grade import LoggedGrade
from bot.slack.agents import agent_of
from bot.slack.bot import Asker, Bot
from bot.slack.cards.blocks import Card, divider, quoted, section
from bot.slack.cards.evidence import evidence_blocks
from bot.slack.cards.form_inputs import modal
from bot.slack.cards.grade import Action, grade_card
from bot.slack.directory import NotAllowedError
from bot.slack.forms import FormToOpen, opens_form
from bot.slack.listeners import after_ack, clicked_id, for_colleagues
from bot.store import grades


def clicked_grade(bot: Bot, asker: Asker, body: Json) -> LoggedGrade:
    """Return the grade behind a button. Raises an error unless it is current and this person may read its thread."""
    grade_id = clicked_id(body)
    logged = grades.load(bot.store, grade_id) if grade_id else None
    if logged is None:
        raise InputError("That grade is no longer in the database, so this button does nothing.")
    channel = logged.reply.channel
    involved = asker.user in (logged.reply.agent, logged.requester)
    readable = False
    if channel:
        # A click in the channel itself shows that the person can read it.
        readable = channel == asker.channel or bot.audience.can_read(bot.directory.person(asker.user), channel)
    if not (involved or readable):
        raise NotAllowedError("That grade is from a conversation that you cannot read.")
    current = grades.current(bot.store, logged.reply.key)
    if current is None or current.id != logged.id:
        raise InputError("That reply has been graded again since; use the buttons on its newest card.")
    return logged


def _evidence(bot: Bot, logged: LoggedGrade) -> list[Json]:
    brief = grades.brief_of(bot.store, logged.id)
    if brief is None:
        return [section(grades.TEXT_REMOVED)]
    return evidence_blocks(logged.grade.model_copy(update={"passages": brief.passages}))


def _private_note(bot: Bot, asker: Asker, logged: LoggedGrade) -> list[Json]:
    ruling = logged.review.ruling
    if not (ruling and ruling.note) or ruling.shows_note:
        return []
    may_read = bot.directory.person(asker.user).is_reviewer or agent_of(bot, logged) == asker.user
    return [section(":lock: *The reviewer's note to the agent*", quoted(ruling.note, 2000))] if may_read else []


def _show_details(bot: Bot, asker: Asker, body: Json) -> None:
    logged = clicked_grade(bot, asker, body)
    title = f"Evidence for the judge's {wording.headline(logged.grade, logged.rubric)}"
    bot.tell(asker, Card(title, [section(f"*{title}*"), *_private_note(bot, asker, logged), *_evidence(bot, logged)]))


def _open(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    """Show the whole card in a window, for a grade that has no card in its thread."""
    logged = clicked_grade(bot, asker, body)
    blocks = grade_card(logged, with_details=False).blocks
    return FormToOpen(modal("Grade", [*blocks, *_private_note(bot, asker, logged), divider(), *_evidence(bot, logged)]))


def register(app: App, bot: Bot) -> None:
    app.action(Action.DETAILS)(after_ack(bot, for_colleagues(_show_details)))
    app.action(Action.OPEN)(after_ack(bot, opens_form(_open)))
