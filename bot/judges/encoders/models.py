"""One object that loads and runs the local models. Importing this module needs neither torch nor numpy."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.core.errors import JudgeSetupError
from bot.judges.encoders.pretrained import EMBEDDER, RERANKER, Pretrained, locate

if TYPE_CHECKING:
    from bot.judges.encoders.networks import CrossEncoder, Embedder, Reranker, Rows

EMBEDDING_SIZE = 384
_INSTALL = "run pip install '.[local]' in the project's folder"


def installed() -> bool:
    """Tell whether the packages of the `local` extra are installed."""
    return all(find_spec(name) for name in ("torch", "transformers", "peft", "py3langid"))


class Models:
    """Loads each model on first use, from `folder` or else the Hugging Face hub. Safe to share between threads."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._networks: dict[Hashable, Any] = {}
        self._loading = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Rows:
        """Return a unit-length multilingual vector for each text."""
        if not texts:
            import numpy as np

            return np.zeros((0, EMBEDDING_SIZE), dtype=np.float32)
        return self._embedder().embed(texts)

    def rerank(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return, for each question and passage in any language, a logit that the passage answers the question."""
        embedder = self._embedder()
        reranker: Reranker = self._network(RERANKER, None, lambda networks, files: networks.Reranker(files, embedder))
        return reranker.rerank(pairs)

    def cross_encoder(self, base: Pretrained, weights: Path) -> CrossEncoder:
        """Return the base model with the adapter and heads that `weights` holds."""
        encoder: CrossEncoder = self._network(
            base, weights, lambda networks, files: networks.CrossEncoder.trained(files, weights)
        )
        return encoder

    def _embedder(self) -> Embedder:
        embedder: Embedder = self._network(EMBEDDER, None, lambda networks, files: networks.Embedder(files))
        return embedder

    def _network(self, model: Pretrained, weights: Path | None, build: Callable[[Any, Path], Any]) -> Any:
        """Return a model's network, building it only on first use."""
        if (model, weights) not in self._networks:
            with self._loading:
                if (model, weights) not in self._networks:
                    self._networks[model, weights] = self._load(model, build)
        return self._networks[model, weights]

    def _load(self, model: Pretrained, build: Callable[[Any, Path], Any]) -> Any:
        if not installed():
            raise JudgeSetupError("local extra missing", f"The local models need extra packages; {_INSTALL}.")
        directory = locate(model, self.folder)
        # Torch's threads wait for each other by spinning, which stalls a grade for seconds on a busy machine.
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
        try:
            from bot.judges.encoders import networks

            return build(networks, directory)
        except ImportError as error:
            raise JudgeSetupError(
                "local extra broken", f"Could not import {error.name or 'torch'}; {_INSTALL}."
            ) from error
        except Exception as error:  # Tokenizers and safetensors raise plain Exception on a damaged file.
            raise JudgeSetupError(
                "model not loaded",
                f"Could not load the model in {directory} ({type(error).__name__}); "
                f"delete that folder and fetch {model.repository} again.",
            ) from error
