"""A ticket's message as its author typed it: without HTML, signature or the mail that it quotes."""

import re
from functools import cache

from mailparser_reply import EmailReplyParser

from bot.files.documents import looks_like_html
from bot.files.documents.html import text_of_fragment

# What mail programs and help desks put around a signature, and around quoted mail.
_SIGNATURES = ".signature, .gmail_signature, .moz-signature, #Signature, #signature, [data-smartmail=gmail_signature]"
_QUOTES = (
    ".gmail_quote blockquote, .gmail_quote:not(:has(blockquote)), .gmail_attr, "
    ".yahoo_quoted, .freshdesk_quote, .moz-cite-prefix, .protonmail_quote, blockquote[type=cite], "
    "#divRplyFwdMsg, #divRplyFwdMsg ~ *"
)
_LANGUAGES = ["en", "de", "fr", "es", "it", "nl", "pl", "sv", "da", "cs", "ja", "ko", "zh"]
_LONGEST_SIGNATURE = 10
# Some of the library's patterns take quadratic time.
_LONGEST_PARSED = 20_000
_LONGEST_LINE = 250
# What no line of a signature looks like: a sentence, a postscript, or the rest of a sentence.
_PROSE = re.compile(r"\S \S+[.!]$|[?？。]$|^P\.?S\b|^[a-z]+ |(?:\S+ ){12}")
_COMPANY = re.compile(r"\b(?:Inc|Ltd|Co|Corp)\.$")


@cache
def _parser() -> EmailReplyParser:
    return EmailReplyParser(languages=list(_LANGUAGES))


def without_html(text: str, *, is_html: bool, leaving_out: str = "") -> str:
    """Return plain text, without the HTML elements that the CSS selector `leaving_out` matches."""
    return text_of_fragment(text, leaving_out) if is_html or looks_like_html(text) else text.replace("\r\n", "\n")


def _count_before_trailing_quote(lines: list[str]) -> int:
    """Count the lines before a closing quotation with a header such as "On 1 May, Tom wrote:", or else all lines."""
    end = len(lines)
    while end > 0 and lines[end - 1].startswith(">"):
        end -= 1
    has_header = 1 < end < len(lines) and lines[end - 1].endswith((":", "：")) and re.search(r"[@\d]", lines[end - 1])
    return end - 1 if has_header else len(lines)


def _is_quoted_mail(header: str, rest: list[str]) -> bool:
    if rest[0].startswith(">"):
        # If the last line is not quoted, the author has written between or below the quoted lines.
        return rest[-1].startswith(">")
    is_dated = re.search(r"\d{4}|\d:\d\d", header)
    has_mail_fields = len(re.findall(r"^\w+ ?[:：]", header, re.M)) >= 4
    return header.startswith("-") or has_mail_fields or bool("@" in header and is_dated)


def _is_signature(lines: list[str], above: list[str]) -> bool:
    if not above or above[-1].endswith((",", ":")) or len(lines) > _LONGEST_SIGNATURE:
        return False
    return lines[0] == "--" or not any(_PROSE.search(_COMPANY.sub("", line)) for line in lines[1:])


def _count_typed_lines(lines: list[str], *, keeps_quotes: bool) -> int:
    """Count the lines before any signature or quoted mail. In doubt, the text stays.

    The library's cuts are checked, since it cuts too readily: at a list's dash, a postscript, or "From: Berlin".
    """
    whole = "\n".join(re.sub(r"^-(?!-)", "•", line[:_LONGEST_LINE]) for line in lines)
    latest, *earlier = _parser().read(whole[:_LONGEST_PARSED]).replies
    if latest.headers or not (earlier or len(whole) <= _LONGEST_PARSED):
        return len(lines)
    if earlier:
        header = earlier[0].headers
        if keeps_quotes or not _is_quoted_mail(header, earlier[0].content.removeprefix(header).strip().split("\n")):
            return len(lines)
    typed = latest.content.split("\n")
    signature = latest.signatures.split("\n")
    above = typed[: -len(signature)]
    return len(above if typed[len(above) :] == signature and _is_signature(signature, above) else typed)


def as_typed(text: str, *, is_html: bool, is_first: bool) -> str:
    """Strip a message's HTML, signature and quoted mail. A first message keeps its quotes, which are in no other."""
    text = without_html(text, is_html=is_html, leaving_out=_SIGNATURES if is_first else f"{_SIGNATURES}, {_QUOTES}")
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    plain = [" ".join(line.split()) for line in lines]
    if not is_first:
        plain = plain[: _count_before_trailing_quote(plain)]
    count = _count_typed_lines(plain, keeps_quotes=is_first) if len(plain) > 1 else 1
    return "\n".join(lines[:count])
