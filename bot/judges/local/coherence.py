"""Coherence: whether the words are in a readable order, said once, and follow from the conversation."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from bot.core.text import HAN
from bot.core.verdict import CriterionScore
from bot.judges.local.feedback import scored
from bot.judges.local.meaning import Meaning, ramp, together
from bot.judges.local.reading import Reading
from bot.judges.local.words import plain, tokens

_SAMPLE_UNITS = 24
_SHUFFLES = 3
_OPENING_WORDS = 36
_TOO_SHORT_TO_SHUFFLE = 6
# The loss a token under which text is plainly fluent. Chinese takes several easy tokens a character.
_FLUENT_LOSS = {"en": 4.5, "zh": 2.6}
# The share by which shuffling raises the loss: of text already in disorder, and of sound text.
_ORDER_GAIN = (0.08, 0.24)
_UNIT = re.compile(rf"[{HAN}]|[^\s{HAN}]+\s*")


def score_coherence(readings: Sequence[Reading], topical: Sequence[float], meaning: Meaning) -> list[CriterionScore]:
    samples = [_sample(reading) for reading in readings]
    losses = together(meaning.models.surprise, [[sample] for sample in samples if sample])
    # Jargon and names surprise the model too; only disorder is no better than its own shuffle.
    doubtful = [
        sample if sample and losses[sample] > _FLUENT_LOSS[reading.language] else ""
        for sample, reading in zip(samples, readings, strict=True)
    ]
    orders = dict.fromkeys(filter(None, doubtful), 0.0)
    gains: dict[str, list[float]] = {text: [] for text in orders}
    # One shuffle of a short text can be readable by luck, so a poor result gets further tries.
    for seed in range(_SHUFFLES):
        unsettled = [text for text, order in orders.items() if order < 0.8]
        shuffled = meaning.models.surprise([_shuffled(text, seed) for text in unsettled])
        for text, loss in zip(unsettled, shuffled, strict=True):
            gains[text].append(loss / losses[text] - 1)
            orders[text] = ramp(fmean(gains[text]), *_ORDER_GAIN)
    return [_score(r, orders.get(text, 1), near) for r, text, near in zip(readings, doubtful, topical, strict=True)]


def _sample(reading: Reading) -> str:
    units = _UNIT.findall(plain(reading.brief.reply[:2000]) + " ")[:_SAMPLE_UNITS]
    return "".join(units).strip() if len(units) >= _TOO_SHORT_TO_SHUFFLE else ""


def _shuffled(sample: str, seed: int) -> str:
    units = _UNIT.findall(sample + " ")
    random.Random(seed).shuffle(units)
    return "".join(units).strip()


def _score(reading: Reading, order: float, topical: float) -> CriterionScore:
    language, reply = reading.language, reading.brief.reply[:4000]
    words = tokens(reply)
    span = 8 if language == "zh" else 4
    runs = Counter(tuple(words[start : start + span]) for start in range(len(words) - span + 1))
    repeated = ramp(1 - len(runs) / runs.total(), 0.15, 0.6) if runs else 0
    # Among readable replies, the better ones follow on, make a whole point and do not circle on the same words.
    opening = words[:_OPENING_WORDS]
    varied = ramp(len(set(opening)) / max(1, len(opening)), 0.6, 0.9)
    polish = ramp(topical, 0.05, 0.6) + reading.substance + varied
    score = 2 + (5.6 + 0.8 * polish) * order * (1 - 0.7 * repeated)
    if not words or order < 0.4:
        return scored(score if words else 1, language, "garbled", reply)
    if repeated > 0.2:
        return scored(
            score, language, "repetitive", ("" if language == "zh" else " ").join(max(runs, key=runs.__getitem__))
        )
    return scored(score, language, "awkward" if order < 0.8 else "clear", reply)
