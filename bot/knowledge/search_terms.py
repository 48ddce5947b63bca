"""Splitting text into the terms that the full-text index holds and is searched by."""

import re
import unicodedata

from bot.core.text import CJK

_TOKEN = re.compile(f"([{CJK}]+)|[^\\W_{CJK}]+")
_MOST_QUERY_TERMS = 40
_NOT_CONTENT = re.compile(r"@(?:customer|colleague|team)|https?://\S+")
_CHINESE_FILLER = re.compile("请问|您好|你好|谢谢|你们|我们|一下|怎么|如何|什么|可以|是否|[的了吗呢吧啊我您你]")
_MEASURE = re.compile(
    r"\d+|one|two|three|four|five|six|seven|ten|within|about|after|before|until|up|long|many|takes?|business|working"
    r"|(?:minute|hour|day|week|month|year|dollar|euro)s?|个?工|工作|作日|[日天时]内?|个?小时?|多[久少长]|分钟"
)
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about also am an and any are as at be been being but by can could d did do does doing don for from get got
        had has have having he hello her here hey hi him his how i if in into is it its just know let like ll m may me
        might more much my of on or our please re s she should so some sorry t tell than thank thanks that the their
        them then there these they this those to too us ve very want was we were what when where which who whom why
        will with would yes you your""",
    )
)


def terms(text: str) -> list[str]:
    """Return a text's words in lower case. SQLite cannot split Chinese, so that becomes overlapping pairs."""
    words: list[str] = []
    for token in _TOKEN.finditer(unicodedata.normalize("NFKC", text).lower()):
        cjk = token[1]
        if cjk:
            words += [cjk[start : start + 2] for start in range(max(1, len(cjk) - 1))]
        else:
            words.append(token[0])
    return words


def query_terms(text: str) -> list[str]:
    """Return the distinct words that say what a text is about."""
    content = terms(_CHINESE_FILLER.sub(" ", _NOT_CONTENT.sub(" ", text)))
    return list(dict.fromkeys(term for term in content if term not in _STOP_WORDS))[:_MOST_QUERY_TERMS]


def topic_terms(text: str) -> list[str]:
    """Return the query terms without figures and their units, since "within 3 business days" fits any topic."""
    return [term for term in query_terms(text) if not _MEASURE.fullmatch(term)]
