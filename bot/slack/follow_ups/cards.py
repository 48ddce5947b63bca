"""Draws the list of follow-ups, and reminders of them.

These cards hold links and no quotations, so a deleted message leaves nothing behind.
"""

from collections.abc import Sequence

from bot.core import Json
from bot.core.follow_ups import FollowUp, FollowUpKind
from bot.core.text import counted
from bot.slack.blocks import Card, actions, button, context, header, link, section
from bot.sources.slack.links import permalink
from bot.sources.slack.raw import is_slack_user

DONE = "follow_up_done"
NOT_NEEDED = "follow_up_not_needed"
_PAGE_SIZE = 10
_OWED: dict[FollowUpKind, str] = {
    "unanswered": "🔴 *No reply yet* to {question}",
    "critical": "⚠️ *Not yet corrected:* {reply} was graded critical",
    "missed": "❓ *A question was missed* in {reply}",
    "promise": "⏳ *A promise to come back* in {reply}, and nothing since",
}


_OWED_AS_READ: dict[FollowUpKind, str] = {
    "unanswered": "🔴 *No reply yet* to {message}",
    "missed": "❓ *A question was missed* in the answer to {message}",
    "promise": "⏳ *A promise to keep* in {message}",
}


def deadline(due_at: float | None, now: float) -> str | None:
    if due_at is None:
        return None
    return f"due in {age(due_at - now)}" if due_at > now else f"*overdue* by {age(now - due_at)}"


def age(seconds: float) -> str:
    hours = int(seconds // 3600)
    if hours >= 48:
        return counted(hours // 24, "day")
    return counted(hours, "hour") if hours > 0 else "under an hour"


def _item(item: FollowUp, url: str, viewer: str, now: float) -> list[Json]:
    address = permalink(url, item.ref)
    reply = link(address, "this reply") if item.reply_id else f"a reply to {link(address, 'this question')}"
    mention = f"<@{item.agent}>" if item.agent and item.agent != viewer and is_slack_user(item.agent) else None
    about = [f"<#{item.ref.source}>", mention, f"{age(now - item.at)} ago", deadline(item.due_at, now)]
    wording = _OWED_AS_READ if item.finding_id else _OWED
    return [
        section(
            wording[item.kind].format(
                question=link(address, "this question"), reply=reply, message=link(address, "this message")
            ),
            " · ".join(filter(None, about)),
        ),
        actions(button("Done", DONE, item.handle), button("Not needed", NOT_NEEDED, item.handle)),
    ]


def listing(items: Sequence[FollowUp], unreadable: int, url: str, viewer: str, now: float, page: int = 1) -> Card:
    """Draw one page of `/grade followups`. `unreadable` counts those that the viewer cannot read; `url` is Slack's."""
    title = f"Follow-ups: {len(items):,} open" if items or not unreadable else "Follow-ups that cannot be shown"
    small_print = [
        "Each closes by itself when a later reply deals with it." if items else None,
        f"`/grade followups {page + 1}` shows more." if len(items) > page * _PAGE_SIZE else None,
        f"{unreadable:,} more in channels that you cannot read, or that Slack did not answer for."
        if unreadable
        else None,
    ]
    shown = [
        block for item in items[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE] for block in _item(item, url, viewer, now)
    ]
    footer = [context(*small_print)] if any(small_print) else []
    return Card(title, [header(title), *shown, *footer])


def reminder(items: Sequence[FollowUp], url: str, viewer: str, now: float) -> Card:
    text = f"Reminder: {'a customer is' if len(items) == 1 else 'customers are'} still waiting."
    more = f"{len(items) - _PAGE_SIZE:,} more are in `/grade followups`. " if len(items) > _PAGE_SIZE else ""
    shown = [block for item in items[:_PAGE_SIZE] for block in _item(item, url, viewer, now)]
    return Card(text, [section(text), *shown, context(f"{more}You are reminded of each only once.")])
