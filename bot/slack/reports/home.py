"""The Home tab, and the follow-ups' buttons, which change it."""

from functools import partial

from slack_bolt import App

from bot.core import Json
from bot.core.follow_ups import Closure
from bot.slack.blocks import context, divider, section
from bot.slack.bot import Asker, Bot
from bot.slack.follow_ups.cards import DONE, NOT_NEEDED
from bot.slack.follow_ups.listing import close_follow_up, owed_card
from bot.slack.interaction.listeners import after_ack, clicked_id, in_background
from bot.slack.interaction.visibility import Viewer
from bot.slack.reports.digest import private_digest
from bot.slack.reports.progress import progress_of

_FOR_REVIEWERS = "For reviewers: `/grade team`, `/grade gaps`, `/grade export`, `/grade rubrics` and `/grade articles`."


def _blocks(bot: Bot, user: str) -> list[Json]:
    person = bot.directory.person(user)
    if not person.is_colleague:
        return [section("This app is only for the staff of this workspace.")]
    viewer = Viewer(bot, user, of_many=True)
    owed = owed_card(bot, viewer)
    blocks = [*owed.blocks, divider()] if owed else []
    if person.is_reviewer:
        # A refused block would lose the whole tab, so the trend is in text bars here.
        blocks += [*private_digest(bot, viewer, bot.this_week, chart=False).blocks, context(_FOR_REVIEWERS), divider()]
    return [*blocks, *progress_of(bot, viewer, user).blocks]


def publish(bot: Bot, user: str) -> None:
    bot.api.write("views.publish", user_id=user, view={"type": "home", "blocks": _blocks(bot, user)})


def _close(closure: Closure, bot: Bot, asker: Asker, body: Json) -> None:
    is_at_home = (body.get("view") or {}).get("type") == "home"
    try:
        close_follow_up(bot, asker.user, clicked_id(bot, body, "follow_ups"), closure)
    finally:
        # Redraw the tab even after an error, so that a stale button goes too.
        if is_at_home:
            publish(bot, asker.user)
    if not is_at_home:
        bot.tell(asker, f"The follow-up is closed as {closure}.")


def register(app: App, bot: Bot) -> None:
    app.action(DONE)(after_ack(bot, partial(_close, "done")))
    app.action(NOT_NEEDED)(after_ack(bot, partial(_close, "not needed")))

    @app.event("app_home_opened")
    def home_opened(event: Json) -> None:
        if event.get("tab", "home") == "home":
            in_background(bot, Asker(event["user"]), lambda: publish(bot, event["user"]), if_stopped=None)
