"""Finding a conversation's replies, and the question that each one answers, from who wrote when and to whom."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from bot.conversations.conversation import EVERYONE, Conversation, Message

_MINUTE, _HOUR = 60, 3600
# The longest pause inside one reply, and the longest when someone else writes during it.
REPLY_PAUSE = 10 * _MINUTE
_INTERRUPTED_PAUSE = 2 * _MINUTE
# Outside threads: how far back a question is looked for, how long it plainly waits, and when an answered one is over.
LOOK_BACK = 24 * _HOUR
_PLAINLY_WAITING = 4 * _HOUR
_MATTER_ENDS = 2 * _HOUR
_STILL_BEING_HELPED = 10 * _MINUTE
_MOST_CANDIDATES = 3


@dataclass
class Exchange:
    """One reply. With no `question`, it follows none, or it could answer any of the `candidates`.

    `earlier` is all that led up to it. An `aside` names colleagues and no customer.
    """

    reply: list[Message]
    question: list[Message] = field(default_factory=list)
    earlier: Sequence[Message] = ()
    candidates: list[Message] = field(default_factory=list)
    is_aside: bool = False

    def without(self, ids: Collection[str]) -> "Exchange":
        def kept(messages: Sequence[Message]) -> list[Message]:
            return [message for message in messages if message.id not in ids]

        return Exchange(kept(self.reply), kept(self.question), kept(self.earlier), kept(self.candidates), self.is_aside)


@dataclass(eq=False)
class _Matter:
    """What one customer raised. It `waits` from their message until a reply goes to them."""

    customer: str
    said: list[Message] = field(default_factory=list)
    answers: list[Message] = field(default_factory=list)
    waits: bool = True
    was_named: bool = False
    in_doubt: bool = False

    @property
    def last_at(self) -> float:
        return max(message.at for message in [self.said[-1], *self.answers[-1:]])


class _Choice(NamedTuple):
    matters: list[_Matter]
    is_sure: bool = True


def exchanges(conversation: Conversation, chosen: Mapping[str, str] | None = None) -> list[Exchange]:
    """Every agent's reply, in order. `chosen` maps a reply's message to the customer's that someone said it answers."""
    return _walked(conversation, chosen).found


def matters(conversation: Conversation) -> list[tuple[list[Message], list[Message]]]:
    """Each thing that a customer raised, as their messages and the answers to them."""
    return [(matter.said, matter.answers) for matter in _walked(conversation, None).raised]


def _walked(conversation: Conversation, chosen: Mapping[str, str] | None) -> "_Pairing":
    pairing = _InThread(conversation) if conversation.is_thread else _InChannel(conversation)
    for place, message in enumerate(conversation.messages):
        role = conversation.role_of(message.author)
        if role == "customer":
            pairing.hear(message)
        # A thread's first message answers nothing in it, though it may in the channel.
        elif role == "agent" and not (conversation.is_thread and message.id == conversation.id):
            pairing.answer(place, (chosen or {}).get(message.id))
    return pairing


class _Pairing(ABC):
    """Walks through a conversation, keeping each customer's matter. Nothing later than a reply bears on it."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.matters: dict[str, _Matter] = {}
        self.found: list[Exchange] = []
        self.raised: list[_Matter] = []
        self._latest_of: dict[str, tuple[Exchange, list[_Matter]]] = {}

    def hear(self, message: Message) -> None:
        matter = self.matters.setdefault(message.author, _Matter(message.author))
        if not matter.said:
            self.raised.append(matter)
        matter.said.append(message)
        matter.waits, matter.in_doubt = True, False

    def answer(self, place: int, chosen: str | None) -> None:
        message = self.conversation.messages[place]
        named = [matter for matter in self.matters.values() if matter.customer in message.addresses]
        roles = set(map(self.conversation.role_of, message.addresses - {EVERYONE}))
        is_aside = bool(roles) and "customer" not in roles
        if not is_aside and self._continue_reply(place, named):
            return
        picked = [m for m in self.matters.values() if chosen and any(said.id == chosen for said in m.said)]
        matters, is_sure = _Choice(picked or named) if picked or named else self.choose(message)
        exchange = Exchange([message], is_aside=is_aside)
        self.found.append(exchange)
        for matter in named:
            matter.was_named = True
        if is_sure:
            exchange.question = _in_order([matter.said for matter in matters])
            exchange.earlier = self.earlier(place, matters)
        else:
            exchange.candidates = [matter.said[0] for matter in matters[:_MOST_CANDIDATES]]
        if not is_aside:
            self._latest_of[message.author] = exchange, matters if is_sure else []
            for matter in matters:
                matter.in_doubt = not is_sure
                if is_sure:
                    matter.waits = False
                    matter.answers.append(message)

    def _continue_reply(self, place: int, named: list[_Matter]) -> bool:
        """Adds the message to its author's last reply, if it is the next part of that."""
        messages = self.conversation.messages
        message = messages[place]
        if message.author not in self._latest_of:
            return False
        exchange, matters = self._latest_of[message.author]
        last = exchange.reply[-1]
        pause = _INTERRUPTED_PAUSE if messages[place - 1] is not last else REPLY_PAUSE
        turns_elsewhere = any(matter not in matters for matter in named) or EVERYONE in message.addresses
        if message.at - last.at > pause or turns_elsewhere or any(matter.waits for matter in matters):
            return False
        if any(matter.said[-1].at > last.at for matter in self.matters.values()):
            # Another customer has written. This is not for them if it comes far faster than the agent's answers do.
            took = exchange.reply[0].at - exchange.question[-1].at if exchange.question else 0
            if not named and message.at - last.at > took / 2:
                return False
        exchange.reply.append(message)
        for matter in matters:
            matter.answers.append(message)
        return True

    @abstractmethod
    def choose(self, message: Message) -> _Choice:
        """Whom a message goes to when it names no customer."""

    @abstractmethod
    def earlier(self, place: int, matters: list[_Matter]) -> Sequence[Message]:
        """What the judge reads before the message at this place."""


class _InThread(_Pairing):
    """The judge reads the whole thread, so a reply always gets a question once a customer has written."""

    def choose(self, message: Message) -> _Choice:
        matters = list(self.matters.values())
        if not matters:
            return _Choice([])
        answered = [matter for matter in matters if matter.answers]
        if not answered:
            # Whoever started the thread comes before those who chime in. Under an agent's post, nobody does.
            is_theirs = matters[0].said[0] is self.conversation.messages[0]
            return _Choice(self._with_colleagues(matters[0]) if is_theirs else matters)
        last_answered = max(answered, key=lambda matter: matter.answers[-1].at)
        since = [matter for matter in matters if matter.said[-1].at > last_answered.answers[-1].at]
        latest = max(since, key=lambda matter: matter.said[-1].at, default=last_answered)
        # A newcomer who writes while another customer is being helped may be asking, or only chiming in.
        helped = [m for m in since if m.answers and latest.said[-1].at - m.said[-1].at <= _STILL_BEING_HELPED]
        return _Choice(list(dict.fromkeys([*([] if latest.answers else helped), *self._with_colleagues(latest)])))

    def _with_colleagues(self, matter: _Matter) -> list[_Matter]:
        """People of one company share a matter, until an agent answers a later one of them by name."""
        companies, first = self.conversation.companies, next(iter(self.matters.values()))
        shared = [
            other
            for other in self.matters.values()
            if other.customer in companies
            and companies[other.customer] == companies.get(matter.customer)
            and (other is first or not other.was_named)
        ]
        return shared if matter in shared else [matter]

    def earlier(self, place: int, matters: list[_Matter]) -> Sequence[Message]:
        return self.conversation.messages[:place]


class _InChannel(_Pairing):
    """Matters run side by side, and the judge reads only one, so a doubtful pairing is not made."""

    def hear(self, message: Message) -> None:
        matter = self.matters.get(message.author)
        if matter and (message.at - matter.last_at > _patience(matter) or _is_taken_up(matter, message.at)):
            del self.matters[message.author]
        super().hear(message)

    def answer(self, place: int, chosen: str | None) -> None:
        now = self.conversation.messages[place].at
        self.matters = {who: matter for who, matter in self.matters.items() if now - matter.last_at <= LOOK_BACK}
        super().answer(place, chosen)

    def choose(self, message: Message) -> _Choice:
        if EVERYONE in message.addresses:
            return _Choice([])
        now = message.at
        recent = sorted(self.matters.values(), key=lambda matter: -matter.last_at)
        recent = [matter for matter in recent if not _is_taken_up(matter, now)]
        waiting = [matter for matter in recent if matter.waits and not matter.in_doubt]
        # A customer who has had an answer belongs to the agent who gave it, and may only be saying thanks.
        unclaimed = [m for m in waiting if not m.answers or m.answers[-1].author == message.author]
        own = [matter for matter in recent if matter.answers and matter.answers[-1].author == message.author]
        for group in (unclaimed, waiting, own):
            if likely := [matter for matter in group if now - matter.last_at <= _patience(matter)]:
                rivals = [matter for matter in likely[1:] if not _is_stale(matter, likely[0], now)]
                has_own_thread = any(said.last_thread_reply_at for said in likely[0].said)
                in_doubt = [matter for matter in recent if matter.in_doubt and not _is_stale(matter, likely[0], now)]
                return _Choice([likely[0], *rivals, *in_doubt], is_sure=not (rivals or has_own_thread or in_doubt))
        return _Choice([m for m in recent if m in own or (m.waits and not m.answers) or m.in_doubt], is_sure=False)

    def earlier(self, place: int, matters: list[_Matter]) -> Sequence[Message]:
        return _in_order([part for matter in matters for part in (matter.said, matter.answers)])


def _patience(matter: _Matter) -> float:
    return _MATTER_ENDS if matter.answers else _PLAINLY_WAITING


def _is_taken_up(matter: _Matter, now: float) -> bool:
    """Its answer came in a thread of its own."""
    return any(said.last_thread_reply_at is not None and said.last_thread_reply_at <= now for said in matter.said)


def _is_stale(matter: _Matter, latest: _Matter, now: float) -> bool:
    """So much older than the latest that an unaddressed reply will not be for it."""
    age, least = now - matter.last_at, (10 if matter.answers or matter.in_doubt else 30) * _MINUTE
    return age > max(least, 3 * (now - latest.last_at))


def _in_order(parts: list[list[Message]]) -> list[Message]:
    """Each part is in order already. This runs for every reply of a thread, so one part is only copied."""
    if len(parts) == 1:
        return parts[0].copy()
    return sorted({message.id: message for part in parts for message in part}.values(), key=attrgetter("at"))
