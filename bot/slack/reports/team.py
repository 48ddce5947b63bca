"""`/grade team` and `/grade export`: the figures behind the digest, for reviewers."""

import io
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import get_args

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.core.identifiers import is_slack_user
from bot.core.periods import Length, Period
from bot.core.text import counted
from bot.files.writing import WRITERS
from bot.reports.grade_export import table
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE
from bot.reports.team import AgentFigures, team_figures
from bot.slack.blocks import Card, Shown, actions, button, context, header, safe, section
from bot.slack.bot import Asker, Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.client.file_transfer import upload
from bot.slack.interaction.listeners import after_ack, save_request
from bot.slack.interaction.visibility import Viewer
from bot.slack.reports import score_lines
from bot.slack.reports.digest import period_asked
from bot.slack.reports.progress import TEAM_ONLY
from bot.store import audit, help_desks, jobs
from bot.store.export import Filters, replies_by_channel
from bot.store.jobs import Job

SHOW = "team_view"
_PAGE_SIZE = 30
EXPORT_JOB = "export"
MAX_EXPORTED_REPLIES = 100_000
_NO_SCOPE = (
    "I may not send files, since the app lacks Slack's `files:write` scope. "
    "Ask whoever runs the bot to add it, or to export for you."
)
_UNCONFIRMED = "Slack did not confirm your export. If the file is not in your DMs, ask for it again."


def _agent(name: str, row: AgentFigures) -> Json:
    size = f"{counted(row.count, 'reply', 'replies')}, {row.facts_checked:,} with facts checked"
    parts = [size if row.count else "no grades"]
    if row.mean is not None:
        parts.append(f"mean *{score_lines.mean(row)}*")
    elif row.count:
        parts.append("too few to average")
    if row.weakest:
        parts.append(f"weakest: {safe(row.weakest)} {row.weakest_mean:.1f}")
    if row.open_items:
        parts.append(counted(row.open_items, "open follow-up"))
    return section(f"*{safe(name, 100)}*", " · ".join(parts))


def team_card(
    rows: Sequence[tuple[str, AgentFigures]], period: Period, asked: str, page: int, *, is_mixed: bool
) -> Card:
    """Draw one page of the team's figures, counting from 1. `asked` is the period as the reviewer named it."""
    title = f"The team, {period.name}"
    page = min(page, math.ceil(len(rows) / _PAGE_SIZE) or 1)
    shown = [_agent(name, row) for name, row in rows[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]]
    choices = {f"This {length}": length for length in get_args(Length)}
    if len(rows) > page * _PAGE_SIZE:
        choices["Next page"] = f"{asked} {page + 1}"
    small_print = context(
        f"In name order. ± is the 95% interval, and a mean needs {FEWEST_FOR_AN_AVERAGE} replies. "
        "Where intervals overlap, a difference may be chance. Follow-ups are as of now.",
        "These means mix rubrics or judges." if is_mixed else None,
        f"`/grade team last {period.length}` shows the one before." if "last" not in asked else None,
    )
    # Slack wants each button in a block to have an action of its own.
    buttons = [button(label, f"{SHOW}:{number}", words) for number, (label, words) in enumerate(choices.items())]
    return Card(
        title, [header(title), *(shown or [section("No replies were graded.")]), small_print, actions(*buttons)]
    )


def _names(bot: Bot, agents: Collection[str]) -> dict[str, str]:
    """Map each agent's id to their name in Slack or at their help desk, or to the id itself if they have none."""
    people = bot.directory.people([agent for agent in agents if is_slack_user(agent)])
    at_desks = help_desks.names(bot.store)
    names = {agent: at_desks.get(agent, agent) for agent in agents}
    return names | {person.id: person.name or person.id for person in people}


def _show(bot: Bot, asker: Asker, words: list[str]) -> None:
    bot.directory.require_reviewer(asker.user)
    if bot.settings.team_only:
        raise InputError(TEAM_ONLY)
    page = max(1, int(words.pop())) if words and re.fullmatch(r"\d{1,3}", words[-1]) else 1
    period = period_asked(bot, words)
    rows, is_mixed = team_figures(bot.store, period)
    names = _names(bot, [row.agent for row in rows])
    named = sorted(((names[row.agent], row) for row in rows), key=lambda pair: (pair[0].casefold(), pair[1].agent))
    bot.tell(asker, team_card(named, period, " ".join(words), page, is_mixed=is_mixed))


def show(bot: Bot, asker: Asker, body: Json) -> None:
    _show(bot, asker, body["text"].lower().split()[1:])


def _show_clicked(bot: Bot, asker: Asker, body: Json) -> None:
    _show(bot, asker, str(body["actions"][0].get("value")).split())


def save_export_request(bot: Bot, body: Json) -> None:
    """Save `/grade export` as a job, with the format and period that it names."""
    words = body["text"].lower().replace("excel", "xlsx").split()[1:]
    kind = next((word for word in words if word in WRITERS), "csv")
    rest = [word for word in words if word != kind]
    period = period_asked(bot, rest) if rest else None
    if person := bot.directory.last_known(body["user_id"]):
        person.require(reviewer=True)
    stretch = {"since": period.start, "until": period.end, "period": period.name} if period else {}
    save_request(bot, Asker.of(body), body, EXPORT_JOB, {"format": kind} | stretch)


def _file_content(bot: Bot, filters: Filters, kind: str) -> bytes:
    header, all_rows = table(bot.store, filters)
    agent, requester, is_current = map(header.index, ("agent", "requester", "current"))
    rows = [row for row in all_rows if row[is_current]]
    if bot.settings.team_only:
        # Rows from before that mode was turned on still have names.
        for row in rows:
            row[agent] = row[requester] = None
    else:
        names = _names(bot, {row[agent] for row in rows if row[agent]})
        header = [*header, "agent_name"]
        rows = [[*row, names.get(row[agent])] for row in rows]
    stream = io.BytesIO()
    WRITERS[kind](stream, header, rows)
    return stream.getvalue()


def _upload_export(bot: Bot, asker: Asker, job: Job) -> None:
    """Upload the file, unseen as yet, and note in the job how to send it and what it holds."""
    kind = job.payload["format"]
    bot.directory.require_reviewer(asker.user)
    if not bot.api.has_scope("files:write"):
        raise InputError(_NO_SCOPE)
    filters = Filters(since=job.payload.get("since"), until=job.payload.get("until"))
    sizes = replies_by_channel(bot.store, filters)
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
    comment = f"The grades of {counted(count, 'reply', 'replies')}, {job.payload.get('period', 'from the start')}."
    if left_out := len(sizes) - len(readable):
        comment += f" Left out: {counted(left_out, 'channel')} that you cannot read."
    name = f"grades-{datetime.fromtimestamp(bot.clock(), bot.settings.zone):%Y-%m-%d}.{kind}"
    content = _file_content(bot, replace(filters, channels=readable), kind)
    sending = upload(bot.api, asker.user, name, content, comment)
    jobs.note_progress(bot.store, job, sending=sending, holds={"channels": readable, "replies": count})


def export(bot: Bot, job: Job) -> None:
    """Send a reviewer a file of scores and links. It has no text, since a file in a DM cannot be erased later."""
    asker = Asker(**job.payload["asker"])

    def audit_once() -> None:
        audit.note_once(bot.store, job, bot.clock(), asker.user, "exported", **job.payload["holds"])

    may_be_sent = "sending" in job.payload
    if may_be_sent:
        audit_once()
        reviewer = Viewer(bot, asker.user)
        if not all(reviewer.may_see(Shown.SCORE, channel) for channel in job.payload["holds"]["channels"]):
            raise InputError(_UNCONFIRMED)
    else:
        _upload_export(bot, asker, job)
    try:
        check = partial(bot.directory.require_reviewer, asker.user)
        bot.api.write("files.completeUploadExternal", check, **job.payload["sending"])
    except SlackRefusedError:
        if not may_be_sent:
            raise
        # Slack sends an upload only once, so the earlier attempt has most likely worked.
        bot.tell(asker, _UNCONFIRMED)
    audit_once()


def register(app: App, bot: Bot) -> None:
    app.action(re.compile(f"^{SHOW}:"))(after_ack(bot, _show_clicked))
