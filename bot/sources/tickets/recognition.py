"""Recognising a ticket that was imported before, perhaps in another format, time zone or name, and what it has lost."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby

from bot.conversations.conversation import Conversation, Message
from bot.core.ref import UNNAMED_DESKS, checksums_of, desk_of
from bot.removal import Removal
from bot.sources.tickets.mail import as_typed
from bot.sources.tickets.pieces import TicketPiece
from bot.sources.tickets.tables import DESK
from bot.sources.tickets.ticket import Ticket, format_mark
from bot.store import grades, messages
from bot.store.database import Store
from bot.store.messages import Known

_ZONE_STEP = 900
_FURTHEST_ZONES = 26 * 3600
# Intercom gives only this many of a conversation's latest parts.
_MOST_PARTS = 500
_WORD = re.compile(r"\[\w+ \d+\]|(\w+)")


def _words_in(checksums: frozenset[str] | None) -> frozenset[str]:
    return frozenset(checksum for checksum in checksums or () if not checksum.startswith("~"))


def _has_same_words(message: Message, known: Known) -> bool:
    """Allow for a subject or signature that only one format has."""
    ours, theirs = _words_in(message.checksums), _words_in(known.checksums)
    return bool(ours and theirs) and (ours <= theirs or theirs <= ours)


def _zone_shift(message: Message, known: Known) -> float | None:
    """Return how far apart two times are, if a time zone explains it. Exports agree only on the minute."""
    shift = (known.at // 60 - message.at // 60) * 60
    return shift if shift % _ZONE_STEP == 0 and abs(shift) <= _FURTHEST_ZONES else None


def _pair(conversation: Conversation, withheld: list[Message], stored: list[Known]) -> dict[Message, Known]:
    """Pair a ticket's messages with stored ones. None pair unless an id, or words and a time, show one ticket."""
    pairs: dict[Message, Known] = {}
    unpaired = [known for known in stored if known.role]

    def pair_by(is_same: Callable[[Message, Known], object], among: Iterable[Message]) -> None:
        for message in among:
            if message not in pairs and (known := next((k for k in unpaired if is_same(message, k)), None)):
                pairs[message] = known
                unpaired.remove(known)

    def is_at_its_time(message: Message, known: Known) -> bool:
        return not (conversation.is_dated and known.at) or _zone_shift(message, known) is not None

    said, everything = conversation.messages, [*conversation.messages, *withheld]
    pair_by(lambda m, k: _has_same_words(m, k) and _zone_shift(m, k) == 0, everything)
    pair_by(lambda m, k: _has_same_words(m, k) and is_at_its_time(m, k), everything)
    shifts = Counter(_zone_shift(m, k) or 0 for m, k in pairs.items())
    shift = max(shifts, key=shifts.__getitem__, default=0)
    if pairs:
        pair_by(lambda m, k: _words_in(m.checksums) == _words_in(k.checksums) != frozenset(), everything)
    if not shift:
        pair_by(lambda m, k: m.id == k.ref.message, said)
    if pairs:
        # What is left at the same time has been redacted or emptied.
        pair_by(
            lambda m, k: k.role == conversation.role_of(m.author) and (_zone_shift(m, k) == shift or not k.at), said
        )
    if pairs or conversation.source == stored[0].ref.source:
        pair_by(lambda m, k: _zone_shift(m, k) == shift and not (m.checksums and k.checksums), withheld)
    return pairs


def _may_be_one_desk(source: str, other: str) -> bool:
    return bool(desk_of(other)) and (source == other or not {desk_of(source), desk_of(other)}.isdisjoint(UNNAMED_DESKS))


def _has_lost_words(store: Store, reply_id: int, conversation: Conversation) -> bool:
    """Whether a reply's stored case has a word that the ticket lacks. This serves where no checksums compare."""
    logged = grades.current_of(store, reply_id)
    if not (brief := grades.brief_of(store, logged.id) if logged else None):
        return False
    stored = "\n".join([brief.question, brief.reply, *(turn.text for turn in brief.history)]).casefold()
    present = "\n".join(message.text for message in conversation.messages).casefold()
    return any(word not in present for word in set(_WORD.findall(stored)))


def recognised(store: Store, ticket: Ticket, piece: TicketPiece) -> tuple[Conversation, list[Removal]]:
    """Return a ticket under the source and ids that it was first stored with, and what it has lost since."""
    conversation = ticket.conversation
    stored = [
        k for k in messages.in_conversation(store, piece.id) if _may_be_one_desk(conversation.source, k.ref.source)
    ]
    if not stored:
        return conversation, []
    withheld = [
        Message(str(n), "", at, "", checksums=checksums_of(as_typed(note.text, is_html=note.is_html, is_first=False)))
        for n, (at, note) in enumerate(ticket.withheld)
    ]
    stored.sort(key=lambda known: (known.ref.source != conversation.source, known.ref.source))
    desks = (list(group) for _, group in groupby(stored, key=lambda known: known.ref.source))
    pairs, stored = max(((_pair(conversation, withheld, desk), desk) for desk in desks), key=lambda best: len(best[0]))
    source = stored[0].ref.source
    if not pairs and source != conversation.source:
        return conversation, []

    if piece.is_deleted:
        gone = stored
    else:
        gone = [pairs[message] for message in withheld if message in pairs]
        # A table may be filtered, and any export may be older than the last, so only a gap in JSON shows a deletion.
        if pairs and piece.desk != DESK and len(piece.comments) < _MOST_PARTS:
            first, last = (
                min(k.at for k in pairs.values()),
                conversation.messages[-1].at if conversation.messages else 0,
            )
            gone += [
                k
                for k in stored
                if k.role
                and first < k.at < last
                and k not in pairs.values()
                and format_mark(piece) in (k.checksums or ())
            ]
    removals = [Removal(known.ref, "unsaid") for known in gone if not known.removed]

    taken = {known.ref.message for known in stored}
    # An earlier release recorded only the authors of a reply's question.
    has_each_message = all(known.role for known in stored)
    renamed = []
    for message in conversation.messages:
        if known := pairs.get(message):
            message = replace(message, id=known.ref.message)
            is_comparable = format_mark(piece) in (known.checksums or ())
            if not is_comparable:
                message = replace(message, checksums=known.checksums or message.checksums)
            if (
                known.reply_id
                and not (is_comparable and has_each_message)
                and _has_lost_words(store, known.reply_id, conversation)
            ):
                removals.append(Removal(known.ref, "reworded"))
        else:
            while message.id in taken:
                message = replace(message, id=f"{message.id}+")
            taken.add(message.id)
        renamed.append(message)
    return replace(conversation, source=source, messages=renamed), removals
