"""The figures of a room's impulse response: what `t60analyzer` learns, and what it is scored against."""

from functools import cache

import numpy as np
from scipy import signal

from .basics import RATE, Signal, frame_powers

OCTAVES_HZ = [125 * 2**octave for octave in range(7)]
FIGURES = ["t60", *(f"t60_{hertz}" for hertz in OCTAVES_HZ), "t60_mid", "c50", "drr", "sti"]

_FULL_BAND_HZ = (100, 7800)
_DIRECT_BAND_HZ = (350, 4000)
_BLOCK = RATE // 100
# A decay is only measured if it starts this far above its noise, and is this close to a line.
_MIN_RANGE_DB = 35
_MIN_DETERMINATION = 0.98
# IEC 60268-16: the modulation frequencies, and each octave's weight and redundancy for a male talker.
_MODULATIONS_HZ = 0.63 * 2 ** (np.arange(14) / 3)
_STI_WEIGHTS = np.array([0.085, 0.127, 0.230, 0.233, 0.309, 0.224, 0.173])
_STI_REDUNDANCIES = np.array([0.085, 0.078, 0.065, 0.011, 0.047, 0.095])
# Silence around a response, for filters to ring out in.
_MARGIN = RATE // 10


@cache
def _band_pass(low_hz: float, high_hz: float) -> Signal:
    return np.asarray(signal.butter(3, [low_hz, min(high_hz, 0.49 * RATE)], "bandpass", fs=RATE, output="sos"))


def _filtered(samples: Signal, band_hz: tuple[float, float]) -> Signal:
    # The tiny constant keeps the filter away from subnormals.
    return np.asarray(signal.sosfilt(_band_pass(*band_hz), samples.astype(float) + 1e-15))


def _octave(hertz: float) -> tuple[float, float]:
    return hertz / 2**0.5, hertz * 2**0.5


def arrival(response: Signal) -> int:
    """The place of the direct sound: the first sample above half the peak."""
    return int(np.argmax(np.abs(response) > np.abs(response).max() / 2))


def noise_floor(energy: Signal) -> tuple[float, int, float]:
    """For a squared response: the power of its noise, where the decay meets that, and the range in dB."""
    blocks = frame_powers(np.sqrt(energy), _BLOCK)
    floor = float(np.median(blocks[-max(3, len(blocks) // 8) :])) + 1e-30
    envelope = np.convolve(blocks, np.full(5, 0.2), "same")
    top = int(envelope.argmax())
    return floor, (top + int(np.argmax(envelope[top:] < 2 * floor))) * _BLOCK, 10 * np.log10(envelope[top] / floor)


def t20(response: Signal, band_hz: tuple[float, float] = _FULL_BAND_HZ) -> float:
    """Schroeder's T20 in seconds, from 5 ms after the peak and less the noise. NaN if it cannot be measured."""
    tail = response[np.abs(response).argmax() + RATE // 200 :]
    if len(tail) < 12 * _BLOCK:
        return np.nan
    energy = _filtered(tail, band_hz) ** 2
    floor, end, range_db = noise_floor(energy)
    if range_db < _MIN_RANGE_DB or end < _BLOCK:
        return np.nan
    left = np.cumsum(energy[end - 1 :: -1] - floor)[::-1]
    first, last = (int(np.argmax(left < left[0] * 10 ** (-fall_db / 10))) for fall_db in (5, 25))
    if last - first < _BLOCK:
        return np.nan
    (spread_s, shared), (_, spread_db) = np.cov(np.arange(last - first) / RATE, 10 * np.log10(left[first:last]))
    return float(-60 * spread_s / shared) if shared**2 >= _MIN_DETERMINATION * spread_s * spread_db else np.nan


def _undelayed_energy(response: Signal, band_hz: tuple[float, float]) -> Signal:
    return _filtered(_filtered(np.pad(response, _MARGIN), band_hz)[::-1], band_hz)[::-1] ** 2


def _early_over_late_db(energy: Signal, direct: int, seconds: float) -> float:
    early, late = np.split(energy, [_MARGIN + direct + int(seconds * RATE)])
    return float(10 * np.log10(early.sum() / late.sum()))


def _transmission_index(energies: list[Signal]) -> float:
    """The indirect method of IEC 60268-16, from the squared response in each octave."""
    step = RATE // 1000
    envelopes = np.add.reduceat(energies, np.arange(0, len(energies[0]), step), 1)
    turns = np.outer(np.arange(envelopes.shape[1]) * (step / RATE), _MODULATIONS_HZ)
    transfer = np.abs(envelopes @ np.exp(2j * np.pi * turns)) / envelopes.sum(1, keepdims=True)
    snr_db = 10 * np.log10(transfer / np.maximum(1 - transfer, 1e-9))
    octaves = (np.clip(snr_db, -15, 15).mean(1) + 15) / 30
    return min(float(octaves @ _STI_WEIGHTS - np.sqrt(octaves[1:] * octaves[:-1]) @ _STI_REDUNDANCIES), 1)


def figures(response: Signal) -> dict[str, float]:
    """Each of `FIGURES`: times in seconds, and C50 and the direct-to-reverberant ratio in dB."""
    times = {hertz: t20(response, _octave(hertz)) for hertz in OCTAVES_HZ}
    energies = {hertz: _undelayed_energy(response, _octave(hertz)) for hertz in OCTAVES_HZ}
    direct = arrival(response)
    return {
        "t60": t20(response),
        **{f"t60_{hertz}": time for hertz, time in times.items()},
        "t60_mid": (times[500] + times[1000]) / 2,
        "c50": sum(_early_over_late_db(energies[hertz], direct, 0.05) for hertz in (500, 1000)) / 2,
        "drr": _early_over_late_db(_undelayed_energy(response, _DIRECT_BAND_HZ), direct, 0.0025),
        "sti": _transmission_index(list(energies.values())),
    }
