"""Figures with their units, read so that "two weeks", "14 days" and "十四天" are the same figure."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from bot.judges.local.words import MASK, folded, terms

_MAX_FIGURES = 12
_DAY = 86_400
# A unit's spellings, then the kind of thing it measures and its size.
_UNITS: list[tuple[str, str, float]] = [
    ("seconds?|secs?|秒", "duration", 1),
    ("minutes?|mins?|分钟", "duration", 60),
    ("(?:business |working )?(?:hours?|hrs?|h)|个?小时", "duration", 3600),
    ("(?:business |working |calendar |full )?days?|个?(?:工作|自然)日|天|日(?=内)", "duration", _DAY),
    ("weeks?|周(?!岁)|个?星期", "duration", 7 * _DAY),
    ("months?|个月", "duration", 30 * _DAY),
    ("years?|年", "duration", 360 * _DAY),
    ("st|nd|rd|th|号", "ordinal", 1),
    ("%|percent|per cent", "percent", 1),
    (r"\$|usd|dollars?|bucks|美元", "money $", 1),
    ("€|eur|euros?|欧元", "money €", 1),
    ("£|gbp|英镑", "money £", 1),
    ("¥|rmb|cny|yuan|元|块", "money ¥", 1),
    ("kb", "size", 1e3),
    ("mb|megabytes?", "size", 1e6),
    ("gb|gigabytes?|gigs?", "size", 1e9),
    ("tb|terabytes?", "size", 1e12),
    ("kg|kilos?|kilograms?|公斤|千克", "weight", 1000),
    ("grams?|克", "weight", 1),
]
_UNIT_RULES = [(re.compile(f"[ -]?(?:{spellings})(?![a-z])"), kind, size) for spellings, kind, size in _UNITS]
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_NUMBER_WORDS |= {word: 20 + 10 * step for step, word in enumerate(_TENS.split())}
_SPELLED = re.compile(r"\b(?:{0})\b(?:[- ](?:{0})\b)?(?: hundred| thousand)?".format("|".join(_NUMBER_WORDS)))
_CHINESE_DIGITS = dict(zip("零一二三四五六七八九两", [*range(10), 2], strict=True))
_CHINESE_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_CHINESE_SPELLED = re.compile(
    "(?<![第周期\\d])[一二三四五六七八九两十][零一二三四五六七八九两十百千万]{0,8}"
    "(?=[到至]|个?(?:工作日|小时|星期)|个月|分钟|[天周年元折])|[二三四五六七八九两十][一二三四五六七八九十百千万]{0,4}(?=[次台件人位张])"
)
_NUMBER = r"\d{1,12}(?:,\d{3}){0,4}(?:\.\d{1,6})?"
_FIGURE = re.compile(
    rf"(?<![a-z\d])(?<!\d[.,])(?:(?P<sign>[$€£¥]) ?)?v?(?P<low>{_NUMBER})(?P<patch>(?:\.\d{{1,6}}){{1,3}})?"
    rf"(?: ?(?:-|–|~|to|or|and|到|至) ?[$€£¥]?(?P<high>{_NUMBER}))?(?P<scale>k\b|万| million)?"
)
_CLOCK = re.compile(r"(?<![\d.])(\d{1,2})(?:[:.](\d\d))? ?([ap])\.?m\b|(?<!\d)(\d{1,2})(?::(\d\d)|点)")
# "3% to 5%" is one range, not two figures.
_REPEATED_UNIT = re.compile(r"(?<=\d)(%| ?[a-z]{1,8}|天|元)(?= ?(?:to|-|~|到|至) ?[\d.]{1,8}\1)")
_RATE = re.compile(r"(?: ?[a-z]+)? ?(?:/|per |a |an |each |every )(second|minute|hour|day|week|month|year)")
_SCALES = {"k": 1e3, "万": 1e4, " million": 1e6}


class Figure(NamedTuple):
    """A value or range. Only figures of one `kind` can be compared;

    `per` is a rate's period, and `patch` what follows the second part of a version number.
    """

    kind: str
    low: float
    high: float
    per: str = ""
    patch: str = ""

    @property
    def has_unit(self) -> bool:
        return not self.kind.startswith(("count", "number"))

    def comparable(self, other: "Figure") -> bool:
        return self.kind == other.kind or (self.kind.startswith("money") and other.kind.startswith("money"))

    def answers(self, wanted: str | None) -> bool:
        """Whether this is the sort of figure that a question asks for."""
        is_time = self.kind in ("duration", "clock")
        return is_time if wanted in ("time", "moment") else wanted == "amount" and not is_time

    def agrees(self, source: "Figure") -> bool:
        if self.per and source.per and self.per != source.per:
            return False
        if self.patch and source.patch and self.patch != source.patch:
            return False
        if self.kind != source.kind:
            # "You get 25" and "25 users" both agree with "25 seats".
            loose = [figure.kind.startswith(("count", "number", "ordinal")) for figure in (self, source)]
            is_bare = "number" in (self.kind, source.kind)
            return (all(loose) or is_bare) and math.isclose(self.low, source.low)
        # A year is 12 months or 365 days, and a gigabyte 1,000 or 1,024 megabytes.
        slack = 0.025 if self.kind == "size" or (self.kind == "duration" and self.low > 300 * _DAY) else 1e-9
        if self.kind == "clock":
            return self.low % 720 == source.low % 720
        return source.low * (1 - slack) <= self.low and self.high <= source.high * (1 + slack)


@lru_cache(maxsize=4096)
def figures(sentence: str) -> tuple[Figure, ...]:
    """Masked addresses count too: `[email 2]` is not `[email 1]`."""
    found = [Figure(kind, float(number[:9]), float(number[:9])) for kind, number in MASK.findall(sentence)]
    text = _in_digits(MASK.sub(" ", folded(sentence)))
    for clock in _CLOCK.finditer(text):
        minutes = int(clock[1] or clock[4]) * 60 + int(clock[2] or clock[5] or 0)
        found.append(Figure("clock", minutes, minutes))
    text = _CLOCK.sub(" ", text)
    for match in _FIGURE.finditer(text):
        rest = text[match.end() :]
        kind, size, used = _unit(match["sign"] or rest)
        scale = size * _SCALES.get(match["scale"], 1)
        low, high = sorted(float(end.replace(",", "")) * scale for end in (match["low"], match["high"] or match["low"]))
        if match["patch"] or (kind.startswith("count") and "." in match["low"]):
            kind = "number"
        rate = _RATE.match(rest, 0 if match["sign"] else used)
        found.append(Figure(kind, low, high, rate[1] if rate else "", match["patch"] or ""))
    return tuple(found[:_MAX_FIGURES])


def _unit(rest: str) -> tuple[str, float, int]:
    """The kind and size of the unit that `rest` begins with, and its length in characters."""
    for rule, kind, size in _UNIT_RULES:
        if unit := rule.match(rest):
            return kind, size, unit.end()
    noun = re.match(r"[ -]([a-z]{3,})| ?个?([\u4e00-\u9fff])", rest)
    if noun and (stems := terms(noun[1] or noun[2])):
        return f"count {min(stems)}", 1, noun.end()
    return "number", 1, 0


def _in_digits(text: str) -> str:
    text = re.sub(r"\b(within|for|about|after|takes?|to|have) an? (?=hour|day|week|month|year)", r"\1 1 ", text)
    text = re.sub(r"\bbetween (?=\d)|\bone(?![ -](?:business|working|hour|day|week|month|year))\b(?<!-one)", "", text)
    text = _REPEATED_UNIT.sub("", text)
    text = _SPELLED.sub(lambda match: str(_english_value(match[0])), text)
    return _CHINESE_SPELLED.sub(lambda match: str(_chinese_value(match[0])), text.replace("半年", "6个月"))


def _english_value(spelled: str) -> int:
    words = re.split("[- ]", spelled)
    return sum(_NUMBER_WORDS.get(word, 0) for word in words) * {"hundred": 100, "thousand": 1000}.get(words[-1], 1)


def _chinese_value(spelled: str) -> int:
    total = digit = 0
    for character in spelled:
        if character == "万":
            total, digit = (total + digit) * _CHINESE_POWERS[character], 0
        elif character in _CHINESE_POWERS:
            total, digit = total + (digit or 1) * _CHINESE_POWERS[character], 0
        else:
            digit = _CHINESE_DIGITS[character]
    return total + digit
