"""Comparing each statement of a reply with the source sentences nearest to it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.core.verdict import Claim
from bot.encoders.models import Inference
from bot.judges.local.asks import wanted_figure
from bot.judges.local.figures import Figure, figures
from bot.judges.local.meaning import Meaning, ramp, together
from bot.judges.local.polarity import opposes, reversal
from bot.judges.local.reading import Reading, SourceSentence
from bot.judges.local.words import language_of, plain, share, terms

_MAX_INFERRED_CLAIMS = 8
_SAME_MATTER = 0.45
_SUPPORTED = 0.5
_SURE = 0.95

# What the agent did, and sums worked out for this customer, are in no help centre.
_OWN_ACTION = re.compile(
    r"\b(?:i|we)(?:'ve| have| had)(?: (?:just|now|already|also|gone ahead and))* (?:\w+ed|sent|reset|made|put|set)\b"
    r"|\bi (?:just |also |already )?(?:\w+[^e]ed|sent|reset|can see|see)\b|\bi(?:'ll| will)\b"
    r"|\byour (?:\w+ ){1,3}(?:has|have) been\b|已经?[为帮给][您你]|我已|我这边|[为帮][您你]查",
    re.IGNORECASE,
)
_WORKED_OUT = re.compile(
    r"\b(?:ago|left|remaining|total|so far|for example|e\.g)\b|还剩|剩余|一共|合计|例如|[=×{]| --", re.I
)

Pair = tuple[str, str]
Status = Literal["supported", "contradicted", "unverifiable"]


@dataclass(frozen=True)
class Finding:
    """`support` runs from 0 to 1, and is None for a statement that no source could settle."""

    quote: str
    status: Status
    support: float | None = None
    source: SourceSentence | None = None

    def claim(self) -> Claim:
        if self.source is None or self.status == "unverifiable":
            return Claim(quote=self.quote, status=self.status)
        passage = self.source.passage
        return Claim(
            quote=self.quote,
            status=self.status,
            source_quote=self.source.text,
            source_title=passage.title or None,
            source_url=passage.url,
            source_id=passage.id,
        )


def check_claims(readings: Sequence[Reading], meaning: Meaning) -> list[list[Finding]]:
    sourced = [reading for reading in readings if reading.sources]
    meaning.prepare(text for r in sourced for text in (*r.parts, *r.asks, *(source.text for source in r.sources)))
    comparisons = [[_Comparison(claim, reading, meaning) for claim in reading.statements] for reading in readings]
    pairs = [comparison.pairs() for case in comparisons for comparison in case[:_MAX_INFERRED_CLAIMS]]
    inferred = together(meaning.models.infer, pairs)
    return [
        [comparison.finding(inferred if place < _MAX_INFERRED_CLAIMS else {}) for place, comparison in enumerate(case)]
        for case in comparisons
    ]


class _Comparison:
    """A statement, or one clause of a `statement`, and the source sentences in its language, nearest first."""

    def __init__(self, claim: str, reading: Reading, meaning: Meaning, statement: str = "") -> None:
        self.claim, self.reading, self.meaning = claim, reading, meaning
        self.statement = statement or claim
        self.clauses = (
            [] if statement else [_Comparison(c, reading, meaning, claim) for c in reading.clauses.get(claim, [])]
        )
        self.terms = terms(claim)
        self.closeness = {
            source: 0.6 * meaning.similarity(claim, source.text) + 0.4 * share(self.terms, terms(source.text))
            for source in reading.sources
            if language_of(source.passage.text) == reading.language or not re.search(r"[^\W\d]{2}", source.text)
        }
        self.nearest = sorted(self.closeness, key=self.closeness.__getitem__, reverse=True)

    def pairs(self) -> list[Pair]:
        if self.reading.language != "en" or not self.nearest:
            return []
        # A clause is worth the model's time only when the rules suspect it.
        compared = [self, *(clause for clause in self.clauses if clause._is_suspect())]
        return [one._pair(source) for one in compared for source in one._rivals() if one.closeness[source] > 0.15]

    def finding(self, inferred: Mapping[Pair, Inference]) -> Finding:
        if not self.nearest:
            return Finding(self.claim, "unverifiable")
        for part in (self, *self.clauses):
            if against := part._contradicted(inferred if part is self or part._is_suspect() else {}):
                return Finding(part.claim, "contradicted", 0, against)
        inferences = self._inferences(inferred)
        if self._is_own_action(inferences):
            return Finding(self.claim, "unverifiable")
        support = self._support(inferences)
        best = max(self._rivals(), key=lambda source: source in inferences and inferences[source].entailment > 0.5)
        is_backed = (support >= _SUPPORTED or self._is_entailed(inferences)) and not self._unsourced_figures()
        return Finding(self.claim, "supported" if is_backed else "unverifiable", support, best)

    def _inferences(self, inferred: Mapping[Pair, Inference]) -> dict[SourceSentence, Inference]:
        return {source: inferred[pair] for source in self._rivals() if (pair := self._pair(source)) in inferred}

    def _is_own_action(self, inferences: Mapping[SourceSentence, Inference]) -> bool:
        return bool(_OWN_ACTION.search(plain(self.claim))) and not self._is_entailed(inferences)

    def _contradicted(self, inferred: Mapping[Pair, Inference]) -> SourceSentence | None:
        inferences = self._inferences(inferred)
        return None if self._is_own_action(inferences) else self._wrong_figure(inferences) or self._reversed(inferences)

    def _is_suspect(self) -> bool:
        return opposes(self.claim, self.nearest[0].text) or bool(self._unsourced_figures())

    def _is_asked_about(self, source: SourceSentence, least: float) -> bool:
        """Whether the sentence is the sources' best answer, or nearly, to one of the customer's questions."""
        for ask in self.reading.asks:
            best = max(self.meaning.likeness(ask, other.text) for other in self.nearest)
            if self.meaning.likeness(ask, source.text) >= max(least, best - 0.05):
                return True
        return False

    def _pair(self, source: SourceSentence) -> Pair:
        return plain(source.text), plain(self.claim)

    def _rivals(self) -> list[SourceSentence]:
        """The nearest sentence, and the next if it is nearly as near."""
        return [
            source for source in self.nearest[:2] if self.closeness[source] > self.closeness[self.nearest[0]] - 0.15
        ]

    def _is_entailed(self, inferences: Mapping[SourceSentence, Inference]) -> bool:
        return any(inference.entailment > 0.7 for inference in inferences.values())

    def _support(self, inferences: Mapping[SourceSentence, Inference]) -> float:
        nearest = self.nearest[0].text
        words = frozenset().union(*(terms(source.text) for source in self.nearest[:3]))
        likeness = (
            0.65 * ramp(self.meaning.similarity(self.claim, nearest), 0.1, 0.9)
            + 0.25 * ramp(share(terms(nearest), self.terms), 0, 0.9)
            + 0.1 * share(self.terms, words)
        )
        if self._unsourced_figures():
            likeness *= 0.8
        elif figures(self.claim):
            likeness += 0.3 * (1 - likeness)
        entailment = max((inference.entailment for inference in inferences.values()), default=0)
        doubt = inferences[self.nearest[0]].contradiction * (1 - entailment) if inferences else 0
        return (likeness + (1 - likeness) * 0.45 * entailment) * (1 - 0.6 * doubt)

    def _unsourced_figures(self) -> list[Figure]:
        return [figure for figure in figures(self.claim) if not self._holders(figure)]

    def _holders(self, figure: Figure) -> list[SourceSentence]:
        return [source for source in self.reading.sources if any(map(figure.agrees, figures(source.text)))]

    def _wrong_figure(self, inferences: Mapping[SourceSentence, Inference]) -> SourceSentence | None:
        if _WORKED_OUT.search(self.statement):
            return None
        brief = self.reading.brief
        said = [brief.question, *(turn.text for turn in brief.history[-6:] if turn.role == "customer")]
        customers = [figure for text in said for figure in figures(text[:2000])]
        place = self.reading.statements.index(self.statement)
        topic = self.terms.union(terms(self.reading.question), *map(terms, self.reading.statements[:place][-1:]))
        denied = [source for source, inference in inferences.items() if inference.contradiction > _SURE]
        for figure in figures(self.claim):
            rival = next((s for s in self.nearest[:3] if self._offers_another(s, figure, topic, s in denied)), None)
            if rival is None or any(map(figure.agrees, customers)):
                continue
            # A figure that the source gives for something else, such as another plan, is still wrong here.
            if all(self._fits_worse(holder, rival, topic) for holder in self._holders(figure)):
                return rival
        return None

    def _offers_another(self, source: SourceSentence, figure: Figure, topic: frozenset[str], is_denied: bool) -> bool:
        # A source figure that the reply also gives is accounted for, and no rival to another.
        given = [own for statement in self.reading.statements for own in figures(statement)]
        others = [
            other
            for other in figures(source.text)
            if figure.comparable(other) and other.high and not any(own.agrees(other) for own in given)
        ]
        shared = len(_words(topic & terms(source.text)))
        needed = _SAME_MATTER + 0.1 if figure.kind == "number" else _SAME_MATTER - 0.06 * min(shared, 3)
        if others and self._answers_same_question(source, figure):
            needed = 0.15
        elif others and figure.has_unit and not self._holders(figure):
            if self._is_asked_about(source, 0.55):
                needed = 0.15
            elif self._is_asked_about(source, 0.15 if is_denied else 0.25):
                needed = 0.22
        return bool(others) and self.closeness[source] >= needed

    def _answers_same_question(self, source: SourceSentence, figure: Figure) -> bool:
        """The reply's only figure of the sort asked for meets the source's, however differently they are worded."""
        given = [own for statement in self.reading.statements for own in figures(statement) if own.comparable(figure)]
        return len(given) == 1 and any(
            figure.answers(wanted_figure(ask)) and self.meaning.similarity(ask, source.text) >= _SAME_MATTER + 0.1
            for ask in self.reading.asks
        )

    def _fits_worse(self, holder: SourceSentence, rival: SourceSentence, topic: frozenset[str]) -> bool:
        if holder not in self.closeness or (holder.passage != rival.passage and holder.passage.id is None):
            return False
        held, rivalled = (_words(topic & terms(source.text)) for source in (holder, rival))
        return held < rivalled or self.closeness[holder] < self.closeness[rival] - 0.25

    def _reversed(self, inferences: Mapping[SourceSentence, Inference]) -> SourceSentence | None:
        if self._is_entailed(inferences):
            return None
        source = self.nearest[0]
        closeness = self.closeness[source]
        opposition = reversal(self.claim, source.text, [other.text for other in self.nearest[1:3]])
        if self.reading.language == "zh":
            needed = 0.25 if self._is_asked_about(source, 0.45) else 0.5
            is_reversed = opposition >= needed and closeness >= _SAME_MATTER - 0.1
        else:
            # The entailment model alone calls too many unrelated sentences contradictions.
            contradiction = inferences[source].contradiction if source in inferences else 0
            in_same_words = contradiction > 0.8 and opposition >= 0.3 and closeness >= _SAME_MATTER - 0.18
            is_reversed = in_same_words or (
                contradiction > _SURE and opposes(self.claim, source.text) and self._is_asked_about(source, 0.4)
            )
        return source if is_reversed and not self._another_answer_agrees(source) else None

    def _another_answer_agrees(self, against: SourceSentence) -> bool:
        """Expected answers are alternatives, so one that agrees outweighs one that does not."""
        return any(
            source.passage != against.passage
            and source.passage.text in self.reading.brief.expected_answers
            and self.closeness[source] > self.closeness[against] - 0.1
            and not reversal(self.claim, source.text)
            for source in self.nearest
        )


def _words(found: frozenset[str]) -> frozenset[str]:
    return frozenset(term for term in found if not term[0].isdigit())
