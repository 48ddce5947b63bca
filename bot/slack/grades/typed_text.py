"""Grading through a form: a message with added context, or pasted text."""

import json
from dataclasses import asdict

from slack_bolt import App

from bot.core import Json
from bot.core.case import Case, parse_case
from bot.core.identifiers import fingerprint
from bot.core.logged_grade import Reply
from bot.core.rubric import Rubric
from bot.core.task import Additions, Task
from bot.grading.replies import grade_task, with_additions
from bot.rubrics import rubric_names
from bot.slack.bot import Asker, Bot
from bot.slack.grades import request_cards as cards
from bot.slack.grades import requests as grading
from bot.slack.grades.delivery import OwedCard
from bot.slack.interaction.forms import Form, FormToOpen, on_submit, opens_form
from bot.slack.interaction.listeners import after_ack, save_request
from bot.sources.slack.links import Place
from bot.sources.slack.text import MessageReader
from bot.store import channels
from bot.store.jobs import Job

SHORTCUT = "grade_with_context"
PASTED_JOB = "grade pasted"


def _additions(bot: Bot, form: Form, *, needs_question: bool) -> Additions:
    question = form.text("question", required=needs_question)
    return Additions(question, form.text("context"), form.text("expected_answer"), form.rubric(bot))


def _form_for(bot: Bot, place: Place, preview: str, *, needs_question: bool) -> FormToOpen:
    view = cards.context_form(rubric_names(bot.store), preview, needs_question=needs_question)
    return FormToOpen(view, {"place": asdict(place), "needs_question": needs_question})


def _open_from_shortcut(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    place = grading.place_of(body)
    return _form_for(bot, place, MessageReader().message(body["message"]), needs_question=False)


def _open_from_offer(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    return _form_for(bot, Place(**json.loads(body["actions"][0]["value"])), "", needs_question=True)


def _submit_message(bot: Bot, form: Form) -> None:
    additions = _additions(bot, form, needs_question=form.subject["needs_question"])
    save_request(bot, form.asker, form.body, grading.JOB, {"place": form.subject["place"], "extras": asdict(additions)})


def pasted_payload(bot: Bot, form: Form) -> Json:
    """Read a form of pasted text into a payload, which `pasted_case` turns into a case."""
    return {"extras": asdict(_additions(bot, form, needs_question=True)), "reply": form.text("reply", required=True)}


def pasted_case(bot: Bot, asker: Asker, text: Json) -> tuple[Case, Rubric]:
    """Build the case and rubric for pasted text, with the settings of the channel where the command was typed."""
    additions = Additions(**text["extras"])
    case = parse_case({"customer_query": additions.question, "reply": text["reply"]})
    return with_additions(bot, case, channels.settings_of(bot.store, asker.channel or ""), additions)


def open_paste_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    return FormToOpen(cards.paste_form(rubric_names(bot.store)))


def _submit_pasted(bot: Bot, form: Form) -> None:
    save_request(bot, form.asker, form.body, PASTED_JOB, pasted_payload(bot, form))


def run_pasted(bot: Bot, job: Job) -> None:
    """Grade pasted text, unless an earlier attempt did, and send the card by DM."""
    asker = Asker(**job.payload["asker"])
    if "owed" not in job.payload:
        bot.directory.require_colleague(asker.user)
        case, rubric = pasted_case(bot, asker, job.payload)
        key = f"pasted:{fingerprint(asker.user, case.customer_query, case.reply)}"
        with bot.reply_locks.holding(key):
            reply = Reply(key, team=bot.me.team)
            task = Task(case, reply=reply, origin="pasted", requester=asker.user, asked_at=job.created_at)
            logged = grade_task(bot, task, rubric)
        grading.note_owed(bot, job, OwedCard(logged.reply_id))
    grading.deliver_owed(bot, job, asker)


def register(app: App, bot: Bot) -> None:
    app.shortcut(SHORTCUT)(after_ack(bot, opens_form(_open_from_shortcut)))
    app.action(cards.OFFER_FORM)(after_ack(bot, opens_form(_open_from_offer)))
    app.view(cards.CONTEXT_FORM)(on_submit(bot, _submit_message))
    app.view(cards.PASTE_FORM)(on_submit(bot, _submit_pasted))
