"""Differentiable measures of how speech sounds, on power spectra shaped (time, stream, bin).

They follow the ideas of PESQ (ITU-T P.862) and STOI (Taal et al., 2011), on the spectra that `reanalysed` gives.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tools.signals.basics import RATE

from . import bridge

_HOP = bridge.denoiser.HOP
_SINE = np.sin((np.arange(2 * _HOP, dtype=np.float32) + 0.5) * (np.pi / 2 / _HOP))
# PESQ's frames last 32 ms.
BINS = 256
_HANN = np.sin((np.arange(2 * BINS, dtype=np.float32) + 0.5) * (np.pi / 2 / BINS)) ** 2
_BIN_HZ = RATE / 2 / BINS
_HERTZ = np.arange(BINS) * _BIN_HZ
# The denoiser's bins whose mean power, over a whole recording, must have been scaled to 1.
LEVEL_BAND = slice(7, 66)
# A listening level of about 79 dB SPL, in units of the threshold of hearing.
_LISTENING_POWER = 2.3e8
_SYLLABLE_FRAMES = 30


def _bark_bands() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrix from bins to power density in bands, their widths in Bark, and their centres."""

    def bark(hertz: np.ndarray) -> np.ndarray:
        return np.asarray(13 * np.arctan(0.00076 * hertz) + 3.5 * np.arctan((hertz / 7500) ** 2))

    edges = [1]
    while edges[-1] < BINS:
        wide_enough = np.searchsorted(bark(_HERTZ), bark(_HERTZ[edges[-1]]) + 0.3)
        edges.append(int(wide_enough))
    low, high = np.array(edges[:-1]), np.array(edges[1:])
    widths = bark((high - 0.5) * _BIN_HZ) - bark((low - 0.5) * _BIN_HZ)
    inside = (np.arange(BINS)[:, None] >= low) & (np.arange(BINS)[:, None] < high)
    high_pass = (_HERTZ**4 / (_HERTZ**4 + 100.0**4))[:, None]
    # Wideband PESQ's input filter also adds 9 dB.
    return inside * high_pass * 7.9 * 0.45 / widths, widths, (low + high - 1) * _BIN_HZ / 2


_TO_BARK, _WIDTHS, _CENTRES = _bark_bands()
_THRESHOLD = 10 ** np.interp(
    np.log(_CENTRES),
    np.log([50, 100, 150, 250, 400, 700, 1200, 4000, 8000]),
    [5.2, 3.3, 2.3, 1.2, 0.4, -0.3, -0.6, -0.5, -0.3],
)
_THIRD_EDGES = 150 * 2 ** ((np.arange(16) - 0.5) / 3)
_TO_THIRDS = 1.0 * ((_HERTZ[:, None] >= _THIRD_EDGES[:-1]) & (_HERTZ[:, None] < _THIRD_EDGES[1:]))


def samples(spectra: Array) -> Array:
    """Joins the denoiser's frames, shaped (time, stream, bin), into a row of samples for each stream."""
    early, late = jnp.split(jnp.fft.irfft(spectra, 2 * _HOP).swapaxes(0, 1) * _SINE, 2, -1)
    hops = jnp.pad(early, ((0, 0), (0, 1), (0, 0))) + jnp.pad(late, ((0, 0), (1, 0), (0, 0)))
    return hops.reshape(len(hops), -1)


def reanalysed(spectra: Array) -> Array:
    """The sound that the denoiser's frames make together, in longer frames with the same centres and power."""
    count, spanned, lead = len(spectra), -(-len(_HANN) // _HOP), BINS - _HOP
    padded = jnp.pad(samples(spectra), ((0, 0), (lead, (spanned - 2) * _HOP - lead)))
    hops = padded.reshape(len(padded), -1, _HOP).swapaxes(0, 1)
    longer = jnp.concatenate([hops[hop : hop + count] for hop in range(spanned)], -1)[..., : len(_HANN)]
    return jnp.fft.rfft(longer * (_HANN * _HOP / (BINS * np.sum(_HANN**2)) ** 0.5))[..., :BINS]


def _syllables(values: Array) -> Array:
    """Half-overlapping stretches of 300 ms, on a new first axis."""
    halves = values.reshape(-1, _SYLLABLE_FRAMES // 2, *values.shape[1:])
    return jnp.concatenate([halves[:-1], halves[1:]], 1)


def _audible(density: Array, factor: float = 1) -> Array:
    return jnp.where(density > factor * _THRESHOLD, density, 0)


def _loudness(density: Array) -> Array:
    """Zwicker's law."""
    excess = jnp.maximum((0.5 + 0.5 * density / _THRESHOLD) ** 0.23 - 1, 0)
    return jnp.multiply(0.1866 * (2 * _THRESHOLD) ** 0.23, excess)


def disturbance(clean: Array, estimate: Array) -> Array:
    """For each stream, about what PESQ would take off its raw score of 4.5."""
    reference, heard = (power @ (_TO_BARK * _LISTENING_POWER) for power in (clean, estimate))
    # Listeners forgive a steady colouring and slow changes of gain, within limits.
    is_speech = _audible(reference, 100).sum(-1, keepdims=True) > 1e7
    colour = ((_audible(heard, 100) * is_speech).mean(0) + 1e3) / ((_audible(reference, 100) * is_speech).mean(0) + 1e3)
    reference = reference * jax.lax.stop_gradient(jnp.clip(colour, 0.5, 2))
    level = _audible(reference).sum(-1, keepdims=True)
    gain = (level + 5e3) / (_audible(heard).sum(-1, keepdims=True) + 5e3)
    gain = 0.8 * gain + 0.2 * jnp.concatenate([gain[:1], gain[:-1]])
    heard = heard * jnp.clip(gain, 3e-4, 5)

    wanted, got = _loudness(reference), _loudness(heard)
    error = jnp.maximum(jnp.abs(got - wanted) - 0.25 * jnp.minimum(got, wanted), 0) * _WIDTHS
    added = jnp.minimum(((heard + 50) / (reference + 50)) ** 1.2, 12)
    added = added * jnp.clip(added - 2.5, 0, 1)
    weight = ((level[..., 0] + 1e5) / 1e7) ** -0.04

    def over_time(frames: Array) -> Array:
        limited = jnp.minimum(frames * weight, 45 + 0.1 * (frames * weight - 45))
        return jnp.sqrt(jnp.mean((jnp.mean(_syllables(limited) ** 6, 1) + 1e-6) ** (1 / 3), 0))

    symmetric = jnp.sqrt(jnp.sum(error**2, -1) * _WIDTHS.sum() + 1e-6)
    return 0.1 * over_time(symmetric) + 0.0309 * over_time(jnp.sum(error * added, -1))


def unintelligibility(clean: Array, estimate: Array, is_active: Array) -> Array:
    """One less the correlation of third-octave envelopes over the active frames, for the whole batch."""
    weights = _syllables(is_active)[..., None]
    counts = weights.sum(1, keepdims=True) + 1e-3

    def envelopes(power: Array) -> Array:
        return _syllables(jnp.sqrt(2 * power @ _TO_THIRDS + 1e-9)) * weights

    def norm(values: Array) -> Array:
        return jnp.sqrt(jnp.sum(values**2, 1, keepdims=True) + 1e-9)

    wanted, got = envelopes(clean), envelopes(estimate)
    got = jnp.minimum(got * norm(wanted) / norm(got), 6.6 * wanted)
    wanted, got = ((values - values.sum(1, keepdims=True) / counts) * weights for values in (wanted, got))
    correlation = jnp.sum(wanted * got, 1, keepdims=True) / (norm(wanted) * norm(got))
    # Bands that the channel has removed have nothing to correlate.
    counts = counts * (norm(wanted) > 1e-3)
    return jnp.sum((1 - correlation) * counts) / (jnp.sum(counts) + 1e-3)
