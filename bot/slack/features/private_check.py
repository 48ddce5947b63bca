"""`/grade check`: grading a draft in memory. No job is saved, and nothing is written to the database."""

from slack_bolt import App

from bot.core import Json
from bot.core.logged_grade import Reply
from bot.core.task import Task
from bot.rubrics import rubric_names
from bot.slack.bot import Asker, Bot
from bot.slack.cards import grading as cards
from bot.slack.cards.blocks import Card, quoted, section
from bot.slack.features.with_context import pasted_case, pasted_payload
from bot.slack.forms import Form, FormToOpen, on_submit
from bot.slack.listeners import RESTARTING, in_background
from bot.slack.reply_grading import lessons_for


def open_check_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    return FormToOpen(cards.check_form(rubric_names(bot.store)))


def _check(bot: Bot, asker: Asker, text: Json) -> None:
    bot.directory.require_colleague(asker.user)
    case, rubric = pasted_case(bot, asker, text)
    lessons = lessons_for(bot, case, rubric, Reply("draft"), asker.user)
    grade = bot.pipeline.unlogged(bot.count_unlogged).grade(Task(case, lessons=lessons), rubric)
    bot.tell(asker, cards.checked_draft(case, grade, rubric))


def _submit(bot: Bot, form: Form) -> None:
    text = pasted_payload(bot, form)
    unchecked = Card(RESTARTING, [section(RESTARTING), section("*Your draft*", quoted(text["reply"], 2900))])
    in_background(bot, form.asker, lambda: _check(bot, form.asker, text), if_stopped=unchecked)


def register(app: App, bot: Bot) -> None:
    app.view(cards.CHECK_FORM)(on_submit(bot, _submit))
