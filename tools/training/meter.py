"""Train the network that gives `noise-level` for `lsfdenoise method=hybrid`, behind the shipped gain network."""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from tools.signals import basics, microphone, processing
from tools.signals.basics import RATE, Random, Signal

from . import bridge, loop, meter_network, scenes
from .bridge import ROOT
from .bridge import meter as rust
from .denoiser_data import DRY_SHARE
from .layers import Network
from .sources import Sources
from .supply import Maker, Supply

# Shorter clips never show the network what to do once the last pause is long past.
FRAMES = 3600
# Levels may be asked for in mid-stream, so this share of the clips starts after so many frames.
LATE_SHARE, LATE_FRAMES = 0.2, 200
# So many clips have one of these kinds at any SNR, and mostly in a room. The rest are the gain network's scenes.
PLAIN_SHARE = 0.65
PLAIN_KINDS = {"talk": 0.7, "overlap": 0.1, "music": 0.15, "singing": 0.05}
# The level is judged over stretches of so many frames, with these weights.
STRETCHES = {10: 0.1, 100: 0.4, 400: 0.5, 1200: 1}
# Noise that is further under the input, or wanted sound that is, counts as this share of it.
LEAST_NOISE, LEAST_WANTED = 3e-6, 0.01
VALIDATION_BATCHES, VALIDATION_CLIPS = 20, 8


class _Sources(Sources):
    def speech(self, length: int, pause_share: float) -> Signal:
        """A recording's own noise is often only 35 dB down. The meter would learn to overlook it, so it goes."""
        return bridge.cleaned(super().speech(length, pause_share), 40)


def _plain(sources: Sources, length: int) -> tuple[Signal, Signal]:
    """Wanted sound in noise, and the noise."""
    random = sources.random
    kind = scenes.KINDS[random.choice(list(PLAIN_KINDS), p=list(PLAIN_KINDS.values()))]
    lead = int(random.uniform(0, 2) * RATE) * (random.random() < 0.5)
    wet = np.pad(np.sum(kind.tracks(sources, length), 0), (lead, 0))[:length]
    wet = basics.convolved(wet, sources.response()) if random.random() < 0.8 else wet
    noise = basics.normalized(sources.noise(length))
    if random.random() < 0.3:
        noise = noise * basics.amplitude(random.uniform(-40, 0)) + basics.normalized(scenes.events(sources, length))
    noisy = wet + basics.at_snr(noise, wet, random.uniform(-5, 48))
    gains = processing.hushed(random, length) if random.random() < 0.12 else np.ones(length, np.float32)
    (noisy, wet), _ = microphone.degraded(random, np.stack([noisy, wet]) * gains, 0.1)
    return noisy, noisy - wet


def _scene(sources: Sources, length: int) -> tuple[Signal, Signal]:
    scene = scenes.scene(sources, length, scenes.random_kind(sources.random))
    return scene.noisy, scene.noisy - scene.wet


def _clip(sources: Sources, plain_share: float) -> Signal:
    """The bridge's rows, with the logs of the powers over the clip's mean."""
    random, rows = sources.random, np.zeros(0, np.float32)
    # Mutes give no rows.
    while len(rows) < FRAMES:
        make = _plain if random.random() < plain_share else _scene
        noisy, noise = make(sources, (FRAMES + 2 * LATE_FRAMES) * rust.HOP)
        settings = random.choice([20, 20, 20, 40, 60]), random.random() < 0.75
        rows = bridge.rows(rust, noisy, noise, settings=settings)[LATE_FRAMES * (random.random() < LATE_SHARE) :]
    inputs, powers = np.split(rows[:FRAMES], [rust.INPUTS], 1)
    return np.hstack([inputs, np.log(powers / powers.mean() + 1e-14)])


def _new_maker(corpus: Path, random: Random) -> Maker:
    sources = _Sources(corpus, random, False, DRY_SHARE)
    return lambda: _clip(sources, PLAIN_SHARE)[None]


def _powers(network: Network, rows: Array) -> Array:
    """Of the input, of the noise that is found, and of the true noise. Each is shaped (time, clip, group)."""
    heard, true = jnp.split(jnp.exp(rows[..., rust.INPUTS :]), 2, -1)
    return jnp.stack([heard, heard * meter_network.shares(network, rows[..., : rust.INPUTS], heard), true])


def _misses(powers: Array) -> tuple[Array, Array]:
    """The logs of the found over the true: for the noise, and for the rest."""
    heard, noises = powers[0], powers[1:]
    noises, rests = jnp.log(noises + LEAST_NOISE * heard), jnp.log(jax.nn.relu(heard - noises) + LEAST_WANTED * heard)
    return noises[0] - noises[1], rests[0] - rests[1]


def _summed(powers: Array, frames: int) -> Array:
    return powers.sum(-1).reshape(len(powers), -1, frames, powers.shape[2]).sum(2)


class Meter:
    def __init__(self, run: loop.Run) -> None:
        options = run.options
        self._supply = Supply(partial(_new_maker, options.corpus), (FRAMES, rust.WIDTH), run.random, options)
        self._size, self.features, self.network = options.batch, rust.VERSION, meter_network.untrained(run.random)
        held_out = _Sources(options.corpus, np.random.default_rng(0), True, DRY_SHARE)
        self._validation = [
            np.stack([_clip(held_out, 1) for _ in range(VALIDATION_CLIPS)], 1) for _ in range(VALIDATION_BATCHES)
        ]
        self._judge = jax.jit(lambda network, rows: _misses(_summed(_powers(network, rows), max(STRETCHES)))[0])

    def batch(self, progress: float, feedback: None) -> Array:
        return self._supply.take(self._supply.draw(self._size)[0])

    def loss(self, network: Network, batch: Array) -> tuple[Array, None]:
        def cost(powers: Array) -> Array:
            noise, rest = (jnp.mean(optax.huber_loss(miss, delta=0.4)) for miss in _misses(powers))
            return noise + 0.3 * rest

        powers = _powers(network, batch)
        # Each group's own level teaches much faster than their sum.
        groups = cost(powers.reshape(len(powers), -1, 20, *powers.shape[2:]).sum(2))
        return 0.3 * groups + sum(weight * cost(_summed(powers, frames)) for frames, weight in STRETCHES.items()), None

    def validate(self, network: Network) -> dict[str, float]:
        misses_db = np.concatenate([self._judge(network, rows) for rows in self._validation]) * (10 / np.log(10))
        return {
            "median miss": float(np.median(misses_db)),
            "mean error": float(np.mean(abs(misses_db))),
            "within 3 dB": float(np.mean(abs(misses_db) <= 3)),
            "hearings": self._supply.hearings,
        }

    def probe(self, network: Network) -> Array:
        return meter_network.probe(network)


def main() -> None:
    parser = loop.parser(__doc__, 8000, 8)
    # Clips take longer to make than to learn from, and so small a network does not learn them by heart.
    parser.set_defaults(rate=5e-3, hearings=4)
    run = loop.Run(parser.parse_args(), "meter", ROOT / "src/denoise/hybrid/meter")
    loop.train(run, Meter(run))


if __name__ == "__main__":
    main()
