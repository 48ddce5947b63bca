"""`/grade export`, which sends a reviewer the grades as a file."""

import io
from dataclasses import replace
from datetime import datetime
from functools import partial

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.core.text import counted
from bot.files.writing import WRITERS
from bot.reports.grade_export import table
from bot.slack.blocks import Shown
from bot.slack.bot import AskedJob, Asker, Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.client.file_transfer import upload
from bot.slack.interaction.listeners import save_request
from bot.slack.interaction.visibility import Viewer
from bot.slack.reports.digest import period_asked
from bot.slack.reports.team import names_of
from bot.store.export import replies_by_channel
from bot.store.scope import Scope

MAX_EXPORTED_REPLIES = 100_000
_NO_SCOPE = (
    "I may not send files, since the app lacks Slack's `files:write` scope. "
    "Ask whoever runs the bot to add it, or to export for you."
)
_UNCONFIRMED = "Slack did not confirm your export. If the file is not in your DMs, ask for it again."


class Export(AskedJob):
    kind = "export"
    format: str
    since: float | None = None
    until: float | None = None
    period: str = "from the start"
    # Once the file is uploaded, unseen as yet: how to send it, and what it holds.
    sending: Json | None = None
    holds: Json = {}


def save_export_request(bot: Bot, body: Json) -> None:
    """Save `/grade export` as a job, with the format and period that it names."""
    words = body["text"].lower().replace("excel", "xlsx").split()[1:]
    kind = next((word for word in words if word in WRITERS), "csv")
    rest = [word for word in words if word != kind]
    period = period_asked(bot, rest) if rest else None
    if person := bot.directory.last_known(body["user_id"]):
        person.require(reviewer=True)
    job = Export(asker=Asker.of(body), format=kind)
    if period:
        job.since, job.until, job.period = period.start, period.end, period.in_words
    save_request(bot, body, job)


def _file_content(bot: Bot, scope: Scope, kind: str) -> bytes:
    header, all_rows = table(bot.store, scope)
    agent, requester, is_current = map(header.index, ("agent", "requester", "current"))
    rows = [row for row in all_rows if row[is_current]]
    if bot.settings.team_only:
        # Rows from before that mode was turned on still have names.
        for row in rows:
            row[agent] = row[requester] = None
    else:
        names = names_of(bot, {row[agent] for row in rows if row[agent]})
        header = [*header, "agent_name"]
        rows = [[*row, names.get(row[agent])] for row in rows]
    stream = io.BytesIO()
    WRITERS[kind](stream, header, rows)
    return stream.getvalue()


def _upload_export(bot: Bot, job: Export) -> None:
    """Upload the file, unseen as yet, and note in the job how to send it and what it holds."""
    asker, kind = job.asker, job.format
    bot.directory.require_reviewer(asker.user)
    if not bot.api.has_scope("files:write"):
        raise InputError(_NO_SCOPE)
    scope = Scope(since=job.since, until=job.until)
    sizes = replies_by_channel(bot.store, scope)
    reviewer = Viewer(bot, asker.user)
    readable = [channel for channel in sizes if reviewer.may_see(Shown.SCORE, channel)]
    count = sum(sizes[channel] for channel in readable)
    if not count:
        raise InputError("There are no grades from that time in channels that you can read.")
    if count > MAX_EXPORTED_REPLIES:
        raise InputError(
            f"That is {count:,} replies, and the limit is {MAX_EXPORTED_REPLIES:,}; "
            "name a shorter time, as in `/grade export last week`."
        )
    comment = f"The grades of {counted(count, 'reply', 'replies')}, {job.period}."
    if left_out := len(sizes) - len(readable):
        comment += f" Left out: {counted(left_out, 'channel')} that you cannot read."
    name = f"grades-{datetime.fromtimestamp(bot.clock(), bot.settings.zone):%Y-%m-%d}.{kind}"
    content = _file_content(bot, replace(scope, channels=readable), kind)
    job.sending = upload(bot.api, asker.user, name, content, comment)
    job.holds = {"channels": readable, "replies": count}
    bot.jobs.save(job)


def _export(bot: Bot, job: Export) -> None:
    """Send a reviewer a file of scores and links. It has no text, since a file in a DM cannot be erased later."""
    asker = job.asker
    audit_once = partial(bot.jobs.once, job, "audited", lambda: bot.audit(asker.user, "exported", **job.holds))
    may_be_sent = job.sending is not None
    if may_be_sent:
        audit_once()
        reviewer = Viewer(bot, asker.user)
        if not all(reviewer.may_see(Shown.SCORE, channel) for channel in job.holds["channels"]):
            raise InputError(_UNCONFIRMED)
    else:
        _upload_export(bot, job)
    try:
        check = partial(bot.directory.require_reviewer, asker.user)
        bot.api.write("files.completeUploadExternal", check, **job.sending or {})
    except SlackRefusedError:
        if not may_be_sent:
            raise
        # Slack sends an upload only once, so the earlier attempt has most likely worked.
        bot.tell(asker, _UNCONFIRMED)
    audit_once()


def register(app: App, bot: Bot) -> None:
    bot.jobs.handle(Export, partial(_export, bot))
