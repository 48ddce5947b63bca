"""`/grade review`: a reviewer scores a random reply blind, then sees the judge's scores."""

from slack_bolt import App

from bot.conversations.slack_text import Json
from bot.slack.cards.blocks import section
from bot.slack.cards.inputs import modal
from bot.slack.cards.review import BLIND_FORM, blind_form, comparison
from bot.slack.forms import Form, on_submit, open_form, with_subject
from bot.slack.services import Asker, Bot
from bot.store import grades, ratings

_MOST_DEALS = 100


def _dealt(bot: Bot, asker: Asker) -> Json:
    reviewer = bot.directory.person(asker.user)
    closed: set[str] = set()
    for _ in range(_MOST_DEALS):
        if not (dealt := ratings.deal(bot.store, reviewer.id, closed)):
            break
        if not bot.audience.can_read(reviewer, dealt["channel"]):
            closed.add(dealt["channel"])
            continue
        logged, brief = grades.load(bot.store, dealt["grade_id"]), grades.brief_of(bot.store, dealt["grade_id"])
        if logged and brief:
            return with_subject(bot, asker, blind_form(brief, logged.rubric), {"grade_id": logged.id})
    return modal("Blind review", [section("There is no graded reply left for you to score in channels you can read.")])


def deal(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    view_id = open_form(bot, asker, body, modal("Blind review", [section("Picking a reply…")]), {})["id"]
    bot.api.write("views.update", view_id=view_id, view=_dealt(bot, asker))


def _submit(bot: Bot, form: Form) -> Json:
    bot.directory.require_reviewer(form.asker.user)
    logged = form.grade(bot)
    scores = form.scores(logged.rubric)
    ratings.save(bot.store, logged.id, form.asker.user, scores, bot.clock())
    return comparison(logged, scores)


def register(app: App, bot: Bot) -> None:
    app.view(BLIND_FORM)(on_submit(bot, _submit))
