"""The layers of `src/dsp/layers.rs` in JAX, and the files that `src/dsp/weights.rs` reads."""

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


def _scan_forward(layer: Dense, driven: Array, start: Array) -> tuple[Array, tuple[Dense, Array, Array, Array, Array]]:
    like = [driven[..., : start.shape[-1]], driven]
    states, fed_back = _in_rust(bridge.gru.forward, like, layer["weights"], layer["bias"], driven, start)
    return states, (layer, driven, fed_back, start, states)


def _scan_backward(saved: tuple[Dense, Array, Array, Array, Array], slopes: Array) -> tuple[Dense, Array, Array]:
    layer, driven, fed_back, start, states = saved
    before = jnp.concatenate([start[None], states[:-1]])
    to_driven, to_fed_back, to_start = _in_rust(
        bridge.gru.backward, [driven, driven, start], layer["weights"].T, driven, fed_back, before, slopes
    )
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


def started_from(path: Path, network: Network) -> Network:
    """With the layers of a weights file. Where they are smaller, their outputs at first ignore the new inputs."""
    tensors, grown = safetensors.numpy.load_file(path), dict(network)
    for name in (name for name in network if f"{name}.weights" in tensors):
        old = tensors[f"{name}.weights"] * tensors[f"{name}.scale"]
        weights = network[name]["weights"]
        grown[name] = {
            "weights": weights.at[:, : old.shape[1]].set(np.pad(old, ((0, len(weights) - len(old)), (0, 0)))),
            "bias": network[name]["bias"].at[: old.shape[1]].set(tensors[f"{name}.bias"]),
        }
    return grown


def probe(*shape: int) -> Array:
    """Fixed inputs between -2 and 2, which the Rust tests work out in the same way."""
    return jnp.asarray((np.arange(np.prod(shape)) ** 2 % 1009 / 252 - 2).reshape(shape), jnp.float32)
