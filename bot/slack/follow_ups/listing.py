"""Follow-ups as people meet them: `/grade followups`, who may close one, and the reminders."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from bot.core import Json
from bot.core.errors import InputError, RemovedError
from bot.core.identifiers import is_slack_user
from bot.issues.owed import FOLLOW_UP_KINDS, Closure, FollowUp
from bot.slack.blocks import Card, Shown
from bot.slack.bot import Asker, Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.client.directory import NotAllowedError
from bot.slack.follow_ups import cards as cards
from bot.slack.follow_ups import scan as follow_up_scan
from bot.slack.interaction.listeners import page_asked
from bot.slack.interaction.visibility import Viewer
from bot.slack.source import agent_of, listed_agents
from bot.store import audit, channels, follow_ups, grades, jobs
from bot.store.channels import ChannelSettings
from bot.store.deliveries import Delivery, notice_key
from bot.store.jobs import Job, Queue

REMINDER_JOB = "remind"
_TEAM_ONLY = "In team-only mode I do not record whose follow-ups are whose, so only reviewers have the list."
_CHECK_EVERY_SECONDS = 60
# Turning reminders on must not bring up months of old items.
_LONGEST_OVERDUE = 7 * 86_400


def _is_listed_agent(bot: Bot, user: str, channel: str) -> bool:
    with suppress(SlackRefusedError):
        return user in (listed_agents(bot, channels.settings_of(bot.store, channel).agents) or ())
    return False


def owed_card(bot: Bot, user: str, page: int = 1) -> Card | None:
    """List a person's open follow-ups: all for a reviewer; for an agent, their own and their channels' questions."""
    is_reviewer = bot.directory.person(user).is_reviewer
    is_agent_in = cache(partial(_is_listed_agent, bot, user))
    theirs = []
    for item in follow_ups.still_open(bot.store):
        if bot.settings.team_only:
            item = replace(item, agent=None)
        if is_reviewer or item.agent == user or (item.kind == "unanswered" and is_agent_in(item.channel)):
            theirs.append(item)
    viewer = Viewer(bot, user)
    shown = [item for item in theirs if viewer.sees(Shown.QUOTATION, item.channel)]
    shown.sort(key=lambda item: FOLLOW_UP_KINDS.index(item.kind))
    return cards.listing(shown, len(theirs) - len(shown), user, bot.clock(), page) if theirs else None


def show(bot: Bot, asker: Asker, body: Json) -> None:
    is_unknown = bot.settings.team_only and not bot.directory.person(asker.user).is_reviewer
    if_empty = _TEAM_ONLY if is_unknown else "You have no open follow-ups."
    bot.tell(asker, owed_card(bot, asker.user, page_asked(body)) or if_empty)


def _owner(bot: Bot, item: FollowUp) -> str | None:
    logged = grades.current_of(bot.store, item.reply_id) if item.reply_id else None
    return agent_of(bot, logged) if logged else None


def close(bot: Bot, user: str, item_id: int | None, closure: Closure) -> None:
    """Close a follow-up at a person's request, if they owe it or are a reviewer."""
    person = bot.directory.require_colleague(user)
    item = follow_ups.load(bot.store, item_id) if item_id else None
    if item is None:
        raise InputError("That follow-up is no longer on the list, so this button does nothing.")
    Viewer(bot, user).require(Shown.QUOTATION, item.channel)
    is_theirs = _is_listed_agent(bot, user, item.channel) if item.kind == "unanswered" else _owner(bot, item) == user
    if not (is_theirs or person.is_reviewer):
        raise NotAllowedError("Only the agent who owes this, or a reviewer, can close it.")
    with bot.store.transaction():
        if not follow_ups.close(bot.store, item.id, closure, bot.clock()):
            raise InputError("That follow-up is already closed, so nothing was changed.")
        actor = None if bot.settings.team_only else user
        audit.note(bot.store, bot.clock(), actor, "closed follow-up", None, kind=item.kind, closed_as=closure)


class Reminders:
    """Queues reminders of overdue follow-ups. Those that fall due together in a channel share one message."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._checked_at = 0.0

    def tick(self) -> None:
        now = self._bot.clock()
        if abs(now - self._checked_at) < _CHECK_EVERY_SECONDS:
            return
        for settings in channels.configured(self._bot.store):
            self._queue_reminder(settings, now)
        self._checked_at = now

    def _queue_reminder(self, settings: ChannelSettings, now: float) -> None:
        """Queue one job for a channel's overdue follow-ups, if it has reminders on and is within working hours."""
        if settings.remind_after is None:
            return
        hours = settings.working_hours(self._bot.settings.zone)
        if not hours.are_open(now):
            return
        store = self._bot.store
        wait = settings.remind_after * 3600
        unreminded = follow_ups.unreminded(store, settings.channel)
        due = [item for item in unreminded if hours.between(item.opened_at, now) >= wait]
        if not due:
            return
        recent_ids = [item.id for item in due if hours.between(item.opened_at, now - _LONGEST_OVERDUE) < wait]
        with store.transaction():
            follow_ups.set_reminded(store, [item.id for item in due], is_reminded=True)
            if recent_ids:
                key = f"{REMINDER_JOB}:{recent_ids[0]}:{now}"
                payload = {"channel": settings.channel, "items": recent_ids}
                jobs.add(store, key, REMINDER_JOB, payload, now, queue=Queue.BACKGROUND)


def _still_open(bot: Bot, ids: list[int]) -> list[FollowUp]:
    items = (follow_ups.load(bot.store, item_id) for item_id in ids)
    return [item for item in items if item and not item.closed_as]


def _whom_to_remind(bot: Bot, item: FollowUp, reviewers: list[str]) -> list[str]:
    """Return the agent who owes a follow-up, or the reviewers if there is no agent who could act on it."""
    owner = _owner(bot, item)
    if owner and is_slack_user(owner):
        person = bot.directory.person(owner)
        if not (person.is_bot or person.is_deactivated) and Viewer(bot, owner).may_see(Shown.QUOTATION, item.channel):
            return [owner]
    return reviewers


def remind(bot: Bot, job: Job) -> None:
    """Check that a job's follow-ups are still open, then send each person one DM about theirs."""
    settings = channels.settings_of(bot.store, job.payload["channel"])
    ids = job.payload["items"]
    if not job.payload.get("has_begun"):
        # A reply whose event never came must not earn anyone a reminder.
        if outside_threads := [float(item.ts) for item in _still_open(bot, ids) if item.ts == item.thread_ts]:
            follow_up_scan.scan_channel(bot, settings, min(outside_threads))
        for thread_ts in {item.thread_ts for item in _still_open(bot, ids)}:
            follow_up_scan.scan_thread(bot, settings, thread_ts)
        if settings.remind_after is None or not settings.working_hours(bot.settings.zone).are_open(bot.clock()):
            follow_ups.set_reminded(bot.store, ids, is_reminded=False)
            return
        jobs.note_progress(bot.store, job, has_begun=True)
    reviewers = [user for user in bot.directory.reviewers() if Viewer(bot, user).may_see(Shown.SCORE, settings.channel)]
    owed_by: dict[str, list[FollowUp]] = defaultdict(list)
    for item in _still_open(bot, ids):
        for user in _whom_to_remind(bot, item, reviewers):
            owed_by[user].append(replace(item, agent=None) if bot.settings.team_only else item)
    for user, items in owed_by.items():
        delivery = Delivery(notice_key(job.id, user), user, job_id=job.id)
        card = cards.reminder(items, user, bot.clock())
        with suppress(SlackRefusedError, NotAllowedError, RemovedError):
            bot.poster.post_once(delivery, card, partial(bot.directory.require_colleague, user))
