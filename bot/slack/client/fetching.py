"""Fetching messages from Slack: one message, a whole thread, or a stretch of a channel."""

from collections.abc import Iterator

from bot.conversations.pairing import LOOK_BACK, REPLY_PAUSE
from bot.core import Json
from bot.slack.client.api import SlackApi, SlackRefusedError
from bot.sources.slack.channel import MAX_THREAD_MESSAGES, is_spoken, too_long
from bot.sources.slack.links import Place

OLDEST_THREAD_DAYS = 30
_PAGE = 999
_END_OF_TIME = "9999999999.999999"


def fetch_thread(api: SlackApi, place: Place) -> tuple[str, list[Json]]:
    """Return a thread's timestamp and all its messages. It raises an error in place of returning only some."""
    asked = place.thread_ts or place.ts
    messages = _fetch_replies(api, place.channel, asked)
    root = messages[0].get("thread_ts") or asked
    # Given a reply's timestamp, Slack returns that reply alone.
    if all(message["ts"] != root for message in messages) and root != asked:
        messages = _fetch_replies(api, place.channel, root)
    return root, messages


def fetch_stretch(api: SlackApi, channel: str, first: float, last: float) -> list[Json]:
    """Return the messages outside threads between two moments, with enough either side to complete each case."""
    bounds = {"oldest": f"{max(1, first - LOOK_BACK):.6f}", "latest": f"{last + 2 * REPLY_PAUSE:.6f}", "limit": _PAGE}
    return list(api.items("conversations.history", "messages", channel=channel, include_all_metadata=True, **bounds))


def history_pages(api: SlackApi, channel: str, since: float) -> Iterator[list[Json]]:
    """Page through history from well before `since`, as Slack lists a thread by its start and not by its replies."""
    oldest = f"{max(1, since - OLDEST_THREAD_DAYS * 86_400):.6f}"
    # With `oldest` alone, Slack starts from that end.
    bounds = {"oldest": oldest, "latest": _END_OF_TIME}
    return api.pages("conversations.history", "messages", channel=channel, limit=_PAGE, **bounds)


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


def fetch_message(api: SlackApi, place: Place) -> Json | None:
    """Return one message, or None if it is deleted."""
    try:
        messages = api.items("conversations.replies", "messages", channel=place.channel, ts=place.ts)
        return next((message for message in messages if message["ts"] == place.ts and is_spoken(message)), None)
    except SlackRefusedError as error:
        if error.code not in ("thread_not_found", "message_not_found"):
            raise
        return None
