"""Train the decay network of `t60analyzer method=learned`. `t60_calibration` then sets its intervals and ships it."""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.lax import stop_gradient

from tools.signals.acoustics import FIGURES

from . import loop, t60_data, t60_network, t60_rooms
from .bridge import ROOT
from .bridge import t60 as rust
from .layers import Network
from .sources import Sources
from .supply import Maker, Supply
from .t60_data import Clip, Clips
from .t60_network import JUDGED_FRAMES, Conclusion

MODULE = "src/t60/learned"
# Of the talk, this much is from studios. Validation has hardly any studio talkers, who would otherwise dominate it.
TRAINING_DRY_SHARE, VALIDATION_DRY_SHARE = 0.3, 0.15
VOICELESS_SHARE = 0.2
# Parts of clips teach faster, and whole ones teach how evidence adds up, so their share rises during the run.
CLIP_FRAMES, PARTS = 720, 3
FIRST_WHOLE_SHARE, LAST_WHOLE_SHARE = 0.05, 0.5
IMPORTANCE = np.array([{"t60": 3, "t60_mid": 1, "c50": 2, "drr": 2, "sti": 2}.get(name, 0.8) for name in FIGURES])
# The share of the truth that lies beyond each end of an interval.
TAIL = 0.05
# The analyzer gives no estimate before this much speech.
ENOUGH_FRAMES = 100


def clips(corpus: Path, random: np.random.Generator, validation: bool) -> Clips:
    sources = Sources(corpus, random, validation, VALIDATION_DRY_SHARE if validation else TRAINING_DRY_SHARE)
    return Clips(sources, t60_rooms.measurable(corpus, random, validation))


def _new_maker(corpus: Path, random: np.random.Generator) -> Maker:
    mixer = clips(corpus, random, False)
    return lambda: (mixer.voiceless if random.random() < VOICELESS_SHARE else mixer.talk)(CLIP_FRAMES).rows()[None]


def conclusions(network: Network, batch: Clip, threshold: Array | float = 0) -> tuple[Conclusion, Array, Array]:
    """At each judged frame: the conclusion from frames above `threshold`, and their number. Then the logits."""
    clues, speech = t60_network.listen(network, jnp.asarray(batch.inputs))
    counts = ((speech > threshold) & (batch.speech[:: rust.STRIDE_FRAMES] >= 0)).astype(jnp.float32)
    return *t60_network.conclude(network, clues, counts, JUDGED_FRAMES), speech


def _figure_loss(conclusion: Conclusion, truth: Array) -> Array:
    value, down, up, _ = conclusion
    fixed, deviation = stop_gradient(value), stop_gradient(down + up) / 3.3
    is_time = np.arange(rust.FIGURES) < rust.TIMES
    # Times miss in seconds, which leads to their mean. The mean of their logs would read low in noise.
    miss = jnp.where(is_time, jnp.exp(value - fixed) - jnp.exp(truth - fixed), value - truth)
    # The pull of wild misses is capped, so that dry sound is not dragged up by the rooms that it may hide.
    # With a lower cap, doubtful rooms read short.
    distance = optax.huber_loss(miss, delta=jnp.minimum(2.2 * deviation, 1.1)) / deviation
    seconds = jnp.clip(jnp.exp(fixed + np.array(rust.CENTRES)), 0.3, 1.6)
    # Pinball losses make each end of the interval a quantile.
    low, high = fixed - down - truth, truth - fixed - up
    ends = (jnp.maximum(low, 0) - TAIL * low + jnp.maximum(high, 0) - TAIL * high) / deviation
    return jnp.asarray(distance * jnp.where(is_time, seconds**0.8, 0.6) + 0.2 * ends)


class Estimator:
    def __init__(self, run: loop.Run) -> None:
        self._random, random, options = run.random, run.random, run.options
        shape = (CLIP_FRAMES, rust.INPUTS + 1 + rust.FIGURES)
        self._supply, self._size = Supply(partial(_new_maker, options.corpus), shape, random, options), options.batch
        self.features = rust.VERSION
        self.network = t60_network.untrained(random)
        held_out = clips(options.corpus, np.random.default_rng(0), True)
        self._validation = [
            t60_data.stacked(
                [*(held_out.talk(600, plain=True) for _ in range(12)), *map(held_out.voiceless, [600] * 4)]
            )
            for _ in range(35)
        ]
        self._judge = jax.jit(lambda network, batch: conclusions(network, batch)[:2])

    def batch(self, progress: float, feedback: None) -> tuple[Array, np.ndarray]:
        is_whole = self._random.random() < np.interp(progress, [0, 1], [FIRST_WHOLE_SHARE, LAST_WHOLE_SHARE])
        rows = self._supply.take(self._supply.draw(self._size)[0])
        rows = rows if is_whole else jnp.split(rows, PARTS)[self._random.integers(PARTS)]
        # Letting doubtful frames count now and then gives the verdict on a voice more false alarms to learn from.
        return rows, np.where(self._random.random(self._size) < 0.35, -2.5, 0).astype(np.float32)

    def loss(self, network: Network, batch: tuple[Array, Array]) -> tuple[Array, None]:
        clip = Clip.of_rows(batch[0])
        conclusion, heard, speech = conclusions(network, clip, batch[1])
        is_known, is_voice = jnp.isfinite(clip.figures), jnp.isfinite(clip.figures[:, -1])
        weights = is_known * IMPORTANCE * ((heard > 30) * jnp.sqrt(heard / len(clip.speech)))[..., None]
        figures = jnp.mean(_figure_loss(conclusion, jnp.nan_to_num(clip.figures)) * weights)
        # A false alarm in a clip without speech is what makes up a room.
        stakes = jnp.where(is_voice, 1, 2)
        labels = clip.speech[:: rust.STRIDE_FRAMES]
        frames = optax.sigmoid_binary_cross_entropy(speech, labels > 0) * (labels >= 0)
        verdicts = optax.sigmoid_binary_cross_entropy(conclusion.voice, is_voice[None]) * (heard >= 10)
        return 2 * figures + 0.35 * jnp.mean(frames * stakes) + 0.2 * jnp.mean(verdicts * stakes), None

    def validate(self, network: Network) -> dict[str, float]:
        results = [self._judge(network, batch) for batch in self._validation]
        (value, down, up, voice), heard = jax.tree.map(lambda *parts: np.concatenate(parts, 1), *results)
        truth = np.concatenate([batch.figures for batch in self._validation])
        is_voice, is_valid = np.isfinite(truth[:, 0]), (heard >= ENOUGH_FRAMES) & (voice > 3)
        misses = (value[-1] - truth)[is_voice]
        guessed, true = (np.exp(logs[is_voice, 0] + rust.CENTRES[0]) for logs in (value[-1], truth))
        errors = dict(zip(FIGURES, abs(misses.T) * np.array(rust.SCALES)[:, None], strict=True))
        return {
            "MSE": float(np.mean((guessed - true)[true < 2] ** 2)),
            "median error": float(np.median(errors["t60"])),
            "octave error": float(np.nanmedian(abs(misses[:, 2:7]))),
            **{name: float(errors[name].mean()) for name in ["c50", "drr", "sti"]},
            "coverage": float(np.mean(((misses < down[-1, is_voice]) & (-misses < up[-1, is_voice]))[:, 0])),
            "missed": float(np.mean(~is_valid[-1, is_voice])),
            "false": float(np.mean(is_valid.any(0)[~is_voice])),
            "hearings": self._supply.hearings,
        }

    def probe(self, network: Network) -> Array:
        return t60_network.probe(network)


def main() -> None:
    run = loop.Run(loop.parser(__doc__, 20_000, 16).parse_args(), "t60", ROOT / MODULE)
    loop.train(run, Estimator(run))


if __name__ == "__main__":
    main()
