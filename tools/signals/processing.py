"""What a voice chain does to sound before it reaches an element.

A gate, an expander or a compressor also takes several tracks as rows, and gives all the gains that the first calls for.
"""

import numpy as np
from scipy import ndimage, signal

from .basics import RATE, Random, Signal, active_power, amplitude, frame_powers, log_uniform, wander

_BLOCK = RATE // 250
_FRAME = 512


def _released(levels_db: Signal, db_per_s: float) -> Signal:
    """Follows each rise at once, and falls no faster than `db_per_s`."""
    ramp = np.arange(len(levels_db)) * (db_per_s * _BLOCK / RATE)
    return np.asarray(np.maximum.accumulate(levels_db + ramp) - ramp)


def _levels_db(samples: Signal) -> Signal:
    """Of each block of the first track, over its active level."""
    first = np.atleast_2d(samples)[0]
    return 10 * np.log10(frame_powers(first, _BLOCK) / active_power(first) + 1e-12)


def _with_gains(samples: Signal, gains_db: Signal) -> Signal:
    gains = np.interp(np.arange(samples.shape[-1]), (np.arange(len(gains_db)) + 1) * _BLOCK, 10 ** (gains_db / 20))
    return np.asarray(samples * gains, np.float32)


def gated(random: Random, samples: Signal) -> Signal:
    """Through a noise gate or an expander, which may close to silence."""
    under_db = np.minimum(_released(_levels_db(samples), log_uniform(random, 150, 2000)) + random.uniform(4, 28), 0)
    held_db = ndimage.maximum_filter1d(under_db, (hold := int(random.integers(1, 20))), origin=(hold - 1) // 2)
    depth_db = random.uniform(15, 120)
    gains_db = _released(np.maximum(held_db * log_uniform(random, 1, 50), -depth_db), log_uniform(random, 150, 8000))
    is_open = np.repeat(np.r_[gains_db, 0] > -80, _BLOCK)[: samples.shape[-1]]
    return np.asarray(_with_gains(samples, gains_db) * is_open)


def keyed(random: Random, samples: Signal, talk: Signal) -> Signal:
    """Through a push-to-talk key, or a gate that stays open through each phrase of `talk`."""
    hold, lead = int(log_uniform(random, 10, 150)), int(log_uniform(random, 1, 60))
    is_talk = 1.0 * (_levels_db(talk) > -random.uniform(8, 25))
    is_open = np.convolve(is_talk, np.ones(lead + hold))[lead : lead + len(is_talk)] > 0
    return _with_gains(samples, _released(random.uniform(15, 60) * (is_open - 1.0), log_uniform(random, 150, 8000)))


def turned(random: Random, length: int) -> Signal:
    """The gains of a microphone that is turned up or down now and then, or of one that keeps hunting."""
    if random.random() < 0.25:
        return np.asarray(np.exp(random.uniform(0.2, 0.7) * wander(random, length, log_uniform(random, 0.3, 2))))
    count = 1 + random.poisson(length / RATE / 5)
    times = np.repeat(np.sort(random.uniform(0, length, count)), 2) + np.tile([0, 1], count) * random.uniform(10, 1600)
    levels_db = np.r_[0, random.uniform(-24, -6, count) * (np.arange(count) % 2 == 0)]
    levels_db *= random.choice([1, 1, -0.7])
    return np.asarray(
        10 ** (np.interp(np.arange(length), np.sort(times), np.repeat(levels_db, 2)[1:-1]) / 20), np.float32
    )


def hushed(random: Random, length: int) -> Signal:
    """The gains of a stream that opens on next to nothing and may fade in, or is muted for a while."""
    start_s = 0 if random.random() < 0.65 else random.uniform(0, length / RATE)
    end_s = start_s + log_uniform(random, 0.05, 5 if start_s else 2)
    times_s = [start_s - 0.01, start_s, end_s, end_s + log_uniform(random, 0.002, 0.1 if start_s else 4)]
    levels_db = np.interp(np.arange(length // _BLOCK) * (_BLOCK / RATE), times_s, [0, -1, -1, 0])
    return _with_gains(np.ones(length, np.float32), levels_db * random.uniform(30, 110))


def expanded(random: Random, samples: Signal) -> Signal:
    """Through a gentle expander, which steepens each decay and never closes."""
    under_db = np.minimum(_released(_levels_db(samples), log_uniform(random, 150, 2000)) + random.uniform(0, 18), 0)
    return _with_gains(samples, np.maximum(under_db * log_uniform(random, 0.4, 2), -random.uniform(15, 50)))


def compressed(random: Random, samples: Signal) -> Signal:
    """Through a compressor or an automatic gain control."""
    over_db = np.maximum(_released(_levels_db(samples), log_uniform(random, 20, 400)) + random.uniform(5, 35), 0)
    return _with_gains(samples, -over_db * (1 - 1 / log_uniform(random, 2.5, 20)))


def echoed(random: Random, samples: Signal) -> Signal:
    """With one late copy, as a line or the far end's loudspeaker returns it."""
    delayed = np.pad(samples, (int(log_uniform(random, 0.08, 0.45) * RATE), 0))[: len(samples)]
    return np.asarray(samples + delayed * amplitude(random.uniform(-22, -5)), np.float32)


def twittering(random: Random, noise: Signal) -> Signal:
    """What spectral subtraction leaves of `noise`: brief tones, wherever a bin happens to stand out."""
    frame = int(random.choice([256, 320, _FRAME]))
    spectra = signal.stft(noise, nperseg=frame)[2]
    powers = np.abs(ndimage.uniform_filter(np.abs(spectra) ** 2, random.integers(1, 4, 2))) + 1e-20
    left = 1 - log_uniform(random, 1, 4) * powers.mean(1, keepdims=True) / powers
    gains = np.maximum(np.maximum(left, 0) ** random.uniform(0.5, 1), amplitude(-random.uniform(12, 45)))
    return np.asarray(signal.istft(spectra * gains, nperseg=frame)[1][: len(noise)], np.float32)


def denoised(random: Random, samples: Signal, wanted: Signal) -> Signal:
    """Through a suppressor that roughly knows which part of the sound is `wanted`."""
    spectra, kept, rest = signal.stft([samples, wanted, samples - wanted], nperseg=_FRAME)[2]
    blur = (int(random.integers(1, 14)), 2)
    kept, rest = (np.abs(ndimage.uniform_filter(np.abs(part) ** 2, blur)) for part in (kept, rest))
    gains = (kept / (kept + rest * log_uniform(random, 0.7, 5) + 1e-20)) ** random.uniform(0.5, 1.2)
    floor = amplitude(-random.uniform(10, 45))
    return np.asarray(signal.istft(spectra * np.maximum(gains, floor))[1][: len(samples)], np.float32)
