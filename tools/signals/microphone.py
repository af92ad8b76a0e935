"""What happens to sound between the room and the element."""

import numpy as np

from .basics import RATE, Random, Signal, amplitude, filtered, log_uniform


def band_limited(samples: Signal, low_hz: float, high_hz: float, edge_hz: float = 200) -> Signal:
    def response(hertz: Signal) -> Signal:
        rise = 1 / np.sqrt(1 + (low_hz / hertz) ** 8)
        return np.asarray(rise * np.clip((high_hz - hertz) / edge_hz, 0, 1) ** 2, np.float32)

    return filtered(samples, response)


def muffled(random: Random, samples: Signal) -> Signal:
    """From behind the talker, or through a laptop's case."""
    corner_hz, order = log_uniform(random, 700, 3000), random.uniform(1, 3)
    return filtered(samples, lambda hertz: (1 + (hertz / corner_hz) ** 2) ** (-order / 2))


def relayed(random: Random, samples: Signal) -> Signal:
    """Through a radio, an intercom or a megaphone, which may be overdriven."""
    samples = band_limited(samples, log_uniform(random, 250, 1000), log_uniform(random, 2300, 5000), 1000)
    if random.random() < 0.5:
        return samples
    driven = np.tanh(samples * (log_uniform(random, 2, 25) / (np.abs(samples).max() + 1e-20)))
    return np.asarray(driven, np.float32)


def degraded(random: Random, tracks: Signal, narrow_share: float) -> tuple[Signal, float]:
    """Puts the rows of `tracks` through one random channel, as if the first row were its input.

    Returns them with the top of the band that is left.
    """
    high_hz = RATE / 2
    if random.random() < narrow_share:
        high_hz = float(random.choice([3600, 3600, 4000, 4000, 4000, 5500, 6000, 7000, 7600]))
        low_hz = random.uniform(150, 330) if random.random() < 0.5 else 20
        tracks = band_limited(tracks, low_hz, high_hz, random.uniform(50, 400))
    tracks = tracks / (np.abs(tracks[0]).max() + 1e-20)
    if random.random() < 0.04:
        tracks *= np.minimum(1, log_uniform(random, 0.05, 0.7) / (np.abs(tracks[0]) + 1e-20))
    if random.random() < 0.4:
        steps = 32768 * amplitude(random.uniform(-45, 0))
        tracks[0] = np.round(tracks[0] * steps) / steps
    if random.random() < 0.06:
        for _ in range(random.integers(1, 6)):
            start = random.integers(tracks.shape[1])
            tracks[:, start : start + int(log_uniform(random, 0.01, 0.6) * RATE)] = 0
    return tracks.astype(np.float32), high_hz
