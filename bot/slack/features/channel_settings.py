"""`/grade settings`."""

from slack_bolt import App

from bot.slack.cards.blocks import section
from bot.slack.cards.inputs import choice_input, modal, people_input, text_input
from bot.slack.forms import FieldError, Form, on_submit, open_form, rubric_input
from bot.slack.services import Asker, Bot
from bot.store import audit, channels
from bot.store.channels import ChannelSettings
from bot.threads.text import Json

_FORM = "settings_form"
_DELIVERIES = {
    "auto": "In the thread, unless another app started it",
    "thread": "In the thread, even if another app started it",
    "private": "Privately, to the requester and the agent",
}


def open_settings(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    current = channels.settings_of(bot.store, body["channel_id"])
    blocks = [
        section(f"For <#{current.channel}>"),
        rubric_input(f"The default ({bot.rubric().name})", current.rubric),
        text_input(
            "context", "Standing context", current.context, optional=True, hint="Facts given to the judge every time."
        ),
        choice_input(
            "delivery",
            "Where cards go",
            _DELIVERIES,
            current.delivery,
            kind="radio_buttons",
            hint="Whatever you choose, cards go privately while guests or another company can read the channel.",
        ),
        text_input(
            "share",
            "Grade a random share of replies, 1 to 100%",
            str(current.sample_percent or ""),
            optional=True,
            lines=False,
            hint="Empty is off. These grades post nothing in the thread. The bot must be in the channel.",
        ),
        people_input("agents", "Whose replies are sampled", current.agents, "Empty means every colleague, but no app."),
    ]
    view = modal("Channel settings", blocks, callback_id=_FORM, submit="Save")
    open_form(bot, asker, body, view, {"channel": current.channel, "revision": current.revision})


def _save(bot: Bot, form: Form) -> Json:
    bot.directory.require_reviewer(form.asker.user)
    if form.text("delivery") not in _DELIVERIES:
        raise FieldError("delivery", "Choose one of these.")
    rubric = form.rubric()
    bot.rubric(rubric)
    share = form.number("share", 100) or 0
    if share != int(share):
        raise FieldError("share", "Give a whole number from 1 to 100, or leave it empty.")
    before, now = channels.settings_of(bot.store, form.subject["channel"]), bot.clock()
    choices = {"rubric": rubric or None, "delivery": form.text("delivery"), "sample_percent": int(share)}
    edited = ChannelSettings(
        **form.subject | choices,
        context=form.text("context"),
        agents=form.choices("agents"),
        sampling_since=before.sampling_since if before.sample_percent else now,
    )
    with bot.store.transaction():
        channels.save(bot.store, edited)
        audit.note(bot.store, now, form.asker.user, "changed settings", None, channel=edited.channel, **choices)
    return modal("Channel settings", [section(f"Saved for <#{edited.channel}>.")])


def register(app: App, bot: Bot) -> None:
    app.view(_FORM)(on_submit(bot, _save))
