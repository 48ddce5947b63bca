"""Signals that adjust the trained model's scores. docs/measurements.md shows what is lost without each."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bot.core.brief import Brief
from bot.encoders.models import Models
from bot.judges.local.layout import Tokenize
from bot.judges.local.predictions import PagePrediction, Prediction

# "Hourly" resembles neither its question nor its source, so a signal counts in full only from this many tokens.
_SIMILARITY_FROM = 20
_RERANKER_FROM = 100
_OVERLAP_FROM = 50

_SIMILARITY_WEIGHT = 4.5
_USUAL_SIMILARITY = 0.3
_RERANKER_WEIGHT = 0.2
_USUAL_RERANK = -4
_OVERLAP_WEIGHT = 0.8
_FULL_OVERLAP = 0.9
_OVERLAP_FLOOR = 3.5
_SURELY_WRONG = 1.5
# The model notices a missed question more surely in its flaws than in its scores.
_MISSED_WEIGHT = 0.5
# Likewise, it knows a fair request for details by its kind and lack of a flaw, and still scores it like half an answer.
_REQUEST_WEIGHT = 1.0
_FAIR_REQUEST_SCORE = 9


def adjusted(predictions: Sequence[Prediction], tokenize: Tokenize, models: Models) -> list[Prediction]:
    """Adjust the scores by how well the search models match reply to question, and by an expected answer's wording."""
    pairs = [(prediction.brief.question, prediction.brief.reply) for prediction in predictions]
    vectors = models.embed([text for pair in pairs for text in pair])
    similarities = (vectors[::2] * vectors[1::2]).sum(axis=1).tolist()
    results = []
    for prediction, similarity, rerank in zip(predictions, similarities, models.rerank(pairs), strict=True):
        length = len(tokenize(prediction.brief.reply))
        shift = _SIMILARITY_WEIGHT * (similarity - _USUAL_SIMILARITY) * min(1, length / _SIMILARITY_FROM)
        shift += _RERANKER_WEIGHT * (rerank - _USUAL_RERANK) * min(1, length / _RERANKER_FROM) ** 2
        pages = [replace(page, scores=_shifted_scores(page, shift)) for page in prediction.pages]
        overlap = _overlap(prediction.brief, tokenize)
        if overlap is not None:
            weight = _OVERLAP_WEIGHT * min(1, length / _OVERLAP_FROM) ** 2
            pages = [replace(page, scores=_blended_with_overlap(page.scores, overlap, weight)) for page in pages]
        results.append(replace(prediction, pages=pages))
    return results


def _shifted_scores(page: PagePrediction, shift: float) -> dict[str, float]:
    """Correct a page's scores for a missed question or a fair request for details, and shift its relevance."""
    scores = dict(page.scores)
    scores["completeness"] *= 1 - _MISSED_WEIGHT * page.flaws["missed_question"]
    fair_request_chance = _REQUEST_WEIGHT * page.kinds["details"] * page.flaws["none"]
    for name in ("relevance", "completeness"):
        scores[name] += fair_request_chance * max(0, _FAIR_REQUEST_SCORE - scores[name])
    # The shift is in log-odds, so it does least where the model is surest.
    raised = scores["relevance"] * math.exp(shift)
    return scores | {"relevance": 10 * raised / (raised + 10 - scores["relevance"])}


def _blended_with_overlap(scores: dict[str, float], overlap: float, weight: float) -> dict[str, float]:
    """Move accuracy and completeness towards the score that the overlap in wording suggests.

    Wording alone neither makes a reply critical nor clears one that the model is sure is wrong.
    """
    if scores["accuracy"] <= _SURELY_WRONG:
        return scores
    by_wording = _OVERLAP_FLOOR + (10 - _OVERLAP_FLOOR) * overlap
    return scores | {name: (1 - weight) * scores[name] + weight * by_wording for name in ("accuracy", "completeness")}


def _overlap(brief: Brief, tokenize: Tokenize) -> float | None:
    """Return how far the reply shares the wording of its expected answer or sources: 0 to 1, or None with no answer."""
    reply_tokens = set(tokenize(brief.reply))
    answers = [set(tokenize(answer)) for answer in brief.expected_answers]
    if not (reply_tokens and any(answers)):
        return None
    source_lines = [line for source in brief.sources for line in source.text.splitlines()]
    source_tokens = {token for line in source_lines for token in tokenize(line)}
    covered = max(len(reply_tokens & answer) / len(answer) for answer in answers if answer)
    backed = len(reply_tokens & source_tokens) / len(reply_tokens)
    # With a bare expected answer, a right reply has much to add. With other sources, they may hold another good answer.
    overlap = backed if brief.context or brief.passages else covered
    return min(1, overlap / _FULL_OVERLAP)
