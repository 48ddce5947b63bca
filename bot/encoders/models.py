"""The local models behind one object. Importing this module needs neither torch nor numpy."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bot.core.errors import JudgeSetupError
from bot.encoders.files import EMBEDDER, ENTAILER, LANGUAGE_MODEL, RERANKER, TOKEN_LIMITS, locate

if TYPE_CHECKING:
    from bot.encoders.networks import Network, Rows

EMBEDDING_SIZE = 384
_INSTALL = "run pip install '.[local]' in the project's folder"


class Inference(NamedTuple):
    """The probabilities that a premise bears a hypothesis out, and that it rules it out."""

    entailment: float
    contradiction: float


def installed() -> bool:
    """Whether the `local` extra is there."""
    return all(find_spec(name) for name in ("numpy", "torch", "safetensors", "tokenizers", "huggingface_hub"))


class Models:
    """Loads each model on first use, from `folder` or else the Hugging Face hub. Safe to share between threads."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._networks: dict[str, Network] = {}
        self._loading = threading.RLock()

    def load(self) -> None:
        """Load every model now."""
        for repository in TOKEN_LIMITS:
            self._network(repository)

    def embed(self, texts: Sequence[str]) -> Rows:
        """A unit-length multilingual vector for each text."""
        if texts:
            return self._network(EMBEDDER).run(texts)
        import numpy as np

        return np.zeros((0, EMBEDDING_SIZE), dtype=np.float32)

    def rerank(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each question and passage, in any language, a logit that the passage answers the question."""
        return self._network(RERANKER).run(pairs).tolist() if pairs else []

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """How each English premise bears on its hypothesis."""
        return [Inference(*row) for row in self._network(ENTAILER).run(pairs).tolist()] if pairs else []

    def surprise(self, texts: Sequence[str]) -> list[float]:
        """A language model's mean loss a token on the start of each text: low for fluent writing."""
        # The line break gives the first word something to be predicted from.
        return self._network(LANGUAGE_MODEL).run(["\n" + text for text in texts]).tolist() if texts else []

    def _network(self, repository: str) -> Network:
        if repository not in self._networks:
            with self._loading:
                if repository not in self._networks:
                    self._networks[repository] = self._read(repository)
        return self._networks[repository]

    def _read(self, repository: str) -> Network:
        if not installed():
            raise JudgeSetupError("local extra missing", f"The local models need extra packages; {_INSTALL}.")
        directory = locate(repository, self._folder)
        twin = self._network(EMBEDDER) if repository == RERANKER else None
        # Torch's threads wait for each other by spinning, which stalls a grade for seconds on a busy machine.
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
        try:
            from bot.encoders.networks import Network

            return Network(repository, directory, twin=twin)
        except ImportError as error:
            raise JudgeSetupError(
                "local extra broken", f"Could not import {error.name or 'torch'}; {_INSTALL}."
            ) from error
        except Exception as error:  # Tokenizers and safetensors raise plain Exception on a damaged file.
            raise JudgeSetupError(
                "model not loaded",
                f"Could not load the model in {directory} ({type(error).__name__}); "
                f"delete that folder and fetch {repository} again.",
            ) from error
