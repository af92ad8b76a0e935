"""What the gain network is held to."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from . import perceptual
from .denoiser_data import Labels
from .gain_network import Said

COMPRESSION = 0.3
ABOVE_RUMBLE = slice(3, None)


def _power(spectra: Array) -> Array:
    return spectra.real**2 + spectra.imag**2 + 1e-12


def _sound(estimate: Array, clean: Array, labels: Labels) -> Array:
    """How far the `estimate` sounds from the `clean` spectra, once its frames have been joined."""
    estimate, clean = perceptual.reanalysed(estimate), perceptual.reanalysed(clean)
    got_power, wanted_power = _power(estimate), _power(clean)
    got, wanted = (jnp.exp(jnp.log(power) * (COMPRESSION / 2)) for power in (got_power, wanted_power))
    agreement = (estimate * clean.conj()).real * jax.lax.rsqrt(got_power) * jax.lax.rsqrt(wanted_power)
    # Lost speech costs recognisers more than noise that is left.
    lost = labels.care[..., None] * jnp.maximum(wanted - got, 0) ** 2
    spectral = jnp.mean((got - wanted) ** 2 + lost + 0.6 * got * wanted * (1 - agreement))
    error = _power(estimate - clean).sum(-1).mean(0)
    error_db = 10 * jnp.log10(error / (wanted_power.sum(-1).mean(0) + 0.3) + 1e-3)
    return (
        115 * spectral
        + 0.08 * error_db.mean()
        + 3 * perceptual.disturbance(wanted_power, got_power).mean()
        + 54 * perceptual.unintelligibility(wanted_power, got_power, labels.is_active)
    )


def _leak(kept: Array, noisy: Array, labels: Labels) -> Array:
    """Between turns, what counts is how much of the noise is left, however brief or narrow it is."""
    left, heard = (jnp.sum(labels.is_idle * power.sum(-1), 0) + 1e-6 for power in (kept, noisy))
    return jnp.mean(jnp.sqrt(left / (heard + 1e-2)) * jnp.sqrt(labels.is_idle.mean(0)))


def _misjudged(kept: Array, noisy: Array, clean: Array, labels: Labels) -> Array:
    """The cost of turning down a frame that is plainly wanted, however faint, and of passing one between turns.

    The other terms have no slope once a gain is at its limit, so they cannot undo a verdict that is sure and wrong.
    """
    due, heard, kept = (jnp.sum(power[..., ABOVE_RUMBLE], -1) + 1e-9 for power in (clean, noisy, kept))
    cut = labels.is_active * (due > 0.6 * heard) * jax.nn.relu(jnp.log(jnp.minimum(due, heard) / kept) - 0.7)
    # The frames that stand out of a silence count the most.
    idle = labels.is_idle * heard
    passed = -jnp.log(1.001 - kept / heard) * idle / (idle.mean(0) + 1e-2) * labels.is_idle.mean(0)
    return jnp.mean(0.35 * labels.care * cut + passed)


def _meters(said: Said, labels: Labels) -> Array:
    stakes = 1 + 2 * labels.is_idle + 3 * labels.is_onset
    # Itakura and Saito's distance, which is least for the mean power, with no steep side far out.
    miss = labels.log_noise_share - jax.nn.log_sigmoid(said.noise)
    distance = jnp.exp(jnp.minimum(miss, 2)) * (1 + jnp.maximum(miss - 2, 0)) - miss - 1
    return jnp.mean(stakes * optax.sigmoid_binary_cross_entropy(said.voice, labels.is_voice) + 0.35 * distance)


def loss(said: Said, floor: Array, noisy: Array, clean: Array, labels: Labels) -> Array:
    """For spectra at listening level, shaped (time, stream, bin), and the lowest gain of each stream."""
    estimate, heard = (floor[:, None] + (1 - floor[:, None]) * said.gains) * noisy, _power(noisy)
    kept = said.gains**2 * heard
    return (
        _sound(estimate, clean, labels)
        + 14 * _leak(kept, heard, labels)
        + _misjudged(kept, heard, _power(clean), labels)
        + _meters(said, labels)
    )
