"""Judges a recording of speech by the noise, the room and the channel that it brings with it."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from tools.signals.basics import RATE, Signal

FRAME = RATE // 50
# A clip whose pauses lie less far under its speech would teach a network to keep noise.
MIN_SPAN_DB = 36


@dataclass(frozen=True)
class Purity:
    span_db: float
    """From the pauses to the peaks."""
    fall_db: float
    """The fastest falls within 60 ms, which a room slows down."""
    top_hz: float
    """Where the spectrum ends."""


def purity(samples: Signal) -> Purity:
    frames = np.resize(samples, (max(len(samples) // FRAME, 4), FRAME)) * np.hanning(FRAME).astype(np.float32)
    power, hertz = np.abs(fft.rfft(frames)) ** 2, fft.rfftfreq(FRAME, 1 / RATE)
    levels = 10 * np.log10(power[:, (hertz >= 200) & (hertz <= 4000)].sum(1) + 1e-12)
    # Digital silence is an editor's work, and says nothing of the noise under the speech.
    quiet, loud = np.percentile(levels[levels >= levels.max() - 85], [5, 95])
    spectrum = power.mean(0)
    top_hz = hertz[np.flatnonzero(spectrum >= spectrum.max() * 10**-5.5)[-1]]
    return Purity(float(loud - quiet), float(np.percentile(levels[:-3] - levels[3:], 97)), float(top_hz))
