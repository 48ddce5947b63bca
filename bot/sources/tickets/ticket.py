"""Turning a ticket into a conversation: who is who, in what order, and without internal or automatic messages."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from bot.conversations.conversation import Conversation, File, Message
from bot.core.errors import InputError
from bot.core.identifiers import fingerprint, hashed_contact
from bot.core.ref import Role, checksums_of, desk_source
from bot.sources.tickets.export import TicketExport
from bot.sources.tickets.mail import as_typed, without_html
from bot.sources.tickets.pieces import Comment, CommentKind, Participant, TicketPiece

MAX_MESSAGES = 2000
ROLES_GUESSED = "tickets in which the first to write was taken for the customer"
ROLE_ASSUMED = "tickets with an author whose role had to be assumed, for want of Zendesk's users"
UNDATED = "tickets with no date, which count as of today"
_LEFT_OUT = {"note": "internal notes", "automatic": "automatic messages"}
_RATING_WORDS = {"good": 1, "satisfied": 1, "positive": 1, "满意": 1}
_RATING_WORDS |= {"bad": 0, "unsatisfied": 0, "negative": 0, "不满意": 0}
_UNRATED = ("", "offered", "unoffered", "notoffered", "not offered", "none", "n/a", "-")


@dataclass(frozen=True)
class Ticket:
    """A ticket that has been read. `people` go by each message's `author`."""

    conversation: Conversation
    people: dict[str, Participant]
    # The comments that the customer cannot read, or that have been emptied, with their times.
    withheld: list[tuple[float, Comment]]
    # As in a TicketPiece, or 0 if unknown.
    created_at: float
    whole_at: float


class TicketReader:
    """Turns an export's merged pieces into tickets.

    `agents` are the labels of people who are known to be agents. `doubts` counts what had to be assumed.
    """

    def __init__(self, export: TicketExport, agents: set[str], now: float) -> None:
        self._export = export
        self._agents = agents
        self._now = now
        self.doubts: Counter[str] = Counter()

    def _known_kind(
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

    def _rating_scale(self) -> tuple[int, int]:
        """Guess the lowest and highest possible rating from those in the whole export."""
        highest = self._export.highest_rating
        if highest <= 1 and self._export.has_zero_rating:
            return 0, 1
        if highest <= 5:
            return 1, 5
        return (0, 10) if highest <= 10 else (0, 100)

    def _satisfaction(self, rating: str | None) -> float | None:
        text = (rating or "").casefold()
        if text.replace(".", "", 1).isdecimal():
            lowest, top = self._rating_scale()
            return (float(text) - lowest) / (top - lowest) if lowest <= float(text) <= top else None
        satisfaction = _RATING_WORDS.get(text.split("_")[0].removesuffix(" with comment"))
        if satisfaction is None and text not in _UNRATED:
            self.doubts["ratings that were not understood"] += 1
        return satisfaction

    def _in_order(self, piece: TicketPiece) -> list[tuple[float, Comment]]:
        """Return the comments in order, with their times. A missing time is the previous comment's, or the ticket's."""
        comments = [*filter(None, [piece.opening]), *piece.comments]
        if len(comments) > MAX_MESSAGES:
            raise ValueError(f"it is over the limit of {MAX_MESSAGES:,} messages")
        first = piece.time or next((comment.time for comment in comments if comment.time), None)
        at = self._export.times.read(first) if first else self._now
        timed = []
        for comment in comments:
            if comment.time:
                at = self._export.times.read(comment.time)
            timed.append((at, comment))
        # Where times are equal, the order of the rows decides, and some tables have the newest first.
        is_newest_first = not piece.opening and bool(timed) and timed[0][0] > timed[-1][0]
        return sorted(timed[::-1] if is_newest_first else timed, key=lambda pair: pair[0])

    def _attributed(
        self, piece: TicketPiece, timed: list[tuple[float, Comment]]
    ) -> list[tuple[float, Comment, Participant, CommentKind]]:
        """Return each comment with its time, author and kind. Failing all else, the first to write is the customer."""
        described = partial(self._export.with_known_facts, piece.desk)
        requester = described(piece.requester) if piece.requester else Participant()
        timed = [(at, comment) for at, comment in timed if comment.text or comment.files]
        authors = [described(comment.author) for _, comment in timed]
        known_kinds = [
            self._known_kind(comment, author, requester, piece)
            for (_, comment), author in zip(timed, authors, strict=True)
        ]
        kinds = [kind or comment.likely for kind, (_, comment) in zip(known_kinds, timed, strict=True)]
        self.doubts[ROLE_ASSUMED] += int(known_kinds != kinds)
        customers = [author for author, kind in zip(authors, kinds, strict=True) if kind == "customer"]
        if not customers and None in kinds:
            customers = [authors[kinds.index(None)]]
            self.doubts[ROLES_GUESSED] += 1
        # A table may have the customer's name in each row, and their address only beside the ticket.
        has_one_customer = len({frozenset(customer.labels) for customer in customers}) == 1
        attributed = []
        for (at, comment), author, kind in zip(timed, authors, kinds, strict=True):
            kind = kind or ("customer" if author in customers else "agent")
            is_requester = author.labels & requester.labels or (has_one_customer and not (author.id or author.email))
            if kind == "customer" and is_requester:
                author = requester.model_copy(update=author.model_dump(exclude_none=True))
            attributed.append((at, comment, author, kind))
        return attributed

    def read(self, piece: TicketPiece, desk: str) -> Ticket:
        """Turn a merged piece into a ticket. Raises ValueError or InputError if it is damaged."""
        messages: list[Message] = []
        roles: dict[str, Role] = {}
        people: dict[str, Participant] = {}
        bots: set[str] = set()
        repeats: Counter[str] = Counter()
        subject = without_html(piece.subject or "", is_html=False)
        timed = self._in_order(piece)
        for at, comment, author, kind in self._attributed(piece, timed):
            if kind in _LEFT_OUT:
                self._export.skipped[_LEFT_OUT[kind]] += 1
                continue
            text = as_typed(comment.text, is_html=comment.is_html, is_first=not messages)
            # Without the subject, which is often renamed.
            checksums = checksums_of(text)
            if kind == "customer" and "customer" not in roles.values() and subject.rstrip(".… ") not in text:
                text = f"{subject}\n{text}"
            if not (text or comment.files):
                continue
            name = _author_key(author, kind, desk, piece.id)
            people[name] = author
            roles[name] = "customer" if kind == "customer" else "agent"
            if kind == "bot":
                bots.add(name)
            # Exports of one ticket differ in ids and in precision, but agree on the minute, or else on the words.
            words = fingerprint(messages[0].text if messages else None, text)[:8]
            id_stem = f"{roles[name][0]}{int(at // 60) if comment.time else words}"
            repeats[id_stem] += 1
            files = tuple(File(file, "text") for file in comment.files)
            message = Message(f"{piece.id}:{id_stem}-{repeats[id_stem]}", name, at, text, name, files)
            messages.append(replace(message, checksums=checksums, aliases=_aliases(author, kind, desk)))
        is_dated = bool(messages) and messages[0].at != self._now
        if messages and not is_dated:
            self.doubts[UNDATED] += 1
        # Everyone on the customer's side of a ticket shares one question, as the people of one company do.
        companies = {name: piece.id for name, role in roles.items() if role == "customer"}
        conversation = Conversation(
            desk_source(desk),
            piece.id,
            messages,
            roles,
            companies=companies,
            is_dated=is_dated,
            bots=frozenset(bots),
            label=f"ticket {piece.id}",
            satisfaction=self._satisfaction(piece.rating),
        )
        withheld = [(at, note) for at, note in timed if note.kind == "note" or not (note.text or note.files)]
        return Ticket(conversation, people, withheld, self._moment(piece.time), self._moment(piece.whole_at))

    def _moment(self, time: str | None) -> float:
        with suppress(ValueError, InputError):
            return self._export.times.read(time) if time else 0
        return 0


def _author_key(person: Participant, kind: CommentKind, desk: str, ticket: str) -> str:
    """Return what the database calls this person. No address is stored but as a hash, and nor is a customer's name."""
    if kind == "customer":
        # A name alone identifies someone only within one ticket.
        return hashed_contact(person.email or (f"{desk}:{person.id}" if person.id else f"{person.name} in {ticket}"))
    label = (person.id or person.email or person.name or "unnamed").casefold()
    if "@" in label:
        return f"{desk}:{hashed_contact(label)[-12:]}"
    return f"{desk}:bot {label}" if kind == "bot" else f"{desk}:{label}"


def _aliases(person: Participant, kind: CommentKind, desk: str) -> tuple[str, ...]:
    """Hash the other labels by which a person may be erased."""
    labels = [f"{desk}:{person.id}" if person.id else None, person.email]
    if not any(labels) and (kind == "customer" or "@" in (person.name or "")):
        labels = [person.name]
    return tuple(hashed_contact(label) for label in labels if label)
