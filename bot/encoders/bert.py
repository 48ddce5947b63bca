"""The three encoders. A batch is its texts' tokens end to end, so no work goes on padding."""

import math
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional

from bot.encoders.layers import Checkpoint


class _Block:
    def __init__(self, checkpoint: Checkpoint, name: str, suffix: str = "", has_outliers: bool = False) -> None:
        self._heads = checkpoint.config["num_attention_heads"]
        self._project = checkpoint.linear(*(f"{name}.attention.self.{p}{suffix}" for p in ("query", "key", "value")))
        self._merge = checkpoint.linear(f"{name}.attention.output.dense")
        self._merged_norm = checkpoint.norm(f"{name}.attention.output.LayerNorm")
        self._widen = checkpoint.linear(f"{name}.intermediate.dense")
        self._narrow = checkpoint.linear(f"{name}.output.dense", exact=has_outliers)
        self._norm = checkpoint.norm(f"{name}.output.LayerNorm")

    def __call__(self, states: Tensor, lengths: list[int], first_only: bool = False) -> Tensor:
        """A classifier reads only each text's first token, so its last block need work out no other."""
        projected = self._project(states).view(1, len(states), 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        texts = torch.split(projected, lengths, dim=3)
        attended = torch.cat([self._attend(*text)[0].transpose(0, 1) for text in texts])
        if first_only:
            starts = [0, *accumulate(lengths[:-1])]
            states, attended = states[starts], attended[starts]
        states = self._merged_norm(self._merge(attended.flatten(1)).add_(states))
        return self._norm(self._narrow(functional.gelu(self._widen(states))).add_(states))

    def _attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(query, key, value)


class _RelativeBlock(_Block):
    """DeBERTa's attention. Its projections of distance are the same for any text, so they are made once."""

    def __init__(self, checkpoint: Checkpoint, name: str, distances: Tensor) -> None:
        # A few huge activations would leave int8 too coarse for the rest, and turn some verdicts.
        super().__init__(checkpoint, name, "_proj", has_outliers=True)
        self._queries, self._keys = (
            checkpoint.linear(f"{name}.attention.self.{part}_proj", exact=True)(distances)
            .view(len(distances), self._heads, -1)
            .permute(1, 2, 0)
            .contiguous()
            for part in ("query", "key")
        )

    def _attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        length, middle = query.shape[2], self._keys.shape[2] // 2
        near = slice(middle - length + 1, middle + length)
        places = torch.arange(length)
        apart = (places[:, None] - places + length - 1).expand(1, self._heads, -1, -1)
        bias = (query @ self._keys[..., near]).gather(3, apart) + (key @ self._queries[..., near]).mT.gather(2, apart)
        scale = 1 / math.sqrt(3 * query.shape[3])
        return functional.scaled_dot_product_attention(query, key, value, bias.mul_(scale), scale=scale)


class _Bert:
    def __init__(self, checkpoint: Checkpoint, prefix: str, first_place: int) -> None:
        self._words = checkpoint.vocabulary(f"{prefix}embeddings.word_embeddings")
        self._places = checkpoint.tensor(f"{prefix}embeddings.position_embeddings.weight")[first_place:]
        self._places += checkpoint.tensor(f"{prefix}embeddings.token_type_embeddings.weight")[0]
        self._norm = checkpoint.norm(f"{prefix}embeddings.LayerNorm")
        depth = checkpoint.config["num_hidden_layers"]
        self._blocks = [_Block(checkpoint, f"{prefix}encoder.layer.{number}") for number in range(depth)]

    def _states(self, ids: Tensor, lengths: list[int], first_only: bool) -> Tensor:
        states = self._norm(self._words(ids) + torch.cat([self._places[:length] for length in lengths]))
        for block in self._blocks:
            states = block(states, lengths, first_only and block is self._blocks[-1])
        return states


class Embedder(_Bert):
    """BERT: the mean of a text's token vectors, at unit length."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, "", first_place=0)

    def __call__(self, ids: Tensor, lengths: list[int]) -> Tensor:
        texts = torch.split(self._states(ids, lengths, first_only=False), lengths)
        return functional.normalize(torch.stack([text.sum(dim=0) for text in texts]), dim=-1)


class Reranker(_Bert):
    """XLM-RoBERTa: one logit a pair."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, "roberta.", first_place=checkpoint.config["pad_token_id"] + 1)
        self._pool = checkpoint.linear("classifier.dense", exact=True)
        self._classify = checkpoint.linear("classifier.out_proj", exact=True)

    def __call__(self, ids: Tensor, lengths: list[int]) -> Tensor:
        return self._classify(self._pool(self._states(ids, lengths, first_only=True)).tanh())[:, 0]


class Entailer:
    """DeBERTa v3: the probabilities of entailment and of contradiction."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._words = checkpoint.vocabulary("deberta.embeddings.word_embeddings")
        self._norm = checkpoint.norm("deberta.embeddings.LayerNorm")
        distances, depth = _distance_vectors(checkpoint), checkpoint.config["num_hidden_layers"]
        self._blocks = [_RelativeBlock(checkpoint, f"deberta.encoder.layer.{n}", distances) for n in range(depth)]
        self._pool = checkpoint.linear("pooler.dense", exact=True)
        self._classify = checkpoint.linear("classifier", exact=True)
        self._labels = [checkpoint.config["label2id"][label] for label in ("entailment", "contradiction")]

    def __call__(self, ids: Tensor, lengths: list[int]) -> Tensor:
        states = self._norm(self._words(ids))
        for block in self._blocks:
            states = block(states, lengths, first_only=block is self._blocks[-1])
        return self._classify(functional.gelu(self._pool(states))).softmax(dim=1)[:, self._labels]


def _distance_vectors(checkpoint: Checkpoint) -> Tensor:
    """A vector for each distance between tokens, with zero in the middle. Far ones share buckets on a log scale."""
    buckets, longest = checkpoint.config["position_buckets"], checkpoint.config["max_position_embeddings"]
    exact = buckets // 2
    distance = torch.arange(1 - buckets, buckets)
    far = (torch.log(distance.abs() / exact) / math.log((longest - 1) / exact) * (exact - 1)).ceil() + exact
    bucket = torch.where(distance.abs() <= exact, distance, far * distance.sign()).long()
    table = checkpoint.norm("deberta.encoder.LayerNorm")(checkpoint.tensor("deberta.encoder.rel_embeddings.weight"))
    return table[bucket + buckets]
