"""The gain network in JAX: the twin of `src/denoise/hybrid/network.rs`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tools.signals.basics import Random

from .bridge import denoiser as rust
from .layers import Network, dense, gru, new_dense, new_gru, relu

STATES = 2 * rust.CELLS + rust.SCENE_CELLS
_CUE_BANDS = rust.BINS // rust.CUE_BINS


class Heard(NamedTuple):
    """All are shaped (time, stream, ...)."""

    inputs: Array
    cues: Array
    """Cue by bin."""


class Said(NamedTuple):
    gains: Array
    """From 0 to 1."""
    voice: Array
    noise: Array
    """Logits, of a voice and of the noise's share of the power."""
    states: Array
    """After the last frame."""


def untrained(random: Random) -> Network:
    cells = rust.CELLS
    return {
        "embedding": new_dense(random, rust.INPUTS, rust.EMBEDDING),
        **new_gru(random, "first", rust.EMBEDDING, cells),
        **new_gru(random, "scene", cells, rust.SCENE_CELLS),
        "context": new_dense(random, rust.SCENE_CELLS, cells, 0.5),
        **new_gru(random, "second", cells, cells),
        "output": new_dense(random, 2 * cells, rust.OUTPUTS, 0.2),
    }


def run(network: Network, heard: Heard, states: Array) -> Said:
    embedded = relu(dense(network["embedding"], heard.inputs))
    starts = jnp.split(states, [rust.CELLS, 2 * rust.CELLS], -1)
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
    return Said(jax.nn.sigmoid(logits), values[..., rust.VOICE], noise, ends)
