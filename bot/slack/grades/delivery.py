"""Getting a grade's card to the right people, and keeping every copy of it current."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from bot.core.errors import RemovedError
from bot.core.identifiers import hashed_user
from bot.core.logged_grade import LoggedGrade
from bot.core.ref import Ref
from bot.core.task import Additions
from bot.jobs.job import Job, RedrawCards
from bot.slack.blocks import Card, Shown, link
from bot.slack.bot import AskedJob, Bot
from bot.slack.client.api import SlackRefusedError, SlackUnavailableError
from bot.slack.client.audience import Diversion
from bot.slack.client.directory import NotAllowedError
from bot.slack.client.pacing import Urgency, with_urgency
from bot.slack.grades.card import grade_card
from bot.slack.grades.takedown import check_soon
from bot.slack.interaction.visibility import Viewer
from bot.slack.source import agent_of
from bot.sources.slack.links import permalink
from bot.sources.slack.raw import is_slack_user
from bot.store import deliveries, grades, privacy
from bot.store.deliveries import Delivery, notice_key

_TRIES_AT_A_REFUSED_UPDATE = 3
_BESIDE = "beside:"
# The start of the key of a DM that quotes a reviewer's note. The grade's id follows.
RULING_NEWS = "ruling:"


@dataclass(frozen=True)
class OwedCard:
    """A card that a job still has to deliver."""

    reply_id: int
    # Whether another app started the thread.
    by_app: bool = False
    # The timestamps of the bot's own messages that the job saw in the thread.
    cards_seen: Sequence[str] = ()
    # The id of the job's grade, if it stands beside the reply's current one.
    beside: int | None = None


class CardJob(AskedJob):
    """A request that ends in a card. Once that is `owed`, a retry neither reads nor judges again."""

    failure = "Not graded"
    additions: Additions | None = None
    owed: OwedCard | None = None
    # Why the card goes by DM, once that is settled.
    diversion: str | None = None

    @property
    def holds_text(self) -> bool:
        return self.additions is not None


class _DivertedError(Exception):
    def __init__(self, why: Diversion) -> None:
        super().__init__(why)
        self.why = why


def direct_key(logged: LoggedGrade, user: str) -> str:
    """Return the delivery key of one person's private copy of a card. A grade that stands beside has its own."""
    subject = f"reply:{logged.reply_id}" if logged.is_current else f"{_BESIDE}{logged.id}"
    return f"{subject}:{hashed_user(user)}"


def _confirmed_cards(bot: Bot, reply_id: int) -> list[Delivery]:
    cards = (sent for sent in deliveries.of_reply(bot.store, reply_id) if not sent.key.startswith(RULING_NEWS))
    return list(filter(None, map(bot.poster.confirm, cards)))


def _take_back_notes(bot: Bot, reply_id: int) -> None:
    """Take a reviewer's note out of the DM that brought it, once the database no longer has it."""
    for sent in deliveries.of_reply(bot.store, reply_id):
        logged = grades.load(bot.store, int(sent.key.split(":")[1])) if sent.key.startswith(RULING_NEWS) else None
        if logged and logged.review.ruling and not logged.review.ruling.note and sent.ts:
            news = (
                f"A reviewer decided the grade of your {link(logged.reply.permalink, 'reply')}. The note was removed."
            )
            with suppress(SlackRefusedError):
                bot.poster.update(sent, Card(news))
            deliveries.forget(bot.store, sent)


def _require_postable(bot: Bot, channel: str, owed: OwedCard | None = None) -> None:
    """Raise _DivertedError if a card may not be shown in this channel's threads."""
    # The delivery setting applies to a card that someone asks for, and not to one that is only refreshed.
    by_app = owed is not None and owed.by_app
    if why := Viewer(bot, channel).why_not(Shown.SCORE, channel, is_theirs=owed is None, by_app=by_app):
        raise _DivertedError(why)


def _require_own(bot: Bot, user: str, logged: LoggedGrade) -> None:
    Viewer(bot, user).require(Shown.SCORE, logged.reply.source, is_theirs=True)


def deliver_owed(bot: Bot, job: CardJob, agent: str | None = None) -> None:
    """Deliver the card that a job owes. Pass the reply's `agent` if known, since team-only mode does not store it."""
    owed = job.owed
    if not (owed and (logged := grades.current_of(bot.store, owed.reply_id))):
        raise RemovedError
    with bot.reply_locks.holding(logged.reply.ref), with_urgency(Urgency.YIELDING):
        privacy.require_linked(bot.store, owed.reply_id)
        # The grade may have changed during the wait for the lock.
        logged = grades.load(bot.store, owed.beside or 0) or grades.current_of(bot.store, owed.reply_id) or logged
        card = _deliver(bot, logged, job, owed, agent)
    # Only a new card notifies the requester, so they get a link to one that was there already.
    if card.channel and card.ts and (card.job_id != job.id or card.started_at < job.created_at):
        url = permalink(bot.me.url, Ref(card.channel, card.thread_ts or "", card.ts))
        news = "Graded again, because something changed" if card.job_id == job.id else "Already graded"
        bot.tell(job.asker, Card(f"{news}: {link(url, 'see the card')}."))


def _deliver(bot: Bot, logged: LoggedGrade, job: CardJob, owed: OwedCard, agent: str | None) -> Delivery:
    """Show a grade in its thread, or else by DM, and return the requester's card. The caller holds the reply's lock."""
    if not logged.is_current:
        agent = agent or agent_of(bot, logged)
        is_own = agent == job.requester
        return _deliver_privately(bot, logged, job, Diversion.BESIDE, agent if is_own else None)
    cards = _confirmed_cards(bot, logged.reply_id)
    _update_private_copies(bot, logged, [card for card in cards if not card.key.startswith(_BESIDE)], job.id)
    # An interrupted job keeps to the route it took, or there would be two cards.
    earlier_diversions = (card.diversion for card in cards if card.job_id == job.id and card.is_direct)
    diversion: str | None = job.diversion or next(earlier_diversions, None)
    if logged.reply.source and not diversion:
        card = next((card for card in cards if not card.is_direct), None)
        try:
            return _deliver_to_thread(bot, logged, card, job, owed)
        except SlackRefusedError:
            diversion = Diversion.CANNOT_POST
            if card:
                bot.jobs.add(RedrawCards(grade_id=logged.id))
        except _DivertedError as diverted:
            if card and diverted.why is Diversion.UNCHECKED and card.grade_id == logged.id:
                return card
            _withdraw_if_needed(bot, logged, card, diverted.why)
            diversion = diverted.why
        job.diversion = diversion
        bot.jobs.save(job)
    return _deliver_privately(bot, logged, job, diversion, agent or agent_of(bot, logged))


def _deliver_to_thread(bot: Bot, logged: LoggedGrade, card: Delivery | None, job: Job, owed: OwedCard) -> Delivery:
    channel = logged.reply.source
    check = partial(_require_postable, bot, channel, owed)
    is_current = card is not None and card.grade_id == logged.id
    if card and is_current and (card.ts in owed.cards_seen or card.job_id == job.id):
        check()
        return card
    if card:
        # The update also finds out if someone has deleted the card.
        edited = card if is_current else replace(card, grade_id=logged.id, job_id=job.id)
        if updated := bot.poster.update(edited, grade_card(logged), check):
            return updated
    fresh = Delivery(
        f"reply:{logged.reply_id}", channel, logged.reply.ref.conversation, logged.reply_id, logged.id, job.id
    )
    return bot.poster.post_once(fresh, grade_card(logged), check)


def _withdraw_if_needed(bot: Bot, logged: LoggedGrade, card: Delivery | None, why: Diversion) -> None:
    """Take down a thread's card if outsiders can read it, or if it is out of date and may not be updated."""
    if card and (why.is_for_outsiders or (why is not Diversion.UNCHECKED and card.grade_id != logged.id)):
        bot.poster.withdraw(card)
    if why.is_for_outsiders:
        check_soon(bot, logged.reply.source)


def _deliver_privately(
    bot: Bot, logged: LoggedGrade, job: CardJob, diversion: str | None, agent: str | None
) -> Delivery:
    """Send the card by DM to the requester and, if possible, to the agent. Returns the requester's copy."""
    requester = job.asker.user

    def send_to(user: str) -> Delivery:
        copy = Delivery(direct_key(logged, user), user, None, logged.reply_id, logged.id, job.id, diversion)
        if user == agent and bot.settings.team_only:
            # Not tracked past this job, since the record would say whose reply it is.
            copy = replace(copy, key=notice_key(job.id, user), reply_id=None, grade_id=None)
        return bot.poster.post_once(copy, grade_card(logged, diversion), partial(_require_own, bot, user, logged))

    shown = send_to(requester)
    is_repeat = bot.settings.team_only and shown.job_id != job.id
    if agent and agent != requester and is_slack_user(agent) and not is_repeat:
        # The agent's account may be closed; the requester has the card.
        with suppress(SlackRefusedError, NotAllowedError, RemovedError):
            # The card quotes the channel, which the agent may have been removed from since writing there.
            if diversion != Diversion.UNCHECKED:
                Viewer(bot, agent).require(Shown.QUOTATION, logged.reply.source, is_theirs=True)
            if not bot.directory.person(agent).is_bot:
                send_to(agent)
    return shown


def _update_private_copies(bot: Bot, logged: LoggedGrade, cards: list[Delivery], job_id: int) -> None:
    """Update the cards that were sent by DM. One that Slack will not change stays on record as out of date."""
    for card in cards:
        own_grade = grades.load(bot.store, int(card.key.split(":")[1])) if card.key.startswith(_BESIDE) else None
        shown = own_grade or logged
        if card.is_direct and card.grade_id != shown.id:
            with suppress(SlackRefusedError, NotAllowedError):
                edited = replace(card, grade_id=shown.id, job_id=job_id)
                check = partial(_require_own, bot, card.destination, shown)
                bot.poster.update(edited, grade_card(shown, card.diversion), check)


def redraw_cards(bot: Bot, job: RedrawCards) -> None:
    """Redraw every copy of a reply's card where it may still be shown, after a change that nobody is waiting on."""
    if not (before_lock := grades.load(bot.store, job.grade_id)):
        return
    reply_id = before_lock.reply_id
    with bot.reply_locks.holding(before_lock.reply.ref):
        _take_back_notes(bot, reply_id)
        deliveries.mark_outdated(bot.store, reply_id)
        logged = grades.current_of(bot.store, reply_id) or before_lock
        cards = [replace(card, grade_id=None) for card in _confirmed_cards(bot, reply_id)]
        _update_private_copies(bot, logged, cards, job.id)
        if card := next((card for card in cards if not card.is_direct), None):
            try:
                check = partial(_require_postable, bot, card.destination)
                bot.poster.update(replace(card, grade_id=logged.id, job_id=job.id), grade_card(logged), check)
            except SlackRefusedError as error:
                # After these tries it waits, marked as out of date, for a click or for its channel's next check.
                if job.attempts < _TRIES_AT_A_REFUSED_UPDATE:
                    raise SlackUnavailableError(str(error)) from None
            except _DivertedError as diverted:
                if diverted.why is Diversion.UNCHECKED:
                    raise SlackUnavailableError("The channel's audience could not be checked yet.") from None
                _withdraw_if_needed(bot, logged, card, diverted.why)
