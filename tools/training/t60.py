"""Train the decay network of `t60analyzer method=learned`."""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from tools.signals.basics import Signal

from . import bridge, layers, loop, t60_data
from .layers import Network, dense, gru, relu
from .sources import Sources

_RUST = bridge.t60
OCTAVES, OCTAVE_INPUTS, LANES = _RUST.OCTAVES, _RUST.OCTAVE_INPUTS, _RUST.LANES
CONTEXT, EMBEDDING, CELLS, CLUES = _RUST.CONTEXT, _RUST.EMBEDDING, _RUST.CELLS, _RUST.CLUES
SUMMARY, HIDDEN, OUTPUTS = _RUST.SUMMARY, _RUST.HIDDEN, _RUST.OUTPUTS
# The estimate is judged after every so many frames (1.2 s).
JUDGED_FRAMES = 60
# Short clips teach faster, and long ones teach how evidence adds up, so the odds shift during the run.
CLIPS_AND_FRAMES = [(16, 240), (10, 480), (6, 960)]
FIRST_ODDS, LAST_ODDS = np.array([0.85, 0.12, 0.03]), np.array([0.25, 0.5, 0.25])
DRY_SHARE = 0.6


def listen(network: Network, features: Array) -> tuple[Array, Array, Array]:
    """For features shaped (time, clip, input): each octave's clues and weights, and the logit of speech."""
    frames, clips = features.shape[:2]
    context = dense(network["spread"], relu(dense(network["context"], features)))
    own = dense(network["octave"], features.reshape(frames, -1, OCTAVE_INPUTS))
    states = gru(network, "decay", relu(own + context.reshape(own.shape)), jnp.zeros((clips * OCTAVES, CELLS)))
    speech = dense(network["speech"], relu(dense(network["detector"], states.reshape(frames, clips, -1))))[..., 0]
    clues, weights = jnp.split(dense(network["clues"], states).reshape(frames, clips, OCTAVES, -1), 2, -1)
    return clues, layers.sigmoid(weights - 2), speech


def conclude(network: Network, sums: Array, weights: Array, frames: Array) -> tuple[Array, Array]:
    """The log of T60, fullband and then for each octave, and the log of its standard deviation."""
    log_frames = jnp.log(frames + 10.0)[..., None]
    pooled = jnp.concatenate([sums / (weights + 1), 0.7 * (jnp.log1p(weights) - log_frames[..., None]) + 1.5], -1)
    summaries = relu(dense(network["summary"], pooled)).reshape(*pooled.shape[:-2], -1)
    summaries = jnp.concatenate([summaries, jnp.repeat(0.25 * (log_frames - 5), LANES, -1)], -1)
    values = dense(network["output"], relu(dense(network["hidden"], summaries)))
    return values[..., : 1 + OCTAVES] - 0.6, values[..., 1 + OCTAVES : 2 + 2 * OCTAVES] - 1


def estimates(network: Network, features: Array, labels: Array) -> tuple[Array, Array, Array, Array]:
    """At each judged frame: both results of `conclude`, and the frames of speech. Then the logits."""
    clues, weights, speech = listen(network, features)
    is_speech = (speech > 0) & (labels >= 0)
    weights = weights * is_speech[..., None, None]

    def so_far(values: Array) -> Array:
        return jnp.cumsum(values.reshape(-1, JUDGED_FRAMES, *values.shape[1:]).sum(1), 0)

    heard = so_far(is_speech)
    return *conclude(network, so_far(clues * weights), so_far(weights), heard), heard, speech


class Estimator:
    def __init__(self, options: argparse.Namespace) -> None:
        random = loop.new_random(options)
        self.features = _RUST.VERSION
        self.network = {
            "context": layers.new_dense(random, OCTAVES * OCTAVE_INPUTS, CONTEXT),
            "spread": layers.new_dense(random, CONTEXT, OCTAVES * EMBEDDING, 0.5),
            "octave": layers.new_dense(random, OCTAVE_INPUTS, EMBEDDING, 1.4),
            **layers.new_gru(random, "decay", EMBEDDING, CELLS),
            "clues": layers.new_dense(random, CELLS, 2 * CLUES, 2),
            "detector": layers.new_dense(random, OCTAVES * CELLS, CONTEXT),
            "speech": layers.new_dense(random, CONTEXT, OUTPUTS),
            "summary": layers.new_dense(random, 2 * CLUES, SUMMARY, 1.4),
            "hidden": layers.new_dense(random, OCTAVES * SUMMARY + LANES, HIDDEN, 1.4),
            "output": layers.new_dense(random, HIDDEN, OUTPUTS, 0.2),
        }
        self._sources = Sources(options.corpus, random, False, DRY_SHARE)
        held_out = Sources(options.corpus, np.random.default_rng(0), True, DRY_SHARE)
        self._validation = [t60_data.batch(held_out, 20, 600) for _ in range(25)]

    def batch(self, progress: float, feedback: None) -> tuple[Signal, Signal, Signal]:
        clips, frames = self._sources.random.choice(
            CLIPS_AND_FRAMES, p=FIRST_ODDS + progress * (LAST_ODDS - FIRST_ODDS)
        )
        return t60_data.batch(self._sources, clips, frames)

    def loss(self, network: Network, batch: tuple[Array, Array, Array]) -> tuple[Array, None]:
        features, labels, t60 = batch
        mean, log_spread, heard, speech = estimates(network, features, labels)
        misses = (mean - jnp.log(t60 + 1e-9)) * jnp.exp(-log_spread)
        # A Gaussian's likelihood, with tails that forgive a talker's own room.
        surprise = optax.huber_loss(misses, delta=2.0) + log_spread
        # Weighting by the spread keeps hard clips from being given up, and long rooms cost more seconds.
        weights = jax.lax.stop_gradient(jnp.exp(0.7 * (log_spread + 1.5))) * jnp.minimum(t60, 1.5) ** 0.5
        weights *= (
            jnp.array([3.0] + [1.0] * OCTAVES) * (heard[..., None] > 30) * jnp.sqrt(heard / len(features))[..., None]
        )
        detection = optax.sigmoid_binary_cross_entropy(speech, labels > 0) * (labels >= 0)
        # A false alarm in a clip without speech is what makes up a room.
        return jnp.mean(surprise * weights) + 0.7 * jnp.mean(detection * jnp.where(t60[:, 0] > 0, 1, 2)), None

    def validate(self, network: Network) -> dict[str, float]:
        run = jax.jit(lambda features, labels: [part[-1] for part in estimates(network, features, labels)[:3]])
        results = [(*run(features, labels), t60) for features, labels, t60 in self._validation]
        mean, log_spread, heard, t60 = (np.concatenate(part) for part in zip(*results, strict=True))
        is_room = (t60[:, 0] > 0.1) & (t60[:, 0] < 3)
        has_top = is_room & (t60[:, 6] > 0)
        errors = (mean - np.log(t60 + 1e-9))[is_room]
        return {
            "MSE": float(np.mean((np.exp(mean[is_room, 0]) - t60[is_room, 0]) ** 2)),
            "median error": float(np.median(abs(errors[:, 0]))),
            "octave error": float(np.median(abs(errors[:, 2:6]))),
            "tilt": float(
                np.corrcoef((mean[:, 2] - mean[:, 6])[has_top], np.log(t60[has_top, 2] / t60[has_top, 6]))[0, 1]
            ),
            "coverage": float(np.mean(abs(errors[:, 0]) < 1.645 * np.exp(log_spread[is_room, 0]))),
            "missed": float(np.mean(heard[is_room] < 100)),
            "false": float(np.mean(heard[t60[:, 0] == 0] >= 100)),
            "score": -float(np.sqrt(np.mean(errors[:, 0] ** 2))),
        }

    def probe(self, network: Network) -> Array:
        clues, weights, speech = listen(network, layers.probe(20, 1, OCTAVES * OCTAVE_INPUTS))
        mean, log_spread = conclude(network, (clues * weights).sum(0)[0], weights.sum(0)[0], jnp.array(20))
        return jnp.concatenate([mean, log_spread, jax.nn.sigmoid(speech[-1])])


if __name__ == "__main__":
    options = loop.parser(__doc__, "t60", 39_000, "src/t60/learned").parse_args()
    loop.train(Estimator(options), options)
