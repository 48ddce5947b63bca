"""The parts of a form. Each input's name is its block id."""

from collections.abc import Mapping, Sequence

from bot.core import Json
from bot.slack.blocks import plain

_MAX_INPUT_CHARS = 3000
_MOST_OPTIONS = 100
# The value of the option that chooses no rubric by name.
DEFAULT_RUBRIC = "*"
# The value of the option that gives no score.
UNASSESSED = "unassessed"


def score_field(criterion: str) -> str:
    """Return the name of the input that holds a criterion's score."""
    return f"score:{criterion}"


def modal(title: str, blocks: list[Json], *, callback_id: str | None = None, submit: str = "Submit") -> Json:
    """Return a window with these blocks. With a `callback_id`, it is a form that can be submitted."""
    view = {"type": "modal", "title": plain(title, 24), "blocks": blocks}
    return view | {"callback_id": callback_id, "submit": plain(submit, 24)} if callback_id else view


def _input(name: str, label: str, element: Json, *, optional: bool, hint: str | None) -> Json:
    block = {"type": "input", "block_id": name, "label": plain(label, 200), "optional": optional}
    return block | {"element": element | {"action_id": "value"}} | ({"hint": plain(hint, 2000)} if hint else {})


def text_input(
    name: str, label: str, initial: str = "", *, optional: bool = False, hint: str | None = None, lines: bool = True
) -> Json:
    element = {"type": "plain_text_input", "multiline": lines, "max_length": _MAX_INPUT_CHARS}
    prefilled = {"initial_value": initial[:_MAX_INPUT_CHARS]} if initial else {}
    return _input(name, label, element | prefilled, optional=optional, hint=hint)


def choice_input(
    name: str,
    label: str,
    choices: Mapping[str, str],
    initial: str | list[str] | None = None,
    *,
    kind: str = "static_select",
    optional: bool = False,
    hint: str | None = None,
) -> Json:
    """Return an input that offers `choices`, which maps values to labels.

    `kind` is any of Slack's elements that takes `options`. `initial` is a list where several can be chosen.
    """
    options = [{"text": plain(text), "value": value} for value, text in list(choices.items())[:_MOST_OPTIONS]]
    element: Json = {"type": kind, "options": options}
    if isinstance(initial, list) and initial:
        element["initial_options"] = [option for option in options if option["value"] in initial]
    elif chosen := [option for option in options if option["value"] == initial]:
        element["initial_option"] = chosen[0]
    return _input(name, label, element, optional=optional, hint=hint)


def file_input(name: str, label: str, hint: str) -> Json:
    """Return an input for files. Slack refuses a form with one unless the app has the scope `files:read`."""
    return _input(name, label, {"type": "file_input", "max_files": 10}, optional=True, hint=hint)


def people_input(name: str, label: str, initial: list[str], hint: str) -> Json:
    element = {"type": "multi_users_select"} | ({"initial_users": initial} if initial else {})
    return _input(name, label, element, optional=True, hint=hint)


def channels_input(name: str, label: str, initial: list[str], hint: str) -> Json:
    element = {"type": "multi_conversations_select", "filter": {"include": ["public", "private"]}}
    prefilled = {"initial_conversations": initial[:_MOST_OPTIONS]} if initial else {}
    return _input(name, label, element | prefilled, optional=False, hint=hint)


def rubric_input(names: Sequence[str], default_label: str, chosen: str | None = None) -> Json:
    choices = {DEFAULT_RUBRIC: default_label} | {name: name for name in names}
    return choice_input("rubric", "Rubric", choices, chosen or DEFAULT_RUBRIC)
