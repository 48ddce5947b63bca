"""Finding the replies to import in Slack's history, from an export or from the live workspace."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bot.conversations.cases import FileAccess, task_of
from bot.conversations.conversation import Conversation
from bot.conversations.pairing import exchanges
from bot.core import Json
from bot.core.errors import InputError, NotGradedError, RemovedError
from bot.core.identifiers import falls_in_sample
from bot.core.task import Task
from bot.grading.imports import ReplyFilter, imported
from bot.grading.replies import without_removed
from bot.settings import Settings
from bot.slack.bot import Bot
from bot.slack.client.api import SlackUnavailableError
from bot.slack.client.fetching import fetch_thread, has_reply_since, history_pages
from bot.slack.client.file_transfer import file_access
from bot.slack.client.pacing import Urgency, with_urgency
from bot.slack.source import listed_agents
from bot.sources.slack.channel import (
    MAX_THREAD_MESSAGES,
    Account,
    Channel,
    FoundReply,
    Identity,
    has_start,
    is_readable,
)
from bot.sources.slack.export import open_export
from bot.sources.slack.links import Place
from bot.store import grades, state
from bot.store.channels import ChannelSettings
from bot.store.database import Store
from bot.store.server_lock import is_served


@dataclass(frozen=True)
class SlackHistory:
    """A source of Slack's past messages: an export, or the live workspace. `channels` maps ids to names.

    `threads` gives each message outside a thread as a thread of one. `guessed` collects, for each channel where
    nothing told agents from customers, how often each person was taken for an agent.
    """

    me: Identity
    channels: dict[str, str]
    threads: Callable[[str], Iterable[tuple[str, list[Json]]]]
    account_of: Callable[[str], Account | None]
    listed_agents: Callable[[Sequence[str]], frozenset[str] | None]
    file_access: Callable[[ChannelSettings], FileAccess]
    skipped: Counter[str] = field(default_factory=Counter)
    guessed: dict[str, Counter[str]] = field(default_factory=dict)


def _conversations(history: SlackHistory, channel: Channel) -> Iterator[Conversation]:
    """Yield each of the channel's threads, and then its conversations outside threads."""
    starts = []
    for ts, raw in history.threads(channel.id):
        readable = list(filter(is_readable, raw))
        history.skipped["malformed messages"] += len(raw) - len(readable)
        starts += [message for message in readable if message["ts"] == ts]
        if len(raw) > MAX_THREAD_MESSAGES:
            history.skipped["threads over the length limit"] += 1
        elif any(message["ts"] != ts for message in readable):
            if has_start(ts, readable):
                yield channel.thread(ts, readable)
            else:
                history.skipped["threads whose first message is missing"] += 1
    yield from channel.outside_threads(starts)


def past_replies(
    history: SlackHistory,
    settings: ChannelSettings,
    wanted: ReplyFilter,
    store: Store | None,
    on_thread_read: Callable[[], object],
) -> list[FoundReply]:
    """Find the replies to import from one channel, in the order that they were written."""
    agents = history.listed_agents([*wanted.agents, *settings.agents])
    channel = Channel(settings.channel, history.me, history.account_of, agents)
    wanted_agents = history.listed_agents(wanted.agents)
    other_agents = (agents or frozenset()) - wanted_agents if wanted_agents else frozenset()
    replies = []
    for conversation in _conversations(history, channel):
        on_thread_read()
        for exchange in exchanges(conversation):
            first = exchange.reply[0]
            is_in_sample = falls_in_sample(channel.key(first), wanted.percent)
            if first.at < wanted.since or first.account in other_agents or not is_in_sample:
                continue
            found = FoundReply(channel, conversation, exchange)
            try:
                found = without_removed(store, found) if store else found
            except RemovedError:
                history.skipped["erased replies"] += 1
                continue
            if store and _is_already_graded(store, found):
                history.skipped["replies already graded"] += 1
                continue
            if conversation.roles_guessed and first.account:
                history.guessed.setdefault(channel.id, Counter())[first.account] += 1
            replies.append(found)
    return sorted(replies, key=lambda found: found.exchange.reply[0].at)


def task_for(found: FoundReply, context: str, access: FileAccess) -> Task:
    """Build the task for a past reply. This downloads its files, so call it only when the reply's turn comes."""
    try:
        task = task_of(found.conversation, found.exchange, access)
    except SlackUnavailableError as error:
        task = Task(error)  # This reply fails alone, and the next import grades it.
    return imported(task, found.reply, context)


def _is_already_graded(store: Store, found: FoundReply) -> bool:
    """Whether the reply has a grade that an import must leave alone."""
    reply = found.reply
    logged = grades.current(store, reply.key) if found.exchange.is_aside else grades.overlapping(store, reply)
    if logged is None or not logged.counts:
        return False
    # A grade from Slack may have had added context or a reviewer's ruling.
    if logged.origin != "imported" or logged.review.revision or not logged.has_text:
        return True
    # An earlier import began this reply at a later message, and would be counted beside it.
    return logged.reply.key > reply.key


@contextmanager
def from_export(settings: Settings, path: str, wanted: Sequence[str]) -> Iterator[SlackHistory]:
    """Open a Slack export, for the named channels or else all of them."""
    with open_export(Path(path)) as export:
        names = {name.removeprefix("#") for name in wanted}
        chosen = {key: name for key, name in export.channels.items() if not names or names & {key, name}}
        if unknown := names - {*chosen, *chosen.values()}:
            raise InputError(f"The export has no channel {min(unknown)}; it has {', '.join(export.channels.values())}.")
        with Store.reading(settings.db) as store:
            identity = state.get(store, "identity")
        teams = Counter(str(user["team_id"]) for user in export.users.values() if user.get("team_id"))
        # An export names neither the workspace's address nor this bot; `grader serve` notes both.
        me = Identity(**json.loads(identity)) if identity else Identity(url="https://slack.com")
        me = replace(me, team=max(teams, key=teams.__getitem__, default=me.team))

        def account_of(user_id: str) -> Account | None:
            """Look a user up in the export's list, if it has one. People from another company are absent from it."""
            user = export.users.get(user_id) if export.users else {"id": user_id}
            is_ours = export.is_grid or (user or {}).get("team_id") in (None, me.team)
            return Account.of(user, is_ours=is_ours, staff_guests=settings.staff_guests) if user else None

        no_files = FileAccess(why_no_pictures="an export does not hold screenshots")
        listed = partial(_agents_for_export, settings)
        yield SlackHistory(me, chosen, export.threads, account_of, listed, lambda _: no_files, export.skipped)


def _agents_for_export(settings: Settings, agents: Sequence[str]) -> frozenset[str] | None:
    """Return the agents' user ids, or None if none is listed. Only Slack can say who is in a user group."""
    if not any(agent.startswith("S") for agent in agents):
        return frozenset(agents) or None
    if not settings.slack_bot_token:
        raise InputError("The agents include a user group, which only Slack can list; set SLACK_BOT_TOKEN.")

    with Store(settings.db) as store:
        return listed_agents(Bot(settings, store), agents)


@contextmanager
def from_slack(settings: Settings, wanted: Sequence[str], since: float) -> Iterator[SlackHistory]:
    """Read the named channels from the live workspace."""

    # Slack counts this process's calls with the running bot's, whose people come first.
    with Store(settings.db) as store, with_urgency(Urgency.BACKGROUND if is_served(settings.db) else Urgency.PERSON):
        bot = Bot(settings, store)
        skipped: Counter[str] = Counter()
        channel_ids = {name: bot.audience.find_channel(name) for name in wanted}
        if unknown := [name for name, channel in channel_ids.items() if channel is None]:
            raise InputError(f"There is no channel {unknown[0]} that the bot can see; invite it, or give the id.")

        def threads(channel: str) -> Iterator[tuple[str, list[Json]]]:
            starts = [start for page in history_pages(bot.api, channel, since) for start in page]
            for start in reversed(starts):
                if not has_reply_since(start, since):
                    yield start["ts"], [start]
                    continue
                try:
                    yield fetch_thread(bot.api, Place(channel, start["ts"]))
                except NotGradedError:
                    skipped["threads over the length limit"] += 1

        names = {channel: name.removeprefix("#") for name, channel in channel_ids.items() if channel}
        bot.directory.refresh()
        listed = partial(listed_agents, bot)
        access = partial(file_access, settings)
        yield SlackHistory(bot.me, names, threads, bot.directory.account, listed, access, skipped)
