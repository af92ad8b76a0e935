"""Voices that do not speak: singing, laughter and breathing. And the digits of a telephone's keypad."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
from scipy import fft

from .basics import (
    RATE,
    Random,
    Signal,
    add_at,
    decay,
    filtered,
    log_uniform,
    normalized,
    random_response,
    wander,
    white,
)

_TABLE = 8192


def harmonics(random: Random, end: int, spread: float, slope: float) -> Signal:
    """The amplitudes of the harmonics under number `end`, which fall by this power of their number."""
    return np.asarray(random.lognormal(0, spread, end - 1) / np.arange(1, end) ** slope)


def oscillator(random: Random, hertz: Signal, partials: Signal, scatter: float = 1) -> Signal:
    """Harmonics with the amplitudes `partials`, following a pitch given for each sample.

    With no `scatter` in their phases they add up to a sawtooth or a pulse.
    """
    partials = partials[: max(1, int(0.49 * RATE / hertz.max()))]
    spectrum = np.r_[0, partials * 1j * np.exp(2j * np.pi * scatter * random.random(len(partials)))]
    table = (fft.irfft(spectrum, _TABLE) * _TABLE / 2).astype(np.float32)
    return np.asarray(table[(np.cumsum(hertz, dtype=float) * (_TABLE / RATE)).astype(int) % _TABLE])


def swell(length: int, attack_s: float, release_s: float) -> Signal:
    seconds = np.arange(length, dtype=np.float32) / RATE
    return np.asarray(np.minimum(np.minimum(seconds / attack_s, seconds[::-1] / release_s), 1))


def vibrato(random: Random, length: int, depth: float) -> Signal:
    step = 2 * np.pi * random.uniform(4.5, 7) / RATE
    return np.asarray(depth * np.sin(np.arange(length, dtype=np.float32) * step))


def _tract(random: Random) -> Callable[[Signal], Signal]:
    """The response of a random vocal tract."""
    centres = random.uniform([280, 850, 2300, 3200, 4200, 5500], [850, 2300, 3000, 4000, 5200, 7000])
    widths = random.uniform(60, 160, 6) * np.array([1, 1, 1.5, 2, 3, 4])
    slope = random.uniform(0.3, 1.2)

    def tract(at: Signal) -> Signal:
        peaks = (widths / np.hypot(at[:, None] - centres, widths) / np.arange(1, 7)).sum(1)
        return np.asarray(peaks**1.5 / (1 + at / 400) ** slope, np.float32)

    return tract


def _air(random: Random, length: int, tract: Callable[[Signal], Signal]) -> Signal:
    air = filtered(white(random, fft.next_fast_len(length, real=True)), lambda at: tract(at) * at / (at + 1000))
    return normalized(air[:length])


def _vowel(random: Random, hertz: Signal, breath: float) -> Signal:
    """A voice that follows `hertz`, through a random vocal tract."""
    length, tract = len(hertz), _tract(random)
    jitter = wander(random, length, 60) * log_uniform(random, 0.001, 0.008)
    voiced = oscillator(
        random, hertz * (1 + jitter), tract(np.arange(1, 90) * hertz.mean()) * random.lognormal(0, 0.4, 89)
    )
    air = _air(random, length, tract)
    shimmer = 1 + 0.1 * wander(random, length, 6)
    return (normalized(voiced) + breath * air) * shimmer


def _first_start(random: Random) -> int:
    """Often sample 0, since a stream may open on a voice."""
    return int(max(0, random.uniform(-0.4, 0.5)) * RATE)


def singing(random: Random, length: int) -> Signal:
    """Sung notes and held vowels."""
    pitch, depth = log_uniform(random, 90, 900), random.choice([0, 0.005, 0.02, 0.04, 0.06])
    track = np.zeros(length, np.float32)
    start = _first_start(random)
    while start < length:
        held = int(log_uniform(random, 0.3, 5) * RATE)
        glide = random.normal(0, 0.15) * decay(held, log_uniform(random, 0.2, 4))
        bend = vibrato(random, held, depth) + 0.008 * wander(random, held, 3) + glide
        note = _vowel(random, pitch * np.exp(random.normal(0, 0.2) + bend), log_uniform(random, 0.01, 0.15))
        add_at(track, start, note * swell(held, log_uniform(random, 0.02, 0.3), 0.08))
        start += held + int(RATE * (random.uniform(0.2, 0.8) if random.random() < 0.4 else -0.05))
    return track


def laughter(random: Random, length: int) -> Signal:
    track = np.zeros(length, np.float32)
    start, pitch = _first_start(random), log_uniform(random, 130, 850)
    while start < length:
        period, calls = int(RATE / random.uniform(3.5, 7)), int(random.integers(3, 10))
        phase = np.arange(period * calls, dtype=np.float32) / period
        arch = np.sin(np.pi * (phase % 1) ** random.uniform(0.4, 1)).clip(0)
        contour = random.normal(-0.03, 0.03) * phase + random.uniform(0, 0.25) * arch
        hertz = pitch * np.exp(random.normal(0, 0.15) + contour + 0.03 * wander(random, len(phase), 15))
        pulses = (arch ** random.uniform(2, 10) + 0.02) * np.exp(-random.uniform(0, 0.4) * phase)
        # Breath goes on between the calls.
        breath = _vowel(random, hertz, 30) * (log_uniform(random, 0.02, 0.25) / 30) * np.exp(-0.2 * phase)
        add_at(track, start, _vowel(random, hertz, log_uniform(random, 0.05, 1)) * pulses + breath)
        start += len(phase) + int(random.uniform(0.3, 1.2) * RATE)
    return track


def breathing(random: Random, length: int) -> Signal:
    """In and out through the mouth, from panting to long sighs."""
    track, start, period_s = np.zeros(length, np.float32), 0, log_uniform(random, 0.3, 2)
    mouth, sharpness, colour = _tract(random), random.uniform(0.8, 2.3), random_response(random, 4, random.normal(2, 3))

    def way() -> tuple[Callable[[Signal], Signal], float]:
        own, change = _tract(random), random.uniform(0, 0.3)
        return lambda at: (mouth(at) ** (1 - change) * own(at) ** change) ** sharpness, log_uniform(random, 0.2, 1)

    ways = cycle([way(), way()])
    while start < length:
        (tract, gain), held = next(ways), int(period_s * random.lognormal(-0.3, 0.25) * RATE)
        air = _air(random, held, tract)
        arch = np.sin(np.pi * np.linspace(0, 1, held, dtype=np.float32) ** random.uniform(0.3, 1.1)).clip(0)
        add_at(track, start, air * arch ** random.uniform(0.5, 2.5) * (gain * random.lognormal(0, 0.3)))
        start += held + int(period_s * random.exponential(0.3) * RATE)
    return filtered(track, colour)


def digits(random: Random, length: int) -> Signal:
    """DTMF (ITU-T Q.23), dialled by hand or by a machine."""
    track, start = np.zeros(length, np.float32), _first_start(random)
    on_s, off_s, unevenness = log_uniform(random, 0.05, 0.35), log_uniform(random, 0.04, 0.5), random.choice([0, 0.3])
    while start < length:
        held, rest = (np.array([on_s, off_s]) * RATE * random.lognormal(0, unevenness, 2)).astype(int)
        pair = random.choice([697, 770, 852, 941]), random.choice([1209, 1336, 1477, 1633], p=[0.32, 0.32, 0.32, 0.04])
        low, high = (np.sin(np.arange(held, dtype=np.float32) * np.float32(2 * np.pi * hertz / RATE)) for hertz in pair)
        add_at(track, start, low + high * random.uniform(0.7, 1.5))
        start += held + rest
    return track
