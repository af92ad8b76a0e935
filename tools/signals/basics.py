"""Small operations that all the generators use."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import fft, signal

RATE = 16_000
Signal = NDArray[np.floating]
Random = np.random.Generator


def load(path: Path, rate: int = RATE) -> Signal:
    """The first channel of a file, at `rate`."""
    samples, file_rate = soundfile.read(path, always_2d=True, dtype="float32")
    return resample(samples[:, 0], file_rate, rate)


def resample(samples: Signal, rate: int, new_rate: int) -> Signal:
    return np.asarray(signal.resample_poly(samples, new_rate, rate), np.float32)


def amplitude(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def white(random: Random, length: int) -> Signal:
    return random.standard_normal(length, np.float32)


def normalized(samples: Signal) -> Signal:
    """Scaled to a mean power of 1."""
    return np.asarray(samples / np.sqrt(np.mean(np.square(samples)) + 1e-20), np.float32)


def frame_powers(samples: Signal, size: int) -> Signal:
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    return np.asarray(np.einsum("ij,ij->i", frames, frames) / size)


def active_power(samples: Signal, rate: int = RATE) -> float:
    """Mean power of the 20 ms frames that lie within 25 dB of the loudest twentieth."""
    powers = np.sort(frame_powers(samples, rate // 50))
    return float(powers[powers >= powers[len(powers) * 19 // 20] * 10**-2.5].mean()) + 1e-20


def at_snr(noise: Signal, speech: Signal, snr_db: float, rate: int = RATE) -> Signal:
    """`noise`, scaled to lie `snr_db` under the active level of `speech`."""
    return normalized(noise) * float(active_power(speech, rate) ** 0.5 * amplitude(-snr_db))


def excerpt(random: Random, samples: NDArray[np.number], length: int) -> Signal:
    """A stretch from a random place, wrapping round if it must."""
    start = int(random.integers(len(samples)))
    head = samples[start : start + length]
    return np.concatenate([head, np.resize(samples[: length - len(head)], length - len(head))], dtype=np.float32)


def wander(random: Random, length: int, hertz: float) -> Signal:
    """A random curve of about unit spread that turns `hertz` times a second."""
    step = max(1, int(RATE / hertz))
    knots = white(random, length // step + 2)
    ramp = np.arange(step, dtype=np.float32) / step
    return (knots[:-1, None] + np.diff(knots)[:, None] * ramp).ravel()[:length]


def random_response(random: Random, ripple_db: float, tilt_db: float) -> Callable[[Signal], Signal]:
    """A smooth random amplitude response over frequency, with `tilt_db` for each octave."""
    octaves = np.linspace(-5.5, 3, random.integers(5, 16))
    gains = 10 ** ((random.normal(0, ripple_db, len(octaves)) + tilt_db * octaves) / 20)
    return lambda hertz: np.interp(hertz, 1000 * 2**octaves, gains).astype(np.float32)


def filtered(samples: Signal, response: Callable[[Signal], Signal], length: int | None = None) -> Signal:
    """Applies an amplitude response. Another `length` changes the speed and pitch too."""
    length = length or samples.shape[-1]
    spectrum = fft.rfft(samples)[..., : length // 2 + 1]
    # The response is smooth, so it is only worked out for every 16th bin.
    bins = spectrum.shape[-1]
    spectrum *= np.repeat(response(np.arange(8, bins + 16, 16) * (RATE / length)), 16)[:bins]
    return np.asarray(fft.irfft(spectrum, length))


def convolved(samples: Signal, response: Signal) -> Signal:
    return np.asarray(signal.fftconvolve(samples, response)[: len(samples)], np.float32)


def add_at(track: Signal, start: int, sound: Signal) -> None:
    """Mixes in as much of `sound` as fits."""
    room = track[start : start + len(sound)]
    room += sound[: len(room)]


def decay(length: int, t60_s: float) -> Signal:
    """An envelope that falls by 60 dB in `t60_s`, down to -250 dB."""
    nepers = np.arange(length, dtype=np.float32) * np.float32(-6.908 / RATE / t60_s)
    return np.asarray(np.exp(np.maximum(nepers, -29)))
