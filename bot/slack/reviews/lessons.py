"""`/grade lessons`, where a reviewer lists the judge's lessons and removes one."""

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.slack.blocks import Shown
from bot.slack.bot import Asker, Bot
from bot.slack.interaction.arguments import read_arguments
from bot.slack.interaction.listeners import after_ack, for_colleagues
from bot.slack.interaction.visibility import Viewer
from bot.slack.reviews.cards import REMOVE_LESSON, lesson_list
from bot.store import lessons


def show(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    page = read_arguments(bot, body["text"], "page").page
    reviewer = Viewer(bot, asker.user, of_many=True)
    everything = list(lessons.current(bot.store))
    readable = []
    for lesson in everything:
        if reviewer.may_see(Shown.SCORE, lesson["source"]):
            readable.append(lesson)
        elif lesson["workspace_rule"]:
            readable.append({key: lesson[key] for key in ("handle", "workspace_rule")})
    bot.tell(asker, lesson_list(readable, len(everything) - len(readable), page))


def _remove(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    wanted = body["actions"][0].get("value")
    lesson = next((lesson for lesson in lessons.current(bot.store) if lesson["handle"] == wanted), None)
    if lesson is None:
        raise InputError("That lesson is already gone.")
    if not lesson["workspace_rule"]:
        Viewer(bot, asker.user).require(Shown.SCORE, lesson["source"])
    lessons.remove(bot.store, lesson["id"], asker.user, bot.clock())
    bot.tell(asker, "The lesson is removed. The grade that it came from keeps the reviewer's scores.")


def register(app: App, bot: Bot) -> None:
    app.action(REMOVE_LESSON)(after_ack(bot, for_colleagues(_remove)))
