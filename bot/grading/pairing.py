"""Pairing replies with their questions by what a reading found, and by the rules wherever there is none."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from bot.conversations.cases import FoundReply
from bot.conversations.conversation import Conversation, Message
from bot.conversations.pairing import Exchange, exchanges
from bot.core.issue import Issue
from bot.store import issues, messages
from bot.store.database import Store

# Outside threads, a reply may be to anything that was written this long before it.
_SIDE_BY_SIDE = 4 * 3600


def paired(store: Store, conversation: Conversation, chosen: Mapping[str, str] | None = None) -> list[Exchange]:
    """Return every reply in the conversation with its question. A question that a requester has `chosen` stands."""
    by_rules = exchanges(conversation, chosen)
    read = issues.holding(store, conversation.source, [message.id for message in conversation.messages])
    if not read:
        return by_rules
    reading = _Reading(conversation, read)
    return [
        part
        for exchange in by_rules
        for part in ([exchange] if exchange.reply[0].id in (chosen or ()) else reading.parts_of(exchange))
    ]


def awaits_reading(store: Store, found: FoundReply) -> bool:
    """Whether a reading that has not been made yet could give this reply another question."""
    conversation, exchange = found.conversation, found.exchange
    reply = exchange.reply[0]
    since = 0 if conversation.is_thread else reply.at - _SIDE_BY_SIDE
    before = [message for message in conversation.messages if since < message.at < reply.at]
    asked = [message for message in before if conversation.role_of(message.author) != "agent"]
    if not asked or (len({m.author for m in asked}) == 1 and exchange.question == asked == before[: len(asked)]):
        return False
    # In a thread, it is enough to know what the customer's last message is about.
    deciding = conversation.ref_of(asked[-1] if conversation.is_thread else reply)
    return not any(known.is_read for known in messages.find(store, [deciding]).values())


class _Reading:
    def __init__(self, conversation: Conversation, read: list[Issue]) -> None:
        self._conversation = conversation
        self._position = {message.id: number for number, message in enumerate(conversation.messages)}
        self._issues = {issue.id: issue for issue in read}
        self._issues_of: dict[str, frozenset[int]] = defaultdict(frozenset)
        for issue in read:
            for message in issue.places:
                self._issues_of[message] |= {issue.id}

    def parts_of(self, exchange: Exchange) -> Iterator[Exchange]:
        """Split a reply where it turns to another issue, and give each part the question of its own."""
        # A reply that has not been read yet is about what the customer last wrote.
        about = self._issues_of[exchange.question[-1].id] if exchange.question else frozenset[int]()
        subjects = {}
        for message in exchange.reply:
            subjects[message.id] = about = self._issues_of[message.id] or about
        parts = [self._exchange(list(part), ids) for ids, part in groupby(exchange.reply, lambda m: subjects[m.id])]
        if all(part.question for part in parts):
            yield from (replace(part, is_aside=exchange.is_aside) for part in parts)
        else:
            yield exchange

    def _exchange(self, reply: list[Message], issue_ids: frozenset[int]) -> Exchange:
        """Build a reply's exchange from the messages before it alone, so that its grade has no hindsight."""
        conversation, start = self._conversation, self._position[reply[0].id]
        positions = {self._position.get(message, start) for id_ in issue_ids for message in self._issues[id_].places}
        of_issue = [conversation.messages[number] for number in sorted(positions) if number < start]
        question = [message for message in of_issue if conversation.role_of(message.author) == "customer"]
        return Exchange(reply, question, conversation.messages[:start] if conversation.is_thread else of_issue)
