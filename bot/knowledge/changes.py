"""Comparing what a source gives now with its last good sync, before anything is changed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from bot.core.errors import InputError
from bot.core.identifiers import fingerprint
from bot.core.text import shorten
from bot.knowledge.articles import Article, ArticleOrSkipped, Skipped
from bot.knowledge.splitting import split
from bot.store.database import Row

_MANY_ALIKE = 3
_LARGE_LOSS = 4
_LARGE_SHARE = 1 / 3


class UnreadPagesError(InputError):
    """Some pages could not be fetched. All the others were, so what they show can be applied."""


def fingerprint_of(article: Article) -> str:
    # It is of the passages and not of the file, so that a fix to a reader updates what it misread.
    return fingerprint(article.url, *(part for passage in split(article) for part in (passage.title, passage.text)))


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
            is_same = stored and stored["fingerprint"] == fingerprint_of(article)
            (unchanged if is_same else edited if stored else new).append(article)
        return cls(held, new, edited, unchanged, gone, doubted - gone, spared)

    def why_held(self, *, is_site: bool) -> str | None:
        """Return why this looks like a fault of the source, and not like people's edits, or else None."""
        total = len(self.new) + len(self.edited) + len(self.unchanged)
        # A site's holding page may keep each page's title, or add a number of its own to the text. In a table, several
        # questions may well come to have the same answer.
        texts = Counter(article.text if is_site else f"{article.title}: {article.text}" for article in self.edited)
        retitled = (article.title for article in self.edited if article.title != self.held[article.id]["title"])
        for alike in (texts, Counter(retitled if is_site else ())):
            for text, count in alike.most_common(1):
                if count >= _MANY_ALIKE or count == len(self.held) > 1:
                    return f"{count:,} articles have turned into the same text, “{shorten(text, 80).rstrip('.')}”."
        pages = Counter((article.title, article.text) for article in self.new if article.id == article.url)
        for (_, text), count in pages.most_common(1):
            if count >= _MANY_ALIKE and 2 * count > total:
                return f"{count:,} of its {total:,} pages have the same text, “{shorten(text, 80).rstrip('.')}”."
        lost = len(self.gone | self.doubted)
        if lost - len(self.new) >= max(_LARGE_LOSS, _LARGE_SHARE * len(self.held)):
            return f"{lost:,} of its {len(self.held):,} articles have gone at once."
        return None
