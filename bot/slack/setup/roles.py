"""`/grade roles`, where a reviewer sees who counts as staff and why, and corrects that."""

from collections.abc import Callable, Iterable
from itertools import groupby

from slack_bolt import App

from bot.conversations.roles import Account, Standing
from bot.core import Json
from bot.core.errors import InputError
from bot.slack.blocks import Card, actions, button, context, header, section
from bot.slack.bot import Asker, Bot
from bot.slack.interaction.arguments import read_arguments
from bot.slack.interaction.forms import FieldError, Form, FormToOpen, on_submit, opens_form
from bot.slack.interaction.inputs import choice_input, modal, people_input
from bot.slack.interaction.listeners import after_ack
from bot.slack.source import roster_of
from bot.sources.slack.raw import is_slack_user
from bot.store import roles

CORRECT = "correct_role"
FORM = "role_form"
_PAGE = 25
_HEADINGS = {
    "staff": "Staff",
    "unscored": "Staff who are not scored",
    "doubt": "In doubt, and so not scored",
    "customer": "Customers",
}
_CHOICES = {
    "staff": "Staff",
    "unscored": "Staff, but graded only on request",
    "customer": "Customer",
    "automatic": "Let the bot decide",
}


def roles_card(people: list[tuple[str, Standing]], page: int, *, has_more: bool) -> Card:
    blocks = [header("Roles")]
    for status, group in groupby(people, key=lambda entry: entry[1].status):
        blocks.append(section(f"*{_HEADINGS[status]}*", *(f"<@{who}>: {found.reason}" for who, found in group)))
    if not people:
        blocks.append(section("There is nobody to show. I learn who answers from the channels that I sample."))
    more = f"Type `/grade roles {page + 1}` for more." if has_more else None
    blocks.append(context("Admins count as staff, and anyone else who is not shown is a customer when they ask.", more))
    return Card("Roles", [*blocks, actions(button("Correct a role…", CORRECT, "any"))])


def role_form() -> Json:
    hint = "This decides whose replies are graded, in every channel. It gives nobody access to scores."
    blocks = [people_input("people", "People", [], hint), choice_input("role", "Role", _CHOICES, kind="radio_buttons")]
    return modal("Correct a role", blocks, callback_id=FORM, submit="Save")


def show(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    page = read_arguments(bot, body["text"], "page").page
    bot.directory.refresh()
    roster = roster_of(bot)

    def ranked(people: Iterable[str], account_of: Callable[[str], Account | None]) -> list[tuple[str, Standing]]:
        accounts = {who: account_of(who) or Account("stranger") for who in sorted(people)}
        found = [(who, roster.standing(who, known)) for who, known in accounts.items() if known.affiliation != "app"]
        return sorted(found, key=lambda entry: list(_HEADINGS).index(entry[1].status))

    # There may be thousands, so Slack is asked only about those on the page.
    seen = bot.contacts.people() | roster.listed | roster.corrections.keys()
    rest = ranked(filter(is_slack_user, seen), bot.directory.likely_account)[(page - 1) * _PAGE :]
    if page > 1 and not rest:
        raise InputError(f"There is no page {page}; type `/grade roles` for the first.")
    on_page = ranked((who for who, _ in rest[:_PAGE]), bot.directory.account)
    bot.tell(asker, roles_card(on_page, page, has_more=len(rest) > _PAGE))


def _open_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    bot.directory.require_reviewer(asker.user)
    return FormToOpen(role_form())


def _save(bot: Bot, form: Form) -> Json:
    people, role = form.choices("people"), form.text("role")
    if not people:
        raise FieldError("people", "Choose at least one person.")
    if role not in _CHOICES:
        raise FieldError("role", "Choose one of these.")
    for account in map(bot.directory.likely_account, people):
        if account.affiliation == "app" and role != "automatic":
            raise FieldError("people", "An app has no role; to grade one, list it as an agent in /grade settings.")
        if account.team and role in ("staff", "unscored"):
            raise FieldError("people", "Someone from another company is always a customer.")
    with form.saving(bot):
        for person in people:
            roles.correct(bot.store, person, None if role == "automatic" else role)
            bot.audit(form.asker.user, "corrected a role", person=person, role=role)
    return modal("Correct a role", [section("Saved. It applies from now on, and earlier grades stay as they are.")])


def register(app: App, bot: Bot) -> None:
    app.action(CORRECT)(after_ack(bot, opens_form(_open_form)))
    app.view(FORM)(on_submit(bot, _save, for_reviewers=True))
