"""Finding a channel's agents: those whom a reviewer listed, and those who look like agents when nobody is listed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from bot.core import Json
from bot.core.identifiers import is_group
from bot.core.logged_grade import LoggedGrade
from bot.slack.bot import Bot
from bot.slack.client.fetching import fetch_message
from bot.sources.slack.channel import SLACK_ITSELF, Channel
from bot.sources.slack.links import Place

_MOST_SUGGESTED = 8
_RECENT_MESSAGES = 200


def listed_agents(bot: Bot, agents: Sequence[str]) -> frozenset[str] | None:
    """Expand user groups into members; None if nobody is listed. An unreadable group raises SlackRefusedError."""
    members = (bot.groups.members(agent) if is_group(agent) else [agent] for agent in agents)
    return frozenset[str]().union(*members) if agents else None


def channel_with(bot: Bot, channel: str, agents: frozenset[str] | None) -> Channel:
    """Build the Channel that reads messages into conversations. With no `agents`, it guesses people's roles."""
    return Channel(channel, bot.me, bot.directory.account, agents)


def agent_of(bot: Bot, logged: LoggedGrade) -> str | None:
    """Return who wrote a graded reply. In team-only mode that is not stored, so Slack is asked each time."""
    reply = logged.reply
    if reply.agent or not (bot.settings.team_only and reply.channel and reply.ts):
        return reply.agent
    return (fetch_message(bot.api, Place(reply.channel, reply.ts)) or {}).get("user")


def likely_agents(thread_starts: Iterable[Json]) -> list[str]:
    """Return those who write in other people's threads more often than they start one, the busiest first."""
    started: Counter[str] = Counter()
    answered: Counter[str] = Counter()
    for start in thread_starts:
        started[start.get("user") or ""] += 1
        answered.update(set(start.get("reply_users") or []) - {start.get("user"), *SLACK_ITSELF})
    return [user for user, count in answered.most_common() if count > started[user]]


def suggested_agents(bot: Bot, channel: str) -> list[str]:
    """Return the colleagues who look like agents in a channel's recent history, for the settings form."""
    recent = islice(bot.api.items("conversations.history", "messages", channel=channel), _RECENT_MESSAGES)
    people = (bot.directory.person(user) for user in likely_agents(recent))
    return list(islice((person.id for person in people if person.is_colleague and not person.is_bot), _MOST_SUGGESTED))
