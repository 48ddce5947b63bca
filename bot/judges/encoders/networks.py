"""Running the pretrained models through transformers. Importing this module takes seconds."""

import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from peft import PeftModel
from safetensors.torch import load_file
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Rows = NDArray[np.float32]
Parts = tuple[Sequence[str], Sequence[str]]

HEADS_FILE = "heads.safetensors"
_TOKENS_PER_BATCH = 1024
_MOST_PADDING = 64
# No token is this long, so cutting first loses nothing and keeps the tokenizer's work bounded.
_CHARACTERS_PER_TOKEN = 12
# Torch already uses every core, so a second caller would add memory and no speed.
_running = threading.Lock()


class Network:
    """A model from a folder of its files, and its tokenizer."""

    token_limit: int
    architecture: Any = transformers.AutoModelForSequenceClassification

    def __init__(self, directory: Path) -> None:
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self.model = _in_float32(self.architecture.from_pretrained(directory, dtype="auto", local_files_only=True))
        self.tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(self.token_limit)

    def _clipped(self, text: str) -> str:
        # Half an emoji, as JSON can hold, is not text to the tokenizer.
        return text[: self.token_limit * _CHARACTERS_PER_TOKEN].encode(errors="replace").decode()

    def _padded(self, batch: list[Encoding]) -> dict[str, Tensor]:
        ids = [torch.tensor(encoding.ids) for encoding in batch]
        return {
            "input_ids": pad_sequence(ids, batch_first=True, padding_value=self.model.config.pad_token_id),
            "attention_mask": pad_sequence([torch.ones_like(row) for row in ids], batch_first=True),
        }


class Embedder(Network):
    """Turns texts into unit-length vectors, which lie close together for texts of like meaning."""

    token_limit = 128
    architecture = transformers.AutoModel

    def embed(self, texts: Sequence[str]) -> Rows:
        encodings = [self.tokenizer.encode(self._clipped(text)) for text in texts]
        with _running, torch.inference_mode():
            return torch.stack(_in_batches(encodings, self._vectors)).numpy()

    def _vectors(self, batch: list[Encoding]) -> list[Tensor]:
        inputs = self._padded(batch)
        summed = (self.model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(dim=1)
        return list(torch.nn.functional.normalize(summed))


class Reranker(Network):
    """Scores how well a passage answers a question."""

    token_limit = 256

    def __init__(self, directory: Path, embedder: Embedder) -> None:
        super().__init__(directory)
        # The two have the same vocabulary, and a second copy would take 200 MB.
        self.tokenizer.model = embedder.tokenizer.model

    def rerank(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        encodings = [self.tokenizer.encode(self._clipped(query), self._clipped(passage)) for query, passage in pairs]
        with _running, torch.inference_mode():
            return _in_batches(encodings, lambda batch: self.model(**self._padded(batch)).logits[:, 0].tolist())


class Logits(NamedTuple):
    """A cross-encoder's output: one row for a whole input, and one for each of its parts in order."""

    whole: Tensor
    parts: Tensor


class CrossEncoder(Network):
    """Reads two lists of texts together, with a linear head on the whole and another on each text."""

    token_limit = 512

    def __init__(self, directory: Path, whole_outputs: int, part_outputs: int) -> None:
        super().__init__(directory)
        width, labels = self.model.config.hidden_size, self.model.config.num_labels
        self.heads = torch.nn.ModuleDict(
            {"whole": torch.nn.Linear(labels + 2 * width, whole_outputs), "part": torch.nn.Linear(width, part_outputs)}
        )

    @classmethod
    def trained(cls, directory: Path, weights: Path) -> Self:
        """Load the base model in `directory` with the adapter and heads that `weights` holds."""
        heads = load_file(weights / HEADS_FILE)
        encoder = cls(directory, len(heads["whole.bias"]), len(heads["part.bias"]))
        encoder.heads.load_state_dict(heads)
        encoder.model = PeftModel.from_pretrained(encoder.model, weights).merge_and_unload()
        return encoder

    def tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(self._clipped(text), add_special_tokens=False).ids)

    def read(self, inputs: Sequence[Parts]) -> list[tuple[Rows, Rows]]:
        """Run `forward` for inference, and return its logits as numpy arrays."""
        with _running, torch.inference_mode():
            return [(whole.numpy(), parts.numpy()) for whole, parts in self.forward(inputs)]

    def forward(self, inputs: Sequence[Parts]) -> list[Logits]:
        """Return the logits of each input. Training calls this directly, to keep the gradients."""
        encodings = [
            self.tokenizer.encode([*map(self._clipped, first)], [*map(self._clipped, second)], is_pretokenized=True)
            for first, second in inputs
        ]
        logits = []
        outputs = _in_batches(encodings, self._states)
        for (first, second), encoding, (pretrained, states) in zip(inputs, encodings, outputs, strict=True):
            # Each part has a row, with a 1 for every token that belongs to it.
            mask = torch.zeros(len(first) + len(second), len(states))
            for token, (side, part) in enumerate(zip(encoding.sequence_ids, encoding.word_ids, strict=True)):
                if side is not None and part is not None:
                    mask[side * len(first) + part, token] = 1
            whole = torch.cat([pretrained, states[0], _masked_mean(mask[len(first) :].sum(dim=0), states)])
            logits.append(Logits(self.heads["whole"](whole), self.heads["part"](_masked_mean(mask, states))))
        return logits

    def _states(self, batch: list[Encoding]) -> list[tuple[Tensor, Tensor]]:
        output = self.model(**self._padded(batch), output_hidden_states=True)
        return list(zip(output.logits, output.hidden_states[-1], strict=True))


def _in_float32(model: Any) -> Any:
    """Convert a model to float32, except its vocabulary table, whose rows are converted as they are used.

    The table is most of a model, and few of its rows are ever read from the file.
    """
    table = model.get_input_embeddings()
    model.set_input_embeddings(torch.nn.Identity())
    model.float().set_input_embeddings(table)
    table.register_forward_hook(lambda _module, _ids, rows: rows.float())
    return model.eval()


def _masked_mean(mask: Tensor, states: Tensor) -> Tensor:
    return mask @ states / mask.sum(dim=-1, keepdim=True).clamp_min(1)


def _in_batches(encodings: list[Encoding], run: Callable[[list[Encoding]], list[Any]]) -> list[Any]:
    """Run inputs of like length together, and return the results in the order of the inputs."""
    results: dict[int, Any] = {}
    for places in _batches_by_length([len(encoding.ids) for encoding in encodings]):
        results.update(zip(places, run([encodings[place] for place in places]), strict=True))
    return [results[place] for place in range(len(encodings))]


def _batches_by_length(lengths: list[int]) -> Iterator[list[int]]:
    """Yield batches of indexes, shortest inputs first, within the limits on tokens and on padding."""
    batch: list[int] = []
    for place in sorted(range(len(lengths)), key=lengths.__getitem__):
        padding = len(batch) * (lengths[place] - lengths[batch[-1]]) if batch else 0
        if padding > _MOST_PADDING or (len(batch) + 1) * lengths[place] > _TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch
