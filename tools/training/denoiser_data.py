"""Scenes as the gain network sees them, cut into batches that carry its state on."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from tools.signals import basics
from tools.signals.basics import Signal

from . import bridge
from .perceptual import LEVEL_BAND
from .scenes import KINDS, Scene, scene
from .sources import Pool, Sources

_RUST = bridge.denoiser
CHUNK_FRAMES = 120
BATCH_STREAMS = 32
# Batches are drawn from this many running streams, so that one batch differs from the next.
RUNNING_STREAMS = 256
SCENE_CHUNKS = [2, 2, 3, 3, 3, 4, 4, 5, 6, 10, 16]
FIRST_WORDS_SHARE = 0.14
# A scene takes as long to make as to learn from, so each is heard about three times.
KEPT_SCENES, RENEWAL = 600, 0.33
IDLE_FRAMES = 20
SCENES_AHEAD = 40
# A stream may open on a word, with nothing to compare it to. Doubt should then favour the word.
OPENING_FRAMES, OPENING_CARE = 45, 1.5
# Values of `max-attenuation`, and their shares.
ATTENUATIONS_DB = {20: 0.74, 30: 0.04, 40: 0.12, 60: 0.1}


class Labels(NamedTuple):
    """For each frame, in NumPy's arrays or in JAX's."""

    scale: Any
    """What brings the spectra to listening level."""
    is_active: Any
    is_idle: Any
    """Nothing wanted has been heard for a while."""
    is_voice: Any
    log_noise_share: Any
    care: Any
    floor: Any


def frames(sound: Scene) -> tuple[Signal, Signal]:
    """The bridge's rows, and their `Labels` along the last axis."""
    rows = bridge.rows(_RUST, sound.noisy, sound.wanted)
    spectra = rows[:, _RUST.SPECTRA : _RUST.NUMBER].reshape(len(rows), 3, _RUST.BINS)

    def powers(part: Signal) -> Signal:
        return np.asarray(np.einsum("tpk,tpk->t", part, part))

    numbers = rows[:, _RUST.NUMBER].astype(int)
    power, noisy_power = powers(spectra[:, 1:, 2:]), powers(spectra[:, :1]).mean()
    lifted = power * sound.lift[numbers * _RUST.HOP]
    is_active = np.convolve(lifted > np.percentile(lifted, 99) * 10**-3.2 + 1e-20, np.ones(3))[: len(power)] > 0
    # Long silences between turns do not make the talker louder.
    level = (powers(spectra[:, 1:, LEVEL_BAND]) + 0.02 * power).mean() / min(1, 1.6 * is_active.mean() + 0.1)
    # With nobody talking, the noise is as loud as it would be 10 dB under a talker.
    heard = powers(spectra[:, :1, LEVEL_BAND]).mean() + 0.02 * noisy_power
    level = level + 1e-4 * noisy_power if is_active.any() else 10 * heard

    def of_frames(samples: Signal) -> Signal:
        hops = basics.frame_powers(samples, _RUST.HOP) + 1e-20
        return np.asarray((hops + np.r_[hops[:1], hops[:-1]])[numbers])

    share = np.clip(of_frames(sound.noisy - sound.wet) / of_frames(sound.noisy), 1e-5, 1)
    is_idle = np.convolve(is_active, np.ones(IDLE_FRAMES))[: len(power)] == 0
    ones = np.ones(len(rows))
    care = KINDS[sound.kind].care + OPENING_CARE * (np.arange(len(rows)) < OPENING_FRAMES)
    labels = Labels(
        ones * (level + 1e-12) ** -0.5, is_active, is_idle, is_active * sound.is_voice, np.log(share), care, ones
    )
    return rows, np.stack(labels, -1).astype(np.float32)


class _Stream(NamedTuple):
    rows: Signal
    labels: Signal
    dereverb: float
    attenuation_db: float = 0


class Streams:
    """Many streams at different stages, each with the state that the network left it in."""

    def __init__(self, sources: Sources, state_size: int) -> None:
        self._random = sources.random.spawn(1)[0]
        # One thread makes the scenes in order, on another core, so that a seed still gives one run.
        self._maker, self._sources = ThreadPoolExecutor(1), sources
        self._coming = deque(self._maker.submit(self._new_scene) for _ in range(SCENES_AHEAD))
        self._scenes = Pool(self._random, self._next_scene, KEPT_SCENES, RENEWAL)
        self._left = [_Stream(np.empty(0), np.empty(0), 0)] * RUNNING_STREAMS
        self._states = np.zeros((RUNNING_STREAMS, state_size), np.float32)
        self._chosen = np.arange(0)

    def _next_scene(self) -> _Stream:
        self._coming.append(self._maker.submit(self._new_scene))
        return self._coming.popleft().result()

    def _new_scene(self) -> _Stream:
        # The spare frames make up for those that a mute or a silent start takes away.
        random = self._sources.random
        kind, chunks = (
            ("first words", 1) if random.random() < FIRST_WORDS_SHARE else (None, random.choice(SCENE_CHUNKS))
        )
        sound = scene(self._sources, int((chunks * CHUNK_FRAMES + 5) * _RUST.HOP), kind)
        return _Stream(*frames(sound), sound.dereverb)

    def batch(self, states: Signal | None) -> tuple[Signal, Signal, Labels, Signal]:
        """Takes the states that the last batch ended in. Returns inputs, the rest of the rows, labels and states."""
        random = self._random
        if states is not None:
            self._states[self._chosen] = states
        self._chosen = random.choice(RUNNING_STREAMS, BATCH_STREAMS, replace=False)
        inputs = aligned((CHUNK_FRAMES, BATCH_STREAMS, _RUST.INPUTS))
        bins = aligned(((_RUST.NUMBER - _RUST.INPUTS) // _RUST.BINS, CHUNK_FRAMES, BATCH_STREAMS, _RUST.BINS))
        labels = np.empty((len(Labels._fields), CHUNK_FRAMES, BATCH_STREAMS), np.float32)
        for place, index in enumerate(self._chosen):
            while len(self._left[index].rows) < CHUNK_FRAMES:
                attenuation_db = random.choice(list(ATTENUATIONS_DB), p=list(ATTENUATIONS_DB.values()))
                self._left[index] = self._scenes.draw()._replace(attenuation_db=attenuation_db)
                # Some states run on into the next scene, as they will in a stream of hours.
                self._states[index] *= random.random() < 0.2
            stream = self._left[index]
            inputs[:, place], bins[:, :, place] = split(stream.rows[:CHUNK_FRAMES])
            inputs[:, place, _RUST.STEERING :][:, :2] = _RUST.steering(stream.attenuation_db, stream.dereverb)
            labels[..., place] = stream.labels[:CHUNK_FRAMES].T
            Labels(*labels).floor[:, place] = basics.amplitude(-stream.attenuation_db)
            self._left[index] = stream._replace(rows=stream.rows[CHUNK_FRAMES:], labels=stream.labels[CHUNK_FRAMES:])
        return inputs, bins, Labels(*labels), self._states[self._chosen]


def split(rows: Signal) -> tuple[Signal, Signal]:
    """The network's inputs, and then along a new first axis the cues and the spectra."""
    bins = rows[..., _RUST.INPUTS : _RUST.NUMBER].reshape(*rows.shape[:-1], -1, _RUST.BINS)
    return rows[..., : _RUST.INPUTS], np.moveaxis(bins, -2, 0)


def aligned(shape: tuple[int, ...]) -> Signal:
    """An array on a 64-byte boundary, which JAX reads in place."""
    size = int(np.prod(shape))
    room = np.empty(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:size].reshape(shape)
