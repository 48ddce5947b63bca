"""`/grade followups`, and who may close one."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from bot.core import Json
from bot.core.errors import InputError
from bot.core.follow_ups import FOLLOW_UP_KINDS, Closure, FollowUp
from bot.issues.settling import note_closed
from bot.slack.blocks import Card, Shown
from bot.slack.bot import Asker, Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.client.directory import NotAllowedError
from bot.slack.client.fetching import fetch_message
from bot.slack.follow_ups import cards as cards
from bot.slack.interaction.listeners import page_asked
from bot.slack.interaction.visibility import Viewer
from bot.slack.source import agent_of, listed_agents, roster_of
from bot.store import channels, follow_ups, grades

_TEAM_ONLY = "In team-only mode I do not record whose follow-ups are whose, so only reviewers have the list."


def _is_agent_in(bot: Bot, user: str, channel: str) -> bool:
    """Whether a channel's questions are this person's to answer: they are listed there or, with no list, are staff."""
    with suppress(SlackRefusedError):
        if (listed := listed_agents(bot, channels.settings_of(bot.store, channel).agents)) is not None:
            return user in listed
        account = bot.directory.account(user)
        return account is not None and roster_of(bot).standing(user, account).status == "staff"
    return False


def owed_card(bot: Bot, viewer: Viewer, page: int = 1) -> Card | None:
    """List a person's open follow-ups: all for a reviewer; for an agent, their own and their channels' questions."""
    user = viewer.id
    is_reviewer = bot.directory.person(user).is_reviewer
    is_agent_in = cache(partial(_is_agent_in, bot, user))
    theirs = []
    for item in follow_ups.still_open(bot.store):
        if bot.settings.team_only:
            item = replace(item, agent=None)
        if is_reviewer or item.agent == user or (not (item.reply_id or item.agent) and is_agent_in(item.ref.source)):
            theirs.append(item)
    shown = [item for item in theirs if viewer.sees(Shown.QUOTATION, item.ref.source)]
    shown.sort(key=lambda item: FOLLOW_UP_KINDS.index(item.kind))
    return cards.listing(shown, len(theirs) - len(shown), bot.me.url, user, bot.clock(), page) if theirs else None


def show(bot: Bot, asker: Asker, body: Json) -> None:
    is_unknown = bot.settings.team_only and not bot.directory.person(asker.user).is_reviewer
    if_empty = _TEAM_ONLY if is_unknown else "You have no open follow-ups."
    bot.tell(asker, owed_card(bot, Viewer(bot, asker.user, of_many=True), page_asked(body)) or if_empty)


def owner_of(bot: Bot, item: FollowUp) -> str | None:
    if item.finding_id and item.kind == "promise" and bot.settings.team_only:
        return (fetch_message(bot.api, item.ref) or {}).get("user")
    logged = grades.current_of(bot.store, item.reply_id) if item.reply_id else None
    return agent_of(bot, logged) if logged else item.agent


def close_follow_up(bot: Bot, user: str, item_id: int | None, closure: Closure) -> None:
    """Close a follow-up at a person's request, if they owe it or are a reviewer."""
    person = bot.directory.require_colleague(user)
    item = follow_ups.load(bot.store, item_id) if item_id else None
    if item is None:
        raise InputError("That follow-up is no longer on the list, so this button does nothing.")
    Viewer(bot, user).require(Shown.QUOTATION, item.ref.source)
    owner = owner_of(bot, item)
    is_theirs = owner == user if owner or item.reply_id else _is_agent_in(bot, user, item.ref.source)
    if not (is_theirs or person.is_reviewer):
        raise NotAllowedError("Only the agent who owes this, or a reviewer, can close it.")
    with bot.store.transaction():
        if not follow_ups.close(bot.store, item.id, closure, bot.clock()):
            raise InputError("That follow-up is already closed, so nothing was changed.")
        note_closed(bot.store, replace(item, closed_as=closure))
        actor = None if bot.settings.team_only else user
        bot.audit(actor, "closed follow-up", kind=item.kind, closed_as=closure)
