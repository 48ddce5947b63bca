"""`/grade check`: grading a draft in memory. No job is saved, and the database gets at most its cost."""

import threading

from slack_bolt import App

from bot.core import Json
from bot.core.errors import JudgeError
from bot.core.logged_grade import Reply
from bot.core.task import Task
from bot.grading.replies import lessons_for
from bot.rubrics import rubric_names
from bot.slack.blocks import Card, notice, quoted, section
from bot.slack.bot import Asker, Bot
from bot.slack.grades import request_cards as cards
from bot.slack.grades.typed_text import pasted_case, pasted_payload
from bot.slack.interaction.error_messages import explain
from bot.slack.interaction.forms import Form, FormToOpen, on_submit
from bot.slack.interaction.listeners import RESTARTING, in_background, require_room


def open_check_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    return FormToOpen(cards.check_form(rubric_names(bot.store)))


class _Checks:
    """The checks under way. They count as waiting requests, and leave most of the model's calls to the workers."""

    def __init__(self, bot: Bot) -> None:
        self._turns = threading.Semaphore(max(1, bot.settings.workers // 4))
        self._askers: list[str] = []
        self._admitting = threading.Lock()

    def submit(self, bot: Bot, form: Form) -> None:
        text = pasted_payload(bot, form)
        with self._admitting:
            require_room(bot, form.asker.user, self._askers.count(form.asker.user))
            self._askers.append(form.asker.user)
        unchecked = _with_draft(RESTARTING, text)
        in_background(bot, form.asker, lambda: self._check(bot, form.asker, text), if_stopped=unchecked)

    def _check(self, bot: Bot, asker: Asker, text: Json) -> None:
        try:
            with self._turns:
                bot.directory.require_colleague(asker.user)
                case, rubric = pasted_case(bot, asker, text)
                lessons = lessons_for(bot, case, rubric, Reply("draft"), asker.user)
                grade = bot.pipeline.unlogged().grade(Task(case, lessons=lessons), rubric)
            answer = cards.checked_draft(case, grade, rubric)
        except JudgeError as error:
            answer = _with_draft(explain(error), text)
        finally:
            self._askers.remove(asker.user)
        bot.tell(asker, answer)


def _with_draft(problem: str, text: Json) -> Card:
    """Give the draft back with the bad news, since its form has closed and nothing kept it."""
    said = notice(problem).text
    return Card(said, [section(said), section("*Your draft*", quoted(text["reply"], 2900))])


def register(app: App, bot: Bot) -> None:
    app.view(cards.CHECK_FORM)(on_submit(bot, _Checks(bot).submit))
