"""Fetching a whole thread."""

from collections.abc import Iterator

from bot.slack.api import SlackApi, SlackRefusedError
from bot.threads.links import Place
from bot.threads.messages import is_spoken
from bot.threads.text import Json
from bot.threads.thread import MAX_THREAD_MESSAGES, too_long

OLDEST_THREAD_DAYS = 30


def fetch_thread(api: SlackApi, place: Place) -> tuple[str, list[Json]]:
    """The thread's timestamp and all its messages, or an error: never a part of them."""
    asked = place.thread_ts or place.ts
    messages = _replies(api, place.channel, asked)
    root = messages[0].get("thread_ts") or asked
    # Given a reply's timestamp, Slack returns that reply alone.
    if all(message["ts"] != root for message in messages) and root != asked:
        messages = _replies(api, place.channel, root)
    return root, messages


def active_threads(api: SlackApi, channel: str, since: float) -> Iterator[Json]:
    """The first messages of threads with a reply after `since`. History lists a thread by its start, so it is read
    from well before."""
    oldest = f"{max(0, since - OLDEST_THREAD_DAYS * 86_400):.6f}"
    for root in api.items("conversations.history", "messages", channel=channel, oldest=oldest):
        if root.get("reply_count") and float(root.get("latest_reply") or "inf") >= since:
            yield root


def _replies(api: SlackApi, channel: str, ts: str) -> list[Json]:
    by_ts: dict[str, Json] = {}
    for page in api.pages("conversations.replies", "messages", channel=channel, ts=ts, include_all_metadata=True):
        # The first message comes again on every page.
        by_ts |= {message["ts"]: message for message in page}
        if max(len(by_ts), *(message.get("reply_count", 0) for message in page), 0) > MAX_THREAD_MESSAGES:
            raise too_long()
    if not by_ts:
        raise SlackRefusedError("thread_not_found")
    return list(by_ts.values())


def fetch_message(api: SlackApi, place: Place) -> Json | None:
    """None if it is deleted."""
    try:
        messages = api.items("conversations.replies", "messages", channel=place.channel, ts=place.ts)
        return next((message for message in messages if message["ts"] == place.ts and is_spoken(message)), None)
    except SlackRefusedError as error:
        if error.code not in ("thread_not_found", "message_not_found"):
            raise
        return None
