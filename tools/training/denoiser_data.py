"""Scenes as the gain network sees them, cut into batches that carry their state on."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tools.signals import basics
from tools.signals.basics import Random, Signal

from . import bridge
from .gain_network import STATES, Heard
from .perceptual import LEVEL_BAND
from .scenes import KINDS, Scene, random_kind, scene
from .sources import Sources
from .supply import Maker, Supply

_RUST = bridge.denoiser
DRY_SHARE = 0.4
CHUNK_FRAMES = 120
# Batches are drawn from this many times as many running streams, so that one batch differs from the next.
RUNNING_BATCHES = 8
SCENE_CHUNKS = [2, 2, 3, 3, 3, 4, 4, 5, 6, 10, 16]
IDLE_FRAMES = 20
ONSET_FRAMES = 6
# A stream may open on a word, with nothing to compare it to. Doubt should then favour the word.
OPENING_FRAMES, OPENING_CARE = 45, 1.5
# So it should where a gate or a gain control has misled the trackers.
PROCESSED_CARE = 2.5
# Values of `max-attenuation`, and their shares.
ATTENUATIONS_DB = {20: 0.62, 30: 0.06, 40: 0.24, 60: 0.08}
_STEERINGS = np.array([_RUST.steering(decibels, 1)[0] for decibels in ATTENUATIONS_DB], np.float32)
_FLOORS = np.array([basics.amplitude(-decibels) for decibels in ATTENUATIONS_DB], np.float32)
# Spectra are kept at this many times listening level, which suits the range of 16-bit floats.
KEPT_SCALE = 64


class Labels(NamedTuple):
    """For each frame, in NumPy's arrays or in JAX's."""

    is_active: Any
    is_idle: Any
    """Nothing wanted has been heard for a while."""
    is_onset: Any
    """One of the first frames after that."""
    is_voice: Any
    log_noise_share: Any
    care: Any


WIDTH = _RUST.NUMBER + len(Labels._fields)


def frames(sound: Scene) -> Signal:
    """The bridge's rows, with the spectra at one level, and with `Labels` in place of the hop's number."""
    rows = bridge.rows(_RUST, sound.noisy, sound.wanted)
    spectra = rows[:, _RUST.SPECTRA : _RUST.NUMBER].reshape(len(rows), 4, _RUST.BINS)

    def powers(part: Signal) -> Signal:
        return np.asarray(np.einsum("tpk,tpk->t", part, part))

    def recently(flags: Any, count: int) -> Any:
        return np.convolve(flags, np.ones(count))[: len(rows)] > 0

    numbers = rows[:, _RUST.NUMBER].astype(int)
    power, noisy_power = powers(spectra[:, 2:, 2:]), powers(spectra[:, :2]).mean()
    lifted = power * sound.lift[numbers * _RUST.HOP]
    is_active = recently(lifted > np.percentile(lifted, 99) * 10**-3.2 + 1e-20, 3)
    # Long silences between turns do not make the talker louder.
    level = (powers(spectra[:, 2:, LEVEL_BAND]) + 0.02 * power).mean() / min(1, 1.6 * is_active.mean() + 0.1)
    # With nobody talking, the noise is as loud as it would be 10 dB under a talker.
    heard = powers(spectra[:, :2, LEVEL_BAND]).mean() + 0.02 * noisy_power
    level = level + 1e-4 * noisy_power if is_active.any() else 10 * heard
    spectra *= KEPT_SCALE * (level + 1e-12) ** -0.5

    def of_frames(samples: Signal) -> Signal:
        hops = basics.frame_powers(samples, _RUST.HOP) + 1e-20
        return np.asarray((hops + np.r_[hops[:1], hops[:-1]])[numbers])

    share = np.clip(of_frames(sound.noisy - sound.wet) / of_frames(sound.noisy), 1e-5, 1)
    is_idle = ~recently(is_active, IDLE_FRAMES)
    is_onset = is_active & recently(is_idle, ONSET_FRAMES + 1)
    care = max(KINDS[sound.kind].care, PROCESSED_CARE * sound.is_processed) + OPENING_CARE * (
        np.arange(len(rows)) < OPENING_FRAMES
    )
    labels = Labels(is_active, is_idle, is_onset, is_active * sound.is_voice, np.log(share), care)
    rows[:, _RUST.STEERING + 1] = _RUST.steering(0, sound.dereverb)[1]
    return np.concatenate([rows[:, :-1], np.stack(labels, -1)], -1, dtype=np.float32)


def parts(rows: Array) -> tuple[Heard, Array, Array, Labels]:
    """Of `frames` shaped (time, stream, value): what a network hears, the noisy and the wanted spectra, the labels."""
    inputs, cues, spectra, labels = jnp.split(rows, [_RUST.INPUTS, _RUST.SPECTRA, _RUST.NUMBER], -1)
    a, b, c, d = jnp.split(spectra / KEPT_SCALE, 4, -1)
    heard = Heard(inputs, cues.reshape(*rows.shape[:2], _RUST.CUES, -1))
    return heard, jax.lax.complex(a, b), jax.lax.complex(c, d), Labels(*jnp.moveaxis(labels, -1, 0))


def _new_maker(corpus: Path, random: Random) -> Maker:
    sources = Sources(corpus, random, False, DRY_SHARE)

    def chunks() -> Signal:
        kind = random_kind(random)
        count = 1 if KINDS[kind].is_brief else random.choice(SCENE_CHUNKS)
        # The spare frames make up for those that a mute or a silent start takes away.
        rows = frames(scene(sources, int((count * CHUNK_FRAMES + 5) * _RUST.HOP), kind))
        return rows[: len(rows) // CHUNK_FRAMES * CHUNK_FRAMES].reshape(-1, CHUNK_FRAMES, WIDTH)

    return chunks


def scene_supply(options: argparse.Namespace, random: Random) -> Supply:
    return Supply(partial(_new_maker, options.corpus), (CHUNK_FRAMES, WIDTH), random, options)


class Batch(NamedTuple):
    rows: Any
    steering: Any
    floor: Any
    """What each stream's `max-attenuation` comes to."""
    states: Any
    """Of all running streams."""
    chosen: Any
    goes_on: Any
    """Whether a chosen stream starts from its state, and not from nothing."""


class Streams:
    """Many streams at different stages, each with the state that the network left it in."""

    def __init__(self, supply: Supply, random: Random, size: int) -> None:
        self._supply, self._random, self._size, running = supply, random, size, RUNNING_BATCHES * size
        self._empty = np.zeros((running, STATES), np.float32)
        self._places, self._left, self._limits = np.zeros((3, running), np.intp)

    def batch(self, states: Array | None) -> Batch:
        """Takes the states that the last batch left."""
        random = self._random
        chosen = random.choice(len(self._left), self._size, replace=False)
        is_new = (self._left[chosen] == 0) | self._supply.has_lost(self._places[chosen])
        new = chosen[is_new]
        self._places[new], self._left[new] = self._supply.draw(len(new))
        self._limits[new] = random.choice(len(ATTENUATIONS_DB), len(new), p=list(ATTENUATIONS_DB.values()))
        rows, limits = self._supply.take(self._places[chosen]), self._limits[chosen]
        self._places[chosen] += 1
        self._left[chosen] -= 1
        return Batch(
            rows,
            _STEERINGS[limits],
            _FLOORS[limits],
            self._empty if states is None else states,
            chosen,
            # Some states run on into the next scene, as they will in a stream of hours.
            ~is_new | (random.random(self._size) < 0.2),
        )
