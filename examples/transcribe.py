"""Transcribes speech with Whisper: Tenon's operators make the spectrogram, and its provider runs the model.

The first run downloads openai/whisper-tiny and exports it to ONNX. `make transcribe WAV=FILE` sets the paths.
"""

import argparse
import json
import sys
from typing import Any

import numpy as np
import soundfile
import soxr
import tokenizers

import tenon
import tenon.onnxruntime
from bench.models.files import hub_file, onnx_file

Array = np.ndarray[Any, Any]

MODEL = "openai/whisper-tiny"
RATE, FRAME, HOP, BANDS = 16000, 400, 160, 80
WINDOW = 30 * RATE  # The samples that the model hears at once.
MOST_TOKENS = 224


def read_audio(path: str) -> Array:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    audio: Array = soxr.resample(samples.mean(axis=1), rate, RATE)
    return audio


def mel_filters() -> Array:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz and logarithmic above."""
    mels_per_log = 27 / np.log(6.4)
    mels = np.linspace(0, 15 + mels_per_log * np.log(RATE / 2000), BANDS + 2)[:, None]
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) / mels_per_log))
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(FRAME, 1 / RATE)
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(0)
    return np.asarray(triangles * 2 / (high - low), np.float32)


def log_mel(audio: Array) -> Array:
    whole = tenon.pad(audio, pads=[0, WINDOW - len(audio)])
    centred = tenon.pad(whole, pads=[FRAME // 2, FRAME // 2], mode="reflect")
    frames = tenon.frame(centred, frame_length=FRAME, hop_length=HOP, axis=0)[:-1]
    hann = np.hanning(FRAME + 1)[:-1].astype(np.float32)
    magnitude = tenon.abs(tenon.rfft(tenon.mul(frames, hann)))
    bands = tenon.matmul(mel_filters(), tenon.mul(magnitude, magnitude).T)
    level = tenon.mul(tenon.log(tenon.clip(bands, min=1e-10)), float(1 / np.log(10)))
    floor = tenon.reduce_max(level).item() - 8
    scaled: Array = tenon.mul(tenon.add(tenon.clip(level, min=floor), 4.0), 0.25)
    return scaled


class Whisper:
    def __init__(self) -> None:
        self.encoder = tenon.onnxruntime.session(onnx_file("whisper_encoder"))
        self.decoder = tenon.onnxruntime.session(onnx_file("whisper_decoder"))
        self.tokenizer = tokenizers.Tokenizer.from_file(str(hub_file(MODEL, "tokenizer.json")))
        self.settings = json.loads(hub_file(MODEL, "generation_config.json").read_text())

    def _next_logits(self, tokens: list[int], audio: Array) -> Array:
        logits: Array = self.decoder.run(None, {"tokens": np.array([tokens]), "audio": audio})[0][0]
        return logits

    def transcribe(self, samples: Array) -> str:
        audio = self.encoder.run(None, {"mel": log_mel(samples)[None]})[0]
        settings, end = self.settings, self.settings["eos_token_id"]
        tokens = [settings["decoder_start_token_id"]]
        language = max(settings["lang_to_id"].values(), key=self._next_logits(tokens, audio).__getitem__)
        tokens += [language, settings["task_to_id"]["transcribe"], settings["no_timestamps_token_id"]]
        while tokens[-1] != end and len(tokens) < MOST_TOKENS:
            logits = self._next_logits(tokens, audio)
            logits[settings["suppress_tokens"]] = -np.inf
            tokens.append(int(logits[: end + 1].argmax()))
        return str(self.tokenizer.decode(tokens)).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "file", help="WAV, or another format of libsndfile, at any rate and with any channels"
    )
    try:
        audio = read_audio(parser.parse_args().file)
    except soundfile.LibsndfileError as error:
        sys.exit(str(error))
    whisper = Whisper()
    for start in range(0, len(audio), WINDOW):
        print(whisper.transcribe(audio[start : start + WINDOW]), flush=True)


if __name__ == "__main__":
    main()
