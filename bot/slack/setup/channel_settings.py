"""`/grade settings`: the form in which a reviewer sets up a channel."""

from collections.abc import Sequence
from functools import partial
from zoneinfo import ZoneInfo

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.core.working_hours import USUAL_HOURS, WorkingHours
from bot.judges.selection import unscorable_warning
from bot.rubrics import rubric_names
from bot.slack.blocks import safe, section
from bot.slack.bot import Asker, Bot
from bot.slack.client.api import SlackRefusedError, SlackUnavailableError
from bot.slack.interaction.error_messages import cause_of, explain
from bot.slack.interaction.forms import SUBMIT_PATIENCE, FieldError, Form, FormToOpen, on_submit
from bot.slack.interaction.inputs import choice_input, modal, people_input, rubric_input, text_input
from bot.sources.slack.raw import is_group
from bot.store import channels
from bot.store.channels import ChannelSettings

FORM = "settings_form"
DELIVERIES = {
    "auto": "In the thread, unless another app started it",
    "thread": "In the thread, even if another app started it",
    "private": "Privately, to the requester and the agent",
}
_ASKERS = {"anyone": "Any colleague", "agents": "Only its agents and reviewers"}
_SCREENSHOTS = {"off": "Are not read", "on": "Are sent to the LLM judge's server"}
_READINGS = {"on": "Are read by the LLM judge", "off": "Are not read"}
_MOST_HOURS_TO_A_REMINDER = 200


def settings_form(current: ChannelSettings, rubric_names: Sequence[str], default_rubric: str, zone: ZoneInfo) -> Json:
    optional_line = partial(text_input, optional=True, lines=False)
    people = [agent for agent in current.agents if not is_group(agent)]
    blocks = [
        section(f"For <#{current.channel}>"),
        rubric_input(rubric_names, f"The default ({default_rubric})", current.rubric),
        text_input(
            "context", "Channel context", current.context, optional=True, hint="Facts given to the judge every time."
        ),
        choice_input(
            "delivery",
            "Where cards go",
            DELIVERIES,
            current.delivery,
            kind="radio_buttons",
            hint="Whatever you choose, cards go privately while guests or another company can read the channel.",
        ),
        optional_line(
            "share",
            "Grade a random share of replies, 1 to 100%",
            str(current.sample_percent or ""),
            hint="Empty is off. These grades post nothing in the thread. The bot must be in the channel.",
        ),
        choice_input(
            "readings",
            "Whole conversations",
            _READINGS,
            "on" if current.reading_since is not None else "off",
            kind="radio_buttons",
            hint="Finds what was solved, what is owed and who is at risk. Every message goes to the model, masked.",
        ),
        people_input(
            "agents",
            "Agents",
            people,
            "Optional. They add to the staff in /grade roles. Only listed apps count.",
        ),
        optional_line(
            "group",
            "A user group of agents",
            next(filter(is_group, current.agents), ""),
            hint="Its handle, such as @support, or its id. Its members count as agents too.",
        ),
        choice_input(
            "askers",
            "Who may ask for a grade",
            _ASKERS,
            "agents" if current.agents_only else "anyone",
            kind="radio_buttons",
            hint="If no agents are listed, a reply's own author counts as one.",
        ),
        optional_line(
            "hours",
            "Working hours",
            current.hours,
            hint=f"For reminders and the time to a first reply. Empty is {USUAL_HOURS} {zone}.",
        ),
        optional_line(
            "remind_after",
            "Remind of a follow-up after this many working hours",
            f"{current.remind_after:g}" if current.remind_after else "",
            hint="Empty is off. The agent gets one DM. If nobody has replied at all, the reviewers get it.",
        ),
        choice_input(
            "screenshots",
            "Screenshots",
            _SCREENSHOTS,
            "on" if current.screenshots else "off",
            kind="radio_buttons",
            hint="Personal data in a picture cannot be masked. The bot never stores pictures.",
        ),
    ]
    return modal("Channel settings", blocks, callback_id=FORM, submit="Save")


def open_settings(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    bot.directory.require_reviewer(asker.user)
    if body.get("channel_name") == "directmessage":
        raise InputError("Settings belong to a channel; type `/grade settings` in the support channel itself.")
    current = channels.settings_of(bot.store, body["channel_id"])
    if not current.revision and bot.settings.uses_llm:
        current = current.model_copy(update={"reading_since": bot.clock()})
    view = settings_form(current, rubric_names(bot.store), bot.rubric().name, bot.settings.zone)
    subject = {"channel": current.channel, "revision": current.revision}
    return FormToOpen(view, subject, lambda opened: bot.groups.start_listing())


def _chosen_groups(bot: Bot, form: Form, before: ChannelSettings) -> list[str]:
    """Return the id of the user group that was typed, as a list of one or none."""
    typed = form.text("group")
    if not typed:
        return []
    if typed in before.agents:
        return [typed]
    try:
        group = bot.groups.find(typed, SUBMIT_PATIENCE)
    except SlackRefusedError as error:
        raise FieldError("group", f"{explain(error)} Until then, list the agents above.") from None
    except SlackUnavailableError as error:
        raise FieldError("group", f"{cause_of(error)} Save again in a moment.") from None
    if group is None:
        raise FieldError("group", "There is no such user group; give its handle, such as @support.")
    return [group]


def _working_hours(bot: Bot, form: Form) -> str:
    try:
        WorkingHours.parse(form.text("hours") or USUAL_HOURS, bot.settings.zone)
    except InputError as error:
        raise FieldError("hours", str(error)) from None
    return form.text("hours")


def _hours_to_reminder(form: Form) -> float | None:
    hours = form.number("remind_after", _MOST_HOURS_TO_A_REMINDER)
    if hours == 0:
        raise FieldError("remind_after", "Give more than 0, such as 0.5 or 4, or leave it empty for no reminders.")
    return hours


def _save(bot: Bot, form: Form) -> Json:
    if form.text("delivery") not in DELIVERIES:
        raise FieldError("delivery", "Choose one of these.")
    rubric = form.rubric(bot)
    warning = unscorable_warning(bot.settings, bot.rubric(rubric))
    share = form.number("share", 100) or 0
    if share != int(share):
        raise FieldError("share", "Give a whole number from 1 to 100, or leave it empty.")
    before = channels.settings_of(bot.store, form.subject["channel"])
    now = bot.clock()
    reads = form.text("readings") == "on"
    if reads and not bot.settings.uses_llm and before.reading_since is None:
        raise FieldError("readings", "Only the LLM judge can read conversations; ask whoever runs the bot.")
    choices: Json = {
        "rubric": rubric or None,
        "delivery": form.text("delivery"),
        "sample_percent": int(share),
        "screenshots": form.text("screenshots") == "on",
        "agents_only": form.text("askers") == "agents",
        "hours": _working_hours(bot, form),
        "remind_after": _hours_to_reminder(form),
    }
    edited = ChannelSettings(
        **form.subject | choices,
        context=form.text("context"),
        agents=[*form.choices("agents"), *_chosen_groups(bot, form, before)],
        sampling_since=before.sampling_since if before.sample_percent else now,
        reading_since=(before.reading_since or now) if reads else None,
    )
    with form.saving(bot):
        channels.save(bot.store, edited)
        bot.audit(form.asker.user, "changed settings", channel=edited.channel, readings=reads, **choices)
    warning_line = f":warning: {safe(warning)}" if warning else None
    return modal("Channel settings", [section(f"Saved for <#{edited.channel}>.", warning_line)])


def register(app: App, bot: Bot) -> None:
    app.view(FORM)(on_submit(bot, _save, for_reviewers=True))
