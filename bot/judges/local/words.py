"""The words of a sentence, made fit for models and for comparing."""

import re
import unicodedata
from functools import lru_cache

from bot.core.text import HAN, language

LINK = re.compile(r"https?://[^\s<>|)\]，。]+")
MASK = re.compile(r"\[(email|phone|card|secret) (\d+)\]")
HAN_RUN = re.compile(f"[{HAN}]+")
_MARKUP = re.compile(r"(?<!\w)@[A-Za-z]\w*|:[a-z_]{2,30}:|</?\w{1,8}>|[*`#•]+|^\s*(?:[-–]|\d{1,2}[.)、]|[QA]:)\s")
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?|\d+(?:\.\d+)?")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ments?|ing|ied|ies|ed|es|ly|(?<!s)s|e|y)$")
_CHINESE_FILLER = re.compile(
    "我们|你们|可以|请问|什么|怎么|如何|是否|[的了吗呢吧哦啊呀哈您你我请是在就也都和与及或把被这那个不没无]"
)


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ENGLISH_FILLER = _set(
    "a about after again all also am an and any are as at be because been before being both but by can cannot could "
    "did do does doing don for from get gets got had has have having he hello her here hey hi him his how i if in "
    "into is it its just know let like may me might more most much must my never no nor not now of on once one only "
    "or other our out over own please really same shall she should so some sorry still such sure than thank thanks "
    "that the their them then there these they this those through to too under unfortunately until up us very was "
    "we well were what when where which while who whom why will with would yes you your yours"
)
# Common words of the other main languages in Latin letters, none of them also common in English.
_FOREIGN = _set(
    "el los las una por para que su sus con del está gracias hola puede días de en la le les des une est vous votre "
    "nous pour pas avec dans je et du sur merci bonjour der das und ist sie ihr ihre ihren nicht wir mit für ein eine "
    "ich den zu wird von können não você uma seu sua em obrigado il di che è sono della grazie het een van niet uw "
    "zijn och att är för inte jest się nie bir için yang dan anda untuk của bạn không"
)


def plain(text: str) -> str:
    """Without links, mentions and markup, which tell a model nothing."""
    return " ".join(_MARKUP.sub(" ", LINK.sub(" ", text)).replace("’", "'").split())


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", plain(text)).lower()


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    """Stems of the English content words, and pairs of neighbouring Chinese characters."""
    text = folded(text)
    words = (word.partition("'")[0] for word in _WORD.findall(text) if not word.endswith("n't"))
    found = {_stem(word) for word in words if word not in _ENGLISH_FILLER}
    for run in HAN_RUN.findall(_CHINESE_FILLER.sub(" ", text)):
        found.update(run[start : start + 2] for start in range(max(1, len(run) - 1)))
    return frozenset(found)


def _stem(word: str) -> str:
    stem = _ENDING.sub("", word)
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] and stem.isalpha() else stem


def share(part: frozenset[str], whole: frozenset[str]) -> float:
    """How much of `part` is found in `whole`."""
    return len(part & whole) / len(part) if part else 0.0


def tokens(text: str) -> list[str]:
    """English words and Chinese characters, in order."""
    return re.findall(f"[{HAN}]|[^\\W{HAN}]+", folded(text))


def language_of(text: str) -> str:
    """`en`, `zh` or `other`. Unlike the script alone, this tells Spanish or German from English."""
    return _language_of(text[:2000])


@lru_cache(maxsize=256)
def _language_of(opening: str) -> str:
    text = plain(MASK.sub(" ", opening))
    if (script := language(text)) != "en":
        return script
    words = set(tokens(text))
    if len(words & _FOREIGN) > max(1, len(words & _ENGLISH_FILLER)):
        return "other"
    # Chinese support writing is full of English product names.
    han = sum(map(len, HAN_RUN.findall(text)))
    return "zh" if han > 3 and 2 * han > len(words) and not re.search("[\u3040-\u30ff]", text) else "en"
