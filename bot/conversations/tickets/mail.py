"""A ticket's message as its author typed it: without HTML, signature or the mail that it quotes."""

import re
from functools import cache

from mailparser_reply import EmailReplyParser

from bot.files.documents import looks_like_html
from bot.files.documents.html import text_of_fragment

# What mail programs and help desks put around each.
_SIGNATURES = ".signature, .gmail_signature, .moz-signature, #Signature, #signature, [data-smartmail=gmail_signature]"
_QUOTES = (
    ".gmail_quote, .yahoo_quoted, .freshdesk_quote, .moz-cite-prefix, .protonmail_quote, blockquote[type=cite], "
    "#divRplyFwdMsg, #divRplyFwdMsg ~ *"
)
_LANGUAGES = ["en", "de", "fr", "es", "it", "nl", "pl", "sv", "da", "cs", "ja", "ko", "zh"]
_LONGEST_SIGNATURE = 10
# Some of the library's patterns take quadratic time.
_LONGEST_PARSED = 20_000
_SENTENCE = re.compile(r"(?:\S+ ){3}\S*[.?!]$|[?？。]$|^•", re.MULTILINE)


@cache
def _parser() -> EmailReplyParser:
    return EmailReplyParser(languages=list(_LANGUAGES))


def without_html(text: str, *, is_html: bool, leaving_out: str = "") -> str:
    return text_of_fragment(text, leaving_out) if is_html or looks_like_html(text) else text.replace("\r\n", "\n")


def _without_trailing_quote(text: str) -> str:
    lines = text.split("\n")
    end = next((at for at in range(len(lines), 0, -1) if not lines[at - 1].startswith(">")), 0)
    has_header = 1 < end < len(lines) and lines[end - 1].endswith((":", "：")) and re.search(r"[@\d]", lines[end - 1])
    return "\n".join(lines[: end - 1]) if has_header else text


def _latest(text: str, *, keeps_quotes: bool) -> str:
    """The library cuts too readily: at a list's dash, a postscript, or "From: Berlin". In doubt, the text stays."""
    latest, *earlier = _parser().read(text).replies
    header = earlier[0].headers if earlier else ""
    rest = earlier[0].content.removeprefix(header).strip().split("\n") if earlier else []
    answers_inline = rest and rest[0].startswith(">") and not rest[-1].startswith(">")
    is_mail = "@" in header or header.count("\n") >= 3 or (re.search(r"\d:\d\d", header) and "\n" not in header)
    if latest.headers or (earlier and (keeps_quotes or answers_inline or not (is_mail or header.startswith("-")))):
        return text
    content, signature = str(latest.content), latest.signatures
    is_signature = signature and signature.count("\n") < _LONGEST_SIGNATURE and not _SENTENCE.search(signature)
    return (content.removesuffix(signature).strip() if is_signature else "") or content


def as_typed(text: str, *, is_html: bool, is_first: bool) -> str:
    """What a ticket's first message quotes is in no other, so that stays."""
    text = without_html(text, is_html=is_html, leaving_out=_SIGNATURES if is_first else f"{_SIGNATURES}, {_QUOTES}")
    lines = (re.sub(r"^- ", "• ", " ".join(line.split())) for line in text.split("\n"))
    text = "\n".join(filter(None, lines))
    if "\n" not in text:
        return text
    start = text[:_LONGEST_PARSED]
    kept = _latest(start, keeps_quotes=is_first)
    text = (
        kept if kept != start and start.startswith(kept) and (start == text or len(start) - len(kept) > 2000) else text
    )
    return text if is_first else _without_trailing_quote(text)
