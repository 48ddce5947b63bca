"""Grading a reply on request, from the "Grade reply" shortcut or `/grade <link>`.

A listener saves the request as a job. A worker then calls `run`, which finds the reply, grades it and delivers its
card. The functions below come in that order.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from slack_bolt import Ack, App

from bot.conversations.cases import NoQuestionError
from bot.conversations.conversation import Conversation
from bot.conversations.pairing import Exchange, exchanges
from bot.core import Json
from bot.core.errors import InputError, RemovedError
from bot.core.identifiers import is_group
from bot.core.logged_grade import LoggedGrade
from bot.core.task import Additions
from bot.grading.replies import earlier_additions, grade_found
from bot.issues import tracking as follow_up_tracking
from bot.slack.blocks import Card, Shown, link
from bot.slack.bot import Asker, Bot
from bot.slack.client.api import SlackRefusedError, SlackUnavailableError
from bot.slack.client.directory import NotAllowedError, Person
from bot.slack.client.fetching import fetch_message, fetch_stretch, fetch_thread
from bot.slack.client.pacing import MustWait, Urgency, with_urgency
from bot.slack.client.posting import ThreadDeletedError
from bot.slack.grades.delivery import OwedCard, deliver
from bot.slack.grades.request_cards import CHOOSE_QUESTION, question_offer
from bot.slack.interaction.error_messages import cause_of
from bot.slack.interaction.listeners import save_request
from bot.slack.interaction.visibility import Viewer
from bot.slack.source import channel_with, listed_agents
from bot.slack.watching.events import forget
from bot.sources.slack.channel import Channel, FoundReply, has_start
from bot.sources.slack.links import Place, parse_link, permalink
from bot.store import channels, grades, jobs
from bot.store import messages as removed_messages
from bot.store.channels import ChannelSettings
from bot.store.deliveries import Delivery
from bot.store.jobs import Job

JOB = "grade"
SHORTCUT = "grade_reply"
_THREAD_READS = "conversations.replies"
_FEW_REQUESTS = 3
_NOT_AN_AGENT = (
    "That is the customer's own message; pick an agent's reply. "
    "If its author is an agent, a reviewer can list them in `/grade settings`."
)
_ALREADY_REVIEWED = "That grade is disputed or a reviewer has decided it, so the judge does not grade it again."


@dataclass(frozen=True)
class _PickedMessage:
    """The message that the requester picked, with what was written around it."""

    ts: str
    channel: Channel
    thread_ts: str
    thread: list[Json]
    # Its conversation, once for each way of telling agents from customers, the likeliest first.
    readings: list[Conversation]


def register(app: App, bot: Bot) -> None:
    @app.shortcut(SHORTCUT)
    def grade_reply(ack: Ack, body: Json) -> None:
        save_request(bot, Asker.of(body), body, JOB, {"place": asdict(place_of(body))})
        ack()

    @app.action(CHOOSE_QUESTION)
    def choose_question(ack: Ack, body: Json) -> None:
        save_request(bot, Asker.of(body), body, JOB, json.loads(body["actions"][0]["value"]))
        ack()


def place_of(shortcut: Json) -> Place:
    """Return the place of the message that a shortcut was used on."""
    message = shortcut["message"]
    return Place(shortcut["channel"]["id"], message["ts"], message.get("thread_ts") or message["ts"])


def save_link_request(bot: Bot, body: Json) -> None:
    """Save `/grade <link>` as a job."""
    save_request(bot, Asker.of(body), body, JOB, {"place": asdict(parse_link(body["text"]))})


def run(bot: Bot, job: Job) -> None:
    """Grade the requested reply, unless an earlier attempt at this job did, and deliver its card."""
    asker = Asker(**job.payload["asker"])
    place = Place(**job.payload["place"])
    agent = None
    if "owed" not in job.payload:
        try:
            agent = _grade(bot, job, asker, place)
        except NoQuestionError as error:
            bot.tell(asker, question_offer(error, place))
            return
    if removed_messages.is_deleted(bot.store, place.channel, place.ts):
        raise ThreadDeletedError
    deliver_owed(bot, job, asker, agent)


def _grade(bot: Bot, job: Job, asker: Asker, place: Place) -> str | None:
    """Find the reply, grade it, and note that its card is owed. Returns the reply's agent."""
    from_form = Additions(**job.payload["extras"]) if "extras" in job.payload else None
    # If no thread can be read just now, free this worker before spending any other call.
    if _THREAD_READS in bot.api.pacer.closed_lanes():
        raise MustWait(_THREAD_READS)

    # Find the reply, and check that this person may have it graded.
    requester = _require_reader(bot, asker, place)
    channel, notes = _channel_and_notes(bot, place.channel)
    picked = _fetch_picked(bot, channel, place)
    found = _find_reply(picked)
    settings = channels.settings_of(bot.store, place.channel)
    if settings.agents_only and not (_is_agent(asker.user, settings, found) or requester.is_reviewer):
        raise NotAllowedError("In this channel, only its agents and reviewers can ask for a grade.")

    # Grade it. What was added to the grade that counts is kept, unless this request replaces it.
    with bot.reply_locks.holding(found.reply.key):
        logged = adopt_earlier_grade(bot, found)
        earlier = earlier_additions(bot, logged if logged and logged.counts else None)
        additions = replace(from_form or earlier, answers=job.payload.get("answers") or earlier.answers)
        if additions.answers:
            found = _find_reply(picked, chosen_questions={found.exchange.reply[0].id: additions.answers})
        if logged and logged.review.blocks_regrading and not logged.is_outgrown_by(found.reply):
            bot.tell(asker, _ALREADY_REVIEWED)
        else:
            if not additions.question:
                _require_question(found, picked)
            logged = grade_found(bot, found, job, additions, notes)

    # Record what follows from the grade.
    follow_up_tracking.after_grade(bot, logged.reply_id, found.conversation)
    follow_up_tracking.note_conversation(bot, settings, found.conversation)
    # A card that misses its thread is taken down anyway, so this check is skipped when a link cost extra reads.
    if picked.thread_ts != place.ts and place.thread_ts and place.channel == asker.channel:
        _forget_if_deleted(bot, place)
    cards_seen = [message["ts"] for message in picked.thread if bot.me.wrote(message)]
    by_app = channel.started_by_app(picked.thread_ts, picked.thread)
    note_owed(bot, job, OwedCard(logged.reply_id, by_app, cards_seen, None if logged.is_current else logged.id))
    return found.reply.agent


def _require_reader(bot: Bot, asker: Asker, place: Place) -> Person:
    """Return the requester. Raises NotAllowedError unless they are a colleague who can read the reply's channel."""
    bot.directory.refresh()
    person = bot.directory.require_colleague(asker.user)
    if not Viewer(bot, asker.user, asker.channel).may_see(Shown.QUOTATION, place.channel):
        raise NotAllowedError(
            "You or I cannot read that channel; if you are in it, type `/invite @Reply Grader` there and try again."
        )
    return person


def _channel_and_notes(bot: Bot, channel_id: str) -> tuple[Channel, list[str]]:
    """Return the channel with its listed agents, and a note for the card if their user group cannot be read."""
    agents = channels.settings_of(bot.store, channel_id).agents
    try:
        return channel_with(bot, channel_id, listed_agents(bot, agents)), []
    except SlackRefusedError as error:
        # Picking a message says who its agent is, so grading can go on without the group.
        people = listed_agents(bot, [agent for agent in agents if not is_group(agent)])
        note = f"The agents' user group could not be read. {cause_of(error)} Ask whoever runs the bot."
        return channel_with(bot, channel_id, people), [note]


def _fetch_picked(bot: Bot, channel: Channel, place: Place) -> _PickedMessage:
    """Fetch the picked message's thread and, if the message is not inside a thread, the channel around it."""
    with with_urgency(Urgency.YIELDING):
        thread_ts, thread = fetch_thread(bot.api, place)
    if thread_ts != place.ts:
        readings = channel.readings_of(place.ts, thread, thread_ts)
    else:
        stretch = fetch_stretch(bot.api, place.channel, float(place.ts), float(place.ts))
        readings = channel.readings_of(place.ts, stretch, None)
    return _PickedMessage(place.ts, channel, thread_ts, thread, list(readings))


def _find_reply(picked: _PickedMessage, chosen_questions: dict[str, str] | None = None) -> FoundReply:
    """Return the reply that holds the picked message, from the first reading in which it may have a question.

    `chosen_questions` maps a reply's id to the id of the message that the requester said it responds to.
    """
    if not picked.readings:
        raise InputError("That message is deleted, or is not a reply that can be graded; pick an agent's reply.")
    replies = []
    for conversation in picked.readings:
        for exchange in exchanges(conversation, chosen_questions):
            if any(message.id == picked.ts for message in exchange.reply):
                replies.append(FoundReply(picked.channel, conversation, exchange))

    # The last resort is the message by itself.
    likeliest = picked.readings[0]
    index = [message.id for message in likeliest.messages].index(picked.ts)
    alone = Exchange([likeliest.messages[index]], earlier=likeliest.messages[:index] if likeliest.is_thread else ())
    replies.append(FoundReply(picked.channel, likeliest, alone))
    return next((found for found in replies if found.exchange.question or found.exchange.candidates), replies[0])


def _is_agent(user: str, settings: ChannelSettings, found: FoundReply) -> bool:
    """Say whether this is one of the channel's listed agents or, if none are listed, the reply's own agent."""
    if settings.agents and found.channel.agents is not None:
        return user in found.channel.agents
    return user == found.reply.agent


def adopt_earlier_grade(bot: Bot, found: FoundReply) -> LoggedGrade | None:
    """Return the reply's current grade, taking over the grade of a reply that overlaps it if need be."""
    reply, exchange = found.reply, found.exchange
    # An aside, or a customer's message, was never part of another reply, so it takes over no grade.
    if exchange.is_aside or found.conversation.role_of(exchange.reply[0].author) != "agent":
        return grades.current(bot.store, reply.key)
    return grades.adopt_overlapping(bot.store, reply)


def _require_question(found: FoundReply, picked: _PickedMessage) -> None:
    """Raise NoQuestionError if there is no question. The requester slipped, so no reply is counted as not graded."""
    conversation, exchange = found.conversation, found.exchange
    if not has_start(picked.thread_ts, picked.thread):
        raise NoQuestionError("This thread's first message is deleted, so there is no question.")
    if not (exchange.question or exchange.candidates):
        is_customer = conversation.role_of(exchange.reply[0].author) == "customer" and len(conversation.messages) > 1
        raise NoQuestionError(_NOT_AN_AGENT if is_customer else "I found no customer's question before that message.")


def _forget_if_deleted(bot: Bot, place: Place) -> None:
    """Catch a deletion whose event has not come yet. This costs a read, so it is done only while reads are spare."""
    if bot.api.pacer.is_spare(_THREAD_READS) and jobs.requests_owed(bot.store) <= _FEW_REQUESTS:
        with with_urgency(Urgency.YIELDING), suppress(MustWait, SlackUnavailableError):
            if not fetch_message(bot.api, place):
                forget(bot, place.channel, place.ts)


def note_owed(bot: Bot, job: Job, owed: OwedCard) -> None:
    """Save in the job that only the card is left to do, so that a retry neither reads nor judges again."""
    jobs.note_progress(bot.store, job, owed=asdict(owed))


def deliver_owed(bot: Bot, job: Job, asker: Asker, agent: str | None = None) -> None:
    """Deliver the card that a job owes. Pass the reply's `agent` if known, since team-only mode does not store it."""
    owed = OwedCard(**job.payload["owed"])
    logged = grades.current_of(bot.store, owed.reply_id)
    if not logged:
        raise RemovedError
    with bot.reply_locks.holding(logged.reply.key), with_urgency(Urgency.YIELDING):
        removed_messages.require_linked(bot.store, owed.reply_id)
        # The grade may have changed during the wait for the lock.
        logged = grades.load(bot.store, owed.beside or 0) or grades.current_of(bot.store, owed.reply_id) or logged
        card = deliver(bot, logged, job, owed, agent)
    _point_to_earlier_card(bot, asker, job, card)


def _point_to_earlier_card(bot: Bot, asker: Asker, job: Job, card: Delivery) -> None:
    """Link the requester to a card that was there already, since only a new card notifies them."""
    was_there = card.job_id != job.id or card.started_at < job.created_at
    if card.channel and card.ts and was_there:
        url = permalink(bot.me.url, Place(card.channel, card.ts, card.thread_ts))
        news = "Graded again, because something changed" if card.job_id == job.id else "Already graded"
        bot.tell(asker, Card(f"{news}: {link(url, 'see the card')}."))
