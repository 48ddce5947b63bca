"""`/grade settings`: the form in which a reviewer sets up a channel."""

from contextlib import suppress

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.core.working_hours import USUAL_HOURS, WorkingHours
from bot.judges.selection import unscorable_warning
from bot.rubrics import rubric_names
from bot.slack.agents import suggested_agents
from bot.slack.api import SlackRefusedError, SlackUnavailableError
from bot.slack.audience import why_private
from bot.slack.bot import Asker, Bot
from bot.slack.cards.blocks import safe, section
from bot.slack.cards.channel_settings import (
    DELIVERIES,
    FORM,
    settings_form,
    with_likely_agents,
)
from bot.slack.cards.form_inputs import modal
from bot.slack.error_messages import cause_of, explain
from bot.slack.forms import SUBMIT_PATIENCE, FieldError, Form, FormToOpen, on_submit, with_subject
from bot.store import audit, channels
from bot.store.channels import ChannelSettings

_MOST_HOURS_TO_A_REMINDER = 200


def open_settings(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    bot.directory.require_reviewer(asker.user)
    if body.get("channel_name") == "directmessage":
        raise InputError("Settings belong to a channel; type `/grade settings` in the support channel itself.")
    current = channels.settings_of(bot.store, body["channel_id"])
    view = settings_form(current, rubric_names(bot.store), bot.rubric().name, bot.settings.zone)
    subject = {"channel": current.channel, "revision": current.revision}

    def add_advice(opened: Json) -> None:
        """Add suggested agents to the open form. A failure is ignored, since the form is complete without them."""
        bot.groups.start_listing()
        with suppress(SlackRefusedError, SlackUnavailableError):
            if not current.agents and not why_private(bot.audience.readers(current.channel)):
                advised = with_likely_agents(view, suggested_agents(bot, current.channel))
                edited = with_subject(bot, asker, advised, subject)
                bot.api.write("views.update", view_id=opened["id"], hash=opened.get("hash"), view=edited)

    return FormToOpen(view, subject, add_advice)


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
    )
    with form.saving(bot):
        channels.save(bot.store, edited)
        audit.note(bot.store, now, form.asker.user, "changed settings", None, channel=edited.channel, **choices)
    warning_line = f":warning: {safe(warning)}" if warning else None
    return modal("Channel settings", [section(f"Saved for <#{edited.channel}>.", warning_line)])


def register(app: App, bot: Bot) -> None:
    app.view(FORM)(on_submit(bot, _save, for_reviewers=True))
