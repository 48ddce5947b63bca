"""Opening a form, and reading it back."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import asdict, dataclass

from slack_bolt import Ack

from bot.conversations.slack_text import Json
from bot.core.errors import InputError
from bot.core.records import LoggedGrade
from bot.core.rubric import Rubric
from bot.files.rubrics import available_rubrics
from bot.slack.cards.inputs import choice_input
from bot.slack.cards.review import score_field
from bot.slack.failures import explain
from bot.slack.listening import Listener
from bot.slack.people import NotAllowedError
from bot.slack.services import Asker, Bot
from bot.store import grades

FORM_HOURS = 12
_DEFAULT_RUBRIC = "*"


class FieldError(InputError):
    """A fault that belongs under one input."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class Form:
    """A submission. `subject` is what the form was opened about."""

    asker: Asker
    subject: Json
    body: Json

    def _state(self, name: str) -> Json:
        return next(iter(self.body["view"]["state"]["values"].get(name, {}).values()), {})

    def text(self, name: str, *, required: bool = False) -> str:
        """What was typed, or the value of the option chosen."""
        state = self._state(name)
        value = str(state.get("value") or (state.get("selected_option") or {}).get("value") or "").strip()
        if required and not value:
            raise FieldError(name, "This is needed.")
        return value

    def choices(self, name: str) -> list[str]:
        state = self._state(name)
        return state.get("selected_users") or [option["value"] for option in state.get("selected_options") or []]

    def number(self, name: str, most: float) -> float | None:
        """None if left empty. A decimal comma is fine."""
        text = unicodedata.normalize("NFKC", self.text(name)).removesuffix("%").strip().replace(",", ".")
        if text and not (re.fullmatch(r"[0-9]{1,4}(?:\.[0-9]{1,6})?", text) and float(text) <= most):
            raise FieldError(name, f"Give a number from 0 to {most:g}.")
        return float(text) if text else None

    def scores(self, rubric: Rubric) -> dict[str, float | None]:
        scores = {name: self.number(score_field(name), 10) for name in rubric.criteria}
        if all(score is None for score in scores.values()):
            raise FieldError(score_field(next(iter(scores))), "Give at least one score, from 0 to 10.")
        return scores

    def grade(self, bot: Bot) -> LoggedGrade:
        if logged := grades.load(bot.store, self.subject["grade_id"]):
            return logged
        raise InputError("That grade is no longer in the log.")

    def rubric(self) -> str:
        """A name from the list, never a path. Empty for the default."""
        name = self.text("rubric")
        if name not in ("", _DEFAULT_RUBRIC, *available_rubrics()):
            raise FieldError("rubric", "That rubric no longer exists; choose another.")
        return "" if name == _DEFAULT_RUBRIC else name


def rubric_input(default_label: str, chosen: str | None = None) -> Json:
    choices = {_DEFAULT_RUBRIC: default_label} | {name: name for name in available_rubrics()}
    return choice_input("rubric", "Rubric", choices, chosen or _DEFAULT_RUBRIC)


def with_subject(bot: Bot, asker: Asker, view: Json, subject: Json) -> Json:
    return view | {"private_metadata": json.dumps({"asker": asdict(asker), "subject": subject, "at": bot.clock()})}


def open_form(bot: Bot, asker: Asker, body: Json, view: Json, subject: Json) -> Json:
    """The trigger lasts three seconds, so nothing slow may come before this. Returns the opened view."""
    method = "views.push" if (body.get("view") or {}).get("type") == "modal" else "views.open"
    opened = bot.api.write(method, trigger_id=body["trigger_id"], view=with_subject(bot, asker, view, subject))
    return dict(opened["view"])


def _submitted(bot: Bot, body: Json) -> Form:
    try:
        opened = json.loads(body["view"]["private_metadata"])
        asker, subject, age = Asker(**opened["asker"]), opened["subject"], bot.clock() - opened["at"]
    except (ValueError, KeyError, TypeError):
        age = float("inf")
    if age > FORM_HOURS * 3600:
        raise InputError("This form has expired, and nothing was changed; copy what you typed and open it again.")
    if asker.user != body["user"]["id"]:
        raise NotAllowedError("This form was opened for someone else.")
    return Form(asker, subject, body)


def on_submit(bot: Bot, handle: Callable[[Bot, Form], Json | None]) -> Listener:
    """`handle` may return a view to show next. An error keeps the form open, so nothing typed is lost."""

    def listener(ack: Ack, body: Json) -> None:
        try:
            next_view = handle(bot, _submitted(bot, body))
        except Exception as error:
            inputs = [block["block_id"] for block in body["view"].get("blocks", []) if block["type"] == "input"]
            field = error.field if isinstance(error, FieldError) else inputs[-1] if inputs else "form"
            ack(response_action="errors", errors={field: explain(error)})
        else:
            ack({"response_action": "update", "view": next_view} if next_view else "")

    return listener
