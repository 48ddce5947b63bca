"""Relevance: whether the reply is about what the customer raised."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bot.core.verdict import CriterionScore
from bot.judges.local.asks import asks_something
from bot.judges.local.feedback import say, scored
from bot.judges.local.meaning import Meaning, ramp, together
from bot.judges.local.moves import answers_in_kind, clarifying_question, is_canned, points_the_way
from bot.judges.local.reading import Reading
from bot.judges.local.words import plain, share, terms

_CANNED = 0.15
_OPENING_SENTENCES = 2


class Topic(NamedTuple):
    """How near a reply is to the customer's matter, from 0 to 1, and what is known of each question."""

    closeness: float
    logits: Mapping[str, float]
    sourced: Mapping[str, float]

    def nearest(self, asks: Sequence[str]) -> str:
        return max(asks, key=lambda ask: self.logits.get(ask, 0) + 10 * self.sourced.get(ask, 0))


def topics(readings: Sequence[Reading], meaning: Meaning) -> list[Topic]:
    said = [reading for reading in readings if reading.content]
    meaning.prepare(text for reading in said for text in _texts(reading))
    logits = together(meaning.models.rerank, [[(plain(query), r.body) for query in _queries(r)] for r in said])
    return [_topic(reading, logits, meaning) if reading.content else Topic(0, {}, {}) for reading in readings]


def _queries(reading: Reading) -> list[str]:
    """Several questions are put one by one, since a reply may answer only one."""
    return reading.asks if len(reading.asks) > 1 else [reading.question]


def _texts(reading: Reading) -> list[str]:
    sourced = [*reading.parts, *(source.text for source in reading.sources)] if reading.sources else []
    return [
        reading.question,
        reading.conversation,
        reading.body,
        *reading.asks,
        *reading.content[:_OPENING_SENTENCES],
        *sourced,
    ]


def _topic(reading: Reading, logits: Mapping[tuple[str, str], float], meaning: Meaning) -> Topic:
    own = {query: logits[plain(query), reading.body] for query in _queries(reading)}
    sourced = {ask: _link_through_sources(ask, reading, meaning) for ask in reading.asks}
    latest = meaning.similarity(reading.question, reading.body)
    others = [meaning.similarity(text, reading.body) for text in (reading.conversation, *reading.asks)]
    # One apt sentence is diluted by the rest of a reply.
    others += [meaning.similarity(ask, said) for ask in reading.asks for said in reading.content[:_OPENING_SENTENCES]]
    similarity = ramp(max(latest, (latest + max(others)) / 2), 0.05, 0.75)
    words = max(share(terms(query), terms(reading.body)) for query in own)
    # The reranker knows answers to questions, and little of replies to a complaint or a remark.
    trust = 0.45 if any(map(asks_something, reading.asks)) else 0
    closeness = 0.85 * (trust * ramp(max(own.values()), -8, 6) + (1 - trust) * similarity) + 0.15 * ramp(words, 0, 0.6)
    if answers_in_kind(reading):
        closeness += 0.3 * ramp(similarity, 0.1, 0.3) * (1 - closeness)
    if trust and reading.sources:
        # The sources answer the question, and the reply is like neither them nor an answer: same field, other matter.
        known = max(meaning.likeness(ask, source.text) for ask in reading.asks for source in reading.sources)
        strays = ramp(known, 0.35, 0.5) * ramp(max(own.values()), 0, -4) * (1 - max(sourced.values()))
        closeness *= 1 - 0.35 * strays
        closeness += max(0, 0.65 - closeness) * max(sourced.values()) ** 2
    return Topic(min(closeness, _CANNED) if is_canned(reading) else closeness, own, sourced)


def _link_through_sources(ask: str, reading: Reading, meaning: Meaning) -> float:
    """From 0 to 1: the reply restates what a source says to the question, whatever words the customer used."""
    fits = {source.text: meaning.likeness(ask, source.text) for source in reading.sources}
    best = max(fits.values(), default=0)
    return max(
        (
            ramp(fit, 0.15, 0.35) * ramp(meaning.likeness(part, text), 0.32, 0.52)
            for text, fit in fits.items()
            if fit > best - 0.05
            for part in reading.parts
        ),
        default=0,
    )


def score_relevance(reading: Reading, topic: Topic) -> CriterionScore:
    result = _score(reading, topic)
    if reading.pleads:
        # First, because the last sentence is the advice.
        result.feedback = say(reading.language, "plea") + result.feedback
    return result


def _score(reading: Reading, topic: Topic) -> CriterionScore:
    language, closeness = reading.language, topic.closeness
    ask = topic.nearest(reading.asks) if reading.asks else reading.question
    if not reading.content:
        return scored(1, language, "echo" if reading.echoes else "empty", ask)
    # Steep at first and then gentle: most replies on the topic should be near the top, yet still in order.
    score = 1.5 + 7 * ramp(closeness, 0.1, 0.5) + 1.5 * ramp(closeness, 0.5, 0.95)
    # A few vague words fit any message, unless they are plainly the answer.
    plainly = max([ramp(closeness, 0.55, 0.85), 0.7 * answers_in_kind(reading), *topic.sourced.values()])
    score *= 1 - 0.4 * (1 - reading.substance) * (1 - plainly)
    if score < 7 and (request := clarifying_question(reading, closeness)):
        return scored(6 + score / 7, language, "clarifies", request)
    if score < 6 and points_the_way(reading, closeness):
        score = 4 + score / 3
    return scored(score, language, "on topic" if score >= 7 else "generic" if score >= 4 else "off topic", ask)
