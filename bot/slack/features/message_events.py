"""New messages go to sampling; deleted ones lose their stored text."""

from slack_bolt import App

from bot.conversations.slack_text import Json
from bot.slack.delivery import refresh_to_current
from bot.slack.features import sampling
from bot.slack.services import Bot
from bot.store import grades, privacy
from bot.store.jobs import Job

FORGET_JOB = "forget"
REFRESH_JOB = "refresh cards"


def _deleted_ts(event: Json) -> str | None:
    """A deleted message that has replies is reported as a change into a tombstone."""
    if event.get("subtype") == "message_deleted":
        return str(event["deleted_ts"])
    changed = event.get("message") or {}
    return changed.get("ts") if changed.get("subtype") == "tombstone" else None


def forget(bot: Bot, job: Job) -> None:
    for grade_id in privacy.forget_message(bot.store, job.payload["channel"], job.payload["ts"]):
        bot.enqueue(f"{REFRESH_JOB}:{job.id}:{grade_id}", REFRESH_JOB, {"grade_id": grade_id})


def refresh(bot: Bot, job: Job) -> None:
    """The cards quoted the message too."""
    if logged := grades.load(bot.store, job.payload["grade_id"]):
        refresh_to_current(bot, logged, job.id)


def register(app: App, bot: Bot) -> None:
    @app.event("message")
    def message(event: Json) -> None:
        if ts := _deleted_ts(event):
            # And once more later, for a grade that had read the message but was not yet stored.
            for delay in (0, bot.settings.timeout + 60):
                key = f"{FORGET_JOB}:{event['channel']}:{ts}:{delay}"
                bot.enqueue(key, FORGET_JOB, {"channel": event["channel"], "ts": ts}, delay=delay)
        else:
            sampling.notice_message(bot, event)
