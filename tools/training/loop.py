"""The training loop and command line that all networks share."""

import argparse
import ctypes
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import jax
import numpy as np
import optax
from jax import Array

from tools.signals.basics import Random

from . import layers
from .bridge import ROOT
from .layers import Network

Loss = Callable[[Network, Any], tuple[Array, Any]]

# By itself glibc hands each step's large arrays back to the kernel, and a third of the time goes on page faults.
# These are M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX, which must be set before JAX starts its threads.
for _option, _value in [(-1, -1), (-4, 0), (-8, 1)]:
    ctypes.CDLL(None).mallopt(_option, _value)

PEAK_RATE = 3.2e-3
# A run that goes on from trained weights takes smaller steps, to keep what they hold.
RESTART_RATE_SHARE = 0.6
WARM_UP_STEPS = 100
# The rate holds, then falls in a line to zero over this share of the steps.
COOLING_SHARE = 0.8
# What a network makes of rare sounds swings from step to step, so its mean over about this share of the steps is kept.
AVERAGED_SHARE = 0.08
VALIDATIONS = 12
WEIGHTS = "weights.safetensors"


class Task(Protocol):
    """One network, its data and its measure."""

    network: Network
    """The untrained layers."""
    features: int
    """The version of its features."""

    def loss(self, network: Network, batch: Any) -> tuple[Array, Any]:
        """The loss, and whatever `batch` needs to hear back."""

    def batch(self, progress: float, feedback: Any) -> Any:
        """The next batch, `progress` of the way through the run."""

    def validate(self, network: Network) -> dict[str, float]:
        """Figures on the validation split."""

    def probe(self, network: Network) -> Array:
        """Outputs for fixed inputs, which the Rust forward pass is held to."""


def parser(description: str | None, name: str, steps: int, module: str) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    result.add_argument("corpus", type=Path, help="as `tools.corpus.build` makes it")
    result.add_argument("--steps", type=int, default=steps)
    result.add_argument("--seed", type=int, default=1)
    result.add_argument("--start", type=Path, help="a weights file to go on from, which may be of a smaller network")
    result.add_argument(
        "--run", type=Path, default=ROOT / "out" / name, help="folder for the weights, and a checkpoint that is resumed"
    )
    result.add_argument(
        "--ship", action="store_const", const=ROOT / module, help=f"at the end, put the weights into {module}"
    )
    return result


def _checkpoint(options: argparse.Namespace) -> tuple[Network, Network, Any, int] | None:
    """The network, its mean, the optimiser's moments and the steps done."""
    path = options.run / "checkpoint.pickle"
    return pickle.loads(path.read_bytes()) if path.exists() else None


def new_random(options: argparse.Namespace) -> Random:
    """The source of a run's data. It differs with the steps done, so that a resumed run hears new data."""
    checkpoint = _checkpoint(options)
    return np.random.default_rng([options.seed, checkpoint[-1] if checkpoint else 0])


def _check_recipe(options: argparse.Namespace) -> None:
    """A run is resumed only with the options that it was started with."""
    path = options.run / "options.txt"
    recipe = ", ".join(
        f"{name}={value}" for name, value in vars(options).items() if name not in ("corpus", "run", "ship")
    )
    if _checkpoint(options) and path.exists() and path.read_text() != recipe:
        raise SystemExit(f"{options.run} holds a run with {path.read_text()}: delete it, or choose another --run")
    path.write_text(recipe)


def _replace(path: Path, content: bytes) -> None:
    """A run that is stopped leaves the old file or the new one."""
    path.with_suffix(".part").write_bytes(content)
    path.with_suffix(".part").replace(path)


def train(task: Task, options: argparse.Namespace) -> None:
    # Muon makes small networks converge in a fraction of the steps that Adam needs.
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.contrib.muon(1.0, beta=0.9, weight_decay=0.02, consistent_rms=0.2),
    )

    @jax.jit
    def update(network: Network, moments: Any, batch: Any, rate: float) -> tuple[Network, Any, Array, Any]:
        (loss, feedback), gradient = jax.value_and_grad(task.loss, has_aux=True)(network, batch)
        change, moments = optimizer.update(gradient, moments, network)
        return jax.tree.map(lambda old, step: old + rate * step, network, change), moments, loss, feedback

    averaged = jax.jit(optax.incremental_update)
    options.run.mkdir(parents=True, exist_ok=True)
    _check_recipe(options)
    first = layers.started_from(options.start, task.network) if options.start else task.network
    network, mean, moments, done = _checkpoint(options) or (first, first, optimizer.init(first), 0)
    peak_rate = PEAK_RATE * (RESTART_RATE_SHARE if options.start else 1)
    feedback, losses = None, []
    for step in range(done + 1, options.steps + 1):
        progress = step / options.steps
        rate = peak_rate * min(step / WARM_UP_STEPS, 1, (1 - progress) / COOLING_SHARE)
        network, moments, loss, feedback = update(network, moments, task.batch(progress, feedback), rate)
        mean = averaged(network, mean, 1 / max(AVERAGED_SHARE * step, 1))
        losses.append(float(loss))
        if not np.isfinite(losses[-1]):
            raise SystemExit(f"the loss is {losses[-1]} at step {step}")
        if (options.steps - step) % max(options.steps // VALIDATIONS, 1000) == 0:
            figures = task.validate(rounded := layers.quantized(mean))
            report = ", ".join(f"{name} {value:.4f}" for name, value in figures.items())
            print(f"step {step}, {time.process_time():.0f} s of CPU: loss {np.mean(losses):.4f}, {report}", flush=True)
            losses.clear()
            _replace(options.run / WEIGHTS, layers.serialized(mean, task.features, task.probe(rounded)))
            _replace(options.run / "checkpoint.pickle", pickle.dumps((network, mean, moments, step)))
    if options.ship:
        _replace(options.ship / WEIGHTS, (options.run / WEIGHTS).read_bytes())
