"""A thread's replies, each with the question that was open when it was written."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, takewhile

from bot.core.case import Case, parse_case
from bot.core.errors import InputError, NotGradedError
from bot.core.records import Reply
from bot.core.speech import is_courtesy, is_holding, only_asks
from bot.core.text import counted
from bot.threads.links import Place, permalink
from bot.threads.messages import Identity, Message, read_messages
from bot.threads.text import Json

MAX_THREAD_MESSAGES = 2000


class NoQuestionError(NotGradedError):
    """The thread gives no question for this message, but the requester could."""

    def __init__(self, message: str) -> None:
        super().__init__("no readable question", message)


@dataclass(frozen=True)
class ThreadCase:
    case: Case
    notes: list[str]


def too_long() -> NotGradedError:
    return NotGradedError(
        "too long",
        f"This thread is over the limit of {MAX_THREAD_MESSAGES:,} messages; type `/grade` and paste the reply.",
    )


class Thread:
    """The author of the first message is the customer."""

    def __init__(self, channel: str, ts: str, raw: Iterable[Json], me: Identity) -> None:
        self.channel, self.ts, self._me = channel, ts, me
        self.messages, self._customer = read_messages(raw, me)
        self._first = self.messages[0] if self.messages and self.messages[0].ts == ts else None
        self.has_one_author = len({message.speaker for message in self.messages}) == 1

    @property
    def has_start(self) -> bool:
        return self._first is not None

    @property
    def started_by_app(self) -> bool:
        """A thread whose start is gone may have been an app's."""
        return self._first is None or self._first.from_app

    def _from_customer(self, message: Message) -> bool:
        first = self._first
        if first is None or self.has_one_author:
            return message is first
        if message.author == self._customer and not message.from_app:
            return True
        same_company = first.team not in (None, self._me.team) and self._me.team and message.team == first.team
        # Sibling workspaces of one Enterprise organisation have other team ids too.
        return message.speaker == first.speaker or bool(same_company and not self._me.enterprise)

    def replies(self) -> list[list[Message]]:
        """One agent's consecutive messages are one reply."""
        runs = groupby(self.messages, key=lambda m: None if self._from_customer(m) else (m.speaker,))
        parts = ([message for message in run if not message.is_side_talk] for speaker, run in runs if speaker)
        return [reply for reply in parts if reply]

    def reply_at(self, ts: str, *, question_given: bool = False) -> list[Message]:
        target = next((message for message in self.messages if message.ts == ts), None)
        if target is None:
            raise InputError("That message is deleted, or is not a reply that can be graded; pick an agent's reply.")
        reply = next((reply for reply in self.replies() if target in reply), None)
        if question_given:
            return reply or [target]
        if self._first is None:
            raise NoQuestionError("This thread's first message is deleted, so there is no question.")
        if reply:
            return reply
        if len(self.messages) == 1:
            raise NoQuestionError("That message is not a reply in a thread, so there is no question.")
        if self._from_customer(target):
            raise NoQuestionError(
                "That is the customer's own message (they started the thread); pick an agent's reply."
            )
        raise NoQuestionError("That is a question to a colleague, not a reply to the customer.")

    def record(self, reply: list[Message]) -> Reply:
        first, start = reply[0], self._first
        relayed = first.from_app and start is not None and start is not first and first.author == start.author
        is_person = start and not (start.from_app and self._customer == start.author)
        seen = self.messages[: self.messages.index(reply[-1]) + 1]
        return Reply(
            key=f"{self.channel}:{first.ts}",
            team=self._me.team,
            channel=self.channel,
            thread_ts=self.ts,
            ts=first.ts,
            permalink=permalink(self._me.url, Place(self.channel, first.ts, self.ts)) if self._me.url else None,
            agent=None if relayed else first.author,
            customer=self._customer if start and start is not first and is_person else None,
            replied_at=float(first.ts),
            message_count=len(reply),
            sources=tuple((message.ts, message.author) for message in seen),
        )

    def case(self, reply: list[Message], question: str = "") -> ThreadCase:
        """Nothing later than the reply is in it."""
        earlier = self.messages[: self.messages.index(reply[0])]
        text = "\n".join(message.text for message in reply if message.text)
        if not text:
            raise NotGradedError("only a file", "That reply is only a file, which cannot be read; grade a written one.")
        asked = self._open_question(earlier)
        question = question or "\n".join(message.text for message in asked if message.text)
        if not question:
            raise NoQuestionError("The customer's question is only a file, which cannot be read.")
        unread = sum(message.unread_files for message in earlier + reply)
        while earlier and earlier[-1] in asked and earlier[-1].text in question:
            earlier.pop()
        history = [
            {"role": "customer" if self._from_customer(message) else "agent", "text": message.text}
            for message in earlier
            if message.text
        ]
        try:
            case = parse_case({"customer_query": question, "reply": text, "history": history})
        except InputError as error:
            raise NotGradedError("too long", f"{error} Type `/grade` and paste the part that matters.") from None
        note = f"{counted(unread, 'screenshot or file', 'screenshots or files')} could not be read."
        return ThreadCase(case, [note] if unread else [])

    def is_afterword(self, reply: list[Message]) -> bool:
        """The customer was answered, and has only said thanks since."""
        earlier = self.messages[: self.messages.index(reply[0])][::-1]
        since = list(takewhile(self._from_customer, earlier))
        answered = len(since) < len(earlier) and _answers(earlier[len(since)])
        return answered and bool(since) and all(is_courtesy(m.text) and not m.unread_files for m in since)

    def _open_question(self, earlier: list[Message]) -> list[Message]:
        """What the customer wrote since the last real answer. Stalling, asking back and side talk answer nothing."""
        asked: list[Message] = []
        for message in reversed(earlier):
            if self._from_customer(message):
                asked.append(message)
            elif _answers(message) and any(question.says_something for question in asked):
                break
        return asked[::-1]


def _answers(message: Message) -> bool:
    stalls = message.is_receipt or is_holding(message.text) or only_asks(message.text)
    return message.says_something and not stalls
