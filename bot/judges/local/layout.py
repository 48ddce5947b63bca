"""Fitting a brief onto pages that the model can read at once: sources, then thread, then reply."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from bot.core.brief import Brief, Passage
from bot.core.text import sentences
from bot.encoders.models import Models

Tokenize = Callable[[str], list[int]]
Place = Literal["source", "history", "question", "reply"]

MOST_PAGES = 4
# In tokens. A page holds 512, a few of which the model adds itself.
_PAGE = 490
_REPLY = 230
_SOURCES = 164
_QUESTION = 96
_HISTORY = 110
_LONGEST_SENTENCE = 60
_MOST_EMBEDDED = 48
_MOST_QUERIES = 8
# A rule's exception tends to stand beside it, in other words.
_NEIGHBOUR_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Sentence:
    """`text` is an exact substring of the brief. `heading` is the title or table header that it needs beside it."""

    text: str
    place: Place
    tokens: list[int]
    speaker: str = ""
    passage: Passage | None = None
    heading: "Sentence | None" = None

    @property
    def size(self) -> int:
        return len(self.tokens) + self.text[-1].isalnum()


@dataclass(frozen=True)
class Page:
    before: list[Sentence]
    reply: list[Sentence]

    @property
    def sentences(self) -> list[Sentence]:
        return self.before + self.reply

    @property
    def texts(self) -> tuple[list[str], list[str]]:
        return _written(self.before), _written(self.reply)


def lay_out(brief: Brief, tokenize: Tokenize, models: Models) -> tuple[list[Page], bool]:
    """One page for most replies and several for a long one, and whether they hold all of the reply."""
    history = [s for turn in brief.history for s in _split(turn.text, "history", tokenize, turn.role.title())]
    asked = _split(brief.question, "question", tokenize, "Customer")
    # What the customer raised earlier is read where they said it, so that the answers since then follow it.
    earlier = {sentence.text for sentence in history if sentence.speaker == "Customer"}
    question = _ends([sentence for sentence in asked if sentence.text not in earlier] or asked, _QUESTION)
    sources = [s for passage in brief.sources for s in _source_sentences(passage, passage in brief.passages, tokenize)]
    topic = " ".join(sentence.text for sentence in _ends(asked, _QUESTION))
    stretches = _stretches(_split(brief.reply, "reply", tokenize))
    pages = []
    for reply in stretches[:MOST_PAGES]:
        longest = sorted(reply, key=lambda sentence: -sentence.size)[:_MOST_QUERIES]
        narrowed = _narrowed(sources, [topic, *(sentence.text for sentence in longest)], tokenize, models)
        room = _PAGE - _size([*narrowed, *question, *reply])
        pages.append(Page([*narrowed, *_ends(history, min(room, _HISTORY)), *question], reply))
    return pages, len(stretches) <= MOST_PAGES


def _written(run: list[Sentence]) -> list[str]:
    """The tokenizers drop line breaks, so a line that ends in a word gets a full stop."""
    texts, speaker = [], ""
    for sentence in run:
        label = f"{sentence.speaker}: " if sentence.speaker != speaker else ""
        texts.append(label + sentence.text + ("." if sentence.text[-1].isalnum() else ""))
        speaker = sentence.speaker
    return texts


def _size(run: Sequence[Sentence]) -> int:
    return sum(sentence.size for sentence in run)


def _split(
    text: str,
    place: Place,
    tokenize: Tokenize,
    speaker: str = "",
    passage: Passage | None = None,
    heading: Sentence | None = None,
) -> list[Sentence]:
    found = []
    waiting = sentences(text)[::-1]
    while waiting:
        piece = waiting.pop()
        if len(tokens := tokenize(piece)) <= _LONGEST_SENTENCE:
            found.append(Sentence(piece, place, tokens, speaker, passage, heading))
            continue
        middle = len(piece) // 2
        cut = max(piece.rfind(mark, middle // 2, middle) for mark in " ，") + 1 or middle
        waiting += [half for half in (piece[cut:].strip(), piece[:cut].strip()) if half]
    return found


def _source_sentences(passage: Passage, is_article: bool, tokenize: Tokenize) -> list[Sentence]:
    found = _split(passage.title, "source", tokenize)[:1] if is_article else []
    heading = title = found[0] if found else None
    in_table = False
    for line in passage.text.splitlines():
        is_row = line.count("|") > 1 or "\t" in line.strip()
        if not is_row:
            heading = title
        if not any(map(str.isalnum, line)):
            continue
        said = _split(line, "source", tokenize, passage=passage, heading=heading)
        if is_row and not in_table:
            heading = said[0]
        found += said
        in_table = is_row
    return found


def _stretches(reply: list[Sentence]) -> list[list[Sentence]]:
    """Of about equal length, so that the last is more than a signature."""
    total = _size(reply)
    if total <= _REPLY:
        return [reply]
    share = total / math.ceil(total / (_REPLY - _LONGEST_SENTENCE))
    stretches: dict[int, list[Sentence]] = {}
    start = 0
    for sentence in reply:
        stretches.setdefault(int(start // share), []).append(sentence)
        start += sentence.size
    return list(stretches.values())


def _ends(run: list[Sentence], budget: int) -> list[Sentence]:
    """The start says what it is about and the end where it stands, so the middle goes."""
    kept = set()
    for sentence in dict.fromkeys(s for pair in zip(reversed(run), run, strict=True) for s in pair):
        if sentence.size <= budget:
            kept.add(sentence)
            budget -= sentence.size
    return [sentence for sentence in run if sentence in kept]


def _narrowed(sources: list[Sentence], queries: list[str], tokenize: Tokenize, models: Models) -> list[Sentence]:
    """The sentences that bear most on the queries, in their own order. The queries take turns to choose."""
    if _size(sources) <= _SOURCES:
        return sources
    import numpy as np

    closeness = np.array(_shared_words(sources, [set(tokenize(query)) for query in queries]))
    shortlist = np.argsort(-closeness.max(axis=0), kind="stable")[:_MOST_EMBEDDED]
    vectors = models.embed([*queries, *(sources[place].text for place in shortlist)])
    closeness[:, shortlist] += np.einsum("qd,sd->qs", vectors[: len(queries)], vectors[len(queries) :]).clip(0)
    beside = np.pad(closeness, ((0, 0), (1, 1)))
    closeness += _NEIGHBOUR_SHARE * np.maximum(beside[:, :-2], beside[:, 2:])
    # "Hi Sam!" bears on nothing, and gets no turn before a query that does.
    rankings = [np.argsort(-row, kind="stable")[: np.sum(row >= closeness.max() / 3)] for row in closeness]
    kept: set[Sentence] = set()
    said: set[str] = set()
    room = _SOURCES
    for sentence in (sources[place] for turn in zip_longest(*rankings) for place in turn if place is not None):
        new = [s for s in (sentence, sentence.heading) if s and s not in kept]
        if sentence.text not in said and _size(new) <= room:
            kept.update(new)
            said.add(sentence.text)
            room -= _size(new)
    return [sentence for sentence in sources if sentence in kept]


def _shared_words(sources: list[Sentence], queries: list[set[int]]) -> list[list[float]]:
    """For each query and sentence, from 0 to 1. A word counts for more the rarer it is in the sources."""
    words = [set(sentence.tokens) for sentence in sources]
    counts = Counter(token for tokens in words for token in tokens)
    rarity = {token: math.log(1 + len(sources) / count) for token, count in counts.items()}
    shared = [[sum(rarity[token] for token in query & tokens) for tokens in words] for query in queries]
    most = max(map(max, shared)) or 1
    return [[weight / most for weight in row] for row in shared]
