"""The layers of `src/dsp/layers.rs` in JAX, and the files that `src/dsp/weights.rs` reads."""

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from jax import Array

from tools.signals.basics import Random

Dense = dict[str, Array]
Network = dict[str, Dense]

# Rust's fixed-point activations saturate here.
ACTIVATION_LIMIT = 32.0


def new_dense(random: Random, inputs: int, outputs: int, gain: float = 1.0) -> Dense:
    weights = random.normal(0, gain / inputs**0.5, (inputs, outputs))
    return {"weights": jnp.asarray(weights, jnp.float32), "bias": jnp.zeros(outputs)}


def new_gru(random: Random, name: str, inputs: int, cells: int) -> Network:
    """The two layers of a GRU, whose cells start with memories from short to long."""
    recurrent = new_dense(random, cells, 3 * cells, 0.7)
    recurrent["bias"] = recurrent["bias"].at[cells : 2 * cells].set(jnp.linspace(-1, 3, cells))
    return {f"{name}_input": new_dense(random, inputs, 3 * cells), f"{name}_recurrent": recurrent}


def dense(layer: Dense, inputs: Array) -> Array:
    flat = inputs.reshape(-1, inputs.shape[-1]) @ layer["weights"] + layer["bias"]
    return flat.reshape(*inputs.shape[:-1], -1)


def relu(values: Array) -> Array:
    return jnp.clip(values, 0, ACTIVATION_LIMIT)


def sigmoid(values: Array) -> Array:
    return 0.5 * jnp.tanh(0.5 * values) + 0.5


def _gates(driven: Array, fed_back: Array) -> tuple[Array, Array, Array]:
    (x_reset, x_keep, x_new), (h_reset, h_keep, h_new) = jnp.split(driven, 3, -1), jnp.split(fed_back, 3, -1)
    reset = sigmoid(x_reset + h_reset)
    return reset, sigmoid(x_keep + h_keep), jnp.tanh(x_new + reset * h_new)


def _scan_forward(layer: Dense, driven: Array, start: Array) -> tuple[Array, tuple[Dense, Array, Array, Array, Array]]:
    def step(state: Array, now: Array) -> tuple[Array, tuple[Array, Array]]:
        fed_back = dense(layer, state)
        _, keep, candidate = _gates(now, fed_back)
        state = candidate + keep * (state - candidate)
        return state, (state, fed_back)

    _, results = jax.lax.scan(step, start, driven)
    states, fed_back = results
    return states, (layer, driven, fed_back, start, states)


def _scan_backward(saved: tuple[Dense, Array, Array, Array, Array], slopes: Array) -> tuple[Dense, Array, Array]:
    """Written out, so that the weights' gradient is one large product and not one for each step."""
    layer, driven, fed_back, start, states = saved
    before = jnp.concatenate([start[None], states[:-1]])
    transposed, cells = layer["weights"].T, start.shape[-1]

    def step(carried: Array, now: tuple[Array, Array, Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        slope, x, h, state = now
        slope = slope + carried
        reset, keep, candidate = _gates(x, h)
        new = slope * (1 - keep) * (1 - candidate**2)
        to_reset = new * h[:, 2 * cells :] * reset * (1 - reset)
        gates = jnp.concatenate([to_reset, slope * (state - candidate) * keep * (1 - keep), new * reset], -1)
        return slope * keep + gates @ transposed, (gates, new)

    carried, results = jax.lax.scan(step, jnp.zeros_like(start), (slopes, driven, fed_back, before), reverse=True)
    gates, new = results
    flat = gates.reshape(-1, 3 * cells)
    gradient = {"weights": before.reshape(-1, cells).T @ flat, "bias": flat.sum(0)}
    return gradient, jnp.concatenate([gates[..., : 2 * cells], new], -1), carried


@jax.custom_vjp
def _scan(layer: Dense, driven: Array, start: Array) -> Array:
    return _scan_forward(layer, driven, start)[0]


_scan.defvjp(_scan_forward, _scan_backward)


def gru(network: Network, name: str, inputs: Array, start: Array) -> Array:
    """The state after each step, for inputs shaped (time, stream, feature)."""
    return _scan(network[f"{name}_recurrent"], dense(network[f"{name}_input"], inputs), start)


def _steps(layer: Dense) -> tuple[Array, Array]:
    scale = jnp.abs(layer["weights"]).max(0) / 127 + 1e-12
    return jnp.round(layer["weights"] / scale), scale


def quantized(network: Network) -> Network:
    """The network as Rust runs it, with 8-bit weights."""
    return {name: {"weights": jnp.multiply(*_steps(layer)), "bias": layer["bias"]} for name, layer in network.items()}


def serialized(network: Network, features: int, probed: Array) -> bytes:
    """A weights file, with the version of its `features` and the outputs that Rust is held to."""
    tensors = {"probe": np.ravel(probed).astype(np.float32)}
    for name, layer in network.items():
        steps, scale = _steps(layer)
        tensors[f"{name}.weights"] = np.asarray(steps, np.int8)
        tensors[f"{name}.scale"], tensors[f"{name}.bias"] = np.asarray(scale), np.asarray(layer["bias"])
    return safetensors.numpy.save(tensors, {"features": str(features)})


def probe(*shape: int) -> Array:
    """Fixed inputs between -2 and 2, which the Rust tests work out in the same way."""
    return jnp.asarray((np.arange(np.prod(shape)) ** 2 % 1009 / 252 - 2).reshape(shape), jnp.float32)
