"""Handling the workspace's events: messages come and go, people join or change, and channels are shared."""

import secrets

from slack_bolt import App

from bot.core import Json
from bot.slack.bot import Bot
from bot.slack.follow_ups import scan as follow_up_scan
from bot.slack.grades.delivery import refresh_cards
from bot.slack.grades.takedown import check_soon, refresh_soon
from bot.slack.reports import digest
from bot.slack.watching import sampling
from bot.store import channels, deliveries, grades, privacy
from bot.store.jobs import Job, Queue

FORGET_JOB = "forget"
NEW_ID_JOB = "change channel id"
_JOINS = ("channel_join", "group_join", "channel_unarchive", "group_unarchive")


def _deleted_ts(event: Json) -> str | None:
    """Return the timestamp of the message that an event deletes, if any. One with replies becomes a tombstone."""
    if event.get("subtype") == "message_deleted":
        return str(event["deleted_ts"])
    changed = event.get("message") or {}
    return changed.get("ts") if changed.get("subtype") == "tombstone" else None


def forget(bot: Bot, channel: str, ts: str) -> None:
    """Remove a deleted message's text from the database and from the cards that quoted it."""
    with bot.store.transaction():
        follow_up_scan.notice_deletion(bot, channel, ts)
        for grade_id in privacy.forget_message(bot.store, channel, ts):
            refresh_soon(bot, grade_id)
    bot.store.scrub()


def refresh(bot: Bot, job: Job) -> None:
    """Run the job that `refresh_soon` queued: redraw the cards of a grade's reply."""
    if logged := grades.load(bot.store, job.payload["grade_id"]):
        refresh_cards(bot, logged.reply_id, job)


def follow_new_id(bot: Bot, job: Job) -> None:
    """Move a channel's records to the new id that Slack gave it, and check who can read it now."""
    channels.change_id(bot.store, job.payload["old"], job.payload["new"])
    check_soon(bot, job.payload["new"])


def register(app: App, bot: Bot) -> None:
    @app.event("message")
    def message(event: Json, body: Json) -> None:
        channel = event["channel"]
        # These reach an app that was made before the manifest had the events below.
        if body.get("is_ext_shared_channel") or event.get("subtype") in _JOINS:
            check_soon(bot, channel)
        if ts := _deleted_ts(event):
            key = f"{FORGET_JOB}:{channel}:{ts}"
            bot.enqueue(key, FORGET_JOB, {"channel": channel, "ts": ts}, queue=Queue.PRIVACY)
        else:
            sampling.notice_message(bot, event)
            follow_up_scan.notice_message(bot, event)

    @app.event("channel_shared")
    @app.event("member_joined_channel")
    def readers_changed(event: Json) -> None:
        # A restored backup does not know of the cards that were posted after it was made.
        newcomer = bot.directory.last_known(event.get("user", ""))
        check_soon(bot, event["channel"], even_without_cards=newcomer is None or newcomer.is_outsider)
        if event.get("user") in bot.settings.staff_guests:
            key = f"{digest.REDRAW_JOB}:{secrets.token_hex(8)}"
            bot.enqueue(key, digest.REDRAW_JOB, {"channel": event["channel"]}, queue=Queue.PRIVACY)

    @app.event("channel_id_changed")
    def id_changed(event: Json) -> None:
        ids = {"old": event["old_channel_id"], "new": event["new_channel_id"]}
        bot.enqueue(f"{NEW_ID_JOB}:{ids['old']}:{ids['new']}", NEW_ID_JOB, ids, queue=Queue.PRIVACY)

    @app.event("user_change")
    def user_changed(event: Json) -> None:
        if bot.directory.note_change(event["user"]):
            for channel in deliveries.channels_posted_in(bot.store):
                check_soon(bot, channel)
