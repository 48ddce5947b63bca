"""The text that a person sees in a Slack message, with roles in place of the names of those mentioned."""

import re
from collections.abc import Collection, Iterable
from xml.sax.saxutils import unescape

from bot.conversations.conversation import EVERYONE, GROUP, File
from bot.core import Json

_TOKEN = re.compile(r"<([^<>\s|][^<>|]*)(?:\|([^<>]*))?>")
_PREVIEW_MARKS = ("from_url", "original_url", "is_app_unfurl", "app_unfurl_url")
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp")
_TEXT_TYPES = ("text/", "application/json", "application/xml", "application/x-yaml", "application/x-ndjson")
_BLOCKS_WITHOUT_CONTENT = (None, "divider", "actions", "context_actions", "input")
_FILE_MENTIONS = ("canvas", "file", "list_record")


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(part.strip("\n") for part in parts if part.strip())


def _link(url: str, label: str | None) -> str:
    """Write a link as text, with its address only where the label does not already give that."""
    bare = re.sub(r"^(?:https?://|mailto:|tel:)", "", url)
    if not label:
        return url if url.startswith("http") else bare
    return label if label in (url, bare) or url.startswith("tel:") else f"{label} ({url})"


class MessageReader:
    """Reads one message, and collects its `files` and `mentions`. In a form, bold marks a label, so it is kept."""

    def __init__(self, customers: Collection[str] = (), *, is_form: bool = False) -> None:
        self._customers = customers
        self._is_form = is_form
        self.files: list[File] = []
        self.mentions: list[str] = []
        self._attached_ids: list[str] = []

    def message(self, message: Json) -> str:
        """Return the text of a whole message: its body, attachments and emails."""
        self._attached_ids = [file["id"] for file in message.get("files") or [] if "id" in file]
        # Where there are blocks, Slack shows `text` only in notifications.
        body = self._blocks(message.get("blocks")) or self.mrkdwn(message.get("text"))
        attachments = map(self._attachment, message.get("attachments") or [])
        return _lines([body, *attachments, *map(self._file, message.get("files") or [])]).strip()

    def mrkdwn(self, text: str | None) -> str:
        """Return text in Slack's markup with its mentions, links and escapes written out."""
        return unescape(_TOKEN.sub(self._token, text or ""))

    def _mention(self, user: str | None) -> str:
        self.mentions.append(user or GROUP)
        return "@customer" if user in self._customers else "@colleague"

    def _token(self, token: re.Match[str]) -> str:
        target, label = token.groups()
        if target.startswith("@"):
            return self._mention(target[1:])
        if target.startswith("#"):
            return f"#{label or 'channel'}"
        if target.startswith("!"):
            if not target.startswith("!date"):
                self.mentions.append(GROUP if target.startswith("!subteam") else EVERYONE)
            return label or ("@team" if target.startswith("!subteam") else f"@{target[1:]}")
        return _link(target, label) if ":" in target else token[0]

    def _text_object(self, text: Json | str | None) -> str:
        if not isinstance(text, dict):
            return self.mrkdwn(text)
        return self.mrkdwn(text.get("text")) if text.get("type") == "mrkdwn" else str(text.get("text") or "")

    def _blocks(self, blocks: list[Json] | None) -> str:
        return _lines(map(self._block, blocks or []))

    def _block(self, block: Json) -> str:
        match block.get("type"):
            case "rich_text":
                return _lines(map(self._rich_block, block.get("elements") or []))
            case "section" | "header":
                return _lines(map(self._text_object, [block.get("text"), *(block.get("fields") or [])]))
            case "context":
                return " ".join(map(self._text_object, block.get("elements") or []))
            case "markdown" | "raw_text" | "raw_number":
                return str(block.get("text") or block.get("value") or "")
            case "table" | "data_table":
                return _lines(" | ".join(self._block(cell or {}) for cell in row) for row in block.get("rows") or [])
            case "alert":
                return self._text_object(block.get("text"))
            case "carousel":
                return self._blocks(block.get("elements"))
            case "layout":
                rows = ([item.get("block") or {} for item in row.get("items") or []] for row in block.get("rows") or [])
                label = block.get("label") if block.get("is_label_visible") else None
                return _lines([label or "", *(" | ".join(filter(None, map(self._block, row))) for row in rows)])
            case "card" | "container":
                texts = map(self._text_object, map(block.get, ("title", "subtitle", "body", "subtext")))
                title = self._block(block.get("rich_text_title") or {})
                return _lines([title, *texts, self._blocks(block.get("child_blocks"))])
            case kind if kind not in _BLOCKS_WITHOUT_CONTENT:
                self.files.append(File(str(kind)))
        return ""

    def _rich_block(self, block: Json) -> str:
        if "elements" not in block:
            return self._inline(block)
        elements = block["elements"] or []
        if block.get("type") == "rich_text_list":
            indent = "  " * min(block.get("indent") or 0, 8)
            first = (block.get("offset") or 0) + 1
            marks = [f"{first + n}." if block.get("style") == "ordered" else "•" for n in range(len(elements))]
            items = zip(marks, elements, strict=True)
            return _lines(f"{indent}{mark} {self._rich_block(item)}" for mark, item in items)
        text = "".join(map(self._inline, elements))
        if block.get("type") == "rich_text_preformatted":
            return f"```\n{text}\n```"
        return "> " + text.replace("\n", "\n> ") if block.get("type") == "rich_text_quote" else text

    def _inline(self, element: Json) -> str:
        text = str(element.get("text") or element.get("label") or element.get("fallback") or element.get("value") or "")
        match kind := element.get("type"):
            case "user" | "canvas_user_mention":
                return self._mention(element.get("user_id"))
            case "usergroup":
                self.mentions.append(GROUP)
                return "@team"
            case "channel":
                return "#channel"
            case "broadcast":
                self.mentions.append(EVERYONE)
                return f"@{element.get('range')}"
            case "emoji":
                return f":{element.get('name')}:"
        if element.get("elements"):
            return self._rich_block(element)
        if element.get("url") and kind not in _FILE_MENTIONS:
            return _link(element["url"], text)
        if kind in _FILE_MENTIONS or not (text or kind == "text"):
            # What it stands for cannot be read here, so it counts as an unread file, unless that is attached too.
            if element.get("file_id") not in self._attached_ids:
                self.files.append(File(text or str(kind)))
            return f"[{kind}: {text}]" if text else f"[{kind}]"
        style = element.get("style") or {}
        if self._is_form and style.get("bold") and (label := text.strip()):
            return text.replace(label, f"*{label}*", 1)
        if style.get("code"):
            return f"`{text}`"
        return f"~{text}~" if style.get("strike") else text

    def _attachment(self, attachment: Json) -> str:
        forwarded = attachment.get("is_share") or attachment.get("is_msg_unfurl")
        if not forwarded and any(map(attachment.get, _PREVIEW_MARKS)):
            return ""  # A web page's preview is not something the author wrote.
        if attachment.get("image_url"):
            self.files.append(File("image"))
        quoted = (entry.get("message", {}).get("blocks") for entry in attachment.get("message_blocks") or [])
        fields = [self._field(field) for field in attachment.get("fields") or []]
        body = _lines(
            [
                self.mrkdwn(attachment.get("pretext")),
                self.mrkdwn(attachment.get("title")),
                self.mrkdwn(attachment.get("text")) or _lines(map(self._blocks, quoted)),
                self._blocks(attachment.get("blocks")),
                *fields,
                *map(self._file, attachment.get("files") or []),
            ]
        )
        if body or attachment.get("image_url"):
            return body
        return self.mrkdwn(attachment.get("fallback"))

    def _field(self, field: Json) -> str:
        label = self.mrkdwn(field.get("title")).rstrip("?？:：")
        value = self.mrkdwn(str(field.get("value") or ""))
        return ": ".join(filter(None, [label, value]))

    def _file(self, file: Json) -> str:
        """Return an email's text. Any other file is only added to `files`."""
        if file.get("filetype") == "email" and (body := file.get("plain_text") or file.get("preview_plain_text")):
            self.files += [File("attachment") for _ in file.get("attachments") or []]
            return _lines([file.get("subject") or file.get("title") or "", body])
        self.files.append(_file_of(file))
        return ""


def download_url(file: Json) -> str | None:
    """Return the address of a file's content. `url_private` is for viewing, and redirects for a PDF."""
    return file.get("url_private_download") or file.get("url_private")


def _file_of(file: Json) -> File:
    name = str(file.get("name") or file.get("title") or "file")
    media_type = file.get("mimetype") or ""
    # A remote file can name any host, and a deleted or hidden one has no content.
    if file.get("is_external") or file.get("mode") not in (None, "hosted", "snippet"):
        return File(name)
    url = download_url(file)
    size = int(file.get("size") or 0)
    if media_type in _PICTURE_TYPES:
        return File(name, "picture", url, size)
    if file.get("mode") == "snippet" or media_type.startswith(_TEXT_TYPES):
        # Encoding raises on broken text, so that `is_readable` rejects the message.
        preview = str(file.get("preview") or "").encode().decode()
        # A preview of another size is cut short, or is Slack's own guess at a file that is not UTF-8.
        is_other_size = size and not 0 <= size - len(preview.encode()) <= 2
        is_excerpt = bool(file.get("preview_is_truncated") or file.get("lines_more") or is_other_size)
        return File(name, "text", url, size, preview, is_excerpt)
    return File(name)
