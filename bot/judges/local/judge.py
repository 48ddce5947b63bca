"""The local judge: four criteria, from small models and rules."""

from collections.abc import Sequence

from bot.core.brief import Brief
from bot.core.rubric import Rubric
from bot.core.verdict import Verdict
from bot.encoders.models import Models
from bot.judges.local.accuracy import compared, confirmation, score_accuracy
from bot.judges.local.claims import check_claims
from bot.judges.local.coherence import score_coherence
from bot.judges.local.completeness import score_completeness
from bot.judges.local.feedback import scored
from bot.judges.local.meaning import Meaning
from bot.judges.local.reading import Reading
from bot.judges.local.relevance import score_relevance, topics

# Enough to fill the models' batches, and few enough that their vectors fit the cache.
_CASES_AT_ONCE = 32


class LocalJudge:
    name = "local"
    model = "MiniLM + DeBERTa + SmolLM2"
    version = "2"

    def __init__(self, models: Models) -> None:
        self._meaning = Meaning(models)

    def load(self) -> None:
        self._meaning.models.load()

    def assess(self, brief: Brief, rubric: Rubric) -> Verdict:
        return self.assess_many([brief], rubric)[0]

    def assess_many(self, briefs: Sequence[Brief], rubric: Rubric) -> list[Verdict]:
        verdicts = []
        for start in range(0, len(briefs), _CASES_AT_ONCE):
            readings = [Reading.of(brief) for brief in briefs[start : start + _CASES_AT_ONCE]]
            readable = [reading for reading in readings if reading.language != "other"]
            judged = iter(self._judge(readable, {name.lower() for name in rubric.criteria}))
            for reading in readings:
                verdict, excuse = (
                    (Verdict(), "language") if reading.language == "other" else (next(judged), "no method")
                )
                unscored = scored(None, reading.language, excuse)
                verdict.scores = {name: verdict.scores.get(name.lower(), unscored) for name in rubric.criteria}
                verdicts.append(verdict)
        return verdicts

    def _judge(self, readings: list[Reading], wanted: set[str]) -> list[Verdict]:
        """Runs only the models that the wanted criteria need."""
        verdicts = [Verdict() for _ in readings]
        grounded: list[float | None] = []
        if wanted & {"accuracy", "completeness"}:
            checked = check_claims(readings, self._meaning)
            grounded = list(map(confirmation, readings, checked))
            for verdict, reading, findings in zip(verdicts, readings, checked, strict=True):
                verdict.scores["accuracy"] = score_accuracy(reading, findings)
                verdict.evidence.claims = [finding.claim() for finding in findings]
                verdict.facts_checked = compared(findings)
        if not wanted & {"relevance", "completeness", "coherence"}:
            return verdicts
        found = topics(readings, self._meaning)
        for verdict, reading, topic in zip(verdicts, readings, found, strict=True):
            verdict.scores["relevance"] = score_relevance(reading, topic)
        if "completeness" in wanted:
            answers = score_completeness(readings, found, grounded, self._meaning)
            for verdict, (score, questions) in zip(verdicts, answers, strict=True):
                verdict.scores["completeness"], verdict.evidence.questions = score, questions
        if "coherence" in wanted:
            topical = [topic.closeness for topic in found]
            for verdict, score in zip(verdicts, score_coherence(readings, topical, self._meaning), strict=True):
                verdict.scores["coherence"] = score
        return verdicts
