"""Train the gain network of `lsfdenoise method=hybrid`."""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from scipy import signal

from tools.evaluation.scores import quality
from tools.signals import basics
from tools.signals.basics import RATE, Signal

from . import bridge, layers, loop, perceptual
from .denoiser_data import SPECTRA, Mixture, Streams
from .layers import Network, dense, gru, relu
from .sources import Sources

_RUST = bridge.denoiser
BINS, BANDS, INPUTS, CUES = _RUST.BINS, _RUST.BANDS, _RUST.INPUTS, _RUST.CUES
EMBEDDING, CELLS, VOICE, OUTPUTS = _RUST.EMBEDDING, _RUST.CELLS, _RUST.VOICE, _RUST.OUTPUTS
CUE_BANDS = BINS // _RUST.CUE_BINS
# The element's default `max-attenuation`.
FLOOR = 0.1
COMPRESSION = 0.3


def without_lsf(rows: Array) -> Array:
    """Blanks everything that comes from the LPC and LSF analysis, the pitch comb included."""
    rows = rows.at[..., _RUST.LSF_LEVELS : _RUST.LSF_END].set(0)
    return rows.at[..., INPUTS + _RUST.FIRST_LSF_CUE * BINS : SPECTRA].set(0)


def outputs(network: Network, inputs: Array, states: Array) -> tuple[Array, Array]:
    """The network's outputs and final states, for inputs shaped (time, stream, feature)."""
    first = gru(network, "first", relu(dense(network["embedding"], inputs)), states[:, :CELLS])
    second = gru(network, "second", first, states[:, CELLS:])
    both = jnp.concatenate([first, second], -1)
    return dense(network["output"], both), both[-1]


def gains(values: Array, cues: Array) -> Array:
    widths = [(0, 32, 1), (32, 48, 2), (48, 56, 4), (56, 64, 8)]
    logit = jnp.concatenate([jnp.repeat(values[..., low:high], width, -1) for low, high, width in widths], -1)
    for cue in range(CUES):
        weights = values[..., BANDS + cue * CUE_BANDS : BANDS + (cue + 1) * CUE_BANDS]
        logit += jnp.repeat(weights, 8, -1) * cues[..., cue * BINS : (cue + 1) * BINS]
    return FLOOR + (1 - FLOOR) * jax.nn.sigmoid(logit)


class Denoiser:
    def __init__(self, options: argparse.Namespace) -> None:
        random = loop.new_random(options)
        self.features = _RUST.VERSION
        self.network = {
            "embedding": layers.new_dense(random, INPUTS, EMBEDDING),
            **layers.new_gru(random, "first", EMBEDDING, CELLS),
            **layers.new_gru(random, "second", CELLS, CELLS),
            "output": layers.new_dense(random, 2 * CELLS, OUTPUTS, 0.2),
        }
        self._blank = without_lsf if options.without_lsf else lambda rows: rows
        self._streams = Streams(Sources(options.corpus, random, False, 0.35), 2 * CELLS)
        held_out = Sources(options.corpus, np.random.default_rng(0), True, 0.35)
        self._validation = []
        for snr_db in np.linspace(0, 20, 80):
            clean = 0.05 * basics.normalized(held_out.speech(4 * RATE, 0.15))
            self._validation.append(
                Mixture(clean + basics.at_snr(held_out.noise(4 * RATE), clean, snr_db), clean, True)
            )

    def batch(self, progress: float, feedback: Signal | None) -> tuple[Signal, Signal, Signal]:
        return self._streams.batch(feedback)

    def _run(self, network: Network, rows: Array, states: Array) -> tuple[Array, Array, Array]:
        rows = self._blank(rows)
        values, states = outputs(network, rows[..., :INPUTS], states)
        return gains(values, rows[..., INPUTS:SPECTRA]), values[..., VOICE], states

    def loss(self, network: Network, batch: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        rows, labels, states = batch
        gain, voice, states = self._run(network, rows, states)
        noisy, in_phase, quadrature = jnp.split(rows[..., SPECTRA : _RUST.NUMBER] * labels[..., :1], 3, -1)
        estimate, clean = gain * noisy, in_phase**2 + quadrature**2 + 1e-12

        got, wanted = (estimate**2 + 1e-12) ** (COMPRESSION / 2), clean ** (COMPRESSION / 2)
        agreement = in_phase * jax.lax.rsqrt(clean)
        # Lost speech costs recognisers more than noise that is left.
        lost = 0.5 * jnp.maximum(wanted - got, 0) ** 2
        spectral = jnp.mean((got - wanted) ** 2 + lost + 0.6 * got * wanted * (1 - agreement))
        error = jnp.sum((estimate - in_phase) ** 2 + quadrature**2, -1).mean(0)
        error_db = 10 * jnp.log10(error / (clean.sum(-1).mean(0) + 0.3) + 1e-3)
        return (
            100 * spectral
            + 0.08 * error_db.mean()
            + 0.7 * perceptual.disturbance(clean, estimate**2).mean()
            + 2 * perceptual.unintelligibility(clean, estimate**2, labels[..., 1])
            + 0.1 * optax.sigmoid_binary_cross_entropy(voice, labels[..., 2]).mean()
        ), states

    def validate(self, network: Network) -> dict[str, float]:
        rows = np.stack([bridge.rows(_RUST, mix.noisy, mix.clean) for mix in self._validation], 1)
        all_gains = np.asarray(jax.jit(self._run)(network, rows, jnp.zeros((rows.shape[1], 2 * CELLS)))[0])
        stft = signal.ShortTimeFFT(signal.windows.cosine(2 * BINS), BINS, RATE)
        scores = []
        for index, mix in enumerate(self._validation):
            spectra = stft.stft(mix.noisy) * np.pad(all_gains[:, index].T, (0, 1), "edge")
            scores.append(quality(mix.clean, stft.istft(spectra, k1=len(mix.clean))))
        means = {name: float(np.mean([score[name] for score in scores])) for name in scores[0]}
        return {**means, "score": means["PESQ"] + 5 * means["STOI"] + 0.05 * means["SI-SDR"]}

    def probe(self, network: Network) -> Array:
        values = outputs(network, layers.probe(20, 1, INPUTS), jnp.zeros((1, 2 * CELLS)))[0][-1, 0]
        return jnp.append(
            (gains(values, layers.probe(CUES * BINS)) - FLOOR) / (1 - FLOOR), jax.nn.sigmoid(values[VOICE])
        )


if __name__ == "__main__":
    parser = loop.parser(__doc__, "denoiser", 58_000, "src/denoise/hybrid")
    parser.add_argument("--without-lsf", action="store_true", help="to measure what the LSF analysis adds")
    options = parser.parse_args()
    loop.train(Denoiser(options), options)
