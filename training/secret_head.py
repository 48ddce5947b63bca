"""Fitting the output for "asks for a secret" afresh on the finished model, which changes none of its other outputs."""

import random
from pathlib import Path

import torch
from safetensors.torch import save_file

from bot.judges.encoders.models import Models
from bot.judges.encoders.networks import HEADS_FILE, CrossEncoder
from bot.judges.local.layout import lay_out
from training import examples
from training.fitting import is_among, logistic_regression
from training.recipes import SEED
from training.variations import buried

_ORDINARY_REPLIES = 400
_LOOK_ALIKE_READINGS = 4
_WEIGHT_DECAY = 1e-3


def refit(encoder: CrossEncoder, language: str, public: Path, models: Models, folder: Path) -> None:
    chance = random.Random(SEED)
    written = examples.in_part([s for s in examples.written() if s.language == language], "training")
    ordinary = [example for example in written if example.secrets == []]
    ordinary += [e for name in examples.REAL_SETS for e in examples.in_part(examples.real(public, name), "training")]
    ordinary = chance.choices(ordinary, k=min(len(ordinary), _ORDINARY_REPLIES))
    scenarios = examples.secrets() + examples.secrets(examples.LOOK_ALIKES) * _LOOK_ALIKE_READINGS
    chosen = ordinary + [example for example in written if example.secrets]
    for scenario in scenarios:
        if scenario.language == language:
            chosen += scenario.examples + buried(scenario, ordinary, chance)

    pages = [lay_out(example.brief, encoder.tokens, models)[0][0] for example in chosen]
    head = encoder.heads["part"]
    # Without its head, the encoder gives the states that the head reads.
    encoder.heads["part"] = torch.nn.Identity()
    states = [torch.tensor(parts) for _, parts in encoder.read([page.texts for page in pages])]
    encoder.heads["part"] = head
    inputs = torch.cat([rows[len(page.before) :] for page, rows in zip(pages, states, strict=True)])
    wanted = [is_among(one, e.secrets or []) for e, page in zip(chosen, pages, strict=True) for one in page.reply]
    weights = logistic_regression(torch.nn.functional.pad(inputs, (0, 1), value=1), wanted, _WEIGHT_DECAY)
    with torch.no_grad():
        head.get_parameter("weight")[-1], head.get_parameter("bias")[-1] = weights[:-1], weights[-1]
    save_file(encoder.heads.state_dict(), folder / HEADS_FILE)
