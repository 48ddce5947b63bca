"""Fetching a file that someone attached in Slack, and sending one."""

import time
from urllib.parse import urlsplit

from bot.conversations.cases import FileAccess, UnreadFileError
from bot.settings import Settings
from bot.slack.api import Check, SlackApi, SlackUnavailableError
from bot.store.channels import ChannelSettings

_TIMEOUT_SECONDS = 20
_NO_SCOPE = "the app needs Slack's `files:read` scope, which whoever runs the bot can add"


def file_access(settings: Settings, channel: ChannelSettings) -> FileAccess:
    """Return how to download a channel's attachments, with the reason if its screenshots are not to be read."""
    why = None
    if not settings.uses_llm:
        why = "the local judge does not read screenshots"
    elif not channel.screenshots:
        why = "screenshots are off for this channel, and a reviewer can turn them on in `/grade settings`"
    return FileAccess(lambda url, most_bytes: download(settings, url, most_bytes), why)


def is_slack_file_url(url: str, api_url: str) -> bool:
    """Say whether a URL is on Slack's file host, or on the stand-in for Slack that SLACK_API_URL names."""
    try:
        file, api = urlsplit(url), urlsplit(api_url)
    except ValueError:
        return False
    api_host = (api.hostname or "").removeprefix("www.")
    domain = "slack-gov.com" if api_host == "slack-gov.com" else "slack.com"
    trusted = [("https", f"files.{domain}")]
    if api_host != domain:  # A stand-in has the token already.
        trusted.append((api.scheme, api.netloc))
    return (file.scheme, file.netloc) in trusted


def download(settings: Settings, url: str, most_bytes: int, size: int | None = None) -> tuple[bytes, str]:
    """Return a file's content and media type. No redirect is followed, since it could take the token elsewhere.

    A web page is taken for the file only if it has the file's `size`.
    """
    import httpx2

    if not is_slack_file_url(url, settings.slack_api_url):
        raise UnreadFileError("the content is kept outside Slack")
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    content = bytearray()
    headers = {"Authorization": f"Bearer {SlackApi.require_token(settings)}"}
    try:
        with httpx2.stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS, follow_redirects=False) as response:
            media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
            if response.status_code in (302, 401, 403):
                raise UnreadFileError(_NO_SCOPE)
            response.raise_for_status()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > most_bytes:
                    raise UnreadFileError(f"the limit is {most_bytes // 10**6} MB")
                if time.monotonic() > deadline:
                    raise UnreadFileError("the download was too slow")
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise UnreadFileError("the download failed") from None
    # Without the scope, Slack sends its sign-in page or a redirect to it.
    if media_type == "text/html" and len(content) != size:
        raise UnreadFileError(_NO_SCOPE)
    return bytes(content), media_type


def send_file(api: SlackApi, user: str, name: str, content: bytes, comment: str, check: Check) -> None:
    """Send a file by DM. Nobody can see it until the last step, and `check` runs just before that step."""
    import httpx2

    channel = api.read("conversations.open", users=user)["channel"]["id"]
    upload = api.read("files.getUploadURLExternal", filename=name, length=len(content))
    try:
        httpx2.post(upload["upload_url"], content=content, timeout=_TIMEOUT_SECONDS).raise_for_status()
    except httpx2.HTTPError:
        raise SlackUnavailableError("Slack did not take the file; check the network, or try later.") from None
    files = [{"id": upload["file_id"], "title": name}]
    api.write("files.completeUploadExternal", check, files=files, channel_id=channel, initial_comment=comment)
