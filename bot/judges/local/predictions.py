"""What the model made of a reply, as probabilities, with the pages of a long reply brought together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, Self

from bot.core.brief import Brief
from bot.judges.local import trained
from bot.judges.local.calibration import fit_inputs
from bot.judges.local.layout import Page, Place, Sentence

if TYPE_CHECKING:
    from bot.judges.encoders.networks import Rows


class MarkedSentence(NamedTuple):
    """A sentence, and the chances that the grade turns on it, and that it asks, went unanswered or seeks a secret."""

    sentence: Sentence
    decisive: float
    asks: float
    missed: float
    secret: float

    @property
    def text(self) -> str:
        return self.sentence.text

    @property
    def has_words(self) -> bool:
        """False for the likes of a list's "2.", which makes a poor quotation."""
        return any(map(str.isalpha, self.text))


@dataclass(frozen=True)
class PagePrediction:
    """The model's outputs for one page: scores from 0 to 10, and chances from 0 to 1."""

    scores: dict[str, float]
    fit_inputs: list[float]
    # The chance that the sources confirm or rule out what the reply says.
    checkable: float
    kinds: dict[str, float]
    flaws: dict[str, float]
    marked: list[MarkedSentence]

    @classmethod
    def of(cls, page: Page, whole: Rows, parts: Rows, similarity: float) -> Self:
        """Read the model's logits for the `whole` page and for its sentences (`parts`)."""
        return cls(
            scores=dict(zip(trained.CRITERIA, (10 * _sigmoid(whole[trained.SCORES])).tolist(), strict=True)),
            fit_inputs=fit_inputs(float(whole[trained.FITS]), similarity, sum(s.size for s in page.reply)),
            checkable=float(_sigmoid(whole)[trained.CHECKABLE]),
            kinds=dict(zip(trained.KINDS, _softmax(whole[trained.KIND]), strict=True)),
            flaws=dict(zip(trained.FLAWS, _softmax(whole[trained.FLAW]), strict=True)),
            marked=[MarkedSentence(s, *row) for s, row in zip(page.sentences, _sigmoid(parts).tolist(), strict=True)],
        )

    def ranked(self, place: Place) -> list[MarkedSentence]:
        """Return the quotable sentences of one part of the page, the most decisive first. A title is not quotable."""
        quotable = [m for m in self.marked if m.sentence.place == place and (place != "source" or m.sentence.passage)]
        return sorted(quotable, key=lambda marked: (marked.has_words, marked.decisive), reverse=True)

    def likeliest_flaw(self, among: Sequence[str] = trained.FLAWS) -> str:
        return max(among, key=self.flaws.__getitem__)


@dataclass(frozen=True)
class Prediction:
    """The model's outputs for all the pages of a reply. `is_whole` is False if part of the reply is on none."""

    brief: Brief
    pages: list[PagePrediction]
    is_whole: bool

    @property
    def main(self) -> PagePrediction:
        """The page that does most to answer the customer."""
        return max(self.pages, key=lambda page: page.scores["relevance"] + page.scores["completeness"])

    @property
    def coherence(self) -> float:
        return fmean(page.scores["coherence"] for page in self.pages)


def _sigmoid(logits: Rows) -> Rows:
    import numpy as np

    chances: Rows = 1 / (1 + np.exp(-logits))
    return chances


def _softmax(logits: Rows) -> list[float]:
    import numpy as np

    odds = np.exp(logits - logits.max())
    return list((odds / odds.sum()).tolist())
