"""The decay network in JAX: the twin of `src/t60/learned/network.rs`."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from tools.signals.basics import Random

from . import layers
from .bridge import t60 as rust
from .layers import Network, dense, new_dense, new_gru, relu

# The estimate is judged after every so many frames (1.2 s).
JUDGED_FRAMES = 60


class Conclusion(NamedTuple):
    """The figures are on the network's own scale, which `rust.CENTRES` and `rust.SCALES` give."""

    value: Array
    down: Array
    """How far the interval reaches under the value."""
    up: Array
    voice: Array
    """A logit."""


def untrained(random: Random) -> Network:
    octaves, context, embedding, cells, clues = rust.OCTAVES, rust.CONTEXT, rust.EMBEDDING, rust.CELLS, 2 * rust.CLUES
    return {
        "context": new_dense(random, rust.INPUTS, context),
        "spread": new_dense(random, context, octaves * embedding, 0.5),
        "octave": new_dense(random, rust.INPUTS // octaves, embedding, 1.4),
        **new_gru(random, "decay", embedding, cells),
        "detector": new_dense(random, octaves * cells, context),
        **new_gru(random, "whole", 2 * context, cells),
        "speech": new_dense(random, context + cells, 2 * rust.LANES),
        "clues": new_dense(random, cells, clues, 2),
        "steer": new_dense(random, cells, clues, 0.02),
        "whole_clues": new_dense(random, cells, clues, 2),
        "summary": new_dense(random, clues, rust.SUMMARY, 1.4),
        "hidden": new_dense(random, octaves * rust.SUMMARY + rust.LANES + clues, rust.HIDDEN, 1.4),
        "deeper": new_dense(random, rust.HIDDEN, rust.HIDDEN, 1.4),
        "output": new_dense(random, 2 * rust.HIDDEN, rust.OUTPUTS, 0.2),
    }


def listen(network: Network, inputs: Array) -> tuple[list[Array], Array]:
    """For each stride of inputs shaped (time, clip, input): the octaves' and the whole's clues, and speech's logit."""
    frames, clips = inputs.shape[:2]
    context = relu(dense(network["context"], inputs))
    sets = [part.reshape(frames, -1, rust.OCTAVE_INPUTS) for part in jnp.split(inputs, rust.SETS, -1)]
    own = dense(network["octave"], jnp.concatenate(sets, -1))
    embedded = relu(own + dense(network["spread"], context).reshape(own.shape))
    octaves = layers.gru(network, "decay", embedded, jnp.zeros((clips * rust.OCTAVES, rust.CELLS)))
    octaves, context = octaves[:: rust.STRIDE_FRAMES], context[:: rust.STRIDE_FRAMES]
    detected = relu(dense(network["detector"], octaves.reshape(len(octaves), clips, -1)))
    whole = layers.gru(network, "whole", jnp.concatenate([detected, context], -1), jnp.zeros((clips, rust.CELLS)))
    speech = dense(network["speech"], jnp.concatenate([detected, whole], -1))[..., 0]
    clues = dense(network["clues"], octaves).reshape(len(octaves), clips, rust.OCTAVES, -1)
    whole = whole[:, :, None]
    return [clues + dense(network["steer"], whole), dense(network["whole_clues"], whole)], speech


def conclude(network: Network, clues: list[Array], counts: Array, step: int) -> tuple[Conclusion, Array]:
    """After every `step` frames: what the clues of the strides that count say, and how many frames those hold."""

    def so_far(values: Array) -> Array:
        steps = values.reshape(-1, step // rust.STRIDE_FRAMES, *values.shape[1:])
        return jnp.cumsum(steps.sum(1) * rust.STRIDE_FRAMES, 0)

    heard = so_far(counts)
    log_frames = jnp.log(heard + 10.0)[..., None]

    def pooled(clues: Array) -> Array:
        values, logits = jnp.split(clues, 2, -1)
        weights = layers.sigmoid(logits - 2) * counts[..., None, None]
        total = so_far(weights) + 1
        shares = 0.7 * (jnp.log(total) - log_frames[..., None]) + 1.5
        return jnp.concatenate([so_far(values * weights) / total, shares], -1)

    octaves, whole = map(pooled, clues)
    summaries = relu(dense(network["summary"], octaves)).reshape(*heard.shape, -1)
    amount = jnp.repeat(0.25 * (log_frames - 5), rust.LANES, -1)
    hidden = relu(dense(network["hidden"], jnp.concatenate([summaries, amount, whole[:, :, 0]], -1)))
    outputs = dense(network["output"], jnp.concatenate([hidden, relu(dense(network["deeper"], hidden))], -1))
    value, down, up, voice = (row[..., : rust.FIGURES] for row in jnp.split(outputs, 4, -1))
    return Conclusion(value, jnp.exp(down - 1), jnp.exp(up - 1), voice[..., 0]), heard


def with_reach(network: Network, down: Array, up: Array) -> Network:
    """With the reach of each figure's interval multiplied by these."""
    rows = jnp.pad(jnp.log(jnp.stack([down, up])), ((1, 1), (0, rust.LANES - rust.FIGURES)))
    return network | {"output": network["output"] | {"bias": network["output"]["bias"] + rows.ravel()}}


def probe(network: Network) -> Array:
    """Outputs for fixed inputs, which the Rust forward pass is held to."""
    clues, speech = listen(network, layers.probe(20, 1, rust.INPUTS))
    (value, down, up, voice), _ = conclude(network, clues, jnp.ones_like(speech), 20)
    figures = jnp.stack([value, jnp.log(down), jnp.log(up)], -1).ravel()
    return jnp.concatenate([layers.sigmoid(speech[-1]), layers.sigmoid(voice[0]), figures])
