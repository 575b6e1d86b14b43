"""A language model with its cache, on ONNX Runtime with either provider, or on llama.cpp."""

import ctypes
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from .generation import Inputs
from .timed_session import Measured, open_session

Array = np.ndarray[Any, Any]

PROMPT = 256
VOCABULARY_IN_USE = 1000
SMOLLM2_HEAD_WIDTH = 64  # The builder leaves it symbolic.


@dataclass(frozen=True)
class Work:
    """`steps` runs of `tokens` for each of `batch` sequences, which start with `past` tokens in the cache."""

    title: str
    past: int
    tokens: int
    steps: int = 1
    batch: int = 1

    @property
    def capacity(self) -> int:
        return self.past + self.tokens * self.steps


class Decoder(Measured):
    def __init__(self, work: Work) -> None:
        self.work = work
        self.text = np.random.default_rng(0).integers(0, VOCABULARY_IN_USE, (work.batch, work.capacity))
        for start in range(0, work.past, PROMPT):
            self.advance(start, min(start + PROMPT, work.past))
        self.mark()

    def advance(self, start: int, end: int) -> Array:
        """Runs those tokens of the text, and returns each sequence's last logits."""
        raise NotImplementedError

    def mark(self) -> None:
        """Notes the cache, for `rewind`."""

    def rewind(self) -> None:
        """Drops what the cache has gained since `mark`."""

    def answer(self) -> Array:
        self.rewind()
        return self.advance(self.work.past, self.work.past + self.work.tokens).copy()

    def seconds_per_token(self) -> float:
        work = self.work
        self.rewind()
        began = time.perf_counter()
        for start in range(work.past, work.capacity, work.tokens):
            self.advance(start, start + work.tokens).argmax(axis=-1)
        return (time.perf_counter() - began) / (work.capacity - work.past) / work.batch


class OnnxDecoder(Decoder):
    """The cache grows: each run's presents are the next run's pasts."""

    def __init__(self, provider: str, file: Path, threads: int, work: Work) -> None:
        self.session = open_session(provider, file, threads)
        self.names = {each.name for each in self.session.get_inputs()}
        self.cache = self.empty_cache(work)
        super().__init__(work)

    def empty_cache(self, work: Work, rows: int = 0) -> Inputs:
        pasts = [each for each in self.session.get_inputs() if each.name.startswith("past")]
        dtype = np.float16 if "float16" in pasts[0].type else np.float32
        _, heads, _, width = pasts[0].shape
        width = width if isinstance(width, int) else SMOLLM2_HEAD_WIDTH
        return {each.name: np.zeros((work.batch, heads, rows, width), dtype) for each in pasts}

    def step_inputs(self, start: int, end: int) -> Inputs:
        batch = len(self.text)
        inputs = {
            "input_ids": self.text[:, start:end].copy(),
            "attention_mask": np.ones((batch, end), np.int64),
        }
        if "position_ids" in self.names:
            inputs["position_ids"] = np.tile(np.arange(start, end), (batch, 1))
        return inputs

    def advance(self, start: int, end: int) -> Array:
        presents = [present_of(name) for name in self.cache]
        logits, *cache = self.session.run(["logits", *presents], self.step_inputs(start, end) | self.cache)
        self.cache = dict(zip(self.cache, cache, strict=True))
        return np.asarray(logits[:, -1])

    def mark(self) -> None:
        self.marked = self.cache

    def rewind(self) -> None:
        self.cache = self.marked


def present_of(past: str) -> str:
    return past.replace("past_key_values", "present")


class SharedCacheDecoder(OnnxDecoder):
    """Each past and its present are bound to one array of a fixed capacity, as onnxruntime-genai binds them."""

    def empty_cache(self, work: Work, rows: int = 0) -> Inputs:
        cache = super().empty_cache(work, work.capacity)
        self.binding = self.session.io_binding()
        self.logits = np.empty((work.batch, 1, self.session.get_outputs()[0].shape[-1]), np.float32)
        self.binding.bind_ortvalue_output("logits", onnxruntime.OrtValue.ortvalue_from_numpy(self.logits))
        for name, array in cache.items():
            shared = onnxruntime.OrtValue.ortvalue_from_numpy(array)
            self.binding.bind_ortvalue_input(name, shared)
            self.binding.bind_ortvalue_output(present_of(name), shared)
        return cache

    def advance(self, start: int, end: int) -> Array:
        inputs = self.step_inputs(start, end)
        for name, array in inputs.items():
            self.binding.bind_cpu_input(name, array)
        self.session.run_with_iobinding(self.binding)
        return self.logits[:, -1]


class LlamaDecoder(Decoder):
    def __init__(self, file: Path, uses_flash_attention: bool, threads: int, work: Work) -> None:
        import llama_cpp

        self.llama = llama_cpp
        self.silence = llama_cpp.llama_log_callback(lambda *message: None)
        llama_cpp.llama_log_set(self.silence, ctypes.c_void_p())
        llama_cpp.llama_backend_init()
        model = llama_cpp.llama_model_load_from_file(bytes(file), llama_cpp.llama_model_default_params())
        self.vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))

        settings = llama_cpp.llama_context_default_params()
        settings.n_threads = settings.n_threads_batch = threads
        settings.n_seq_max = work.batch
        settings.n_ctx = work.batch * (work.capacity + PROMPT)
        settings.flash_attn_type = int(uses_flash_attention)
        self.context = llama_cpp.llama_init_from_model(model, settings)
        self.tokens = llama_cpp.llama_batch_init(work.batch * PROMPT, 0, 1)
        super().__init__(work)

    def advance(self, start: int, end: int) -> Array:
        tokens, length = self.tokens, end - start
        tokens.n_tokens = len(self.text) * length
        for index, token in enumerate(self.text[:, start:end].ravel().tolist()):
            sequence, offset = divmod(index, length)
            tokens.token[index], tokens.pos[index] = token, start + offset
            tokens.n_seq_id[index], tokens.seq_id[index][0] = 1, sequence
            tokens.logits[index] = offset == length - 1

        if self.llama.llama_decode(self.context, tokens) != 0:
            raise RuntimeError("llama.cpp has failed to decode")
        logits = self.llama.llama_get_logits(self.context)
        return np.asarray(np.ctypeslib.as_array(logits, (len(self.text), self.vocabulary)))

    def rewind(self) -> None:
        self.llama.llama_memory_seq_rm(self.llama.llama_get_memory(self.context), -1, self.work.past, -1)
