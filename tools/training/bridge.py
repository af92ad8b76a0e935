"""The plugin's own feature code, through `tools/bridge`."""

import ctypes
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

from tools.signals.basics import Signal

ROOT = Path(__file__).parents[2]

BINS = 160
DENOISER_HOP = 160
DENOISER_INPUTS = 176
CUES = 4
T60_HOP = 320
OCTAVES = 7
OCTAVE_INPUTS = 16


class _Array(ctypes.Structure):
    _fields_ = (("values", ctypes.c_void_p), ("len", ctypes.c_size_t))


@cache
def _library() -> ctypes.CDLL:
    subprocess.run(["cargo", "build", "--quiet", "--release", "--workspace", "--lib"], cwd=ROOT, check=True)
    return ctypes.CDLL(str(ROOT / "target/release/libtraining_bridge.so"))


def _rows(function: str, signals: list[Signal], hop: int, width: int) -> Signal:
    rows = np.empty((len(signals[0]) // hop, width), np.float32)
    arrays = [*(np.ascontiguousarray(samples, np.float32) for samples in signals), rows]
    return rows[: getattr(_library(), function)(*(_Array(array.ctypes.data, array.size) for array in arrays))]


def denoiser_rows(noisy: Signal, clean: Signal) -> Signal:
    """For each frame: inputs, cues, noisy magnitudes, and the clean spectrum in phase and in quadrature."""
    return _rows("denoiser_rows", [noisy, clean], DENOISER_HOP, DENOISER_INPUTS + (CUES + 3) * BINS)


def t60_rows(samples: Signal) -> Signal:
    """For each frame that touches no mute: the inputs, then the number of its hop."""
    return _rows("t60_rows", [samples], T60_HOP, OCTAVES * OCTAVE_INPUTS + 1)
