"""A ticket's message as its author typed it: without HTML, signature or the mail that it quotes."""

import re
from functools import cache

from mailparser_reply import EmailReplyParser

from bot.files.documents import looks_like_html
from bot.files.documents.html import text_of_fragment

# What mail programs and help desks put around each.
_SIGNATURES = ".signature, .gmail_signature, .moz-signature, #Signature, #signature, [data-smartmail=gmail_signature]"
_QUOTES = (
    ".gmail_quote blockquote, .gmail_quote:not(:has(blockquote)), .gmail_attr, "
    ".yahoo_quoted, .freshdesk_quote, .moz-cite-prefix, .protonmail_quote, blockquote[type=cite], "
    "#divRplyFwdMsg, #divRplyFwdMsg ~ *"
)
_LANGUAGES = ["en", "de", "fr", "es", "it", "nl", "pl", "sv", "da", "cs", "ja", "ko", "zh"]
_LONGEST_SIGNATURE = 10
# Some of the library's patterns take quadratic time.
_LONGEST_PARSED, _LONGEST_LINE = 20_000, 250
# What no line of a signature looks like: a sentence, a postscript, or the rest of a sentence.
_PROSE = re.compile(r"\S \S+[.!]$|[?？。]$|^P\.?S\b|^[a-z]+ |(?:\S+ ){12}")
_COMPANY = re.compile(r"\b(?:Inc|Ltd|Co|Corp)\.$")


@cache
def _parser() -> EmailReplyParser:
    return EmailReplyParser(languages=list(_LANGUAGES))


def without_html(text: str, *, is_html: bool, leaving_out: str = "") -> str:
    return text_of_fragment(text, leaving_out) if is_html or looks_like_html(text) else text.replace("\r\n", "\n")


def _before_trailing_quote(lines: list[str]) -> int:
    end = next((at for at in range(len(lines), 0, -1) if not lines[at - 1].startswith(">")), 0)
    has_header = 1 < end < len(lines) and lines[end - 1].endswith((":", "：")) and re.search(r"[@\d]", lines[end - 1])
    return end - 1 if has_header else len(lines)


def _is_quoted_mail(header: str, rest: list[str]) -> bool:
    if rest[0].startswith(">"):
        # Otherwise there are answers between the quoted lines.
        return rest[-1].startswith(">")
    is_dated = re.search(r"\d{4}|\d:\d\d", header)
    return (
        header.startswith("-") or len(re.findall(r"^\w+ ?[:：]", header, re.M)) >= 4 or bool("@" in header and is_dated)
    )


def _is_signature(lines: list[str], above: list[str]) -> bool:
    if not above or above[-1].endswith((",", ":")) or len(lines) > _LONGEST_SIGNATURE:
        return False
    return lines[0] == "--" or not any(_PROSE.search(_COMPANY.sub("", line)) for line in lines[1:])


def _typed_lines(lines: list[str], *, keeps_quotes: bool) -> int:
    """The library cuts too readily: at a list's dash, a postscript, or "From: Berlin". In doubt, the text stays."""
    whole = "\n".join(re.sub(r"^-(?!-)", "•", line[:_LONGEST_LINE]) for line in lines)
    latest, *earlier = _parser().read(whole[:_LONGEST_PARSED]).replies
    if latest.headers or not (earlier or len(whole) <= _LONGEST_PARSED):
        return len(lines)
    if earlier:
        header = earlier[0].headers
        if keeps_quotes or not _is_quoted_mail(header, earlier[0].content.removeprefix(header).strip().split("\n")):
            return len(lines)
    typed, signature = latest.content.split("\n"), latest.signatures.split("\n")
    above = typed[: -len(signature)]
    return len(above if typed[len(above) :] == signature and _is_signature(signature, above) else typed)


def as_typed(text: str, *, is_html: bool, is_first: bool) -> str:
    """What a ticket's first message quotes is in no other, so that stays."""
    text = without_html(text, is_html=is_html, leaving_out=_SIGNATURES if is_first else f"{_SIGNATURES}, {_QUOTES}")
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    plain = [" ".join(line.split()) for line in lines]
    plain = plain if is_first else plain[: _before_trailing_quote(plain)]
    return "\n".join(lines[: _typed_lines(plain, keeps_quotes=is_first) if len(plain) > 1 else 1])
