"""Fitting a low-rank adapter and the heads of one model."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from peft.tuners.lora import LoraLayer
from safetensors.torch import load, save_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from bot.judges.encoders.models import Models
from bot.judges.encoders.networks import HEADS_FILE, CrossEncoder, Logits
from bot.judges.encoders.pretrained import locate
from bot.judges.local import trained
from bot.judges.local.layout import Page, Sentence, lay_out
from training.examples import Example

# The tensors in each of a model's files.
Weights = dict[str, dict[str, Tensor]]

_ADAPTER_FILE = "adapter_model.safetensors"
_ADAPTED = r".*\.layer\.(6|7|8|9|10|11)\..*(query|key|value|_proj|dense)"
_RANK = 16
_HEAD_RATE = 3e-4
_WARM_UP_STEPS = 15
# The four criteria, and then whether the reply fits its question.
_SCORE_WEIGHTS = torch.tensor([2.0, 1.0, 1.0, 0.7, 1.0])
_CLEAR_GAP = 0.3
# The outputs for a sentence, in order: the grade turns on it, it asks something, it was left unanswered, it asks the
# customer for a secret.
_SENTENCE_OUTPUTS = 4


def fit(
    model: trained.TrainedModel,
    rate: float,
    steps: Sequence[list[Example]],
    models: Models,
    folder: Path,
    earlier: Weights | None,
) -> None:
    """Train a model for one round, and save it in `folder`. Dropout stays off: the data is read too few times."""
    encoder = CrossEncoder(locate(model.base, models.folder), trained.FLAW.stop, _SENTENCE_OUTPUTS)
    _start_from_pretrained_head(encoder)
    config = LoraConfig(r=_RANK, lora_alpha=2 * _RANK, target_modules=_ADAPTED)
    encoder.model = get_peft_model(encoder.model, config).eval()
    if earlier:
        set_peft_model_state_dict(encoder.model, earlier[_ADAPTER_FILE])
        encoder.heads.load_state_dict(earlier[HEADS_FILE])
    speed_up(encoder)
    adapter = [parameter for parameter in encoder.model.parameters() if parameter.requires_grad]
    heads = list(encoder.heads.parameters())
    optimiser = torch.optim.AdamW(
        [{"params": adapter, "lr": rate}, {"params": heads, "lr": _HEAD_RATE}], betas=(0.9, 0.99), fused=True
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
            print(f"{model.name}: step {number}/{len(steps)}, {minutes:.1f} min, losses {recent}", file=sys.stderr)
            _save(encoder, config, model, folder)
    if earlier:
        average_with(earlier, folder)


def saved_weights(folder: Path) -> Weights:
    return {name: load((folder / name).read_bytes()) for name in (_ADAPTER_FILE, HEADS_FILE)}


def average_with(earlier: Weights, folder: Path) -> None:
    """Move the saved weights half-way back to the `earlier` ones, to restore what a round made the model forget."""
    for name, tensors in saved_weights(folder).items():
        save_file({key: (tensor + earlier[name][key]) / 2 for key, tensor in tensors.items()}, folder / name)


def logistic_regression(inputs: Tensor, wanted: list[float], weight_decay: float) -> Tensor:
    weights = torch.zeros(inputs.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=500, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        misfit = binary_cross_entropy_with_logits(inputs @ weights, torch.tensor(wanted))
        torch.autograd.backward(total := misfit + weight_decay * weights.square().sum())
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return weights.detach()


def speed_up(encoder: CrossEncoder) -> None:
    """Leave out the distances that no two tokens of a batch are apart, and use bfloat16 if the processor has it."""

    def keep_near(attention: Any, inputs: tuple[Tensor, ...], named: dict[str, Tensor]) -> tuple[Any, Any]:
        middle = len(named["rel_embeddings"]) // 2
        attention.pos_ebd_size = span = min(inputs[0].shape[1], middle)
        return inputs, named | {"rel_embeddings": named["rel_embeddings"][middle - span : middle + span]}

    has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    encoder.model.forward = torch.autocast("cpu", torch.bfloat16, has_bfloat16)(encoder.model.forward)
    for module in encoder.model.modules():
        if hasattr(module, "pos_ebd_size"):
            module.register_forward_pre_hook(keep_near, with_kwargs=True)
        elif isinstance(module, LoraLayer):
            module.cast_input_dtype_enabled = False
        elif has_bfloat16 and isinstance(module, torch.nn.Linear) and not module.weight.requires_grad:
            module.bfloat16()


def _start_from_pretrained_head(encoder: CrossEncoder) -> None:
    """Accuracy starts as the base model's "no contradiction", and everything else at zero."""
    labels = encoder.model.config.label2id
    with torch.no_grad():
        for parameter in encoder.heads.parameters():
            parameter.zero_()
        weight = encoder.heads.get_parameter("whole.weight")
        weight[0, : len(labels)] = 0.2
        weight[0, labels["contradiction"]] = -0.4


def _score_loss(examples: list[Example], logits: list[Logits]) -> Tensor:
    """Each score should be near its label, and above that of any clearly worse reply in the step."""
    given = torch.stack([row.whole[: trained.FITS + 1] for row in logits])
    wanted = torch.tensor([example.targets for example in examples])
    known, wanted = ~wanted.isnan(), wanted.nan_to_num()
    worse = (wanted[:, None] - wanted[None] >= _CLEAR_GAP) & known[:, None] & known[None]
    order = (softplus(given[None] - given[:, None]) * worse).sum(dim=(0, 1)) / worse.sum(dim=(0, 1)).clamp_min(2)
    weights = known.float()
    for place, example in enumerate(examples):
        if example.checkable is False:  # What cannot be checked must not look contradicted either.
            wanted[place, 0], weights[place, 0] = 0.9, 0.3
    nearness = (binary_cross_entropy_with_logits(given, wanted, reduction="none") * weights).mean(dim=0)
    return (nearness + 0.4 * order) @ _SCORE_WEIGHTS


def _label_losses(examples: list[Example], pages: list[Page], logits: list[Logits]) -> list[Tensor]:
    checkable = kind = flaw = marks = secrets = torch.zeros(())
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
            marks = marks + binary_cross_entropy_with_logits(parts[:, :-1][known], wanted[known])
        if example.secrets is not None:
            wanted = torch.tensor([is_among(sentence, example.secrets) for sentence in page.reply])
            secrets = secrets + binary_cross_entropy_with_logits(parts[len(page.before) :, -1], wanted, reduction="sum")
    return [loss / len(examples) for loss in (0.5 * checkable, 0.7 * kind, 0.5 * flaw, 1.5 * marks, secrets)]


def _marks(sentence: Sentence, example: Example) -> list[float]:
    """Whether the sentence is decisive, asks something and was missed; NaN where that is unknown."""
    decisive = (example.quotes or None) if sentence.place == "reply" else (example.sources or None)
    asked = (example.asks, example.missed) if sentence.place == "question" else (None, None)
    return [float("nan") if spans is None else is_among(sentence, spans) for spans in (decisive, *asked)]


def is_among(sentence: Sentence, spans: list[str]) -> float:
    bare = sentence.text.rstrip(".!?。！？；")
    return float(any(span in sentence.text or (len(bare) > 1 and bare in span) for span in spans))


def _save(encoder: CrossEncoder, config: LoraConfig, model: trained.TrainedModel, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    config.base_model_name_or_path, config.revision = model.base
    config.save_pretrained(str(folder))
    adapter = get_peft_model_state_dict(encoder.model, save_embedding_layers=False)
    save_file({name: tensor.half() for name, tensor in adapter.items()}, folder / _ADAPTER_FILE)
    save_file(encoder.heads.state_dict(), folder / HEADS_FILE)
