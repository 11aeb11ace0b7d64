"""A network in Llama's layout, computed in float32 on a CPU, with no deep-learning library.

Writing a token takes as long as reading all the weights from memory. So they stay in bfloat16, as
published, and each is widened as it is used. That is exact, and twice as fast as reading float32.
An adapter is applied beside the weights, so that all adapters share one copy of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from physix.numerics.kernel.jit import cached

Tensors = Mapping[str, np.ndarray]
"""By their names in a safetensors file. Those in bfloat16, which NumPy lacks, are uint16."""

# What the computation below assumes of a model's config.json.
_LAYOUT = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_type": "default",
    "quantization_config": None,
}


class LayoutError(ValueError):
    """The model would compute something other than `Llama` does."""


@dataclass(frozen=True)
class Shape:
    """The hyperparameters that the computation needs, from a model's config.json."""

    layers: int
    heads: int
    key_heads: int
    head_size: int
    rope_theta: float
    epsilon: float

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Shape":
        # Version 5 of transformers writes `rope_parameters` in place of the other two.
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        stated = {**config, "rope_type": rope.get("type", "default"), **rope}
        for key, expected in _LAYOUT.items():
            if stated.get(key, expected) != expected:
                raise LayoutError(f"its {key} is {stated[key]!r:.40}, and must be {expected!r}")
        heads = stated["num_attention_heads"]
        return cls(
            layers=stated["num_hidden_layers"],
            heads=heads,
            key_heads=stated.get("num_key_value_heads") or heads,
            head_size=stated.get("head_dim") or stated["hidden_size"] // heads,
            rope_theta=stated.get("rope_theta", 10_000.0),
            epsilon=stated["rms_norm_eps"],
        )


class Context:
    """The KV cache of one reply: the keys and values of the tokens that were read so far."""

    def __init__(self, shape: Shape, max_tokens: int) -> None:
        size = (shape.layers, shape.key_heads, max_tokens, shape.head_size)
        self.keys = np.empty(size, np.float32)
        self.values = np.empty(size, np.float32)
        self.length = 0


class Llama:
    def __init__(self, shape: Shape, weights: Tensors, adapter: Mapping[str, Tensors]) -> None:
        """`adapter` has LoRA's matrices "A" and "B", scaled, by the name of the layer."""
        self.shape = shape
        self._weights = weights
        self._adapter = adapter
        self._embeddings = weights["model.embed_tokens.weight"]
        self._output = weights.get("lm_head.weight", self._embeddings)

    def next_logits(self, tokens: Sequence[int], context: Context) -> np.ndarray:
        """Reads `tokens` into `context`, and scores each token that could follow."""
        positions = context.length + np.arange(len(tokens))
        rotation = self._rotation(positions)
        x = as_float32(self._embeddings[list(tokens)])
        for layer in range(self.shape.layers):
            name = f"model.layers.{layer}"
            normed = self._norm(x, f"{name}.input_layernorm")
            x = x + self._attention(normed, layer, positions, rotation, context)
            normed = self._norm(x, f"{name}.post_attention_layernorm")
            x = x + self._feed_forward(normed, f"{name}.mlp")
        context.length += len(tokens)
        return _times(self._norm(x[-1:], "model.norm"), self._output)[0]

    def _attention(
        self,
        x: np.ndarray,
        layer: int,
        positions: np.ndarray,
        rotation: np.ndarray,
        context: Context,
    ) -> np.ndarray:
        name = f"model.layers.{layer}.self_attn"
        count = len(x)
        size = self.shape.head_size
        first = positions[0]
        end = positions[-1] + 1

        def by_head(projection: str) -> np.ndarray:
            """Shape (heads, tokens, head size)."""
            return self._linear(x, f"{name}.{projection}").reshape(count, -1, size).swapaxes(0, 1)

        context.keys[layer, :, first:end] = _rotated(by_head("k_proj"), rotation)
        context.values[layer, :, first:end] = by_head("v_proj")
        keys = context.keys[layer, :, None, :end]
        values = context.values[layer, :, None, :end]
        # Grouped-query attention: several heads of queries share each head of keys.
        queries = _rotated(by_head("q_proj"), rotation).reshape(len(keys), -1, count, size)

        scores = queries @ keys.swapaxes(-1, -2) * size**-0.5
        if count > 1:
            # The causal mask. A single token is the latest, and needs none.
            is_later = np.arange(end) > positions[:, None]
            scores += np.where(is_later, np.float32(-np.inf), 0)
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = weights @ values / weights.sum(axis=-1, keepdims=True)
        joined = mixed.reshape(-1, count, size).swapaxes(0, 1).reshape(count, -1)
        return self._linear(joined, f"{name}.o_proj")

    def _feed_forward(self, x: np.ndarray, name: str) -> np.ndarray:
        gate = self._linear(x, f"{name}.gate_proj")
        # SiLU, written with tanh so that it cannot overflow.
        activation = gate * (1 + np.tanh(gate / 2)) / 2
        return self._linear(activation * self._linear(x, f"{name}.up_proj"), f"{name}.down_proj")

    def _linear(self, x: np.ndarray, name: str) -> np.ndarray:
        y = _times(x, self._weights[f"{name}.weight"])
        if name in self._adapter:
            lora = self._adapter[name]
            y += (x @ lora["A"].T) @ lora["B"].T
        return y

    def _norm(self, x: np.ndarray, name: str) -> np.ndarray:
        """RMSNorm."""
        mean_square = (x * x).sum(axis=-1, keepdims=True) / x.shape[-1]
        gain = as_float32(self._weights[f"{name}.weight"])
        return x / np.sqrt(mean_square + self.shape.epsilon) * gain

    def _rotation(self, positions: np.ndarray) -> np.ndarray:
        """The cosines and sines of the rotary position embedding."""
        exponents = np.arange(0, self.shape.head_size, 2) / self.shape.head_size
        angles = np.outer(positions, self.shape.rope_theta**-exponents)
        return np.array([np.cos(angles), np.sin(angles)], np.float32)


def _rotated(x: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    cos, sin = rotation
    half = x.shape[-1] // 2
    a = x[..., :half]
    b = x[..., half:]
    return np.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)


def as_float32(tensor: np.ndarray) -> np.ndarray:
    """A bfloat16 is the upper half of a float32."""
    if tensor.dtype != np.uint16:
        return tensor.astype(np.float32, copy=False)
    return np.left_shift(tensor, 16, dtype=np.uint32).view(np.float32)


def _times(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """`x @ weight.T`."""
    if len(x) == 1 and weight.dtype == np.uint16:
        y = np.empty((1, len(weight)), np.float32)
        _times_bfloat16(x[0], weight, y[0])
        return y
    return x @ as_float32(weight).T


@partial(cached, fastmath=True)
def _times_bfloat16(x: np.ndarray, weight: np.ndarray, y: np.ndarray) -> None:
    """Writes `weight @ x` into `y`, widening each weight as it is read. Compiled by numba."""
    for row in range(len(weight)):
        total = np.float32(0)
        for column in range(len(x)):
            total += x[column] * np.uint32(weight[row, column] << 16).view(np.float32)
        y[row] = total
