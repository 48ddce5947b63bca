"""`/grade me`, `/grade stats` and the Home tab."""

import re

from slack_bolt import App

from bot.conversations.slack_text import Json
from bot.core.errors import InputError
from bot.reports.personal import build_progress
from bot.slack.cards.blocks import Card, divider, section
from bot.slack.cards.progress import progress_card
from bot.slack.features.digest import private_digest, readable_by
from bot.slack.listening import in_background
from bot.slack.services import Asker, Bot

_TEAM_ONLY = "This bot is in team-only mode, and records no agent's identity; see `/grade digest`."


def _progress(bot: Bot, viewer: str, agent: str) -> Card:
    if bot.settings.team_only:
        return Card(_TEAM_ONLY, [section(_TEAM_ONLY)])
    progress = build_progress(bot.store, agent, bot.this_week)
    title = "Your replies" if viewer == agent else f"Replies by {bot.directory.person(agent).name or agent}"
    return progress_card(progress, title, readable_by(bot, viewer, progress.recent), bot.settings.zone)


def show_own(bot: Bot, asker: Asker, body: Json) -> None:
    bot.tell(asker, _progress(bot, asker.user, asker.user))


def show_agent(bot: Bot, asker: Asker, body: Json) -> None:
    mention = re.search(r"<@(\w+)[|>]|\b([UW][A-Z0-9]{4,})\b", body["text"])
    agent = mention and (mention[1] or mention[2])
    if agent != asker.user:
        bot.directory.require_reviewer(asker.user)
    if not agent:
        raise InputError("Name the agent: type `/grade stats @`, and pick them from Slack's list.")
    bot.tell(asker, _progress(bot, asker.user, agent))


def publish_home(bot: Bot, user: str) -> None:
    person = bot.directory.person(user)
    blocks = [section("This app is only for the staff of this workspace.")]
    if person.is_colleague:
        blocks = _progress(bot, user, user).blocks
    if person.is_reviewer:
        # A refused block would lose the whole tab, so the trend is in text bars here.
        team = private_digest(bot, user, bot.this_week, chart=False)
        blocks = [*team.blocks, divider(), *blocks]
    bot.api.write("views.publish", user_id=user, view={"type": "home", "blocks": blocks})


def register(app: App, bot: Bot) -> None:
    @app.event("app_home_opened")
    def home_opened(event: Json) -> None:
        if event.get("tab", "home") == "home":
            in_background(bot, Asker(event["user"]), lambda: publish_home(bot, event["user"]), if_stopped=None)
