"""Grading through a form: a message with added context, pasted text, or a draft for `/grade check`."""

import json
import threading
from functools import partial

from slack_bolt import App

from bot.core import Json
from bot.core.case import parse_case
from bot.core.errors import JudgeError
from bot.core.identifiers import fingerprint
from bot.core.logged_grade import Reply
from bot.core.ref import Ref, Trace
from bot.core.task import Additions, Task
from bot.rubrics import rubric_names
from bot.slack.blocks import Card, notice, quoted, section
from bot.slack.bot import Asker, Bot
from bot.slack.grades import request_cards as cards
from bot.slack.grades.delivery import CardJob, OwedCard, deliver_owed
from bot.slack.grades.requests import GradeReply, ref_in, request_grade
from bot.slack.interaction.error_messages import explain
from bot.slack.interaction.forms import Form, FormToOpen, on_submit, opens_form
from bot.slack.interaction.listeners import RESTARTING, after_ack, in_background, require_room, save_request
from bot.slack.interaction.visibility import Viewer
from bot.sources.slack.raw import ref_of
from bot.sources.slack.text import MessageReader

SHORTCUT = "grade_with_context"


class GradePasted(CardJob):
    kind = "grade pasted"
    additions: Additions
    reply: str


def _additions(bot: Bot, form: Form, *, needs_question: bool) -> Additions:
    question = form.text("question", required=needs_question)
    return Additions(question, form.text("context"), form.text("expected_answer"), form.rubric(bot))


def _form_for(bot: Bot, ref: Ref, preview: str, *, needs_question: bool) -> FormToOpen:
    view = cards.context_form(rubric_names(bot.store), preview, needs_question=needs_question)
    return FormToOpen(view, {"ref": ref, "needs_question": needs_question})


def _open_from_shortcut(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    ref = ref_of(body["channel"]["id"], body["message"])
    return _form_for(bot, ref, MessageReader().message(body["message"]), needs_question=False)


def _open_from_offer(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    return _form_for(bot, ref_in(json.loads(body["actions"][0]["value"])), "", needs_question=True)


def _submit_message(bot: Bot, form: Form) -> None:
    additions = _additions(bot, form, needs_question=form.subject["needs_question"])
    request_grade(bot, form.body, GradeReply(asker=form.asker, ref=ref_in(form.subject), additions=additions))


def open_paste_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    return FormToOpen(cards.paste_form(rubric_names(bot.store)))


def open_check_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    draft = MessageReader().mrkdwn("".join(body["text"].split(maxsplit=1)[1:]))
    return FormToOpen(cards.check_form(rubric_names(bot.store), draft))


def _pasted(bot: Bot, form: Form) -> GradePasted:
    additions = _additions(bot, form, needs_question=True)
    return GradePasted(asker=form.asker, additions=additions, reply=form.text("reply", required=True))


def _task_of(bot: Bot, pasted: GradePasted) -> Task:
    """Build the task for pasted text, with the settings of the channel where the command was typed."""
    user = bot.directory.require_colleague(pasted.asker.user).id
    case = parse_case({"customer_query": pasted.additions.question, "reply": pasted.reply})
    ref = Ref("", "", f"pasted:{fingerprint(user, case.customer_query, case.reply)}")
    return Task(
        case,
        # It has no known author, so it counts as the requester's.
        reply=Reply(ref, team=bot.me.team, traces=(Trace(ref, pasted.created_at, user),)),
        channel=pasted.asker.channel or "",
        origin="pasted",
        requester=user,
        asked_at=pasted.created_at,
        additions=pasted.additions,
        may_learn_from=Viewer(bot, user).may_teach,
    )


def _grade_pasted(bot: Bot, job: GradePasted) -> None:
    """Grade pasted text, unless an earlier attempt did, and send the card by DM."""
    if not job.owed:
        task = _task_of(bot, job)
        with bot.reply_locks.holding(task.reply.ref):
            job.owed = OwedCard(bot.grader.grade(task).reply_id)
        bot.jobs.save(job)
    deliver_owed(bot, job)


class _Checks:
    """The checks under way. They count as waiting requests, and leave most of the model's calls to the workers."""

    def __init__(self, bot: Bot) -> None:
        self._turns = threading.Semaphore(max(1, bot.settings.workers // 4))
        self._askers: list[str] = []
        self._admitting = threading.Lock()

    def submit(self, bot: Bot, form: Form) -> None:
        draft = _pasted(bot, form)
        with self._admitting:
            require_room(bot, form.asker.user, self._askers.count(form.asker.user))
            self._askers.append(form.asker.user)
        unchecked = _with_draft(RESTARTING, draft)
        in_background(bot, form.asker, lambda: self._check(bot, draft), if_stopped=unchecked)

    def _check(self, bot: Bot, draft: GradePasted) -> None:
        try:
            with self._turns:
                [(task, rubric, grade, _)] = bot.grader.unrecorded().assess([_task_of(bot, draft)])
            answer = cards.checked_draft(task.require_case(), grade, rubric)
        except JudgeError as error:
            answer = _with_draft(explain(error), draft)
        finally:
            self._askers.remove(draft.asker.user)
        bot.tell(draft.asker, answer)


def _with_draft(problem: str, draft: GradePasted) -> Card:
    """Give the draft back with the bad news, since its form has closed and nothing kept it."""
    said = notice(problem).text
    return Card(said, [section(said), section("*Your draft*", quoted(draft.reply, 2900))])


def register(app: App, bot: Bot) -> None:
    app.shortcut(SHORTCUT)(after_ack(bot, opens_form(_open_from_shortcut)))
    app.action(cards.OFFER_FORM)(after_ack(bot, opens_form(_open_from_offer)))
    app.view(cards.CONTEXT_FORM)(on_submit(bot, _submit_message))
    app.view(cards.PASTE_FORM)(on_submit(bot, lambda bot, form: save_request(bot, form.body, _pasted(bot, form))))
    app.view(cards.CHECK_FORM)(on_submit(bot, _Checks(bot).submit))
    bot.jobs.handle(GradePasted, partial(_grade_pasted, bot))
