"""Telling staff from customers: once for the whole workspace (`Roster`), and then within one conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bot.conversations.conversation import EVERYONE, Message
from bot.core.ref import Role
from bot.core.text import counted
from bot.store import roles
from bot.store.roles import Contact, Contacts

# A stranger is someone from another company.
Affiliation = Literal["colleague", "guest", "stranger", "app"]
# Someone who is `unscored` is staff, whose replies are graded only on request.
Status = Literal["staff", "unscored", "doubt", "customer"]

# Staff have answered this many more threads than they started: those of two people, or many of one person or app.
_LEAD_IN_THREADS = 2
_MANY_THREADS = 5
# Outside threads, staff have written to this many people by name.
_MANY_NAMED = 5
_COLLEAGUES_PER_OUTSIDER = 3


@dataclass(frozen=True)
class Account:
    """What a directory says of a user. `team` is set only for another company's people."""

    affiliation: Affiliation
    team: str | None = None
    is_admin: bool = False
    # The title in their profile names the workspace.
    has_our_title: bool = False
    # What others may call them, in lower case.
    names: frozenset[str] = frozenset()

    @property
    def is_outsider(self) -> bool:
        return self.affiliation in ("guest", "stranger")

    @property
    def looks_like_staff(self) -> bool:
        return self.affiliation == "colleague" and (self.is_admin or self.has_our_title)


class Standing(NamedTuple):
    """A person's role in the workspace, and the reason for it in words."""

    status: Status
    reason: str
    is_corrected: bool = False
    # They are staff by only a few answers, which may have been a customer's "same here".
    is_thin: bool = False

    @property
    def is_staff(self) -> bool:
        return self.status in ("staff", "unscored")


class Roster:
    """Decides each person's role in the workspace. `listed` are the agents of all its channels."""

    def __init__(self, contacts: Contacts, listed: frozenset[str]) -> None:
        self.listed = listed
        self.corrections = roles.corrections(contacts.store)
        self._contacts = contacts
        self._conduct: dict[str, Standing] = {}
        self._is_helper: dict[str, bool] = {}

    def learn(self, contacts: Sequence[Contact]) -> None:
        new = self._contacts.add(contacts)
        for person in {person for contact in new for person in (contact.writer, contact.addressee)}:
            self._conduct.pop(person, None)
            self._is_helper.pop(person, None)

    def standing(self, person: str, account: Account) -> Standing:
        """Decide by the table in docs/conversations.md, in which the first row that fits counts."""
        # Someone of no known company may be a contractor, whom a reviewer can vouch for.
        if account.team:
            return Standing("customer", "is from another company")
        if correction := self.corrections.get(person):
            return Standing(correction, "a reviewer said so", is_corrected=True)
        if person in self.listed:
            return Standing("staff", "is listed as an agent")
        if account.is_outsider:
            return Standing("customer", "is a guest" if account.affiliation == "guest" else "is not in the directory")
        if account.is_admin:
            return Standing("staff", "is an admin of the workspace")
        if account.has_our_title:
            return Standing("staff", "has a title that names the workspace")
        if person not in self._conduct:
            # Customers write to staff all the time, so that shows nothing.
            contacts = [c for c in self._contacts.of(person) if c.addressee == person or not self._helps(c.addressee)]
            self._conduct[person] = _by_conduct(person, contacts)
        return self._conduct[person]

    def _helps(self, person: str) -> bool:
        """Whether someone looks like staff at first sight, which takes no look-up in the directory."""
        if correction := self.corrections.get(person):
            return correction != "customer"
        if person not in self._is_helper:
            self._is_helper[person] = person in self.listed or _by_conduct(person, self._contacts.of(person)).is_staff
        return self._is_helper[person]


def _by_conduct(person: str, contacts: list[Contact]) -> Standing:
    written = [contact for contact in contacts if contact.writer == person]
    askers = {contact.thread: contact.addressee for contact in written if contact.thread}
    answered, named = len(askers), sum(not contact.thread for contact in written)
    started = len({contact.thread for contact in contacts if contact.addressee == person} - {""})
    threads = f"answered in {counted(answered, 'thread')} and started {started}"
    by_name = f"wrote to {counted(named, 'person', 'people')} by name outside threads"
    if answered >= started + _LEAD_IN_THREADS and (len(set(askers.values())) > 1 or answered >= _MANY_THREADS):
        return Standing("staff", threads, is_thin=answered < _MANY_THREADS)
    if named >= _MANY_NAMED and len(written) > started:
        return Standing("staff", by_name)
    if sum(contact.to_outsider for contact in written) > started:
        return Standing("staff", "answered a guest or someone from another company")
    if started and started >= answered:
        return Standing("customer", threads)
    if written:
        return Standing("doubt", f"only {threads if answered else by_name}")
    return Standing("customer" if contacts else "doubt", "has answered nobody")


@dataclass(frozen=True)
class Speaker:
    """What is known of a message's author."""

    account: Account
    standing: Standing
    # They are on this channel's list of agents.
    is_listed: bool = False
    # The message is a workflow's form that names them, and so was posted for them.
    is_named: bool = False

    @property
    def is_outsider(self) -> bool:
        """Whether they are a guest or a stranger, other than a contractor whom a reviewer counts as staff."""
        return self.account.is_outsider and not self.standing.is_staff


def speakers_by_author(messages: Sequence[Message], speakers: Sequence[Speaker]) -> dict[str, Speaker]:
    """Keep the fullest description of each author, in the order in which they first wrote."""
    by_author: dict[str, Speaker] = {}
    for message, speaker in zip(messages, speakers, strict=True):
        previous = by_author.get(message.author)
        if previous is None or speaker.is_named or (speaker.account.team and not previous.is_named):
            by_author[message.author] = speaker
    return by_author


def assign_roles(messages: Sequence[Message], speakers: Mapping[str, Speaker], *, is_thread: bool) -> dict[str, Role]:
    """Give each author their role in one conversation."""
    outsiders = [speaker.account.affiliation for speaker in speakers.values() if speaker.is_outsider]
    # Where another company does the asking, our own people are there to help. A stray visitor changes nothing.
    unsure = [s for s in speakers.values() if s.account.affiliation == "colleague" and not s.standing.is_staff]
    helps_strangers = "stranger" in outsiders and len(unsure) <= _COLLEAGUES_PER_OUTSIDER * len(outsiders)
    roles: dict[str, Role] = {}
    for author, speaker in speakers.items():
        if speaker.is_outsider or speaker.is_named:
            roles[author] = "customer"
        elif speaker.account.affiliation == "app":
            roles[author] = "agent" if speaker.is_listed else "other"
        elif speaker.standing.is_staff or (helps_strangers and not speaker.standing.is_corrected):
            roles[author] = "agent"
    if is_thread and messages and _starter_asks(messages[0], speakers, roles):
        roles[messages[0].author] = "customer"
    for author in [author for author in speakers if author not in roles]:
        is_known = speakers[author].standing.status == "customer"
        roles[author] = (
            "customer" if _asks(author, messages, roles, is_known=is_known, is_thread=is_thread) else "other"
        )
    return roles


def _starter_asks(start: Message, speakers: Mapping[str, Speaker], roles: Mapping[str, Role]) -> bool:
    """Whether a thread's first message is a question. From staff it is one if other staff write next."""
    starter = speakers[start.author]
    if roles.get(start.author) != "agent" or starter.account.affiliation == "app":
        return True
    others = [roles.get(author) for author in speakers if author != start.author and roles.get(author) != "other"]
    return others[:1] == ["agent"] and not (starter.is_listed or EVERYONE in start.addresses)


def _asks(
    author: str, messages: Sequence[Message], roles: Mapping[str, Role], *, is_known: bool, is_thread: bool
) -> bool:
    """Whether a colleague who is not staff, and perhaps `is_known` as a customer, has come to ask and not to answer."""
    first = next(index for index, message in enumerate(messages) if message.author == author)

    def is_named_in(part: Sequence[Message]) -> bool:
        return any(author in message.addresses and roles.get(message.author) == "agent" for message in part)

    is_called_in = not is_known and is_named_in(messages[:first])
    if is_called_in or any(roles.get(name) == "customer" for name in messages[first].addresses):
        # Outside threads, the same person may well ask something later.
        return (is_known or not is_thread) and is_named_in(messages[first:])
    if is_known or not is_thread or roles.get(messages[0].author) == "agent":
        return True
    following = next((message for message in messages[first:] if message.author != author), None)
    is_answered = following is not None and roles.get(following.author) == "agent" and not following.addresses
    return is_answered or is_named_in(messages[first:])
