"""Who is a customer and who an agent, from facts about each speaker. Who spoke first is the last resort."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bot.conversations.conversation import Message, Role

# A stranger is someone from another company.
Affiliation = Literal["colleague", "guest", "stranger", "app"]

_CHAT_ENDS = 2 * 3600


@dataclass(frozen=True)
class Speaker:
    """`is_listed` as one of the channel's agents; `is_named` by the form that was posted for them."""

    affiliation: Affiliation
    company: str | None = None
    is_listed: bool = False
    is_named: bool = False

    @property
    def is_outsider(self) -> bool:
        """A contractor's guest account may be listed as an agent, but not someone known to be of another company."""
        return self.affiliation in ("guest", "stranger") and not (self.is_listed and self.company is None)


class Roles(NamedTuple):
    of: dict[str, Role]
    companies: dict[str, str]
    guessed: bool


def assign_roles(messages: Sequence[Message], speakers: Sequence[Speaker], *, has_list: bool, is_thread: bool) -> Roles:
    """`speakers` describes the author of each message."""
    known: dict[str, Speaker] = {}
    for message, speaker in zip(messages, speakers, strict=True):
        if message.author not in known or speaker.is_named or (speaker.company and not known[message.author].is_named):
            known[message.author] = speaker
    companies = {author: speaker.company for author, speaker in known.items() if speaker.company}
    if not messages:
        return Roles({}, {}, guessed=False)
    if not has_list and not any(speaker.is_outsider for speaker in speakers):
        return Roles(guess_roles(messages, speakers), companies, guessed=not speakers[0].is_named)

    # Where another company writes, our own people are there to help. Elsewhere they may be the ones asking.
    helps_strangers = any(speaker.affiliation == "stranger" and speaker.is_outsider for speaker in speakers)
    roles: dict[str, Role] = {}
    for author, speaker in known.items():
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

    first, *others = known
    if is_thread and known[first].affiliation == "app":
        roles[first] = "customer"
        # A form that names nobody: whoever adds to it is taken for the one who sent it.
        companies |= {author: first for author in known if roles[author] == "customer" and author not in companies}
    elif is_thread and not known[first].is_listed and others and roles[others[0]] == "agent":
        roles[first] = "customer"
    return Roles(roles, companies, guessed=False)


def guess_roles(messages: Sequence[Message], speakers: Sequence[Speaker]) -> dict[str, Role]:
    """The first to write is the customer. So is someone who spoke to nobody in particular and was answered by name."""
    first = messages[0].author
    roles: dict[str, Role] = {first: "customer"}
    has_addressed: set[str] = set()
    answerer = None
    for message, speaker in zip(messages, speakers, strict=True):
        if speaker.is_outsider or speaker.is_named:
            roles[message.author] = "customer"
        roles.setdefault(message.author, "other" if speaker.affiliation == "app" else "agent")
        if roles[message.author] == "agent":
            if first in message.addresses or (answerer is None and not message.addresses):
                answerer = message.author
            for author in (message.addresses & roles.keys()) - has_addressed - {answerer}:
                roles[author] = "customer"
        if message.addresses:
            has_addressed.add(message.author)
    return roles


def separate_chats(messages: Sequence[Message], speakers: Sequence[Speaker]) -> list[int]:
    """Where each chat starts, in a channel with no facts to go by: after a lull, or with a newcomer's own message."""
    starts, present = [0], set[str]()
    for place, (message, speaker) in enumerate(zip(messages, speakers, strict=True)):
        if place:
            before = messages[place - 1]
            is_over = message.at - before.at > _CHAT_ENDS or before.last_thread_reply_at is not None
            is_newcomer = len(present) > 1 and message.author not in present
            opens = (
                message.last_thread_reply_at is not None
                or speaker.is_named
                or speakers[starts[-1]].affiliation == "app"
            )
            if (is_over or is_newcomer or opens) and not message.addresses & present:
                starts.append(place)
                present = set()
        present.add(message.author)
    return starts
