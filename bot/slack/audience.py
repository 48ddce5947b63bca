"""Who can read a channel. Asked afresh before every send."""

import re
from enum import StrEnum

from bot.conversations.slack_text import Json
from bot.slack.api import SlackApi, SlackRefusedError, SlackUnavailableError
from bot.slack.people import Directory, Person


class Diversion(StrEnum):
    """Why a card does not go to the thread."""

    SHARED = "shared"
    GUESTS = "guests"
    UNCHECKED = "unchecked"
    APP_THREAD = "app thread"
    CHOSEN = "chosen"
    CANNOT_POST = "cannot post"
    CRITICAL = "critical"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Diversion.SHARED: "the channel is shared, or about to be, with another company. "
    "Scores are posted only in internal channels.",
    Diversion.GUESTS: "the channel has guests or other outsiders. "
    "If a guest is staff, add their id to GRADER_STAFF_GUESTS.",
    Diversion.UNCHECKED: "who can read the channel could not be checked. "
    "Try again later, and see that the bot is in the channel and `grader doctor` passes.",
    Diversion.APP_THREAD: "another app started the thread, and may mirror it to the customer. "
    "If it does not, a reviewer can choose thread delivery in `/grade settings`.",
    Diversion.CHOSEN: "a reviewer chose private delivery for the channel. That can be changed in `/grade settings`.",
    Diversion.CANNOT_POST: "Slack does not let the bot post in that thread. Unlock or unarchive it, then grade again.",
    Diversion.CRITICAL: "you are a reviewer, and this randomly drawn reply is critical.",
}


def is_public(channel: Json) -> bool:
    return not any(channel.get(flag) for flag in ("is_private", "is_group", "is_im", "is_mpim"))


class Audience:
    def __init__(self, api: SlackApi, directory: Directory, bot_user: str | None) -> None:
        self._api, self._directory, self._bot_user = api, directory, bot_user

    def channel(self, channel_id: str) -> Json:
        channel: Json = self._api.read("conversations.info", channel=channel_id)["channel"]
        return channel

    def find_channel(self, id_or_name: str) -> str | None:
        if re.fullmatch(r"[CG][A-Z0-9_]+", id_or_name):
            return id_or_name
        name = id_or_name.removeprefix("#").lower()
        channels = self._api.items("conversations.list", "channels", types="public_channel,private_channel", limit=1000)
        return next((channel["id"] for channel in channels if channel.get("name") == name), None)

    def members(self, channel_id: str) -> set[str]:
        return set(self._api.items("conversations.members", "members", channel=channel_id, limit=1000))

    def outsiders(self, channel_id: str) -> Diversion | None:
        """None only when everyone who can read the channel is known to be a colleague."""
        try:
            return self.outsiders_in(self.channel(channel_id))
        except (SlackRefusedError, SlackUnavailableError):
            return Diversion.UNCHECKED

    def outsiders_in(self, channel: Json) -> Diversion | None:
        shared = channel.get("is_ext_shared") or channel.get("is_pending_ext_shared") or channel.get("pending_shared")
        if shared or (channel.get("is_shared") and "is_ext_shared" not in channel and not channel.get("is_org_shared")):
            return Diversion.SHARED
        people = self._directory.people(self.members(channel["id"]) - {self._bot_user})
        return None if all(person.is_colleague or person.is_bot for person in people) else Diversion.GUESTS

    def can_read(self, person: Person, channel_id: str) -> bool:
        """Guests see only the channels they are in; full members can also open any public one."""
        try:
            return person.id in self.members(channel_id) or (
                not person.is_guest and is_public(self.channel(channel_id))
            )
        except SlackRefusedError as error:
            if error.code == "not_in_channel":
                return not person.is_guest and is_public(self.channel(channel_id))
            if error.code == "channel_not_found":
                return False
            raise
