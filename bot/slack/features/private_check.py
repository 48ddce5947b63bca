"""`/grade check`: a draft graded in memory. It touches neither the jobs table nor the log."""

from slack_bolt import App

from bot.core import Json, wording
from bot.core.logged_grade import Reply
from bot.core.task import Task
from bot.slack.bot import Asker, Bot
from bot.slack.cards.blocks import Card, context, quoted, safe, section
from bot.slack.cards.evidence import suggestion
from bot.slack.cards.form_inputs import modal
from bot.slack.cards.grade import question_line, score_blocks
from bot.slack.features.with_context import paste_inputs, pasted, pasted_case
from bot.slack.forms import Form, FormToOpen, on_submit
from bot.slack.listeners import RESTARTING, in_background
from bot.slack.reply_grading import lessons_for

_FORM = "check_form"
_PROMISE = "Only you see this, and the bot keeps none of it."


def check_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    blocks = [context(_PROMISE), *paste_inputs(bot, "Your draft")]
    return FormToOpen(modal("Check a draft", blocks, callback_id=_FORM, submit="Check"))


def _check(bot: Bot, asker: Asker, text: Json) -> None:
    bot.directory.require_colleague(asker.user)
    case, rubric = pasted_case(bot, asker, text)
    lessons = lessons_for(bot, case, rubric, Reply("draft"), asker.user)
    grade = bot.pipeline.unlogged(bot.count_unlogged).grade(Task(case, lessons=lessons), rubric)
    # The form has closed, so the draft comes back with its grade.
    blocks = [*score_blocks(grade, rubric), *suggestion(grade), section("*Your draft*", quoted(case.reply, 2900))]
    blocks.insert(1, context(question_line(case.customer_query)))
    footer = context(_PROMISE, safe(wording.graded_with(grade)))
    bot.tell(asker, Card(f"Your draft: {wording.headline(grade, rubric)}", [*blocks, footer]))


def _submit(bot: Bot, form: Form) -> None:
    text = pasted(bot, form)
    unchecked = Card(RESTARTING, [section(RESTARTING), section("*Your draft*", quoted(text["reply"], 2900))])
    in_background(bot, form.asker, lambda: _check(bot, form.asker, text), if_stopped=unchecked)


def register(app: App, bot: Bot) -> None:
    app.view(_FORM)(on_submit(bot, _submit))
