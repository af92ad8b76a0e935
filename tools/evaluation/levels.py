"""Levels of sound over time, in dB."""

import numpy as np
from scipy import signal

from tools.signals import basics
from tools.signals.basics import RATE, Signal


def decibels(ratio: Signal | float) -> Signal:
    return np.asarray(10 * np.log10(np.add(ratio, 1e-20)))


def levels(samples: Signal, rate: int = RATE, seconds: float = 0.02) -> Signal:
    return decibels(basics.frame_powers(samples, round(rate * seconds)))


def voice_levels(samples: Signal, seconds: float = 0.02) -> Signal:
    """Leaves out what lies under 100 Hz, since studio recordings rumble there even in pauses."""
    return levels(signal.sosfilt(signal.butter(4, 100, "highpass", fs=RATE, output="sos"), samples), RATE, seconds)


def changes(before: Signal, after: Signal, within_db: float, seconds: float = 0.02) -> Signal:
    """The change of level in each block that is within `within_db` of the loudest."""
    loudness = voice_levels(before, seconds)
    return np.asarray((voice_levels(after, seconds) - loudness)[loudness > loudness.max() - within_db])


def reduction(before: Signal, after: Signal) -> float:
    return float(10 * np.log10((np.mean(before**2) + 1e-20) / (np.mean(after**2) + 1e-20)))
