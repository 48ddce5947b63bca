"""`/grade team` and `/grade export`: the figures behind the digest, for reviewers."""

import io
import re
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from functools import partial

from slack_bolt import App

from bot.core import Json
from bot.core.errors import InputError
from bot.core.identifiers import is_slack_user
from bot.core.text import counted
from bot.files.writing import WRITERS
from bot.reports.grade_export import table
from bot.reports.team import team_in_log
from bot.slack.bot import Asker, Bot
from bot.slack.cards import team as cards
from bot.slack.features.digest import period_asked
from bot.slack.features.progress import TEAM_ONLY
from bot.slack.file_transfer import send_file
from bot.slack.listeners import after_ack, save_request
from bot.store import audit, help_desks
from bot.store.export import Filters, replies_by_channel
from bot.store.jobs import Job

EXPORT_JOB = "export"
MAX_EXPORTED_REPLIES = 100_000
_NO_SCOPE = (
    "I may not send files, since the app lacks Slack's `files:write` scope. "
    "Ask whoever runs the bot to add it, or to export for you."
)


def _names(bot: Bot, agents: Collection[str]) -> dict[str, str]:
    people = bot.directory.people([agent for agent in agents if is_slack_user(agent)])
    at_desks = help_desks.names(bot.store)
    return {agent: at_desks.get(agent, agent) for agent in agents} | {
        person.id: person.name or person.id for person in people
    }


def _show(bot: Bot, asker: Asker, words: list[str]) -> None:
    bot.directory.require_reviewer(asker.user)
    if bot.settings.team_only:
        raise InputError(TEAM_ONLY)
    page = max(1, int(words.pop())) if words and re.fullmatch(r"\d{1,3}", words[-1]) else 1
    period = period_asked(bot, words)
    rows, is_mixed = team_in_log(bot.store, period)
    names = _names(bot, [row.agent for row in rows])
    named = sorted(((names[row.agent], row) for row in rows), key=lambda pair: (pair[0].casefold(), pair[1].agent))
    bot.tell(asker, cards.team_card(named, period, " ".join(words), page, is_mixed=is_mixed))


def show(bot: Bot, asker: Asker, body: Json) -> None:
    _show(bot, asker, body["text"].lower().split()[1:])


def _clicked(bot: Bot, asker: Asker, body: Json) -> None:
    _show(bot, asker, str(body["actions"][0].get("value")).split())


def accept_export(bot: Bot, body: Json) -> None:
    words = body["text"].lower().replace("excel", "xlsx").split()[1:]
    kind = next((word for word in words if word in WRITERS), "csv")
    rest = [word for word in words if word != kind]
    period = period_asked(bot, rest) if rest else None
    if known := bot.directory.last_known(body["user_id"]):
        known.require(reviewer=True)
    stretch = {"since": period.start, "until": period.end, "period": period.name} if period else {}
    save_request(bot, Asker.of(body), body, EXPORT_JOB, {"format": kind} | stretch)


def _written(bot: Bot, filters: Filters, kind: str) -> bytes:
    header, found = table(bot.store, filters)
    agent, requester, is_current = map(header.index, ("agent", "requester", "current"))
    rows = [row for row in found if row[is_current]]
    if bot.settings.team_only:
        # Rows from before that mode was turned on still have names.
        for row in rows:
            row[agent] = row[requester] = None
    else:
        names = _names(bot, {row[agent] for row in rows if row[agent]})
        header, rows = [*header, "agent_name"], [[*row, names.get(row[agent])] for row in rows]
    WRITERS[kind](stream := io.BytesIO(), header, rows)
    return stream.getvalue()


def export(bot: Bot, job: Job) -> None:
    """Scores and links, but no text: a file in a DM is beyond the reach of erasure."""
    asker, kind = Asker(**job.payload["asker"]), job.payload["format"]
    bot.directory.require_reviewer(asker.user)
    if not bot.api.has_scope("files:write"):
        raise InputError(_NO_SCOPE)
    filters = Filters(since=job.payload.get("since"), until=job.payload.get("until"))
    sizes, person = replies_by_channel(bot.store, filters), bot.directory.person(asker.user)
    readable = [channel for channel in sizes if bot.audience.can_read(person, channel)]
    if not (count := sum(sizes[channel] for channel in readable)):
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
    content = _written(bot, replace(filters, channels=readable), kind)
    send_file(bot.api, asker.user, name, content, comment, partial(bot.directory.require_reviewer, asker.user))
    audit.note(bot.store, bot.clock(), asker.user, "exported", None, channels=readable, replies=count)


def register(app: App, bot: Bot) -> None:
    app.action(re.compile(f"^{cards.SHOW}:"))(after_ack(bot, _clicked))
