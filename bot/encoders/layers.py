"""The parts that the networks are built from, read from a model's files."""

import json
import platform
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

Layer = Callable[[Tensor], Tensor]

# Without VNNI a processor adds pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 255


def has_int8() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and hasattr(torch.ops.onednn, "qlinear_prepack")


class Checkpoint:
    """A model's settings and weights."""

    def __init__(self, directory: Path, int8: bool) -> None:
        self.config: dict[str, Any] = json.loads((directory / "config.json").read_text(encoding="utf-8"))
        self._path = directory / "model.safetensors"
        self._names = set(self._open().keys())
        self._int8 = int8

    def tensor(self, name: str) -> Tensor:
        return self._mapped(name).to(torch.float32, copy=True)

    def vocabulary(self, name: str) -> Layer:
        """Most of a model is this table, and few of its rows are ever used, so it stays on disk."""
        table = self._mapped(f"{name}.weight")
        return lambda ids: table[ids].float()

    def norm(self, name: str) -> Layer:
        weight, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        epsilon = self.config["layer_norm_eps"]
        return partial(functional.layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias, eps=epsilon)

    def linear(self, *names: str, exact: bool = False) -> Layer:
        """The named layers as one, with their outputs side by side."""
        weight = torch.cat([self._mapped(f"{name}.weight") for name in names]).float()
        has_bias = f"{names[0]}.bias" in self._names
        bias = torch.cat([self.tensor(f"{name}.bias") for name in names]) if has_bias else torch.zeros(len(weight))
        if self._int8 and not exact:
            return Int8Linear(weight, bias)
        return partial(functional.linear, weight=weight, bias=bias)

    def _mapped(self, name: str) -> Tensor:
        mapped: Tensor = self._open().get_tensor(name)
        return mapped

    def _open(self) -> Any:
        """Afresh for each tensor, so that the pages read leave memory with it."""
        return safe_open(self._path, "pt")


class Int8Linear:
    """Each token has a scale of its own. Torch's dynamic int8 shares one, so a batch would move a case's score."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._scales = torch.maximum(weight.amax(dim=1), -weight.amin(dim=1)).clamp_min(1e-12) / _LARGEST_WEIGHT
        self._zero_points = torch.zeros(len(weight), dtype=torch.int64)
        whole = weight.div_(self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
        self._sums = whole.sum(dim=1) * self._scales
        self._bias = bias

    def __call__(self, rows: Tensor) -> Tensor:
        low = rows.amin(dim=1, keepdim=True)
        step = (rows.amax(dim=1, keepdim=True) - low).clamp_min_(1e-12) / _LARGEST_INPUT
        # By way of int16, because torch has no fast path from float to uint8.
        whole = (rows - low).div_(step).round_().to(torch.int16).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 0, self._packed, self._scales, self._zero_points, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(step).addcmul_(low, self._sums).add_(self._bias)
