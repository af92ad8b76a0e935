"""Mixtures for the denoiser, cut into batches that carry the network's state on."""

from dataclasses import dataclass

import numpy as np

from tools.signals import basics, microphone, tones
from tools.signals.basics import RATE, Signal

from . import bridge
from .perceptual import LEVEL_BAND
from .sources import Sources

CHUNK_FRAMES = 120
BATCH_STREAMS = 32
# Batches are drawn from this many running streams, so that one batch differs from the next.
RUNNING_STREAMS = 256
SPECTRA = bridge.denoiser.SPECTRA


@dataclass
class Mixture:
    noisy: Signal
    clean: Signal
    is_voice: bool


def _snr_db(sources: Sources, is_speech: bool) -> float:
    if sources.random.random() < (0.15 if is_speech else 0.75):
        return sources.random.uniform(25, 70)
    return sources.random.triangular(-7, 5, 28) if is_speech else sources.random.uniform(10, 25)


def _produced_music(sources: Sources, length: int) -> Signal:
    """Records are denser than one generated piece: they have more layers, a singer, and a hall."""
    random = sources.random
    track = basics.normalized(sources.music(length))
    for _ in range(random.choice([0, 0, 1, 2])):
        track += basics.normalized(sources.music(length)) * basics.amplitude(random.uniform(-10, 0))
    if random.random() < 0.2:
        track += basics.normalized(tones.singing(random, length)) * basics.amplitude(random.uniform(-6, 6))
    if random.random() < 0.4:
        hall = basics.white(random, 2 * RATE) * basics.decay(2 * RATE, basics.log_uniform(random, 0.7, 4))
        track += basics.normalized(basics.convolved(track, hall)) * basics.amplitude(random.uniform(-10, 10))
    return track


def _fade(length: int, at: float, direction: int) -> Signal:
    """A gain of 0 at sample `at`, which reaches 1 within 50 ms after it, or before it if `direction` is -1."""
    return np.asarray(np.clip((np.arange(length, dtype=np.float32) - at) * (direction / 800), 0, 1))


def _after_speech(sources: Sources, sound: Signal) -> Signal:
    """A talker who breaks into `sound`. Without this, a change of voice would be taken for noise."""
    length = len(sound)
    turn = _fade(length, length * sources.random.uniform(0.2, 0.6), 1)
    sound = basics.normalized(sound) * basics.amplitude(sources.random.uniform(-6, 6))
    return np.asarray(basics.normalized(sources.speech(length, 0.15)) * (1 - turn) + sound * turn)


def mixture(sources: Sources, length: int) -> Mixture:
    random = sources.random
    kind = random.choice(["speech", "music", "high voice", "singing", "laughter"], p=[0.815, 0.08, 0.02, 0.035, 0.05])
    if kind == "speech":
        clean = sources.speech(length, 0.15)
    elif kind == "music":
        clean = _produced_music(sources, length)
    elif kind == "high voice":
        clean = sources.high_voice(length)
    else:
        clean = tones.singing(random, length) if kind == "singing" else sources.laughter(length)
    if kind in ("singing", "laughter") and random.random() < 0.5:
        clean = _after_speech(sources, clean)
    if random.random() < (0.2 if kind == "speech" else 0.6):
        clean = basics.convolved(clean, sources.rooms.draw().response)
    if random.random() < 0.2:
        clean = clean * np.exp(0.4 * basics.wander(random, length, 0.7))
    noise = basics.at_snr(sources.noise(length), clean, _snr_db(sources, kind == "speech"))
    if kind == "speech" and random.random() < 0.1:
        # The talker starts late or stops early. The level is that of the speech that is left.
        cut = int(length * random.uniform(0.3, 0.7))
        fade = _fade(length, cut, random.choice([-1, 1]))
        clean = clean * fade if np.abs(clean * fade).max() > 0.3 * np.abs(clean).max() else clean
    (noisy, clean), _ = microphone.degraded(random, np.stack([clean + noise, clean]), 0.2)
    return Mixture(noisy, clean, kind != "music")


def frames(mix: Mixture) -> tuple[Signal, Signal]:
    """The bridge's rows, and for each: the scale that brings it to listening level, and voice activity."""
    rows = bridge.rows(bridge.denoiser, mix.noisy, mix.clean)
    parts = rows[:, SPECTRA + bridge.denoiser.BINS : -1].reshape(len(rows), 2, bridge.denoiser.BINS)
    level = np.einsum("tpk,tpk->t", parts[..., LEVEL_BAND], parts[..., LEVEL_BAND]).mean()
    power = np.einsum("tpk,tpk->t", parts[..., 2:], parts[..., 2:])
    is_active = np.convolve(power > np.percentile(power, 95) * 10**-3, np.ones(3))[: len(power)] > 0
    # The noisy term keeps the scale finite where a mute or a filter has left hardly any clean sound.
    noisy_power = bridge.denoiser.BINS * np.mean(rows[:, SPECTRA : SPECTRA + bridge.denoiser.BINS] ** 2)
    scale = np.full(len(rows), (level + 0.02 * power.mean() + 1e-4 * noisy_power + 1e-12) ** -0.5)
    return rows, np.stack([scale, is_active, is_active * mix.is_voice], -1).astype(np.float32)


class Streams:
    """Many streams at different stages, each with the state that the network left it in."""

    def __init__(self, sources: Sources, state_size: int) -> None:
        self._sources = sources
        self._left: list[tuple[Signal, Signal]] = [(np.empty(0), np.empty(0))] * RUNNING_STREAMS
        self._states = np.zeros((RUNNING_STREAMS, state_size), np.float32)
        self._chosen = np.arange(0)

    def batch(self, states: Signal | None) -> tuple[Signal, Signal, Signal]:
        """Takes the states that the last batch ended in, and returns rows, labels and starting states."""
        random = self._sources.random
        if states is not None:
            self._states[self._chosen] = states
        self._chosen = random.choice(RUNNING_STREAMS, BATCH_STREAMS, replace=False)
        chunks = []
        for stream in self._chosen:
            while len(self._left[stream][0]) < CHUNK_FRAMES:
                length = random.choice([2, 3, 3, 4, 5, 10]) * CHUNK_FRAMES * bridge.denoiser.HOP
                self._left[stream] = frames(mixture(self._sources, int(length)))
                # Some states run on into the next mixture, as they will in a stream of hours.
                self._states[stream] *= random.random() < 0.15
            rows, labels = self._left[stream]
            chunks.append((rows[:CHUNK_FRAMES], labels[:CHUNK_FRAMES]))
            self._left[stream] = rows[CHUNK_FRAMES:], labels[CHUNK_FRAMES:]
        rows, labels = (np.stack(parts, 1) for parts in zip(*chunks, strict=True))
        return rows, labels, self._states[self._chosen]
