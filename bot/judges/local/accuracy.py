"""Accuracy: critical on a quotable contradiction, and otherwise by how well the sources back the reply."""

from collections.abc import Sequence

from bot.core.verdict import CriterionScore
from bot.judges.local.claims import Finding
from bot.judges.local.expected import expected_recall
from bot.judges.local.feedback import scored
from bot.judges.local.meaning import ramp
from bot.judges.local.reading import Reading
from bot.judges.local.words import terms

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
    sizes = [min(len(terms(finding.quote)), 12) + 1 for finding, _ in weighed]
    backing = sum(size * support for size, (_, support) in zip(sizes, weighed, strict=True)) / sum(sizes)
    for finding in findings:
        if finding.status == "contradicted" and finding.source:
            return scored(1.5 + 1.5 * backing, language, "contradicted", finding.quote, finding.source.text)
    recall = expected_recall(reading)
    if recall is not None:
        # With only an answer to go by, more than that answer is no fault; giving it is what counts.
        weight = 0.3 if brief.context or brief.passages else 0.7
        backing += weight * (ramp(recall, 0, 0.8) - backing)
    score = _UNCONFIRMED + (10 - _UNCONFIRMED) * ramp(backing, 0.1, 0.95)
    weakest, _ = min(weighed, key=lambda pair: pair[1])
    backed = next((finding.source for finding in findings if finding.status == "supported"), None)
    if backed and (score >= 8.5 or all(finding.status == "supported" for finding, _ in weighed)):
        return scored(score, language, "supported", backed.text)
    return scored(score, language, "unbacked", weakest.quote)


def compared(findings: Sequence[Finding]) -> bool:
    return any(finding.status != "unverifiable" for finding in findings)
