"""Draws the forms that ask for a grade, and the private responses to them."""

import json
from collections.abc import Sequence

from bot.conversations.cases import DoubtfulPairingError, NoQuestionError
from bot.core import Json, wording
from bot.core.case import Case
from bot.core.grade import Grade
from bot.core.ref import Ref
from bot.core.rubric import Rubric
from bot.slack.blocks import Card, actions, button, context, quoted, safe, section
from bot.slack.grades.card import question_line, score_blocks
from bot.slack.grades.evidence import suggestion
from bot.slack.interaction.inputs import modal, rubric_input, text_input

# Action ids, then callback ids.
OFFER_FORM = "offer_form"
CHOOSE_QUESTION = "choose_question"
CONTEXT_FORM = "context_form"
PASTE_FORM = "paste_form"
CHECK_FORM = "check_form"

_NOTHING_KEPT = "Only you see this, and the bot keeps none of it."


def _source_inputs(rubric_names: Sequence[str]) -> list[Json]:
    return [
        text_input("context", "Context", optional=True, hint="Policy or facts that the reply should agree with."),
        text_input("expected_answer", "Expected answer", optional=True),
        rubric_input(rubric_names, "This channel's rubric"),
    ]


def _paste_inputs(rubric_names: Sequence[str], reply_label: str, reply: str = "") -> list[Json]:
    texts = [text_input("question", "Customer's question"), text_input("reply", reply_label, reply)]
    return texts + _source_inputs(rubric_names)


def context_form(rubric_names: Sequence[str], preview: str, *, needs_question: bool) -> Json:
    """Draw the form of "Grade with context…". `preview` is the start of the reply, if that is known."""
    blocks = [context(f"Reply: {safe(preview, 300)}")] if preview else []
    hint = None if needs_question else "Leave empty to take it from the conversation."
    blocks.append(text_input("question", "Customer's question", optional=not needs_question, hint=hint))
    blocks += _source_inputs(rubric_names)
    return modal("Grade with context", blocks, callback_id=CONTEXT_FORM, submit="Grade")


def paste_form(rubric_names: Sequence[str]) -> Json:
    """Draw the form that a bare `/grade` opens."""
    intro = context("The card comes to you by DM, and stays out of the digest.")
    blocks = [intro, *_paste_inputs(rubric_names, "Agent's reply")]
    return modal("Grade pasted text", blocks, callback_id=PASTE_FORM, submit="Grade")


def check_form(rubric_names: Sequence[str], draft: str = "") -> Json:
    """Draw the form of `/grade check`."""
    blocks = [context(_NOTHING_KEPT), *_paste_inputs(rubric_names, "Your draft", draft)]
    return modal("Check a draft", blocks, callback_id=CHECK_FORM, submit="Check")


def checked_draft(case: Case, grade: Grade, rubric: Rubric) -> Card:
    """Draw the answer to `/grade check`. The form has closed by then, so the draft comes back with its grade."""
    blocks = [*score_blocks(grade, rubric), *suggestion(grade), section("*Your draft*", quoted(case.reply, 2900))]
    blocks.insert(1, context(question_line(case.customer_query)))
    blocks.append(context(_NOTHING_KEPT, safe(wording.graded_with(grade))))
    return Card(f"Your draft: {wording.headline(grade, rubric)}", blocks)


def question_offer(error: NoQuestionError, ref: Ref) -> Card:
    """Draw the offer to choose or type the question, for a reply whose question is missing or in doubt."""
    form_button = actions(button("Grade with context…", OFFER_FORM, json.dumps({"ref": ref})))
    if not isinstance(error, DoubtfulPairingError):
        offer = f"{safe(str(error))} To grade it anyway, give the question in *Grade with context…*"
        return Card(offer, [section(offer), form_button])
    offer = f"{error} Choose it here, or type it in *Grade with context…*"
    choices = [
        section(
            quoted(message.text or "(a file)", 300),
            accessory=button("This one", CHOOSE_QUESTION, json.dumps({"ref": ref, "answers": message.id})),
        )
        for message in error.candidates
    ]
    return Card(offer, [section(offer), *choices, form_button])
