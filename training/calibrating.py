"""Learning, on replies that training left out, how to weigh a reply's fit and when the judge should give no score."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from bot.judges.encoders.models import Models
from bot.judges.encoders.networks import CrossEncoder
from bot.judges.local.calibration import FILE, Calibration
from bot.judges.local.judge import predict
from bot.judges.local.predictions import PagePrediction
from training import examples
from training.examples import Example
from training.fitting import logistic_regression
from training.variations import swapped_along

# The mistakes that the thresholds allow on real text, each as a share of the replies that could suffer it.
_REAL_FAILED = 0.04
_SWAPPED_PASSED = 0.1
_SWAPS = 3
_WEIGHT_DECAY = 1e-4


def calibrate(encoder: CrossEncoder, language: str, public: Path, models: Models, folder: Path) -> None:
    """Save the model's calibration in `folder`."""

    def read(chosen: Sequence[Example]) -> list[PagePrediction]:
        return [prediction.main for prediction in predict([example.brief for example in chosen], encoder, models)]

    sets = [examples.in_part(examples.real(public, name), "calibration") for name in examples.REAL_SETS]
    real = [example for one in sets for example in one]
    swapped = [example for one in sets for example in swapped_along(one, _SWAPS)]
    teams = [scenario for scenario in examples.written() if scenario.language == language]
    written = [e for e in examples.in_part(teams, "calibration") if e.fits is not None and not e.checkable]
    real_pages, swapped_pages = read(real), read(swapped)
    pages = [*real_pages * _SWAPS, *swapped_pages, *read(written)]
    wanted = [float(bool(example.fits)) for example in (*real * _SWAPS, *swapped, *written)]
    weights = logistic_regression(torch.tensor([page.fit_inputs for page in pages]), wanted, _WEIGHT_DECAY).tolist()

    learnt = Calibration(fit_weights=weights, fits_from=0, unsound_under=0)
    soundness = [learnt.fit(page.fit_inputs) * page.flaws["none"] for page in real_pages]
    learnt.unsound_under = float(np.quantile(soundness, _REAL_FAILED))
    learnt.fits_from = float(np.quantile([learnt.fit(page.fit_inputs) for page in swapped_pages], 1 - _SWAPPED_PASSED))
    (folder / FILE).write_text(learnt.model_dump_json(indent=2) + "\n", encoding="utf-8")
