"""Set the width of the decay network's intervals, on talkers, noises and rooms that it was not trained on."""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from tools.signals.acoustics import FIGURES
from tools.signals.basics import Signal

from . import layers, loop, t60, t60_data, t60_network
from .bridge import ROOT
from .bridge import t60 as rust

FRAMES, BATCH = 600, 20
# Another seed than that of the validation during training.
SEED = 90


def stretches(misses: Signal, down: Signal, up: Signal) -> tuple[Signal, Signal]:
    """For each figure: the factors on the intervals' reach that leave just `t60.TAIL` of the truth beyond each end.

    Held-out clips come from the trainer's own generators, and are easier than the world. So the two factors may shift
    an interval or widen it, but their mean is never under 1.
    """
    below, above = np.nanquantile([misses / down, -misses / up], 1 - t60.TAIL, 1)
    widening = np.maximum(2 / (below + above), 1)
    return below * widening, above * widening


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="as `tools.corpus.build` makes it")
    parser.add_argument("--weights", type=Path, default=ROOT / "out/t60" / loop.WEIGHTS)
    parser.add_argument("--clips", type=int, default=2000)
    parser.add_argument("--out", type=Path, default=ROOT / t60.MODULE / loop.WEIGHTS)
    options = parser.parse_args()
    random = np.random.default_rng(SEED)
    network = layers.loaded(options.weights)
    clips, judge = t60.clips(options.corpus, random, True), jax.jit(t60.conclusions)

    rows = []
    for _ in range(options.clips // BATCH):
        batch = t60_data.stacked([clips.talk(FRAMES) for _ in range(BATCH)])
        (value, down, up, voice), heard, _ = judge(network, batch)
        is_valid = np.asarray((heard[-1] >= t60.ENOUGH_FRAMES) & (voice[-1] > 0))
        rows.append(np.stack([value[-1] - batch.figures, down[-1], up[-1]])[:, is_valid])
    factors = stretches(*np.concatenate(rows, 1))
    for name, below, above in zip(FIGURES, *factors, strict=True):
        print(f"{name}: {below:.2f} times as far down, {above:.2f} times as far up")
    network = t60_network.with_reach(network, *map(jnp.asarray, factors))
    options.out.write_bytes(layers.serialized(network, rust.VERSION, t60_network.probe(network)))


if __name__ == "__main__":
    main()
