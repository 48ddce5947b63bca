"""The Details button, and who may open a grade at all."""

from slack_bolt import App

from bot.core import summary
from bot.core.errors import InputError
from bot.core.records import LoggedGrade
from bot.slack.cards.blocks import Card, section
from bot.slack.cards.evidence import evidence_blocks
from bot.slack.cards.grade import Action
from bot.slack.listening import for_colleagues
from bot.slack.people import NotAllowedError
from bot.slack.services import Asker, Bot
from bot.store import grades
from bot.threads.text import Json


def clicked_grade(bot: Bot, asker: Asker, body: Json) -> LoggedGrade:
    """The grade behind a button, if it still stands and this person may read its thread."""
    value = str(body["actions"][0].get("value"))
    logged = grades.load(bot.store, int(value)) if value.isdecimal() and len(value) < 18 else None
    if logged is None:
        raise InputError("That grade is no longer in the log, so this button does nothing.")
    channel = logged.reply.channel
    involved = asker.user in (logged.reply.agent, logged.requester)
    # A click in the channel itself shows that the person can read it.
    readable = channel and (
        channel == asker.channel or bot.audience.can_read(bot.directory.person(asker.user), channel)
    )
    if not (involved or readable):
        raise NotAllowedError("That grade is from a conversation that you cannot read.")
    current = grades.current(bot.store, logged.reply.key)
    if current is None or current.id != logged.id:
        raise InputError("That reply has been graded again since; use the buttons on its newest card.")
    return logged


def _show_details(bot: Bot, asker: Asker, body: Json) -> None:
    logged = clicked_grade(bot, asker, body)
    if not logged.has_text:
        raise InputError(grades.TEXT_REMOVED)
    brief = grades.brief_of(bot.store, logged.id)
    grade = logged.grade.model_copy(update={"passages": brief.passages if brief else []})
    title = f"Evidence for {summary.headline(grade, logged.rubric)}"
    bot.tell(asker, Card(title, [section(f"*{title}*"), *evidence_blocks(grade)]))


def register(app: App, bot: Bot) -> None:
    app.action(Action.DETAILS)(for_colleagues(bot, _show_details))
