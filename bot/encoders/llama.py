"""The language model. A batch is its texts' tokens end to end, so no work goes on padding."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from bot.encoders.layers import Checkpoint, Layer


def _norm(checkpoint: Checkpoint, name: str) -> Layer:
    weight, epsilon = checkpoint.tensor(f"{name}.weight"), checkpoint.config["rms_norm_eps"]
    return partial(functional.rms_norm, normalized_shape=list(weight.shape), weight=weight, eps=epsilon)


class _Block:
    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        shared_heads = checkpoint.config["num_key_value_heads"]
        self._heads = [checkpoint.config["num_attention_heads"], shared_heads, shared_heads]
        self._norm = _norm(checkpoint, f"{name}.input_layernorm")
        self._project = checkpoint.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self._merge = checkpoint.linear(f"{name}.self_attn.o_proj")
        self._merged_norm = _norm(checkpoint, f"{name}.post_attention_layernorm")
        self._widen = checkpoint.linear(f"{name}.mlp.gate_proj", f"{name}.mlp.up_proj")
        # A few huge activations would leave int8 too coarse for the rest.
        self._narrow = checkpoint.linear(f"{name}.mlp.down_proj", exact=True)

    def __call__(self, states: Tensor, lengths: list[int], cosine: Tensor, sine: Tensor) -> Tensor:
        heads = self._project(self._norm(states)).view(1, len(states), sum(self._heads), -1).transpose(1, 2)
        placed = heads[:, : -self._heads[2]]
        placed.copy_(placed * cosine + placed.roll(placed.shape[3] // 2, dims=3) * sine)
        texts = torch.split(heads, lengths, dim=2)
        attended = torch.cat([self._attend(*torch.split(text, self._heads, dim=1)) for text in texts])
        states = self._merge(attended.flatten(1)).add_(states)
        gate, passed = self._widen(self._merged_norm(states)).chunk(2, dim=1)
        return self._narrow(functional.silu(gate).mul_(passed)).add_(states)

    def _attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        return attended[0].transpose(0, 1)


class LanguageModel:
    """Llama: the mean loss a token of each text."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        config = checkpoint.config
        self._words = checkpoint.vocabulary("model.embed_tokens")
        self._blocks = [_Block(checkpoint, f"model.layers.{number}") for number in range(config["num_hidden_layers"])]
        self._norm = _norm(checkpoint, "model.norm")
        self._predict = checkpoint.linear("model.embed_tokens")
        head_size = config["hidden_size"] // config["num_attention_heads"]
        frequencies = config["rope_theta"] ** -(torch.arange(0, head_size, 2) / head_size)
        angles = torch.arange(config["max_position_embeddings"])[:, None] * frequencies
        self._cosine, self._sine = angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], dim=1)

    def __call__(self, ids: Tensor, lengths: list[int]) -> Tensor:
        places = torch.cat([torch.arange(length) for length in lengths])
        states, cosine, sine = self._words(ids), self._cosine[places], self._sine[places]
        for block in self._blocks:
            states = block(states, lengths, cosine, sine)
        # A text at a time, because logits over the whole vocabulary are large.
        texts = zip(torch.split(self._norm(states), lengths), torch.split(ids, lengths), strict=True)
        losses = [functional.cross_entropy(self._predict(state)[:-1], own[1:]) for state, own in texts]
        return torch.stack(losses).nan_to_num()
