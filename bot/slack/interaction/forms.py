"""Opening a form, and reading it back."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace

from slack_bolt import Ack

from bot.core import Json
from bot.core.errors import GraderError, InputError
from bot.core.logged_grade import LoggedGrade
from bot.core.rubric import Rubric
from bot.jobs.job import MustWait
from bot.rubrics import rubric_names
from bot.slack.blocks import notice, section
from bot.slack.bot import Asker, Bot
from bot.slack.client.directory import NotAllowedError, Person
from bot.slack.client.pacing import Urgency, with_urgency
from bot.slack.interaction.error_messages import explain
from bot.slack.interaction.inputs import DEFAULT_RUBRIC, UNASSESSED, modal, score_field
from bot.slack.interaction.listeners import Interaction, Listener
from bot.store import grades, privacy

FORM_HOURS = 12
SUBMIT_PATIENCE = 0.8
_TITLE = "Reply Grader"
_EXPIRED = "This form has expired, and nothing was changed; copy what you typed and open it again."


class FieldError(InputError):
    """A fault that belongs under one input."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.field = name


@dataclass(frozen=True)
class Form:
    """A submitted form. `subject` is what the form was opened about."""

    asker: Asker
    subject: Json
    body: Json
    opened_at: float

    @contextmanager
    def saving(self, bot: Bot) -> Iterator[None]:
        """Open the transaction that saves what was typed, waiting no longer than the acknowledgement allows."""
        with bot.store.transaction(SUBMIT_PATIENCE):
            if privacy.is_erased(bot.store, self.asker.user, self.opened_at):
                raise InputError(_EXPIRED)
            yield

    def _state(self, name: str) -> Json:
        return next(iter(self.body["view"]["state"]["values"].get(name, {}).values()), {})

    def text(self, name: str, *, required: bool = False) -> str:
        """Return what was typed in an input, or the value of the option chosen."""
        state = self._state(name)
        value = str(state.get("value") or (state.get("selected_option") or {}).get("value") or "").strip()
        if required and not value:
            raise FieldError(name, "This is needed.")
        return value

    def choices(self, name: str) -> list[str]:
        state = self._state(name)
        picked = state.get("selected_users") or state.get("selected_conversations")
        return picked or [option["value"] for option in state.get("selected_options") or []]

    def files(self, name: str) -> list[Json]:
        return self._state(name).get("files") or []

    def number(self, name: str, most: float) -> float | None:
        """Return a number from 0 to `most`, or None if the input is empty. A decimal comma is accepted."""
        text = unicodedata.normalize("NFKC", self.text(name)).removesuffix("%").strip().replace(",", ".")
        if text and not (re.fullmatch(r"[0-9]{1,4}(?:\.[0-9]{1,6})?", text) and float(text) <= most):
            raise FieldError(name, f"Give a number from 0 to {most:g}.")
        return float(text) if text else None

    def scores(self, rubric: Rubric, *, may_be_empty: bool = False) -> dict[str, float | None]:
        scores: dict[str, float | None] = {}
        for name, criterion in rubric.criteria.items():
            field_name = score_field(name)
            score = None if self.text(field_name) == UNASSESSED else self.number(field_name, 10)
            scores[name] = score
            if score is not None and not criterion.allows(score):
                raise FieldError(field_name, "Choose Yes or No.")
        if not may_be_empty and all(score is None for score in scores.values()):
            raise FieldError(score_field(next(iter(scores))), "Give at least one score, from 0 to 10.")
        return scores

    def grade(self, bot: Bot) -> LoggedGrade:
        """Load the grade that the form was opened about."""
        grade_id = bot.store.id_behind("grades", self.subject["grade_id"])
        if grade_id and (logged := grades.load(bot.store, grade_id)):
            return logged
        raise InputError("That grade is no longer in the database.")

    def rubric(self, bot: Bot) -> str:
        """Return the chosen rubric's name, or "" for the default. Only a listed name is accepted, never a path."""
        name = self.text("rubric")
        if name not in ("", DEFAULT_RUBRIC, *rubric_names(bot.store)):
            raise FieldError("rubric", "That rubric no longer exists; choose another.")
        return "" if name == DEFAULT_RUBRIC else name


@dataclass(frozen=True)
class FormToOpen:
    """A form to show. `subject` comes back with its submission, and `afterwards` gets the view that Slack opened."""

    view: Json
    subject: Json = field(default_factory=dict)
    afterwards: Callable[[Json], object] | None = None


def with_subject(bot: Bot, asker: Asker, view: Json, subject: Json) -> Json:
    """Add the metadata that comes back with a view's submission: who opened it, about what, and when."""
    return view | {"private_metadata": json.dumps({"asker": asdict(asker), "subject": subject, "at": bot.clock()})}


def opens_form(opener: Callable[[Bot, Asker, Json], FormToOpen], waiting: str = "One moment…") -> Interaction:
    """Make an interaction that opens the form that `opener` builds, for colleagues only.

    The trigger lasts three seconds, so no other call to Slack comes before the opening. If `opener` needs Slack, a
    placeholder that says `waiting` opens first.
    """

    def interaction(bot: Bot, asker: Asker, body: Json) -> None:
        def build() -> FormToOpen:
            bot.directory.require_colleague(asker.user)
            opening = opener(bot, asker, body)
            return replace(opening, view=with_subject(bot, asker, opening.view, opening.subject))

        cached_person = bot.directory.last_known(asker.user)
        opening = None
        try:
            with with_urgency(Urgency.OFFLINE), suppress(MustWait):
                opening = build()
        except NotAllowedError:
            # Refresh the account in case it changed without an event, so that a second try works.
            with suppress(GraderError):
                bot.directory.person(asker.user)
            raise
        method = "views.push" if (body.get("view") or {}).get("type") == "modal" else "views.open"
        view = opening.view if opening else modal(_TITLE, [section(waiting)])
        opened = bot.api.write(method, trigger_id=body["trigger_id"], view=view)["view"]
        if opening is None or _has_changed(bot, cached_person):
            try:
                opening = build()
            except Exception as error:
                opening = FormToOpen(modal(_TITLE, [section(notice(explain(error)).text)]))
            opened = bot.api.write("views.update", view_id=opened["id"], view=opening.view).get("view") or opened
        if opening.afterwards:
            opening.afterwards(opened)

    return interaction


def _has_changed(bot: Bot, cached_person: Person | None) -> bool:
    try:
        return cached_person is None or bot.directory.person(cached_person.id) != cached_person
    except GraderError:
        return False


def _read_submission(bot: Bot, body: Json) -> Form:
    try:
        opened = json.loads(body["view"]["private_metadata"])
        form = Form(Asker(**opened["asker"]), opened["subject"], body, float(opened["at"]))
    except (ValueError, KeyError, TypeError):
        raise InputError(_EXPIRED) from None
    if bot.clock() - form.opened_at > FORM_HOURS * 3600:
        raise InputError(_EXPIRED)
    if form.asker.user != body["user"]["id"]:
        raise NotAllowedError("This form was opened for someone else.")
    return form


def on_submit(bot: Bot, handle: Callable[[Bot, Form], Json | None], *, for_reviewers: bool = False) -> Listener:
    """Make a listener that passes a submitted form to `handle`, which may return a view to show next.

    An error keeps the form open, so nothing typed is lost.
    Slack is not called: the person was checked when the form opened, and any change since has come as an event.
    """

    def listener(ack: Ack, body: Json) -> None:
        try:
            form = _read_submission(bot, body)
            if person := bot.directory.last_known(form.asker.user):
                person.require(reviewer=for_reviewers)
            with with_urgency(Urgency.OFFLINE):
                next_view = handle(bot, form)
        except Exception as error:
            inputs = [block["block_id"] for block in body["view"].get("blocks", []) if block["type"] == "input"]
            last_input = inputs[-1] if inputs else "form"
            name = error.field if isinstance(error, FieldError) else last_input
            ack(response_action="errors", errors={name: explain(error)})
        else:
            ack({"response_action": "update", "view": next_view} if next_view else "")

    return listener
