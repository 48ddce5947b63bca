"""`/grade review`: a reviewer scores a random reply blind, then sees the judge's scores."""

from slack_bolt import App

from bot.core import Json
from bot.slack.blocks import Shown, section
from bot.slack.bot import Asker, Bot
from bot.slack.interaction.arguments import read_arguments
from bot.slack.interaction.forms import Form, FormToOpen, on_submit
from bot.slack.interaction.inputs import modal
from bot.slack.interaction.visibility import Viewer
from bot.slack.reviews.cards import BLIND_FORM, blind_form, comparison
from bot.store import grades, reviews
from bot.store.scope import Scope

_MOST_CANDIDATES = 100


def blind_review_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    """Build the form for a random graded reply from a channel that the reviewer can read."""
    bot.directory.require_reviewer(asker.user)
    asked = read_arguments(bot, body["text"], "person", channel_for=asker.user)
    scope = Scope(since=0, agent=asked.person, channels=[asked.channel] if asked.channel else None)
    reviewer = Viewer(bot, asker.user)
    unreadable_channels: set[str] = set()
    for _ in range(_MOST_CANDIDATES):
        if not (candidate := reviews.next_to_score_blind(bot.store, asker.user, scope, unreadable_channels)):
            break
        if not reviewer.may_see(Shown.SCORE, candidate["source"]):
            unreadable_channels.add(candidate["source"])
            continue
        logged = grades.load(bot.store, candidate["grade_id"])
        brief = grades.brief_of(bot.store, candidate["grade_id"])
        if logged and brief:
            return FormToOpen(blind_form(brief, logged.rubric), {"grade_id": logged.handle})
    none_left = "There is no graded reply left for you to score in channels you can read."
    return FormToOpen(modal("Blind review", [section(none_left)]))


def _submit(bot: Bot, form: Form) -> Json:
    logged = form.grade(bot)
    scores = form.scores(logged.rubric)
    with form.saving(bot):
        reviews.save_blind_scores(bot.store, logged.id, form.asker.user, scores, bot.clock())
    return comparison(logged, scores)


def register(app: App, bot: Bot) -> None:
    app.view(BLIND_FORM)(on_submit(bot, _submit, for_reviewers=True))
