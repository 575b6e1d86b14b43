"""A small 4-bit language model, in the operators that onnxruntime-genai's builder writes."""

import numpy as np
import onnxruntime
from graphs import MICROSOFT, Graph, normal
from onnx import TensorProto

LAYERS, HEADS, KEY_HEADS, HEAD_WIDTH, VOCABULARY, MAX_LENGTH = 2, 4, 2, 16, 96, 512
WIDTH = HEADS * HEAD_WIDTH
PRODUCTS = 5 * LAYERS + 1


def random_bytes(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).integers(0, 256, shape, np.uint8)


def blocked_weights(depth, columns, bits=4, block=32, seed=0):
    """Codes and scales."""
    blocks = -(-depth // block)
    scales = normal(columns, blocks, seed=seed) / (depth**0.5 * 2 ** (bits - 2))
    return random_bytes(columns, blocks, block * bits // 8, seed=seed), scales


def angle_tables(positions, pairs):
    angles = np.outer(np.arange(positions), 0.7 ** np.arange(pairs)).astype(np.float32)
    return np.cos(angles), np.sin(angles)


def skip_norm(g, *operands, **attributes):
    """The result and the sum, without the statistics."""
    y, _, _, total = g.SkipSimplifiedLayerNormalization(*operands, domain=MICROSOFT, outputs=4, **attributes)
    g.nodes[-1].output[1:3] = ["", ""]
    return y, total


def decoder(accuracy_level=0):
    """Its embeddings are tied, and its outputs are the logits and then the presents."""
    g = Graph(opset=21)
    tokens, mask = (g.input(np.zeros((1, 1), np.int64), name) for name in ("tokens", "mask"))
    last_keys = g.Cast(g.Sub(g.ReduceSum(mask, [1], keepdims=0), 1), to=TensorProto.INT32)
    total = g.Cast(g.Gather(g.Shape(mask), 1), to=TensorProto.INT32)

    def product(x, depth, columns, weights=None):
        weights = weights or blocked_weights(depth, columns, seed=len(g.nodes))
        form = {"K": depth, "N": columns, "bits": 4, "block_size": 32, "accuracy_level": accuracy_level}
        return g.MatMulNBits(x, *weights, domain=MICROSOFT, **form)

    codes, scales = blocked_weights(WIDTH, VOCABULARY)
    rows = codes.reshape(VOCABULARY, -1)
    skip = g.GatherBlockQuantized(rows, tokens, scales, domain=MICROSOFT, bits=4, block_size=32)
    x, presents = g.SimplifiedLayerNormalization(skip, normal(WIDTH)), []
    for layer in range(LAYERS):
        pasts = [g.input(normal(1, 1, 1, 1), f"{kind}{layer}") for kind in ("key", "value")]
        packed = product(x, WIDTH, (HEADS + 2 * KEY_HEADS) * HEAD_WIDTH)
        operands = packed, "", "", *pasts, last_keys, total, *angle_tables(MAX_LENGTH, HEAD_WIDTH // 2)
        mixed, *cache = g.GroupQueryAttention(
            *operands, domain=MICROSOFT, outputs=3, num_heads=HEADS, kv_num_heads=KEY_HEADS, do_rotary=1
        )
        presents += cache

        x, skip = skip_norm(g, product(mixed, WIDTH, WIDTH), skip, normal(WIDTH))
        gate = product(x, WIDTH, 3 * WIDTH)
        inner = g.Mul(g.Mul(gate, g.Sigmoid(gate)), product(x, WIDTH, 3 * WIDTH))
        x, skip = skip_norm(g, product(inner, 3 * WIDTH, WIDTH), skip, normal(WIDTH))
    return g.model(product(x, WIDTH, VOCABULARY, (codes, scales)), *presents)


def empty_cache(batch, capacity, fill=0):
    names = [f"{kind}{layer}" for layer in range(LAYERS) for kind in ("key", "value")]
    return {name: np.full((batch, KEY_HEADS, capacity, HEAD_WIDTH), fill, np.float32) for name in names}


def run_in_place(session, inputs, cache):
    binding = session.io_binding()
    logits, *presents = (each.name for each in session.get_outputs())
    binding.bind_output(logits)
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    for present, (past, array) in zip(presents, cache.items(), strict=True):
        shared = onnxruntime.OrtValue.ortvalue_from_numpy(array)
        binding.bind_ortvalue_input(past, shared)
        binding.bind_ortvalue_output(present, shared)
    session.run_with_iobinding(binding)
    return binding.get_outputs()[0].numpy()


def generate(session, prompt_lengths, steps, shares_cache=False, first_item=0):
    """The logits [batch, 1 + steps, vocabulary] after each prompt, and after each further token of a fixed text."""
    lengths, batch = np.array(prompt_lengths), len(prompt_lengths)
    text = np.random.default_rng(0).integers(0, VOCABULARY, (8, MAX_LENGTH))[first_item:][:batch]
    cache = empty_cache(batch, lengths.max() + steps + 3 if shares_cache else 0)
    tokens, results = text[:, : lengths.max()].copy(), []
    for step in range(1 + steps):
        inputs = {"tokens": tokens, "mask": (np.arange(lengths.max()) < lengths[:, None]).astype(np.int64)}
        if shares_cache:
            logits = run_in_place(session, inputs, cache)
        else:
            logits, *presents = session.run(None, inputs | cache)
            cache = dict(zip(cache, presents, strict=True))

        results.append(logits[np.arange(batch), -1 if step else lengths - 1])
        tokens = text[np.arange(batch), lengths, None]
        lengths = lengths + 1
    return np.stack(results, axis=1)
