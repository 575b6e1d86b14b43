"""examples/log_mel.c against librosa, on synthesised speech."""

import os
import shutil
import subprocess
from pathlib import Path

import librosa
import numpy as np
import pytest
import soundfile

PROGRAM = Path(os.environ.get("TENON_LIBRARY", "")).parent.parent / "examples/log_mel"


@pytest.mark.skipif(
    not (PROGRAM.exists() and shutil.which("espeak-ng")), reason="needs the example and espeak-ng"
)
def test_it_is_whispers_log_mel(tmp_path, backend):
    wav, npy = tmp_path / "speech.wav", tmp_path / "mel.npy"
    subprocess.run(
        ["espeak-ng", "-w", wav, "A tenon is cut to fit its mortise, and the joint holds."], check=True
    )
    soundfile.write(wav, librosa.load(wav, sr=16000)[0], 16000, "PCM_16")
    subprocess.run([PROGRAM, wav, npy, tmp_path / "mel.png", backend], check=True)

    power = librosa.feature.melspectrogram(
        y=soundfile.read(wav)[0], sr=16000, n_fft=400, hop_length=160, n_mels=80, pad_mode="reflect"
    )
    level = np.log10(np.maximum(power[:, :-1], 1e-10))
    assert np.abs(np.load(npy) - (np.maximum(level, level.max() - 8) + 4) / 4).max() < 1e-3
