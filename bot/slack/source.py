"""The live workspace as a source of conversations: its channels, their agents, and their past."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from bot.core import Json
from bot.core.errors import InputError, NotGradedError
from bot.core.logged_grade import LoggedGrade
from bot.slack.bot import Bot
from bot.slack.client.fetching import fetch_message, fetch_thread, has_reply_since, history_pages
from bot.slack.client.file_transfer import file_access
from bot.sources.slack.channel import Channel
from bot.sources.slack.history import ChannelHistory
from bot.sources.slack.raw import is_group, is_in_slack, ref_of
from bot.store import channels
from bot.store.channels import ChannelSettings

_OLDEST_THREAD_SECONDS = 30 * 86_400


def listed_agents(bot: Bot, agents: Sequence[str]) -> frozenset[str] | None:
    """Expand user groups into members; None if nobody is listed. An unreadable group raises SlackRefusedError."""
    members = (bot.groups.members(agent) if is_group(agent) else [agent] for agent in agents)
    return frozenset[str]().union(*members) if agents else None


def channel_of(bot: Bot, settings: ChannelSettings, agents: Sequence[str] | None = None) -> Channel:
    """Build the Channel that reads messages into conversations, with its listed agents or else with these."""
    listed = listed_agents(bot, settings.agents if agents is None else agents)
    return Channel(settings.channel, bot.me, bot.directory.account, listed, file_access(bot.settings, settings))


def agent_of(bot: Bot, logged: LoggedGrade) -> str | None:
    """Return who wrote a graded reply. In team-only mode that is not stored, so Slack is asked each time."""
    reply = logged.reply
    if reply.agent or not (bot.settings.team_only and is_in_slack(reply.ref)):
        return reply.agent
    return (fetch_message(bot.api, reply.ref) or {}).get("user")


def live_channels(bot: Bot, names: Sequence[str], agents: Sequence[str], skipped: Counter[str]) -> list[ChannelHistory]:
    """Return the named channels, for an import."""

    def threads(channel: str, since: float) -> Iterator[tuple[str, list[Json]]]:
        starts = [start for page in history_pages(bot.api, channel, since - _OLDEST_THREAD_SECONDS) for start in page]
        for start in reversed(starts):
            try:
                is_active = has_reply_since(start, since)
                yield fetch_thread(bot.api, ref_of(channel, start)) if is_active else (start["ts"], [start])
            except NotGradedError:
                skipped["threads over the length limit"] += 1

    bot.directory.refresh()
    histories = {}
    for name in names:
        if (found := bot.audience.find_channel(name)) is None:
            raise InputError(f"There is no channel {name} that the bot can see; invite it, or give the id.")
        channel = channel_of(bot, channels.settings_of(bot.store, found))
        wanted = listed_agents(bot, agents)
        histories[found] = ChannelHistory(channel, name.removeprefix("#"), partial(threads, found), wanted, skipped)
    return list(histories.values())


def may_be_an_agents(settings: ChannelSettings, message: Json) -> bool:
    authors = (message.get("user"), message.get("bot_id"))
    return not settings.agents or any(is_group(agent) or agent in authors for agent in settings.agents)
