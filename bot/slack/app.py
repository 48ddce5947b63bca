"""The Bolt app, wired to the features."""

import os

from slack_bolt import App, BoltResponse
from slack_bolt.authorization import AuthorizeResult

from bot.core import Json
from bot.jobs.workers import Handler
from bot.slack import slash_command
from bot.slack.bot import Asker, Bot
from bot.slack.client.posting import LATE_POST_JOB
from bot.slack.follow_ups import listing as follow_ups
from bot.slack.follow_ups import scan as follow_up_scan
from bot.slack.grades import details, private_check
from bot.slack.grades import requests as grading
from bot.slack.grades import takedown as card_takedown
from bot.slack.grades import typed_text as with_context
from bot.slack.interaction.error_messages import explain
from bot.slack.interaction.listeners import in_background
from bot.slack.reports import digest, home, team
from bot.slack.reviews import blind_review, disputes, lessons
from bot.slack.setup import articles as help_centre
from bot.slack.setup import channel_settings, rubrics
from bot.slack.watching import events as workspace_events
from bot.slack.watching import sampling

FEATURES = (
    slash_command,
    grading,
    with_context,
    details,
    home,
    team,
    rubrics,
    channel_settings,
    workspace_events,
    disputes,
    blind_review,
    lessons,
    help_centre,
    private_check,
)
JOB_HANDLERS: dict[str, Handler] = {
    grading.JOB: grading.run,
    with_context.PASTED_JOB: with_context.run_pasted,
    sampling.JOB: sampling.run,
    follow_up_scan.JOB: follow_up_scan.run,
    follow_ups.REMINDER_JOB: follow_ups.remind,
    digest.REDRAW_JOB: digest.redraw_posted,
    team.EXPORT_JOB: team.export,
    disputes.ANNOUNCE_JOB: disputes.announce,
    help_centre.JOB: help_centre.add_uploads,
    workspace_events.FORGET_JOB: lambda bot, job: workspace_events.forget(bot, **job.payload),
    workspace_events.NEW_ID_JOB: workspace_events.follow_new_id,
    card_takedown.REFRESH_JOB: workspace_events.refresh,
    card_takedown.JOB: card_takedown.run,
    card_takedown.SEARCH_JOB: card_takedown.search,
    LATE_POST_JOB: lambda bot, job: bot.poster.remove_late_post(job),
}


def build_app(bot: Bot) -> App:
    """Build the Bolt app with every feature's listeners, and a handler for the errors that they raise."""
    secret = bot.settings.slack_signing_secret
    authorised = AuthorizeResult(
        enterprise_id=bot.me.enterprise,
        team_id=bot.me.team,
        bot_user_id=bot.me.user,
        bot_id=bot.me.bot,
        bot_token=bot.api.client.token,
    )
    # Left over from another app, this would switch Bolt to OAuth and make it discard the bot token.
    os.environ.pop("SLACK_CLIENT_ID", None)
    app = App(
        name="reply-grader",
        client=bot.api.client,
        authorize=lambda: authorised,
        token_verification_enabled=False,
        signing_secret=secret.get_secret_value() if secret else None,
        request_verification_enabled=secret is not None,
        # Listeners only write a row or hand work on, so they run inline instead of queueing for Bolt's five threads.
        process_before_response=True,
    )
    for feature in FEATURES:
        feature.register(app, bot)

    @app.error
    def failed(error: Exception, body: Json) -> BoltResponse:
        problem = explain(error)
        if "event" in body:
            return BoltResponse(status=500)  # Slack will send it again.
        asker = Asker.of(body)
        in_background(bot, asker, lambda: bot.tell(asker, problem))
        return BoltResponse(status=200)

    return app
