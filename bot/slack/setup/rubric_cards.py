"""Draws the list of rubrics, the form that edits one, and a draft before it is saved."""

from collections.abc import Mapping, Sequence

from bot.core import Json, wording
from bot.core.grade import Grade
from bot.core.logged_grade import LoggedGrade
from bot.core.rubric import Criterion, Rubric
from bot.slack.blocks import Card, actions, button, context, header, link, place, safe, section
from bot.slack.interaction.inputs import choice_input, modal, text_input

# Action ids, then a callback id.
COPY = "copy_rubric"
EDIT = "edit_rubric"
TRY = "try_rubric"
SAVE = "save_rubric"
FORM = "rubric_form"
# A form holds 100 blocks, and a criterion takes nine.
MOST_CRITERIA = 10
_MOST_LISTED = 22
KINDS = {
    "yes_no": "A yes/no item, not a score from 0 to 10",
    "checks_facts": "Checked against the help centre and context",
    "optional": "May not apply to every reply",
}
ANCHORS = {"low": "A low score, or No", "middle": "A middling score", "high": "A high score, or Yes"}


def _weights(rubric: Rubric) -> str:
    total = sum(criterion.weight for criterion in rubric.criteria.values())
    return ", ".join(f"{safe(name)} {criterion.weight / total:.0%}" for name, criterion in rubric.criteria.items())


def listing(rubrics: Mapping[str, Rubric], editions: Mapping[str, str], default: str) -> Card:
    """Draw `/grade rubrics`. `editions` gives the handle of each rubric saved in Slack, which can be edited."""
    blocks = [header("Rubrics")]
    for name, rubric in list(rubrics.items())[:_MOST_LISTED]:
        edit = [button("Edit", EDIT, editions[name])] if name in editions else []
        title = f"*{safe(name)}* (the default)" if name == default else f"*{safe(name)}*"
        blocks.append(section(title, safe(rubric.description, 200), _weights(rubric)))
        blocks.append(actions(button("Copy", COPY, name), *edit))
    small_print = context(
        "A rubric from a file can only be copied. A channel chooses its rubric in `/grade settings`.",
        "`/grade rubrics WORD` finds the others by name." if len(rubrics) > _MOST_LISTED else None,
    )
    return Card("Rubrics", [*blocks, small_print])


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.6f}".rstrip("0").rstrip(".")


def _criterion_inputs(position: int, name: str, criterion: Criterion | None) -> list[Json]:
    values = dict(criterion) if criterion else {}

    def text(key: str, label: str, initial: str, hint: str | None = None) -> Json:
        is_long = key in ("description", *ANCHORS)
        return text_input(f"{key}:{position}", label, initial, optional=True, hint=hint, lines=is_long)

    chosen = [kind for kind in KINDS if values.get(kind)]
    return [
        header(wording.title(name) if criterion else "A new criterion"),
        text(
            "name", "Name", name, "Clear it to remove this criterion." if criterion else "Leave it empty to add none."
        ),
        text("weight", "Weight", _number(values.get("weight"))),
        text("description", "What the judge looks for", values.get("description", "")),
        *(text(key, label, values.get(key, "")) for key, label in ANCHORS.items()),
        text("critical_at", "Critical at this score or under", _number(values.get("critical_at")), "No counts as 0."),
        choice_input(f"kinds:{position}", "Kind", KINDS, chosen, kind="checkboxes", optional=True),
    ]


def form(rubric: Rubric, name: str) -> Json:
    """Draw the form that edits a rubric, with an empty slot for a new criterion if there is room."""
    slots: list[tuple[str, Criterion | None]] = [*rubric.criteria.items(), ("", None)]
    cap = _number(rubric.critical_cap)
    blocks = [
        context("Nothing changes until you save it, in the next step."),
        text_input("name", "The rubric's name", name, lines=False),
        text_input("description", "What it is for", rubric.description, optional=True, lines=False),
        text_input("critical_cap", "The most that a critical reply can score", cap, optional=True, lines=False),
        *(block for position, slot in enumerate(slots[:MOST_CRITERIA]) for block in _criterion_inputs(position, *slot)),
    ]
    return modal("Edit a rubric", blocks, callback_id=FORM, submit="Next")


def _trial(logged: LoggedGrade, result: Grade | str) -> Json:
    reply = link(logged.reply.permalink, safe(logged.reply_start, 60) or "A reply")
    reply += f" in {place(logged.reply.source, logged.reply.ref.conversation)}"

    def scores(grade: Grade) -> str:
        by_criterion = ", ".join(
            f"{safe(name)} {wording.points_or_none(score)}" for name, score in grade.scores.items()
        )
        overall = "not scored" if grade.overall_score is None else f"{grade.overall_score:.1f}"
        critical = " ⚠️ critical" if grade.critical else ""
        return f"*{overall}*{critical} ({by_criterion})" if by_criterion else f"*{overall}*{critical}"

    tried = safe(result, 300) if isinstance(result, str) else scores(result)
    return section(reply, f"Now: {scores(logged.final)}", f"Draft: {tried}")


def draft(
    handle: str, rubric: Rubric, warning: str | None, trials: Sequence[tuple[LoggedGrade, Grade | str]] = ()
) -> Card:
    """Draw an unsaved rubric. Each trial is a recorded grade with its grade under the draft, or why it got none."""
    text = f"The rubric {safe(rubric.name)} is a draft, and not saved yet."
    blocks = [section(f"*{text}*", _weights(rubric), f":warning: {safe(warning)}" if warning else None)]
    if trials:
        blocks += [_trial(logged, result) for logged, result in trials]
        blocks.append(context("Nothing was recorded. A judge's scores also differ a little from run to run."))
    try_button = button("Try on recent replies", TRY, handle)
    blocks.append(actions(try_button, button("Edit", EDIT, handle), button("Save", SAVE, handle)))
    return Card(text, blocks)
