"""Comparing what a source gives now with its last good sync, before anything is changed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from bot.core.brief import Passage
from bot.core.errors import InputError
from bot.core.identifiers import fingerprint
from bot.core.text import shorten
from bot.knowledge.articles import Article, ArticleOrSkipped, Skipped
from bot.knowledge.splitting import split
from bot.store.database import Row

_MANY_ALIKE = 3
_LARGE_LOSS = 4
_NUMBER = r"[\w-]*\d[\w-]*"
_LARGE_SHARE = 1 / 3


class UnreadPagesError(InputError):
    """Some pages could not be fetched. All the others were, so what they show can be applied."""


def fingerprint_of(url: str | None, passages: list[Passage]) -> str:
    # It is of the passages and not of the file, so that a fix to a reader updates what it misread.
    return fingerprint(url, *(part for passage in passages for part in (passage.title, passage.text)))


def _quoted(text: str) -> str:
    """Quote a page without its numbers, so that what a reviewer accepts is the same at the next reading."""
    return f"“{shorten(re.sub(_NUMBER, '…', text), 80).rstrip('.')}”"


def wording_of(text: str, article: Article) -> frozenset[str]:
    """Return a text's words, without those by which a site's notice differs from page to page."""
    words, own = (set(re.findall(r"\w+", part.casefold())) for part in (text, f"{article.title} {article.id}"))
    return frozenset(word for word in words - own if word.isalpha())


@dataclass(frozen=True)
class Changes:
    """`gone` are the ids to remove, and `doubted` those to remove next time if they still look withdrawn."""

    held: Mapping[str, Row]
    new: list[Article]
    edited: list[Article]
    unchanged: list[Article]
    gone: set[str]
    doubted: set[str]
    # These were not seen, in a list that could not be read whole.
    spared: set[str]

    @classmethod
    def between(cls, held: Mapping[str, Row], items: list[ArticleOrSkipped]) -> "Changes":
        found = [item for item in items if isinstance(item, Article)]
        skipped = [item for item in items if isinstance(item, Skipped)]
        missing = held.keys() - {article.id for article in found}
        unread = {item.unread for item in skipped}
        doubted = missing & {item.unread or "" for item in skipped if item.is_doubted}
        spared = {key for key in missing - unread if held[key]["origin"] in unread}
        gone = (missing - unread - spared) | {key for key in doubted if held[key]["is_doubted"]}
        new, edited, unchanged = list[Article](), list[Article](), list[Article]()
        for article in found:
            stored = held.get(article.id)
            is_same = stored and stored["fingerprint"] == fingerprint_of(article.url, split(article))
            (unchanged if is_same else edited if stored else new).append(article)
        return cls(held, new, edited, unchanged, gone, doubted - gone, spared)

    def doubting(self, certain: set[str | None]) -> "Changes":
        """Put off to the next sync each removal that is not `certain`."""
        gone = {key for key in self.gone if key in certain or self.held[key]["is_doubted"]}
        return replace(self, gone=gone, doubted=self.doubted | (self.gone - gone))

    def _turned_alike(self, text_before: Callable[[str], str]) -> list[Article]:
        """Return the largest group of a site's pages that differed, and now show one notice."""
        groups: dict[object, list[Article]] = defaultdict(list)
        for article in self.edited:
            groups[article.text].append(article)
            groups[wording_of(article.text, article)].append(article)
        for key, group in sorted(groups.items(), key=lambda pair: -len(pair[1])):
            # Two are enough if they took one title too, or are all that there is.
            is_pair = len(group) == 2 and (group[0].title == group[1].title or len(self.held) == 2)
            if isinstance(key, str) and (len(group) >= _MANY_ALIKE or is_pair):
                return group
            if isinstance(key, frozenset) and len(group) >= _MANY_ALIKE:
                # Pages that are made from one template are alike too, but an edit leaves most of their words.
                before = (wording_of(text_before(article.id), article) for article in group)
                if sum(2 * len(words & key) < len(words) for words in before) >= _MANY_ALIKE:
                    return group
        return []

    def why_held(self, text_before: Callable[[str], str], *, is_site: bool) -> str | None:
        """Return why this looks like a fault of the source, and not like people's edits, or else None."""
        total = len(self.new) + len(self.edited) + len(self.unchanged)
        if alike := self._turned_alike(text_before) if is_site else []:
            return f"{len(alike):,} articles have turned into the same text, {_quoted(alike[0].text)}."
        # In a table, several questions may well come to have the same answer.
        retitled = (article for article in self.edited if article.title != self.held[article.id]["title"])
        titles = Counter((article.title, "" if is_site else article.text) for article in retitled)
        for (title, _), count in titles.most_common(1):
            if count >= _MANY_ALIKE or count == len(self.held) > 1:
                return f"{count:,} articles have taken the same title, {_quoted(title)}."
        pages = Counter((article.title, article.text) for article in self.new if article.id == article.url)
        for (_, text), count in pages.most_common(1):
            if count >= _MANY_ALIKE and 2 * count > total:
                return f"{count:,} of its {total:,} pages have the same text, {_quoted(text)}."
        lost = len(self.gone | self.doubted)
        if lost - len(self.new) >= max(_LARGE_LOSS, _LARGE_SHARE * len(self.held)) or (is_site and lost > 1 > total):
            return f"{lost:,} of its {len(self.held):,} articles have gone at once."
        return None
