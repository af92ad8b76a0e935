"""The training loop and command line that all networks share."""

import argparse
import ctypes
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from . import layers
from .bridge import ROOT
from .layers import Network

Loss = Callable[[Network, Any], tuple[Array, Any]]

# By itself glibc hands each step's large arrays back to the kernel, and a third of the time goes on page faults.
# These are M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX, which must be set before JAX starts its threads.
for _option, _value in [(-1, -1), (-4, 0), (-8, 1)]:
    ctypes.CDLL(None).mallopt(_option, _value)

WARM_UP_STEPS = 100
# The rate holds, then falls in a line to zero over this share of the steps.
COOLING_SHARE = 0.8
# What a network makes of rare sounds swings from step to step, so its mean over about this share of the steps is kept.
AVERAGED_SHARE = 0.08
VALIDATIONS = 8
WEIGHTS, CHECKPOINT = "weights.safetensors", "checkpoint.pickle"
# A run may be resumed with other values of these options.
_INCIDENTAL = ("corpus", "runs", "ship", "workers", "memory")
_STARTED = time.monotonic()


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


def parser(description: str | None, steps: int, batch: int) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    result.add_argument("corpus", type=Path, help="as `tools.corpus.build` makes it")
    result.add_argument("--steps", type=int, default=steps)
    result.add_argument("--minutes", type=float, default=np.inf, help="to end by then, with fewer steps if need be")
    result.add_argument("--batch", type=int, default=batch, help="streams in each step")
    result.add_argument("--rate", type=float, default=3.2e-3, help="of learning; less keeps more of --start")
    result.add_argument("--workers", type=int, default=1, help="processes that make the data")
    result.add_argument("--memory", type=float, default=2, help="gigabytes of the newest data to draw from")
    result.add_argument("--hearings", type=float, default=2, help="the most that data is reused before more is awaited")
    result.add_argument("--seed", type=int, default=1)
    result.add_argument("--start", type=Path, help="a weights file to go on from")
    result.add_argument(
        "--runs", type=Path, default=ROOT / "out", help="holds a folder for each network, which is resumed"
    )
    result.add_argument("--ship", action="store_true", help="at the end, put the weights into src/")
    return result


class _Checkpoint(NamedTuple):
    network: Network
    mean: Network
    moments: Any
    """The optimiser's."""
    steps: int = 0
    minutes: float = 0


class Run:
    """The training of one network, in a folder of this `name`, for the weights of `module`."""

    def __init__(self, options: argparse.Namespace, name: str, module: Path) -> None:
        self.options, self.name, self.module, self.folder = options, name, module, options.runs / name
        self.folder.mkdir(parents=True, exist_ok=True)
        checkpoint, noted = self.folder / CHECKPOINT, self.folder / "options.txt"
        self.saved: _Checkpoint | None = pickle.loads(checkpoint.read_bytes()) if checkpoint.exists() else None
        recipe = ", ".join(f"{name}={value}" for name, value in vars(options).items() if name not in _INCIDENTAL)
        if self.saved and noted.read_text() != recipe:
            raise SystemExit(f"{self.folder} holds a run with {noted.read_text()}: delete it, or choose other --runs")
        noted.write_text(recipe)
        # A resumed run must hear new data.
        self.random = np.random.default_rng([options.seed, self.saved.steps if self.saved else 0])


def _replace(path: Path, content: bytes) -> None:
    """A run that is stopped leaves the old file or the new one."""
    path.with_suffix(".part").write_bytes(content)
    path.with_suffix(".part").replace(path)


def train(run: Run, task: Task) -> None:
    # Muon makes small networks converge in a fraction of the steps that Adam needs.
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.zero_nans(),
        optax.contrib.muon(1.0, beta=0.9, weight_decay=0.02, consistent_rms=0.2),
    )

    @jax.jit
    def update(network: Network, mean: Network, moments: Any, batch: Any, rate: float, step: int) -> tuple[Any, ...]:
        (loss, feedback), gradient = jax.value_and_grad(task.loss, has_aux=True)(network, batch)
        change, moments = optimizer.update(gradient, moments, network)
        network = jax.tree.map(lambda old, move: old + rate * move, network, change)
        share = 1 / jnp.maximum(AVERAGED_SHARE * step, 1)
        return network, optax.incremental_update(network, mean, share), moments, loss, feedback

    options = run.options
    first = layers.loaded(options.start) if options.start else task.network
    saved = run.saved or _Checkpoint(first, first, optimizer.init(first))
    (network, mean, moments, step, minutes), started = saved, _STARTED - 60 * saved.minutes

    def progress(steps: int, minutes: float) -> float:
        return float(min(max(steps / options.steps, minutes / options.minutes), 1))

    feedback, losses = None, []
    while progress(step, minutes) < 1:
        step, minutes = step + 1, (time.monotonic() - started) / 60
        done = progress(step, minutes)
        rate = options.rate * min(step / WARM_UP_STEPS, 1, (1 - done) / COOLING_SHARE)
        network, mean, moments, loss, feedback = update(network, mean, moments, task.batch(done, feedback), rate, step)
        losses.append(loss)
        is_due = step - saved.steps >= 1000 and done - progress(saved.steps, saved.minutes) >= 1 / VALIDATIONS
        if is_due or done == 1:
            values = np.array(jax.device_get(losses))
            if np.mean(np.isfinite(values)) < 0.99:
                raise SystemExit(f"the loss is no longer finite by step {step}")
            figures = {"loss": np.nanmean(values), **task.validate(rounded := layers.quantized(mean))}
            report = ", ".join(f"{name} {value:.4f}" for name, value in figures.items())
            print(f"{run.name}, step {step}, {minutes:.1f} minutes: {report}", flush=True)
            saved, losses = _Checkpoint(network, mean, moments, step, minutes), []
            with jax.default_matmul_precision("highest"):
                _replace(run.folder / WEIGHTS, layers.serialized(mean, task.features, jax.jit(task.probe)(rounded)))
            _replace(run.folder / CHECKPOINT, pickle.dumps(saved))
    if options.ship:
        _replace(run.module / WEIGHTS, (run.folder / WEIGHTS).read_bytes())
