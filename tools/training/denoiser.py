"""Train the gain network of `lsfdenoise method=hybrid`."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tools.evaluation.scores import quality
from tools.signals import basics
from tools.signals.basics import RATE, Signal

from . import denoiser_loss, gain_network, layers, loop, perceptual
from .bridge import ROOT
from .bridge import denoiser as rust
from .denoiser_data import DRY_SHARE, Batch, Streams, frames, parts, scene_supply
from .gain_network import STATES, Heard
from .layers import Network
from .scenes import Scene, scene
from .sources import Sources

# The element's default `max-attenuation`.
FLOOR = 0.1
VALIDATION_CLIPS, VALIDATION_FRAMES = 80, 400


def without_lsf(heard: Heard) -> Heard:
    """Blanks everything that comes from the LPC and LSF analysis, the pitch comb included."""
    return heard._replace(
        inputs=heard.inputs.at[..., rust.LSF_LEVELS : rust.LSF_END].set(0).at[..., rust.FLATNESS :].set(0),
        cues=heard.cues.at[:, :, rust.FIRST_LSF_CUE : rust.LSF_CUES_END].set(0),
    )


def _stacked(scenes: list[Scene]) -> Signal:
    rows = [frames(sound)[:VALIDATION_FRAMES] for sound in scenes]
    return np.stack([part for part in rows if len(part) == VALIDATION_FRAMES], 1)


def _validation(corpus: Path) -> tuple[Signal, Signal]:
    """The frames of talk in noise, and of noise alone."""
    held_out, length = Sources(corpus, np.random.default_rng(0), True, DRY_SHARE), 4 * RATE
    talks = []
    for snr_db in np.linspace(0, 20, VALIDATION_CLIPS):
        clean = 0.05 * basics.normalized(held_out.speech(length, 0.15))
        noisy = clean + basics.at_snr(held_out.noise(length), clean, snr_db)
        talks.append(Scene(noisy, clean, clean, np.ones(length), 1, "talk"))
    return _stacked(talks), _stacked([scene(held_out, 6 * RATE, "nobody") for _ in range(VALIDATION_CLIPS)])


class Denoiser:
    def __init__(self, run: loop.Run) -> None:
        self._supply = scene_supply(run.options, run.random)
        self._streams = Streams(self._supply, run.random, run.options.batch)
        self._talks, self._noises = _validation(run.options.corpus)
        self.features, self.network = rust.VERSION, gain_network.untrained(run.random)
        self._blank = without_lsf if run.options.without_lsf else lambda heard: heard
        self._by_default = jax.jit(self._default_sounds)

    def batch(self, progress: float, feedback: Array | None) -> Batch:
        return self._streams.batch(feedback)

    def loss(self, network: Network, batch: Batch) -> tuple[Array, Array]:
        heard, noisy, clean, labels = parts(batch.rows)
        heard = heard._replace(inputs=heard.inputs.at[..., rust.STEERING].set(batch.steering))
        said = gain_network.run(network, self._blank(heard), batch.states[batch.chosen] * batch.goes_on[:, None])
        states = batch.states.at[batch.chosen].set(jnp.nan_to_num(said.states))
        return denoiser_loss.loss(said, batch.floor, noisy, clean, labels), states

    def _default_sounds(self, network: Network, rows: Array) -> list[Array]:
        """With the default settings: the noisy, the cleaned and the clean samples, and the logits of voice."""
        heard, noisy, clean, _ = parts(rows)
        said = gain_network.run(network, self._blank(heard), jnp.zeros((rows.shape[1], STATES)))
        # In one transform, since several at once can deadlock XLA's threads on two cores.
        spectra = jnp.concatenate([noisy, (FLOOR + (1 - FLOOR) * said.gains) * noisy, clean], 1)
        return [*jnp.split(perceptual.samples(spectra), 3), said.voice]

    def validate(self, network: Network) -> dict[str, float]:
        _, cleaned, clean, _ = map(np.asarray, self._by_default(network, self._talks))
        scores = list(map(quality, clean, cleaned))
        noise, left, _, voice = map(np.asarray, self._by_default(network, self._noises))
        shares = np.sum(left[:, RATE:] ** 2, 1) / np.sum(noise[:, RATE:] ** 2, 1)
        return {
            **{name: float(np.mean([score[name] for score in scores])) for name in scores[0]},
            "noises 15 dB down": float(np.mean(shares < 10**-1.5)),
            "false voice": float(np.mean(voice > 0)),
            "hearings": self._supply.hearings,
        }

    def probe(self, network: Network) -> Array:
        cues = jnp.broadcast_to(layers.probe(rust.CUES, rust.BINS), (20, 1, rust.CUES, rust.BINS))
        said = gain_network.run(network, Heard(layers.probe(20, 1, rust.INPUTS), cues), jnp.zeros((1, STATES)))
        shares = jax.nn.sigmoid(jnp.stack([said.voice, said.noise], -1))
        return jnp.concatenate([said.gains, shares], -1)[-1, 0]


def main() -> None:
    parser = loop.parser(__doc__, 64_000, 32)
    parser.add_argument("--without-lsf", action="store_true", help="to measure what the LSF analysis adds")
    options = parser.parse_args()
    if options.ship and options.without_lsf:
        parser.error("the plugin cannot run weights that were trained --without-lsf")
    run = loop.Run(options, "denoiser", ROOT / "src/denoise/hybrid")
    loop.train(run, Denoiser(run))


if __name__ == "__main__":
    main()
