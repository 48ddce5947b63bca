"""Relevance: whether the reply is about what the customer raised."""

from collections.abc import Sequence

from bot.core.verdict import CriterionScore
from bot.judges.local.asks import asks_something
from bot.judges.local.feedback import say, scored
from bot.judges.local.meaning import Meaning, ramp, together
from bot.judges.local.moves import clarifying_question, points_the_way
from bot.judges.local.reading import Reading


def topicality(readings: Sequence[Reading], meaning: Meaning) -> list[float]:
    """From 0 to 1 for each reply: the reranker's view together with sentence similarity."""
    meaning.prepare(text for r in readings if r.content for text in (r.question, r.conversation, r.body))
    logits = together(meaning.models.rerank, [[(r.question, r.body)] for r in readings if r.content])
    return [_blend(r, logits[r.question, r.body], meaning) if r.content else 0 for r in readings]


def _blend(reading: Reading, logit: float, meaning: Meaning) -> float:
    latest = meaning.similarity(reading.question, reading.body)
    similarity = max(latest, (latest + meaning.similarity(reading.conversation, reading.body)) / 2)
    # The reranker knows answers to questions, and little of replies to a complaint or a remark.
    trust = 0.5 if any(map(asks_something, reading.asks)) else 0
    return trust * ramp(logit, -8, 6) + (1 - trust) * ramp(similarity, 0.05, 0.75)


def score_relevance(reading: Reading, topical: float) -> CriterionScore:
    result = _score(reading, topical)
    if reading.pleads:
        result.feedback += say(reading.language, "plea")
    return result


def _score(reading: Reading, topical: float) -> CriterionScore:
    language, ask = reading.language, reading.asks[0] if reading.asks else reading.question
    if not reading.content:
        return scored(1, language, "echo" if reading.echoes else "empty", ask)
    # Steep at first and then gentle: most replies on the topic should be near the top, yet still in order.
    score = 1.5 + 7 * ramp(topical, 0.1, 0.5) + 1.5 * ramp(topical, 0.5, 0.95)
    # A few vague words fit any message, unless they are plainly the answer.
    score *= 1 - 0.4 * (1 - reading.substance) * (1 - ramp(topical, 0.55, 0.85))
    if score < 7 and (request := clarifying_question(reading, topical)):
        return scored(6 + score / 7, language, "clarifies", request)
    if score < 6 and points_the_way(reading, topical):
        score = 4 + score / 3
    return scored(score, language, "on topic" if score >= 7.5 else "generic" if score >= 4 else "off topic", ask)
