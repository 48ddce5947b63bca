"""Running one model on many texts. Importing this module imports torch, which takes seconds."""

import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer

from bot.encoders.bert import Embedder, Entailer, Reranker
from bot.encoders.files import EMBEDDER, ENTAILER, LANGUAGE_MODEL, RERANKER, TOKEN_LIMITS
from bot.encoders.layers import Checkpoint, has_int8
from bot.encoders.llama import LanguageModel

Rows = NDArray[np.float32]
Forward = Callable[[torch.Tensor, list[int]], torch.Tensor]

_ARCHITECTURES: dict[str, Callable[[Checkpoint], Forward]] = {
    EMBEDDER: Embedder,
    RERANKER: Reranker,
    ENTAILER: Entailer,
    LANGUAGE_MODEL: LanguageModel,
}
_TOKENS_PER_BATCH = 512
# No token is this long, so cutting first loses nothing and keeps the tokenizer's work bounded.
_CHARACTERS_PER_TOKEN = 12
# Torch already uses every core, so a second caller would add memory and no speed.
_running = threading.Lock()


class Network:
    _tokenizer: Tokenizer

    def __init__(self, repository: str, directory: Path, int8: bool = True, twin: "Network | None" = None) -> None:
        """A `twin` has the same vocabulary, and lends it."""
        # The embedder's vectors are stored, so they must be the same on every machine.
        int8 = int8 and has_int8() and repository != EMBEDDER
        self._forward = _ARCHITECTURES[repository](Checkpoint(directory, int8))
        self._tokenizer = _sharing(twin._tokenizer) if twin else Tokenizer.from_file(str(directory / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(TOKEN_LIMITS[repository])
        self._max_characters = TOKEN_LIMITS[repository] * _CHARACTERS_PER_TOKEN

    def run(self, inputs: Sequence[str] | Sequence[tuple[str, ...]]) -> Rows:
        """One row for each text or pair of texts, in the order given."""
        places = {item: place for place, item in enumerate(dict.fromkeys(inputs))}
        outputs = []
        for batch in _batches(map(self._encode, places)):
            with _running, torch.inference_mode():
                outputs.append(self._forward(torch.tensor(list(chain(*batch))), list(map(len, batch))).numpy())
        return np.concatenate(outputs)[[places[item] for item in inputs]]

    def _encode(self, item: Sequence[str]) -> list[int]:
        texts = [item] if isinstance(item, str) else item
        # Half an emoji, as JSON can hold, is not text to the tokenizer.
        first, *rest = (text[: self._max_characters].encode(errors="replace").decode() for text in texts)
        ids: list[int] = self._tokenizer.encode(first, rest[0] if rest else None).ids
        return ids


def _sharing(lender: Tokenizer) -> Tokenizer:
    """A tokenizer with a length limit of its own, but no second copy of a vocabulary that takes 200 MB."""
    tokenizer = Tokenizer(lender.model)
    for step in ("normalizer", "pre_tokenizer", "post_processor"):
        setattr(tokenizer, step, getattr(lender, step))
    return tokenizer


def _batches(texts: Iterator[list[int]]) -> Iterator[list[list[int]]]:
    batch: list[list[int]] = []
    for ids in texts:
        if batch and sum(map(len, batch)) + len(ids) > _TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(ids)
    yield batch
