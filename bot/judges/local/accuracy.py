"""Accuracy: critical on a quotable contradiction, and otherwise by how well the sources back the reply."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from bot.core.verdict import CriterionScore
from bot.judges.local.claims import Finding
from bot.judges.local.expected import expected_recall
from bot.judges.local.feedback import scored
from bot.judges.local.meaning import ramp
from bot.judges.local.reading import Reading
from bot.judges.local.words import share, terms, tokens

# Unconfirmed is not wrong, so it stays clear of the critical range.
_UNCONFIRMED = 4.5


def score_accuracy(reading: Reading, findings: Sequence[Finding]) -> CriterionScore:
    brief, language = reading.brief, reading.language
    if not brief.sources:
        return scored(None, language, "no source")
    weighed = [(finding, finding.support) for finding in findings if finding.support is not None]
    # A passage that search turned up may be about something else; a source given with the case is not.
    if not weighed or not (brief.context or brief.expected_answers or compared(findings)):
        return scored(None, language, "no claim")
    backing = grounding(reading, findings) or 0
    for finding in findings:
        if finding.status == "contradicted" and finding.source:
            return scored(1.5 + 1.5 * backing, language, "contradicted", finding.quote, finding.source.text)
    recall = expected_recall(reading)
    if recall is not None:
        # With only an answer to go by, more than that answer is no fault; giving it is what counts.
        weight = 0.15 if brief.context or brief.passages else 0.55
        backing += weight * (ramp(recall, 0, 0.8) - backing)
    # An agent's own words are never a perfect match, so a fair one already earns 8.5.
    score = _UNCONFIRMED + 4 * ramp(backing, 0.15, 0.55) + 1.5 * ramp(backing, 0.55, 1)
    weakest, _ = min(weighed, key=lambda pair: pair[1])
    backed = next((finding.source for finding in findings if finding.status == "supported"), None)
    if backed and (score >= 8.5 or all(finding.status == "supported" for finding, _ in weighed)):
        return scored(score, language, "supported", backed.text)
    return scored(score, language, "unbacked", weakest.quote)


def grounding(reading: Reading, findings: Sequence[Finding]) -> float | None:
    """From 0 to 1: how far the sources back the statements, long ones counting for more."""
    weighed = [(min(len(terms(f.quote)), 12) + 1, f.support) for f in findings if f.support is not None]
    if not weighed:
        return None
    support = sum(size * support for size, support in weighed) / sum(size for size, _ in weighed)
    # A long reply can resemble a long source and still be made up; shared phrases show that it drew on it.
    said = _phrases(" ".join(reading.statements))
    sourced = frozenset().union(*(_phrases(passage.text) for passage in reading.brief.sources))
    weight = 0.6 * ramp(len(said), 20, 60) if reading.brief.context else 0
    return support + weight * (ramp(share(said, sourced), 0, 0.75) - support)


def confirmation(reading: Reading, findings: Sequence[Finding]) -> float | None:
    """From 0 to 1: grounding, with credit for each statement that a source bears out."""
    backing = grounding(reading, findings)
    if backing is None:
        return None
    confirmed = fmean(finding.status == "supported" for finding in findings if finding.support is not None)
    return 0.7 * backing + 0.3 * confirmed


def _phrases(text: str) -> frozenset[str]:
    return frozenset(map(" ".join, pairwise(tokens(text))))


def compared(findings: Sequence[Finding]) -> bool:
    return any(finding.status != "unverifiable" for finding in findings)
