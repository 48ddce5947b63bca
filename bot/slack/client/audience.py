"""Who can read a channel, and so whether a card may be posted there. It is checked before every attempt to post."""

import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.core import Json
from bot.core.ref import desk_of
from bot.slack.client.api import SlackApi, SlackRefusedError, SlackTokenError, SlackUnavailableError
from bot.slack.client.directory import Directory, Person
from bot.sources.slack.raw import Identity

_SLOW_CHECK_SECONDS = 2
_RECENT_SECONDS = 300
_CHANNEL_TYPES = "public_channel,private_channel"


class Diversion(StrEnum):
    """Why a card does not go to the thread."""

    SHARED = "shared"
    GUESTS = "guests"
    UNCHECKED = "unchecked"
    APP_THREAD = "app thread"
    CHOSEN = "chosen"
    CANNOT_POST = "cannot post"
    CRITICAL = "critical"
    BESIDE = "beside"
    UNREADABLE = "unreadable"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]

    @property
    def is_for_outsiders(self) -> bool:
        return self in (Diversion.SHARED, Diversion.GUESTS)


_EXPLANATIONS = {
    Diversion.SHARED: "the channel is shared, or about to be, with another company. "
    "Scores are posted only in internal channels.",
    Diversion.GUESTS: "the channel has guests or other outsiders. "
    "If a guest is staff, ask whoever runs the bot to count them as a colleague.",
    Diversion.UNCHECKED: "who can read the channel could not be checked. "
    "See that the bot is in the channel and try again later, or tell whoever runs the bot.",
    Diversion.APP_THREAD: "another app started the thread, and may mirror it to the customer. "
    "If it does not, a reviewer can choose thread delivery in `/grade settings`.",
    Diversion.CHOSEN: "a reviewer chose private delivery for the channel. That can be changed in `/grade settings`.",
    Diversion.CANNOT_POST: "Slack does not let the bot post in that thread. Unlock or unarchive it, then grade again.",
    Diversion.CRITICAL: "you are a reviewer, and this reply was critical when it was sampled.",
    Diversion.BESIDE: "it was not the reply's first grade, and no reviewer asked for it.",
}


@dataclass(frozen=True)
class Readers:
    """A channel as Slack describes it, and its members up to the first outsider."""

    channel: Json
    people: Sequence[Person] = ()


def is_public(channel: Json) -> bool:
    return not any(channel.get(flag) for flag in ("is_private", "is_group", "is_im", "is_mpim"))


def is_shared(channel: Json) -> bool:
    """Say whether a channel is shared with another company, or is about to be."""
    if any(channel.get(flag) for flag in ("is_ext_shared", "is_pending_ext_shared", "pending_shared")):
        return True
    # Slack's `is_shared` may only mean a sibling workspace, so it counts only if no other flag explains it.
    return bool(channel.get("is_shared") and "is_ext_shared" not in channel and not channel.get("is_org_shared"))


def shared_among(channels: Iterable[Json]) -> list[Json]:
    return [channel for channel in channels if is_shared(channel) and not channel.get("is_archived")]


def why_private(readers: Readers | None, delivery: str = "thread", *, by_app: bool = False) -> Diversion | None:
    """Return why a card must be sent privately, or None if it may go in the thread.

    `readers` is None when they could not be checked, `delivery` is the channel's setting, and `by_app` says that
    another app started the thread.
    """
    if readers is None:
        return Diversion.UNCHECKED
    if is_shared(readers.channel):
        return Diversion.SHARED
    if any(person.is_outsider for person in readers.people):
        return Diversion.GUESTS
    if delivery == "private":
        return Diversion.CHOSEN
    return Diversion.APP_THREAD if delivery == "auto" and by_app else None


class Audience:
    """Asks Slack who can read a channel."""

    def __init__(self, api: SlackApi, directory: Directory, me: Identity) -> None:
        self._api = api
        self._directory = directory
        self._me = me
        self._last_seen: dict[str, tuple[Readers, float]] = {}
        self._last_listing: tuple[list[Json], float] = ([], -math.inf)

    def channel(self, channel_id: str) -> Json:
        channel: Json = self._api.read("conversations.info", channel=channel_id)["channel"]
        return channel

    def find_channel(self, id_or_name: str) -> str | None:
        if re.fullmatch(r"[CG][A-Z0-9_]+", id_or_name):
            return id_or_name
        name = id_or_name.removeprefix("#").lower()
        return next((channel["id"] for channel in self.channels() if channel.get("name") == name), None)

    def channels(self) -> Iterator[Json]:
        return self._api.items("conversations.list", "channels", types=_CHANNEL_TYPES, limit=1000)

    def members(self, channel_id: str) -> set[str]:
        return set(self._api.items("conversations.members", "members", channel=channel_id, limit=1000))

    def readers(self, channel_id: str) -> Readers:
        """Ask Slack who can read a channel now."""
        # A slow check may be out of date already, so it is repeated. That is quicker, since the accounts are cached.
        for _ in range(3):
            started = time.monotonic()
            readers = self._fetch_readers(channel_id)
            if why_private(readers) or time.monotonic() - started < _SLOW_CHECK_SECONDS:
                break
        self._last_seen[channel_id] = (readers, time.monotonic())
        return readers

    def _fetch_readers(self, channel_id: str) -> Readers:
        channel = self.channel(channel_id)
        people = []
        if not is_shared(channel):
            for person in self._directory.people(self.members(channel_id) - {self._me.user}):
                people.append(person)
                if person.is_outsider:
                    break
        # An account may have changed while the later ones were looked up.
        return Readers(channel, [self._directory.last_known(person.id) or person for person in people])

    def readers_if_known(self, channel_id: str) -> Readers | None:
        try:
            return self.readers(channel_id)
        except SlackTokenError:
            raise
        except (SlackRefusedError, SlackUnavailableError):
            return None

    def readers_can_read(self, source: str, channel_id: str) -> bool:
        """Say whether everyone who can read a channel could read the `source` channel too."""
        if source == channel_id:
            return True
        if desk_of(source) or not is_public(self._recent_readers(source).channel):
            return False
        readers = self._recent_readers(channel_id)
        # Any full member of a workspace that the channel spans can open it, joined or not.
        is_local = set(readers.channel.get("shared_team_ids") or []) <= {self._me.team}
        people = [person for person in readers.people if not person.is_bot]
        are_members = all(self._me.team in person.teams and not person.is_guest for person in people)
        return is_local and are_members and not readers.channel.get("is_org_shared") and not why_private(readers)

    def _recent_readers(self, channel_id: str) -> Readers:
        """Ask Slack for a channel's readers, or reuse a recent answer if cards are using up the rate limit."""
        readers, seen_at = self._last_seen.get(channel_id, (None, 0))
        is_recent = time.monotonic() - seen_at < _RECENT_SECONDS
        if readers and is_recent and not self._api.pacer.is_spare("conversations.info"):
            return readers
        return self.readers(channel_id)

    def can_read(self, person: Person, channel_id: str) -> bool:
        """Say whether a person can read a channel.

        Guests see only the channels that they are in; full members can also open their workspaces' public ones. Slack
        cannot say who may read a help desk, so its tickets are for reviewers.
        """
        if desk_of(channel_id):
            return person.is_reviewer
        try:
            return person.id in self.members(channel_id) or self.can_open(person, self.channel(channel_id))
        except SlackRefusedError as error:
            if error.code == "not_in_channel":
                return self.can_open(person, self.channel(channel_id))
            if error.code == "channel_not_found":
                return False
            raise

    def joined_by(self, user: str) -> dict[str, Json]:
        """Return by id the channels that someone is in. Of the private ones, Slack lists those with the bot too."""
        listed = self._api.items("users.conversations", "channels", user=user, types=_CHANNEL_TYPES, limit=999)
        return {channel["id"]: channel for channel in listed}

    def joined(self) -> dict[str, Json]:
        return self.joined_by(self._me.user or "")

    def recent_channels(self) -> list[Json]:
        """List the channels that the bot can see. While few calls are left, a recent list will do."""
        channels, listed_at = self._last_listing
        if time.monotonic() - listed_at > _RECENT_SECONDS or self._api.pacer.is_spare("conversations.list"):
            channels = list(self.channels())
            self._last_listing = (channels, time.monotonic())
        return channels

    def can_open(self, person: Person, channel: Json) -> bool:
        if person.is_guest or not person.is_colleague:
            return False
        return is_public(channel) and not person.teams.isdisjoint(channel.get("shared_team_ids") or [self._me.team])
