"""The Home tab. A reviewer's starts with the accounts, and anyone else's with what they owe."""

import re

from slack_bolt import App

from bot.core import Json
from bot.core.errors import GraderError
from bot.reports.digest import build_digest
from bot.slack.blocks import context, divider, section
from bot.slack.bot import Asker, Bot
from bot.slack.follow_ups.cards import PAGE_SIZE
from bot.slack.follow_ups.listing import owed_card
from bot.slack.interaction.arguments import PAGE_NUMBER, period_asked
from bot.slack.interaction.listeners import after_ack, in_background
from bot.slack.interaction.visibility import Viewer
from bot.slack.reports import accounts
from bot.slack.reports.account_cards import TURN, accounts_card
from bot.slack.reports.digest_card import digest_card
from bot.slack.reports.progress import progress_of
from bot.slack.setup.channel_cards import unwatched_warning
from bot.slack.setup.many_channels import coverage_for

_FOR_REVIEWERS = "For reviewers: `/grade channels`, `/grade team`, `/grade gaps`, `/grade report` and `/grade export`."
# The tab takes 100 blocks, and a reviewer's accounts may take half of them.
_REVIEWERS_FOLLOW_UPS = 8


def _blocks(bot: Bot, user: str, page: int) -> list[Json]:
    person = bot.directory.person(user)
    if not person.is_colleague:
        return [section("This app is only for the staff of this workspace.")]
    viewer = Viewer(bot, user, of_many=True)
    blocks = []
    if person.is_reviewer:
        try:
            blocks += accounts_card(accounts.accounts_for(bot, viewer), page).blocks
            blocks[:0] = unwatched_warning(coverage_for(bot, viewer)[0])
        except GraderError:
            blocks.append(section("Slack did not say which channels you can read; open this tab again in a minute."))
        blocks.append(divider())
    if owed := owed_card(bot, viewer, most=_REVIEWERS_FOLLOW_UPS if person.is_reviewer else PAGE_SIZE):
        blocks += [*owed.blocks, divider()]
    if person.is_reviewer:
        digest = build_digest(bot.store, period_asked(bot, []), bot.clock())
        blocks += [*digest_card(digest, viewer.sees, is_at_home=True).blocks, context(_FOR_REVIEWERS), divider()]
    return [*blocks, *progress_of(bot, viewer, user).blocks]


def publish(bot: Bot, user: str, page: int = 1) -> None:
    view = {"type": "home", "blocks": _blocks(bot, user, page), "private_metadata": str(page)}
    bot.api.write("views.publish", user_id=user, view=view)


def page_named(text: object) -> int:
    return int(str(text)) if re.fullmatch(PAGE_NUMBER, str(text)) else 1


def _turn_page(bot: Bot, asker: Asker, body: Json) -> None:
    page = page_named(body["actions"][0].get("value"))
    if (body.get("view") or {}).get("type") == "home":
        publish(bot, asker.user, page)
    else:
        accounts.turn_page(bot, asker, page)


def register(app: App, bot: Bot) -> None:
    app.action(re.compile(f"^{TURN}:"))(after_ack(bot, _turn_page))

    @app.event("app_home_opened")
    def home_opened(event: Json) -> None:
        if event.get("tab", "home") == "home":
            in_background(bot, Asker(event["user"]), lambda: publish(bot, event["user"]), if_stopped=None)
