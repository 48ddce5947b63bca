"""`/grade lessons`, where a reviewer lists the judge's lessons and removes one."""

from functools import cache

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.slack.bot import Asker, Bot
from bot.slack.cards.review import REMOVE_LESSON, lesson_list
from bot.slack.directory import NotAllowedError
from bot.slack.listeners import after_ack, for_colleagues, page_asked
from bot.store import lessons


def show(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    page = page_asked(body)
    reviewer = bot.directory.person(asker.user)
    can_read = cache(lambda channel: bot.audience.can_read(reviewer, channel))
    everything = list(lessons.current(bot.store))
    readable = [lesson for lesson in everything if can_read(lesson["channel"])]
    bot.tell(asker, lesson_list(readable, len(everything) - len(readable), page))


def _remove(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    wanted = body["actions"][0].get("value")
    lesson = next((lesson for lesson in lessons.current(bot.store) if str(lesson["id"]) == wanted), None)
    if lesson is None:
        raise InputError("That lesson is already gone.")
    if not bot.audience.can_read(bot.directory.person(asker.user), lesson["channel"]):
        raise NotAllowedError("That lesson is from a conversation that you cannot read.")
    lessons.remove(bot.store, lesson["id"], asker.user, bot.clock())
    bot.tell(asker, "The lesson is removed. The grade that it came from keeps the reviewer's scores.")


def register(app: App, bot: Bot) -> None:
    app.action(REMOVE_LESSON)(after_ack(bot, for_colleagues(_remove)))
