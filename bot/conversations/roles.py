"""Telling customers from agents by facts about each speaker or, as a last resort, by who wrote first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bot.conversations.conversation import Message
from bot.core.ref import Role

# A stranger is someone from another company.
Affiliation = Literal["colleague", "guest", "stranger", "app"]

# A silence of this many seconds ends a chat.
_CHAT_ENDS = 2 * 3600


@dataclass(frozen=True)
class Speaker:
    """What is known of a message's author."""

    affiliation: Affiliation
    company: str | None = None
    # They are on the channel's list of agents.
    is_listed: bool = False
    # The message is a workflow's form that names them, and so was posted for them.
    is_named: bool = False

    @property
    def is_outsider(self) -> bool:
        """Whether they are a guest or a stranger, other than a listed agent of no known company (a contractor)."""
        return self.affiliation in ("guest", "stranger") and not (self.is_listed and self.company is None)


class Roles(NamedTuple):
    """Each author's role and company, and whether the roles were guessed from who wrote first."""

    of: dict[str, Role]
    companies: dict[str, str]
    guessed: bool


def assign_roles(messages: Sequence[Message], speakers: Sequence[Speaker], *, has_list: bool, is_thread: bool) -> Roles:
    """Give each author a role, by the table in docs/conversations.md.

    `speakers` describes the author of each message, and `has_list` says whether the channel lists its agents.
    """
    by_author: dict[str, Speaker] = {}
    for message, speaker in zip(messages, speakers, strict=True):
        previous = by_author.get(message.author)
        if previous is None or speaker.is_named or (speaker.company and not previous.is_named):
            by_author[message.author] = speaker
    companies = {author: speaker.company for author, speaker in by_author.items() if speaker.company}
    if not messages:
        return Roles({}, {}, guessed=False)
    if not has_list and not any(speaker.is_outsider for speaker in speakers):
        return Roles(guess_roles(messages, speakers), companies, guessed=not speakers[0].is_named)

    # Where another company writes, our own people are there to help. Elsewhere they may be the ones asking.
    helps_strangers = any(speaker.affiliation == "stranger" and speaker.is_outsider for speaker in speakers)
    roles: dict[str, Role] = {}
    for author, speaker in by_author.items():
        if speaker.is_outsider or speaker.is_named:
            roles[author] = "customer"
        elif speaker.is_listed:
            roles[author] = "agent"
        elif speaker.affiliation == "app":
            roles[author] = "other"
        elif has_list:
            roles[author] = "other" if helps_strangers else "customer"
        else:
            roles[author] = "agent"

    first, *others = by_author
    is_followed_by_agent = bool(others) and roles[others[0]] == "agent"
    if is_thread and by_author[first].affiliation == "app":
        roles[first] = "customer"
        # The form names nobody, so any customer who adds to it is taken for the one who sent it.
        companies |= {author: first for author in by_author if roles[author] == "customer" and author not in companies}
    elif is_thread and not by_author[first].is_listed and is_followed_by_agent:
        roles[first] = "customer"
    return Roles(roles, companies, guessed=False)


def guess_roles(messages: Sequence[Message], speakers: Sequence[Speaker]) -> dict[str, Role]:
    """Guess each author's role, taking the first to write for the customer.

    Someone who wrote to nobody in particular, and whom an agent then mentioned, is a customer too.
    """
    first = messages[0].author
    roles: dict[str, Role] = {first: "customer"}
    have_mentioned_someone: set[str] = set()
    replying_agent = None
    for message, speaker in zip(messages, speakers, strict=True):
        if speaker.is_outsider or speaker.is_named:
            roles[message.author] = "customer"
        roles.setdefault(message.author, "other" if speaker.affiliation == "app" else "agent")
        if roles[message.author] == "agent":
            if first in message.addresses or (replying_agent is None and not message.addresses):
                replying_agent = message.author
            for author in (message.addresses & roles.keys()) - have_mentioned_someone - {replying_agent}:
                roles[author] = "customer"
        if message.addresses:
            have_mentioned_someone.add(message.author)
    return roles


def separate_chats(messages: Sequence[Message], speakers: Sequence[Speaker]) -> list[int]:
    """Return the index at which each chat starts, in a channel where nothing tells customers from agents.

    A chat starts after a lull, with a newcomer, or around a thread or form, unless it mentions someone in the last.
    """
    starts = [0]
    present: set[str] = set()
    for index, (message, speaker) in enumerate(zip(messages, speakers, strict=True)):
        if index > 0:
            previous = messages[index - 1]
            is_over = message.at - previous.at > _CHAT_ENDS or previous.last_thread_reply_at is not None
            is_newcomer = len(present) > 1 and message.author not in present
            is_opening = message.last_thread_reply_at is not None or speaker.is_named
            follows_app = speakers[starts[-1]].affiliation == "app"
            looks_new = is_over or is_newcomer or is_opening or follows_app
            if looks_new and message.addresses.isdisjoint(present):
                starts.append(index)
                present = set()
        present.add(message.author)
    return starts
