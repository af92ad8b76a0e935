"""Random room impulse responses, labelled by measuring them."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

from .basics import RATE, Random, Signal, amplitude, decay, log_uniform, random_response, white

OCTAVES_HZ = 125 * 2.0 ** np.arange(7)
# Reverberation time that the air alone would allow, in each octave.
AIR_T60_S = np.array([300, 150, 70, 35, 18, 6.5, 2.5])
# What counts as no room at all.
DRY_T60_S = 0.05

_EDGES_HZ = [(100, 7800), *((hertz / 2**0.5, min(hertz * 2**0.5, 7800)) for hertz in OCTAVES_HZ)]
_FILTERS = [signal.butter(3, edges, "bandpass", fs=RATE, output="sos") for edges in _EDGES_HZ]


@dataclass
class Room:
    response: Signal
    t60: Signal
    """Fullband, then for each octave."""


def measure_t60(response: Signal) -> Signal:
    """Schroeder's T20 from 5 ms after the peak: from 100 Hz to 7.8 kHz, then for each octave."""
    tail = response[np.argmax(np.abs(response)) + RATE // 200 :]
    times = []
    for sections in _FILTERS:
        # The tiny constant keeps the filters away from subnormals.
        energy = np.cumsum(signal.sosfilt(sections, tail + 1e-12)[::-1] ** 2)[::-16]
        curve = 10 * np.log10(energy / energy[0] + 1e-20)
        first = np.argmax(curve < -5)
        fitted = curve[first : max(int(np.argmax(curve < -25)), first + 3)]
        times.append(-60 / (np.polyfit(np.arange(len(fitted)), fitted, 1)[0] * RATE / 16))
    return np.asarray(np.clip(times, DRY_T60_S, 20), np.float32)


def _octave_times(random: Random, t60_s: float) -> Signal:
    octaves = np.arange(7) - 3.0
    shape = (
        random.normal(-0.025, 0.09) * octaves
        + random.normal(-0.007, 0.018) * octaves**2
        + np.cumsum(random.normal(0, 0.07, 7))
        + random.normal(0, 0.07, 7) * (1 + (octaves < -1))
    )
    return np.asarray(1 / (1 / (t60_s * np.exp(shape - shape[2:6].mean())) + random.uniform(0.3, 1.3) / AIR_T60_S))


def _reflections(random: Random, length: int, t60_s: float) -> Signal:
    """Unit-power reflections that start sparse and thicken, after a gap."""
    seconds = np.arange(length, dtype=np.float32) / RATE
    mixing_s = log_uniform(random, 0.01, 0.15) * t60_s**0.5
    density = np.clip((seconds / mixing_s) ** 2, log_uniform(random, 0.01, 0.3), 1)
    train = white(random, length) * (random.random(length, np.float32) < density) / np.sqrt(density)
    train[: int(log_uniform(random, 0.001, 0.02) * RATE)] = 0
    return np.asarray(train * (1 - np.exp(-seconds / log_uniform(random, 0.001, 0.03 * t60_s**0.5))))


def random_room(random: Random, t60_s: float | None = None) -> Room:
    """Mostly everyday rooms, with a share of everything from a booth to a cathedral."""
    if t60_s is None:
        everyday = float(np.clip(random.lognormal(np.log(0.55), 0.6), 0.08, 4))
        t60_s = everyday if random.random() < 0.89 else log_uniform(random, 0.05, 9)
    times = _octave_times(random, t60_s)
    length = fft.next_fast_len(int(RATE * min(0.08 + times.max(), 5)), real=True)
    spectrum = fft.rfft(_reflections(random, length, t60_s))
    hertz = fft.rfftfreq(length, 1 / RATE)
    spectrum *= random_response(random, 2.0, random.normal(-0.7, 1.0))(hertz)
    position = np.clip(np.log2(hertz / 125 + 1e-9), 0, 6).astype(np.float32)

    # Near surfaces add a fast early slope, and coupled spaces a slow late one.
    early = (amplitude(random.uniform(-6, 12)), random.uniform(0.1, 0.6)) if random.random() < 0.55 else (0, 1)
    late = (amplitude(random.uniform(-30, -14)), random.uniform(1.3, 2.2)) if random.random() < 0.2 else (0, 1)
    tail = np.zeros(length, np.float32)
    for octave, time in enumerate(times):
        band = fft.irfft(spectrum * np.clip(1 - 1.6 * np.maximum(abs(position - octave) - 0.1875, 0), 0, 1), length)
        power = sum((gain * decay(length, time * ratio)) ** 2 for gain, ratio in [(1, 1), early, late])
        tail += band * np.sqrt(power)

    direct_db = random.uniform(-12, 20) if random.random() < 0.25 else random.normal(9 - 4 * np.log(t60_s / 0.5), 5)
    response = tail * (amplitude(-direct_db) / np.sqrt(np.sum(tail**2)))
    # A desk or the floor, close behind the direct sound.
    for _ in range(random.integers(3)):
        response[random.integers(8, 80)] += random.normal(0, 0.25)
    response[0] = max(1, 1.05 * np.abs(response).max())
    return Room(response, measure_t60(response))


def no_room() -> Room:
    return Room(np.ones(1, np.float32), np.full(8, DRY_T60_S, np.float32))
