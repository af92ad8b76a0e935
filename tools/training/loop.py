"""The training loop and command line that both networks share."""

import argparse
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import jax
import numpy as np
import optax
from jax import Array

from . import layers
from .bridge import ROOT
from .layers import Network

Loss = Callable[[Network, Any], tuple[Array, Any]]

PEAK_RATE = 4e-3
WARM_UP_STEPS = 100
# The rate holds, then falls in a line to zero over this share of the steps.
COOLING_SHARE = 0.6
VALIDATIONS = 12


class Task(Protocol):
    """One network, its data and its measure."""

    network: Network
    """The untrained layers, in the order that Rust reads them."""

    def loss(self, network: Network, batch: Any) -> tuple[Array, Any]:
        """The loss, and whatever `batch` needs to hear back."""

    def batch(self, progress: float, feedback: Any) -> Any:
        """The next batch, `progress` of the way through the run."""

    def validate(self, network: Network) -> dict[str, float]:
        """Figures on the validation split. The checkpoint with the highest `score` is kept."""

    def probe(self, network: Network) -> Array:
        """Outputs for fixed inputs, which the Rust forward pass is held to."""


def parser(description: str | None, name: str, steps: int, module: str) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    result.add_argument("corpus", type=Path, help="folder with speech/SET/*.opus and noise/SET/*.opus")
    result.add_argument("--steps", type=int, default=steps)
    result.add_argument("--seed", type=int, default=1)
    result.add_argument("--checkpoint", type=Path, default=ROOT / f"out/{name}.pickle", help="resumed if it exists")
    result.add_argument("--export", type=Path, default=ROOT / module, help="folder for weights.bin and probe.txt")
    return result


def export(task: Task, network: Network, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "weights.bin").write_bytes(layers.serialized(network, list(task.network)))
    np.savetxt(folder / "probe.txt", np.ravel(task.probe(layers.quantized(network))), "%.4f")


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

    network, moments, done, best = task.network, optimizer.init(task.network), 0, -np.inf
    if options.checkpoint.exists():
        network, moments, done, best = pickle.loads(options.checkpoint.read_bytes())
    options.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    feedback, losses = None, []
    for step in range(done + 1, options.steps + 1):
        progress = step / options.steps
        rate = PEAK_RATE * min(step / WARM_UP_STEPS, 1, (1 - progress) / COOLING_SHARE)
        network, moments, loss, feedback = update(network, moments, task.batch(progress, feedback), rate)
        losses.append(float(loss))
        if not np.isfinite(losses[-1]):
            raise SystemExit(f"the loss is {losses[-1]} at step {step}")
        if (options.steps - step) % max(options.steps // VALIDATIONS, 1000) == 0:
            figures = task.validate(layers.quantized(network))
            report = ", ".join(f"{name} {value:.4f}" for name, value in figures.items())
            print(f"step {step}, {time.process_time():.0f} s of CPU: loss {np.mean(losses):.4f}, {report}", flush=True)
            losses.clear()
            if figures["score"] > best:
                best = figures["score"]
                export(task, network, options.export)
            options.checkpoint.write_bytes(pickle.dumps((network, moments, step, best)))
