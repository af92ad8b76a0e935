"""The layers of `src/dsp/layers` in JAX, and the files that `src/dsp/weights.rs` reads."""

from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from jax import Array
from jax.experimental.buffer_callback import buffer_callback

from tools.signals.basics import Random

from . import bridge

Dense = dict[str, Array]
Network = dict[str, Dense]

# Rust's fixed-point activations saturate here.
ACTIVATION_LIMIT = 32.0
UNROLLED_STEPS = 5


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


def _in_rust(function: Callable[..., None], like: list[Array], *arguments: Array) -> list[Array]:
    """Has `function` fill arrays that are shaped `like` these."""

    def call(_: object, results: list[Array], *values: Array) -> None:
        function([np.asarray(result) for result in results], [np.asarray(value) for value in values])

    return list(buffer_callback(call, like)(*arguments))


def _cell(driven: Array, fed_back: Array, state: Array) -> Array:
    (reset, keep, candidate), own = jnp.split(driven, 3, -1), jnp.split(fed_back, 3, -1)
    candidate = jnp.tanh(candidate + sigmoid(reset + own[0]) * own[2])
    return candidate + sigmoid(keep + own[1]) * (state - candidate)


def _on_cpu() -> bool:
    """XLA's loops are slow there, so Rust runs through time."""
    return jax.default_backend() == "cpu"


def _scan_forward(layer: Dense, driven: Array, start: Array) -> tuple[Array, tuple[Dense, Array, Array, Array, Array]]:
    def step(state: Array, now: Array) -> tuple[Array, list[Array]]:
        fed_back = dense(layer, state)
        state = _cell(now, fed_back, state)
        return state, [state, fed_back]

    if _on_cpu():
        like = [driven[..., : start.shape[-1]], driven]
        states, fed_back = _in_rust(bridge.gru.forward, like, layer["weights"], layer["bias"], driven, start)
    else:
        states, fed_back = jax.lax.scan(step, start, driven, unroll=UNROLLED_STEPS)[1]
    return states, (layer, driven, fed_back, start, states)


def _scan_backward(saved: tuple[Dense, Array, Array, Array, Array], slopes: Array) -> tuple[Dense, Array, Array]:
    layer, driven, fed_back, start, states = saved
    before = jnp.concatenate([start[None], states[:-1]])
    rows, transposed = (driven, fed_back, before, slopes), layer["weights"].T

    def step(later: Array, now: tuple[Array, Array, Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        to_driven, to_fed_back, to_state = jax.vjp(_cell, *now[:3])[1](later + now[3])
        return to_state + to_fed_back @ transposed, (to_driven, to_fed_back)

    if _on_cpu():
        to_driven, to_fed_back, to_start = _in_rust(bridge.gru.backward, [driven, driven, start], transposed, *rows)
    else:
        to_start, (to_driven, to_fed_back) = jax.lax.scan(step, 0 * start, rows, reverse=True, unroll=UNROLLED_STEPS)
    flat = to_fed_back.reshape(-1, driven.shape[-1])
    return {"weights": before.reshape(len(flat), -1).T @ flat, "bias": flat.sum(0)}, to_driven, to_start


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


def loaded(path: Path) -> Network:
    """The layers of a weights file."""
    tensors = {name: jnp.asarray(values) for name, values in safetensors.numpy.load_file(path).items()}
    return {
        name: {"weights": tensors[f"{name}.weights"] * tensors[f"{name}.scale"], "bias": tensors[f"{name}.bias"]}
        for name in (key.removesuffix(".bias") for key in tensors if key.endswith(".bias"))
    }


def probe(*shape: int) -> Array:
    """Fixed inputs between -2 and 2, which the Rust tests work out in the same way."""
    return jnp.asarray((np.arange(np.prod(shape)) ** 2 % 1009 / 252 - 2).reshape(shape), jnp.float32)
