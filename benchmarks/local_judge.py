"""The local judge's time a grade, its throughput against the same models run plainly, and its memory."""

import argparse
import json
import resource
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bot.core.brief import Brief
from bot.core.case import parse_case
from bot.encoders.files import EMBEDDER, ENTAILER, LANGUAGE_MODEL, RERANKER, TOKEN_LIMITS, locate
from bot.encoders.models import Inference, Models
from bot.files.rubrics import load_rubric
from bot.judges.local.judge import LocalJudge

BATCH = 16
RUBRIC = load_rubric("support")


class PlainModels(Models):
    """Stock transformers in float32, with one padded batch a call."""

    def __init__(self) -> None:
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        loaders = {
            EMBEDDER: transformers.AutoModel,
            RERANKER: transformers.AutoModelForSequenceClassification,
            ENTAILER: transformers.AutoModelForSequenceClassification,
            LANGUAGE_MODEL: transformers.AutoModelForCausalLM,
        }
        self._stock = {}
        for repository, loader in loaders.items():
            directory = locate(repository, None)
            tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(directory / "tokenizer.json"))
            model = loader.from_pretrained(directory, dtype=torch.float32).requires_grad_(False)
            tokenizer.pad_token = tokenizer.convert_ids_to_tokens(model.config.pad_token_id or 0)
            self._stock[repository] = tokenizer, model

    def embed(self, texts: Sequence[str]) -> Any:
        batch, output = self._run(EMBEDDER, texts)
        sums = (output.last_hidden_state * batch["attention_mask"].unsqueeze(-1)).sum(dim=1)
        return (sums / sums.norm(dim=1, keepdim=True)).numpy()

    def rerank(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return self._run(RERANKER, pairs)[1].logits[:, 0].tolist() if pairs else []

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        rows = self._run(ENTAILER, pairs)[1].logits.softmax(dim=1).tolist() if pairs else []
        return [Inference(entailment, contradiction) for contradiction, entailment, _ in rows]

    def surprise(self, texts: Sequence[str]) -> list[float]:
        runs = (self._run(LANGUAGE_MODEL, ["\n" + text]) for text in texts)
        return [
            -float(output.logits[0, :-1].log_softmax(dim=1).gather(1, batch["input_ids"][0, 1:, None]).mean())
            for batch, output in runs
        ]

    def _run(self, repository: str, inputs: Sequence[Any]) -> tuple[Any, Any]:
        tokenizer, model = self._stock[repository]
        limit = TOKEN_LIMITS[repository]
        batch = tokenizer(list(inputs), padding=True, truncation=True, max_length=limit, return_tensors="pt")
        return batch, model(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"])


def read_briefs(path: Path, limit: int) -> list[Brief]:
    """Cases from all through the file, since neighbours tend to share their sources."""
    lines = path.read_text(encoding="utf-8").splitlines()
    count = min(limit, len(lines))
    return [Brief.of(parse_case(json.loads(lines[place * len(lines) // count]))) for place in range(count)]


def seconds(models: Models, briefs: Sequence[Brief]) -> float:
    """With a new judge, so that nothing is cached from an earlier run."""
    judge, started = LocalJudge(models), time.perf_counter()
    for start in range(0, len(briefs), BATCH):
        judge.assess_many(briefs[start : start + BATCH], RUBRIC)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="JSON lines with customer_query and reply")
    parser.add_argument("--limit", type=int, default=32, help="cases to take from each file (default: 32)")
    options = parser.parse_args()
    files = {path.name: read_briefs(path, options.limit) for path in options.files}

    models, started = Models(), time.perf_counter()
    models.load()
    print(f"loading: {time.perf_counter() - started:.1f} s")
    for name, briefs in files.items():
        median = statistics.median(seconds(models, [brief]) for brief in briefs)
        half, whole = seconds(models, briefs[::2]), seconds(models, briefs)
        print(
            f"{name}: median {median:.2f} s a grade; in batches, "
            f"{len(briefs[::2])} cases in {half:.1f} s and {len(briefs)} in {whole:.1f} s"
        )
    # Read before the plain models are loaded. macOS counts in bytes, and Linux in kilobytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"peak memory: {peak / 1e9:.2f} GB")

    plain = PlainModels()
    for name, briefs in files.items():
        seconds(plain, briefs[:1])  # The first use reads the weights from disk.
        fast = slow = 0.0
        # Turn about, so that other work on the machine slows both alike.
        for start in range(0, len(briefs), BATCH):
            fast += seconds(models, briefs[start : start + BATCH])
            slow += sum(seconds(plain, [brief]) for brief in briefs[start : start + BATCH])
        print(f"{name}: {slow / fast:.1f} times the throughput of plain models ({fast:.1f} s against {slow:.1f} s)")


if __name__ == "__main__":
    main()
