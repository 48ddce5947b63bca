"""A ticket as a conversation: who is who, in what order, and without what the customer never saw."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

from bot.conversations.conversation import Conversation, File, Message, Role
from bot.conversations.tickets.export import TicketExport
from bot.conversations.tickets.mail import as_typed, without_html
from bot.conversations.tickets.pieces import Comment, CommentKind, Participant, TicketPiece
from bot.core.identifiers import fingerprint, hashed_contact

MAX_MESSAGES = 2000
ROLES_GUESSED = "tickets in which the first to write was taken for the customer"
ROLE_ASSUMED = "tickets with an author whose role had to be assumed, for want of Zendesk's users"
UNDATED = "tickets with no date, which count as of today"
_LEFT_OUT = {"note": "internal notes", "automatic": "automatic messages"}
_WORDS = {"good": 1, "satisfied": 1, "positive": 1, "满意": 1, "bad": 0, "unsatisfied": 0, "negative": 0, "不满意": 0}
_UNRATED = ("", "offered", "unoffered", "notoffered", "not offered", "none", "n/a", "-")


@dataclass(frozen=True)
class Ticket:
    """`people` are by the conversation's authors. `satisfaction` runs from 0 to 1."""

    desk: str
    link: str | None
    conversation: Conversation
    people: dict[str, Participant]
    bots: set[str]
    satisfaction: float | None
    is_dated: bool


class TicketReader:
    """`agents` are labels of people who are known to be agents. `doubts` counts what had to be assumed."""

    def __init__(self, export: TicketExport, agents: set[str], now: float) -> None:
        self._export, self._agents, self._now = export, agents, now
        self.doubts: Counter[str] = Counter()

    def _kind(
        self, comment: Comment, author: Participant, requester: Participant, piece: TicketPiece
    ) -> CommentKind | None:
        if comment.kind:
            return comment.kind
        # An agent can be the requester too.
        if author.labels & requester.labels:
            return "customer"
        if author.kind:
            return author.kind
        if author.labels & self._agents or (piece.assignee and author.labels & piece.assignee.labels):
            return "agent"
        return "customer" if author.id in piece.copied else None

    def _satisfaction(self, rating: str | None) -> float | None:
        text, highest = (rating or "").casefold(), self._export.highest_rating
        if text.replace(".", "", 1).isdecimal():
            lowest, top = (
                (0, 1) if highest <= 1 and self._export.has_zero_rating else (1, 5) if highest <= 5 else (0, 10)
            )
            top = 100 if highest > 10 else top
            return (float(text) - lowest) / (top - lowest) if lowest <= float(text) <= top else None
        if (word := _WORDS.get(text.split("_")[0].removesuffix(" with comment"))) is None and text not in _UNRATED:
            self.doubts["ratings that were not understood"] += 1
        return word

    def _in_order(self, piece: TicketPiece) -> list[tuple[float, Comment]]:
        """A message with no time takes that of the one before it, or the ticket's."""
        comments = [*filter(None, [piece.opening]), *piece.comments]
        if len(comments) > MAX_MESSAGES:
            raise ValueError(f"it is over the limit of {MAX_MESSAGES:,} messages")
        first = piece.time or next((comment.time for comment in comments if comment.time), None)
        at, timed = self._export.times.read(first) if first else self._now, []
        for comment in comments:
            timed.append((at := self._export.times.read(comment.time) if comment.time else at, comment))
        # Where times are equal, the order of the rows decides, and some tables have the newest first.
        is_newest_first = not piece.opening and timed[0][0] > timed[-1][0]
        return sorted(timed[::-1] if is_newest_first else timed, key=lambda pair: pair[0])

    def _attributed(self, piece: TicketPiece) -> list[tuple[float, Comment, Participant, CommentKind]]:
        """Each comment with its time, its author and its kind. Failing all else, the first to write is the customer."""
        described = partial(self._export.described, piece.desk)
        requester = described(piece.requester) if piece.requester else Participant()
        timed = [(at, comment) for at, comment in self._in_order(piece) if comment.text or comment.files]
        authors = [described(comment.author) for _, comment in timed]
        known = [
            self._kind(comment, author, requester, piece) for (_, comment), author in zip(timed, authors, strict=True)
        ]
        kinds = [kind or comment.likely for kind, (_, comment) in zip(known, timed, strict=True)]
        self.doubts[ROLE_ASSUMED] += known != kinds
        customers = [author for author, kind in zip(authors, kinds, strict=True) if kind == "customer"]
        if not customers and None in kinds:
            customers = [authors[kinds.index(None)]]
            self.doubts[ROLES_GUESSED] += 1
        # A table may have the customer's name in each row, and their address only beside the ticket.
        is_alone = len({frozenset(customer.labels) for customer in customers}) == 1
        found = []
        for (at, comment), author, kind in zip(timed, authors, kinds, strict=True):
            kind = kind or ("customer" if author in customers else "agent")
            is_requester = author.labels & requester.labels or (is_alone and not (author.id or author.email))
            if kind == "customer" and is_requester:
                author = requester.model_copy(update=author.model_dump(exclude_none=True))
            found.append((at, comment, author, kind))
        return found

    def read(self, piece: TicketPiece, desk: str) -> Ticket:
        """Raises ValueError or InputError if it is damaged."""
        messages: list[Message] = []
        roles: dict[str, Role] = {}
        people: dict[str, Participant] = {}
        bots, repeats = set[str](), Counter[str]()
        subject = without_html(piece.subject or "", is_html=False)
        for at, comment, author, kind in self._attributed(piece):
            if kind in _LEFT_OUT:
                self._export.skipped[_LEFT_OUT[kind]] += 1
                continue
            text = as_typed(comment.text, is_html=comment.is_html, is_first=not messages)
            if kind == "customer" and "customer" not in roles.values() and subject.rstrip(".… ") not in text:
                text = f"{subject}\n{text}"
            if not (text or comment.files):
                continue
            name = _name(author, kind, desk)
            people[name], roles[name] = author, "customer" if kind == "customer" else "agent"
            bots |= {name} if kind == "bot" else set()
            # Exports of one ticket differ in ids and in precision, but agree on the minute, or else on the words.
            words = fingerprint(messages[0].text if messages else None, text)[:8]
            repeats[mark := f"{roles[name][0]}{int(at // 60) if comment.time else words}"] += 1
            files = tuple(File(file, "text") for file in comment.files)
            messages.append(Message(f"{mark}-{repeats[mark]}", name, at, text, name, files))
        is_dated = bool(messages) and messages[0].at != self._now
        self.doubts.update([UNDATED] * (bool(messages) and not is_dated))
        # Everyone on the customer's side of a ticket is there about the same matter.
        companies = {name: piece.id for name, role in roles.items() if role == "customer"}
        conversation = Conversation(piece.id, messages, roles, companies=companies)
        return Ticket(desk, piece.link, conversation, people, bots, self._satisfaction(piece.rating), is_dated)


def _name(person: Participant, kind: CommentKind, desk: str) -> str:
    """What the log calls them. A customer's address or name is not written down."""
    if kind == "customer":
        return hashed_contact(person.email or (f"{desk}:{person.id}" if person.id else person.name) or "")
    label = person.id or person.email or person.name or "unnamed"
    return f"{desk}:{'bot ' * (kind == 'bot')}{label.casefold()}"
