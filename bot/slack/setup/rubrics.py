"""`/grade rubrics`: a reviewer copies a rubric, edits it, tries it and saves it."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError, JudgeError, RubricError
from bot.core.grade import Grade
from bot.core.rubric import Criterion, Rubric
from bot.core.task import Task
from bot.judges.selection import unscorable_warning
from bot.rubrics import as_yaml, describe_fault, is_in_a_file, rubric_names, rubric_of_edition
from bot.slack.blocks import Shown
from bot.slack.bot import Asker, Bot
from bot.slack.interaction.error_messages import explain
from bot.slack.interaction.forms import FieldError, Form, FormToOpen, on_submit, opens_form
from bot.slack.interaction.listeners import after_ack, clicked_id, in_background
from bot.slack.interaction.visibility import Viewer
from bot.slack.setup import rubric_cards as cards
from bot.store import grades, rubrics, score_sums
from bot.store.rubrics import Edition
from bot.store.scope import Scope

REPLIES_TRIED = 5
_REPLIES_LOOKED_AT = 200
Model = TypeVar("Model", bound=BaseModel)


def show(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    wanted = " ".join(body["text"].casefold().split()[1:])
    matching = {}
    for name in rubric_names(bot.store):
        if wanted in name.casefold():
            with suppress(RubricError):  # `grader rubric list` says what is wrong with a file.
                matching[name] = bot.rubric(name)
    editions = {name: edition.handle for name, edition in rubrics.latest(bot.store).items() if not is_in_a_file(name)}
    bot.tell(asker, cards.listing(matching, editions, bot.settings.rubric))


def _clicked_edition(bot: Bot, asker: Asker, body: Json) -> Edition:
    bot.directory.require_reviewer(asker.user)
    edition_id = clicked_id(bot, body, "rubric_editions")
    edition = rubrics.load(bot.store, edition_id) if edition_id else None
    if edition:
        return edition
    raise InputError("That draft has expired; start again from `/grade rubrics`.")


def _editing_form(rubric: Rubric, name: str, replaces: int | None) -> FormToOpen:
    if len(rubric.criteria) > cards.MOST_CRITERIA:
        raise InputError(f"A form holds {cards.MOST_CRITERIA} criteria, and this rubric has more; edit it as a file.")
    return FormToOpen(cards.form(rubric, name), {"name": name, "replaces": replaces, "criteria": len(rubric.criteria)})


def _copy(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    bot.directory.require_reviewer(asker.user)
    name = body["actions"][0].get("value")
    if name not in rubric_names(bot.store):
        raise InputError("That rubric no longer exists; `/grade rubrics` lists those that do.")
    return _editing_form(bot.rubric(name), f"{name[:35]} copy", None)


def _edit(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    edition = _clicked_edition(bot, asker, body)
    if edition.is_saved:
        edition = rubrics.latest(bot.store)[edition.name]
    return _editing_form(rubric_of_edition(edition), edition.name, edition.id if edition.is_saved else edition.replaces)


def _validate(model: type[Model], fields: Json, suffix: str = "") -> Model:
    """Build a model from a form's fields. A fault is raised as a FieldError for the input that it came from."""
    try:
        return model.model_validate({key: value for key, value in fields.items() if value not in (None, "")})
    except ValidationError as error:
        fault = error.errors()[0]
        message = f"This {describe_fault(fault['type'], fault['msg'], list(fault['loc']))}."
        raise FieldError(f"{fault['loc'][0]}{suffix}", message) from None


def _read_criterion(form: Form, index: int) -> Criterion:
    fields: Json = {key: form.text(f"{key}:{index}") for key in ("description", *cards.ANCHORS)}
    fields |= {"weight": form.number(f"weight:{index}", 1000), "critical_at": form.number(f"critical_at:{index}", 10)}
    fields |= {kind: kind in form.choices(f"kinds:{index}") for kind in cards.KINDS}
    return _validate(Criterion, fields, f":{index}")


def _read_rubric(form: Form) -> Rubric:
    criteria: dict[str, Criterion] = {}
    for index in range(cards.MOST_CRITERIA):
        field = f"name:{index}"
        name = form.text(field)
        if not name:
            if index >= form.subject["criteria"] and form.text(f"description:{index}"):
                raise FieldError(field, "Give the new criterion a name.")
            continue
        if name.casefold() in map(str.casefold, criteria):
            raise FieldError(field, "Another criterion has this name.")
        criteria[name] = _read_criterion(form, index)
        # A criterion's name follows the rules of a rubric's.
        _validate(Rubric, {"name": name, "criteria": {"any": criteria[name]}}, f":{index}")
    if not criteria:
        raise FieldError("name:0", "A rubric needs at least one criterion.")
    texts = {key: form.text(key) for key in ("name", "description")}
    return _validate(Rubric, texts | {"critical_cap": form.number("critical_cap", 10), "criteria": criteria})


def _submit(bot: Bot, form: Form) -> None:
    rubric = _read_rubric(form)
    replaces = form.subject["replaces"] if rubric.name == form.subject["name"] else None
    is_taken = rubric.name.casefold() in map(str.casefold, rubric_names(bot.store))
    if is_in_a_file(rubric.name) or (is_taken and replaces is None):
        raise FieldError("name", "There is a rubric of this name already; choose another.")
    with form.saving(bot):
        draft = rubrics.add_draft(bot.store, rubric.name, as_yaml(rubric), replaces, bot.clock())
    card = cards.draft(draft.handle, rubric, unscorable_warning(bot.settings, rubric))
    in_background(bot, form.asker, lambda: bot.tell(form.asker, card))


def _trial_grade(bot: Bot, task: Task) -> Grade | str:
    """Grade a stored case by a draft rubric without recording it, or return the reason why that failed."""
    try:
        return bot.grader.unrecorded().assess([task])[0].grade
    except JudgeError as error:
        return explain(error)


def _try(bot: Bot, asker: Asker, body: Json) -> None:
    """Try a draft rubric on a few recent replies that the reviewer can read, and show the results."""
    draft = _clicked_edition(bot, asker, body)
    rubric = rubric_of_edition(draft)
    may_see = partial(Viewer(bot, asker.user).may_see, Shown.SCORE)
    recent_ids = score_sums.latest(bot.store, Scope(since=0), _REPLIES_LOOKED_AT)
    recent = (grades.load(bot.store, grade_id) for grade_id in recent_ids)
    readable = (logged for logged in recent if logged and logged.has_text and may_see(logged.reply.source))
    results = []
    for logged in islice(readable, REPLIES_TRIED):
        if brief := grades.brief_of(bot.store, logged.id):
            results.append((logged.id, _trial_grade(bot, replace(Task.again(logged, brief), rubric=rubric))))
    # Load each grade again, since a message may have been deleted while the judge worked.
    trials = [(reloaded, result) for grade_id, result in results if (reloaded := grades.load(bot.store, grade_id))]
    if not trials:
        raise InputError("There is no recent graded reply that you can read, so there is nothing to try it on.")
    bot.tell(asker, cards.draft(draft.handle, rubric, unscorable_warning(bot.settings, rubric), trials))


def _save(bot: Bot, asker: Asker, body: Json) -> None:
    draft = _clicked_edition(bot, asker, body)
    rubric = rubric_of_edition(draft)
    if draft.is_saved:
        raise InputError("That version is saved already.")
    with bot.store.transaction():
        rubrics.save(bot.store, draft, bot.clock())
        bot.audit(asker.user, "saved rubric", rubric=rubric.name, version=rubric.version)
    use = "Channels that use it have this version from now on" if draft.replaces else "Choose it in `/grade settings`"
    saved = f"Saved {rubric.name}, version {rubric.version}. {use}. Earlier grades keep their own version."
    bot.tell(asker, " ".join(filter(None, [saved, unscorable_warning(bot.settings, rubric)])))


def register(app: App, bot: Bot) -> None:
    app.action(cards.COPY)(after_ack(bot, opens_form(_copy)))
    app.action(cards.EDIT)(after_ack(bot, opens_form(_edit)))
    app.action(cards.TRY)(after_ack(bot, _try))
    app.action(cards.SAVE)(after_ack(bot, _save))
    app.view(cards.FORM)(on_submit(bot, _submit, for_reviewers=True))
