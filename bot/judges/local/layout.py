"""Fitting a brief onto pages that the model can read at once: sources, then thread, then reply."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal

from bot.core.brief import Brief, Passage
from bot.core.text import sentences
from bot.judges.encoders.models import Models

Tokenize = Callable[[str], list[int]]
Place = Literal["source", "history", "question", "reply"]

MOST_PAGES = 4
# The sizes of a page and its parts, in tokens. The model reads 512, a few of which it adds itself.
_PAGE_TOKENS = 490
_REPLY_TOKENS = 230
_SOURCE_TOKENS = 164
_QUESTION_TOKENS = 96
_HISTORY_TOKENS = 110
_LONGEST_SENTENCE = 60
_MOST_EMBEDDED = 48
_MOST_QUERIES = 8
# A rule's exception tends to stand beside it, in other words.
_NEIGHBOUR_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Sentence:
    """One sentence of a brief, with its tokens.

    `text` is an exact substring of the brief. `heading` is the title or table header that it needs beside it.
    """

    text: str
    place: Place
    tokens: list[int]
    speaker: str = ""
    passage: Passage | None = None
    heading: "Sentence | None" = None

    @property
    def size(self) -> int:
        """The number of tokens, counting the full stop that `_model_texts` may add."""
        return len(self.tokens) + (1 if self.text[-1].isalnum() else 0)


@dataclass(frozen=True)
class Page:
    """What the model reads at once: a stretch of the reply and, `before` it, sources, history and question."""

    before: list[Sentence]
    reply: list[Sentence]

    @property
    def sentences(self) -> list[Sentence]:
        return self.before + self.reply

    @property
    def texts(self) -> tuple[list[str], list[str]]:
        return _model_texts(self.before), _model_texts(self.reply)


def lay_out(brief: Brief, tokenize: Tokenize, models: Models) -> tuple[list[Page], bool]:
    """Return the pages for a brief, and whether they hold all of the reply. Its end is always among them."""
    history = [s for turn in brief.history for s in _split(turn.text, "history", tokenize, turn.role.title())]
    asked = _split(brief.question, "question", tokenize, "Customer")
    # What the customer raised earlier is read where they said it, so that the answers since then follow it.
    earlier = {sentence.text for sentence in history if sentence.speaker == "Customer"}
    newly_asked = [sentence for sentence in asked if sentence.text not in earlier]
    question = _without_middle(newly_asked or asked, _QUESTION_TOKENS)
    sources = [s for passage in brief.sources for s in _source_sentences(passage, passage in brief.passages, tokenize)]
    topic = " ".join(sentence.text for sentence in _without_middle(asked, _QUESTION_TOKENS))
    stretches = _reply_stretches(_split(brief.reply, "reply", tokenize))
    pages = []
    for reply in [*stretches[:-1][: MOST_PAGES - 1], stretches[-1]]:
        longest = sorted(reply, key=lambda sentence: -sentence.size)[:_MOST_QUERIES]
        narrowed = _relevant_sources(sources, [topic, *(sentence.text for sentence in longest)], tokenize, models)
        room = _PAGE_TOKENS - _size([*narrowed, *question, *reply])
        pages.append(Page([*narrowed, *_without_middle(history, min(room, _HISTORY_TOKENS)), *question], reply))
    return pages, len(stretches) <= MOST_PAGES


def _model_texts(run: list[Sentence]) -> list[str]:
    """Write the sentences as the model reads them, with a label wherever the speaker changes."""
    texts = []
    speaker = ""
    for sentence in run:
        label = f"{sentence.speaker}: " if sentence.speaker != speaker else ""
        # The tokenizers drop line breaks, so a line that ends in a word gets a full stop.
        texts.append(label + sentence.text + ("." if sentence.text[-1].isalnum() else ""))
        speaker = sentence.speaker
    return texts


def _size(run: Sequence[Sentence]) -> int:
    return sum(sentence.size for sentence in run)


def _split(text: str, place: Place, tokenize: Tokenize, speaker: str = "") -> list[Sentence]:
    """Split text into sentences, halving any that is too long."""
    result = []
    pending = sentences(text)[::-1]
    while pending:
        piece = pending.pop()
        tokens = tokenize(piece)
        if len(tokens) <= _LONGEST_SENTENCE:
            result.append(Sentence(piece, place, tokens, speaker))
            continue
        middle = len(piece) // 2
        cut = max(piece.rfind(mark, middle // 2, middle) for mark in " ，") + 1 or middle
        pending += [half for half in (piece[cut:].strip(), piece[:cut].strip()) if half]
    return result


def _source_sentences(passage: Passage, is_article: bool, tokenize: Tokenize) -> list[Sentence]:
    """Split a source into sentences, each headed by its table's first row or else by the article's title."""
    result = _split(passage.title, "source", tokenize)[:1] if is_article else []
    heading = title = result[0] if result else None
    in_table = False
    for line in passage.text.splitlines():
        is_row = line.count("|") > 1 or "\t" in line.strip()
        if not is_row:
            heading = title
        if not any(map(str.isalnum, line)):
            continue
        line_sentences = [replace(s, passage=passage, heading=heading) for s in _split(line, "source", tokenize)]
        if is_row and not in_table:
            heading = line_sentences[0]
        result += line_sentences
        in_table = is_row
    return result


def _reply_stretches(reply: list[Sentence]) -> list[list[Sentence]]:
    """Divide a reply among pages in stretches of about equal length, so that the last is more than a signature."""
    total = _size(reply)
    if total <= _REPLY_TOKENS:
        return [reply]
    share = total / math.ceil(total / (_REPLY_TOKENS - _LONGEST_SENTENCE))
    stretches: dict[int, list[Sentence]] = {}
    start = 0
    for sentence in reply:
        stretches.setdefault(int(start // share), []).append(sentence)
        start += sentence.size
    return list(stretches.values())


def _without_middle(run: list[Sentence], budget: int) -> list[Sentence]:
    """Keep the sentences that fit the budget, from both ends inwards: those give the subject and where it stands."""
    kept = set()
    for sentence in dict.fromkeys(s for pair in zip(reversed(run), run, strict=True) for s in pair):
        if sentence.size <= budget:
            kept.add(sentence)
            budget -= sentence.size
    return [sentence for sentence in run if sentence in kept]


def _relevant_sources(
    sources: list[Sentence], queries: list[str], tokenize: Tokenize, models: Models
) -> list[Sentence]:
    """Return as many of the sentences that bear most on the queries as fit, with their headings and in order."""
    if _size(sources) <= _SOURCE_TOKENS:
        return sources
    kept: set[Sentence] = set()
    kept_texts: set[str] = set()
    room = _SOURCE_TOKENS
    for sentence in _by_relevance(sources, queries, tokenize, models):
        new = [s for s in (sentence, sentence.heading) if s and s not in kept]
        if sentence.text not in kept_texts and _size(new) <= room:
            kept.update(new)
            kept_texts.add(sentence.text)
            room -= _size(new)
    return [sentence for sentence in sources if sentence in kept]


def _by_relevance(sources: list[Sentence], queries: list[str], tokenize: Tokenize, models: Models) -> list[Sentence]:
    """Rank the sentences by shared words and by meaning: each query's best, then each one's second best, and so on."""
    import numpy as np

    # A row for each query, and a column for each sentence.
    closeness = np.array(_shared_words(sources, [set(tokenize(query)) for query in queries]))
    shortlist = np.argsort(-closeness.max(axis=0), kind="stable")[:_MOST_EMBEDDED]
    vectors = models.embed([*queries, *(sources[index].text for index in shortlist)])
    closeness[:, shortlist] += np.einsum("qd,sd->qs", vectors[: len(queries)], vectors[len(queries) :]).clip(0)
    beside = np.pad(closeness, ((0, 0), (1, 1)))
    closeness += _NEIGHBOUR_SHARE * np.maximum(beside[:, :-2], beside[:, 2:])
    # "Hi Sam!" bears on nothing, and gets no turn before a query that does.
    rankings = [np.argsort(-row, kind="stable")[: np.sum(row >= closeness.max() / 3)] for row in closeness]
    return [sources[index] for turn in zip_longest(*rankings) for index in turn if index is not None]


def _shared_words(sources: list[Sentence], queries: list[set[int]]) -> list[list[float]]:
    """Score the words that each query shares with each sentence, from 0 to 1. A rarer word counts for more."""
    words = [set(sentence.tokens) for sentence in sources]
    counts = Counter(token for tokens in words for token in tokens)
    rarity = {token: math.log(1 + len(sources) / count) for token, count in counts.items()}
    shared = [[sum(rarity[token] for token in query & tokens) for tokens in words] for query in queries]
    most = max(map(max, shared)) or 1
    return [[weight / most for weight in row] for row in shared]
