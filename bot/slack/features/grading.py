"""The main job: the "Grade reply" shortcut and `/grade <link>`."""

import json
from contextlib import suppress
from dataclasses import asdict, replace

from slack_bolt import Ack, App

from bot.conversations.cases import NoQuestionError
from bot.conversations.conversation import Conversation
from bot.conversations.pairing import Exchange, exchanges
from bot.conversations.slack_channel import Channel, FoundReply, has_start
from bot.conversations.slack_links import Place, parse_link, permalink
from bot.core import Json
from bot.core.errors import InputError, RemovedError
from bot.core.identifiers import is_group
from bot.core.logged_grade import LoggedGrade
from bot.core.task import Additions
from bot.slack import follow_up_tracking
from bot.slack.agents import channel_with, listed_agents
from bot.slack.api import SlackRefusedError, SlackUnavailableError
from bot.slack.bot import Asker, Bot
from bot.slack.card_delivery import OwedCard, deliver
from bot.slack.cards.blocks import Card, link
from bot.slack.cards.grading import CHOOSE_QUESTION, question_offer
from bot.slack.directory import NotAllowedError
from bot.slack.error_messages import cause_of
from bot.slack.features.workspace_events import forget
from bot.slack.listeners import save_request
from bot.slack.message_fetching import fetch_message, fetch_stretch, fetch_thread
from bot.slack.pacing import MustWait, Urgency, with_urgency
from bot.slack.posting import ThreadDeletedError
from bot.slack.reply_grading import earlier_additions, grade_found
from bot.store import channels, grades, jobs, removed_messages
from bot.store.deliveries import Delivery
from bot.store.jobs import Job

JOB = "grade"
SHORTCUT = "grade_reply"
_THREADS = "conversations.replies"
_FEW_REQUESTS = 3
_NOT_AN_AGENT = (
    "That is the customer's own message; pick an agent's reply. "
    "If its author is an agent, a reviewer can list them in `/grade settings`."
)


def place_of(shortcut: Json) -> Place:
    message = shortcut["message"]
    return Place(shortcut["channel"]["id"], message["ts"], message.get("thread_ts") or message["ts"])


def register(app: App, bot: Bot) -> None:
    @app.shortcut(SHORTCUT)
    def grade_reply(ack: Ack, body: Json) -> None:
        save_request(bot, Asker.of(body), body, JOB, {"place": asdict(place_of(body))})
        ack()

    @app.action(CHOOSE_QUESTION)
    def choose_question(ack: Ack, body: Json) -> None:
        save_request(bot, Asker.of(body), body, JOB, json.loads(body["actions"][0]["value"]))
        ack()


def accept_link(bot: Bot, body: Json) -> None:
    save_request(bot, Asker.of(body), body, JOB, {"place": asdict(parse_link(body["text"]))})


def run(bot: Bot, job: Job) -> None:
    asker, place = Asker(**job.payload["asker"]), Place(**job.payload["place"])
    try:
        agent = None if "owed" in job.payload else _grade(bot, job, asker, place)
    except NoQuestionError as error:
        bot.tell(asker, question_offer(error, place))
        return
    if removed_messages.is_deleted(bot.store, place.channel, place.ts):
        raise ThreadDeletedError
    deliver_owed(bot, job, asker, agent)


def note_owed(bot: Bot, job: Job, owed: OwedCard) -> None:
    """From here on, a wait or a failure costs no further read and no further judging."""
    jobs.note_progress(bot.store, job, owed=asdict(owed))


def deliver_owed(bot: Bot, job: Job, asker: Asker, agent: str | None = None) -> None:
    """`agent` is the reply's author, if the caller knows: in team-only mode the log does not."""
    owed = OwedCard(**job.payload["owed"])
    if not (known := grades.current_of(bot.store, owed.reply_id)):
        raise RemovedError
    with bot.reply_locks.holding(known.reply.key), with_urgency(Urgency.YIELDING):
        removed_messages.require_linked(bot.store, owed.reply_id)
        card = deliver(bot, grades.current_of(bot.store, owed.reply_id) or known, job, owed, agent)
    _point_to_earlier_card(bot, asker, job, card)


def _grade(bot: Bot, job: Job, asker: Asker, place: Place) -> str | None:
    """Notes the card as owed. Returns the agent."""
    additions = Additions(**job.payload["extras"]) if "extras" in job.payload else None
    if _THREADS in bot.api.pacer.closed_lanes():
        raise MustWait(_THREADS)
    bot.directory.refresh()
    person = bot.directory.require_colleague(asker.user)
    if place.channel != asker.channel and not bot.audience.can_read(person, place.channel):
        raise NotAllowedError(
            "You or I cannot read that channel; if you are in it, type `/invite @Reply Grader` there and try again."
        )
    channel, notes = _channel(bot, place.channel)
    with with_urgency(Urgency.YIELDING):
        thread_ts, raw = fetch_thread(bot.api, place)
    is_in_thread = thread_ts != place.ts
    around = raw if is_in_thread else fetch_stretch(bot.api, place.channel, float(place.ts), float(place.ts))
    readings = list(channel.as_clicked(place.ts, around, thread_ts if is_in_thread else None))
    found = _clicked(channel, readings, place.ts)
    settings = channels.settings_of(bot.store, place.channel)
    is_agent = asker.user in (channel.agents if settings.agents and channel.agents is not None else [found.reply.agent])
    if settings.agents_only and not (is_agent or person.is_reviewer):
        raise NotAllowedError("In this channel, only its agents and reviewers can ask for a grade.")
    with bot.reply_locks.holding(found.reply.key):
        logged = earlier_grade(bot, found)
        earlier = earlier_additions(bot, logged)
        additions = replace(additions or earlier, answers=job.payload.get("answers") or earlier.answers)
        if additions.answers:
            found = _clicked(channel, readings, place.ts, {found.exchange.reply[0].id: additions.answers})
        if logged and logged.review.blocks_regrading:
            bot.tell(
                asker, "That grade is disputed or a reviewer has decided it, so the judge does not grade it again."
            )
        else:
            if not additions.question:
                _require_question(found, is_start_deleted=not has_start(thread_ts, raw))
            logged = grade_found(bot, found, job, additions, notes)
    follow_up_tracking.after_grade(bot, logged.reply_id, found.conversation)
    follow_up_tracking.note_conversation(bot, settings, found.conversation)
    # A card that misses its thread is taken down anyway; this look is spared when a link cost extra reads.
    if is_in_thread and place.thread_ts and place.channel == asker.channel:
        _notice_deletion(bot, place)
    cards_seen = [message["ts"] for message in raw if bot.me.wrote(message)]
    note_owed(bot, job, OwedCard(logged.reply_id, channel.started_by_app(thread_ts, raw), cards_seen))
    return found.reply.agent


def _notice_deletion(bot: Bot, place: Place) -> None:
    """For a deletion whose event has not come. It is worth a read only while nobody else needs one."""
    if bot.api.pacer.is_spare(_THREADS) and jobs.requests_owed(bot.store) <= _FEW_REQUESTS:
        with with_urgency(Urgency.YIELDING), suppress(MustWait, SlackUnavailableError):
            if not fetch_message(bot.api, place):
                forget(bot, place.channel, place.ts)


def _channel(bot: Bot, channel_id: str) -> tuple[Channel, list[str]]:
    """A click says who the agent is, so it can do without a user group that Slack will not show."""
    agents = channels.settings_of(bot.store, channel_id).agents
    try:
        return channel_with(bot, channel_id, listed_agents(bot, agents)), []
    except SlackRefusedError as error:
        people = listed_agents(bot, [agent for agent in agents if not is_group(agent)])
        return channel_with(bot, channel_id, people), [
            f"The agents' user group could not be read. {cause_of(error)} Ask whoever runs the bot."
        ]


def _clicked(
    channel: Channel, readings: list[Conversation], ts: str, chosen: dict[str, str] | None = None
) -> FoundReply:
    """The first reading in which the message is a reply to something, or else the message as it stands."""
    if not readings:
        raise InputError("That message is deleted, or is not a reply that can be graded; pick an agent's reply.")
    found = [
        FoundReply(channel, conversation, exchange)
        for conversation in readings
        for exchange in exchanges(conversation, chosen)
        if any(message.id == ts for message in exchange.reply)
    ]
    messages = readings[0].messages
    place = next(place for place, message in enumerate(messages) if message.id == ts)
    alone = Exchange([messages[place]], earlier=messages[:place] if readings[0].is_thread else ())
    found.append(FoundReply(channel, readings[0], alone))
    return next((one for one in found if one.exchange.question or one.exchange.candidates), found[0])


def _require_question(found: FoundReply, *, is_start_deleted: bool) -> None:
    """These are slips of the requester's, so they are not counted as replies that went ungraded."""
    conversation, exchange = found.conversation, found.exchange
    if is_start_deleted:
        raise NoQuestionError("This thread's first message is deleted, so there is no question.")
    if not (exchange.question or exchange.candidates):
        is_customer = conversation.role_of(exchange.reply[0].author) == "customer" and len(conversation.messages) > 1
        raise NoQuestionError(_NOT_AN_AGENT if is_customer else "I found no customer's question before that message.")


def earlier_grade(bot: Bot, found: FoundReply) -> LoggedGrade | None:
    """An aside, or a customer's message, was never part of another reply, so it takes over no other's grade."""
    reply, exchange = found.reply, found.exchange
    if exchange.is_aside or found.conversation.role_of(exchange.reply[0].author) != "agent":
        return grades.current(bot.store, reply.key)
    return grades.adopt_overlapping(bot.store, reply)


def _point_to_earlier_card(bot: Bot, asker: Asker, job: Job, card: Delivery) -> None:
    """A card that is new announces itself; one that was there already, changed or not, does not."""
    if card.channel and card.ts and (card.job_id != job.id or card.started_at < job.created_at):
        url = permalink(bot.me.url, Place(card.channel, card.ts, card.thread_ts))
        news = "Graded again, because something changed" if card.job_id == job.id else "Already graded"
        bot.tell(asker, Card(f"{news}: {link(url, 'see the card')}."))
