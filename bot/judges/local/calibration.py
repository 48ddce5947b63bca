"""What training learnt on held-out replies: how to weigh a reply's fit, and how sure the judge must be to score it."""

import math
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

FILE = "calibration.json"


class Calibration(BaseModel):
    # One for each of the `fit_inputs`. Their weighted sum is the log-odds that a reply was written for its question.
    fit_weights: list[float]
    # A passing score needs at least this fit.
    fits_from: float
    # A failing score needs the chance that the reply both fits and has no flaw to be under this.
    unsound_under: float

    def fit(self, inputs: Sequence[float]) -> float:
        return 1 / (1 + math.exp(-math.fsum(map(math.prod, zip(self.fit_weights, inputs, strict=True)))))


def read(folder: Path) -> Calibration:
    return Calibration.model_validate_json((folder / FILE).read_bytes())


def fit_inputs(logit: float, similarity: float, reply_tokens: int) -> list[float]:
    """Similarity says less of a short reply, since "Hourly" resembles no question."""
    return [1, logit, similarity, math.log1p(reply_tokens), similarity * math.log1p(reply_tokens)]
