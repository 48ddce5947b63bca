"""Adding articles to the help centre."""

from collections.abc import Iterator
from typing import Literal

from bot.core.records import fingerprint
from bot.encoders.models import Models
from bot.files.articles import Article
from bot.knowledge.splitting import split
from bot.knowledge.terms import terms
from bot.store import articles
from bot.store.database import Store

_EMBEDDED_AT_ONCE = 64


def add_article(store: Store, article: Article, now: float) -> Literal["added", "updated", "unchanged"]:
    known, current = articles.fingerprint_of(store, article.id), fingerprint(article.title, article.url, article.text)
    if known == current:
        return "unchanged"
    row = {"id": article.id, "title": article.title, "url": article.url, "fingerprint": current, "updated_at": now}
    articles.save(store, row, [(passage, terms(f"{passage.title}\n{passage.text}")) for passage in split(article)])
    return "updated" if known else "added"


def embed_passages(store: Store, models: Models, ids: list[int]) -> Iterator[int]:
    """Yields how many each step did. Every step is stored, so an interrupted import goes on where it stopped."""
    for start in range(0, len(ids), _EMBEDDED_AT_ONCE):
        batch = articles.passages(store, ids[start : start + _EMBEDDED_AT_ONCE])
        vectors = models.embed([f"{passage.title}\n{passage.text}".strip() for passage in batch.values()])
        articles.save_embeddings(store, {id_: vector.tobytes() for id_, vector in zip(batch, vectors, strict=True)})
        yield len(batch)
