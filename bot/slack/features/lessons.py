"""Reviewers' lessons in Slack: where each may be used, `/grade lessons`, and removing one."""

from functools import cache

from slack_bolt import App

from bot.core import Json, wording
from bot.core.errors import InputError
from bot.core.text import counted
from bot.knowledge.lessons import MOST_SHOWN
from bot.slack.bot import Asker, Bot
from bot.slack.cards.blocks import Card, button, context, link, place, quoted, safe, section
from bot.slack.directory import NotAllowedError
from bot.slack.listeners import after_ack, for_colleagues, page_asked
from bot.store import lessons
from bot.store.database import Row

REMOVE = "remove_lesson"
_A_PAGE = 10


def _block(lesson: Row) -> Json:
    changes = [
        f"{safe(name)} {wording.points_or_none(lesson['judge_scores'].get(name))} → {wording.points_or_none(score)}"
        for name, score in lesson["scores"].items()
        if score != lesson["judge_scores"].get(name)
    ]
    source = f"{link(lesson['permalink'], 'A reply')} in {place(lesson['channel'], lesson['thread_ts'])}"
    return section(
        f"{source}, rubric {safe(lesson['rubric'])}: {', '.join(changes)[:300]}",
        f"*Question:* {safe(lesson['question'], 150)}",
        f"*Reply:* {safe(lesson['reply'], 150)}",
        quoted(lesson["note"], 300),
        accessory=button("Remove", REMOVE, lesson["id"]),
    )


def show(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    reviewer, page, everything = bot.directory.person(asker.user), page_asked(body), list(lessons.current(bot.store))
    can_read = cache(lambda channel: bot.audience.can_read(reviewer, channel))
    readable = [lesson for lesson in everything if can_read(lesson["channel"])]
    shown, hidden = readable[(page - 1) * _A_PAGE : page * _A_PAGE], len(everything) - len(readable)
    title = f"The judge has {counted(len(everything), 'lesson')}."
    small_print = context(
        f"Each grade is shown the nearest {MOST_SHOWN} at most. To add one, change a grade with *Review*, and tick "
        "*Teach the judge*.",
        f"{hidden:,} from channels that you cannot read, not shown." if hidden else None,
        f"`/grade lessons {page + 1}` shows more." if len(readable) > page * _A_PAGE else None,
    )
    bot.tell(asker, Card(title, [section(f"*{title}*"), *map(_block, shown), small_print]))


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
    app.action(REMOVE)(after_ack(bot, for_colleagues(_remove)))
