"""The main job: the "Grade reply" shortcut and `/grade <link>`."""

import json
from dataclasses import asdict, replace

from slack_bolt import Ack, App

from bot.core.case import Case
from bot.core.errors import InputError, NotGradedError
from bot.core.records import LoggedGrade
from bot.core.rubric import Rubric
from bot.slack.audience import Diversion
from bot.slack.cards.blocks import Card, actions, button, link, section
from bot.slack.courier import THREAD_DELETED
from bot.slack.delivery import deliver
from bot.slack.extras import Extras, earlier_extras, with_extras
from bot.slack.listening import accept
from bot.slack.people import NotAllowedError
from bot.slack.reading import fetch_message, fetch_thread
from bot.slack.services import Asker, Bot
from bot.store import channels, grades, privacy
from bot.store.deliveries import Delivery
from bot.store.grades import Entry
from bot.store.jobs import Job
from bot.threads.links import Place, parse_link, permalink
from bot.threads.messages import Message
from bot.threads.text import Json
from bot.threads.thread import NoQuestionError, Thread

JOB = "grade"
SHORTCUT = "grade_reply"
OFFER_FORM = "offer_form"


def place_of(shortcut: Json) -> Place:
    message = shortcut["message"]
    return Place(shortcut["channel"]["id"], message["ts"], message.get("thread_ts") or message["ts"])


def register(app: App, bot: Bot) -> None:
    @app.shortcut(SHORTCUT)
    def grade_reply(ack: Ack, body: Json) -> None:
        accept(bot, Asker.of(body), body, JOB, {"place": asdict(place_of(body))})
        ack()


def accept_link(bot: Bot, body: Json) -> None:
    accept(bot, Asker.of(body), body, JOB, {"place": asdict(parse_link(body["text"]))})


def run(bot: Bot, job: Job) -> None:
    asker, place = Asker(**job.payload["asker"]), Place(**job.payload["place"])
    try:
        card = _grade_and_deliver(bot, job, asker, place)
    except NoQuestionError as error:
        offer = f"{error} To grade it anyway, give the question in *Grade with context…*"
        form = button("Grade with context…", OFFER_FORM, json.dumps(asdict(place)))
        bot.tell(asker, Card(offer, [section(offer), actions(form)]))
    else:
        point_to_earlier_card(bot, asker, job, card)


def _grade_and_deliver(bot: Bot, job: Job, asker: Asker, place: Place) -> Delivery:
    extras = Extras(**job.payload["extras"]) if "extras" in job.payload else None
    bot.directory.refresh()
    person = bot.directory.require_colleague(asker.user)
    if place.channel != asker.channel and not bot.audience.can_read(person, place.channel):
        raise NotAllowedError(
            "You or I cannot read that channel; if you are in it, type `/invite @Reply Grader` there and try again."
        )
    thread_ts, raw = fetch_thread(bot.api, place)
    thread = Thread(place.channel, thread_ts, raw, bot.me)
    reply = thread.reply_at(place.ts, question_given=bool(extras and extras.question))
    entry = Entry(thread.record(reply), "requested", asker.user)
    with bot.reply_locks.holding(entry.reply.key):
        logged = grades.current_in_thread(bot.store, entry.reply)
        if logged and logged.review.binds:
            bot.tell(
                asker, "That grade is disputed or a reviewer has decided it, so the judge does not grade it again."
            )
        else:
            logged = grade_in_thread(bot, thread, reply, entry, extras)
        # A card that misses its thread is taken down anyway; this look is spared when a link cost extra reads.
        if place.thread_ts and place.channel == asker.channel and not fetch_message(bot.api, place):
            privacy.forget_message(bot.store, place.channel, place.ts)
            raise InputError(THREAD_DELETED)
        seen = {message["ts"] for message in raw}
        return deliver(bot, logged, asker.user, job.id, _preference(bot, thread), seen, entry.reply.agent)


def _preference(bot: Bot, thread: Thread) -> Diversion | None:
    delivery = channels.settings_of(bot.store, thread.channel).delivery
    if delivery == "private":
        return Diversion.CHOSEN
    return Diversion.APP_THREAD if delivery == "auto" and thread.started_by_app else None


def grade_in_thread(bot: Bot, thread: Thread, reply: list[Message], entry: Entry, extras: Extras | None) -> LoggedGrade:
    """Without a form, what an earlier form added still applies."""
    extras = extras or earlier_extras(bot, entry.reply.key)
    entry = replace(entry, added=extras.outline())
    try:
        found = thread.case(reply, extras.question)
    except NotGradedError as error:
        bot.pipeline.log_failure(error.cause, entry)
        raise
    case, rubric = with_extras(bot, found.case, channels.settings_of(bot.store, thread.channel), extras)
    return grade_and_log(bot, case, rubric, entry, found.notes)


def grade_and_log(bot: Bot, case: Case, rubric: Rubric, entry: Entry, notes: list[str]) -> LoggedGrade:
    try:
        assessment = bot.pipeline.assess(case, rubric)
    except NotGradedError as error:
        bot.pipeline.log_failure(error.cause, entry)
        raise
    assessment.grade.notes += notes
    bot.pipeline.log(assessment, entry)
    logged = grades.current(bot.store, entry.reply.key)
    assert logged
    return logged


def point_to_earlier_card(bot: Bot, asker: Asker, job: Job, card: Delivery) -> None:
    """A card that is new announces itself; one that was there already, changed or not, does not."""
    if card.channel and card.ts and (card.job_id != job.id or card.started_at < job.created_at):
        url = permalink(bot.me.url, Place(card.channel, card.ts, card.thread_ts))
        news = "Graded again, because something changed" if card.job_id == job.id else "Already graded"
        bot.tell(asker, Card(f"{news}: {link(url, 'see the card')}."))
