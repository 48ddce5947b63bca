"""Completeness: each of the customer's questions answered, and the expected answer given."""

import re
from collections.abc import Sequence
from typing import Literal

from bot.core.verdict import CriterionScore, Question
from bot.judges.local.asks import wanted_figure
from bot.judges.local.expected import expected_coverage, expected_points
from bot.judges.local.feedback import scored
from bot.judges.local.figures import figures
from bot.judges.local.meaning import Meaning, ramp
from bot.judges.local.moves import clarifying_question, is_canned, points_the_way
from bot.judges.local.reading import Reading
from bot.judges.local.relevance import Topic
from bot.judges.local.words import share, terms

_ANSWERED = 0.35
_WORTH = {"answered": 10.0, "deferred": 6.0, "missed": 1.0}
_GIVES_TIME = re.compile(
    r"\b(?:minute|hour|day|week|month|year|today|tomorrow|immediate|instant|right away|straight away|forever|never"
    r"|until|\w+day)|[天周月年]|小时|分钟|工作日|立即|马上|实时|永久|长期",
    re.IGNORECASE,
)
_GIVES_AMOUNT = re.compile(
    r"\b(?:free|unlimited|no|nothing|any|all|one|full|depends)\b|免|不限|无|全额|一", re.IGNORECASE
)

Status = Literal["answered", "deferred", "missed"]


def score_completeness(
    readings: Sequence[Reading], topics: Sequence[Topic], grounded: Sequence[float | None], meaning: Meaning
) -> list[tuple[CriterionScore, list[Question]]]:
    meaning.prepare(text for reading in readings for text in _texts(reading))
    results = []
    for reading, topic, backing in zip(readings, topics, grounded, strict=True):
        closeness = topic.closeness
        request = clarifying_question(reading, closeness)
        answered = [ask for ask in reading.asks if _answers(ask, reading, topic, meaning)]
        # A next step that is itself the answer to one question does not defer another.
        defers = len(reading.content) > len(answered) and (request or points_the_way(reading, closeness))
        unanswered: Status = "deferred" if defers else "missed"
        questions = [Question(text=ask, status="answered" if ask in answered else unanswered) for ask in reading.asks]
        results.append((_score(reading, questions, request, closeness, backing, meaning), questions))
    return results


def _texts(reading: Reading) -> list[str]:
    points = [point for answer in expected_points(reading) for point in answer]
    if len(reading.asks) < 2:
        return [*points, *reading.content] if points else []
    return [
        *points,
        *(reading.content if points else []),
        *reading.asks,
        *reading.parts,
        *(source.text for source in reading.sources),
    ]


def _answers(ask: str, reading: Reading, topic: Topic, meaning: Meaning) -> bool:
    if not reading.statements or not _has_the_kind_of_answer(ask, reading) or is_canned(reading):
        return False
    closeness = topic.closeness
    if len(reading.asks) == 1:
        return closeness >= _ANSWERED or (closeness >= _ANSWERED / 2 and _gives_sourced_answer(reading))
    logit = topic.logits[ask]
    fits = {other: _fits(other, reading, meaning) for other in reading.asks}
    # A part that suits another question far better answers that one.
    rivals = [max(column) for column in zip(*(fits[other] for other in fits if other != ask), strict=True)]
    # And one that suits this question alone is more surely its answer.
    own = [
        fit + 0.1 * ramp(fit - rival, 0.05, 0.15) * max(topic.sourced.values())
        for fit, rival in zip(fits[ask], rivals, strict=True)
        if fit >= rival - 0.05
    ]
    evidence = max(own, default=0) + 0.02 * max(logit, -6) + 0.05 * topic.sourced[ask]
    return logit > 1 or (closeness >= _ANSWERED / 2 and evidence >= 0.2)


def _gives_sourced_answer(reading: Reading) -> bool:
    given = [terms(source.text) for source in reading.sources if source.passage.id is None]
    return any(share(terms(statement), words) >= 0.5 for statement in reading.statements for words in given)


def _fits(ask: str, reading: Reading, meaning: Meaning) -> list[float]:
    """How well each part of the reply suits the question, or the source's answer to it."""
    fit = meaning.likeness
    answer = max((source.text for source in reading.sources), key=lambda text: fit(ask, text), default=None)
    guide = answer if answer and fit(ask, answer) >= 0.2 else ask
    wanted = wanted_figure(ask)
    return [
        0.6 * fit(ask, part) + 0.4 * fit(guide, part) + 0.15 * any(figure.answers(wanted) for figure in figures(part))
        for part in reading.parts
    ]


def _has_the_kind_of_answer(ask: str, reading: Reading) -> bool:
    if wanted_figure(ask) == "time":
        return bool(_GIVES_TIME.search(reading.body))
    if wanted_figure(ask) == "amount":
        return any(map(figures, reading.statements)) or bool(_GIVES_AMOUNT.search(reading.body))
    return True


def _score(
    reading: Reading,
    questions: list[Question],
    request: str | None,
    topical: float,
    backing: float | None,
    meaning: Meaning,
) -> CriterionScore:
    language = reading.language
    if not reading.content or not questions:
        return scored(0.5, language, "echo" if reading.echoes else "empty", *(reading.asks or [reading.question]))
    unanswered = [question for question in questions if question.status != "answered"]
    if request and (len(unanswered) == len(questions) or reading.statements == [request]):
        return scored(8, language, "clarifies", request)
    score = sum(_WORTH[question.status] for question in questions) / len(questions)
    if not unanswered:
        score -= 1.5 * (1 - ramp(topical, _ANSWERED, 0.7))
    if expected := expected_coverage(reading, meaning):
        coverage, least = expected
        if reading.brief.context and backing is not None:
            # The context may hold a good answer other than the expected one.
            backed = 0.8 * ramp(backing, 0, 0.55) + 0.2 * ramp(backing, 0.55, 1)
            coverage = backed * (0.7 + 0.3 * ramp(coverage, 0.05, 0.35)) * (0.9 + 0.1 * topical)
        # However like the expected answer a reply is, one of several questions left out still shows.
        score = min(score, 1 + 9 * coverage) if 0 < len(unanswered) < len(questions) else 1 + 9 * coverage
        if coverage < 0.7 and not unanswered:
            return scored(score, language, "omits", least)
    if unanswered:
        return scored(score, language, unanswered[0].status, unanswered[0].text)
    return scored(score, language, "answered" if len(questions) == 1 else "all answered", questions[0].text)
