"""Replacing contact details, account numbers and secrets with tags such as `[email 1]`.

One value gets one tag throughout a case, so the judge can still see that a reply gave the wrong address.
"""

import hashlib
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from bot.core.account_numbers import find_account_numbers
from bot.core.brief import Brief
from bot.core.credentials import find_secrets
from bot.core.labels import digits_of, is_figure, is_reference
from bot.core.phones import find_phones

_LETTER = "A-Za-z0-9_À-ɏ"
_EMAIL = re.compile(
    rf"(?<![{_LETTER}.+%-])[{_LETTER}][{_LETTER}.+%'-]{{0,63}}@(?:[{_LETTER}-]{{1,63}}\.){{1,9}}[A-Za-z]{{2,24}}"
)
# What only looks like an address: a host to log in to, a remote path, a picture for sharp screens.
_BEFORE_A_HOST = re.compile(r"(?:://(?:[^\s/]*:)?|\b(?:ssh|sftp|scp|rsync)(?: -\S+(?: [^\s@-][^\s@]*)?)* )$")
_A_HOST = re.compile(r"git@|[^@]+@(?:\dx\.(?:png|jpe?g|webp|gif|svg)|[^\s:]+:(?:[~/]|[\w.-]+/))")
_PLAIN_CHARACTERS = str.maketrans("\xa0\u202f\u2009\u2010\u2011\u2012", "   ---") | {
    ord(plain) + 0xFEE0: ord(plain) for plain in string.digits + string.ascii_letters + "+-"
}
# After a word, an en dash is punctuation, and a hyphen would join the two.
_EN_DASH = re.compile(r"(?<=[\d ])–")
_VALUE_START = re.compile(r"(?<![A-Za-z0-9])\S")
_ALPHANUMERIC = re.compile("[A-Za-z0-9]")
_BEFORE_A_FIGURE = re.compile(r"(?:[$€£¥]|\d[.,:/]|HTTP |port )$")
_SHORTEST_VALUE = 3
_LONGEST_PIN = 4
_TAG = re.compile(r"\[(?:email|phone|card|account|identity|secret) \d+\]")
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


def _plain(text: str) -> str:
    """Turn full-width characters and typographic separators into ASCII, each in its own position."""
    return _EN_DASH.sub("-", text.translate(_PLAIN_CHARACTERS))


def _emails(text: str) -> Iterator[str]:
    for email in _EMAIL.finditer(text):
        start = email.start()
        if not (
            _A_HOST.match(text[start : email.end() + 100]) or _BEFORE_A_HOST.search(text[max(0, start - 80) : start])
        ):
            yield email[0]


def _numbers(text: str, regions: Sequence[str]) -> Iterator[_Found]:
    rest = list(text)
    for kind, start, number in find_account_numbers(text):
        # What is found is blanked out, so that no part of it is found again, as a phone number for instance.
        if rest[start] != "\0":
            rest[start : start + len(number)] = "\0" * len(number)
            compact = re.sub(r"\W", "", number).upper()
            yield from (_Found(kind, written, compact) for written in (number, compact))
    for phone in find_phones("".join(rest), regions):
        yield _Found("phone", phone, digits_of(phone)[-_PHONE_DIGITS_COMPARED:])


def _find_values(text: str, regions: Sequence[str]) -> Iterator[_Found]:
    if "@" in text:
        yield from (_Found("email", email, email.lower()) for email in _emails(text))
    yield from (_Found("secret", secret, secret) for secret in map(str.strip, find_secrets(text)))
    if re.search(r"\d\d", text):
        yield from _numbers(text, regions)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a masked value means the same here. A PIN's few digits may also be a price, a year or an error code."""
    value = text[start:end]
    if len(value) <= _LONGEST_PIN and value.isdigit():
        before = text[max(0, start - 80) : start].rpartition(value)[2]
        is_other = is_figure(text, end) or _BEFORE_A_FIGURE.search(before) or is_reference(text, start)
        if is_other and value not in find_secrets(before + value):
            return False
    return not _ALPHANUMERIC.match(text, end)


class Masker:
    """Hides in all of a case's texts whatever is recognised in any of them.

    Text that was masked before keeps its tags. `earlier` gives their checks, so that each stays with its own value.
    """

    def __init__(self, texts: Iterable[str], regions: Sequence[str], earlier: Mapping[str, str] | None = None) -> None:
        self.checks = dict(earlier or {})
        unclaimed = {check: tag for tag, check in self.checks.items()}
        self._tag_of: dict[str, str] = {}
        tags: dict[tuple[str, str], str] = {}
        numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        for text in texts:
            for found in _find_values(_plain(text), regions):
                if found.text in self._tag_of:
                    continue
                key = (found.kind, found.identity)
                if key not in tags:
                    new_tags = (f"[{found.kind} {number}]" for number in numbers[found.kind])
                    tags[key] = unclaimed.pop(found.check, "") or next(t for t in new_tags if t not in self.checks)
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
        plain = _plain(text)
        parts: list[str] = []
        copied_to = 0
        for place in _VALUE_START.finditer(plain):
            start = place.start()
            if start < copied_to:
                continue
            for length in self._lengths_by_start.get(plain[start : start + _SHORTEST_VALUE], ()):
                tag = self._tag_of.get(plain[start : start + length])
                if tag and _stands_alone(plain, start, start + length):
                    parts += [text[copied_to:start], tag]
                    copied_to = start + length
                    break
        return "".join([*parts, text[copied_to:]])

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
