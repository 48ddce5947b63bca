"""How often a search by the question alone has a right article in its top 3, and how long it takes among 10,000."""

import argparse
import json
import statistics
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from bot.files.encoding import Decoder
from bot.judges.encoders.models import Models
from bot.knowledge.article_files import read_path
from bot.knowledge.articles import Article
from bot.knowledge.importing import add_article, embed_passages
from bot.knowledge.search import ArticleSearch
from bot.store import articles
from bot.store.database import Store

LARGE = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path, help="JSON lines with id and text")
    parser.add_argument("questions", type=Path, help="JSON lines with customer_query and source_ids")
    options = parser.parse_args()
    questions = [json.loads(line) for line in options.questions.read_text().splitlines()]
    found = [
        article for article in read_path(options.articles, "articles.jsonl", Decoder()) if isinstance(article, Article)
    ]
    models = Models()
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder) / "grader.db") as store:
        for article in found:
            add_article(store, article, 0)
        list(embed_passages(store, models, articles.unembedded(store)))
        libraries = {"words alone": ArticleSearch(store, None), "words and meaning": ArticleSearch(store, models)}
        for name, library in libraries.items():
            right = sum(
                any(hit.passage.id in question["source_ids"] for hit in library.search(question["customer_query"], 3))
                for question in questions
            )
            print(f"{name}: {right} of {len(questions)} ({right / len(questions):.1%}) among {len(found):,} articles")

        # Copies under new ids: as much to search as distinct articles, with nothing more to embed.
        for number, article in enumerate(islice(cycle(found), LARGE - len(found))):
            add_article(store, replace(article, id=f"copy-{number}"), 0)
        for name, library in libraries.items():
            library.search("Load the vectors.", 3)
            times = []
            for question in questions:
                started = time.perf_counter()
                library.search(question["customer_query"], 3)
                times.append((time.perf_counter() - started) * 1000)
            print(
                f"{name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms among {LARGE:,} articles"
            )


main()
