"""Who is a colleague, and who is a reviewer."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass

from bot.conversations.slack import SLACK_ITSELF, Account, Identity
from bot.conversations.slack_text import Json
from bot.core.errors import GraderError
from bot.settings import Settings
from bot.slack.api import SlackApi, SlackRefusedError, SlackUnavailableError

# Slack allows 20 pages of users.list a minute, so a larger directory has to last longer.
_FRESH_SECONDS_PER_PAGE = 30
_GROUP_FRESH_SECONDS = 300


class NotAllowedError(GraderError):
    """This person may not do this."""


@dataclass(frozen=True)
class Person:
    id: str
    name: str = ""
    is_colleague: bool = False
    is_reviewer: bool = False
    is_guest: bool = False
    is_bot: bool = False
    account: Account | None = None


class Directory:
    """Accounts are remembered briefly, and replaced when Slack reports a change. Channel members never are."""

    def __init__(self, api: SlackApi, me: Identity, settings: Settings) -> None:
        self._api, self._me, self._settings = api, me, settings
        self._known: dict[str, tuple[Person, float]] = {}
        self._groups: dict[str, tuple[list[str], float]] = {}
        self._listed_until = 0.0
        self._listing = threading.Lock()

    def person(self, user_id: str) -> Person:
        person, fresh_until = self._known.get(user_id, (None, 0))
        if person and time.monotonic() < fresh_until:
            return person
        try:
            user = self._api.read("users.info", user=user_id)["user"]
        except SlackRefusedError as error:
            if error.code not in ("user_not_found", "user_not_visible"):
                raise
            self._known[user_id] = (Person(user_id), time.monotonic() + _FRESH_SECONDS_PER_PAGE)
            return Person(user_id)
        return self._remember(user, _FRESH_SECONDS_PER_PAGE)

    def account(self, user_id: str) -> Account | None:
        """None for someone whom Slack does not show us."""
        return self.person(user_id).account

    def group_members(self, group: str) -> list[str]:
        members, fresh_until = self._groups.get(group, ([], 0))
        if time.monotonic() >= fresh_until:
            members = self._api.read("usergroups.users.list", usergroup=group)["users"]
            self._groups[group] = (members, time.monotonic() + _GROUP_FRESH_SECONDS)
        return members

    def find_group(self, handle_or_id: str) -> str | None:
        wanted = handle_or_id.removeprefix("@").lower()
        groups = self._api.read("usergroups.list")["usergroups"]
        return next(
            (g["id"] for g in groups if wanted in (g["id"].lower(), g["handle"].lower(), g["name"].lower())), None
        )

    def people(self, user_ids: Collection[str]) -> list[Person]:
        self.refresh()
        return [self.person(user_id) for user_id in user_ids]

    def refresh(self) -> None:
        """One listing serves every grade that follows it, instead of one look-up for each member."""
        with self._listing:
            if time.monotonic() < self._listed_until:
                return
            try:
                pages = list(self._api.pages("users.list", "members", limit=1000))
            except (SlackRefusedError, SlackUnavailableError):
                pages = [[]]  # Single look-ups still work.
            lifetime = _FRESH_SECONDS_PER_PAGE * len(pages)
            self._listed_until = time.monotonic() + lifetime
            for page in pages:
                for user in page:
                    self._remember(user, lifetime)

    def changed(self, user: Json) -> None:
        self._known.pop(user["id"], None)

    def require_colleague(self, user_id: str) -> Person:
        person = self.person(user_id)
        if not person.is_colleague:
            raise NotAllowedError("This app is only for the staff of this workspace.")
        return person

    def require_reviewer(self, user_id: str) -> None:
        if not self.require_colleague(user_id).is_reviewer:
            raise NotAllowedError(
                "Only reviewers can do that. Reviewers are the people listed in GRADER_REVIEWERS "
                "or, when that is not set, the workspace admins."
            )

    def reviewers(self) -> list[str]:
        known = self._settings.reviewers
        if not known:
            self.refresh()
            known = tuple(user_id for user_id, (person, _) in list(self._known.items()) if person.is_reviewer)
        return [user_id for user_id in known if self.person(user_id).is_reviewer]

    def _remember(self, user: Json, lifetime: float) -> Person:
        enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
        ours = user.get("team_id") == self._me.team or (enterprise is not None and enterprise == self._me.enterprise)
        guest = bool(user.get("is_restricted") or user.get("is_ultra_restricted"))
        staff = not guest or user["id"] in self._settings.staff_guests
        colleague = ours and staff and not user.get("is_stranger")
        named = self._settings.reviewers
        reviews = user["id"] in named if named else bool(user.get("is_admin") or user.get("is_owner"))
        profile = user.get("profile") or {}
        person = Person(
            id=user["id"],
            name=profile.get("display_name") or user.get("real_name") or user.get("name") or user["id"],
            is_colleague=colleague,
            is_reviewer=colleague and reviews and not user.get("deleted"),
            is_guest=guest,
            is_bot=bool(user.get("is_bot")) or user["id"] in SLACK_ITSELF,
            account=Account.of(user, is_ours=bool(ours), staff_guests=self._settings.staff_guests),
        )
        self._known[person.id] = (person, time.monotonic() + lifetime)
        return person
