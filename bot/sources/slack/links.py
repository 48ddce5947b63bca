"""Reading and writing links to Slack messages."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from bot.core.errors import InputError

_CHANNEL = r"(?P<channel>[CDG][A-Z0-9]+)"
_SITE = r"https?://[^/\s<>|]+"
_ARCHIVE = re.compile(rf"{_SITE}/archives/{_CHANNEL}/p(?P<seconds>\d{{1,12}})(?P<micro>\d{{6}})\b(?P<query>[^\s>|]*)")
_CLIENT = re.compile(rf"{_SITE}/client/\w+/\w+/thread/{_CHANNEL}-(?P<root>\d+\.\d{{6}})(?:/(?P<reply>\d+\.\d{{6}}))?")
_THREAD = re.compile(r"thread_ts=(\d+\.\d{6})")
_LONGEST_LINK = 2000


@dataclass(frozen=True)
class Place:
    """Where a message is. `thread_ts` is None when that is not known yet."""

    channel: str
    ts: str
    thread_ts: str | None = None


def parse_link(text: str) -> Place:
    """Return the place that a link in the text points to. Raises InputError if there is no such link."""
    text = unquote(text[:_LONGEST_LINK])
    if link := _ARCHIVE.search(text):
        thread = _THREAD.search(link["query"])
        return Place(link["channel"], f"{link['seconds']}.{link['micro']}", thread[1] if thread else None)
    if link := _CLIENT.search(text):
        return Place(link["channel"], link["reply"] or link["root"], link["root"])
    raise InputError(
        "That is not a link to a message: choose *Copy link* in the reply's menu and type `/grade` with the link, "
        "or see `/grade help`."
    )


def permalink(workspace_url: str, place: Place) -> str:
    link = f"{workspace_url.rstrip('/')}/archives/{place.channel}/p{place.ts.replace('.', '')}"
    in_thread = place.thread_ts not in (None, place.ts)
    return f"{link}?thread_ts={place.thread_ts}&cid={place.channel}" if in_thread else link
