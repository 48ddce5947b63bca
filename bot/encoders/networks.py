"""Running one model on many texts. Importing this module imports torch, which takes seconds."""

import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

Task = Literal["embed", "classify", "predict"]
Rows = NDArray[np.float32]

_TOKENS_PER_BATCH = 1024
_MOST_PADDING = 1.3
# No token is this long, so cutting first loses nothing and keeps the tokenizer's work bounded.
_CHARACTERS_PER_TOKEN = 12


class Network:
    """Weights stay in float32: int8 scales are shared by a batch, so one case would move another's score."""

    def __init__(self, directory: Path, task: Task, max_tokens: int) -> None:
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call,unused-ignore]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call,unused-ignore]
        loaders: dict[Task, tuple[Any, Callable[[dict[str, torch.Tensor]], torch.Tensor]]] = {
            "embed": (transformers.AutoModel, self._mean_vector),
            "classify": (transformers.AutoModelForSequenceClassification, self._logits),
            "predict": (transformers.AutoModelForCausalLM, self._mean_loss),
        }
        loader, self._forward = loaders[task]
        self._model = loader.from_pretrained(directory, dtype=torch.float32, local_files_only=True).eval()
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        self._max_characters = max_tokens * _CHARACTERS_PER_TOKEN
        # Torch already uses every core, so a second caller would add memory and no speed.
        self._running = threading.Lock()

    @property
    def labels(self) -> dict[str, int]:
        return dict(self._model.config.label2id)

    def run(self, inputs: Sequence[str] | Sequence[tuple[str, ...]]) -> Rows:
        """One row for each text or pair of texts, in the order given."""
        distinct = list(dict.fromkeys(inputs))
        encodings = [self._encode(item) for item in distinct]
        rows: dict[object, Rows] = {}
        for batch in _batches([len(encoding) for encoding in encodings]):
            with self._running, torch.inference_mode():
                output = self._forward(self._padded([encodings[index] for index in batch]))
            rows.update(zip((distinct[index] for index in batch), output.numpy(), strict=True))
        return np.stack([rows[item] for item in inputs])

    def _encode(self, item: Sequence[str]) -> Encoding:
        texts = [item] if isinstance(item, str) else item
        # Half an emoji, as JSON can hold, is not text to the tokenizer.
        first, *rest = (text[: self._max_characters].encode(errors="replace").decode() for text in texts)
        encoding: Encoding = self._tokenizer.encode(first, rest[0] if rest else None)
        return encoding

    def _padded(self, encodings: list[Encoding]) -> dict[str, torch.Tensor]:
        config, width = self._model.config, max(map(len, encodings))
        for encoding in encodings:
            encoding.pad(width, pad_id=config.pad_token_id or 0)
        return {
            "input_ids": torch.tensor([encoding.ids for encoding in encodings]),
            "attention_mask": torch.tensor([encoding.attention_mask for encoding in encodings]),
        }

    def _mean_vector(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        tokens = self._model(**batch).last_hidden_state * batch["attention_mask"].unsqueeze(-1)
        return torch.nn.functional.normalize(tokens.sum(dim=1), dim=-1)

    def _logits(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        logits: torch.Tensor = self._model(**batch).logits
        return logits

    def _mean_loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        states = self._model.model(**batch, use_cache=False).last_hidden_state
        losses = []
        # A row at a time, because logits over the whole vocabulary are large.
        for state, ids, length in zip(states, batch["input_ids"], batch["attention_mask"].sum(dim=1), strict=True):
            losses.append(torch.nn.functional.cross_entropy(self._model.lm_head(state[: length - 1]), ids[1:length]))
        return torch.stack(losses).nan_to_num()


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Indexes grouped by similar length, so that little work goes on padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[index]
        if batch and (length * (len(batch) + 1) > _TOKENS_PER_BATCH or length > lengths[batch[0]] * _MOST_PADDING + 8):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
