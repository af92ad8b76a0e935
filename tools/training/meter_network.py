"""The noise meter's network in JAX: the twin of `src/denoise/hybrid/meter/network.rs`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tools.signals.basics import Random

from . import layers
from .bridge import meter as rust
from .layers import Network, dense, gru, new_dense, new_gru, relu

_MEANS = len(rust.KEPT)


def untrained(random: Random) -> Network:
    cells = rust.CELLS
    return {
        "embedding": new_dense(random, rust.INPUTS, cells),
        **new_gru(random, "first", cells, cells),
        "trust": new_dense(random, cells, _MEANS * rust.GROUPS, 0.3),
        "comparison": new_dense(random, 2 * _MEANS * rust.GROUPS, cells),
        **new_gru(random, "second", cells, cells),
        "output": new_dense(random, 2 * cells, rust.OUTPUTS, 0.2),
    }


def _running_sums(values: Array) -> Array:
    """Along the first axis, each forgetting as its mean does."""
    kept = np.repeat(rust.KEPT, rust.GROUPS).astype(np.float32)
    return jax.lax.scan(lambda total, now: (total * kept + now,) * 2, 0 * values[0], values)[1]


def shares(network: Network, inputs: Array, powers: Array) -> Array:
    """The share of noise in each group's power. All are shaped (time, clip, value)."""
    start, powers = jnp.zeros((inputs.shape[1], rust.CELLS)), jnp.tile(powers, _MEANS)
    first = gru(network, "first", relu(dense(network["embedding"], inputs)), start)
    trusts = jax.nn.sigmoid(rust.LOG_SCALE * dense(network["trust"], first)) + rust.LEAST_TRUST
    log_sums, log_weights = jnp.split(jnp.log(_running_sums(jnp.concatenate([trusts * powers, trusts], 1))), 2, 1)
    rises = jnp.log(powers) - log_sums + log_weights
    compared = relu(dense(network["comparison"], 0.3 * jnp.concatenate([rises, log_weights], -1)))
    outputs = dense(network["output"], jnp.concatenate([first, gru(network, "second", compared + first, start)], -1))
    logs = rust.LOG_SCALE * outputs[..., : (1 + _MEANS) * rust.GROUPS]
    logs = jnp.clip(logs - jnp.pad(rises, ((0, 0), (0, 0), (rust.GROUPS, 0))), -rust.LOG_LIMIT, rust.LOG_LIMIT)
    odds = sum(jnp.split(jnp.exp(logs), 1 + _MEANS, -1))
    return jnp.asarray(odds / (odds + 1))


def probe(network: Network) -> Array:
    """Outputs for fixed inputs, which the Rust forward pass is held to."""
    found = shares(network, layers.probe(20, 1, rust.INPUTS), jnp.exp(layers.probe(20, 1, rust.GROUPS)))
    return jnp.log(found[-1, 0]) / float(rust.LOG_SCALE)
