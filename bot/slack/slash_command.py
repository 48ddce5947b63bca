"""The `/grade` command: its help text, and which feature handles each subcommand."""

from typing import NamedTuple

from slack_bolt import Ack, App

from bot.core import Json
from bot.core.errors import GraderError
from bot.slack.blocks import notice
from bot.slack.bot import Bot
from bot.slack.follow_ups import corrections, listing, risks
from bot.slack.grades import typed_text
from bot.slack.grades.requests import save_link_request
from bot.slack.interaction.error_messages import explain
from bot.slack.interaction.forms import opens_form
from bot.slack.interaction.listeners import Interaction, after_ack, for_colleagues
from bot.slack.reports import digest, progress, team
from bot.slack.reports.export import save_export_request
from bot.slack.reviews import blind_review, lessons
from bot.slack.setup import articles, channel_settings, roles, rubrics

COMMAND = "/grade"


class Subcommand(NamedTuple):
    usage: str
    purpose: str
    run: Interaction


SUBCOMMANDS = {
    "": Subcommand("", "opens a form for pasted text", opens_form(typed_text.open_paste_form)),
    "check": Subcommand(
        "check", "grades your draft privately, and keeps nothing", opens_form(typed_text.open_check_form)
    ),
    "me": Subcommand(
        "me", "shows your trend, strengths, recurring gap and recent grades", for_colleagues(progress.show_own)
    ),
    "digest": Subcommand("digest [last]", "shows this week so far, or the week before", for_colleagues(digest.show)),
    "followups": Subcommand("followups", "lists what customers are still owed", for_colleagues(listing.show)),
    "conversations": Subcommand(
        "conversations [risk|STATE|LINK]",
        "lists issues and how they ended (reviewers)",
        for_colleagues(corrections.show),
    ),
    "risks": Subcommand("risks", "edits what reviewers are alerted to (reviewers)", opens_form(risks.open_form)),
    "gaps": Subcommand("gaps [PERIOD]", "lists the articles to write or update", for_colleagues(digest.show_gaps)),
    "team": Subcommand("team [week|month|quarter]", "shows each agent's figures (reviewers)", team.show),
    "rubrics": Subcommand("rubrics", "copies, edits and tries rubrics (reviewers)", rubrics.show),
    "stats": Subcommand("stats @agent", "shows an agent's progress (reviewers)", for_colleagues(progress.show_agent)),
    "review": Subcommand(
        "review",
        "gives you a random reply to score blind (reviewers)",
        opens_form(blind_review.blind_review_form, "Picking a reply…"),
    ),
    "lessons": Subcommand("lessons", "lists what reviewers taught the judge (reviewers)", for_colleagues(lessons.show)),
    "articles": Subcommand(
        "articles [WORDS]",
        "lists, searches and adds help-centre articles (reviewers)",
        for_colleagues(articles.show),
    ),
    "roles": Subcommand("roles", "shows and corrects who counts as staff (reviewers)", for_colleagues(roles.show)),
    "settings": Subcommand("settings", "sets up this channel (reviewers)", opens_form(channel_settings.open_settings)),
}


def help_text() -> str:
    return "\n".join(
        [
            "To grade a reply, open its *More actions* menu and pick *Grade reply*. The bot must be in the channel.",
            "*Grade with context…* lets you add a question, context, an expected answer or another rubric.",
            "`/grade LINK` grades the reply at that link",
            *(f"`{f'{COMMAND} {command.usage}'.strip()}` {command.purpose}" for command in SUBCOMMANDS.values()),
            "`/grade export [csv|xlsx] [PERIOD]` sends you the grades as a file (reviewers)",
            "`/grade help` shows this",
        ]
    )


def register(app: App, bot: Bot) -> None:
    @app.command(COMMAND)
    def grade(ack: Ack, body: Json) -> None:
        body["text"] = (body.get("text") or "").strip()
        word = next(iter(body["text"].lower().split()), "")
        word = "followups" if word in ("follow-ups", "follow-up", "followup") else word
        if word in SUBCOMMANDS:
            after_ack(bot, SUBCOMMANDS[word].run)(ack, body)
        elif word == "help":
            ack(help_text())
        else:
            # An export or a link becomes a job, which has to be saved before the acknowledgement.
            save_job = save_export_request if word == "export" else save_link_request
            try:
                save_job(bot, body)
            except GraderError as error:
                ack(notice(explain(error)).text)
            else:
                ack("The file will come by DM." if word == "export" else "Grading that reply…")
