"""Replacing contact details and secrets with tags such as `[email 1]`.

One value gets one tag throughout a case, so the judge can still see that a reply gave the wrong address.
"""

import hashlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import phonenumbers

from bot.core.brief import Brief
from bot.core.credentials import find_secrets

_LETTER = "A-Za-z0-9_À-ɏ"
_EMAIL = re.compile(
    rf"(?<![{_LETTER}.+%-])[{_LETTER}][{_LETTER}.+%'-]{{0,63}}@(?:[{_LETTER}-]{{1,63}}\.){{1,9}}[A-Za-z]{{2,24}}"
)
# What only looks like an address: a host to log in to, a remote path, a picture for sharp screens.
_BEFORE_A_HOST = re.compile(r"(?:://(?:[^\s/]*:)?|\b(?:ssh|sftp|scp|rsync)(?: -\S+(?: [^\s@-][^\s@]*)?)* )$")
_A_HOST = re.compile(r"git@|[^@]+@(?:\dx\.(?:png|jpe?g|webp|gif|svg)|[^\s:]+:(?:[~/]|[\w.-]+/))")
# Each card network's first digits, with the lengths that it issues.
_ISSUED_CARD_NUMBER = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12,17}|(?:35|6\d)\d{14,17}|5[06-8]\d{11,17}"
)
_CARD = re.compile(
    r"(?<![\w#-])([2-6]\d{3}(?:\d{9,15}|[ -]\d{6}[ -]\d{4,5}|(?:[ -]\d{4}){3}))(?![\w-])( \d{3}\b)?", re.ASCII
)
_PLAIN_SEPARATORS = str.maketrans("\xa0\u202f\u2009\u2010\u2011\u2012", "   ---")
_PHONE_SHAPE = re.compile(
    r"(?<![\w#.$-])(?:(?:\+?1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|1[3-9]\d[ -]?\d{4}[ -]?\d{4})(?![\w-])",
    re.ASCII,
)
_LABELLED_PHONE = re.compile(
    r"(?:\b(?:(?:tele)?phone|tel|mobile|cell|call|ring|whatsapp|fax|(?:text|reach|contact) (?:me|us)|(?:my|our) number)"
    r"\b|电话|手机|热线|拨打|致电)(?:[ .:：]|\b(?:number|no|is|at|on|me|us|back|support)\b|号码?|是|为){0,12}"
    r"(\+?\(?\d[\d ()-]{5,16}\d)(?![\w:/])",
    re.ASCII | re.IGNORECASE,
)
_DATE_OR_RANGE = re.compile(r"\d{4}-\d\d?-\d\d?.*|\d\d?-\d\d?-\d{4}.*|\d{4} ?- ?\d{4}")
_ORDER_LABEL = re.compile(
    r"(?:\b(?:order|invoice|ticket|tracking|ref|reference|serial|case|sku|imei|id)\b|单号|订单|运单|编号|序列号)"
    r"(?:\W|_|number|no|is|was|id|号|是|为)*$",
    re.IGNORECASE,
)
_MANY_DIGITS = re.compile(r"(?:\d[ ().-]{0,2}){7}")
_NUMBER_RUN = re.compile(r"(?:(?<![A-Za-z])|(?=\+))[+(]{0,2}\d[\d ()./-]{5,}\d\w?", re.ASCII)
_DATE_TIME_OR_IP = re.compile(
    r"(?<![\d.+-])(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?|(?:\d{1,3}\.){3}\d{1,3})(?![.-]?\d)"
)
_VALUE_START = re.compile(r"(?<![A-Za-z0-9])\S")
_ALPHANUMERIC = re.compile("[A-Za-z0-9]")
_SHORTEST_VALUE = 3
_LONGEST_PHONE = 19
_TAG = re.compile(r"\[(?:email|phone|card|secret) \d+\]")
# The rest of a number is a country or trunk code, which people add or leave out.
_PHONE_DIGITS_COMPARED = 9


class _Found(NamedTuple):
    """A value to mask. `identity` is the same however the value is written."""

    kind: str
    text: str
    identity: str

    @property
    def check(self) -> str:
        """A 16-bit hash of the value: enough to tell a case's few values apart, and too short to give one away."""
        return hashlib.sha256(f"{self.kind} {self.identity}".encode()).hexdigest()[:4]


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _is_card(number: str) -> bool:
    digits = _digits(number)
    # The Luhn check: double every second digit from the right, and add up the digits of the results.
    luhn = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return luhn % 10 == 0 and bool(_ISSUED_CARD_NUMBER.fullmatch(digits))


def _emails(text: str) -> Iterator[str]:
    for email in _EMAIL.finditer(text):
        start = email.start()
        if not (
            _A_HOST.match(text[start : email.end() + 100]) or _BEFORE_A_HOST.search(text[max(0, start - 80) : start])
        ):
            yield email[0]


def _dialable(text: str, regions: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield the position and text of each number that the phonenumbers library recognises.

    The library is slow, so it is shown only runs of digits, without the dates and IP addresses that fill pasted logs.
    """
    for run in _NUMBER_RUN.finditer(_DATE_TIME_OR_IP.sub(lambda other: "\n" * len(other[0]), text)):
        digits = _digits(run[0])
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


def _numbers(text: str, regions: Sequence[str]) -> Iterator[_Found]:
    """Yield the payment card numbers and phone numbers in the text."""

    def is_reference(start: int) -> bool:
        """Whether the text before `start` introduces an order number or the like."""
        before = text[max(0, start - 30) : start]
        return bool(_ORDER_LABEL.search(before) or re.search(r"(?:[A-Za-z\d]-|#)$", before))

    for card in _CARD.finditer(text):
        # Three more digits are the end of a long card number, or its security code.
        number = next(filter(_is_card, (card[0], card[1])), None)
        if number and (" " in number or not is_reference(card.start())):
            yield _Found("card", number, _digits(number))
    phones = [(shape.start(), shape[0]) for shape in _PHONE_SHAPE.finditer(text)]
    phones += [(labelled.start(1), labelled[1]) for labelled in _LABELLED_PHONE.finditer(text)]
    for start, phone in [*phones, *_dialable(text, regions)]:
        if len(_digits(phone)) >= 7 and not _DATE_OR_RANGE.fullmatch(phone) and not is_reference(start):
            yield _Found("phone", phone, _digits(phone)[-_PHONE_DIGITS_COMPARED:])


def _find_values(text: str, regions: Sequence[str]) -> Iterator[_Found]:
    if "@" in text:
        yield from (_Found("email", email, email.lower()) for email in _emails(text))
    yield from (_Found("secret", secret, secret) for secret in map(str.strip, find_secrets(text)))
    if _MANY_DIGITS.search(text):
        yield from _numbers(text, regions)


class Masker:
    """Hides in all of a case's texts whatever is recognised in any of them.

    Text that was masked before keeps its tags. `earlier` gives their checks, so that each stays with its own value.
    """

    def __init__(self, texts: Iterable[str], regions: Sequence[str], earlier: Mapping[str, str] | None = None) -> None:
        self.checks = dict(earlier or {})
        unclaimed = {check: tag for tag, check in self.checks.items()}
        self._tag_of: dict[str, str] = {}
        tags: dict[tuple[str, str], str] = {}
        counts: Counter[str] = Counter()

        def next_tag(kind: str) -> str:
            while True:
                counts[kind] += 1
                if (tag := f"[{kind} {counts[kind]}]") not in self.checks:
                    return tag

        for text in texts:
            for found in _find_values(text.translate(_PLAIN_SEPARATORS), regions):
                if found.text in self._tag_of:
                    continue
                key = (found.kind, found.identity)
                if key not in tags:
                    tags[key] = unclaimed.pop(found.check, "") or next_tag(found.kind)
                    self.checks[tags[key]] = found.check
                self._tag_of[found.text] = tags[key]
        # Values are looked up by their first characters, longest first. One pattern of all the values would take
        # time in proportion to their number, at every place in the text.
        lengths = defaultdict(set)
        for value in self._tag_of:
            lengths[value[:_SHORTEST_VALUE]].add(len(value))
        self._lengths_by_start = {start: sorted(sizes, reverse=True) for start, sizes in lengths.items()}

    def mask(self, text: str) -> str:
        if not self._tag_of:
            return text
        plain = text.translate(_PLAIN_SEPARATORS)
        parts: list[str] = []
        copied_to = 0
        for place in _VALUE_START.finditer(plain):
            start = place.start()
            if start < copied_to:
                continue
            for length in self._lengths_by_start.get(plain[start : start + _SHORTEST_VALUE], ()):
                tag = self._tag_of.get(plain[start : start + length])
                if tag and not _ALPHANUMERIC.match(plain, start + length):
                    parts += [plain[copied_to:start], tag]
                    copied_to = start + length
                    break
        return "".join([*parts, plain[copied_to:]]) if parts else text

    def unmask(self, text: str) -> str:
        """Put the values back in place of their tags. A draft should give the real support address."""
        value_of = {tag: value for value, tag in reversed(self._tag_of.items())}
        return _TAG.sub(lambda tag: value_of.get(tag[0], tag[0]), text)


def without_tag_numbers(text: str) -> str:
    """Turn each tag such as `[email 2]` into `[email]`."""
    return _TAG.sub(lambda tag: tag[0].split()[0] + "]", text)


def masked_text(text: str, regions: Sequence[str]) -> str:
    return Masker([text], regions).mask(text)


def masked(brief: Brief, regions: Sequence[str], earlier: Mapping[str, str] | None = None) -> tuple[Brief, Masker]:
    """Return a masked copy of the brief's texts, without attachments or lessons, and the Masker that made it."""
    texts = [
        brief.question,
        brief.reply,
        brief.context,
        *brief.expected_answers,
        *(turn.text for turn in brief.history),
    ]
    masker = Masker([*texts, *(f"{passage.title}\n{passage.text}" for passage in brief.passages)], regions, earlier)
    mask = masker.mask
    return Brief(
        question=mask(brief.question),
        reply=mask(brief.reply),
        context=mask(brief.context),
        expected_answers=list(map(mask, brief.expected_answers)),
        history=[turn.model_copy(update={"text": mask(turn.text)}) for turn in brief.history],
        passages=[p.model_copy(update={"title": mask(p.title), "text": mask(p.text)}) for p in brief.passages],
    ), masker
