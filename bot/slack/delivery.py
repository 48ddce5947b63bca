"""Getting a grade's card to the right people, and keeping every copy of it current."""

from contextlib import suppress
from dataclasses import replace

from bot.core.records import LoggedGrade, fingerprint
from bot.slack.api import SlackRefusedError, SlackUnavailableError
from bot.slack.audience import Diversion
from bot.slack.cards.grade import grade_card
from bot.slack.services import Bot
from bot.store import deliveries, grades
from bot.store.deliveries import Delivery, notice_key

_OUTSIDERS = (Diversion.SHARED, Diversion.GUESTS)


def direct_key(reply_id: int, user: str) -> str:
    return f"reply:{reply_id}:{fingerprint(user)[:16]}"


def settled_cards(bot: Bot, reply_id: int) -> list[Delivery]:
    return [card for known in deliveries.of_reply(bot.store, reply_id) if (card := bot.courier.settle(known))]


def deliver(
    bot: Bot,
    logged: LoggedGrade,
    requester: str,
    job_id: int,
    preference: Diversion | None,
    seen: set[str],
    agent: str | None = None,
) -> Delivery:
    """The card that the requester should look at. `seen` holds the messages just read in the thread."""
    cards = settled_cards(bot, logged.reply_id)
    in_thread = next((card for card in cards if not card.is_direct), None)
    channel = logged.reply.channel
    # An interrupted job keeps to the route it took, or there would be two cards.
    taken = next((Diversion(card.diversion) for card in cards if card.job_id == job_id and card.diversion), None)
    outsiders = bot.audience.outsiders(channel) if channel else None
    diversion = outsiders or taken or preference
    _refresh(bot, logged, cards, outsiders or preference, job_id)

    if in_thread and outsiders is Diversion.UNCHECKED and in_thread.grade_id == logged.id and not taken:
        return in_thread
    fresh = Delivery(f"reply:{logged.reply_id}", channel or requester, logged.reply.thread_ts, logged.reply_id)
    fresh = replace(fresh, grade_id=logged.id, job_id=job_id)
    if channel and not diversion:
        try:
            if in_thread and in_thread.grade_id == logged.id and in_thread.ts not in seen:
                # Someone may have deleted it; if so, this forgets it.
                bot.courier.update(in_thread, grade_card(logged))
            return bot.courier.post_once(fresh, grade_card(logged))
        except SlackRefusedError:
            diversion = Diversion.CANNOT_POST

    def send_to(user: str) -> Delivery:
        copy = replace(fresh, key=direct_key(logged.reply_id, user), destination=user, thread_ts=None)
        if user == agent and bot.settings.team_only:
            # Not tracked past this job, since the record would say whose reply it is.
            copy = replace(copy, key=notice_key(job_id, user), reply_id=None, grade_id=None)
        return bot.courier.post_once(replace(copy, diversion=diversion), grade_card(logged, diversion))

    shown = send_to(requester)
    if bot.settings.team_only and shown.job_id != job_id:
        return shown
    if agent and agent != requester and agent.startswith(("U", "W")):
        person = bot.directory.person(agent)
        if person.is_colleague and not person.is_bot:
            # The agent's account may be closed; the requester has the card.
            with suppress(SlackRefusedError):
                send_to(agent)
    return shown


def refresh_everywhere(bot: Bot, logged: LoggedGrade, job_id: int) -> None:
    """After a change that nobody's click is waiting on."""
    cards = settled_cards(bot, logged.reply_id)
    in_thread = any(not card.is_direct for card in cards)
    outsiders = bot.audience.outsiders(logged.reply.channel or "") if in_thread else None
    _refresh(bot, logged, cards, outsiders, job_id, even_if_current=True)
    if outsiders is Diversion.UNCHECKED:
        raise SlackUnavailableError("The channel's audience could not be checked, so its card is not updated yet.")


def refresh_to_current(bot: Bot, logged: LoggedGrade, job_id: int) -> None:
    """For a caller that does not hold the reply's lock, and whose grade may have been superseded."""
    with bot.reply_locks.holding(logged.reply.key):
        refresh_everywhere(bot, grades.current(bot.store, logged.reply.key) or logged, job_id)


def _refresh(
    bot: Bot,
    logged: LoggedGrade,
    cards: list[Delivery],
    diversion: Diversion | None,
    job_id: int,
    *,
    even_if_current: bool = False,
) -> None:
    """Bring each copy up to this grade, but only where it may be shown now."""
    for card in cards:
        outdated = even_if_current or card.grade_id != logged.id
        if card.is_direct:
            allowed = outdated and bot.directory.person(card.destination).is_colleague
        elif diversion in _OUTSIDERS or (diversion and diversion is not Diversion.UNCHECKED and outdated):
            bot.courier.withdraw(card)
            continue
        else:
            allowed = outdated and not diversion
        if allowed:
            try:
                bot.courier.update(replace(card, grade_id=logged.id, job_id=job_id), grade_card(logged, card.diversion))
            except SlackRefusedError:
                deliveries.forget(bot.store, card.key)
