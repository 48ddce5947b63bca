"""`/grade me` and `/grade stats`: one agent's progress, shown to that agent or to a reviewer."""

import re
from functools import partial

from bot.core import Json
from bot.core.errors import InputError
from bot.reports.progress import build_progress
from bot.slack.bot import Asker, Bot
from bot.slack.cards.blocks import Card, section
from bot.slack.cards.progress import progress_card
from bot.slack.visibility import Viewer

TEAM_ONLY = "This bot is in team-only mode, and records no agent's identity; see `/grade digest`."


def progress_of(bot: Bot, viewer: str, agent: str) -> Card:
    """Build the card of an agent's progress, listing only the grades that the viewer may see."""
    if bot.settings.team_only:
        return Card(TEAM_ONLY, [section(TEAM_ONLY)])
    progress = build_progress(bot.store, agent, bot.this_week)
    title = "Your replies" if viewer == agent else f"Replies by {bot.directory.person(agent).name or agent}"
    sees = partial(Viewer(bot, viewer).sees, is_theirs=viewer == agent)
    return progress_card(progress, title, sees, bot.settings.zone)


def show_own(bot: Bot, asker: Asker, body: Json) -> None:
    bot.tell(asker, progress_of(bot, asker.user, asker.user))


def show_agent(bot: Bot, asker: Asker, body: Json) -> None:
    mention = re.search(r"<@(\w+)[|>]|\b([UW][A-Z0-9]{4,})\b", body["text"])
    agent = (mention[1] or mention[2]) if mention else None
    if agent != asker.user:
        bot.directory.require_reviewer(asker.user)
    if not agent:
        raise InputError("Name the agent: type `/grade stats @`, and pick them from Slack's list.")
    bot.tell(asker, progress_of(bot, asker.user, agent))
