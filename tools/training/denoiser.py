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
from .denoiser_data import Labels, Streams, split
from .layers import Network, dense, gru, relu
from .scenes import scene
from .sources import Sources

_RUST = bridge.denoiser
BINS, BANDS, INPUTS, CUES = _RUST.BINS, _RUST.BANDS, _RUST.INPUTS, _RUST.CUES
EMBEDDING, CELLS, VOICE, OUTPUTS = _RUST.EMBEDDING, _RUST.CELLS, _RUST.VOICE, _RUST.OUTPUTS
SCENE_CELLS, SCENE_FRAMES = _RUST.SCENE_CELLS, _RUST.SCENE_FRAMES
STATE = 2 * CELLS + SCENE_CELLS
CUE_BANDS = BINS // _RUST.CUE_BINS
# The element's default `max-attenuation`.
FLOOR = 0.1
COMPRESSION = 0.3
DRY_SHARE = 0.5
ABOVE_RUMBLE = slice(3, None)


def without_lsf(inputs: Array, cues: Array) -> tuple[Array, Array]:
    """Blanks everything that comes from the LPC and LSF analysis, the pitch comb included."""
    return inputs.at[..., _RUST.LSF_LEVELS : _RUST.LSF_END].set(0), cues.at[
        _RUST.FIRST_LSF_CUE : _RUST.LSF_CUES_END
    ].set(0)


def outputs(network: Network, inputs: Array, states: Array) -> tuple[Array, Array]:
    """The network's outputs and final states, for inputs shaped (time, stream, feature)."""
    starts = jnp.split(states, [CELLS, 2 * CELLS], -1)
    first = gru(network, "first", relu(dense(network["embedding"], inputs)), starts[0])
    slow = gru(network, "scene", first[::SCENE_FRAMES], starts[2])
    second = gru(network, "second", first + jnp.repeat(dense(network["context"], slow), SCENE_FRAMES, 0), starts[1])
    both = jnp.concatenate([first, second], -1)
    return dense(network["output"], both), jnp.concatenate([both[-1], slow[-1]], -1)


def gains(values: Array, cues: Array) -> Array:
    """From 0 to 1."""
    logit = values[..., :BANDS] @ np.eye(BANDS, dtype=np.float32)[:, _RUST.BAND_OF_BIN]
    spread = np.repeat(np.eye(CUE_BANDS, dtype=np.float32), _RUST.CUE_BINS, 1)
    for cue in range(CUES):
        logit += (values[..., BANDS + cue * CUE_BANDS :][..., :CUE_BANDS] @ spread) * cues[cue]
    return jax.nn.sigmoid(logit)


def noise_logit(values: Array, inputs: Array) -> Array:
    return jnp.subtract(_RUST.NOISE_SCALE * values[..., _RUST.NOISE], inputs[..., _RUST.RISE] / _RUST.RISE_SCALE)


def misjudged(gain: Array, noisy: Array, clean: Array, labels: Labels) -> Array:
    """The cost of turning down a frame that is plainly wanted, however faint, and of passing one between turns.

    The other terms have no slope once a gain is at its limit, so they cannot undo a verdict that is sure and wrong.
    """
    due, heard, kept = (jnp.sum(power[..., ABOVE_RUMBLE], -1) + 1e-9 for power in (clean, noisy, gain**2 * noisy))
    cut = labels.is_active * (due > 0.6 * heard) * jax.nn.relu(jnp.log(jnp.minimum(due, heard) / kept) - 0.7)
    # The frames that stand out of a silence count the most.
    idle = labels.is_idle * heard
    passed = -jnp.log(1.001 - kept / heard) * idle / (idle.mean(0) + 1e-2) * labels.is_idle.mean(0)
    return jnp.mean(0.35 * labels.care * cut + passed)


class Denoiser:
    def __init__(self, options: argparse.Namespace) -> None:
        random = loop.new_random(options)
        self.features = _RUST.VERSION
        self.network = {
            "embedding": layers.new_dense(random, INPUTS, EMBEDDING),
            **layers.new_gru(random, "first", EMBEDDING, CELLS),
            **layers.new_gru(random, "scene", CELLS, SCENE_CELLS),
            "context": layers.new_dense(random, SCENE_CELLS, CELLS, 0.5),
            **layers.new_gru(random, "second", CELLS, CELLS),
            "output": layers.new_dense(random, 2 * CELLS, OUTPUTS, 0.2),
        }
        self._blank = without_lsf if options.without_lsf else lambda inputs, cues: (inputs, cues)
        self._streams = Streams(Sources(options.corpus, random, False, DRY_SHARE), STATE)
        held_out = Sources(options.corpus, np.random.default_rng(0), True, DRY_SHARE)
        self._pairs = []
        for snr_db in np.linspace(0, 20, 80):
            clean = 0.05 * basics.normalized(held_out.speech(4 * RATE, 0.15))
            self._pairs.append((clean + basics.at_snr(held_out.noise(4 * RATE), clean, snr_db), clean))
        noises = (scene(held_out, 6 * RATE, "nobody").noisy for _ in range(80))
        self._noises = [bridge.rows(_RUST, noise, noise)[:400] for noise in noises]
        self._run_compiled = jax.jit(self._run)

    def batch(self, progress: float, feedback: Signal | None) -> tuple[Signal, Signal, Labels, Signal]:
        return self._streams.batch(feedback)

    def _run(self, network: Network, inputs: Array, bins: Array, states: Array) -> tuple[Array, Array, Array]:
        inputs, cues = self._blank(inputs, bins[:CUES])
        values, states = outputs(network, inputs, states)
        return gains(values, cues), values, states

    def loss(self, network: Network, batch: tuple[Array, Array, Labels, Array]) -> tuple[Array, Array]:
        inputs, bins, labels, states = batch
        gain, values, states = self._run(network, inputs, bins, states)
        noisy, in_phase, quadrature = (bins[CUES + part] * labels.scale[..., None] for part in range(3))
        floor = labels.floor[..., None]
        estimate, clean = (floor + (1 - floor) * gain) * noisy, in_phase**2 + quadrature**2 + 1e-12

        got, wanted = (jnp.exp(jnp.log(power) * (COMPRESSION / 2)) for power in (estimate**2 + 1e-12, clean))
        agreement = in_phase * jax.lax.rsqrt(clean)
        # Lost speech costs recognisers more than noise that is left.
        lost = labels.care[..., None] * jnp.maximum(wanted - got, 0) ** 2
        spectral = jnp.mean((got - wanted) ** 2 + lost + 0.6 * got * wanted * (1 - agreement))
        error = jnp.sum((estimate - in_phase) ** 2 + quadrature**2, -1).mean(0)
        error_db = 10 * jnp.log10(error / (clean.sum(-1).mean(0) + 0.3) + 1e-3)
        # Between turns, what counts is how much of the noise is left, however brief or narrow it is.
        left, heard = (jnp.sum(labels.is_idle * jnp.sum(part**2, -1), 0) + 1e-6 for part in (gain * noisy, noisy))
        leak = jnp.sqrt(left / (heard + 1e-2)) * jnp.sqrt(labels.is_idle.mean(0))

        alarm = 1 + 2 * labels.is_idle
        # Itakura and Saito's distance, which is least for the mean power, with no steep side far out.
        miss = labels.log_noise_share - jax.nn.log_sigmoid(noise_logit(values, inputs))
        distance = jnp.exp(jnp.minimum(miss, 2)) * (1 + jnp.maximum(miss - 2, 0)) - miss - 1
        return (
            100 * spectral
            + 0.08 * error_db.mean()
            + 8 * leak.mean()
            + misjudged(gain, noisy**2, clean, labels)
            + 3 * perceptual.disturbance(clean, estimate**2).mean()
            + 20 * perceptual.unintelligibility(clean, estimate**2, labels.is_active)
            + 1.0 * jnp.mean(alarm * optax.sigmoid_binary_cross_entropy(values[..., VOICE], labels.is_voice))
            + 0.1 * distance.mean()
        ), states

    def _heard(self, network: Network, streams: list[Signal]) -> tuple[Signal, Signal, Signal]:
        """With the default settings: the gains, the noisy magnitudes and the logits of voice."""
        inputs, bins = split(np.stack(streams, 1))
        gain, values, _ = self._run_compiled(network, inputs, bins, jnp.zeros((len(streams), STATE)))
        return FLOOR + (1 - FLOOR) * np.asarray(gain), bins[CUES], np.asarray(values[..., VOICE])

    def validate(self, network: Network) -> dict[str, float]:
        all_gains = self._heard(network, [bridge.rows(_RUST, *pair) for pair in self._pairs])[0]
        stft = signal.ShortTimeFFT(signal.windows.cosine(2 * BINS), BINS, RATE)
        scores = []
        for index, (noisy, clean) in enumerate(self._pairs):
            spectra = stft.stft(noisy) * np.pad(all_gains[:, index].T, (0, 1), "edge")
            scores.append(quality(clean, stft.istft(spectra, k1=len(clean))))
        gain, noise, voice = self._heard(network, [rows for rows in self._noises if len(rows) == 400])
        left = np.sum((gain * noise)[100:] ** 2, (0, 2)) / np.sum(noise[100:] ** 2, (0, 2))
        means = {name: float(np.mean([score[name] for score in scores])) for name in scores[0]}
        return {**means, "noises 15 dB down": float(np.mean(left < 10**-1.5)), "false voice": float(np.mean(voice > 0))}

    def probe(self, network: Network) -> Array:
        inputs = layers.probe(20, 1, INPUTS)
        values = outputs(network, inputs, jnp.zeros((1, STATE)))[0][-1, 0]
        logits = jnp.array([values[VOICE], noise_logit(values, inputs[-1, 0])])
        return jnp.append(gains(values, layers.probe(CUES, BINS)), jax.nn.sigmoid(logits))


if __name__ == "__main__":
    parser = loop.parser(__doc__, "denoiser", 64_000, "src/denoise/hybrid")
    parser.add_argument("--without-lsf", action="store_true", help="to measure what the LSF analysis adds")
    options = parser.parse_args()
    if options.ship and options.without_lsf:
        parser.error("the plugin cannot run weights that were trained --without-lsf")
    loop.train(Denoiser(options), options)
