"""Reading and writing links to Slack messages."""

import re
from urllib.parse import unquote

from bot.core.errors import InputError
from bot.core.ref import Ref

_CHANNEL = r"(?P<channel>[CDG][A-Z0-9]+)"
_SITE = r"https?://[^/\s<>|]+"
_ARCHIVE = re.compile(rf"{_SITE}/archives/{_CHANNEL}/p(?P<seconds>\d{{1,12}})(?P<micro>\d{{6}})\b(?P<query>[^\s>|]*)")
_CLIENT = re.compile(rf"{_SITE}/client/\w+/\w+/thread/{_CHANNEL}-(?P<root>\d+\.\d{{6}})(?:/(?P<reply>\d+\.\d{{6}}))?")
_THREAD = re.compile(r"thread_ts=(\d+\.\d{6})")
_LONGEST_LINK = 2000


def parse_link(text: str) -> Ref:
    """Return the message that a link points to, with its thread if it says. Raises InputError if there is no link."""
    text = unquote(text[:_LONGEST_LINK])
    if link := _ARCHIVE.search(text):
        thread = _THREAD.search(link["query"])
        return Ref(link["channel"], thread[1] if thread else "", f"{link['seconds']}.{link['micro']}")
    if link := _CLIENT.search(text):
        return Ref(link["channel"], link["root"], link["reply"] or link["root"])
    raise InputError(
        "That is not a link to a message: choose *Copy link* in the reply's menu and type `/grade` with the link, "
        "or see `/grade help`."
    )


def permalink(workspace_url: str, ref: Ref) -> str:
    link = f"{workspace_url.rstrip('/')}/archives/{ref.source}/p{ref.message.replace('.', '')}"
    return f"{link}?thread_ts={ref.conversation}&cid={ref.source}" if ref.conversation and not ref.is_first else link
