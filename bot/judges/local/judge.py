"""The local judge, which needs no key: a small fine-tuned model reads sources, thread and reply together."""

import hashlib
from collections.abc import Sequence
from itertools import islice

from bot.core.brief import Brief
from bot.core.rubric import Rubric
from bot.core.verdict import Verdict
from bot.encoders.models import Models
from bot.encoders.pretrained import is_available, locate
from bot.judges.local.adjustments import adjusted
from bot.judges.local.feedback import say
from bot.judges.local.language import has_chinese, language_of
from bot.judges.local.layout import Tokenize, lay_out
from bot.judges.local.predictions import Prediction
from bot.judges.local.trained import CHINESE, COMPACT, ENGLISH, TrainedModel
from bot.judges.local.verdicts import verdict_on

# Raise this when a change to the code could change a verdict. New weights change the version by themselves.
_CODE_VERSION = 3


class LocalJudge:
    name = "local"

    def __init__(self, models: Models) -> None:
        self._models = models
        self._english = ENGLISH if is_available(ENGLISH.base, models.folder) else COMPACT
        self._chinese = CHINESE if is_available(CHINESE.base, models.folder) else COMPACT
        same = self._english == self._chinese
        self.model = self._english.title if same else f"{self._english.title} ({self._chinese.title} for Chinese)"
        heads = b"".join((model.weights / "heads.safetensors").read_bytes() for model in (self._english, self._chinese))
        self.version = f"{_CODE_VERSION}-{hashlib.sha256(heads).hexdigest()[:8]}"

    def load(self) -> None:
        """Load the English and search models. The Chinese one is fetched, but takes no memory until it is needed."""
        self._models.cross_encoder(self._english.base, self._english.weights)
        self._models.embed(["ready"])
        self._models.rerank([])
        locate(self._chinese.base, self._models.folder)

    def assess(self, brief: Brief, rubric: Rubric) -> Verdict:
        return self.assess_many([brief], rubric)[0]

    def assess_many(self, briefs: Sequence[Brief], rubric: Rubric) -> list[Verdict]:
        """Judge the briefs in one batch for each model. A brief in another language gets no scores."""
        languages = [language_of(brief) for brief in briefs]
        indexes_by_model: dict[TrainedModel, list[int]] = {}
        for index, brief in enumerate(briefs):
            if languages[index] != "other":
                model = self._chinese if languages[index] == "zh" or has_chinese(brief) else self._english
                indexes_by_model.setdefault(model, []).append(index)
        verdicts = {}
        for model, indexes in indexes_by_model.items():
            for index, prediction in zip(indexes, self.read([briefs[index] for index in indexes], model), strict=True):
                verdicts[index] = verdict_on(prediction, languages[index], checks_facts=model.checks_facts)
        return [_for_rubric(verdicts.get(index), rubric, language) for index, language in enumerate(languages)]

    def read(self, briefs: Sequence[Brief], model: TrainedModel) -> list[Prediction]:
        """Run one model over the briefs, and return its adjusted prediction for each."""
        encoder = self._models.cross_encoder(model.base, model.weights)
        briefs = [_with_nearest_answer(brief, encoder.tokens) for brief in briefs]
        layouts = [lay_out(brief, encoder.tokens, self._models) for brief in briefs]
        outputs = iter(encoder.read([page.texts for pages, _ in layouts for page in pages]))
        predictions = [
            Prediction.of(brief, pages, list(islice(outputs, len(pages))), is_whole)
            for brief, (pages, is_whole) in zip(briefs, layouts, strict=True)
        ]
        return adjusted(predictions, encoder.tokens, self._models)


def _with_nearest_answer(brief: Brief, tokenize: Tokenize) -> Brief:
    """Keep only the expected answer most like the reply. The others are alternatives, and would seem to conflict."""
    reply_tokens = set(tokenize(brief.reply))
    answers = sorted(brief.expected_answers, key=lambda answer: -len(reply_tokens & set(tokenize(answer))))
    return brief.model_copy(update={"expected_answers": answers[:1]})


def _for_rubric(verdict: Verdict | None, rubric: Rubric, language: str) -> Verdict:
    """Fit a verdict to the rubric's criteria, with a reason for each that has no score.

    `verdict` is None for a language that the judge cannot read.
    """
    unscored = say(language, "no method" if verdict else "language")
    verdict = verdict or Verdict()
    if not verdict.holding:
        verdict.scores = {
            name: unscored if criterion.yes_no else verdict.scores.get(name.lower(), unscored)
            for name, criterion in rubric.criteria.items()
        }
    scores_accuracy = any(name.lower() == "accuracy" and not c.yes_no for name, c in rubric.criteria.items())
    verdict.facts_checked = verdict.facts_checked and scores_accuracy
    return verdict
