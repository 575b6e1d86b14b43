"""MiniLM's graph with seeded random weights, in PyTorch and as Tenon's prepared calls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import tenon

WORDS, WIDTH, HEADS, INNER, LAYERS, EPSILON = 30522, 384, 12, 1536, 6, 1e-12
SCALE = (WIDTH // HEADS) ** -0.5

# A layer's weights and bias, or a norm's scale and bias.
Pair = tuple[Tensor, Tensor]


def _dense(rows: int, columns: int) -> Pair:
    return torch.randn(rows, columns) / rows**0.5, torch.randn(columns) / 10


def _norm() -> Pair:
    return 1 + torch.randn(WIDTH) / 10, torch.randn(WIDTH) / 10


def _split_heads(x: Tensor) -> Tensor:
    return x.unflatten(2, (HEADS, -1)).transpose(1, 2)


@dataclass(frozen=True)
class Block:
    projections: list[Pair]  # Of the queries, keys and values.
    mix: Pair
    first_norm: Pair
    up: Pair
    down: Pair
    second_norm: Pair


class Encoder:
    def __init__(self, batch: int, length: int) -> None:
        torch.manual_seed(0)
        self.tokens = torch.randint(WORDS, (batch, length))
        self.words, self.positions, self.norm = torch.randn(WORDS, WIDTH), torch.randn(length, WIDTH), _norm()
        self.blocks = [
            Block(
                [_dense(WIDTH, WIDTH) for _ in "qkv"],
                _dense(WIDTH, WIDTH),
                _norm(),
                _dense(WIDTH, INNER),
                _dense(INNER, WIDTH),
                _norm(),
            )
            for _ in range(LAYERS)
        ]

    def in_pytorch(self) -> Tensor:
        def dense(x: Tensor, layer: Pair) -> Tensor:
            return functional.linear(x, layer[0].T, layer[1])

        def normalised(x: Tensor, norm: Pair) -> Tensor:
            return functional.layer_norm(x, (WIDTH,), *norm, EPSILON)

        x = normalised(functional.embedding(self.tokens, self.words) + self.positions, self.norm)
        for block in self.blocks:
            q, k, v = (_split_heads(dense(x, layer)) for layer in block.projections)
            attended = functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
            x = normalised(dense(attended, block.mix) + x, block.first_norm)
            x = normalised(dense(functional.gelu(dense(x, block.up)), block.down) + x, block.second_norm)
        return x

    def in_tenon(self, backend: str) -> Callable[[], Tensor]:
        steps = []

        def call(op: Any, *inputs: Tensor, out: Tensor, **attrs: Any) -> Tensor:
            steps.append(op.prepare(*inputs, out=out, backend=backend, **attrs))
            return out

        def rows_of(width: int) -> Tensor:
            return torch.empty(*self.tokens.shape, width)

        def dense(x: Tensor, layer: Pair, **attrs: Any) -> Tensor:
            return call(tenon.linear, x, *layer, out=rows_of(len(layer[1])), **attrs)

        def normalised(x: Tensor, residual: Tensor, norm: Pair) -> Tensor:
            return call(tenon.layer_normalization, x, *norm, residual, out=x, epsilon=EPSILON)

        x = normalised(
            call(tenon.gather, self.words, self.tokens, out=rows_of(WIDTH)), self.positions, self.norm
        )
        for block in self.blocks:
            # softmax(q k^T * SCALE) v, written straight into rows of whole tokens.
            q, k, v = (_split_heads(dense(x, layer)) for layer in block.projections)
            scores = call(tenon.matmul, q, k.transpose(2, 3), out=torch.empty(*q.shape[:3], q.shape[2]))
            call(tenon.mul, scores, torch.tensor(SCALE), out=scores)
            call(tenon.softmax, scores, out=scores)
            attended = rows_of(WIDTH)
            call(tenon.matmul, scores, v, out=_split_heads(attended))

            x = normalised(dense(attended, block.mix), x, block.first_norm)
            x = normalised(dense(dense(x, block.up, activation="gelu"), block.down), x, block.second_norm)

        def run() -> Tensor:
            for step in steps:
                step()
            return x

        return run
