"""The local judge, which needs no key: a small fine-tuned model reads sources, thread and reply together."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bot.core.brief import Brief
from bot.core.errors import GraderError, JudgeError
from bot.core.rubric import Rubric
from bot.core.verdict import Verdict
from bot.judges.encoders.models import Models
from bot.judges.encoders.pretrained import locate
from bot.judges.local import calibration
from bot.judges.local.feedback import say
from bot.judges.local.language import has_chinese, language_of
from bot.judges.local.layout import Tokenize, lay_out
from bot.judges.local.predictions import PagePrediction, Prediction
from bot.judges.local.trained import CHINESE, ENGLISH, TrainedModel
from bot.judges.local.verdicts import verdict_on

if TYPE_CHECKING:
    from bot.judges.encoders.networks import CrossEncoder

# Raise this when a change to the code could change a verdict. New weights change the version by themselves.
_CODE_VERSION = 4


class LocalJudge:
    name = "local"
    model = f"{ENGLISH.title} ({CHINESE.title} for Chinese)"

    def __init__(self, models: Models) -> None:
        self._models = models
        self._calibrations = {model: calibration.read(model.weights) for model in (ENGLISH, CHINESE)}
        files = [
            model.weights / name for model in self._calibrations for name in (calibration.FILE, "heads.safetensors")
        ]
        self.version = f"{_CODE_VERSION}-{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:8]}"

    def load(self) -> None:
        """Load the English and search models. The Chinese one is fetched, but takes no memory until it is needed."""
        self._encoder(ENGLISH)
        self._models.rerank([])
        if not self._models.folder:
            locate(CHINESE.base, None)

    def assess(self, brief: Brief, rubric: Rubric) -> Verdict:
        return self.assess_many([brief], rubric)[0]

    def assess_many(self, briefs: Sequence[Brief], rubric: Rubric) -> list[Verdict]:
        """Judge the briefs in one batch for each model. A brief in another language gets no scores."""
        languages = [language_of(brief) for brief in briefs]
        indexes_by_model: dict[TrainedModel, list[int]] = {}
        for index, brief in enumerate(briefs):
            if languages[index] != "other":
                model = CHINESE if languages[index] == "zh" or has_chinese(brief) else ENGLISH
                indexes_by_model.setdefault(model, []).append(index)
        verdicts = {}
        try:
            for model, indexes in indexes_by_model.items():
                predictions = predict([briefs[index] for index in indexes], self._encoder(model), self._models)
                for index, prediction in zip(indexes, predictions, strict=True):
                    verdicts[index] = verdict_on(prediction, languages[index], self._calibrations[model])
        except GraderError:
            raise
        except Exception as error:  # The tokenizers raise plain Exception.
            message = f"The local judge could not read this reply ({type(error).__name__}); try the LLM judge."
            raise JudgeError("unreadable reply", message) from error
        return [_for_rubric(verdicts.get(index), rubric, language) for index, language in enumerate(languages)]

    def _encoder(self, model: TrainedModel) -> "CrossEncoder":
        if model == CHINESE and self._models.folder:
            try:
                locate(model.base, self._models.folder)
            except JudgeError as error:
                # No fault in the set-up as a whole: a folder may leave this model out, and English goes on.
                raise JudgeError(error.cause, str(error)) from None
        return self._models.cross_encoder(model.base, model.weights)


def predict(briefs: Sequence[Brief], encoder: "CrossEncoder", models: Models) -> list[Prediction]:
    briefs = [_with_nearest_answer(brief, encoder.tokens) for brief in briefs]
    layouts = [lay_out(brief, encoder.tokens, models) for brief in briefs]
    outputs = iter(encoder.read([page.texts for pages, _ in layouts for page in pages]))
    vectors = models.embed([text for brief in briefs for text in (brief.question, brief.reply)])
    # How close each reply is to its question in meaning.
    similarities = (vectors[::2] * vectors[1::2]).sum(axis=1).tolist()
    return [
        Prediction(brief, [PagePrediction.of(page, *next(outputs), similarity) for page in pages], is_whole)
        for brief, (pages, is_whole), similarity in zip(briefs, layouts, similarities, strict=True)
    ]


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
    if not verdict.is_unscored:
        verdict.scores = {
            name: unscored if criterion.yes_no else verdict.scores.get(name.lower(), unscored)
            for name, criterion in rubric.criteria.items()
        }
    scores_accuracy = any(name.lower() == "accuracy" and not c.yes_no for name, c in rubric.criteria.items())
    verdict.facts_checked = verdict.facts_checked and scores_accuracy
    return verdict
