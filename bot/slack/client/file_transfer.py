"""Fetching a file that someone attached in Slack, and sending one."""

import time
from functools import partial
from typing import Literal
from urllib.parse import urlsplit

from bot.conversations.cases import UnreadFileError
from bot.conversations.conversation import File, FileAccess
from bot.core import Json
from bot.core.errors import FileUnavailableError, InputError
from bot.files.opening import read_download
from bot.settings import Settings
from bot.slack.client.api import SlackApi, SlackUnavailableError
from bot.store.channels import ChannelSettings

_TIMEOUT_SECONDS = 20
_MOST_REDIRECTS = 5
_NO_SCOPE = "the app needs Slack's `files:read` scope, which whoever runs the bot can add"


class DownloadError(SlackUnavailableError, FileUnavailableError):
    """One file could not be fetched, though it may be later."""

    def __init__(self, retry_after: str = "") -> None:
        super().__init__("Slack did not hand over an attached file; check the network, or try later.")
        self.retry_after = int(retry_after) if retry_after.isdecimal() else 0


def file_access(settings: Settings, channel: ChannelSettings) -> FileAccess:
    """Return how to download a channel's attachments, with the reason if its screenshots are not to be read."""
    why = None
    if settings.judge_name == "local":
        why = "the local judge does not read screenshots"
    elif not channel.screenshots:
        why = "screenshots are off for this channel, and a reviewer can turn them on in `/grade settings`"
    return FileAccess(partial(download, settings), why, settings.phone_regions)


def kind_of_host(url: str, api_url: str) -> Literal["private files", "signed links", "pages"] | None:
    """Say what Slack serves at a URL's host, or None if the host is not Slack's. Only private files need the token."""
    try:
        file, api = urlsplit(url), urlsplit(api_url)
    except ValueError:
        return None
    api_host = (api.hostname or "").removeprefix("www.")
    gov = "-gov" if api_host == "slack-gov.com" else ""
    domain = f"slack{gov}.com"
    if api_host != domain and file[:2] == api[:2]:
        return "private files"  # The stand-in that SLACK_API_URL names has the token already.
    if file.scheme != "https":
        return None
    if file.netloc in (f"files.{domain}", f"files-origin.{domain}"):
        return "private files"
    if file.netloc == f"slack-files{gov}.com":
        return "signed links"
    return "pages" if f".{file.netloc}".endswith(f".{domain}") else None


def download(settings: Settings, file: File, most_bytes: int) -> bytes:
    """Return a file's content. Raises SlackUnavailableError if another try may work, and UnreadFileError if not."""
    import httpx2

    url = file.url or ""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    token = {"Authorization": f"Bearer {SlackApi.require_token(settings)}"}
    for hop in range(1 + _MOST_REDIRECTS):
        host = kind_of_host(url, settings.slack_api_url)
        if host == "pages" and hop:
            raise UnreadFileError(_NO_SCOPE)  # Without the scope, Slack redirects to its sign-in page.
        if host in (None, "pages"):
            why = "the download failed, since Slack pointed to another site"
            raise UnreadFileError(why if hop else "the content is kept outside Slack")
        headers = token if host == "private files" else {}
        try:
            with httpx2.stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS, follow_redirects=False) as answer:
                status = answer.status_code
                if answer.next_request:
                    url = str(answer.next_request.url)
                    continue
                if status in (408, 429) or status >= 500:
                    raise DownloadError(answer.headers.get("Retry-After", ""))
                if status != 200:
                    raise UnreadFileError(_NO_SCOPE if status in (401, 403) else f"Slack refused it (HTTP {status})")
                content = read_download(answer.iter_bytes(), most_bytes, deadline)
        except InputError:
            raise UnreadFileError(f"the limit is {most_bytes // 10**6} MB") from None
        except (httpx2.TransportError, TimeoutError):
            raise DownloadError from None
        except (httpx2.HTTPError, httpx2.InvalidURL):
            break
        # The sign-in page may also come in the file's place, and only its size tells it from an HTML file.
        if answer.headers.get("Content-Type", "").lower().startswith("text/html") and len(content) != file.size:
            raise UnreadFileError(_NO_SCOPE)
        return content
    raise UnreadFileError("the download failed")


def upload(api: SlackApi, user: str, name: str, content: bytes, comment: str) -> Json:
    """Upload a file that nobody can see yet. Returns the arguments for files.completeUploadExternal to DM it."""
    import httpx2

    channel = api.read("conversations.open", users=user)["channel"]["id"]
    ticket = api.read("files.getUploadURLExternal", filename=name, length=len(content))
    try:
        httpx2.post(ticket["upload_url"], content=content, timeout=_TIMEOUT_SECONDS).raise_for_status()
    except httpx2.HTTPError:
        raise SlackUnavailableError("Slack did not take the file; check the network, or try later.") from None
    return {"files": [{"id": ticket["file_id"], "title": name}], "channel_id": channel, "initial_comment": comment}
