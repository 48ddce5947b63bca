"""Helpers for English and Chinese text: telling the language, splitting sentences, shortening and counting."""

import re

HAN = "\u3400-\u4dbf\u4e00-\u9fff"
CJK = f"{HAN}\u3040-\u30ff\uac00-\ud7af"

HAN_CHARACTER = re.compile(f"[{HAN}]")
_KANA_OR_HANGUL = re.compile("[\u3041-\u3096\u30a1-\u30fa\uac00-\ud7af]")
# Chinese writers draw faces with kana: ヽ(´▽`)ノ
_EMOTICON = re.compile(f"[^\\s{HAN}]?[(（][^()（）{HAN}]{{1,12}}[)）][^\\s{HAN}]?")
_LATIN_WORD = re.compile(r"[A-Za-z]+")
_LETTER = re.compile(r"[^\W\d_]")
# An abbreviation with its figure: "approx. 5 days".
_SHORTENED = "(?i:{}) [\\d$€£¥]".format(
    "|".join(rf"(?<=\b{word}\.)" for word in ("approx", "ca", "max", "min", "incl", "excl", "vs", "est"))
)
_SENTENCE_END = re.compile(
    r"(?<=[。！？；])(?!”)|(?<=[。！？；]”)|(?<=[.!?]”) +(?=[A-Z])"
    rf"|(?<=[{HAN}][!?;])(?![!?])|(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b[ap]\.m\.)(?!{_SHORTENED})\s+|\n+"
    r"|(?<=\b[ap]\.m\.) +(?=[A-Z][a-z])(?![A-Z][a-z]+day|Eastern|Central|Mountain|Pacific)"
)


def language(text: str) -> str:
    """Return `zh`, `en` or `other`, by script alone: any language in Latin letters counts as `en`."""
    han_count = len(HAN_CHARACTER.findall(text))
    words = _LATIN_WORD.findall(text)
    if han_count and han_count >= len(words) and not has_kana_or_hangul(text):
        return "zh"
    return "en" if 2 * sum(map(len, words)) >= len(_LETTER.findall(text)) else "other"


def has_kana_or_hangul(text: str) -> bool:
    """Whether the text has enough kana or hangul to be Japanese or Korean, and not Chinese with ornaments."""
    return 5 * len(_KANA_OR_HANGUL.findall(_EMOTICON.sub("", text))) > len(HAN_CHARACTER.findall(text))


def sentences(text: str) -> list[str]:
    """Split the text into sentences, each an exact substring of it."""
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun: `1 reply`, `2,000 replies`."""
    plural = plural or noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def age(seconds: float) -> str:
    hours = int(seconds // 3600)
    if hours >= 48:
        return counted(hours // 24, "day")
    return counted(hours, "hour") if hours > 0 else "under an hour"


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{seconds / 3600:.1f} h"
