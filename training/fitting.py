"""Fitting a low-rank adapter and the heads of one model."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from bot.encoders.models import Models
from bot.encoders.networks import HEADS_FILE, CrossEncoder, Logits
from bot.encoders.pretrained import locate
from bot.judges.local import trained
from bot.judges.local.layout import Page, Sentence, lay_out
from training.examples import Example

_ADAPTER_FILE = "adapter_model.safetensors"
_RANK = 16
_HEAD_RATE = 3e-4
_WARM_UP_STEPS = 15
_CRITERION_WEIGHTS = torch.tensor([2.0, 1.0, 1.0, 0.7])
_CLEAR_GAP = 0.3


@dataclass(frozen=True)
class Recipe:
    """`passes` says how often the scenarios of each language are read; under 1, it is the share that is read.

    `follow_up` names a file in data/follow-up, for a short second run on something that the first learns too little of.
    """

    model: trained.TrainedModel
    top_layers: int
    rate: float
    passes: dict[str, float]
    follow_up: str | None = None


def fit(recipe: Recipe, steps: Sequence[list[Example]], models: Models, folder: Path, *, resume: bool = False) -> None:
    """One step reads the replies of one scenario. Dropout stays off: the data is read too few times to need it."""
    encoder = CrossEncoder(locate(recipe.model.base, models.folder), trained.REPLY_OUTPUTS, trained.SENTENCE_OUTPUTS)
    _start_from_pretrained_head(encoder)
    depth = encoder.model.config.num_hidden_layers
    layers = "|".join(map(str, range(depth - recipe.top_layers, depth)))
    config = LoraConfig(
        r=_RANK, lora_alpha=2 * _RANK, target_modules=rf".*\.layer\.({layers})\..*(query|key|value|_proj|dense)"
    )
    encoder.model = get_peft_model(encoder.model, config).eval()
    if resume:
        set_peft_model_state_dict(encoder.model, load_file(folder / _ADAPTER_FILE))
        encoder.heads.load_state_dict(load_file(folder / HEADS_FILE))
    adapter = [parameter for parameter in encoder.model.parameters() if parameter.requires_grad]
    heads = list(encoder.heads.parameters())
    optimiser = torch.optim.AdamW(
        [{"params": adapter, "lr": recipe.rate}, {"params": heads, "lr": _HEAD_RATE}], betas=(0.9, 0.99), fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / _WARM_UP_STEPS, 1, 1.5 * (1 - step / len(steps)))
    )
    started, losses = time.monotonic(), []
    for number, examples in enumerate(steps, 1):
        pages = [lay_out(example.brief, encoder.tokens, models)[0][0] for example in examples]
        logits = encoder.forward([page.texts for page in pages])
        terms = torch.stack([_score_loss(examples, logits), *_label_losses(examples, pages, logits)])
        torch.autograd.backward(terms.sum())
        torch.nn.utils.clip_grad_norm_([*adapter, *heads], 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(terms.detach())
        if number % 50 == 0 or number == len(steps):
            recent = ", ".join(f"{loss:.2f}" for loss in torch.stack(losses[-50:]).mean(dim=0))
            minutes = (time.monotonic() - started) / 60
            print(
                f"{recipe.model.name}: step {number}/{len(steps)}, {minutes:.1f} min, losses {recent}", file=sys.stderr
            )
            _save(encoder, config, recipe.model, folder)


def _start_from_pretrained_head(encoder: CrossEncoder) -> None:
    """Accuracy starts as the base model's "no contradiction", and a reranker's logit starts as relevance."""
    labels = encoder.model.config.label2id
    with torch.no_grad():
        for parameter in encoder.heads.parameters():
            parameter.zero_()
        weight = encoder.heads.get_parameter("whole.weight")
        if "contradiction" in labels:
            weight[0, : len(labels)] = 0.2
            weight[0, labels["contradiction"]] = -0.4
        else:
            weight[1:3, 0] = 0.15


def _score_loss(examples: list[Example], logits: list[Logits]) -> Tensor:
    """Each score should be near its label, and above that of any clearly worse reply in the scenario."""
    given = torch.stack([row.whole[trained.SCORES] for row in logits])
    wanted = torch.tensor([[(score or 0) / 10 for score in example.scores] for example in examples])
    known = torch.tensor([[score is not None for score in example.scores] for example in examples])
    worse = (wanted[:, None] - wanted[None] >= _CLEAR_GAP) & known[:, None] & known[None]
    order = (softplus(given[None] - given[:, None]) * worse).sum(dim=(0, 1)) / worse.sum(dim=(0, 1)).clamp_min(2)
    weights = known.float()
    for place, example in enumerate(examples):
        if example.checkable is False:  # What cannot be checked must not look contradicted either.
            wanted[place, 0], weights[place, 0] = 0.9, 0.3
    nearness = (binary_cross_entropy_with_logits(given, wanted, reduction="none") * weights).mean(dim=0)
    return (nearness + 0.4 * order) @ _CRITERION_WEIGHTS


def _label_losses(examples: list[Example], pages: list[Page], logits: list[Logits]) -> list[Tensor]:
    checkable = kind = flaw = marks = torch.zeros(())
    for example, page, (whole, parts) in zip(examples, pages, logits, strict=True):
        if example.checkable is not None:
            wanted = torch.tensor(float(example.checkable))
            checkable = checkable + binary_cross_entropy_with_logits(whole[trained.CHECKABLE], wanted)
        if example.kind:
            kind = kind + cross_entropy(whole[trained.KIND], torch.tensor(trained.KINDS.index(example.kind)))
        if example.flaw:
            flaw = flaw + cross_entropy(whole[trained.FLAW], torch.tensor(trained.FLAWS.index(example.flaw)))
        wanted = torch.tensor([_marks(sentence, example) for sentence in page.sentences])
        if (known := ~wanted.isnan()).any():
            marks = marks + binary_cross_entropy_with_logits(parts[known], wanted[known])
    return [loss / len(examples) for loss in (0.5 * checkable, 0.7 * kind, 0.5 * flaw, 1.5 * marks)]


def _marks(sentence: Sentence, example: Example) -> list[float]:
    """Whether the sentence is decisive, asks something and was missed; NaN where that is unknown."""
    decisive = (example.quotes or None) if sentence.place == "reply" else (example.sources or None)
    asked = (example.asks, example.missed) if sentence.place == "question" else (None, None)
    return [
        float("nan") if spans is None else float(any(_overlap(sentence.text, span) for span in spans))
        for spans in (decisive, *asked)
    ]


def _overlap(sentence: str, span: str) -> bool:
    bare = sentence.rstrip(".!?。！？；")
    return span in sentence or (len(bare) > 1 and bare in span)


def _save(encoder: CrossEncoder, config: LoraConfig, model: trained.TrainedModel, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    config.base_model_name_or_path, config.revision = model.base
    config.save_pretrained(str(folder))
    adapter = get_peft_model_state_dict(encoder.model, save_embedding_layers=False)
    save_file({name: tensor.half() for name, tensor in adapter.items()}, folder / _ADAPTER_FILE)
    save_file(encoder.heads.state_dict(), folder / HEADS_FILE)
