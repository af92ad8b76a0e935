"""The gain networks in JAX: the twins of `src/denoise/learned/trunk.rs`, `hybrid/` and `deep/`."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tools.signals.basics import Random

from .bridge import denoiser as rust
from .layers import Network, dense, gru, new_dense, new_gru, relu

_CUE_BANDS = rust.BINS // rust.CUE_BINS


class Heard(NamedTuple):
    """All are shaped (time, stream, ...)."""

    inputs: Array
    cues: Array
    """Cue by bin."""
    details: Array
    """Detail by low bin."""


class Said(NamedTuple):
    gains: Array
    """From 0 to 1."""
    trims: Array
    """Complex, for the lowest bins."""
    voice: Array
    noise: Array
    """Logits, of a voice and of the noise's share of the power."""
    states: Array
    """After the last frame."""

    @property
    def mask(self) -> Array:
        missing = self.gains.shape[-1] - self.trims.shape[-1]
        return self.gains * (1 + jnp.pad(self.trims, ((0, 0), (0, 0), (0, missing))))


def _new_trunk(random: Random, cells: int) -> Network:
    return {
        "embedding": new_dense(random, rust.INPUTS, cells),
        **new_gru(random, "first", cells, cells),
        **new_gru(random, "scene", cells, rust.SCENE_CELLS),
        "context": new_dense(random, rust.SCENE_CELLS, cells, 0.5),
        **new_gru(random, "second", cells, cells),
        "output": new_dense(random, 2 * cells, rust.OUTPUTS, 0.2),
    }


def _trunk(network: Network, heard: Heard, reported: Array | float, states: Array) -> tuple[Said, Array]:
    """What it says, with logits for gains, and the cells of its second GRU."""
    embedded = relu(dense(network["embedding"], heard.inputs) + reported)
    starts = jnp.split(states, [embedded.shape[-1], 2 * embedded.shape[-1]], -1)
    first = gru(network, "first", embedded, starts[0])
    slow = gru(network, "scene", first[:: rust.SCENE_FRAMES], starts[2])
    context = jnp.repeat(dense(network["context"], slow), rust.SCENE_FRAMES, 0)
    second = gru(network, "second", first + context, starts[1])
    both = jnp.concatenate([first, second], -1)
    values = dense(network["output"], both)

    logits = values[..., : rust.BANDS] @ np.eye(rust.BANDS, dtype=np.float32)[:, rust.BAND_OF_BIN]
    spread = np.repeat(np.eye(_CUE_BANDS, dtype=np.float32), rust.CUE_BINS, 1)
    for cue in range(rust.CUES):
        logits += (values[..., rust.BANDS + cue * _CUE_BANDS :][..., :_CUE_BANDS] @ spread) * heard.cues[:, :, cue]
    noise = rust.NOISE_SCALE * values[..., rust.NOISE] - heard.inputs[..., rust.RISE] / rust.RISE_SCALE
    ends = jnp.concatenate([both[-1], slow[-1]], -1)
    return Said(logits, logits[..., :0], values[..., rust.VOICE], noise, ends), second


def _hybrid(network: Network, heard: Heard, states: Array) -> Said:
    said = _trunk(network, heard, 0, states)[0]
    return said._replace(gains=jax.nn.sigmoid(said.gains))


def _new_deep(random: Random) -> Network:
    """The groups at first say little, so that a trunk that has been trained goes on as it was."""
    cells = rust.GROUP_CELLS
    return {
        "encoder": new_dense(random, (rust.CUES + rust.DETAILS) * rust.GROUP_BINS, cells),
        "neighbours": new_dense(random, 3 * cells, cells, 1.4),
        "reports": new_dense(random, rust.GROUPS * cells, rust.DEEP_CELLS, 0.05),
        **_new_trunk(random, rust.DEEP_CELLS),
        "replies": new_dense(random, rust.DEEP_CELLS, rust.GROUPS * cells, 0.5),
        **new_gru(random, "group", cells, cells),
        "decoder": new_dense(random, cells, cells, 1.4),
        "bins": new_dense(random, cells, rust.BIN_OUTPUTS * rust.GROUP_BINS, 0.05),
    }


def _deep(network: Network, heard: Heard, states: Array) -> Said:
    size = heard.inputs.shape[:2]
    rows = jnp.concatenate([heard.cues[..., : rust.LOW_BINS], heard.details], 2)
    groups = rows.reshape(*size, -1, rust.GROUPS, rust.GROUP_BINS).swapaxes(2, 3).reshape(*size, rust.GROUPS, -1)
    encoded = relu(dense(network["encoder"], groups))
    padded = jnp.pad(encoded, ((0, 0), (0, 0), (1, 1), (0, 0)))
    three = jnp.concatenate([padded[:, :, :-2], encoded, padded[:, :, 2:]], -1)
    mixed = relu(dense(network["neighbours"], three)).reshape(*size, -1)

    own, trunk_states = jnp.split(states, [rust.GROUPS * rust.GROUP_CELLS], -1)
    said, second = _trunk(network, heard, dense(network["reports"], mixed), trunk_states)
    told = (mixed + dense(network["replies"], second)).reshape(size[0], -1, rust.GROUP_CELLS)
    cells = gru(network, "group", told, own.reshape(-1, rust.GROUP_CELLS))
    decoded = relu(dense(network["decoder"], cells) + told)
    outputs = dense(network["bins"], decoded).reshape(*size, rust.GROUPS, -1, rust.GROUP_BINS)
    outputs = outputs.swapaxes(2, 3).reshape(*size, -1, rust.LOW_BINS)

    real, imaginary = outputs[:, :, 1], outputs[:, :, 2]
    for part in range(0, 2 * rust.RELATIVES, 2):
        a, b = outputs[:, :, 3 + part], outputs[:, :, 4 + part]
        c, d = heard.details[:, :, part], heard.details[:, :, part + 1]
        real, imaginary = real + a * c - b * d, imaginary + a * d + b * c
    return said._replace(
        gains=jax.nn.sigmoid(said.gains + jnp.pad(outputs[:, :, 0], ((0, 0), (0, 0), (0, rust.BINS - rust.LOW_BINS)))),
        trims=jax.lax.complex(jnp.tanh(rust.TRIM_SCALE * real), jnp.tanh(rust.TRIM_SCALE * imaginary)),
        states=jnp.concatenate([cells[-1].reshape(own.shape), said.states], -1),
    )


class Design(NamedTuple):
    untrained: Callable[[Random], Network]
    run: Callable[[Network, Heard, Array], Said]
    states: int
    features: int
    """Their version."""


DESIGNS = {
    "hybrid": Design(
        lambda random: _new_trunk(random, rust.HYBRID_CELLS),
        _hybrid,
        2 * rust.HYBRID_CELLS + rust.SCENE_CELLS,
        rust.VERSION,
    ),
    "deep": Design(
        _new_deep, _deep, rust.GROUPS * rust.GROUP_CELLS + 2 * rust.DEEP_CELLS + rust.SCENE_CELLS, rust.DEEP_VERSION
    ),
}
