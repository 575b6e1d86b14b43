"""Greedy decoding with a key-value cache, for any of the decoders."""

from typing import Any

import numpy as np

Inputs = dict[str, np.ndarray[Any, Any]]


def next_inputs(session: Any, inputs: Inputs, results: list[Any], wanted: set[str] | None = None) -> Inputs:
    """The inputs of the step after one of `session`. `wanted` names them, if another model takes that step."""
    wanted = wanted or set(inputs)
    following = dict(inputs)
    for output, result in zip(session.get_outputs()[1:], results[1:], strict=True):
        following[output.name.replace("present.", "past_key_values.").replace("present_", "past_")] = result

    token = results[0][:, -1:].argmax(axis=-1)
    following |= {"tokens": token, "input_ids": token}
    if "attention_mask" in inputs:
        following["attention_mask"] = np.ones((len(token), inputs["attention_mask"].shape[1] + 1), np.int64)
    for name in {"position_ids", "cache_position"} & set(inputs):
        following[name] = inputs[name][..., -1:] + 1
    return {name: following[name] for name in wanted}


def generate(session: Any, inputs: Inputs, count: int) -> list[int]:
    """The first sequence's next tokens."""
    tokens = []
    for _ in range(count):
        results = session.run(None, inputs)
        tokens.append(int(results[0][0, -1].argmax()))
        inputs = next_inputs(session, inputs, results)
    return tokens
