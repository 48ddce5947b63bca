"""Past conversations into tasks, by the same rules as live grading."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bot.bulk import Task
from bot.conversations.cases import FileAccess, case_of
from bot.conversations.conversation import Conversation
from bot.conversations.pairing import Exchange, exchanges
from bot.conversations.slack_channel import MAX_THREAD_MESSAGES, Account, Channel, Identity, has_start, is_readable
from bot.core import Json
from bot.core.errors import NotGradedError, RemovedError
from bot.core.identifiers import falls_in_sample
from bot.core.logged_grade import Entry
from bot.store import grades, removed_messages
from bot.store.channels import ChannelSettings
from bot.store.database import Store


@dataclass(frozen=True)
class SlackHistory:
    """An export, or the live workspace. `channels` maps ids to names.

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


@dataclass(frozen=True)
class ReplyFilter:
    since: float = 0
    percent: float = 100
    agents: Sequence[str] = ()


@dataclass(frozen=True)
class PastReply:
    conversation: Conversation
    exchange: Exchange
    entry: Entry

    def task(self, context: str, access: FileAccess) -> Task:
        """Downloads its files, so make each only when its turn comes."""
        key = self.entry.reply.key
        try:
            found = case_of(self.conversation, self.exchange, access)
        except NotGradedError as error:
            return Task(key, error, self.entry)
        case = found.case.model_copy(update={"id": key, "context": context})
        return Task(key, case, self.entry, notes=found.notes, attachments=found.attachments)


def _conversations(source: SlackHistory, channel: Channel) -> Iterator[Conversation]:
    starts = []
    for ts, raw in source.threads(channel.id):
        readable = list(filter(is_readable, raw))
        source.skipped["malformed messages"] += len(raw) - len(readable)
        starts += [message for message in readable if message["ts"] == ts]
        if len(raw) > MAX_THREAD_MESSAGES:
            source.skipped["threads over the length limit"] += 1
        elif any(message["ts"] != ts for message in readable):
            if has_start(ts, readable):
                yield channel.thread(ts, readable)
            else:
                source.skipped["threads whose first message is missing"] += 1
    yield from channel.outside_threads(starts)


def remaining(
    store: Store, channel: Channel, conversation: Conversation, exchange: Exchange, *, has_question: bool = False
) -> Exchange:
    """Without the messages that were deleted or erased. Raises RemovedError if that leaves nothing fair to grade."""
    removed = removed_messages.removed_sources(store, channel.record(conversation, exchange))
    if not removed:
        return exchange
    kept = exchange.without(removed)
    if len(kept.reply) < len(exchange.reply) or (exchange.question and not (kept.question or has_question)):
        raise RemovedError
    return kept


def past_replies(
    source: SlackHistory, settings: ChannelSettings, choice: ReplyFilter, store: Store | None
) -> list[PastReply]:
    """In the order that they were written."""
    wanted = source.listed_agents(choice.agents)
    channel = Channel(
        settings.channel, source.me, source.account_of, source.listed_agents([*choice.agents, *settings.agents])
    )
    others = (channel.agents or frozenset()) - wanted if wanted else frozenset()
    found = []
    for conversation in _conversations(source, channel):
        for exchange in exchanges(conversation):
            first = exchange.reply[0]
            if (
                first.at < choice.since
                or first.account in others
                or not falls_in_sample(channel.key(first), choice.percent)
            ):
                continue
            try:
                exchange = remaining(store, channel, conversation, exchange) if store else exchange
            except RemovedError:
                source.skipped["erased replies"] += 1
                continue
            entry = Entry(channel.record(conversation, exchange), "imported")
            if store and (why := _left_out(store, entry, exchange)):
                source.skipped[why] += 1
                continue
            if conversation.roles_guessed and first.account:
                source.guessed.setdefault(channel.id, Counter())[first.account] += 1
            found.append(PastReply(conversation, exchange, entry))
    return sorted(found, key=lambda past: past.exchange.reply[0].at)


def _left_out(store: Store, entry: Entry, exchange: Exchange) -> str | None:
    reply = entry.reply
    known = grades.current(store, reply.key) if exchange.is_aside else grades.overlapping(store, reply)
    # A grade from Slack may have had context or a reviewer, which an import must not replace.
    if known and (known.origin != "imported" or known.review.revision or not known.has_text):
        return "replies already graded"
    # An earlier import began this reply at a later message, and would be counted beside it.
    return "replies already graded" if known and known.reply.key > reply.key else None
