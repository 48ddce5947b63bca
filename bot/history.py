"""Past threads into tasks, by the same rules as live grading."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bot.bulk import Task
from bot.core.errors import NotGradedError
from bot.store import grades, privacy
from bot.store.channels import ChannelSettings
from bot.store.database import Store
from bot.store.grades import Entry
from bot.threads.messages import Identity, is_readable
from bot.threads.selection import agents_replies, is_drawn
from bot.threads.text import Json
from bot.threads.thread import MAX_THREAD_MESSAGES, Thread


@dataclass(frozen=True)
class Source:
    """An export, or the live workspace. `channels` maps ids to names."""

    me: Identity
    channels: dict[str, str]
    threads: Callable[[str], Iterable[tuple[str, list[Json]]]]
    is_staff: Callable[[str], bool]
    skipped: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Choice:
    since: float = 0
    percent: float = 100
    agents: Sequence[str] = ()


def _threads(source: Source, channel: str) -> Iterator[Thread]:
    for ts, raw in source.threads(channel):
        readable = list(filter(is_readable, raw))
        source.skipped["malformed messages"] += len(raw) - len(readable)
        thread = Thread(channel, ts, readable, source.me)
        if len(raw) > MAX_THREAD_MESSAGES:
            source.skipped["threads over the length limit"] += 1
        elif thread.messages and not thread.has_start:
            source.skipped["threads whose first message is missing"] += 1
        else:
            yield thread


def past_replies(source: Source, channel: ChannelSettings, choice: Choice, store: Store | None) -> Iterator[Task]:
    for thread in _threads(source, channel.channel):
        for reply in agents_replies(thread, choice.agents or channel.agents, source.is_staff):
            entry = Entry(thread.record(reply), "imported")
            key = entry.reply.key
            if float(reply[0].ts) < choice.since or not is_drawn(key, choice.percent):
                continue
            if store and privacy.was_erased(store, key):
                source.skipped["erased replies"] += 1
                continue
            known = grades.current(store, key) if store else None
            # A grade from Slack may have had context or a reviewer, which an import must not replace.
            if known and (known.origin != "imported" or known.review.revision or not known.has_text):
                source.skipped["replies already graded"] += 1
                continue
            try:
                found = thread.case(reply)
            except NotGradedError as error:
                yield Task(key, error, entry)
            else:
                case = found.case.model_copy(update={"id": key, "context": channel.context})
                yield Task(key, case, entry, notes=found.notes)
