"""A Slack channel's past as a Source, whether it is read from an export or from the live workspace."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from bot.conversations.cases import FoundReply
from bot.conversations.conversation import Conversation, FileAccess
from bot.core import Json
from bot.core.errors import InputError
from bot.removal import Removal
from bot.settings import Settings
from bot.sources.slack.channel import Channel
from bot.sources.slack.export import SlackExport
from bot.sources.slack.raw import MAX_THREAD_MESSAGES, Account, Identity, has_start, is_readable
from bot.store import channels, messages, state
from bot.store.database import Store

_MOST_SUGGESTED_AGENTS = 5
_DAY = 86_400
# Turns the ids of people, apps and user groups into those of their members, or None if there are none.
Members = Callable[[Sequence[str]], frozenset[str] | None]


class ChannelHistory:
    """`threads` gives each thread written in since a time, and each message outside a thread as a thread of one.

    `wanted` are the only agents to import, if any are. `skipped` counts what could not be read.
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
        self._name = name
        self._threads = threads
        self._skipped = skipped
        # How often each person was taken for an agent, where nothing told agents from customers.
        self._guessed: Counter[str] = Counter()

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
                    yield self._channel.thread(ts, readable)
                else:
                    skipped["threads whose first message is missing"] += 1
        yield from self._channel.outside_threads(starts)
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

    def _damage(self) -> int:
        return sum(
            map(
                self._skipped.__getitem__,
                ("malformed messages", "unreadable day files", "threads over the length limit"),
            )
        )

    def wants(self, found: FoundReply) -> bool:
        return found.exchange.reply[0].account not in self._other_agents

    def note_imported(self, store: Store | None, found: FoundReply) -> None:
        if found.conversation.roles_guessed and found.reply.agent:
            self._guessed[found.reply.agent] += 1

    def remarks(self) -> Iterator[str]:
        if likely := " ".join(f"--agent {agent}" for agent, _ in self._guessed.most_common(_MOST_SUGGESTED_AGENTS)):
            yield (
                f"In #{self._name} no agents are listed, so among colleagues whoever wrote first was taken "
                f"for the customer. Listing the agents makes this right; those who answered most are: {likely}"
            )


def exported_channels(
    export: SlackExport, store: Store, settings: Settings, names: Sequence[str], agents: Sequence[str], members: Members
) -> Iterator[ChannelHistory]:
    """Yield the named channels of an export, or else all of them."""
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
        return Account.of(user, is_ours=is_ours, staff_guests=settings.staff_guests) if user else None

    no_files = FileAccess(why_no_pictures="an export does not hold screenshots")
    for key, name in chosen.items():
        channel = Channel(key, me, account_of, members(channels.settings_of(store, key).agents), no_files)
        yield ChannelHistory(channel, name, partial(export.threads, key), members(agents), export.skipped)
