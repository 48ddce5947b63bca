"""Fetching messages from Slack: one message, a whole thread, or a stretch of a channel."""

from collections.abc import Iterator

from bot.conversations.pairing import LOOK_BACK, REPLY_PAUSE
from bot.core import Json
from bot.core.ref import Ref
from bot.slack.client.api import SlackApi, SlackRefusedError
from bot.sources.slack.raw import MAX_THREAD_MESSAGES, is_spoken, too_long

_PAGE = 999
_END_OF_TIME = "9999999999.999999"


def fetch_thread(api: SlackApi, ref: Ref) -> tuple[str, list[Json]]:
    """Return a thread's timestamp and all its messages. It raises an error in place of returning only some."""
    asked = ref.conversation or ref.message
    messages = _fetch_replies(api, ref.source, asked)
    root = messages[0].get("thread_ts") or asked
    # Given a reply's timestamp, Slack returns that reply alone.
    if all(message["ts"] != root for message in messages) and root != asked:
        messages = _fetch_replies(api, ref.source, root)
    return root, messages


def fetch_stretch(api: SlackApi, channel: str, first: float, last: float) -> list[Json]:
    """Return the messages outside threads between two moments, with enough either side to complete each case."""
    bounds = {"oldest": f"{max(1, first - LOOK_BACK):.6f}", "latest": f"{last + 2 * REPLY_PAUSE:.6f}", "limit": _PAGE}
    return list(api.items("conversations.history", "messages", channel=channel, include_all_metadata=True, **bounds))


def history_pages(api: SlackApi, channel: str, oldest: float) -> Iterator[list[Json]]:
    """Page backwards through the messages outside threads. Slack lists a thread by its start, not by its replies."""
    # With `oldest` alone, Slack starts from that end.
    bounds = {"oldest": f"{max(1, oldest):.6f}", "latest": _END_OF_TIME}
    return api.pages("conversations.history", "messages", channel=channel, limit=_PAGE, **bounds)


def history_before(api: SlackApi, channel: str, ts: str | None) -> tuple[list[Json], str | None]:
    """Return one page of history, newest first, and the timestamp to go on from if there is more."""
    page = api.read("conversations.history", channel=channel, limit=_PAGE, latest=ts or _END_OF_TIME)
    starts: list[Json] = page.get("messages") or []
    return starts, starts[-1]["ts"] if starts and page.get("has_more") else None


def has_reply_since(start: Json, since: float) -> bool:
    return bool(start.get("reply_count")) and float(start.get("latest_reply") or "inf") >= since


def _fetch_replies(api: SlackApi, channel: str, ts: str) -> list[Json]:
    by_ts: dict[str, Json] = {}
    where = {"channel": channel, "ts": ts, "limit": _PAGE}
    for page in api.pages("conversations.replies", "messages", include_all_metadata=True, **where):
        # The first message comes again on every page.
        by_ts |= {message["ts"]: message for message in page}
        if max(len(by_ts), *(message.get("reply_count", 0) for message in page), 0) > MAX_THREAD_MESSAGES:
            raise too_long()
    if not by_ts:
        raise SlackRefusedError("thread_not_found")
    return list(by_ts.values())


def fetch_message(api: SlackApi, ref: Ref) -> Json | None:
    """Return one message, or None if it is deleted."""
    try:
        messages = api.items("conversations.replies", "messages", channel=ref.source, ts=ref.message)
        return next((message for message in messages if message["ts"] == ref.message and is_spoken(message)), None)
    except SlackRefusedError as error:
        if error.code not in ("thread_not_found", "message_not_found"):
            raise
        return None
