"""Random room impulse responses from a statistical model, and variations on given ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr
from scipy import fft

from . import acoustics
from .basics import RATE, Random, Signal, amplitude, convolved, decay, log_uniform, random_response, white

# Reverberation time that the air alone would allow, in each octave.
AIR_T60_S = np.array([300, 150, 70, 35, 18, 6.5, 2.5])
# What counts as no room at all.
DRY_FIGURES = dict.fromkeys(acoustics.FIGURES, 0.06) | {"c50": 40.0, "drr": 28.0, "sti": 1.0}
_LONGEST_S = 4


@dataclass
class Room:
    response: Signal

    @cached_property
    def figures(self) -> dict[str, float]:
        """Measured from the response, and no drier than no room at all."""
        if len(self.response) == 1:
            return DRY_FIGURES
        return {
            name: float((np.maximum if name.startswith("t60") else np.minimum)(value, DRY_FIGURES[name]))
            for name, value in acoustics.figures(self.response).items()
        }


def _octave_times(random: Random, t60_s: float) -> Signal:
    octaves = np.arange(7) - 3.0
    shape = (
        random.normal(-0.025, 0.09) * octaves
        + random.normal(-0.007, 0.018) * octaves**2
        + np.cumsum(random.normal(0, 0.07, 7))
        + random.normal(0, 0.07, 7) * (1 + (octaves < -1))
    )
    # In a bare room, light walls and windows take the bass, pores take the treble, and little takes the middle.
    if random.random() < 0.15 + 0.35 * (t60_s > 0.7):
        peak = random.uniform(-1.3, 0.5)
        shape -= np.where(octaves < peak, random.uniform(0.05, 0.35), random.uniform(0, 0.25)) * abs(octaves - peak)
    return np.asarray(1 / (1 / (t60_s * np.exp(shape - shape[2:6].mean())) + random.uniform(0.3, 1.3) / AIR_T60_S))


def _octave_bands(spectrum: Signal, length: int) -> Signal:
    """The sound of `spectrum` in seven octaves, which add up to it."""
    position = np.clip(np.log2(fft.rfftfreq(length, 1 / RATE) / 125 + 1e-9), 0, 6).astype(np.float32)
    distances = abs(position - np.arange(7, dtype=np.float32)[:, None])
    return np.asarray(fft.irfft(spectrum * np.clip(1 - 1.6 * np.maximum(distances - 0.1875, 0), 0, 1), length))


def _treble_loss(random: Random, hertz: Signal) -> Signal:
    """Of a source that beams its treble, or of a dull transducer: often none, and up to 8 dB an octave."""
    order = max(random.uniform(-1.3, 1.3), 0)
    return np.asarray((1 + (hertz / log_uniform(random, 900, 4000)) ** 4) ** (-order / 4), np.float32)


def _direct_db(random: Random, t60_s: float) -> float:
    """The direct sound over the rest: mostly from a near microphone, and else from anywhere in the room."""
    if random.random() < 0.3:
        return random.uniform(-20, 10) if t60_s > 0.6 else random.uniform(-14, 14)
    return float(random.normal(9 - 3.5 * np.log(t60_s / 0.5), 4.5))


def _reflections(random: Random, length: int, t60_s: float) -> Signal:
    """Unit-power reflections that start sparse and thicken, after a gap."""
    seconds = np.arange(length, dtype=np.float32) / RATE
    mixing_s = log_uniform(random, 0.01, 0.15) * t60_s**0.5
    density = np.clip((seconds / mixing_s) ** 2, log_uniform(random, 0.01, 0.3), 1)
    train = white(random, length) * (random.random(length, np.float32) < density) / np.sqrt(density)
    train[: int(log_uniform(random, 0.001, 0.02) * RATE)] = 0
    return np.asarray(train * (1 - np.exp(-seconds / log_uniform(random, 0.001, 0.03 * t60_s**0.5))))


def random_room(random: Random, t60_s: float | None = None, direct_db: float | None = None) -> Room:
    """Mostly everyday rooms, with a share of everything from a booth to a cathedral. The direct sound is first."""
    if t60_s is None:
        everyday = float(np.clip(random.lognormal(np.log(0.52), 0.68), 0.08, 4))
        t60_s = everyday if random.random() < 0.93 else log_uniform(random, 0.05, 9)
    times = _octave_times(random, t60_s)
    length = fft.next_fast_len(int(RATE * min(0.13 + times.max(), _LONGEST_S + 1)), real=True)
    hertz = fft.rfftfreq(length, 1 / RATE)
    colour = random_response(random, 2.0, random.normal(-0.5, 1.0))(hertz) * _treble_loss(random, hertz)
    bands = _octave_bands(fft.rfft(_reflections(random, length, t60_s)) * colour, length)

    direct_db = _direct_db(random, t60_s) if direct_db is None else direct_db
    # Near surfaces add a fast early slope, and coupled spaces a slow late one.
    has_early = random.random() < (0.55 if direct_db > 0 else 0.3)
    early = (amplitude(random.uniform(-6, 10)), random.uniform(0.1, 0.6)) if has_early else (0, 1)
    late = (amplitude(random.uniform(-30, -14)), random.uniform(1.3, 2.2)) if random.random() < 0.15 else (0, 1)
    tail = np.zeros(length, np.float32)
    for band, time in zip(bands, times, strict=True):
        slopes = [(gain * decay(length, time * ratio)) ** 2 for gain, ratio in [(1, 1), early, late] if gain]
        tail += band * np.sqrt(sum(slopes))

    response = tail * (amplitude(-direct_db) / np.sqrt(np.sum(tail**2)))
    # A desk or the floor, close behind the direct sound.
    for _ in range(random.integers(3)):
        response[random.integers(8, 80)] += random.normal(0, 0.25) * min(1, amplitude(10 - direct_db))
    response[0] = max(1, 1.05 * np.abs(response).max())
    return Room(response)


def no_room() -> Room:
    return Room(np.ones(1, np.float32))


def trimmed(response: Signal) -> Signal:
    """From just before the direct sound to where the decay meets the noise of the measurement."""
    response = response[max(acoustics.arrival(response) - RATE // 1000, 0) :]
    end = acoustics.noise_floor(response**2)[1] or len(response)
    return np.asarray(response[: min(end, _LONGEST_S * RATE)] / np.abs(response).max(), np.float32)


def varied(random: Random, response: Signal) -> Room:
    """A room like that of a `trimmed` response: of another size, damped otherwise, and often heard from nearer."""
    response = soxr.resample(np.pad(response, (0, RATE // 6)), RATE, int(RATE * random.uniform(0.72, 1.08)), "LQ")
    length = fft.next_fast_len(len(response), real=True)
    # Each octave decays faster by this many times 60 dB a second.
    rates = np.maximum(random.uniform(-0.2, 0.6) + np.cumsum(random.normal(0, 0.12, 7)), -0.1 * RATE / length)
    damping = np.exp(np.outer(rates, np.arange(length) * (-6.908 / RATE)), dtype=np.float32)
    response = np.sum(_octave_bands(fft.rfft(response, length), length) * damping, 0)
    if random.random() < 0.55:
        response[acoustics.arrival(response)] += np.sqrt(np.sum(response**2)) * amplitude(random.uniform(-8, 14))
    return Room(response)


def nearer(response: Signal, decibels: float) -> Signal:
    """The same room, with all but the direct sound turned down by so much."""
    direct, tail = np.split(response, [acoustics.arrival(response) + RATE // 400])
    return np.concatenate([direct, tail * amplitude(-decibels)])


def through_transducers(random: Random, room: Room) -> Room:
    """As a loudspeaker and a microphone would measure it: with resonances, less bass, and less or more treble."""
    size = 1024
    hertz = np.maximum(fft.rfftfreq(size, 1 / RATE), 10)
    gains = random_response(random, random.uniform(1, 4), random.normal(0.7, 1.5))(hertz).astype(float)
    gains *= _treble_loss(random, hertz) / np.sqrt(1 + (log_uniform(random, 40, 220) / hertz) ** 4)
    # A small loudspeaker gives little but the middle octaves.
    if random.random() < 0.3:
        gains /= (1 + np.log2(hertz / log_uniform(random, 400, 1400)) ** 2) ** random.uniform(0.3, 1)
    for _ in range(random.integers(6)):
        offsets = np.log2(hertz / log_uniform(random, 300, 7500)) / log_uniform(random, 0.05, 0.4)
        gains *= amplitude(random.normal(0, 5)) ** (1 / (1 + offsets**2))
    cepstrum = fft.irfft(np.log(gains)) * np.r_[1, np.full(size // 2 - 1, 2), 1, np.zeros(size // 2 - 1)]
    transducers = fft.irfft(np.exp(fft.rfft(cepstrum))).astype(np.float32)
    return Room(convolved(room.response, transducers))
