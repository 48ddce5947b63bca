"""Finding phone numbers, by their shape, by their label, or with the phonenumbers library."""

import re
import sys
from collections.abc import Iterator, Sequence

import phonenumbers

from bot.core.labels import DATE, LINK, digits_of, is_reference

# North American, Chinese and Brazilian numbers.
_SHAPE = re.compile(
    r"(?<![\w#.$-])(?:(?:\+?1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|1[3-9]\d[ -]?\d{4}[ -]?\d{4}"
    r"|\(\d\d\) ?9?\d{4}-\d{4})(?![\w-])",
    re.ASCII,
)
# Most other countries write a 0, an area code and groups of digits. Three groups of four are a parcel's number.
_NATIONAL = re.compile(
    r"(?<![\w#.,:/$=-])(?<!\d )(?!\d{4}.\d{4}.\d{4})(?:0[1-9](?:[ .-]\d\d|\d\d)(?:[ .-]\d\d){3}"
    r"|(?:\(0[1-9]\d{0,3}\) ?|0[1-9]\d{0,3}(?: ?[/-] ?| ))\d{3,8}(?:[ -]\d{2,6}){0,3})(?![\w/-]|[ .,:]\d\d)",
    re.ASCII,
)
_LABELLED = re.compile(
    r"(?:\b(?:(?:tele|cell)?phone|t[eé]l|mobile?|cell|call|ring|whatsapp|fax|(?:text|reach|contact) (?:me|us)"
    r"|(?:my|our|contact) number|t[eé]l[eé](?:phone|fo+n[oe]?)|handy|portable|m[oó]vil|cel+ular?e?|telemóvel|mobiel"
    r"|(?:meine|unsere|mijn) nummer|(?:mon|mi|meu|mio) n[uú]m[eé]ro|rufnummer|erreichen|ruf|r?appelez"
    r"|joindre|ll[aá]m[ae]n?me|mob|wa\.me/|[mtp](?=: ?[02-9]\d{9,10}\b))(?:nummer)?(?![a-z])"
    r"|电话|電話(?:番号)?|手机|热线|拨打|致电|전화(?:번호)?|[Тт]елефон)"
    rf"\.{{0,3}}(?:{LINK}(?:at|on|me|us|back|support|sie|mich|unter|moi|au|al|le|an)\b){{0,4}}{LINK}"
    r"([+(]{0,2}\d(?:[\d ()-]{5,16}|\d{1,4} ?/ ?[\d ]{5,10}|\d(?:\.\d\d){3}\.\d)\d)(?![\w:/])",
    re.ASCII | re.IGNORECASE,
)
# In "the phone number on my order is", the order only says whose phone it is.
_PHONE_OF_AN_ORDER = re.compile(
    r"\b(?:call|ring|text me|phone) (?:[a-z ]{1,30} )?(?:for|about|of) (?:the |this |my )?"
    r"(?:booking|parcel|shipment|item):? $"
    r"|\b(?:(?:(?:tele|cell)?phone|mobile|cell|tel|whatsapp|fax|contact) (?:number|no\.?|#) (?:for|on|of|in|with)"
    r"|(?:(?:tele)?phone|mobile|cell) (?:for|on)(?= (?:my|y?our|the|this) ))"
    r"(?: (?!number|no\b|id\b|ref)[a-z']{1,15}){1,4}(?: (?:is|was|to|should be):?|:)[\s*]{0,4}$",
    re.IGNORECASE,
)
_RANGE = re.compile(r"\d{4} ?- ?\d{4}")
_NUMBER_RUN = re.compile(r"(?:(?<![A-Za-z])|(?=\+))[+(]{0,2}\d[\d ()./-]{5,}\d\w?", re.ASCII)
_DATE_TIME_OR_IP = re.compile(
    r"(?<![\d.+-])(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?|(?:\d{1,3}\.){3}\d{1,3})(?![.-]?\d)"
)
_LONGEST_PHONE = 19


def _dialable(text: str, regions: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield the position and text of each number that the phonenumbers library recognises.

    The library is slow, so it is shown only runs of digits, without the dates and IP addresses that fill pasted logs.
    """
    for run in _NUMBER_RUN.finditer(_DATE_TIME_OR_IP.sub(lambda other: "\n" * len(other[0]), text)):
        digits = digits_of(run[0])
        # A bare run of digits is more often an order number. In a row of figures, the library would find only those.
        is_a_row = len(digits) > _LONGEST_PHONE and run[0].replace(" ", "") == digits
        if run[0].isdigit() or len(digits) < 7 or is_a_row:
            continue
        tries: list[tuple[str | None, int]] = [(region, phonenumbers.Leniency.STRICT_GROUPING) for region in regions]
        if "+" in run[0]:
            tries.insert(0, (None, phonenumbers.Leniency.POSSIBLE))
        for region, leniency in tries:
            for match in phonenumbers.PhoneNumberMatcher(run[0], region, leniency, max_tries=sys.maxsize):
                if not match.raw_string.isdigit():
                    yield run.start() + match.start, match.raw_string


def find_phones(text: str, regions: Sequence[str]) -> Iterator[str]:
    """Yield each phone number in the text. The same one may come more than once."""
    phones = [(shape.start(), shape[0]) for shape in _SHAPE.finditer(text)]
    phones += [(shape.start(), shape[0]) for shape in _NATIONAL.finditer(text) if 10 <= len(digits_of(shape[0])) <= 12]
    phones += [(labelled.start(1), labelled[1]) for labelled in _LABELLED.finditer(text)]
    for start, phone in [*phones, *_dialable(text, regions)]:
        if len(digits_of(phone)) < 7 or DATE.match(phone) or _RANGE.fullmatch(phone):
            continue
        # No order number starts with a plus.
        if "+" in phone or not is_reference(text, start) or _PHONE_OF_AN_ORDER.search(text, max(0, start - 80), start):
            yield phone
