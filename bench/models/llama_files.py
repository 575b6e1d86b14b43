"""SmolLM2 as a file for llama.cpp, and two layers of a 7B model's sizes for both it and ONNX Runtime."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from onnx import TensorProto, helper, numpy_helper, save_model

from .files import SMOLLM2, source

Array = np.ndarray[Any, Any]

BLOCK = 32
POSITIONS = 4096


@dataclass(frozen=True)
class Sizes:
    layers: int
    width: int
    inner_width: int
    heads: int
    key_heads: int
    vocabulary: int
    rotary_base: float

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def products(self) -> dict[str, tuple[int, int]]:
        """The rows and columns of a layer's weights, by llama.cpp's names."""
        square, keys = (self.width, self.width), (self.key_heads * self.head_width, self.width)
        attention = {"attn_q": square, "attn_k": keys, "attn_v": keys, "attn_output": square}
        widening = (self.inner_width, self.width)
        return attention | {"ffn_gate": widening, "ffn_up": widening, "ffn_down": widening[::-1]}

    @property
    def weights(self) -> int:
        return (
            self.layers * sum(rows * columns for rows, columns in self.products.values())
            + self.vocabulary * self.width
        )


SMOLLM2_SIZES = Sizes(30, 576, 1536, 9, 3, 49152, 1e5)
LAYERS_OF_7B = Sizes(2, 4096, 14336, 32, 8, 1024, 1e4)


def _write_gguf(sizes: Sizes, weights: dict[str, Array], file: Path) -> None:
    """Every matrix is in Q4_0."""
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_context_length(POSITIONS)
    writer.add_block_count(sizes.layers)
    writer.add_embedding_length(sizes.width)
    writer.add_feed_forward_length(sizes.inner_width)
    writer.add_head_count(sizes.heads)
    writer.add_head_count_kv(sizes.key_heads)
    writer.add_rope_freq_base(sizes.rotary_base)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(sizes.vocabulary)
    writer.add_tokenizer_model("none")
    for name, values in weights.items():
        kind = gguf.GGMLQuantizationType.Q4_0 if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_smollm2_gguf(file: Path) -> None:
    import transformers

    sizes = SMOLLM2_SIZES
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, sizes.layers)
    weights = {}
    for name, tensor in transformers.AutoModelForCausalLM.from_pretrained(source(SMOLLM2)).named_parameters():
        values = tensor.detach().float().numpy()

        # llama.cpp rotates neighbouring values, where the model pairs the two halves of a head.
        if "q_proj" in name or "k_proj" in name:
            values = (
                values.reshape(-1, 2, sizes.head_width // 2, sizes.width).swapaxes(1, 2).reshape(values.shape)
            )
        weights[names[name.removesuffix(".weight")]] = values
    _write_gguf(sizes, weights, file)


def _random_weights(sizes: Sizes) -> dict[str, Array]:
    random = np.random.default_rng(0)
    ones = np.ones(sizes.width, np.float32)
    weights = {
        "token_embd": random.standard_normal((sizes.vocabulary, sizes.width), np.float32),
        "output_norm": ones,
    }
    for layer in range(sizes.layers):
        weights |= {f"blk.{layer}.attn_norm": ones, f"blk.{layer}.ffn_norm": ones}
        for name, shape in sizes.products.items():
            weights[f"blk.{layer}.{name}"] = random.standard_normal(shape, np.float32) / np.float32(
                shape[1] ** 0.5
            )
    return weights


def write_7b_gguf(file: Path) -> None:
    _write_gguf(LAYERS_OF_7B, _random_weights(LAYERS_OF_7B), file)


class _OnnxWriter:
    """The nodes that onnxruntime-genai's builder would write, on the very codes and scales of Q4_0."""

    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, values: Array) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def add(self, op: str, *inputs: str, further_outputs: tuple[str, ...] = (), **attributes: Any) -> str:
        name = f"{op}{len(self.nodes)}"
        domain = "com.microsoft" if op in ("MatMulNBits", "GroupQueryAttention") else ""
        self.nodes.append(
            helper.make_node(op, inputs, [name, *further_outputs], name, domain=domain, **attributes)
        )
        return name

    def norm(self, x: str, name: str) -> str:
        return self.add("SimplifiedLayerNormalization", x, self.constant(self.weights[name]), epsilon=1e-5)

    def product(self, x: str, *names: str) -> str:
        values = np.concatenate([self.weights[name] for name in names])
        columns, depth = values.shape
        blocks = gguf.quantize(values, gguf.GGMLQuantizationType.Q4_0).reshape(columns, depth // BLOCK, -1)

        # A block of Q4_0 is an f16 scale, and then bytes that each hold the codes i and i + 16.
        scales = blocks[..., :2].copy().view(np.float16)[..., 0].astype(np.float32)
        codes = np.concatenate([blocks[..., 2:] & 15, blocks[..., 2:] >> 4], axis=-1)
        inputs = x, self.constant(codes[..., ::2] | codes[..., 1::2] << 4), self.constant(scales)
        return self.add(
            "MatMulNBits", *inputs, K=depth, N=columns, bits=4, block_size=BLOCK, accuracy_level=4
        )

    def layer(self, x: str, sizes: Sizes, index: int, places: list[str]) -> str:
        name = f"blk.{index}."
        qkv = self.product(self.norm(x, name + "attn_norm"), *(name + f"attn_{each}" for each in "qkv"))
        pasts = [f"past_key_values.{index}.{kind}" for kind in ("key", "value")]
        presents = f"present.{index}.key", f"present.{index}.value"
        heads = {
            "num_heads": sizes.heads,
            "kv_num_heads": sizes.key_heads,
            "do_rotary": 1,
            "rotary_interleaved": 1,
        }
        mixed = self.add(
            "GroupQueryAttention", qkv, "", "", *pasts, *places, further_outputs=presents, **heads
        )
        x = self.add("Add", x, self.product(mixed, name + "attn_output"))

        normal = self.norm(x, name + "ffn_norm")
        gate = self.product(normal, name + "ffn_gate")
        gated = self.add(
            "Mul", self.add("Mul", gate, self.add("Sigmoid", gate)), self.product(normal, name + "ffn_up")
        )
        return self.add("Add", x, self.product(gated, name + "ffn_down"))

    def places(self, sizes: Sizes) -> list[str]:
        """GroupQueryAttention's lengths and angles."""
        one = self.constant(np.array([1]))
        last_keys = self.add("Sub", self.add("ReduceSum", "attention_mask", one, keepdims=0), one)
        total = self.add("Gather", self.add("Shape", "attention_mask"), self.constant(np.array(1)))
        lengths = [self.add("Cast", each, to=TensorProto.INT32) for each in (last_keys, total)]

        angles = np.outer(
            np.arange(POSITIONS), sizes.rotary_base ** -np.linspace(0, 1, sizes.head_width // 2, False)
        )
        return lengths + [self.constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin)]


def write_7b_onnx(file: Path) -> None:
    sizes = LAYERS_OF_7B
    writer = _OnnxWriter(_random_weights(sizes))
    places = writer.places(sizes)
    kind = gguf.GGMLQuantizationType.Q4_0
    embeddings = gguf.dequantize(gguf.quantize(writer.weights["token_embd"], kind), kind)
    x = writer.add("Gather", writer.constant(embeddings), "input_ids")
    for index in range(sizes.layers):
        x = writer.layer(x, sizes, index, places)
    last = writer.add("Gather", x, writer.constant(np.array([-1])), axis=1)
    writer.product(writer.norm(last, "output_norm"), "token_embd")
    writer.nodes[-1].output[0] = "logits"

    describe = helper.make_tensor_value_info
    inputs = [describe(name, TensorProto.INT64, [None, None]) for name in ("input_ids", "attention_mask")]
    outputs = [describe("logits", TensorProto.FLOAT, [None, 1, sizes.vocabulary])]
    for name in (f"{index}.{kind}" for index in range(sizes.layers) for kind in ("key", "value")):
        cache = [None, sizes.key_heads, None, sizes.head_width]
        inputs.append(describe(f"past_key_values.{name}", TensorProto.FLOAT, cache))
        outputs.append(describe(f"present.{name}", TensorProto.FLOAT, cache))

    graph = helper.make_graph(writer.nodes, "layers", inputs, outputs, writer.constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    save_model(helper.make_model(graph, opset_imports=opsets, ir_version=10), file, "protobuf")
