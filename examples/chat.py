"""Streams a 4-bit language model's answer, with onnxruntime-genai on Tenon.

The first run downloads HuggingFaceTB/SmolLM2-135M-Instruct and converts it. `make chat` sets the paths.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import onnxruntime_genai as genai

from bench.models.files import onnx_file
from tenon.onnxruntime import PROVIDER, library_path


def open_model(folder: Path) -> Any:
    genai.register_execution_provider_library(PROVIDER, library_path())
    config = genai.Config(str(folder))
    config.clear_providers()
    config.append_provider(PROVIDER)
    config.set_provider_option(PROVIDER, "threads", "0")  # By default genai uses half of the cores.
    return genai.Model(config)


def answer(model: Any, question: str, max_tokens: int) -> None:
    tokenizer = genai.Tokenizer(model)
    messages = json.dumps([{"role": "user", "content": question}])
    prompt = tokenizer.encode(tokenizer.apply_chat_template(messages, add_generation_prompt=True))
    settings = genai.GeneratorParams(model)
    settings.set_search_options(max_length=len(prompt) + max_tokens)
    generator = genai.Generator(model, settings)
    generator.append_tokens(prompt)

    words, count, began = tokenizer.create_stream(), 0, time.perf_counter()
    while not generator.is_done():
        generator.generate_next_token()
        print(words.decode(generator.get_next_tokens()[0]), end="", flush=True)
        count += 1
    print(f"\n\n{count} tokens, {count / (time.perf_counter() - began):.0f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument("--model", type=Path, help="a folder from onnxruntime-genai's builder")
    parser.add_argument("--max-tokens", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.max_tokens < 1:
        parser.error("--max-tokens must be at least 1")

    try:
        model = open_model(arguments.model or onnx_file("genai_int4/model").parent)
        answer(model, arguments.question, arguments.max_tokens)
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
