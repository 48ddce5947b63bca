"""Slack's user groups, which can stand for a channel's agents."""

import threading
import time
from concurrent.futures import Future

from bot.conversations.slack_text import Json
from bot.slack.api import SlackApi, SlackUnavailableError

_FRESH_SECONDS = 300


def is_group(agent: str) -> bool:
    return agent.startswith("S")


class Groups:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._members: dict[str, tuple[list[str], float]] = {}
        self._listing: Future[list[Json]] | None = None

    def members(self, group: str) -> list[str]:
        members, fresh_until = self._members.get(group, ([], 0))
        if time.monotonic() >= fresh_until:
            members = self._api.read("usergroups.users.list", usergroup=group)["users"]
            self._members[group] = (members, time.monotonic() + _FRESH_SECONDS)
        return members

    def start_listing(self) -> Future[list[Json]]:
        """While a form is being filled in, so that saving it waits for no call to Slack."""
        listing = self._listing = Future[list[Json]]()

        def fetch() -> None:
            try:
                listing.set_result(self._api.read("usergroups.list")["usergroups"])
            except Exception as error:
                listing.set_exception(error)

        threading.Thread(target=fetch, name="groups", daemon=True).start()
        return listing

    def find(self, handle_or_id: str, patience: float) -> str | None:
        """After a miss or a failure, the next try lists them anew."""
        listing, wanted, found = self._listing or self.start_listing(), handle_or_id.removeprefix("@").lower(), None
        try:
            names = ((g["id"], (g["id"], g["handle"], g["name"])) for g in listing.result(patience))
            found = next((group for group, known_as in names if wanted in map(str.lower, known_as)), None)
        except TimeoutError:
            raise SlackUnavailableError("Slack has not listed the user groups yet; save again in a moment.") from None
        finally:
            if found is None and listing.done():
                self._listing = None
        return found
