"""What each model reads in training, how often and in what order."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from bot.judges.encoders.models import Models
from bot.judges.local.trained import CHINESE, ENGLISH, TrainedModel
from training import examples
from training.examples import Example, Scenario
from training.variations import buried, crossed, with_spoiled_replies

T = TypeVar("T")

SEED = 0
_RATED_IN_A_STEP = 4


@dataclass(frozen=True)
class Round:
    """Each dictionary says how often a language, set or further folder is read; under 1, it is the share read.

    `real` has an entry for each reading of the real replies, which is True if they are swapped between like questions.
    """

    rate: float
    written: dict[str, float]
    real: tuple[bool, ...]
    secrets: dict[str, float] = field(default_factory=dict)
    rated: dict[str, float] = field(default_factory=dict)
    folders: dict[str, float] = field(default_factory=dict)
    look_alikes: float = 0


@dataclass(frozen=True)
class Recipe:
    model: TrainedModel
    language: str
    rounds: Sequence[Round]


_RATED = {"dstc9": 1, "mtrag": 0.7, "qa-feedback": 0.3, "expertqa": 0.1}
# Requests for secrets and half-answers are too rare in the first round, so later ones are largely about them.
RECIPES = {
    "english": Recipe(
        ENGLISH,
        "en",
        [
            Round(5e-4, {"en": 1.6}, (False, True, False), rated=_RATED),
            Round(4e-4, {"en": 0.25}, (False,), {"en": 2}, folders={"data/second-round": 2}),
            Round(4e-4, {"en": 0.1}, (), {"en": 0.3}, folders={"data/second-round": 0.2}, look_alikes=6),
        ],
    ),
    # No real Chinese replies may be trained on, so the multilingual model learns from English ones.
    "chinese": Recipe(
        CHINESE,
        "zh",
        [
            Round(6e-4, {"zh": 2.5, "en": 0.25}, (False, False)),
            Round(5e-4, {"zh": 0.6}, (False,), {"zh": 3, "en": 0.5}),
        ],
    ),
}


def steps_for(round_: Round, public: Path, models: Models) -> list[list[Example]]:
    """Return the examples of each step. Every kind of data is spread over the whole round, reading after reading."""
    chance = random.Random(SEED)
    written = [scenario for scenario in examples.written() if scenario.part == "training"]
    contexts = [context for s in _in("en", written) if (context := s.examples[0].brief.context)]
    streams = []
    for language, readings in round_.written.items():
        streams.append(list(with_spoiled_replies(_readings(_in(language, written), readings, chance), chance)))
    for name in examples.REAL_SETS:
        real = examples.in_part(examples.real(public, name), "training")
        streams.append([s for alike in round_.real for s in crossed(real, contexts, chance, models if alike else None)])
    for name, readings in round_.rated.items():
        rated = _readings(examples.in_part(examples.rated(public, name), "training"), readings, chance)
        streams.append([rated[at : at + _RATED_IN_A_STEP] for at in range(0, len(rated), _RATED_IN_A_STEP)])
    for language, readings in round_.secrets.items():
        hosts = [example for s in _in(language, written) for example in s.examples if example.flaw == "none"]
        scenarios = _readings(_in(language, examples.secrets()), readings, chance)
        if round_.look_alikes:
            scenarios += _readings(_in(language, examples.secrets(examples.LOOK_ALIKES)), round_.look_alikes, chance)
            chance.shuffle(scenarios)
        streams.append([scenario.examples for scenario in scenarios])
        streams.append([buried(scenario, hosts, chance) for scenario in scenarios[::2]])
    for folder, readings in round_.folders.items():
        scenarios = [scenario for scenario in examples.written(folder) if scenario.part == "training"]
        streams.append(list(with_spoiled_replies(_readings(scenarios, readings, chance), chance)))
    timed = [((at + chance.random()) / len(stream), step) for stream in streams for at, step in enumerate(stream)]
    return [step for _, step in sorted(timed, key=lambda pair: pair[0])]


def _in(language: str, scenarios: Sequence[Scenario]) -> list[Scenario]:
    return [scenario for scenario in scenarios if scenario.language == language]


def _readings(items: Sequence[T], times: float, chance: random.Random) -> list[T]:
    shuffled = [item for _ in range(int(times) + 1) for item in chance.sample(items, len(items))]
    return shuffled[: round(times * len(items))]
