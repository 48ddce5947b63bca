"""`/grade export` and `/grade report`, which send a reviewer a file: the grades, or a page about a month."""

import io
from collections import Counter
from dataclasses import replace
from datetime import datetime
from functools import partial

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.core.text import counted
from bot.files.writing import WRITERS
from bot.knowledge.search_terms import topic_terms
from bot.reports.accounts import DAYS_COVERED
from bot.reports.gaps import Gap
from bot.reports.grade_export import table
from bot.reports.month_report import month_report
from bot.slack.blocks import Shown
from bot.slack.bot import AskedJob, Asker, Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.client.file_transfer import upload
from bot.slack.interaction.arguments import period_asked
from bot.slack.interaction.listeners import save_request
from bot.slack.interaction.visibility import Viewer
from bot.slack.source import names_of
from bot.store import known_channels
from bot.store.export import people_in, replies_by_channel
from bot.store.scope import Scope

MAX_EXPORTED_REPLIES = 100_000
_TOPIC_WORDS = 4
_NO_SCOPE = (
    "I may not send files, since the app lacks Slack's `files:write` scope. "
    "Ask whoever runs the bot to add it, or to export for you."
)
_USAGE = "After `/grade export`, name a format (`csv` or `xlsx`), a time (such as `last month` or `14 days`), or both."
_UNCONFIRMED = "Slack did not confirm your export. If the file is not in your DMs, ask for it again."


class Export(AskedJob):
    kind = "export"
    format: str
    since: float | None = None
    until: float | None = None
    period: str = "from the start"
    # What was typed for a report's period.
    words: list[str] = []
    # Once the file is uploaded, unseen as yet: how to send it, and what it holds.
    sending: Json | None = None
    holds: Json = {}


def save_export_request(bot: Bot, body: Json) -> None:
    """Save `/grade export` as a job, with the format and period that it names."""
    words = body["text"].lower().replace("excel", "xlsx").split()[1:]
    kind = next((word for word in words if word in WRITERS), "csv")
    rest = [word for word in words if word != kind]
    period = period_asked(bot, rest, usage=_USAGE) if rest else None
    if person := bot.directory.last_known(body["user_id"]):
        person.require(reviewer=True)
    job = Export(asker=Asker.of(body), format=kind)
    if period:
        job.since, job.until, job.period = period.start, period.end, period.in_words
    save_request(bot, body, job)


def save_report_request(bot: Bot, body: Json) -> None:
    period_asked(bot, words := body["text"].lower().split()[1:], DAYS_COVERED)  # Only to refuse it at once.
    if person := bot.directory.last_known(body["user_id"]):
        person.require(reviewer=True)
    save_request(bot, body, Export(asker=Asker.of(body), format="html", words=words))


def _grades(bot: Bot, job: Export) -> tuple[str, bytes, str]:
    """Return the start of the file's name, its content and a comment on it. What it holds is noted in the job."""
    scope = Scope(since=job.since, until=job.until)
    sizes = replies_by_channel(bot.store, scope)
    reviewer = Viewer(bot, job.asker.user)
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
    job.holds = {"channels": readable, "replies": count}

    scope = replace(scope, channels=readable)
    is_nameless = bot.settings.team_only
    people = {} if is_nameless else names_of(bot.directory, bot.store, people_in(bot.store, scope))
    header, all_rows = table(bot.store, scope, people=people)
    agent, requester, is_current = map(header.index, ("agent", "requester", "current"))
    rows = [row for row in all_rows if row[is_current]]
    # Rows from before that mode was turned on still have ids.
    for row in rows if is_nameless else ():
        row[agent] = row[requester] = None
    stream = io.BytesIO()
    WRITERS[job.format](stream, header, rows)
    return f"grades-{datetime.fromtimestamp(bot.clock(), bot.zone):%Y-%m-%d}", stream.getvalue(), comment


def _topic_of(gap: Gap) -> list[str]:
    """Name a gap by the words that its questions share, since no one customer's sentence may be in a file."""
    asked = Counter(term for thread in gap.occurrences for term in topic_terms(thread.question or ""))
    return [term for term, count in asked.most_common(_TOPIC_WORDS) if count > 1]


def _report(bot: Bot, job: Export) -> tuple[str, bytes, str]:
    period = period_asked(bot, job.words, DAYS_COVERED)
    viewer = Viewer(bot, job.asker.user, of_many=True)
    met = known_channels.by_id(bot.store).keys() | replies_by_channel(bot.store, Scope(period.start, period.end))
    readable = sorted(source for source in met if viewer.may_see(Shown.SCORE, source))
    viewer.require_whole_view()
    job.holds = {"channels": readable, "report": period.in_words}
    page = month_report(bot.store, period, bot.clock(), bot.settings.chosen_zone, readable, _topic_of)
    comment = f"The report for {period.in_words}. Download it, and open it in a browser."
    return f"report-{period.first}-to-{period.last}", page.encode(), comment


def _upload_export(bot: Bot, job: Export) -> None:
    """Upload the file, unseen as yet, and note in the job how to send it."""
    bot.directory.require_reviewer(job.asker.user)
    if not bot.api.has_scope("files:write"):
        raise InputError(_NO_SCOPE)
    name, content, comment = (_report if job.format == "html" else _grades)(bot, job)
    job.sending = upload(bot.api, job.asker.user, f"{name}.{job.format}", content, comment)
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
