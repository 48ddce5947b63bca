"""How much of an expected answer a reply gives. The answers are alternatives, so the best match counts."""

import re

from bot.judges.local.meaning import Meaning, ramp
from bot.judges.local.reading import MAX_SOURCES, MAX_STATEMENTS, Reading, split
from bot.judges.local.words import language_of, share, terms, tokens

_MAX_ANSWERS = 5
_MAX_ANSWER_CHARS = 3000
_SHORT_ANSWER_TOKENS = 4


def expected_points(reading: Reading) -> list[list[str]]:
    """The sentences of the expected answers that share most words with the reply."""
    answers = sorted(reading.brief.expected_answers[:MAX_SOURCES], key=lambda answer: -_recall(answer, reading))[
        :_MAX_ANSWERS
    ]
    return [points for answer in answers if (points := split(answer)[: MAX_STATEMENTS // 2])]


def expected_recall(reading: Reading) -> float | None:
    """The share of an answer's own words that the reply has; None with no answer in the reply's language."""
    answers = [
        answer
        for answer in reading.brief.expected_answers[:MAX_SOURCES]
        if language_of(answer) == reading.language or len(tokens(answer)) <= _SHORT_ANSWER_TOKENS
    ]
    return max((_recall(answer, reading) for answer in answers), default=None)


def expected_coverage(reading: Reading, meaning: Meaning) -> tuple[float, str] | None:
    """From 0 to 1, by meaning as well as words, with the point that the reply covers least."""
    results = []
    for points in expected_points(reading):
        covered = {
            point: max((ramp(meaning.similarity(point, said), 0.25, 0.8) for said in reading.content), default=0)
            for point in points
        }
        results.append((sum(covered.values()) / len(covered), min(covered, key=covered.__getitem__)))
    if not results:
        return None
    coverage, least = max(results)
    if (recall := expected_recall(reading)) is not None:
        by_words = ramp(recall, 0, 0.75)
        coverage = 0.7 * max(coverage, by_words) + 0.3 * min(coverage, by_words)
    return coverage, least


def _recall(answer: str, reading: Reading) -> float:
    answer, reply = answer[:_MAX_ANSWER_CHARS], " ".join(reading.content)
    words = tokens(answer)
    if 0 < len(words) <= _SHORT_ANSWER_TOKENS and re.search(
        rf"(?<!\S)(?<![不没非] ){re.escape(' '.join(words))}(?!\S)", " ".join(tokens(reply))
    ):
        return 1.0
    # Words that the question already has are no sign of the answer.
    own = terms(answer) - terms(reading.question)
    return share(own or terms(answer), terms(reply))
