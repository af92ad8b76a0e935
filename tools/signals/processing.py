"""What a voice chain does to sound before it reaches the analyzer. Each of these changes how sounds decay."""

import numpy as np
from scipy import ndimage, signal

from .basics import RATE, Random, Signal, active_power, amplitude, frame_powers, log_uniform

_BLOCK = RATE // 250
_FRAME = 512


def _released(levels_db: Signal, db_per_s: float) -> Signal:
    """Follows each rise at once, and falls no faster than `db_per_s`."""
    ramp = np.arange(len(levels_db)) * (db_per_s * _BLOCK / RATE)
    return np.asarray(np.maximum.accumulate(levels_db + ramp) - ramp)


def _levels_db(samples: Signal) -> Signal:
    """Of each block, over the active level."""
    return 10 * np.log10(frame_powers(samples, _BLOCK) / active_power(samples) + 1e-12)


def _with_gains(samples: Signal, gains_db: Signal) -> Signal:
    gains = np.interp(np.arange(len(samples)), (np.arange(len(gains_db)) + 1) * _BLOCK, 10 ** (gains_db / 20))
    return np.asarray(samples * gains, np.float32)


def gated(random: Random, samples: Signal) -> Signal:
    """Through a noise gate or an expander, which may close to silence."""
    under_db = np.minimum(_released(_levels_db(samples), log_uniform(random, 150, 2000)) + random.uniform(4, 28), 0)
    held_db = ndimage.maximum_filter1d(under_db, (hold := int(random.integers(1, 20))), origin=(hold - 1) // 2)
    depth_db = random.uniform(15, 120)
    gains_db = _released(np.maximum(held_db * log_uniform(random, 1, 50), -depth_db), log_uniform(random, 150, 8000))
    is_open = np.repeat(np.r_[gains_db, 0] > -80, _BLOCK)[: len(samples)]
    return np.asarray(_with_gains(samples, gains_db) * is_open)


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


def denoised(random: Random, samples: Signal, wanted: Signal) -> Signal:
    """Through a suppressor that roughly knows which part of the sound is `wanted`."""
    spectra, kept, rest = signal.stft([samples, wanted, samples - wanted], nperseg=_FRAME)[2]
    blur = (int(random.integers(1, 14)), 2)
    kept, rest = (np.abs(ndimage.uniform_filter(np.abs(part) ** 2, blur)) for part in (kept, rest))
    gains = (kept / (kept + rest * log_uniform(random, 0.7, 5) + 1e-20)) ** random.uniform(0.5, 1.2)
    floor = amplitude(-random.uniform(10, 45))
    return np.asarray(signal.istft(spectra * np.maximum(gains, floor))[1][: len(samples)], np.float32)
