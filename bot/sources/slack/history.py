"""A Slack channel's past as a Source, whether it is read from an export or from the live workspace."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.conversations.cases import FoundReply
from bot.conversations.conversation import Conversation, FileAccess
from bot.conversations.roles import Account, Roster
from bot.core import Json
from bot.core.errors import GraderError, InputError
from bot.core.text import counted
from bot.removal import Removal
from bot.settings import Settings
from bot.sources.slack.channel import Channel
from bot.sources.slack.export import SlackExport
from bot.sources.slack.raw import (
    MAX_THREAD_MESSAGES,
    Identity,
    has_start,
    is_group,
    is_readable,
    is_spoken,
    read_account,
    writer_of,
)
from bot.store import channels, messages, state
from bot.store.database import Store
from bot.store.roles import Contacts

_MOST_NAMED = 5
_DAY = 86_400
# Turns the ids of people, apps and user groups into those of their members, or None if there are none.
Members = Callable[[Sequence[str]], frozenset[str] | None]


class ChannelHistory:
    """`threads` gives each thread written in since a time, and each message outside a thread as a thread of one.

    If any agents are `wanted`, the channel's other listed agents are left out. `skipped` counts what could not be read.
    """

    def __init__(
        self,
        channel: Channel,
        name: str,
        threads: Callable[[float], Iterable[tuple[str, list[Json]]]],
        wanted: frozenset[str] | None,
        skipped: Counter[str],
    ) -> None:
        self._channel = replace(channel, agents=(channel.agents or frozenset()) | wanted) if wanted else channel
        self._other_agents = (channel.agents or frozenset()) - wanted if wanted else frozenset()
        self._channel = replace(self._channel, name=name)
        self._threads = threads
        self._has_cut_threads = False
        self._skipped = skipped
        # How many messages each colleague whose role is in doubt wrote to customers.
        self._in_doubt: Counter[str] = Counter()

    def changes(self, store: Store, since: float) -> Iterator[Conversation | Removal]:
        """Yield each thread, then the conversations outside threads, and then the messages that are missing."""
        skipped = self._skipped
        starts = []
        is_there: dict[str, bool] = {}
        damage_before = self._damage()
        for ts, raw in self._threads(since):
            readable = list(filter(is_readable, raw))
            skipped["malformed messages"] += len(raw) - len(readable)
            starts += [message for message in readable if message["ts"] == ts]
            is_there |= {m["ts"]: is_there.get(m["ts"]) or m.get("subtype") != "tombstone" for m in readable}
            if len(raw) > MAX_THREAD_MESSAGES:
                skipped["threads over the length limit"] += 1
            elif any(message["ts"] != ts for message in readable):
                if has_start(ts, readable):
                    yield self._noting_doubt(self._channel.thread(ts, readable))
                else:
                    skipped["threads whose first message is missing"] += 1
                    self._has_cut_threads |= all(message["ts"] != ts for message in readable)
        yield from map(self._noting_doubt, self._channel.outside_threads(starts))
        # Absence shows a deletion only on a day that is there, before its last message, and if nothing was unreadable.
        times = list(map(float, is_there)) if self._damage() == damage_before else []
        earliest, latest = min(times, default=0), max(times, default=0)
        days = {time // _DAY for time in times}
        for known in messages.quoted(store, self._channel.id):
            is_covered = (
                earliest <= float(known.ref.conversation) and since <= known.at <= latest and known.at // _DAY in days
            )
            if not is_there.get(known.ref.message, not is_covered):
                yield Removal(known.ref)

    def _noting_doubt(self, conversation: Conversation) -> Conversation:
        others = (m for m in conversation.messages if conversation.role_of(m.author) == "other")
        # An app is the only author who differs from their account.
        self._in_doubt.update(message.author for message in others if message.author == message.account)
        return conversation

    def _damage(self) -> int:
        return sum(
            map(
                self._skipped.__getitem__,
                ("malformed messages", "unreadable day files", "threads over the length limit"),
            )
        )

    def wants(self, found: FoundReply) -> bool:
        first = found.exchange.reply[0]
        return first.account not in self._other_agents and first.author not in found.conversation.unscored

    def note_imported(self, store: Store | None, found: FoundReply) -> None:
        """There is nothing more to keep."""

    def remarks(self) -> Iterator[str]:
        if self._has_cut_threads:
            yield f"Threads in #{self._channel.name} began before this export; import one that holds them whole."
        if self._in_doubt:
            people = " ".join(f"--agent {person}" for person, _ in self._in_doubt.most_common(_MOST_NAMED))
            yield (
                f"In #{self._channel.name}, {counted(self._in_doubt.total(), 'message')} went unscored because the "
                f"author may or may not be staff. Correct that in `/grade roles`, or add those who are staff: {people}"
            )


def exported_channels(
    export: SlackExport,
    contacts: Contacts,
    settings: Settings,
    names: Sequence[str],
    agents: Sequence[str],
    members: Members,
) -> Iterator[ChannelHistory]:
    """Yield the named channels of an export, or else all of them, once the roles are learnt from all."""
    store = contacts.store
    wanted = {name.removeprefix("#") for name in names}
    chosen = {key: name for key, name in export.channels.items() if not wanted or wanted & {key, name}}
    if unknown := wanted - {*chosen, *chosen.values()}:
        raise InputError(f"The export has no channel {min(unknown)}; it has {', '.join(export.channels.values())}.")
    teams = Counter(str(user["team_id"]) for user in export.users.values() if user.get("team_id"))
    # An export names neither the workspace's address nor this bot; `grader serve` notes both.
    identity = state.get(store, "identity")
    me = Identity(**json.loads(identity)) if identity else Identity(url="https://slack.com")
    me = replace(me, team=max(teams, key=teams.__getitem__, default=me.team))

    def account_of(user_id: str) -> Account | None:
        """Look a user up in the export's list, if it has one. People from another company are absent from it."""
        user = export.users.get(user_id) if export.users else {"id": user_id}
        is_ours = export.is_grid or (user or {}).get("team_id") in (None, me.team)
        return read_account(user, me, is_ours=is_ours, staff_guests=settings.staff_guests) if user else None

    no_files = FileAccess(why_no_pictures="an export does not hold screenshots")
    named = members(agents)
    listed = set(named or ())
    for found in channels.configured(store):
        # An unreadable user group stops only the import of its own channel.
        listed |= {agent for agent in found.agents if not is_group(agent)}
        with suppress(GraderError):
            listed |= members(found.agents) or set()
    roster = Roster(contacts, frozenset(listed))
    for key in export.channels:
        own = frozenset(channels.settings_of(store, key).agents).union(named or ())
        Channel(key, me, account_of, roster, own).learn(_starts(export.threads(key, skipped=Counter()), me))
    for key, name in chosen.items():
        channel = Channel(key, me, account_of, roster, members(channels.settings_of(store, key).agents), no_files)
        yield ChannelHistory(channel, name, partial(export.threads, key, skipped=export.skipped), named, export.skipped)


def _starts(threads: Iterable[tuple[str, list[Json]]], me: Identity) -> Iterator[Json]:
    """Yield each thread's first message with who wrote under it, as a channel's history in Slack gives it."""
    for ts, raw in threads:
        readable = list(filter(is_readable, raw))
        writers = [writer_of(message) for message in readable if is_spoken(message) and not me.wrote(message)]
        yield from (message | {"reply_users": writers} for message in readable if message["ts"] == ts)
